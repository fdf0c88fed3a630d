set positional-arguments

target := env("CARGO_TARGET_DIR", "target")
collector_folder := target / "otelcol-" + replace_regex(sha256_file("crates/binnacle/tests/collector/builder.yaml"), "^(.{12}).*", "$1")

# The tests that need only Rust
test:
    cargo test

# The tests on a real control plane; etcd, kube-apiserver, kube-controller-manager and kubectl must be on PATH
test-api *args:
    cargo test --test cluster -- --test-threads=2 "$@"

# Assemble a small OpenTelemetry Collector from its published Go modules, unless it is there; needs Go
collector:
    #!/usr/bin/env sh
    set -eu
    [ ! -e "{{ collector_folder }}/complete" ] || exit 0
    config="$PWD/crates/binnacle/tests/collector/builder.yaml"
    mkdir -p "{{ collector_folder }}"
    cd "{{ collector_folder }}"
    CGO_ENABLED=0 go run go.opentelemetry.io/collector/cmd/builder@v0.160.0 --config "$config"
    touch complete

# That collector judges the configs that binnacle writes
test-collector: collector
    BINNACLE_OTELCOL="{{ absolute_path(collector_folder) }}/otelcol" cargo test --test collector

# Run folders of cases against `binnacle operator --local`
cases *args:
    cargo build
    "{{ target }}/debug/binnacle-harness" cases --binary "{{ target }}/debug/binnacle" "$@"

# Start a throwaway control plane on loopback, until Ctrl-C
control-plane:
    cargo build
    "{{ target }}/debug/binnacle-harness" control-plane

# The CPU of one admission; add `--peer BINARY` to compare with the OpenTelemetry Operator
bench *args:
    cargo build --release
    "{{ target }}/release/binnacle-harness" bench --binary "{{ target }}/release/binnacle" "$@"

# The time and memory of `binnacle status -A` on 10,000 pods, beside kubectl
bench-status *args:
    cargo build --release
    "{{ target }}/release/binnacle-harness" bench-status --binary "{{ target }}/release/binnacle" "$@"

# Formatting, clippy, rustdoc, dependency rules and shell scripts
lint:
    cargo fmt --check
    cargo clippy --all-targets --test cluster --test collector -- --deny warnings
    RUSTDOCFLAGS="--deny warnings" cargo doc --no-deps --document-private-items
    cargo deny check --hide-inclusion-graph bans licenses sources
    shellcheck .ci/run $(git ls-files '*.sh')

# Known vulnerabilities in dependencies; this fetches the RustSec database
audit:
    cargo deny check advisories

set positional-arguments

target := env("CARGO_TARGET_DIR", "target")

# The tests that need only Rust
test:
    cargo test

# The tests on a real control plane; etcd, kube-apiserver, kube-controller-manager and kubectl must be on PATH
test-api *args:
    cargo test --test cluster -- --test-threads=2 "$@"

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

# Formatting, clippy, rustdoc, dependency rules and shell scripts
lint:
    cargo fmt --check
    cargo clippy --all-targets --test cluster -- --deny warnings
    RUSTDOCFLAGS="--deny warnings" cargo doc --no-deps --document-private-items
    cargo deny check --hide-inclusion-graph bans licenses sources
    shellcheck .ci/run $(git ls-files '*.sh')

# Known vulnerabilities in dependencies; this fetches the RustSec database
audit:
    cargo deny check advisories

set positional-arguments

target := env("CARGO_TARGET_DIR", "target")
collector_folder := target / "otelcol-" + replace_regex(sha256_file("crates/binnacle/tests/collector/builder.yaml"), "^(.{12}).*", "$1")

# The tests that need only Rust
test:
    cargo test

# The tests on a real control plane; etcd, kube-apiserver, kube-controller-manager, kubectl and helm must be on PATH
test-api *args:
    @# Each test starts an API server, which takes a quarter less CPU if it collects garbage less often.
    GOGC=500 cargo test --test cluster -- --test-threads=2 "$@"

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

# The agent on this machine's kernel, on processes and cgroups of the tests' own; needs root, micromamba, Go and the Debian packages in .ci/run
test-kernel *args: collector
    cargo test --package binnacle-agent --bins
    runtimes=$(scripts/runtimes.sh) && BINNACLE_RUNTIMES=$runtimes BINNACLE_OTELCOL="{{ absolute_path(collector_folder) }}/otelcol" unshare --net sh -c \
        'ip link set lo up && cargo test --offline --package binnacle-agent --test kernel -- --test-threads=1 "$@"' sh "$@"

# The viewer in headless Chromium, on pages that the agent writes; needs root, npm, python3 and chromium
test-viewer: viewer-tools
    cargo build --package binnacle-agent
    cd "{{ target }}/viewer" && AGENT="{{ absolute_path(target) }}/debug/binnacle-agent" unshare --net node --test tests/viewer.test.js

# A copy of the viewer's folder beside its linters and its browser driver, so that the checkout has no node_modules
[private]
viewer-tools:
    #!/usr/bin/env sh
    set -eu
    mkdir -p "{{ target }}/viewer"
    find "{{ target }}/viewer" -mindepth 1 -maxdepth 1 ! -name node_modules -exec rm -r {} +
    cp -r crates/profile/viewer/. "{{ target }}/viewer"
    cd "{{ target }}/viewer"
    cmp -s package-lock.json node_modules/installed || npm ci --no-audit --no-fund --ignore-scripts
    cp package-lock.json node_modules/installed

# The unwinder for arm64, on samples that a program records of itself under an emulator; needs a cross compiler and qemu-user
test-arm64:
    cargo clippy --package binnacle-profiler --features replay-arm64 --lib --test replay_arm64 -- --deny warnings
    cargo test --package binnacle-profiler --features replay-arm64 --test replay_arm64 --lib -- arm64 aarch64

# `binnacle-agent identify` on two versions of each language; needs root, micromamba, musl-gcc, a JDK, npm and Go
test-identify *args:
    cargo test --package binnacle-agent --test identify -- "$@"

# Run a command beside a real one-node cluster, with the images and a debug release in it; needs root
node *command="bash": node-dist
    just beside-node "$@"

[private]
beside-node *command:
    PATH="{{ absolute_path(target) }}/debug:$PATH" BINNACLE_DIST="{{ absolute_path(target) }}/node-dist" \
        scripts/sandbox.sh "{{ target }}/debug/binnacle-harness" node \
        --images "{{ target }}/node-images" --images "{{ target }}/node-dist" -- "$@"

[private]
node-dist: node-images
    rm -rf "{{ target }}/node-dist"
    scripts/dist.sh --debug --out "{{ target }}/node-dist"
    cargo build

[private]
node-images: collector
    crates/binnacle/tests/node/images.sh "{{ absolute_path(collector_folder) }}/otelcol" "{{ target }}/node-images"

# The preload library in real runtimes, with the real agents; needs root, micromamba and musl-gcc
test-preload *args: node-images
    #!/usr/bin/env bash
    set -euo pipefail
    BINNACLE_AGENT_IMAGES="{{ absolute_path(target) }}/node-images"
    BINNACLE_OLD_PYTHONS=$(scripts/conda-prefix.sh python=3.9)/bin/python
    BINNACLE_OLD_NODE=$(scripts/conda-prefix.sh nodejs=16)/bin/node
    BINNACLE_DOTNET=$(scripts/conda-prefix.sh dotnet-{sdk,runtime}=8)/lib/dotnet/dotnet
    BINNACLE_DJANGO="{{ absolute_path(target) }}/django"
    [[ -d $BINNACLE_DJANGO ]] || python3 -m pip install --quiet --no-deps --target "$BINNACLE_DJANGO" \
        'django==5.2.*' asgiref sqlparse opentelemetry-instrumentation-django==0.65b0
    export BINNACLE_{AGENT_IMAGES,OLD_PYTHONS,OLD_NODE,DOTNET,DJANGO}
    cargo test --test runtimes --no-run
    unshare --net sh -c 'ip link set lo up && cargo test --offline --test runtimes -- "$@"' sh "$@"

# The tests on the node of `just node`: the chart, the images and real language agents; also needs micromamba and musl-gcc
test-node *args: node-dist
    #!/usr/bin/env bash
    set -euo pipefail
    export BINNACLE_RUNTIME_IMAGES="{{ absolute_path(target) }}/node-runtimes"
    crates/binnacle/tests/node/runtimes/images.sh "{{ target }}/node-images" "$BINNACLE_RUNTIME_IMAGES"
    cargo test --test node --no-run
    on_a_node() { just beside-node cargo test --offline --test node -- --test-threads=1 "$@"; }
    if (($#)); then on_a_node "$@"; exit; fi
    # Most tests only wait, so two nodes run side by side. Those that measure the CPU, or race a deadline, then have the machine alone.
    of_installing=(availability:: chart:: check:: install:: migrate::)
    alone=(profiles:: qos:: rollback:: why::)
    report=$(mktemp)
    trap 'wait; cat "$report"; rm "$report"' EXIT
    on_a_node "${of_installing[@]}" >"$report" 2>&1 &
    on_a_node "${of_installing[@]/#/--skip=}" "${alone[@]/#/--skip=}"
    wait $!
    on_a_node "${alone[@]}"

# Build the archive, the images, the chart and install.yaml in dist/; takes --registry HOST/PATH and --arch amd64,arm64
dist *args:
    scripts/dist.sh "$@"

# Bring the chart's copy of the CRDs up to date
crds:
    cargo run --quiet -- crds > charts/binnacle/files/crds.yaml

# A tour on a throwaway control plane; with --keep it stays until Ctrl-C
demo *args:
    cargo build
    "{{ target }}/debug/binnacle-harness" demo --binary "{{ target }}/debug/binnacle" "$@"

# Run folders of cases against `binnacle operator --local`
cases *args:
    cargo build
    "{{ target }}/debug/binnacle-harness" cases --binary "{{ target }}/debug/binnacle" "$@"

# Start a throwaway control plane on loopback, until Ctrl-C
control-plane:
    cargo build
    "{{ target }}/debug/binnacle-harness" control-plane

# The operator's cost; add `--peer BINARY` to compare with the OpenTelemetry Operator. Also takes `burst` or `soak`
bench *args:
    cargo build --release
    "{{ target }}/release/binnacle-harness" bench --binary "{{ target }}/release/binnacle" "$@"

# The time and memory of `binnacle status -A` on 10,000 pods, beside kubectl
bench-status *args:
    cargo build --release
    "{{ target }}/release/binnacle-harness" bench-status --binary "{{ target }}/release/binnacle" "$@"

# The time that the preload library adds to the start of a pod and of a process, on a real node; needs root
bench-preload *args:
    just node binnacle-harness bench-preload --binary binnacle "$@"

# The profiler's completeness and cost, beside perf; needs root. Takes the measures to run, or runs all
bench-profile *args:
    cargo build --release --package binnacle-agent --package binnacle-profile --bins --examples
    cargo build
    scripts/sandbox.sh "{{ target }}/debug/binnacle-harness" bench-profile --binary "{{ target }}/release/binnacle-agent" \
        --runtimes "$(scripts/runtimes.sh)" "$@"

# How fast the viewer opens and zooms with 100,000 stacks; needs npm and chromium
bench-viewer: viewer-tools
    cargo build --release --package binnacle-agent
    cd "{{ target }}/viewer" && AGENT="{{ absolute_path(target) }}/release/binnacle-agent" node tests/bench.js

# The inventory's CPU, memory and writes at 250 containers; needs root
bench-inventory *args:
    cargo build --release --package binnacle-agent
    cargo build
    scripts/sandbox.sh "{{ target }}/debug/binnacle-harness" bench-inventory --binary "{{ target }}/release/binnacle-agent" "$@"

# The guard's effect on services, whom it blames, and its cost; needs root and nginx. Takes the measures to run, or runs all
bench-qos *args:
    cargo build --release --package binnacle-agent
    cargo build
    scripts/sandbox.sh "{{ target }}/debug/binnacle-harness" bench-qos --binary "{{ target }}/release/binnacle-agent" "$@"

# Fuzz each parser, or the named ones, for so many seconds; needs cargo-fuzz, a C++ compiler and Go
fuzz seconds="60" *targets:
    scripts/fuzz.sh "{{ absolute_path(target) }}/fuzz" "$@"

# Formatting, clippy, rustdoc, dependency rules, shell scripts, Python, the viewer, the preload library and the chart
lint: viewer-tools
    cargo fmt --check
    cargo clippy --workspace --all-targets -- --deny warnings
    @# --all-targets leaves out the tests marked `test = false`, even when they are named beside it.
    cargo clippy --workspace --test '*' -- --deny warnings
    RUSTDOCFLAGS="--deny warnings" cargo doc --workspace --no-deps --document-private-items
    cargo deny check --hide-inclusion-graph bans licenses sources
    shellcheck .ci/run $(git ls-files '*.sh')
    ruff check --quiet --no-cache .
    cd "{{ target }}/viewer" && npx eslint . && npx tsc && npx prettier --print-width 120 --check '**/*.js'
    crates/preload/lint.sh
    helm lint --quiet --strict charts/binnacle

# Known vulnerabilities in dependencies; this fetches the RustSec database
audit:
    cargo deny check advisories

#!/usr/bin/env bash
# Runs the fuzz targets. Their corpora, and any input that fails, stay in FOLDER.
#
#   fuzz.sh FOLDER [SECONDS [TARGET...]]
set -euo pipefail
cd "$(dirname "$0")/.."
folder=${1:?usage: fuzz.sh FOLDER [SECONDS [TARGET...]]} seconds=${2:-60}
shift "$(($# > 1 ? 2 : 1))"
(($#)) || set -- admission collector_config node_policy cgroup_path executable runtime python perf_map

# No target reaches unsafe code of ours, so no sanitizer is needed, nor a nightly compiler. Overflow checks stay on.
export CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_OPT_LEVEL=1
options=(--fuzz-dir crates/fuzz --target-dir "$folder/build" --features link --sanitizer none --debug-assertions --codegen-units 16)
cargo fuzz build "${options[@]}"

mkdir -p "$folder"/{admission,collector_config,node_policy,cgroup_path,executable,runtime,python,perf_map}
cp examples/*.yaml crates/binnacle/tests/field-reports/*.yaml "$folder/admission"
cp examples/*.yaml "$folder/collector_config"
cp examples/node-policy.yaml "$folder/node_policy"
echo '{"clusterStrategy": {"enable": true, "cpuSuppressPolicy": "cpuset"}, "nodeStrategies": [{"nodeSelector": {}}]}' \
  >"$folder/node_policy/koordinator"
sed -n 's/.*"cgroup_file": "\(.*\)".*/\1/p' crates/linux/tests/cgroup-paths.json | sed 's/\\n/\n/g' |
  split --lines 4 - "$folder/cgroup_path/case-"
printf '1000 20 JS:*name /a.js:1:2\n0x10 0x8 other\n' >"$folder/perf_map/node"
printf 'xdebugpy%0504d' 0 | tr 0 '\0' >"$folder/python/table"
for table in gnu sysv; do
  echo 'const long Py_Version = 0x030c01f0; void Py_Initialize(void) {}' |
    cc -x c -shared -s -Wl,--hash-style=$table,-z,noseparate-code -o "$folder/runtime/$table" -
done
# Linked with C, it has unwind tables as well as Go's.
export BINNACLE_EXECUTABLE=$folder/program
go build -ldflags '-w -linkmode external' -o "$BINNACLE_EXECUTABLE" crates/agent/tests/programs/work.go

for target; do
  cargo fuzz run "${options[@]}" "$target" "$folder/$target" -- \
    -max_total_time="$seconds" -timeout=10 -rss_limit_mb=1024 -artifact_prefix="$folder/$target-" -print_final_stats=1
done

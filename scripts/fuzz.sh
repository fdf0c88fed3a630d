#!/usr/bin/env bash
# Runs the fuzz targets. Their corpora, and any input that fails, stay in FOLDER.
#
#   fuzz.sh FOLDER [SECONDS [TARGET...]]
set -euo pipefail
cd "$(dirname "$0")/.."
folder=${1:?usage: fuzz.sh FOLDER [SECONDS [TARGET...]]} seconds=${2:-60}
shift "$(($# > 1 ? 2 : 1))"
(($#)) || set -- admission yaml_edit collector_config node_policy cgroup_path executable runtime process_memory perf_map profile_file

# No target reaches unsafe code of ours, so no sanitizer is needed, nor a nightly compiler. Overflow checks stay on.
export CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_OPT_LEVEL=1
options=(--fuzz-dir crates/fuzz --target-dir "$folder/build" --features link --sanitizer none --debug-assertions --codegen-units 16)
cargo fuzz build "${options[@]}"

mkdir -p "$folder"/{admission,yaml_edit,collector_config,node_policy,cgroup_path,executable,runtime,process_memory,perf_map,profile_file}
cp examples/*.yaml crates/binnacle/tests/field-reports/*.yaml "$folder/admission"
cp examples/*.yaml "$folder/collector_config"
printf 'a: &x # c\n  - name: b\n    c: |\n      d\nb: *x\nc: {<<: {d: 1}, e: [f]}\n---\na: [{name: a}, {name: b, c: d, e: 1}]\nc: {d: 2}\n' \
  >"$folder/yaml_edit/anchors"
printf 'a:\n  b: # c\n  - name: d\n    e: f\n---\n{z: 0, a: {b: [1, {name: d, e: f, g: h}, 2], i: j}}\n' >"$folder/yaml_edit/additions"
cp examples/node-policy.yaml "$folder/node_policy"
echo '{"clusterStrategy": {"enable": true, "cpuSuppressPolicy": "cpuset"}, "nodeStrategies": [{"nodeSelector": {}}]}' \
  >"$folder/node_policy/koordinator"
sed -n 's/.*"cgroup_file": "\(.*\)".*/\1/p' crates/linux/tests/cgroup-paths.json | sed 's/\\n/\n/g' |
  split --lines 4 - "$folder/cgroup_path/case-"
printf '1000 20 JS:*name /a.js:1:2\n0x10 0x8 other\n' >"$folder/perf_map/node"
printf 'shop/cart;app;main;read_[k];[blocked] 5\n' >"$folder/profile_file/folded"
cp crates/profile/src/history/version-1.json "$folder/profile_file"
head -c 65 /dev/zero >"$folder/process_memory/eight-edits"
for table in gnu sysv; do
  echo 'const long Py_Version = 0x030c01f0; void Py_Initialize(void) {}' |
    cc -x c -shared -s -Wl,--hash-style=$table,-z,noseparate-code -o "$folder/runtime/$table" -
done
# Linked with C, it has unwind tables as well as Go's.
export BINNACLE_EXECUTABLE=$folder/program
rm -f "$BINNACLE_EXECUTABLE"
go build -ldflags '-w -linkmode external' -o "$BINNACLE_EXECUTABLE" crates/agent/tests/programs/work.go
# It also gets a copy of its own symbols, packed as Fedora does, and a link to a debug file.
objcopy --only-keep-debug "$BINNACLE_EXECUTABLE" "$folder/symbols"
xz --force "$folder/symbols"
objcopy --add-section .gnu_debugdata="$folder/symbols.xz" --add-gnu-debuglink="$folder/symbols.xz" "$BINNACLE_EXECUTABLE"

# Starts a program in each runtime, and stops them all once they have compiled their hot code.
stop_runtimes() {
  local runtimes programs=$PWD/crates/agent/tests/programs
  runtimes=$(scripts/runtimes.sh)
  export MILLISECONDS=60000 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_TC_CallCountThreshold=ffff
  "$runtimes"/openjdk-8/bin/javac -d "$folder" "$programs/Work.java"
  (cd "$folder" && "$programs/compile-csharp.sh" "$runtimes/dotnet-sdk-8/lib/dotnet" Work "$programs/Work.cs")
  for java in "$runtimes"/openjdk-*/bin/java; do "$java" -cp "$folder" Work 60000 & done
  for node in "$runtimes"/nodejs-{18,24}/bin/node; do "$node" "$programs/work.js" 60000 & done
  for python in "$runtimes"/python-3.{8,10,15}/bin/python; do "$python" "$programs/work.py" & done
  "$runtimes"/dotnet-runtime-10/lib/dotnet/dotnet "$folder/Work.dll" 60000 &
  "$runtimes"/ruby-4.0/bin/ruby "$programs/work.rb" 60000 &
  "$runtimes"/php-8.5/bin/php "$programs/work.php" &
  "$runtimes"/perl-5.44/bin/perl "$programs/work.pl" 60000 &
  mapfile -t stopped < <(jobs -p)
  trap 'kill -KILL "${stopped[@]}"' EXIT
  sleep 10
  kill -STOP "${stopped[@]}"
  export BINNACLE_STOPPED=${stopped[*]}
}

for target; do
  [[ $target != process_memory ]] || stop_runtimes
  cargo fuzz run "${options[@]}" "$target" "$folder/$target" -- \
    -max_total_time="$seconds" -timeout=10 -rss_limit_mb=1024 -artifact_prefix="$folder/$target-" -print_final_stats=1
done

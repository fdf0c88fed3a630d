#!/usr/bin/env bash
# Builds the images of applications that have settings of their own, or that no agent suits, and of agents that fail.
# Needs what ../images.sh does, the images that it made, micromamba and musl-gcc.
#
#   images.sh BASE_IMAGES FOLDER
set -euo pipefail

here=$(dirname "$(realpath "$0")")
base=$1 out=$2
# shellcheck source=crates/binnacle/tests/node/image-tools.sh
. "$here/../image-tools.sh"
exit_if_current "$0" "$here"/apps/* <"$base/inputs"
apps=$here/apps
conda_prefix=$here/../../../../../scripts/conda-prefix.sh

# Starts a new root folder, with the files of a base image.
begin_from() {
  local layer
  begin_empty
  layer=$(tar -xOf "$base/$1.tar" manifest.json | sed 's/.*"Layers":\["\([^"]*\)".*/\1/')
  tar -xOf "$base/$1.tar" "$layer" | tar -x -C "$root"
}

# Unlike busybox's, these shells are linked dynamically, so the library runs in them.
add_shell() {
  install "/bin/$1" "$root/bin/$1"
  add_libraries "/bin/$1"
}

begin_from java-app
add_shell bash
javac -d "$work/other" "$apps/OtherAgent.java"
jar --create --file "$root/app/dd-java-agent.jar" --manifest <(echo 'Premain-Class: OtherAgent') -C "$work/other" .
pack java-tuned '"Entrypoint":["/jre/bin/java","-cp","/app","Server"]' 'JAVA_TOOL_OPTIONS=-Dgreeting=from-image -XX:TieredStopAtLevel=1'

begin_from nodejs-app
find "$root/bin" -type l -delete
rm "$root/bin/busybox"
install -m 644 -t "$root/app" "$apps"/*.{js,mjs}
pack nodejs-bare '"Entrypoint":["node"]' OTEL_NODE_RESOURCE_DETECTORS=env

begin_from python-app
add_shell dash
pip_install "$root/app/lib" requests==2.28.2 urllib3==1.26.20
cc -shared -fPIC -o "$root/app/libown.so" "$apps/own.c"
install -m 644 -t "$root/app" "$apps/settings.py"
pack python-tuned '"Cmd":["python3","/app/settings.py"]' \
  PYTHONPATH=/app/lib LD_PRELOAD=/app/libown.so OTEL_RESOURCE_ATTRIBUTES=team=from-image

begin
old_python=$("$conda_prefix" python=3.9)/bin/python
add_python "$old_python"
pip_install "$root/app/lib" --python-version 3.9 --only-binary :all: flask==3.1.2 importlib-metadata requests==2.28.2 urllib3==1.26.20
install -m 644 -t "$root/app" "$apps/settings.py"
pack python-old '"Cmd":["python3","/app/settings.py"]' PYTHONPATH=/app/lib

# The real agent, but it ends the process, which no `except` can catch. It waits until a pod with no probe counts as ready.
begin_from autoinstrumentation-python
echo 'import os, time; time.sleep(3); os._exit(70)' \
  >>"$root/autoinstrumentation/opentelemetry/instrumentation/auto_instrumentation/sitecustomize.py"
pack autoinstrumentation-python-fatal

dotnet=$("$conda_prefix" dotnet-{sdk,runtime}=8)/lib/dotnet
framework=$(echo "$dotnet"/shared/Microsoft.NETCore.App/*)

# csc TARGET SOURCE OUTPUT: the SDK's compiler by itself, which needs no project and no NuGet.
csc() {
  local references=("$dotnet"/packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll)
  mkdir -p "${3%/*}"
  DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 "$dotnet/dotnet" "$dotnet"/sdk/*/Roslyn/bincore/csc.dll -nologo \
    -target:"$1" -out:"$3" "${references[@]/#/-reference:}" "$apps/$2"
}

begin_empty
mkdir -p "$root/dotnet/shared"
cp -rL "$dotnet"/{dotnet,host} "$root/dotnet"
cp -rL "${framework%/*}" "$root/dotnet/shared"
add_libraries "$root/dotnet/dotnet" "$root"/dotnet/shared/*/*/lib{coreclr,System.Native}.so
csc exe Server.cs "$root/app/Server.dll"
csc library OwnHook.cs "$root/app/OwnHook.dll"
cp "$apps/Server.runtimeconfig.json" "$root/app"
pack dotnet-app '"Entrypoint":["/dotnet/dotnet","/app/Server.dll"]' DOTNET_STARTUP_HOOKS=/app/OwnHook.dll

# Laid out as the real .NET agent is, which is published only on NuGet and GitHub.
# The runtime goes on without a profiler that offers nothing.
begin
agent=$root/autoinstrumentation
mkdir -p "$agent"/{AdditionalDeps,store,linux-x64,linux-musl-x64}
csc library AgentHook.cs "$agent/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll"
cc -shared -x c /dev/null -o "$agent/linux-x64/OpenTelemetry.AutoInstrumentation.Native.so"
musl-gcc -shared -x c /dev/null -o "$agent/linux-musl-x64/OpenTelemetry.AutoInstrumentation.Native.so"
pack autoinstrumentation-dotnet

begin
mkdir "$root/app"
musl-gcc -o "$root/app/dotnet" "$apps/musl.c"
musl-gcc -shared -fPIC -o "$root/app/libown.so" "$apps/own.c"
install -D -t "$root/lib" /lib/ld-musl-*.so.1
pack musl-app '"Entrypoint":["/app/dotnet","/app/Server.dll"]' LD_PRELOAD=/app/libown.so

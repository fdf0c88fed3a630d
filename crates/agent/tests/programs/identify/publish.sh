#!/usr/bin/env bash
# Builds Wait.cs as Wait.dll, as ./apphost, and as single/Wait, which has the runtime in it. Takes the SDK's folder.
set -euo pipefail
dotnet=$1
references=("$dotnet"/packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll Microsoft.NET.HostModel.dll)
cp "$dotnet"/sdk/*/Microsoft.NET.HostModel.dll .
for name in Wait Publish; do
  "$dotnet/dotnet" "$dotnet"/sdk/*/Roslyn/bincore/csc.dll -nologo "${references[@]/#/-reference:}" -out:$name.dll $name.cs
  echo '{"runtimeOptions": {"rollForward": "Major", "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}' \
    >$name.runtimeconfig.json
done
"$dotnet/dotnet" Publish.dll "$dotnet"/packs/Microsoft.NETCore.App.Host.*/*/runtimes/*/native

#!/usr/bin/env bash
# Compiles C# files to an assembly in this folder that any .NET from 8 on runs.
#
#   compile-csharp.sh DOTNET_FOLDER NAME FILE...
set -euo pipefail
dotnet=$1 name=$2
shift 2
references=("$dotnet"/packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll)
echo '{"runtimeOptions": {"rollForward": "Major", "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}' \
  >"$name.runtimeconfig.json"
exec "$dotnet/dotnet" "$dotnet"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize "${references[@]/#/-reference:}" -out:"$name.dll" "$@"

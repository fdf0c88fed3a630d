#!/usr/bin/env bash
# Installs the language runtimes that the profiler is tested and measured with, and prints a folder with a link to each.
# Needs micromamba, Go and npm.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
folder=${BINNACLE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/binnacle}/runtimes
mkdir -p "$folder"

for runtime in openjdk={8,25} nodejs={16,18,24} python={3.8,3.10,3.11,3.12,3.13,3.14,3.15} ruby=4.0 php={8.0,8.5} \
  perl={5.32,5.44} dotnet-runtime=10 go-nocgo=1.20; do
  prefix=$("$here/conda-prefix.sh" "$runtime")
  ln -sfn "$prefix" "$folder/${runtime/=/-}"
done
prefix=$("$here/conda-prefix.sh" dotnet-{sdk,runtime}=8)
ln -sfn "$prefix" "$folder/dotnet-sdk-8"
prefix=$(GOTOOLCHAIN=go1.27.3 go env GOROOT)
ln -sfn "$prefix" "$folder/go-1.27"

if [[ ! -e $folder/gevent/gevent ]]; then
  "$folder/python-3.13/bin/python" -m pip install --quiet --only-binary :all: --target "$folder/gevent" 'gevent==25.*' >&2
fi
if [[ ! -e $folder/typescript/node_modules/typescript ]]; then
  npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock --prefix "$folder/typescript" typescript@5.9 >&2
fi
echo "$folder"

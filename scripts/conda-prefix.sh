#!/usr/bin/env bash
# Prints a folder in which these packages of conda-forge are installed, and installs them first if need be.
#
#   conda-prefix.sh PACKAGE...
set -euo pipefail

if (($# == 0)); then
  echo "usage: conda-prefix.sh PACKAGE..." >&2
  exit 2
fi
cache=${BINNACLE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/binnacle}
prefix=$cache/tools-$(cksum <<<"$*" | cut -d' ' -f1)
if [[ ! -e $prefix/.complete ]]; then
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  touch "$prefix/.complete"
fi
echo "$prefix"

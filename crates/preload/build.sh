#!/usr/bin/env bash
# Builds all that the operator's image has in /preload, for this machine's architecture. Needs a C compiler that can
# link statically; CC and CFLAGS are obeyed.
#
#   build.sh FOLDER
set -euo pipefail

if (($# != 1)); then
  echo "usage: build.sh FOLDER" >&2
  exit 2
fi
mkdir -p "$1"
out=$(realpath "$1")
cd "$(dirname "$0")"

read -ra own_flags <<<"${CFLAGS:-}"
compile=("${CC:-cc}" -std=gnu11 -D_GNU_SOURCE -I. -Os -s -Wall -Wextra -Wshadow "${own_flags[@]}")

# The library names no C library, so that glibc and musl both load it. Hardened variants of functions are left out, as
# musl lacks them. With `-z defs`, a call of anything that imports.h does not list fails the build.
"${compile[@]}" -shared -fPIC -nostdlib -fvisibility=hidden -fno-stack-protector -U_FORTIFY_SOURCE \
  -include library/imports.h -Wl,-z,defs,-z,now,-z,relro,-z,noexecstack,--hash-style=both \
  -o "$out/libbinnacle.so" common/*.c runtimes/*.c library/*.c

"${compile[@]}" -static -o "$out/binnacle-preload" common/*.c runtimes/*.c helper/*.c

chmod 755 "$out/libbinnacle.so" "$out/binnacle-preload"
install -d -m 755 "$out/python" "$out/nodejs"
install -m 644 startup/*.py "$out/python"
install -m 644 startup/start.cjs "$out/nodejs"

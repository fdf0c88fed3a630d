#!/usr/bin/env bash
# Checks the C, Python and JavaScript of this folder. Needs cc, clang-format, clang-tidy, ruff, mypy and Node.js.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

CFLAGS=-Werror ./build.sh "$work"
clang-format --dry-run --Werror ./*/*.[ch] tests/programs/*.c
clang-tidy --quiet ./*/*.c -- -std=gnu11 -D_GNU_SOURCE -I.
ruff format --quiet --no-cache --check startup
mypy --cache-dir /dev/null --check-untyped-defs --ignore-missing-imports --no-error-summary startup
node --check startup/start.cjs

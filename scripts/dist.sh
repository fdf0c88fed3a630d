#!/usr/bin/env bash
# Builds all that a release has, for this machine's architecture. Needs Linux, Rust, a C compiler, Helm, and for the
# agent clang and libbpf's headers.
#
#   dist.sh [--registry HOST/PATH] [--out FOLDER] [--debug]
set -euo pipefail

registry=localhost out='' profile=release
while (($#)); do
  case $1 in
    --registry) registry=${2:?--registry needs a value} && shift ;;
    --out) out=$(realpath -m "${2:?--out needs a value}") && shift ;;
    --debug) profile=dev ;;
    *) echo "usage: dist.sh [--registry HOST/PATH] [--out FOLDER] [--debug]" >&2 && exit 2 ;;
  esac
  shift
done
if [[ ! $registry =~ ^[a-z0-9][a-z0-9._:/-]*[a-z0-9]$ ]]; then
  echo "dist: $registry is not a registry such as registry.example/platform" >&2
  exit 2
fi
programs=(helm)
[[ $(uname -m) != x86_64 ]] || programs+=("${CLANG:-clang}")
for program in "${programs[@]}"; do
  if ! command -v "$program" >/dev/null; then
    echo "dist: $program is not on PATH" >&2
    exit 1
  fi
done
cd "$(dirname "$0")/.."
out=${out:-$PWD/dist}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"

# build PACKAGE DESTINATION: linked statically, so that it runs on any distribution and in an empty image.
build() {
  local built
  built=$(cargo rustc --locked --profile "$profile" --package "$1" --bin "$1" --message-format json-render-diagnostics \
    -- -C target-feature=+crt-static | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
  install -D --strip "$built" "$2/$1"
}

build binnacle "$work/bin"
if [[ $(uname -m) == x86_64 ]]; then
  build binnacle-agent "$work/bin"
else
  echo "dist: binnacle-agent is left out, since it runs only on x86-64" >&2
fi
version=$("$work/bin/binnacle" --version | cut -d' ' -f2)

name=binnacle-$version-linux-$(uname -m)
mkdir -p "$work/$name/completions"
cp -r "$work"/bin/* LICENSE README.md CHANGELOG.md CONTRIBUTING.md ARCHITECTURE.md docs examples charts deploy scripts "$work/$name"
ln -s binnacle "$work/$name/kubectl-binnacle"
for binary in "$work"/bin/*; do
  "$binary" completions bash >"$work/$name/completions/${binary##*/}.bash"
  "$binary" completions zsh >"$work/$name/completions/_${binary##*/}"
  "$binary" completions fish >"$work/$name/completions/${binary##*/}.fish"
done
tar -C "$work" --sort=name --owner=0 --group=0 -cf - "$name" | gzip -n >"$out/$name.tar.gz"

# Pods run the operator's image for the preload library, so that there is no further image to push.
mkdir -p "$work/root-binnacle/preload"
crates/preload/build.sh "$work/root-binnacle/preload"
for binary in "$work"/bin/*; do
  program=${binary##*/}
  install -D "$binary" "$work/root-$program/$program"
  install -m 644 LICENSE "$work/root-$program/LICENSE"
  labels="{\"org.opencontainers.image.version\":\"$version\",\"org.opencontainers.image.licenses\":\"Apache-2.0\"}"
  scripts/oci-image.sh "$work/root-$program" "$registry/$program:$version" \
    "{\"User\":\"65532:65532\",\"Entrypoint\":[\"/$program\"],\"Labels\":$labels}" "$out/$program-$version.oci.tar"
done

cp -r charts/binnacle "$work/chart"
sed -i "s|repository: localhost/|repository: $registry/|" "$work/chart/values.yaml"
helm package "$work/chart" --version "$version" --app-version "$version" --destination "$out" >/dev/null
{
  cat deploy/install-head.yaml
  helm template binnacle "$out/binnacle-$version.tgz" --namespace binnacle-system
  cat deploy/install-guard.yaml
} >"$out/install.yaml"

(cd "$out" && sha256sum "$name.tar.gz" ./*-"$version".oci.tar "binnacle-$version.tgz" install.yaml | sed 's| \./| |' | tee SHA256SUMS)

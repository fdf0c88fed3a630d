#!/usr/bin/env bash
# Builds all that a release has. Needs Linux, Rust, a C compiler, Helm, and for the agent clang and libbpf's headers.
#
#   dist.sh [--registry HOST/PATH] [--arch amd64,arm64] [--out FOLDER] [--debug]
#
# The default is this machine's architecture. Another needs Rust's target and GNU's cross compiler for it.
set -euo pipefail

usage='usage: dist.sh [--registry HOST/PATH] [--arch amd64,arm64] [--out FOLDER] [--debug]'
declare -A machines=([amd64]=x86_64 [arm64]=aarch64)
own=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')

die() {
  echo "dist: $2" >&2
  exit "$1"
}

registry=localhost listed=$own out='' profile=release
while (($#)); do
  case $1 in
    --registry) registry=${2:?--registry needs a value} && shift ;;
    --arch) listed=${2:?--arch needs a value} && shift ;;
    --out) out=$(realpath -m "${2:?--out needs a value}") && shift ;;
    --debug) profile=dev ;;
    *) echo "$usage" >&2 && exit 2 ;;
  esac
  shift
done
[[ $registry =~ ^[a-z0-9][a-z0-9._:/-]*[a-z0-9]$ ]] || die 2 "$registry is not a registry such as registry.example/platform"
[[ $listed =~ ^(amd64|arm64|amd64,arm64|arm64,amd64)$ ]] || die 2 "--arch takes amd64, arm64 or amd64,arm64, and not $listed"
IFS=, read -ra architectures <<<"$listed"

programs=(helm "${CLANG:-clang}")
for architecture in "${architectures[@]}"; do
  [[ $architecture != "$own" ]] || continue
  target=${machines[$architecture]}-unknown-linux-gnu
  [[ -d $(rustc --print target-libdir --target "$target") ]] || die 1 "Rust has no target for $architecture; run: rustup target add $target"
  programs+=("${machines[$architecture]}-linux-gnu-gcc")
done
for program in "${programs[@]}"; do
  command -v "$program" >/dev/null || die 1 "$program is not on PATH"
done
cd "$(dirname "$0")/.."
out=${out:-$PWD/dist}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"

# build PROGRAM ARCHITECTURE: linked statically, so that it runs on any distribution and in an empty image.
build() {
  local built tools='' cross=()
  if [[ $2 != "$own" ]]; then
    local target=${machines[$2]}-unknown-linux-gnu
    tools=${machines[$2]}-linux-gnu-
    cross=(--target "$target" --config "target.$target.linker='${tools}gcc'")
  fi
  built=$(cargo rustc --locked --profile "$profile" "${cross[@]}" --package "$1" --bin "$1" --message-format json-render-diagnostics \
    -- -C target-feature=+crt-static | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
  install -D --strip --strip-program "${tools}strip" "$built" "$work/$1/$2/$1"
  install -m 644 LICENSE "$work/$1/$2/LICENSE"
}

# Completions come from running the programs, so those are built for this machine in any case.
mkdir "$work/completions"
for program in binnacle binnacle-agent; do
  for architecture in $(printf '%s\n' "$own" "${architectures[@]}" | sort -u); do
    build "$program" "$architecture"
  done
  "$work/$program/$own/$program" completions bash >"$work/completions/$program.bash"
  "$work/$program/$own/$program" completions zsh >"$work/completions/_$program"
  "$work/$program/$own/$program" completions fish >"$work/completions/$program.fish"
done
version=$("$work/binnacle/$own/binnacle" --version | cut -d' ' -f2)

archives=()
for architecture in "${architectures[@]}"; do
  name=binnacle-$version-linux-${machines[$architecture]}
  mkdir "$work/$name"
  cp -r "$work/binnacle/$architecture/binnacle" "$work/binnacle-agent/$architecture/binnacle-agent" "$work/completions" \
    LICENSE README.md CHANGELOG.md CONTRIBUTING.md ARCHITECTURE.md docs examples charts deploy scripts "$work/$name"
  ln -s binnacle "$work/$name/kubectl-binnacle"
  tar -C "$work" --sort=name --owner=0 --group=0 -cf - "$name" | gzip -n >"$out/$name.tar.gz"
  archives+=("$name.tar.gz")

  # Pods run the operator's image for the preload library, so that there is no further image to push.
  compiler=${machines[$architecture]}-linux-gnu-gcc
  [[ $architecture != "$own" ]] || compiler=${CC:-cc}
  CC=$compiler crates/preload/build.sh "$work/binnacle/$architecture/preload"
done

labels="{\"org.opencontainers.image.version\":\"$version\",\"org.opencontainers.image.licenses\":\"Apache-2.0\"}"
for program in binnacle binnacle-agent; do
  scripts/oci-image.sh "$work/$program" "$registry/$program:$version" \
    "{\"User\":\"65532:65532\",\"Entrypoint\":[\"/$program\"],\"Labels\":$labels}" "$out/$program-$version.oci.tar" "${architectures[@]}"
done

cp -r charts/binnacle "$work/chart"
sed -i "s|repository: localhost/|repository: $registry/|; s|^  architectures: .*|  architectures: [$listed]|" "$work/chart/values.yaml"
# By default each replica takes the preload image to be for its own architecture alone, and two could then differ.
if ((${#architectures[@]} > 1)); then
  sed -i "s|^settings: {}|settings: {preload-architectures: [$listed]}|" "$work/chart/values.yaml"
fi
helm package "$work/chart" --version "$version" --app-version "$version" --destination "$out" >/dev/null
{
  cat deploy/install-head.yaml
  helm template binnacle "$out/binnacle-$version.tgz" --namespace binnacle-system
  cat deploy/install-guard.yaml
} >"$out/install.yaml"

(cd "$out" && sha256sum "${archives[@]}" ./*-"$version".oci.tar "binnacle-$version.tgz" install.yaml | sed 's| \./| |' | tee SHA256SUMS)

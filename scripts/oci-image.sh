#!/usr/bin/env bash
# Packs a folder as a one-layer OCI image archive, which `docker load` reads too. Equal input gives an equal digest.
#
#   oci-image.sh FOLDER NAME:TAG CONFIG_JSON ARCHIVE
set -euo pipefail

if (($# != 4)); then
  echo "usage: oci-image.sh FOLDER NAME:TAG CONFIG_JSON ARCHIVE" >&2
  exit 2
fi
root=$1 name=$2 settings=$3 archive=$4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/blobs/sha256"

pack() { tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=go+rX,go-w --format=gnu "$@"; }

# Stores standard input as a blob, and prints its digest.
store() {
  local digest
  digest=$(tee "$work/blob" | sha256sum)
  mv "$work/blob" "$work/blobs/sha256/${digest%% *}"
  echo "${digest%% *}"
}

# describe TYPE DIGEST: the fields of a descriptor.
describe() {
  printf '"mediaType":"application/vnd.oci.image.%s","digest":"sha256:%s","size":%s' \
    "$1" "$2" "$(stat -c %s "$work/blobs/sha256/$2")"
}

architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
layer=$(pack -C "$root" -c . | store)
config=$(printf '{"architecture":"%s","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
  "$architecture" "$settings" "$layer" | store)
manifest=$(printf '{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json","config":{%s},"layers":[{%s}]}' \
  "$(describe config.v1+json "$config")" "$(describe layer.v1.tar "$layer")" | store)
printf '{"schemaVersion":2,"manifests":[{%s,"annotations":{"io.containerd.image.name":"%s","org.opencontainers.image.ref.name":"%s"}}]}' \
  "$(describe manifest.v1+json "$manifest")" "$name" "${name##*:}" >"$work/index.json"
printf '[{"Config":"blobs/sha256/%s","RepoTags":["%s"],"Layers":["blobs/sha256/%s"]}]' "$config" "$name" "$layer" >"$work/manifest.json"
printf '{"imageLayoutVersion":"1.0.0"}' >"$work/oci-layout"
pack -C "$work" -cf "$archive" blobs index.json manifest.json oci-layout

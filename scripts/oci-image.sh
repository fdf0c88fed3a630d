#!/usr/bin/env bash
# Packs folders as an OCI image archive, which `docker load` reads too. Equal input gives an equal digest.
#
#   oci-image.sh FOLDER NAME:TAG CONFIG_JSON ARCHIVE [ARCHITECTURE...]
#
# The folder is the image's one layer, for this machine's architecture. If architectures are given, each has its layer in
# FOLDER/ARCHITECTURE, and several get one index.
set -euo pipefail

if (($# < 4)); then
  echo "usage: oci-image.sh FOLDER NAME:TAG CONFIG_JSON ARCHIVE [ARCHITECTURE...]" >&2
  exit 2
fi
root=$1 name=$2 settings=$3 archive=$4
shift 4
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

# add_image FOLDER ARCHITECTURE: stores one image, and adds its descriptor to `images`.
images=()
add_image() {
  local layer config manifest
  layer=$(pack -C "$1" -c . | store)
  config=$(printf '{"architecture":"%s","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$2" "$settings" "$layer" | store)
  manifest=$(printf '{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json","config":{%s},"layers":[{%s}]}' \
    "$(describe config.v1+json "$config")" "$(describe layer.v1.tar "$layer")" | store)
  images+=("$(describe manifest.v1+json "$manifest"),\"platform\":{\"architecture\":\"$2\",\"os\":\"linux\"}")
  # Docker's older format holds one architecture, so it gets the first.
  [[ -e $work/manifest.json ]] ||
    printf '[{"Config":"blobs/sha256/%s","RepoTags":["%s"],"Layers":["blobs/sha256/%s"]}]' "$config" "$name" "$layer" >"$work/manifest.json"
}

(($#)) || add_image "$root" "$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')"
for architecture; do
  add_image "$root/$architecture" "$architecture"
done

top=${images[0]}
if ((${#images[@]} > 1)); then
  descriptors=$(printf '{%s},' "${images[@]}")
  index=$(printf '{"schemaVersion":2,"mediaType":"application/vnd.oci.image.index.v1+json","manifests":[%s]}' "${descriptors%,}" | store)
  top=$(describe index.v1+json "$index")
fi
printf '{"schemaVersion":2,"manifests":[{%s,"annotations":{"io.containerd.image.name":"%s","org.opencontainers.image.ref.name":"%s"}}]}' \
  "$top" "$name" "${name##*:}" >"$work/index.json"
printf '{"imageLayoutVersion":"1.0.0"}' >"$work/oci-layout"
pack -C "$work" -cf "$archive" blobs index.json manifest.json oci-layout

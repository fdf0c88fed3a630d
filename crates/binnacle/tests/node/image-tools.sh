# What the scripts that build the tests' images share. They set `out`, the folder for the archives, and source this.
# shellcheck shell=bash

: "${out:?}"
tools=$(realpath "${BASH_SOURCE[0]}")
oci_image=${tools%/*}/../../../../scripts/oci-image.sh

# Ends the script if the images were built from these files and standard input. Otherwise they are noted at its end.
exit_if_current() {
  inputs=$(cat "$tools" "$oci_image" "$@" - | sha256sum)
  if [[ $(cat "$out/inputs" 2>/dev/null) == "$inputs" ]]; then exit; fi
  work=$(mktemp -d)
  trap '(($?)) || echo "$inputs" >"$out/inputs"; rm -rf "$work"' EXIT
  mkdir -p "$out"
  rm -f "$out"/{inputs,*.tar}
}

# Starts a new, empty root folder.
begin_empty() { root=$(mktemp -d -p "$work"); }

# Starts a new root folder, with busybox in it.
begin() {
  begin_empty
  install -D "$(command -v busybox)" "$root/bin/busybox"
  for applet in $(busybox --list); do [[ -e $root/bin/$applet ]] || ln -s busybox "$root/bin/$applet"; done
}

# pack NAME [CONFIG_FIELDS [VARIABLE...]]
pack() {
  local variables
  variables=$(printf '"%s",' PATH=/bin "${@:3}")
  "$oci_image" "$root" "localhost/$1:test" "{\"Env\":[${variables%,}]${2:+,$2}}" "$out/$1.tar"
}

# Adds the shared libraries that the files load, each at its own path.
add_libraries() {
  { ldd "$@" 2>/dev/null || true; } | sed -n 's|^\s.*\s\(/[^ ]*\) (0x.*|\1|p; s|^\s\(/[^ ]*\) (0x.*|\1|p' | sort -u |
    while read -r library; do [[ $library == "$work"/* ]] || install -D "$library" "$root$library"; done
}

# add_python PYTHON: adds an interpreter with its standard library, as /bin/python3.
add_python() {
  local python library
  python=$("$1" -c 'import os, sys; print(os.path.realpath(sys.executable))')
  library=$("$1" -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
  install -D "$python" "$root$python"
  tar -c --dereference --exclude={site-packages,test,'config-*','*.opt-?.pyc',sitecustomize.py} -C / "${library#/}" | tar -x -C "$root"
  add_libraries "$python" "$library"/lib-dynload/*.so
  ln -s "$python" "$root/bin/python3"
}

pip_install() { python3 -m pip install --quiet --disable-pip-version-check --root-user-action ignore --target "$@"; }

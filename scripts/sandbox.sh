#!/usr/bin/env bash
# Runs COMMAND in private network, mount, PID, UTS, IPC and cgroup namespaces, with an empty /var/lib, /var/log and /run,
# so that a kubelet can run without changing this machine. All that it started ends with it. Needs root.
# This keeps accidents in. It does not confine a privileged pod.
#
#   sandbox.sh COMMAND...
set -euo pipefail

die() {
  echo "sandbox: $*" >&2
  exit 1
}

is_pure_v2() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

# Prints "CONTROLLERS MOUNT_POINT OWN_CGROUP" for each mounted hierarchy.
hierarchies() {
  local controllers path name
  while IFS=: read -r _ controllers path; do
    name=${controllers#name=}
    if is_pure_v2; then
      echo "v2 /sys/fs/cgroup ${path%/}"
    elif [[ -d /sys/fs/cgroup/${name:=unified} ]]; then
      echo "${controllers:-v2} /sys/fs/cgroup/$name ${path%/}"
    fi
  done </proc/self/cgroup
}

# On v2 a cgroup can give controllers to its children only if it holds no process.
delegate() {
  local controller
  mkdir -p "$1/init"
  while read -r pid; do echo "$pid" >"$1/init/cgroup.procs" 2>/dev/null || true; done <<<"$(<"$1/cgroup.procs")"
  for controller in $(<"$1/cgroup.controllers"); do echo "+$controller" >"$1/cgroup.subtree_control"; done
}

# PID 1 of the namespaces.
inside() {
  local mounts controllers point setting pure=false
  if is_pure_v2; then pure=true; fi
  mounts=$(hierarchies)
  mount -t proc proc /proc
  umount -R /sys
  mount -t sysfs -o ro sysfs /sys
  $pure || mount -t tmpfs tmpfs /sys/fs/cgroup
  while read -r controllers point _; do # each is now rooted at our own cgroup
    mkdir -p "$point"
    if [[ $controllers == v2 ]]; then
      mount -t cgroup2 cgroup2 "$point"
    else
      mount -t cgroup -o "$controllers" cgroup "$point"
    fi
  done <<<"$mounts"
  if $pure; then delegate /sys/fs/cgroup; fi
  mount -t tmpfs tmpfs /run
  mount --bind "$BINNACLE_SANDBOX/lib" /var/lib
  mount --bind "$BINNACLE_SANDBOX/log" /var/log
  # The kubelet sets these sysctls, which the whole machine shares, unless it reads these values.
  for point in /proc/sys/{vm,kernel,fs}; do mount --bind -o ro "$point" "$point"; done
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    point=$(mktemp -p /run)
    echo "${setting#*=}" >"$point"
    mount --bind "$point" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared / # for pods' mount propagation; this tree is already cut off from the machine's
  TMPDIR=$BINNACLE_SANDBOX/tmp "$@"
}

clean_up() {
  local cgroup tries
  for cgroup in "${cgroups[@]}"; do
    for ((tries = 0; tries < 100; tries++)); do
      if find "$cgroup" -depth -type d -delete 2>/dev/null; then continue 2; fi
      sleep 0.2
    done
    echo "sandbox: $cgroup could not be removed" >&2
  done
  rm -rf "$BINNACLE_SANDBOX"
}

(($#)) || die "usage: sandbox.sh COMMAND..."
((EUID == 0)) || die "needs root"
if (($$ == 1)) && [[ -n ${BINNACLE_SANDBOX:-} ]]; then
  inside "$@"
  exit
fi
if is_pure_v2 && [[ -z ${BINNACLE_SCOPE:-} && -d /run/systemd/system ]]; then
  BINNACLE_SCOPE=1 exec systemd-run --quiet --scope --property Delegate=yes "$0" "$@"
fi

cgroups=()
BINNACLE_SANDBOX=$(mktemp -d /tmp/binnacle-sandbox.XXXXXX)
export BINNACLE_SANDBOX
trap clean_up EXIT
mkdir "$BINNACLE_SANDBOX"/{lib,log,tmp}
# Below the caller's own cgroups, so that the caller's limits still hold.
while read -r controllers point own; do
  if [[ -n ${BINNACLE_SCOPE:-} ]]; then delegate "$point$own"; fi
  cgroup=$point$own/binnacle-sandbox-$$
  mkdir "$cgroup"
  cgroups+=("$cgroup")
  if [[ $controllers == *cpuset* ]]; then
    cat "$point$own/cpuset.cpus" >"$cgroup/cpuset.cpus"
    cat "$point$own/cpuset.mems" >"$cgroup/cpuset.mems"
  fi
  if is_pure_v2 && ! grep -qw cpu "$cgroup/cgroup.controllers"; then
    die "$point$own gives its children no cpu controller; run this under systemd, or from a delegated cgroup"
  fi
done <<<"$(hierarchies)"
(
  for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
  exec unshare --net --mount --pid --uts --ipc --cgroup --kill-child "$0" "$@"
)

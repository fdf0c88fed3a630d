//! Names at start what the kernel or the process lacks.

use std::path::Path;

use anyhow::{Result, ensure};
use binnacle_linux::confinement::Confinement;
use binnacle_linux::kernel::{Release, are_addresses_visible};
use binnacle_linux::process::is_proc_of_own_namespace;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::CapabilitySet;

use super::refusal::{LOCKDOWN, SELINUX_REMEDY};
use crate::bpf::allow_locked_memory;
use crate::bpf::kernel_types::KERNEL_TYPES;

/// A descriptor is held for each file that a sampled process maps.
const WANTED_DESCRIPTORS: u64 = 65536;

/// Fails for what stops all sampling, warns of what costs some names, and raises the limits that it may.
pub fn check_requirements() -> Result<()> {
    let release = Release::read();
    ensure!(!release.is_before(5, 10), "the profiler needs Linux 5.10 or later, and this is {release}");
    ensure!(Path::new(KERNEL_TYPES).exists(), "{KERNEL_TYPES} is missing: the kernel needs CONFIG_DEBUG_INFO_BTF");
    ensure!(is_proc_of_own_namespace(), "/proc is of another PID namespace than this process; mount a fresh one");

    let held = rustix::thread::capabilities(None)?.effective;
    let needed = [(CapabilitySet::BPF, "CAP_BPF"), (CapabilitySet::PERFMON, "CAP_PERFMON")];
    let missing: Vec<&str> = needed
        .into_iter()
        .filter(|(capability, _)| !has_or_is_admin(held, *capability))
        .map(|(_, name)| name)
        .collect();
    ensure!(missing.is_empty(), "this process lacks {}; run it as root, or add that", missing.join(" and "));

    let confinement = Confinement::read();
    ensure!(!confinement.is_locked_down, LOCKDOWN);
    if confinement.selinux_type.as_deref() == Some("container_t") {
        tracing::warn!("SELinux keeps the type container_t from reading other containers' processes; {SELINUX_REMEDY}");
    }
    warn_of_missing_capabilities(held);
    raise_limits();
    Ok(())
}

/// The newer capabilities were split off `CAP_SYS_ADMIN`, which still includes them.
fn has_or_is_admin(held: CapabilitySet, capability: CapabilitySet) -> bool {
    held.intersects(capability | CapabilitySet::SYS_ADMIN)
}

fn warn_of_missing_capabilities(held: CapabilitySet) {
    if !held.contains(CapabilitySet::SYS_PTRACE) {
        tracing::warn!("without CAP_SYS_PTRACE the stacks of other users' processes are cut off");
    }
    if !held.intersects(CapabilitySet::DAC_READ_SEARCH | CapabilitySet::DAC_OVERRIDE) {
        tracing::warn!("without CAP_DAC_READ_SEARCH files that only their owners may read give no names");
    }
    if !has_or_is_admin(held, CapabilitySet::CHECKPOINT_RESTORE) {
        tracing::warn!("without CAP_CHECKPOINT_RESTORE deleted libraries give no names");
    }
    if !are_addresses_visible() {
        tracing::warn!("without CAP_SYSLOG, or with kernel.kptr_restrict at 2, kernel frames have no names");
    }
}

/// A refusal is ignored here, and shows later if the limit is reached.
fn raise_limits() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.min(Some(WANTED_DESCRIPTORS));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: current.max(wanted), maximum });
    allow_locked_memory();
}

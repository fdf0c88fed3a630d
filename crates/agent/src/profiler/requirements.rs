//! Names at start what the kernel or the process lacks.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use binnacle_profiler::profile::KernelSymbols;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::CapabilitySet as Capability;

use super::refusal::{Confinement, LOCKDOWN, SELINUX_REMEDY};

const TYPES: &str = "/sys/kernel/btf/vmlinux";

pub(super) fn kernel_release() -> String {
    fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default().trim().into()
}

/// Whether a release such as `5.10.0-28-amd64` is older than a version.
pub(super) fn is_before(release: &str, version: [u32; 2]) -> bool {
    release.split(['.', '-']).map_while(|part| part.parse::<u32>().ok()).lt(version)
}

/// Fails for what stops all sampling, and warns of what costs some names.
pub fn check_requirements() -> Result<()> {
    let release = kernel_release();
    ensure!(!is_before(&release, [5, 10]), "the profiler needs Linux 5.10 or later, and this is {release}");
    ensure!(Path::new(TYPES).exists(), "{TYPES} is missing: the kernel needs CONFIG_DEBUG_INFO_BTF");
    let is_ours = fs::read_link("/proc/self").is_ok_and(|pid| pid == std::process::id().to_string());
    ensure!(is_ours, "/proc is of another PID namespace than this process; mount a fresh one");
    let held = rustix::thread::capabilities(None)?.effective;
    let lacks = |capability| !held.intersects(capability | Capability::SYS_ADMIN);
    let needed = [(Capability::BPF, "CAP_BPF"), (Capability::PERFMON, "CAP_PERFMON")];
    let missing: Vec<&str> =
        needed.into_iter().filter(|(capability, _)| lacks(*capability)).map(|(_, name)| name).collect();
    ensure!(missing.is_empty(), "this process lacks {}; run it as root, or add that", missing.join(" and "));
    let confinement = Confinement::read();
    ensure!(!confinement.is_locked_down, LOCKDOWN);
    if confinement.selinux_type.as_deref() == Some("container_t") {
        tracing::warn!("SELinux keeps the type container_t from reading other containers' processes; {SELINUX_REMEDY}");
    }
    for (is_missing, what, cost) in [
        (!held.contains(Capability::SYS_PTRACE), "CAP_SYS_PTRACE", "the stacks of other users' processes are cut off"),
        (
            !held.intersects(Capability::DAC_READ_SEARCH | Capability::DAC_OVERRIDE),
            "CAP_DAC_READ_SEARCH",
            "files that only their owners may read give no names",
        ),
        (lacks(Capability::CHECKPOINT_RESTORE), "CAP_CHECKPOINT_RESTORE", "deleted libraries give no names"),
        (
            !KernelSymbols::are_visible(),
            "CAP_SYSLOG, or with kernel.kptr_restrict at 2,",
            "kernel frames have no names",
        ),
    ] {
        if is_missing {
            tracing::warn!("without {what} {cost}");
        }
    }
    // A descriptor is held for each mapped file, and before Linux 5.11 maps count as locked memory. A refusal shows later.
    let files = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: files.min(Some(65536)).max(getrlimit(Resource::Nofile).current), maximum: files },
    );
    let _ = setrlimit(Resource::Memlock, Rlimit { current: None, maximum: None });
    Ok(())
}

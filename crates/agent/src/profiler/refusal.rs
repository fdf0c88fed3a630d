//! Finds out why the kernel refused the profiler. Its own answer is only "permission denied", whatever the cause.

use aya::programs::ProgramError;
use binnacle_linux::confinement::Confinement;
use rustix::io::Errno;

/// The cause and the remedy, for a kernel that is locked down.
pub const LOCKDOWN: &str = "the kernel's lockdown is at `confidentiality`, which forbids BPF programs to read the kernel's \
    memory; no privilege lifts that, so boot the node with lockdown=integrity";
/// The remedy for a denial by SELinux.
pub const SELINUX_REMEDY: &str = "run it as spc_t, or with the chart set agent.profile.seLinuxOptions";

/// What the kernel was asked to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    /// To create the maps and verify the program.
    Load,
    /// To run the program at a tracepoint.
    AttachTracepoint,
    /// To run the program on a CPU's clock.
    OpenClock,
}

/// What the kernel answered.
struct Answer {
    errno: Option<Errno>,
    /// Empty unless the verifier rejected the program.
    verifier_log: String,
}

/// The restrictions that are in force and would give this answer, each with its remedy.
fn causes(confinement: &Confinement, operation: Operation, answer: &Answer) -> Vec<String> {
    if !answer.verifier_log.is_empty() {
        // Lockdown hides the helpers that read the kernel's memory. The wording depends on the release.
        let lacks_helper = ["unknown func bpf_probe_read", "cannot use helper bpf_probe_read"]
            .iter()
            .any(|sign| answer.verifier_log.contains(sign));
        return if lacks_helper { vec![LOCKDOWN.into()] } else { Vec::new() };
    }
    let is = |errno| answer.errno == Some(errno);
    let mut causes = Vec::new();
    if confinement.is_in_user_namespace && (is(Errno::PERM) || is(Errno::ACCESS)) {
        causes.push("capabilities do not count for BPF in a user namespace; run it in the node's own".into());
    }
    if confinement.has_seccomp_filter && (is(Errno::PERM) || is(Errno::NOSYS)) {
        let call = if operation == Operation::OpenClock { "perf_event_open" } else { "bpf" };
        causes.push(format!(
            "a seccomp profile forbids the system call {call}, as CRI-O's default one does; \
             run it unconfined, or with the chart set agent.profile.seccompProfile"
        ));
    }
    if confinement.has_memlock_limit && operation == Operation::Load && is(Errno::PERM) {
        causes.push(
            "Linux 5.10 counts BPF maps against `ulimit -l`; \
             add CAP_SYS_RESOURCE, with the chart in agent.profile.extraCapabilities"
                .into(),
        );
    }
    if confinement.is_below_paranoid_level && operation == Operation::OpenClock && is(Errno::ACCESS) {
        causes.push(
            "kernel.perf_event_paranoid is above 2, as on Debian and Ubuntu; \
             add CAP_SYS_ADMIN, with the chart in agent.profile.extraCapabilities"
                .into(),
        );
    }
    if let Some(name) = &confinement.selinux_type
        && is(Errno::ACCESS)
    {
        causes.push(format!("SELinux denies that to the type {name}; {SELINUX_REMEDY}"));
    }
    if operation == Operation::AttachTracepoint && (is(Errno::NOENT) || is(Errno::INVAL) || is(Errno::OPNOTSUPP)) {
        causes.push("the kernel needs CONFIG_BPF_EVENTS".into());
    }
    causes
}

/// Puts the cause and its remedy before the kernel's answer, if a cause is found.
pub fn explain(operation: Operation, error: impl Into<anyhow::Error>) -> anyhow::Error {
    let error = error.into();
    let errno = error.chain().find_map(|cause| Errno::from_io_error(cause.downcast_ref()?));
    let verifier_log = match error.downcast_ref() {
        Some(ProgramError::LoadError { verifier_log, .. }) => verifier_log.to_string(),
        _ => String::new(),
    };
    let causes = causes(&Confinement::read(), operation, &Answer { errno, verifier_log });
    if causes.is_empty() { error } else { error.context(causes.join("; or ")) }
}

#[cfg(test)]
mod tests {
    use binnacle_linux::confinement::selinux_type;

    use super::*;

    #[test]
    fn only_a_restriction_that_gives_the_kernels_answer_is_blamed() {
        let container = || Confinement { has_seccomp_filter: true, ..Confinement::default() };
        let debian = || Confinement { is_below_paranoid_level: true, ..container() };
        let openshift =
            || Confinement { selinux_type: selinux_type("system_u:system_r:container_t:s0:c1,c2\0"), ..container() };
        let ubuntu = Confinement { selinux_type: selinux_type("cri-containerd.apparmor.d (enforce)\n"), ..container() };
        let old = Confinement { has_memlock_limit: true, ..Confinement::default() };
        for (confinement, operation, errno, log, expected) in [
            (container(), Operation::Load, Errno::PERM, "", Some("system call bpf")),
            (debian(), Operation::OpenClock, Errno::NOSYS, "", Some("system call perf_event_open")),
            (debian(), Operation::OpenClock, Errno::ACCESS, "", Some("perf_event_paranoid")),
            (openshift(), Operation::Load, Errno::ACCESS, "", Some("SELinux denies that to the type container_t")),
            (openshift(), Operation::Load, Errno::ACCESS, "R1 invalid mem access 'scalar'", None),
            (ubuntu, Operation::Load, Errno::ACCESS, "", None),
            (old, Operation::Load, Errno::PERM, "", Some("ulimit -l")),
            (container(), Operation::Load, Errno::INVAL, "unknown func bpf_probe_read_kernel#113", Some("lockdown")),
            (
                container(),
                Operation::Load,
                Errno::INVAL,
                "this type cannot use helper bpf_probe_read#4",
                Some("lockdown"),
            ),
            (container(), Operation::OpenClock, Errno::MFILE, "", None),
        ] {
            let causes = causes(&confinement, operation, &Answer { errno: Some(errno), verifier_log: log.into() });
            match expected {
                Some(words) => assert!(causes.len() == 1 && causes[0].contains(words), "{words}: {causes:?}"),
                None => assert!(causes.is_empty(), "{causes:?}"),
            }
        }
    }
}

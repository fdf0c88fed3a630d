//! What restricts this process's use of BPF and perf events, apart from its capabilities.

use std::fs;

use rustix::process::{Resource, getrlimit};
use rustix::thread::{CapabilitySet, capabilities};

use crate::kernel::Release;
use crate::process::status_field;

/// The restrictions that are in force.
#[derive(Default)]
pub struct Confinement {
    /// Whether the kernel's lockdown is at `confidentiality`.
    pub is_locked_down: bool,
    /// The process's SELinux type, such as `container_t`.
    pub selinux_type: Option<String>,
    /// Whether a seccomp profile filters its system calls.
    pub has_seccomp_filter: bool,
    /// Whether it is in another user namespace than the node's.
    pub is_in_user_namespace: bool,
    /// Whether perf events are kept for `CAP_SYS_ADMIN`, as on Debian and Ubuntu, and this process lacks it.
    pub is_below_paranoid_level: bool,
    /// Whether BPF maps count as locked memory, as before Linux 5.11, and this process has a limit on that.
    pub has_memlock_limit: bool,
}

impl Confinement {
    /// Reads this process's restrictions. One that cannot be read counts as absent.
    pub fn read() -> Self {
        let read = |path: &str| fs::read_to_string(path).unwrap_or_default();
        // A container has no securityfs of its own, but with the node's PID namespace it can see the node's.
        let lockdown = ["", "/proc/1/root"].map(|root| read(&format!("{root}/sys/kernel/security/lockdown")));
        let is_admin = capabilities(None).is_ok_and(|held| held.effective.contains(CapabilitySet::SYS_ADMIN));
        let paranoid_level: i32 = read("/proc/sys/kernel/perf_event_paranoid").trim().parse().unwrap_or(0);
        Self {
            is_locked_down: lockdown.iter().any(|modes| modes.contains("[confidentiality]")),
            selinux_type: selinux_type(&read("/proc/self/attr/current")),
            has_seccomp_filter: status_field("self", "Seccomp").is_some_and(|mode| mode == "2"),
            is_in_user_namespace: maps_only_some_ids(&read("/proc/self/uid_map")),
            is_below_paranoid_level: paranoid_level > 2 && !is_admin,
            has_memlock_limit: Release::read().is_before(5, 11) && getrlimit(Resource::Memlock).current.is_some(),
        }
    }
}

/// The node's own user namespace maps every ID.
fn maps_only_some_ids(uid_map: &str) -> bool {
    uid_map.split_whitespace().nth(2).is_some_and(|count| count != "4294967295")
}

/// The type in a label such as `system_u:system_r:container_t:s0:c1,c2`. `None` for a label of AppArmor's.
pub fn selinux_type(label: &str) -> Option<String> {
    let name = label.trim_end_matches(['\0', '\n']).split(':').nth(2)?;
    name.ends_with("_t").then(|| name.into())
}

//! Where a node's files are, under cgroup v1 and v2 and under both cgroup drivers. Nothing here reads a file.

use std::path::PathBuf;

use binnacle_linux::cgroup::{Mounts, Qos};

/// The QoS classes, from the highest to the lowest.
pub const CLASSES: [Qos; 3] = [Qos::Guaranteed, Qos::Burstable, Qos::BestEffort];

/// The folders of the kernel's and the kubelet's files, other than cgroups.
#[derive(Clone, Debug, Default)]
pub struct Roots {
    /// Usually `/proc`.
    pub proc: PathBuf,
    /// Usually `/proc/sys`.
    pub sysctl: PathBuf,
    /// Usually `/sys/devices/system/cpu`.
    pub cpus: PathBuf,
    /// Usually `/sys/fs/resctrl`.
    pub resctrl: PathBuf,
    /// Usually `/var/lib/kubelet`.
    pub kubelet: PathBuf,
}

/// A cgroup controller that the guard uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Controller {
    /// Quotas, bursts and weights.
    Cpu,
    /// The count of CPU time, which only v1 keeps apart from `cpu`.
    Cpuacct,
    /// The CPUs that a cgroup may run on.
    Cpuset,
    /// The use and the protection of memory.
    Memory,
}

impl Controller {
    /// The kernel's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cpuacct => "cpuacct",
            Self::Cpuset => "cpuset",
            Self::Memory => "memory",
        }
    }
}

/// The map from cgroups to files. A cgroup is named by its path, as in `/proc/PID/cgroup`.
#[derive(Debug)]
pub struct Layout {
    /// The folders outside the cgroup hierarchies.
    pub roots: Roots,
    /// The cgroup hierarchies.
    pub mounts: Mounts,
    /// The cgroup that holds all pods.
    pub kubepods: String,
}

impl Layout {
    /// Whether a controller is on a cgroup v1 hierarchy.
    pub fn is_v1(&self, controller: Controller) -> bool {
        self.mounts.v1(controller.name()).is_some()
    }

    /// A cgroup's folder. For a controller that is not mounted, it is a folder that does not exist.
    pub fn folder(&self, controller: Controller, cgroup: &str) -> PathBuf {
        let name = controller.name();
        let hierarchy = self.mounts.v1(name).or(self.mounts.v2());
        hierarchy
            .and_then(|hierarchy| hierarchy.folder(cgroup))
            .unwrap_or_else(|| format!("/proc/no-{name}-controller{cgroup}").into())
    }

    /// A cgroup's file that has one name on v1 and another on v2.
    pub(crate) fn file(&self, controller: Controller, cgroup: &str, v1_name: &str, v2_name: &str) -> PathBuf {
        let name = if self.is_v1(controller) { v1_name } else { v2_name };
        self.folder(controller, cgroup).join(name)
    }

    /// The file with a cgroup's CPU quota.
    pub fn quota_file(&self, cgroup: &str) -> PathBuf {
        self.file(Controller::Cpu, cgroup, "cpu.cfs_quota_us", "cpu.max")
    }

    /// The file with a cgroup's CPU burst.
    pub fn burst_file(&self, cgroup: &str) -> PathBuf {
        self.file(Controller::Cpu, cgroup, "cpu.cfs_burst_us", "cpu.max.burst")
    }

    /// The file with a cgroup's CPU weight.
    pub fn weight_file(&self, cgroup: &str) -> PathBuf {
        self.file(Controller::Cpu, cgroup, "cpu.shares", "cpu.weight")
    }

    /// The file that marks a cgroup as idle.
    pub fn idle_file(&self, cgroup: &str) -> PathBuf {
        self.folder(Controller::Cpu, cgroup).join("cpu.idle")
    }

    /// The file with a cgroup's own cpuset.
    pub fn cpuset_file(&self, cgroup: &str) -> PathBuf {
        self.folder(Controller::Cpuset, cgroup).join("cpuset.cpus")
    }

    /// The cgroup that holds the pods of a class. Guaranteed pods are directly under kubepods.
    pub fn class(&self, class: Qos) -> String {
        let name = match class {
            Qos::Guaranteed => return self.kubepods.clone(),
            Qos::Burstable => "burstable",
            Qos::BestEffort => "besteffort",
        };
        let last = self.kubepods.rsplit('/').next().unwrap_or_default();
        // Under the systemd driver, a slice's name starts with its parent's.
        match last.strip_suffix(".slice") {
            Some(slice) => format!("{}/{slice}-{name}.slice", self.kubepods),
            None => format!("{}/{name}", self.kubepods),
        }
    }

    /// The cgroup of the BestEffort class.
    pub fn best_effort(&self) -> String {
        self.class(Qos::BestEffort)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Version, layout};

    #[test]
    fn a_class_is_named_as_the_cgroup_driver_names_it() {
        for (kubepods, class, expected) in [
            ("/kubepods", Qos::Guaranteed, "/kubepods"),
            ("/kubepods", Qos::Burstable, "/kubepods/burstable"),
            ("/kubepods.slice", Qos::BestEffort, "/kubepods.slice/kubepods-besteffort.slice"),
            ("/k.slice/k-pods.slice", Qos::Burstable, "/k.slice/k-pods.slice/k-pods-burstable.slice"),
        ] {
            assert_eq!(Layout { kubepods: kubepods.into(), ..layout(Version::V2) }.class(class), expected);
        }
    }
}

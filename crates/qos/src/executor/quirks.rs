//! What the kernel and the kubelet do to particular kinds of file.
//!
//! The rest of the executor treats all kinds alike, and asks here where one differs. Only `systemd` also tells them apart,
//! to name their properties.

use std::path::{Path, PathBuf};

use binnacle_api::node_audit::Target;

use crate::knob::{Knob, Value};

/// A file in the same folder that a write will change as a side effect.
pub struct SideEffect {
    /// The file's name.
    pub file: &'static str,
    /// Its kind.
    pub knob: Knob,
    /// The text that it will be left with.
    pub text: &'static str,
}

/// Turning `cpu.idle` off again gives the cgroup the default weight, not the one that it had.
const DEFAULT_WEIGHTS: [SideEffect; 2] = [
    SideEffect { file: "cpu.shares", knob: Knob::Weight, text: "1024" },
    SideEffect { file: "cpu.weight", knob: Knob::Weight, text: "100" },
];

impl Knob {
    /// Whether the file holds work back, so that it is the first to be restored.
    pub(super) fn is_throttle(self) -> bool {
        matches!(self, Self::Quota | Self::Bandwidth | Self::Cpus)
    }

    /// Whether a write only adds to the file. Such a file is never restored, since it goes with its folder.
    pub(super) fn only_grows(self) -> bool {
        self == Self::Tasks
    }

    /// Whether a write makes the path, so that a missing path is a failure and not a cgroup that has gone.
    pub(super) fn creates_its_path(self) -> bool {
        self == Self::Group
    }

    /// Whether a new cgroup may start with a copy of its parent's value, as a cpuset does on v1.
    pub(super) fn is_inherited(self) -> bool {
        self == Self::Cpus
    }

    /// Whether the file is a sysctl.
    pub(super) fn is_sysctl(self, target: &Target) -> bool {
        self == Self::Number && target.cgroup.is_none()
    }

    /// Whether the kubelet rewrites the file in its ordinary work.
    ///
    /// It gives containers a new cpuset whenever it pins a CPU, and a pod a new weight when that is resized.
    pub(super) fn is_kubelets(self, target: &Target) -> bool {
        (self == Self::Cpus && target.container.is_some()) || self == Self::Weight
    }

    /// Whether the file is the weight of a QoS class, which the kubelet writes each minute and whenever a pod comes.
    pub(super) fn is_rewritten_each_minute(self, target: &Target) -> bool {
        self == Self::Weight && target.pod.is_none()
    }

    /// The files that are lost by changing this one from the text `before`, and so have to be saved with it.
    pub(super) fn side_effects(self, before: &str) -> &'static [SideEffect] {
        if self == Self::Idle && before == "0" { &DEFAULT_WEIGHTS } else { &[] }
    }

    /// The file that has to be restored before this one. The kernel takes no weight while `cpu.idle` is on.
    pub(super) fn restored_after(self, path: &Path) -> Option<PathBuf> {
        (self == Self::Weight).then(|| path.with_file_name("cpu.idle"))
    }

    /// A file whose value means the same as `value`, for when the kernel refuses that.
    ///
    /// Older kernels will not empty the cpuset of a cgroup that has tasks. All of its parent's CPUs mean the same.
    pub(super) fn substitute_for(self, value: &Value, path: &Path) -> Option<PathBuf> {
        (self == Self::Cpus && value.is_empty_set()).then(|| path.with_file_name("../cpuset.cpus.effective"))
    }
}

//! What rollback asks its shell to do.

use std::fmt;

use binnacle_api::hold::Blame;

use super::hold::Hold;

/// One step. Each is safe to leave out or to repeat, since the next decision starts from the cluster again.
#[derive(Debug, PartialEq, Eq)]
pub enum Action<'a> {
    /// Create this hold.
    Withhold(Hold),
    /// Say that this hold is called for, and that there are too many already.
    ReportNoRoom(Hold),
    /// Delete a pod of a hold's workload, so that its controller makes one without the injection.
    Replace {
        /// The hold.
        hold: &'a Hold,
        /// The pod's name.
        pod: &'a str,
        /// How many pods of the workload are to be replaced, this one among them.
        total: usize,
    },
    /// Set a hold's blame.
    Judge(&'a Hold, Blame),
    /// Delete a hold.
    End(&'a Hold, Ending),
}

/// Why a hold has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Its resource, or the operator's settings, give another config or image.
    InjectionChanged,
    /// Its resource does not exist.
    ResourceGone,
    /// Its workload runs other images, or uses another resource.
    WorkloadChanged,
    /// It was cleared, and the workload has recovered or has no pods.
    NoLongerNeeded,
    /// It was cleared by pods that are gone, and a later pod fails with the injection.
    WorthAnotherTrial,
    /// It was never put to the test, because the pods recovered with the injection.
    Recovered,
    /// Its workload has no pods, and room for holds is getting short.
    Abandoned,
    /// It is a hold for all, and fewer than two workloads' holds support it.
    GroundsGone,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InjectionChanged => "the injection's config or image has changed",
            Self::ResourceGone => "its resource is gone",
            Self::WorkloadChanged => "the workload has other images or another resource",
            Self::NoLongerNeeded => "it was cleared, and the workload no longer fails",
            Self::WorthAnotherTrial => "the pods that cleared it are gone, and a later one fails with the injection",
            Self::Recovered => "the pods run well with the injection",
            Self::Abandoned => "the workload has no pods, and there are many holds",
            Self::GroundsGone => "the holds that it rested on have ended",
        })
    }
}

//! What rollback knows of the cluster, and the part of that which concerns one workload.

use binnacle_api::hold::Spec;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::hold::Hold;
use super::offer::Offers;
use crate::Settings;
use crate::health::{PodHealth, Record};

/// The cluster at one time.
pub struct View<'a> {
    /// The pods in scope that are [worth keeping](PodHealth::is_worth_keeping).
    pub pods: Vec<&'a PodHealth>,
    /// All holds, in scope or not.
    pub holds: Vec<&'a Hold>,
    /// What the resources give. While that is not known, no hold is taken to be outdated.
    pub offers: Option<Offers<'a>>,
    /// The operator's settings.
    pub settings: &'a Settings,
    /// The time.
    pub now: Timestamp,
}

impl View<'_> {
    pub(super) fn age(&self, hold: &Hold) -> SignedDuration {
        self.now.duration_since(hold.created)
    }

    /// Whether a new pod would get something else than what a hold withholds.
    pub(super) fn is_outdated(&self, spec: &Spec) -> bool {
        let current = self.offers.as_ref().and_then(|offers| offers.digest_for(spec));
        current.is_some_and(|digest| !digest.matches(&spec.digest))
            || spec.preload_image.as_ref().is_some_and(|image| *image != self.settings.preload_image)
    }

    /// Whether a hold's resource is known to give no such injection at all.
    pub(super) fn has_lost_resource(&self, spec: &Spec) -> bool {
        self.offers.as_ref().is_some_and(|offers| offers.digest_for(spec).is_none())
    }
}

/// The pods and the holds of one workload.
#[derive(Default)]
pub struct Case<'a> {
    pub pods: Vec<&'a PodHealth>,
    pub holds: Vec<&'a Hold>,
}

impl<'a> Case<'a> {
    /// The pods that have such a record.
    pub fn pods_with(&self, is_wanted: impl Fn(&Record) -> bool) -> impl Iterator<Item = &'a PodHealth> {
        self.pods.iter().copied().filter(move |pod| pod.records().iter().any(&is_wanted))
    }

    /// The pods that came after a hold, and from which its injection was withheld. They show whether it was to blame.
    pub fn witnesses(&self, hold: &Hold) -> impl Iterator<Item = &'a PodHealth> {
        let without = self.pods_with(|record| record.is_withheld && hold.is_for_application(record));
        without.filter(|pod| pod.created() >= hold.created)
    }

    /// The pod that was slowest to get ready, by which the others' starts are measured.
    pub fn slowest(&self) -> Option<&'a PodHealth> {
        self.pods.iter().copied().max_by_key(|pod| pod.patience())
    }
}

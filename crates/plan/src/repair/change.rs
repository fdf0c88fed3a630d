//! What a restart brings about.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use binnacle_api::json::sha256;
use binnacle_api::{Injection, Outcome, Reason};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::fleet::Evidence;
use crate::pod::{Decision, Plan};
use crate::rollback::Hold;

/// One config and image of one injection. It is tried on one workload, and is stopped for all if it fails.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Change {
    pub injection: Injection,
    pub digest: String,
}

impl Change {
    /// What a new pod would get that one of these lacks. Taking an injection away is not among them.
    pub(super) fn all_for(plan: &Plan, pods: &[Arc<Evidence>]) -> Vec<Self> {
        let is_lacking = |injection| pods.iter().any(|pod| !pod.has(injection) || pod.is_stale(injection, plan));
        Self::distinct(injected(plan).filter(|decision| is_lacking(decision.injection)))
    }

    /// All that a plan gives, or would give but for a hold.
    pub(super) fn all_in(plan: &Plan) -> Vec<Self> {
        Self::distinct(injected(plan).chain(plan.refusals().filter(|decision| decision.reason == Reason::Withheld)))
    }

    fn distinct<'a>(decisions: impl Iterator<Item = &'a Decision>) -> Vec<Self> {
        let of =
            |decision: &Decision| Some(Self { injection: decision.injection, digest: decision.digest_text()?.into() });
        BTreeSet::from_iter(decisions.filter_map(of)).into_iter().collect()
    }

    /// The decisions of a plan about the same injection.
    pub(super) fn decisions<'a>(&self, plan: &'a Plan) -> impl Iterator<Item = &'a Decision> {
        plan.decisions.iter().filter(|decision| decision.injection == self.injection)
    }

    /// Whether a plan has another config or image for the injection.
    pub(super) fn is_replaced_in(&self, plan: &Plan) -> bool {
        self.decisions(plan).filter_map(|each| each.digest.as_ref()).any(|planned| !planned.matches(&self.digest))
    }

    /// Whether a hold is about this change. The plan knows the other digests of the same config.
    pub(super) fn is_subject_of(&self, hold: &Hold, plan: &Plan) -> bool {
        let mut planned = self.decisions(plan).filter_map(|decision| decision.digest.as_ref());
        hold.spec.injection == self.injection
            && (hold.spec.digest == self.digest || planned.any(|digest| digest.matches(&hold.spec.digest)))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.injection, self.digest)
    }
}

/// A digest of all that a restart is meant to bring about. Marks store it, so what it covers must not change.
pub(super) fn intent(plan: &Plan) -> String {
    let parts: Vec<_> = injected(plan).map(|each| (each.injection, &each.container, each.digest_text())).collect();
    sha256(&json!(parts).to_string())[..16].into()
}

fn injected(plan: &Plan) -> impl Iterator<Item = &Decision> {
    plan.decisions.iter().filter(|decision| decision.outcome == Outcome::Injected)
}

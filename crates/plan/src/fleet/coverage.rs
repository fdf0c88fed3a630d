//! Which policies cover a workload, and how it counts in their status.

use std::collections::{BTreeMap, BTreeSet};

use binnacle_api::policy::Status;
use binnacle_api::{Outcome, Reason};
use serde::Serialize;

use super::evidence::Evidence;
use super::state::State;
use crate::pod::{Decision, Plan};

/// The policies that concern one workload, by name. It is part of the output of `status -o json`.
#[derive(Debug, Default, Serialize)]
pub struct Coverage {
    /// Those that decide for it.
    pub policies: BTreeMap<String, Verdict>,
    /// Those in preview that would decide for it.
    pub previews: BTreeMap<String, Verdict>,
    /// Those under which its running pods were injected.
    #[serde(skip)]
    earlier: BTreeSet<String>,
}

/// What comes of one policy's requests for one workload.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Verdict {
    /// Whether any of them is refused.
    pub refused: bool,
}

impl Coverage {
    /// Collects the policies from the plan for a workload's template and from its pods.
    pub fn of<'a>(plan: &Plan, pods: impl IntoIterator<Item = &'a Evidence>) -> Self {
        Self {
            policies: verdicts(&plan.decisions),
            previews: verdicts(&plan.previews),
            earlier: pods.into_iter().flat_map(Evidence::policies).cloned().collect(),
        }
    }

    /// That of a workload with these parts. A policy is refused if it is for any of them.
    pub fn union<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut whole = Self::default();
        for part in parts {
            for (all, more) in [(&mut whole.policies, &part.policies), (&mut whole.previews, &part.previews)] {
                for (name, verdict) in more {
                    all.entry(name.clone()).or_default().refused |= verdict.refused;
                }
            }
            whole.earlier.extend(part.earlier.iter().cloned());
        }
        whole
    }

    /// Whether a policy may repair the workload: it decides for it, or did when its pods were made.
    pub fn belongs_to(&self, policy: &str) -> bool {
        self.policies.contains_key(policy) || self.earlier.contains(policy)
    }

    /// Adds the workload, which is in `state`, to the counts in a policy's status.
    pub fn count(&self, policy: &str, state: State, status: &mut Status) {
        let enforced = self.policies.get(policy);
        let Some(verdict) = enforced.or(self.previews.get(policy)) else { return };
        status.matched += 1;
        if verdict.refused {
            status.refused += 1;
        }
        if enforced.is_some() && state == State::Current {
            status.injected += 1;
        }
    }
}

fn verdicts(decisions: &[Decision]) -> BTreeMap<String, Verdict> {
    let mut verdicts: BTreeMap<String, Verdict> = BTreeMap::new();
    for decision in decisions.iter().filter(|each| each.reason != Reason::NotApplicable) {
        if let Some(policy) = &decision.requested_by.policy {
            verdicts.entry(policy.clone()).or_default().refused |= decision.outcome == Outcome::Refused;
        }
    }
    verdicts
}

//! What `binnacle retry` does to the holds.

use std::collections::BTreeSet;

use binnacle_api::Scope;

use super::hold::Hold;
use crate::fleet::WorkloadId;

/// What a user wants to try again.
pub enum Target {
    /// These workloads.
    Workloads(BTreeSet<WorkloadId>),
    /// Every workload in scope.
    Everything,
    /// Every workload that has no hold of its own.
    HoldsForAll,
}

/// A change to one hold.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Delete it.
    Delete,
    /// Add these workloads to those that a hold for all exempts.
    Exempt(Vec<String>),
    /// Clear a hold for all. If it were deleted while its grounds stand, the leader would make it again.
    Clear,
}

/// The steps that lift the holds on a target, in the order in which to take them.
pub fn steps<'h>(holds: &'h [Hold], target: &Target, scope: &Scope) -> Vec<(&'h Hold, Step)> {
    let mut holds = Vec::from_iter(holds.iter().filter(|hold| hold.is_in_scope(scope)));
    // A hold for all comes after its grounds, for the same reason.
    holds.sort_by_key(|hold| (hold.spec.workload.is_none(), &hold.name));
    holds.into_iter().filter_map(|hold| Some((hold, step(hold, target)?))).collect()
}

fn step(hold: &Hold, target: &Target) -> Option<Step> {
    match (target, hold.workload()) {
        (Target::Everything, _) => Some(Step::Delete),
        (Target::Workloads(wanted), Some(workload)) => wanted.contains(&workload).then_some(Step::Delete),
        (Target::HoldsForAll, Some(_)) => None,
        (_, None) if !hold.spec.is_in_force() => None,
        (Target::HoldsForAll, None) => Some(Step::Clear),
        (Target::Workloads(wanted), None) => {
            let names = wanted.iter().map(ToString::to_string);
            let missing = Vec::from_iter(names.filter(|name| !hold.spec.exempt.contains(name)));
            (!missing.is_empty()).then_some(Step::Exempt(missing))
        }
    }
}

//! Compares a workload's pods with the plan for its template.

use std::collections::BTreeSet;

use binnacle_api::{Injection, NoteCode, Outcome, Reason};

use super::evidence::Evidence;
use super::staleness;
use super::state::State;
use crate::pod::{Decision, Note, Plan};

/// The state of a workload, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assessment {
    pub state: State,
    /// The reason in words. It is empty if nothing is wrong.
    pub detail: String,
}

impl Assessment {
    fn refused(decision: &Decision) -> Self {
        let Decision { injection, reason, message, .. } = decision;
        match reason {
            Reason::Withheld => Self { state: State::Withheld, detail: format!("{injection}: {message}") },
            _ => Self { state: State::Refused, detail: format!("{injection} {reason}: {message}") },
        }
    }

    /// That of a pod that lacks an injection because of a hold that withholds nothing any more.
    pub(super) fn after_hold(injection: Injection) -> Self {
        Self { state: State::Missed, detail: format!("{injection} was withheld, by a hold that has ended") }
    }
}

/// Gives the state of a workload, from the plan for its template and the evidence of its pods, in any order.
///
/// It goes only by what the pods were given. `diagnose` adds how they fare.
pub fn assess<'a>(plan: &Plan, pods: impl IntoIterator<Item = &'a Evidence>) -> Assessment {
    if let Some(note) = failed_lookup(plan) {
        return Assessment { state: State::Refused, detail: format!("{}: {}", Reason::LookupFailed, note.message) };
    }
    // Sorting makes the detail independent of the order in which the pods were listed.
    let pods: BTreeSet<&Evidence> = pods.into_iter().collect();
    let desired = Desired::new(plan, &pods);
    let mut worst = desired.assess_template();
    for pod in pods {
        if let Some(refusal) = desired.lost_by_restart(pod) {
            return Assessment::refused(refusal);
        }
        if let Some(problem) = desired.worst_problem(pod)
            && problem.state > worst.state
        {
            worst = problem;
        }
    }
    worst
}

/// The names of the injections that a new pod would have.
pub fn injections(plan: &Plan) -> BTreeSet<&'static str> {
    let is_given = |each: &&Decision| each.outcome == Outcome::Injected || each.reason == Reason::AlreadyInjected;
    plan.decisions.iter().filter(is_given).map(|decision| decision.injection.name()).collect()
}

/// The note of a lookup without which it is unknown what the workload asks for.
fn failed_lookup(plan: &Plan) -> Option<&Note> {
    plan.notes.iter().find(|note| matches!(note.code, NoteCode::NamespaceNotRead | NoteCode::PoliciesNotRead))
}

/// What each pod of a workload should have.
struct Desired<'a> {
    plan: &'a Plan,
    /// What admission would add to a new pod.
    injected: BTreeSet<Injection>,
    /// What the template has already, so that admission would not add it.
    built_in: BTreeSet<Injection>,
    /// What a pod is missed without.
    required: BTreeSet<Injection>,
}

impl<'a> Desired<'a> {
    fn new(plan: &'a Plan, pods: &BTreeSet<&Evidence>) -> Self {
        let injections_where = |rule: fn(&Decision) -> bool| -> BTreeSet<Injection> {
            plan.decisions.iter().filter(|each| rule(each)).map(|each| each.injection).collect()
        };
        let injected = injections_where(|each| each.outcome == Outcome::Injected);
        let built_in = injections_where(|each| each.reason == Reason::AlreadyInjected);
        // A workload with no template is planned by one of its pods, which may have what its siblings lack.
        let of_siblings = pods.iter().flat_map(|pod| pod.injections()).filter(|each| built_in.contains(each));
        let required = injected.iter().copied().chain(of_siblings).collect();
        Self { plan, injected, built_in, required }
    }

    /// The state of the workload if none of its pods has a problem.
    fn assess_template(&self) -> Assessment {
        let withheld = self.plan.refusals().find(|each| each.reason == Reason::Withheld);
        if let Some(refusal) = withheld.or_else(|| self.plan.refusals().next()) {
            return Assessment::refused(refusal);
        }
        let asks_for_nothing = self.injected.is_empty() && self.built_in.is_empty();
        Assessment { state: if asks_for_nothing { State::Unselected } else { State::Current }, detail: String::new() }
    }

    /// The refusal of something that the pod has, which a restart would take away.
    fn lost_by_restart(&self, pod: &Evidence) -> Option<&'a Decision> {
        self.plan.refusals().find(|each| pod.has(each.injection) && !self.injected.contains(&each.injection))
    }

    fn worst_problem(&self, pod: &Evidence) -> Option<Assessment> {
        if let Some(missed) = self.required.iter().find(|each| !pod.has(**each)) {
            return Some(match pod.withheld(*missed) {
                Some(_) => Assessment::after_hold(*missed),
                None => Assessment { state: State::Missed, detail: format!("{missed} was never injected") },
            });
        }
        let stale = self.injected.iter().filter(|each| pod.is_stale(**each, self.plan));
        let changes = Vec::from_iter(stale.map(|each| staleness::describe(pod, *each, self.plan)));
        if !changes.is_empty() {
            return Some(Assessment { state: State::Stale, detail: changes.join("; ") });
        }
        let unwanted = pod.injections().find(|each| !self.injected.contains(each) && !self.built_in.contains(each))?;
        Some(Assessment { state: State::Unwanted, detail: format!("{unwanted} is no longer selected") })
    }
}

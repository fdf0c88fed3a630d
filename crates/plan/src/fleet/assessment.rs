//! Compares a workload's pods with the plan for its template.

use std::collections::BTreeSet;

use binnacle_api::{Injection, NoteCode, Outcome, Reason};

use super::evidence::{Evidence, planned_decisions};
use super::staleness;
use super::state::State;
use crate::pod::{Decision, Note, Plan};

/// The state of a workload, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assessment {
    pub state: State,
    /// The reason in words. It is empty if nothing is wrong, and the inventory has nothing to explain.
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
        let mut problem = desired.worst_problem(pod);
        if let Some(kept) = desired.kept_without_finding(pod) {
            match &problem {
                Some(other) => {
                    return Assessment { state: State::Refused, detail: format!("{}; {kept}", other.detail) };
                }
                None => problem = Some(Assessment { state: State::Current, detail: kept }),
            }
        }
        if let Some(problem) = problem
            && problem.state > worst.state
        {
            worst = problem;
        }
    }
    worst
}

/// The names of the injections that a new pod would have.
pub fn injections(plan: &Plan) -> BTreeSet<&'static str> {
    let is_given = |each: &&Decision| each.outcome == Outcome::Injected || is_built_in(each);
    plan.decisions.iter().filter(is_given).map(|decision| decision.injection.name()).collect()
}

fn is_built_in(decision: &Decision) -> bool {
    decision.reason == Reason::AlreadyInjected && decision.injection != Injection::Auto
}

/// Whether `auto` gives no agent only because it does not know what runs.
fn lacks_finding(decision: &Decision) -> bool {
    let is_unknown = matches!(decision.reason, Reason::NotSeen | Reason::OnlyLauncher);
    decision.injection == Injection::Auto && (is_unknown || decision.outcome == Outcome::Refused)
}

/// Says why `auto` gives no agent to a container, or to the pod.
fn why_none(decision: &Decision) -> String {
    let Decision { container, reason, message, .. } = decision;
    match container {
        Some(container) => format!("container {container} {reason}: {message}"),
        None => format!("auto {reason}: {message}"),
    }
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
        let built_in = injections_where(is_built_in);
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
        let of_auto = self.plan.decisions.iter().filter(|each| each.injection == Injection::Auto);
        // Beside containers that have agents, only one that may yet get its own is worth a word.
        let explained = of_auto.filter(|each| asks_for_nothing || each.reason == Reason::NotSeen);
        let detail = Vec::from_iter(explained.map(why_none)).join("; ");
        Assessment { state: if asks_for_nothing { State::Unselected } else { State::Current }, detail }
    }

    /// Whether the pod has an agent that a new one would lack only because a finding is missing.
    ///
    /// Findings can be deleted or be out of reach, and that must not strip a fleet of its agents.
    fn awaits_finding(&self, pod: &Evidence, injection: Injection) -> bool {
        let decisions = &self.plan.decisions;
        let is_opted_out = decisions.iter().any(|each| each.injection == injection && each.reason == Reason::OptedOut);
        let mut unknown = decisions.iter().filter(|each| lacks_finding(each));
        injection != Injection::Sidecar
            && !is_opted_out
            && unknown.any(|each| pod.may_have_in(injection, each.container.as_deref()))
    }

    /// Says which of the pod's agents a restart would take away for want of a finding, if any.
    fn kept_without_finding(&self, pod: &Evidence) -> Option<String> {
        let kept = pod.injections().find(|each| self.awaits_finding(pod, *each))?;
        Some(format!("a new pod would lack {kept} until the inventory has a finding for its container"))
    }

    /// Whether a new pod would lack an injection only because the inventory has found another language.
    fn is_mismatched(&self, injection: Injection) -> bool {
        self.plan.decisions.iter().any(|each| each.injection == injection && each.reason == Reason::LanguageMismatch)
    }

    /// Says what a pod lacks that a new one would get.
    fn missed(&self, pod: &Evidence, injection: Injection) -> Option<Assessment> {
        let missed = |detail| Some(Assessment { state: State::Missed, detail });
        let mut expected = pod.expected(self.plan, injection).peekable();
        if pod.has(injection) {
            // A list of containers that changes is a change of config, but a container that is found later is not.
            let lacking = expected
                .find(|each| each.requested_by.auto && !pod.may_have_in(injection, each.container.as_deref()))?;
            return missed(format!("{injection} was never injected into container {}", lacking.container.as_ref()?));
        }
        if expected.peek().is_none() && self.injected.contains(&injection) {
            return None;
        }
        match pod.withheld(injection) {
            Some(_) => Some(Assessment::after_hold(injection)),
            None => missed(format!("{injection} was never injected")),
        }
    }

    /// The refusal of a named language that the pod records, if the finding behind it is missing from the plan.
    fn earlier_mismatch(&self, pod: &Evidence) -> Option<Assessment> {
        let mut planned = self.injected.iter().flat_map(|each| planned_decisions(self.plan, *each));
        let refused = planned.find(|each| pod.mismatch_unknown_to(each).is_some_and(|mismatch| mismatch.is_refused))?;
        let (injection, reason) = (refused.injection, Reason::LanguageMismatch);
        let detail = format!("{injection} {reason}: the inventory had found another language when the pod was made");
        Some(Assessment { state: State::Refused, detail })
    }

    /// The refusal of something that the pod has, which a restart would take away.
    fn lost_by_restart(&self, pod: &Evidence) -> Option<&'a Decision> {
        self.plan.refusals().find(|each| pod.has(each.injection) && !self.injected.contains(&each.injection))
    }

    fn worst_problem(&self, pod: &Evidence) -> Option<Assessment> {
        if let Some(missed) = self.required.iter().find_map(|each| self.missed(pod, *each)) {
            return Some(missed);
        }
        let is_settled = |injection: &Injection| pod.has(*injection) && !self.awaits_finding(pod, *injection);
        let stale = self.injected.iter().filter(|each| is_settled(each) && pod.is_stale(**each, self.plan));
        let changes = Vec::from_iter(stale.map(|each| staleness::describe(pod, *each, self.plan)));
        if !changes.is_empty() {
            return Some(Assessment { state: State::Stale, detail: changes.join("; ") });
        }
        let is_wanted = |each: &Injection| {
            self.injected.contains(each)
                || self.built_in.contains(each)
                || pod.has_only_outside_template(*each, self.plan)
        };
        match pod.injections().find(|each| is_settled(each) && !is_wanted(each) && !self.is_mismatched(*each)) {
            Some(unwanted) => {
                Some(Assessment { state: State::Unwanted, detail: format!("{unwanted} is no longer selected") })
            }
            None => self.earlier_mismatch(pod),
        }
    }
}

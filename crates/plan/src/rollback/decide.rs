//! One step of the state machine.

use std::collections::{BTreeMap, BTreeSet};

use super::action::Action;
use super::blame::judge;
use super::ending::ending;
use super::for_all;
use super::hold::Hold;
use super::replace::{awaits_replacement, may_replace};
use super::room::Room;
use super::view::{Case, View};
use crate::fleet::WorkloadId;
use crate::health::{Controller, PodHealth};

/// Says what to do next. A cluster at rest needs nothing.
pub fn decide<'a>(view: &View<'a>) -> Vec<Action<'a>> {
    let mut actions = for_all::decide(view);
    let mut room = Room::of(view);
    for case in cases(view).values() {
        let mut lasting = Vec::new();
        for &hold in &case.holds {
            let blame = judge(view, case, hold);
            match ending(view, case, hold) {
                Some(ending) => actions.push(Action::End(hold, ending)),
                None if blame != hold.spec.blame => actions.push(Action::Judge(hold, blame)),
                None => lasting.push(hold),
            }
        }
        actions.extend(replacements(view, case, &lasting));
        actions.extend(new_holds(view, case).into_iter().filter_map(|hold| room.admit(view, hold)));
    }
    // The shell takes only the first few at a time, and there may be thousands of reports.
    actions.sort_by_key(|action| matches!(action, Action::ReportNoRoom(_)));
    actions
}

/// The workloads that have a hold or a failing pod, which are few.
fn cases<'a>(view: &View<'a>) -> BTreeMap<WorkloadId, Case<'a>> {
    let mut cases: BTreeMap<WorkloadId, Case<'a>> = BTreeMap::new();
    for &hold in view.holds.iter().filter(|hold| hold.is_in_scope(&view.settings.scope)) {
        if let Some(workload) = hold.workload() {
            cases.entry(workload).or_default().holds.push(hold);
        }
    }
    for pod in view.pods.iter().filter(|pod| pod.failure(view.now).is_some()) {
        cases.entry(pod.workload().clone()).or_default();
    }
    for &pod in &view.pods {
        if let Some(case) = cases.get_mut(pod.workload()) {
            case.pods.push(pod);
        }
    }
    cases
}

/// The deletions that a workload's holds call for.
fn replacements<'a>(view: &View<'a>, case: &Case<'a>, holds: &[&'a Hold]) -> Vec<Action<'a>> {
    let with_hold = |pod: &&'a PodHealth| {
        let hold = holds.iter().find(|hold| may_replace(hold, pod, view.now))?;
        Some((*hold, pod.name()?))
    };
    let due = Vec::from_iter(case.pods.iter().filter_map(with_hold));
    let total = due.len();
    due.into_iter().map(|(hold, pod)| Action::Replace { hold, pod, total }).collect()
}

/// The holds that a workload's failing pods call for, and that it lacks.
fn new_holds(view: &View<'_>, case: &Case<'_>) -> Vec<Hold> {
    let slowest = case.slowest();
    let proven = Vec::from_iter(case.pods.iter().filter(|pod| pod.is_proven(view.now)));
    let mut known = BTreeSet::from_iter(case.holds.iter().map(|hold| hold.name.clone()));
    let mut new = Vec::new();
    for pod in &case.pods {
        let Some(failure) = pod.failure_beside(slowest, view.now).filter(|failure| failure.is_early) else { continue };
        // The application is known to run with this injection, so something else has changed.
        if !failure.cause.is_in_added_container() && proven.iter().any(|sibling| are_twins(sibling, pod)) {
            continue;
        }
        if is_first_failed_run(case, pod) {
            continue;
        }
        for hold in Hold::of_failure(pod.workload(), pod, &failure) {
            let hold = Hold { created: view.now, ..hold };
            // A hold on what no new pod would get is of use only for replacing this pod.
            let is_useless = view.is_outdated(&hold.spec) && !awaits_replacement(&hold, pod, view.now);
            if !is_useless && !is_withheld_already(case, pod, &hold) && known.insert(hold.name.clone()) {
                new.push(hold);
            }
        }
    }
    new
}

/// Whether a pod is the only one of its kind to have ended with an error, as any Job's pod may.
fn is_first_failed_run(case: &Case<'_>, pod: &PodHealth) -> bool {
    let is_repeat =
        |other: &&PodHealth| other.has_ended_in_crash() && other.name() != pod.name() && are_twins(other, pod);
    pod.controller() == Controller::Job && pod.has_ended_in_crash() && !case.pods.iter().any(is_repeat)
}

/// Whether two pods have the same images and the same injections.
fn are_twins(a: &PodHealth, b: &PodHealth) -> bool {
    fn digests(pod: &PodHealth) -> impl Iterator<Item = &str> {
        pod.records().iter().filter(|record| !record.is_withheld).map(|record| record.source.digest.as_str())
    }
    a.has_images_of(b) && digests(a).eq(digests(b))
}

/// Whether a hold for another cause keeps the same injection from the pod's successors.
fn is_withheld_already(case: &Case<'_>, pod: &PodHealth, new: &Hold) -> bool {
    let mut others =
        case.holds.iter().filter(|hold| hold.spec.is_in_force() && hold.spec.injection == new.spec.injection);
    others.any(|hold| pod.records().iter().any(|record| hold.is_about(record)))
}

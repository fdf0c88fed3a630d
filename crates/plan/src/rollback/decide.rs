//! One step of the state machine.

use std::collections::{BTreeMap, BTreeSet};

use binnacle_api::hold::Blame;
use k8s_openapi::jiff::SignedDuration;

use super::action::Action;
use super::blame::judge;
use super::ending::ending;
use super::for_all::{self, MAX_HOLDS_FOR_ALL};
use super::hold::Hold;
use super::replace::{awaits_replacement, may_replace};
use super::view::{Case, View};
use crate::fleet::WorkloadId;
use crate::health::{PROVING_TIME, PodHealth};

/// The most holds of single workloads, which with those for all makes 1,000.
const MAX_WORKLOAD_HOLDS: usize = 1000 - MAX_HOLDS_FOR_ALL;
/// The most workloads that are tried without an injection at a time, on the mere suspicion that it harms them.
///
/// When a database is down, every new pod may crash.
const MAX_TRIALS: usize = 20;
/// How long a trial counts towards that limit, if it comes to no result.
const TRIAL_TIME: SignedDuration = SignedDuration::from_mins(2);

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
    let proven = Vec::from_iter(case.pods.iter().filter(|pod| pod.has_served_for(PROVING_TIME, view.now)));
    let mut known = BTreeSet::from_iter(case.holds.iter().map(|hold| hold.name.clone()));
    let mut new = Vec::new();
    for pod in &case.pods {
        let Some(failure) = pod.failure_beside(slowest, view.now).filter(|failure| failure.is_early) else { continue };
        let is_same = |sibling: &&&PodHealth| sibling.has_images_of(pod) && has_same_digests(sibling, pod);
        if !failure.cause.is_in_added_container() && proven.iter().any(is_same) {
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

fn has_same_digests(a: &PodHealth, b: &PodHealth) -> bool {
    fn digests(pod: &PodHealth) -> impl Iterator<Item = &str> {
        pod.records().iter().filter(|record| !record.is_withheld).map(|record| record.source.digest.as_str())
    }
    digests(a).eq(digests(b))
}

/// Whether a hold for another cause keeps the same injection from the pod's successors.
fn is_withheld_already(case: &Case<'_>, pod: &PodHealth, new: &Hold) -> bool {
    let mut others =
        case.holds.iter().filter(|hold| hold.spec.is_in_force() && hold.spec.injection == new.spec.injection);
    others.any(|hold| pod.records().iter().any(|record| hold.is_about(record)))
}

/// How many more holds may be made.
struct Room {
    holds: usize,
    trials: usize,
}

impl Room {
    fn of(view: &View<'_>) -> Self {
        let of_workloads = || view.holds.iter().filter(|hold| hold.spec.workload.is_some());
        let open = of_workloads().filter(|hold| hold.spec.blame == Blame::Suspected && view.age(hold) < TRIAL_TIME);
        Self {
            holds: MAX_WORKLOAD_HOLDS.saturating_sub(of_workloads().count()),
            trials: MAX_TRIALS.saturating_sub(open.filter(|hold| is_trial(view, hold)).count()),
        }
    }

    /// Takes room for a hold. `None` if it has to wait for a trial to end.
    fn admit<'a>(&mut self, view: &View<'_>, hold: Hold) -> Option<Action<'a>> {
        if self.holds == 0 {
            return Some(Action::ReportNoRoom(hold));
        }
        if is_trial(view, &hold) {
            self.trials = self.trials.checked_sub(1)?;
        }
        self.holds -= 1;
        Some(Action::Withhold(hold))
    }
}

/// Whether a hold rests on suspicion alone: no added container fails, and the injection is not known to do harm.
fn is_trial(view: &View<'_>, hold: &Hold) -> bool {
    let condemns = |other: &&Hold| other.spec.workload.is_none() && other.spec.digest == hold.spec.digest;
    !hold.spec.cause.is_in_added_container() && !view.holds.iter().any(condemns)
}

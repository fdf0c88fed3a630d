//! The bounds on how many workloads have holds.

use std::collections::HashMap;

use binnacle_api::hold::Blame;
use k8s_openapi::jiff::SignedDuration;

use super::action::Action;
use super::for_all::MAX_HOLDS_FOR_ALL;
use super::hold::Hold;
use super::view::View;

/// The most holds of single workloads, which with those for all makes 1,000.
const MAX_WORKLOAD_HOLDS: usize = 1000 - MAX_HOLDS_FOR_ALL;
/// The most of those in one namespace, so that whoever may create pods there cannot stop rollback for the others.
const MAX_NAMESPACE_HOLDS: usize = 800;
/// With more holds than this, those of workloads that have gone away are deleted.
const MANY_HOLDS: usize = 500;
/// The most trials at a time. When a database is down, every new pod may crash.
const MAX_TRIALS: usize = 20;
/// How long a trial counts towards that limit, if it comes to no result.
const TRIAL_TIME: SignedDuration = SignedDuration::from_mins(2);

/// The holds of workloads that exist or are about to, as they count towards the bounds.
#[derive(Default)]
pub struct Room {
    holds: usize,
    holds_by_namespace: HashMap<String, usize>,
    trials: usize,
}

impl Room {
    /// Counts the holds that exist.
    pub fn of(view: &View<'_>) -> Self {
        let mut room = Self::default();
        view.holds.iter().for_each(|hold| room.count(view, hold));
        room
    }

    /// Takes room for a hold, or reports that there is none. `None` if it has to wait for a trial to end.
    pub fn admit<'a>(&mut self, view: &View<'_>, hold: Hold) -> Option<Action<'a>> {
        let in_namespace = self.holds_by_namespace.get(&hold.spec.workload.as_ref()?.namespace).copied().unwrap_or(0);
        if self.holds >= MAX_WORKLOAD_HOLDS || in_namespace >= MAX_NAMESPACE_HOLDS {
            return Some(Action::ReportNoRoom(hold));
        }
        if self.trials >= MAX_TRIALS && is_open_trial(view, &hold) {
            return None;
        }
        self.count(view, &hold);
        Some(Action::Withhold(hold))
    }

    fn count(&mut self, view: &View<'_>, hold: &Hold) {
        let Some(workload) = &hold.spec.workload else { return };
        self.holds += 1;
        *self.holds_by_namespace.entry(workload.namespace.clone()).or_default() += 1;
        self.trials += usize::from(is_open_trial(view, hold));
    }
}

/// Whether room for holds is getting short.
pub fn is_short(view: &View<'_>) -> bool {
    view.holds.len() > MANY_HOLDS
}

/// Whether a recent hold rests on suspicion alone: no added container fails, and the injection has no hold for all.
fn is_open_trial(view: &View<'_>, hold: &Hold) -> bool {
    let condemns = |other: &&Hold| {
        other.spec.workload.is_none() && other.spec.is_in_force() && other.spec.digest == hold.spec.digest
    };
    hold.spec.blame == Blame::Suspected
        && view.age(hold) < TRIAL_TIME
        && !hold.spec.cause.is_in_added_container()
        && !view.holds.iter().any(condemns)
}

//! Keeps rollback from making many requests at once, or the same one again and again.

use std::collections::HashMap;
use std::time::Duration;

use binnacle_plan::rollback::Action;
use tokio::time::Instant;

/// The most actions that follow from one decision.
const MAX_ACTIONS: usize = 20;

/// How an action went.
#[derive(Clone, Copy)]
pub enum Outcome {
    /// It was done, or the cluster has changed since it was asked for.
    Done,
    /// A request failed.
    Failed,
    /// It cannot be done until a person steps in, who has been told.
    Reported,
}

impl Outcome {
    /// How long the same action then waits.
    fn pause(self) -> Duration {
        match self {
            // The caches are yet to show it.
            Self::Done => Duration::from_secs(2),
            Self::Failed => Duration::from_secs(10),
            Self::Reported => Duration::from_secs(600),
        }
    }
}

/// The actions that wait, each with the time at which it may be taken again.
#[derive(Default)]
pub struct Pacing(HashMap<String, Instant>);

impl Pacing {
    /// Those of a decision's actions that are to be taken now. The others are asked for again by the next.
    pub fn due<'a>(&mut self, actions: Vec<Action<'a>>, now: Instant) -> Vec<Action<'a>> {
        self.0.retain(|_, until| *until > now);
        actions.into_iter().filter(|action| !self.0.contains_key(&key(action))).take(MAX_ACTIONS).collect()
    }

    /// Makes an action wait after it was taken.
    pub fn pause(&mut self, action: &Action<'_>, outcome: Outcome, now: Instant) {
        self.0.insert(key(action), now + outcome.pause());
    }
}

fn key(action: &Action<'_>) -> String {
    match action {
        Action::Withhold(hold) => format!("create {}", hold.name),
        Action::ReportNoRoom(hold) => format!("report {}", hold.name),
        Action::Replace { hold, pod, .. } => format!("replace {} {pod}", hold.name),
        Action::Judge(hold, _) => format!("judge {}", hold.name),
        Action::End(hold, _) => format!("end {}", hold.name),
    }
}

#[cfg(test)]
mod tests {
    use binnacle_plan::rollback::Hold;
    use serde_json::json;

    use super::*;

    #[test]
    fn actions_that_fail_make_way_for_the_others() {
        let spec = json!({"injection": "java", "digest": "d", "cause": "Crash", "blame": "Suspected"});
        let hold = |number| Hold::read(&json!({"metadata": {"name": format!("h{number}")}, "spec": spec})).unwrap();
        let decision = || Vec::from_iter((0..25).map(hold).map(Action::Withhold));
        let (mut pacing, start) = (Pacing::default(), Instant::now());
        let counts = [0, 1, 2, 10].map(|seconds| {
            let now = start + Duration::from_secs(seconds);
            let due = pacing.due(decision(), now);
            due.iter().for_each(|action| pacing.pause(action, Outcome::Failed, now));
            due.len()
        });
        assert_eq!(counts, [20, 5, 0, 20]);
    }
}

//! Takes the waves of `binnacle repair` to their end, and shows how each workload fares.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::{Duration, Instant};

use anyhow::Result;
use binnacle_api::text::Text;
use binnacle_plan::repair::{Change, Limits, Outcome, Role, Selection, SkipReason, Target, Waves};
use futures::future::join_all;

use crate::cluster::survey::repair::Repair;
use crate::output::{print, report};

/// How often a workload asks whether another run's trial is over.
const TRIAL_POLL_INTERVAL: Duration = Duration::from_secs(2);

/// One run of the command.
pub struct Run<'a> {
    pub repair: &'a Repair,
    pub selection: Selection,
    pub limits: Limits,
    /// The number of its targets.
    pub total: usize,
}

impl Run<'_> {
    /// Restarts wave after wave, and returns whether every target is repaired. Each wave is seen to its end.
    pub async fn restart_all(&self, mut waves: Waves) -> Result<bool> {
        let (mut started, mut repaired) = (0, 0);
        loop {
            let wave = waves.next_wave();
            if wave.is_empty() {
                break;
            }
            let numbered = wave.iter().zip(started + 1..);
            let outcomes =
                join_all(numbered.map(|(target, number)| self.restart(target, number, waves.proven()))).await;
            started += wave.len();
            for outcome in &outcomes {
                waves.finish(outcome);
                repaired +=
                    usize::from(matches!(outcome, Outcome::Repaired(_) | Outcome::LeftAlone(SkipReason::NothingToDo)));
            }
        }
        let ending = if waves.is_stopped() { "; stopped" } else { "" };
        print(Text::line(format_args!("{repaired} of {} repaired{ending}.", self.total)))?;
        Ok(repaired == self.total)
    }

    /// Restarts one workload. It waits for another run's trial for as long as one of its own could take.
    async fn restart(&self, target: &Target, number: usize, proven: &BTreeSet<Change>) -> Outcome {
        let label = format!("[{number}/{}] {}", self.total, target.id);
        // A failure to print must not abandon a rollout.
        let show = |progress: &dyn Display| drop(print(Text::line(format_args!("{label}: {progress}"))));
        show(&if target.is_unfinished() { "resuming" } else { "restarting" });
        let role = Role::Run { target, selection: self.selection, limits: self.limits, proven };
        let began = Instant::now();
        let mut shown = None;
        loop {
            let outcome = self.repair.restart(role, |progress| show(progress)).await;
            let is_behind = matches!(outcome, Outcome::Behind(_));
            if is_behind && began.elapsed() < self.limits.timeout.saturating_add(self.limits.soak) {
                if shown.as_ref() != Some(&outcome) {
                    show(&outcome);
                }
                shown = Some(outcome);
                tokio::time::sleep(TRIAL_POLL_INTERVAL).await;
                continue;
            }
            match &outcome {
                Outcome::Behind(rival) => report(
                    "error",
                    format_args!("{}: not restarted, as {rival} is still trying the same change", target.id),
                ),
                Outcome::AgentBroken(_) | Outcome::Failed(_) | Outcome::Error(_) => {
                    report("error", format_args!("{}: {outcome}", target.id))
                }
                _ => show(&outcome),
            }
            return outcome;
        }
    }
}

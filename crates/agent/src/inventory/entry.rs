//! What is reported of one container, given what was seen of it over time. It outlasts restarts, and so spares writes.

use std::time::{Duration, Instant};

use binnacle_api::inventory::{Finding, ProgramKind, Telemetry, TelemetryCause, TelemetryState, report};

use super::observer::Observation;

/// How long a state stands when nothing confirms it. A new watcher has come to a verdict by then.
const UNCONFIRMED_FOR: Duration = Duration::from_secs(150);
/// A restarted container must have run for this long before it changes what is reported. One in a crash loop never has.
const PROBATION: Duration = Duration::from_secs(60);
/// A launcher is reported only in a container of this age, since most start their application before.
const LAUNCHER_AGE: Duration = Duration::from_secs(5);
/// In a container of this age, a program counts only once it has settled. Before, it may be a job that is soon over.
const SETTLED_ONLY_AGE: Duration = Duration::from_secs(60);
/// So many changes of a finding are reported at once. Each further one waits twice as long as the one before.
const FREE_CHANGES: u32 = 4;
const MIN_CHANGE_DELAY: Duration = Duration::from_secs(60);
const MAX_CHANGE_DELAY: Duration = Duration::from_secs(3600);

/// What is known of a container at one moment.
#[derive(Clone, Copy, Debug)]
pub enum Sight<'a> {
    /// It does not run, or has not been looked at yet.
    Absent,
    /// It runs, and its processes cannot be found or read.
    Unreadable,
    Seen {
        observation: &'a Observation,
        age: Duration,
        is_restart: bool,
    },
}

/// What is reported of one container.
#[derive(Debug)]
pub struct Entry {
    /// The image that the rest is about.
    pub image: String,
    pub finding: Option<Finding>,
    /// Missing until there is anything to report.
    pub telemetry: Option<Telemetry>,
    /// Whether `telemetry` is still what an earlier agent has stored.
    is_from_store: bool,
    /// When `telemetry` was last found to be true.
    confirmed: Instant,
    /// When the container was last known to run.
    last_running: Instant,
    finding_changes: u32,
    /// The finding stays as it is until then.
    finding_held_until: Instant,
}

impl Entry {
    /// An entry that starts from the stored one, if that is about the same image.
    pub fn new(image: &str, stored: Option<&report::Container>, now: Instant) -> Self {
        let stored = stored.filter(|stored| stored.image == image);
        Self {
            image: image.into(),
            finding: stored.and_then(|stored| stored.finding.clone()),
            telemetry: stored.map(|stored| stored.telemetry),
            is_from_store: stored.is_some(),
            confirmed: now,
            last_running: now,
            finding_changes: 0,
            finding_held_until: now,
        }
    }

    /// Whether the container has not run for so long that the operator has had time to record its finding.
    pub fn has_lingered(&self, now: Instant) -> bool {
        now - self.last_running >= UNCONFIRMED_FOR
    }

    /// Takes in what is known at present.
    pub fn update(&mut self, sight: Sight<'_>, now: Instant) {
        match sight {
            Sight::Absent => self.let_expire(now),
            Sight::Unreadable => {
                self.last_running = now;
                self.confirm(TelemetryCause::NotReadable.into(), now);
            }
            Sight::Seen { observation, age, is_restart } => {
                self.last_running = now;
                let is_on_probation = is_restart && age < PROBATION;
                let is_lasting = observation.is_settled || age < SETTLED_ONLY_AGE;
                if let Some(finding) = &observation.finding
                    && (is_lasting || is_launcher(finding))
                    && self.accepts(finding, age, is_on_probation, now)
                {
                    self.change_finding(finding, now);
                }
                let is_too_early = observation.telemetry == TelemetryCause::TooEarly.into();
                // Any state is kept until there is a verdict, unless an agent may have loaded since there was none.
                let is_outdated = !self.is_from_store && self.telemetry == Some(Telemetry::NOT_LOADED);
                let is_in_doubt = is_on_probation || (is_too_early && !is_outdated);
                if is_in_doubt && self.telemetry.is_some() {
                    self.let_expire(now);
                } else {
                    self.confirm(observation.telemetry, now);
                }
            }
        }
    }

    fn accepts(&self, finding: &Finding, age: Duration, is_on_probation: bool, now: Instant) -> bool {
        match &self.finding {
            None => !is_launcher(finding) || age >= LAUNCHER_AGE,
            Some(known) if known == finding || now < self.finding_held_until => false,
            Some(known) if is_launcher(known) && !is_launcher(finding) => true,
            // A launcher says only that the application is not running at present.
            Some(known) if is_launcher(finding) && !is_launcher(known) => false,
            Some(_) => !is_on_probation,
        }
    }

    fn change_finding(&mut self, finding: &Finding, now: Instant) {
        self.finding = Some(finding.clone());
        self.finding_changes = self.finding_changes.saturating_add(1);
        if let Some(doublings) = self.finding_changes.checked_sub(FREE_CHANGES) {
            let delay = MIN_CHANGE_DELAY.saturating_mul(2u32.saturating_pow(doublings));
            self.finding_held_until = now + delay.min(MAX_CHANGE_DELAY);
        }
    }

    fn confirm(&mut self, telemetry: Telemetry, now: Instant) {
        self.telemetry = Some(telemetry);
        self.is_from_store = false;
        self.confirmed = now;
    }

    /// Makes a verdict unknown once it has gone unconfirmed for too long.
    fn let_expire(&mut self, now: Instant) {
        let state = self.telemetry.map(|telemetry| telemetry.state);
        let is_verdict = matches!(state, Some(TelemetryState::Sending | TelemetryState::Silent));
        if is_verdict && now - self.confirmed >= UNCONFIRMED_FOR {
            self.telemetry = Some(TelemetryCause::TooEarly.into());
        }
    }
}

fn is_launcher(finding: &Finding) -> bool {
    finding.known_as.as_ref().is_some_and(|known| known.kind == ProgramKind::Launcher)
}

#[cfg(test)]
mod tests;

//! Goes beyond priority while a service still waits for batch pods, and takes back what does not help.
//!
//! ```text
//!        victims call for it            their wait falls            its time is up
//! off -------------------------> on trial ----------------> kept ----------------------> off
//!                                    +--------------------------------------------> off, and resting
//!                                                      it does not fall
//! ```
//!
//! While a step works, nothing shows whether it is still needed. So it is kept only for a time, which doubles whenever it
//! is needed again. The rest after a failed trial doubles too.

use std::collections::BTreeSet;
use std::time::Duration;

use binnacle_api::neighbours::Cause;
use binnacle_api::node_audit::Protected;
use binnacle_linux::cgroup::Qos;

use crate::snapshot::{Member, Role, Snapshot};
use crate::waits::{Blame, PodName, Reading};

const TRIAL: Duration = Duration::from_secs(3);
/// A step has helped if the victims' wait is at most this share of what it was.
const HELPED: f64 = 0.8;
const FIRST_SPAN: Duration = Duration::from_secs(60);
const LONGEST_SPAN: Duration = Duration::from_secs(16 * 60);
/// With less than this share of the CPUs left, services compete with each other, and each must have its fair share.
const MIN_SPARE: f64 = 0.15;
/// A pod is no victim with fewer long waits for batch work than this in a second.
const MIN_LONG_WAITS: f64 = 5.0;

/// A step beyond priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The Burstable class weighs less than its services do. While those sleep, its batch pods have its whole weight.
    LighterClass,
    /// The culprits are kept off half of the CPUs.
    FewerCpus,
}

impl Kind {
    /// The share of a victim's waits that must be long ones for batch work, and for how long that must last.
    ///
    /// Fewer CPUs cost the batch work much, so that takes more evidence.
    fn threshold(self) -> (f64, Duration) {
        match self {
            Self::LighterClass => (0.01, Duration::from_millis(500)),
            Self::FewerCpus => (0.05, Duration::from_secs(10)),
        }
    }

    /// Whether it can come between a service and a batch pod.
    fn separates(self, service: &Member, batch: &Member, snapshot: &Snapshot) -> bool {
        match self {
            Self::LighterClass => service.class == Qos::Guaranteed && batch.class == Qos::Burstable,
            Self::FewerCpus => {
                let is_suppressed = batch.class == Qos::BestEffort && snapshot.latency.is_suppressing;
                service.class != Qos::BestEffort && snapshot.pool.shared.len() > 1 && !is_suppressed
            }
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::LighterClass => "a lighter Burstable class",
            Self::FewerCpus => "fewer CPUs for batch pods",
        }
    }
}

/// Why a step was taken.
#[derive(Default)]
pub struct Grounds {
    /// The services, each with its wait for the culprits.
    pub victims: Vec<Protected>,
    /// The batch pods that they waited for.
    pub culprits: BTreeSet<PodName>,
}

enum Phase {
    /// `waits` are the readings for which victims have called for it without a break.
    Off {
        rest: Duration,
        waits: Reading,
    },
    /// `before` is the victims' wait in each second before the step, and `waits` are the readings since.
    OnTrial {
        before: f64,
        waits: Reading,
    },
    Kept {
        remaining: Duration,
    },
}

struct Step {
    kind: Kind,
    phase: Phase,
    grounds: Grounds,
    /// How long it is kept, or rests, after its next trial.
    span: Duration,
    /// For how long it has been off with no call for it.
    unneeded: Duration,
}

/// The steps, in the order in which they are tried.
pub struct Steps([Step; 2]);

impl Default for Steps {
    fn default() -> Self {
        let off = |kind| Step {
            kind,
            phase: Phase::off(Duration::ZERO),
            grounds: Grounds::default(),
            span: FIRST_SPAN,
            unneeded: Duration::ZERO,
        };
        Self([Kind::LighterClass, Kind::FewerCpus].map(off))
    }
}

impl Steps {
    /// The grounds of a step that is on trial or kept.
    pub fn in_force(&self, kind: Kind) -> Option<&Grounds> {
        self.0.iter().find(|step| step.kind == kind && step.is_on()).map(|step| &step.grounds)
    }

    /// Takes one tick, on which services left the share `spare` of the CPUs. If a step begins or ends, it says why.
    pub fn advance(&mut self, spare: f64, snapshot: &Snapshot) -> Option<String> {
        let reading = snapshot.latency.new_waits.as_ref()?;
        let mut news = None;
        for index in 0..self.0.len() {
            // With two trials at once, neither could be judged.
            let is_any_on_trial = self.0.iter().any(|step| matches!(step.phase, Phase::OnTrial { .. }));
            let step = &mut self.0[index];
            let was_on = step.is_on();
            let ending = if spare < MIN_SPARE {
                step.end(FIRST_SPAN).then(|| "services need nearly all the CPUs".to_owned())
            } else {
                step.advance(reading, !is_any_on_trial, snapshot)
            };
            if let Some(why) = ending {
                news = Some(format!("the step to {} is undone, since {why}", step.kind.name()));
            } else if step.is_on() && !was_on {
                news = Some(format!("services still wait, so the step to {} is tried", step.kind.name()));
            }
        }
        news
    }
}

impl Phase {
    fn off(rest: Duration) -> Self {
        Self::Off { rest, waits: Reading::default() }
    }
}

impl Step {
    fn is_on(&self) -> bool {
        !matches!(self.phase, Phase::Off { .. })
    }

    /// Turns it off. True if it was on.
    fn end(&mut self, rest: Duration) -> bool {
        let was_on = self.is_on();
        if was_on {
            self.phase = Phase::off(rest);
        }
        was_on
    }

    /// Takes a reading, and says why the step has ended if it has.
    fn advance(&mut self, reading: &Reading, may_begin: bool, snapshot: &Snapshot) -> Option<String> {
        let is_victim = |pod: &Member| self.grounds.victims.iter().any(|victim| *victim.pod == *pod.name);
        if !snapshot.latency.members.iter().any(is_victim) && self.end(Duration::ZERO) {
            return Some("the pods that it protected are gone".into());
        }
        match &mut self.phase {
            Phase::Off { rest, .. } if !rest.is_zero() => *rest = rest.saturating_sub(reading.time),
            Phase::Off { .. } => self.consider(reading, may_begin, snapshot),
            Phase::OnTrial { before, waits } => {
                waits.add(reading);
                if waits.time >= TRIAL {
                    let (before, after) = (*before, wait_rate(&self.grounds, waits, snapshot));
                    return self.judge(before, after);
                }
            }
            Phase::Kept { remaining } => {
                *remaining = remaining.saturating_sub(reading.time);
                if remaining.is_zero() {
                    self.end(Duration::ZERO);
                    return Some("only that shows whether it is still needed".into());
                }
            }
        }
        None
    }

    /// Begins a trial, if victims have called for the step for long enough.
    fn consider(&mut self, reading: &Reading, may_begin: bool, snapshot: &Snapshot) {
        let Phase::Off { waits, .. } = &mut self.phase else { return };
        if !may_begin || grounds_in(reading, self.kind, snapshot).victims.is_empty() {
            *waits = Reading::default();
            self.unneeded += reading.time;
            if self.unneeded > self.span {
                self.span = FIRST_SPAN;
            }
            return;
        }
        self.unneeded = Duration::ZERO;
        waits.add(reading);
        let (_, lasting) = self.kind.threshold();
        if waits.time >= lasting {
            self.grounds = grounds_in(waits, self.kind, snapshot);
            self.phase =
                Phase::OnTrial { before: wait_rate(&self.grounds, waits, snapshot), waits: Reading::default() };
        }
    }

    /// Ends a trial by the victims' wait in each second before and during it.
    fn judge(&mut self, before: f64, after: f64) -> Option<String> {
        let span = self.span;
        self.span = (span * 2).min(LONGEST_SPAN);
        if after <= HELPED * before {
            self.phase = Phase::Kept { remaining: span };
            return None;
        }
        self.end(span);
        let [before, after] = [before, after].map(|rate| rate * 1000.0);
        Some(format!("it did not help: the wait was {before:.0} ms/s before it, and {after:.0} ms/s with it"))
    }
}

/// The services that a reading shows to need a step, and the batch pods that they have waited long for.
fn grounds_in(reading: &Reading, kind: Kind, snapshot: &Snapshot) -> Grounds {
    let (min_share, _) = kind.threshold();
    let mut grounds = Grounds::default();
    for service in snapshot.latency.with_role(Role::Service) {
        let Some(waits) = reading.pods.get(&service.name).filter(|waits| waits.has_culprits()) else { continue };
        let mut sum = Blame::default();
        let mut culprits = Vec::new();
        for batch in snapshot.latency.with_role(Role::Batch).filter(|batch| kind.separates(service, batch, snapshot)) {
            if let Some(blame) = waits.culprits.get(&batch.name).filter(|blame| blame.long_waits > 0) {
                sum.add(*blame);
                culprits.push(batch.name.clone());
            }
        }
        let least = (min_share * waits.count() as f64).max(MIN_LONG_WAITS * reading.time.as_secs_f64());
        if sum.long_waits as f64 > least {
            grounds.victims.push(Protected::new(&service.name, sum.time, reading.time));
            grounds.culprits.extend(culprits);
        }
    }
    grounds
}

/// How long the victims have waited in each second for whichever pod, and other services have waited for the victims.
///
/// So a step that only moves the wait to another cause, or to another service, is no help.
fn wait_rate(grounds: &Grounds, reading: &Reading, snapshot: &Snapshot) -> f64 {
    let is_victim = |name: &str| grounds.victims.iter().any(|victim| victim.pod == name);
    let mut waited = Duration::ZERO;
    for service in snapshot.latency.with_role(Role::Service) {
        let Some(waits) = reading.pods.get(&service.name) else { continue };
        if is_victim(&service.name) {
            waited += waits.time_for(Cause::Neighbours) + waits.time_for(Cause::Own);
        } else {
            waited += waits.culprits.iter().filter(|(name, _)| is_victim(name)).map(|(_, blame)| blame.time).sum();
        }
    }
    waited.div_duration_f64(reading.time)
}

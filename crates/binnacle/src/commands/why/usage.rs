//! Adds up a workload's time by the function of its own code that spent it.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use binnacle_profile::history::Span;
use binnacle_profile::units::NANOS_PER_MILLI;
use binnacle_profile::view::{Side, View};
use binnacle_profile::{Profile, State, key};
use serde::Serialize;

use super::blocking::Blocking;

/// A function, and where in it most of the time went.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Code {
    pub function: String,
    /// Its file, with the line if that is known.
    pub source: String,
}

/// The time that one function has spent in one way.
#[derive(Clone, Default)]
pub struct Spent {
    pub code: Code,
    pub seconds: f64,
    /// The number of entries that the time is made of. One or two may be chance.
    pub entries: usize,
    /// The time of its largest stack, which `code` has the line of.
    largest: f64,
}

/// What a profile in microseconds says of a workload. Functions are keyed by their names.
#[derive(Default)]
pub struct Usage {
    /// For how long its pods were seen, added up.
    pub pod_seconds: f64,
    /// The CPU time that one sample stands for.
    pub tick_seconds: f64,
    pub running: BTreeMap<String, Spent>,
    pub blocked: BTreeMap<(Blocking, String), Spent>,
}

impl Usage {
    /// The usage of a profile, and that of its base. A function has the same name in both. `spans` are when they were recorded.
    pub fn of(profile: &Profile, base: Option<&Profile>, spans: &[Span]) -> (Self, Self) {
        let view = View::new(profile, base);
        let of_side = |side| Self::of_side(side, &view, spans);
        (of_side(&view.side), view.base.as_ref().map(of_side).unwrap_or_default())
    }

    fn of_side(side: &Side<'_>, view: &View<'_>, spans: &[Span]) -> Self {
        let tick_seconds = Duration::from_nanos(side.profile.period_nanos).as_secs_f64();
        let mut usage = Self { pod_seconds: pod_seconds(side.profile, spans), tick_seconds, ..Self::default() };
        for stack in &side.stacks {
            let Some(frame) = stack.own() else { continue };
            let function = &view.functions[frame.function];
            let spent = match stack.sample.state {
                State::Running => usage.running.entry(function.name.clone()).or_default(),
                State::Blocked => usage.blocked.entry((Blocking::of(stack, view), function.name.clone())).or_default(),
                State::Waiting => continue,
            };
            let seconds = side.profile.seconds(stack.sample.count);
            spent.seconds += seconds;
            spent.entries += stack.sample.times.len();
            if seconds > spent.largest {
                let line = if frame.line > 0 { format!(":{}", frame.line) } else { String::new() };
                (spent.code, spent.largest) =
                    (Code { function: function.name.clone(), source: function.file.clone() + &line }, seconds);
            }
        }
        usage
    }

    /// The CPU time of all functions.
    pub fn running_seconds(&self) -> f64 {
        self.running.values().map(|spent| spent.seconds).sum()
    }

    /// The functions with their shares of the CPU time, the largest first.
    pub fn hottest(&self) -> impl Iterator<Item = (&Code, f64)> {
        let all = self.running_seconds();
        let mut functions = Vec::from_iter(self.running.values());
        functions.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        functions.into_iter().map(move |spent| (&spent.code, spent.seconds / all))
    }

    /// Some seconds as threads for each pod, which can be compared between times and numbers of replicas.
    pub fn per_pod(&self, seconds: f64) -> f64 {
        if self.pod_seconds > 0.0 { seconds / self.pod_seconds } else { 0.0 }
    }
}

/// The time from each pod's first sample to its last in which anything was recorded, added up.
fn pod_seconds(profile: &Profile, spans: &[Span]) -> f64 {
    let mut ranges: HashMap<Option<&String>, (u64, u64)> = HashMap::new();
    for sample in &profile.samples {
        for time in sample.times.iter().copied() {
            let (first, last) =
                ranges.entry(profile.processes[sample.process].get(key::POD_UID)).or_insert((time, time));
            (*first, *last) = (time.min(*first), time.max(*last));
        }
    }
    let mut spans = spans.to_vec();
    spans.sort_by_key(|span| span.start_millis);
    let recorded_millis = |(first, last): &(u64, u64)| {
        let (mut from, until) =
            (first / NANOS_PER_MILLI, last.saturating_add(profile.time_step_nanos) / NANOS_PER_MILLI);
        let mut millis = 0;
        // The spans of several nodes overlap, so each counts only from where the last has ended.
        for span in &spans {
            let end = span.end_millis.min(until);
            millis += end.saturating_sub(span.start_millis.max(from));
            from = from.max(end);
        }
        millis
    };
    ranges.values().map(|range| recorded_millis(range) as f64 / 1000.0).sum()
}

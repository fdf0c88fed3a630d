//! Finds the times in which a workload's pods waited much for a CPU, and for whom.

use std::collections::BTreeMap;

use binnacle_api::audience::HIDDEN_POD;
use binnacle_api::moment::Window;
use binnacle_profile::history::{History, Waits};
use binnacle_profile::pod::full_name;
use binnacle_profile::units::NANOS_PER_MILLI;
use binnacle_profile::{Attributes, State, key};

use super::usage::Code;

/// A pod is held up in a reading if its threads have waited for one cause for this part of the time.
const HELD_UP_PART: u32 = 20;
const MAX_NEIGHBOURS: usize = 3;
/// A neighbour is named if it has this share of the wait for neighbours.
const MIN_NEIGHBOUR_SHARE: f64 = 0.1;

/// The readings in which pods were held up by one cause. A short incident so stands out in a long report.
#[derive(Clone, Copy)]
pub struct Stretch {
    /// From the first of them to the last.
    pub window: Window,
    /// The wait in them.
    pub seconds: f64,
}

/// A pod that the workload has waited for.
pub struct Neighbour {
    /// They are empty if the user may not see it.
    pub attributes: Attributes,
    pub stretch: Stretch,
    /// What it ran meanwhile, if that is known.
    pub code: Option<Code>,
}

impl Neighbour {
    /// Whether it has a share of a reading's wait for which it would be named.
    pub fn is_prominent_in(&self, waits: &Waits, history: &History) -> bool {
        let own = waits.culprits.iter().filter(|culprit| history.pods[culprit.pod] == self.attributes);
        own.map(|culprit| f64::from(culprit.millis)).sum::<f64>() >= MIN_NEIGHBOUR_SHARE * f64::from(waits.neighbours)
    }
}

impl Stretch {
    /// The stretch in which some wait held pods up, if there is one.
    pub fn of<'a>(readings: impl IntoIterator<Item = &'a Waits>, millis_of: impl Fn(&Waits) -> u32) -> Option<Self> {
        let held_up = readings.into_iter().filter(|waits| is_held_up(waits, millis_of(waits)));
        held_up.map(|waits| Self::of_reading(waits, millis_of(waits))).reduce(Self::with)
    }

    fn of_reading(waits: &Waits, millis: u32) -> Self {
        let window = Window { since_millis: waits.start_millis, until_millis: waits.end_millis() };
        Self { window, seconds: f64::from(millis) / 1000.0 }
    }

    fn with(self, other: Self) -> Self {
        let since_millis = self.window.since_millis.min(other.window.since_millis);
        let until_millis = self.window.until_millis.max(other.window.until_millis);
        Self { window: Window { since_millis, until_millis }, seconds: self.seconds + other.seconds }
    }
}

/// Whether so much waiting in a reading holds its pod up.
pub fn is_held_up(waits: &Waits, millis: u32) -> bool {
    millis > waits.millis / HELD_UP_PART
}

/// The CPU time that the pods of some readings had during them. A long step of the profile counts by its part in them.
pub fn running_seconds<'a>(history: &History, readings: impl Iterator<Item = &'a Waits>) -> f64 {
    let profile = &history.profile;
    let step_millis = (profile.time_step_nanos / NANOS_PER_MILLI).max(1);
    let mut by_pod_and_time: BTreeMap<(Option<&String>, u64), u64> = BTreeMap::new();
    for sample in profile.samples.iter().filter(|sample| sample.state == State::Running) {
        for (time, value) in sample.timed_values() {
            *by_pod_and_time
                .entry((profile.processes[sample.process].get(key::POD_UID), time / NANOS_PER_MILLI))
                .or_default() += value;
        }
    }
    let during = |waits: &Waits| -> f64 {
        let (pod, start, end) = (history.pods[waits.pod].get(key::POD_UID), waits.start_millis, waits.end_millis());
        let steps = by_pod_and_time.range((pod, start.saturating_sub(step_millis))..(pod, end));
        let overlap = |time: u64| time.saturating_add(step_millis).min(end).saturating_sub(time.max(start));
        steps.map(|((_, time), value)| profile.seconds(*value) * overlap(*time) as f64 / step_millis as f64).sum()
    };
    readings.map(during).fold(0.0, |sum, seconds| sum + seconds)
}

/// A reading's wait for neighbours. A pod that mostly waits for its limit would get no more done without them.
pub fn for_neighbours(waits: &Waits) -> u32 {
    if waits.limit > waits.neighbours { 0 } else { waits.neighbours }
}

/// The pods that have held a workload up most, without their code.
pub fn neighbours(history: &History) -> Vec<Neighbour> {
    let mut by_pod: BTreeMap<&Attributes, Stretch> = BTreeMap::new();
    for waits in history.waits.iter().filter(|waits| is_held_up(waits, for_neighbours(waits))) {
        for culprit in &waits.culprits {
            let more = Stretch::of_reading(waits, culprit.millis);
            by_pod.entry(&history.pods[culprit.pod]).and_modify(|sum| *sum = sum.with(more)).or_insert(more);
        }
    }
    let all = Stretch::of(&history.waits, for_neighbours).map_or(0.0, |stretch| stretch.seconds);
    let mut named =
        Vec::from_iter(by_pod.into_iter().filter(|(_, stretch)| stretch.seconds >= MIN_NEIGHBOUR_SHARE * all));
    named.sort_by(|(_, a), (_, b)| b.seconds.total_cmp(&a.seconds));
    named.truncate(MAX_NEIGHBOURS);
    named
        .into_iter()
        .map(|(attributes, stretch)| Neighbour { attributes: attributes.clone(), stretch, code: None })
        .collect()
}

/// A pod as `namespace/name`, or as much as may be said of it.
pub fn name_of(pod: &Attributes) -> String {
    match (full_name(pod), pod.get(key::POD_UID)) {
        (Some(name), _) => name,
        (None, Some(uid)) => format!("the pod with UID {uid}"),
        (None, None) => HIDDEN_POD.into(),
    }
}

//! A question to a node's history, and what it selects.

use serde::{Deserialize, Serialize};

use super::record::{History, Waits};
use crate::event::Event;
use crate::model::{Attributes, Sample};
use crate::units::{NANOS_PER_MILLI, NANOS_PER_SECOND};
use crate::{key, pod};

/// The path at which an agent takes a POST of a [`Query`], and answers with an encoded history.
pub const PATH: &str = "/v1/history";

/// The newest seconds of a history are still in the agent's memory.
const NOT_YET_STORED_MILLIS: u64 = 12_000;
/// An answer has the samples' times in at most about so many steps.
const MAX_STEPS: u64 = 120;

/// Which part of a history is wanted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Query {
    /// The start of the time, since the epoch.
    pub since_millis: u64,
    /// Its end.
    pub until_millis: u64,
    /// Only the pods of this namespace.
    pub namespace: Option<String>,
    /// Only the pods of this workload, as in `Deployment/cart` or `Pod/cart-1`.
    pub workload: Option<String>,
    /// Only the stacks in this event's states.
    pub event: Event,
    /// Whether the pods' waits are wanted too.
    pub with_waits: bool,
    /// Whether static pods are left out. The agent decides this, by who asks.
    #[serde(skip)]
    pub hides_static_pods: bool,
}

impl History {
    /// What this answer to a query lacks, as sentences about one node.
    pub fn gaps(&self, query: &Query) -> Vec<String> {
        let mut gaps = Vec::new();
        let asked = query.until_millis.saturating_sub(query.since_millis);
        let recorded = self.recorded_millis(|_| true);
        if asked.saturating_sub(recorded) > NOT_YET_STORED_MILLIS {
            gaps.push(format!("the history has only {} s of these {} s", recorded / 1000, asked / 1000));
        }
        if self.damaged > 0 {
            gaps.push(format!("damaged parts of the history are left out: {}", self.damaged));
        }
        if query.event != Event::Cpu && self.spans.iter().any(|span| !span.has_blocked_time) {
            gaps.push("blocked time was not recorded throughout, since the agent's event was cpu".into());
        }
        if query.with_waits && self.spans.iter().any(|span| !span.has_waits) {
            gaps.push("the causes of waits for a CPU were not recorded throughout; the agent's log says why".into());
        }
        gaps
    }
}

impl Query {
    /// The time within which an answer's samples are added up, if the history has only the time between two moments.
    pub(super) fn step_nanos(&self, first_millis: u64, last_millis: u64) -> u64 {
        let millis = self.until_millis.min(last_millis).saturating_sub(self.since_millis.max(first_millis));
        millis.div_ceil(1000 * MAX_STEPS).max(1).saturating_mul(NANOS_PER_SECOND)
    }

    /// Drops all of a history that is not asked for.
    pub(super) fn select(&self, history: &mut History) {
        let History { profile, spans, pods, waits, .. } = history;
        for span in spans.iter_mut() {
            (span.start_millis, span.end_millis) =
                (span.start_millis.max(self.since_millis), span.end_millis.min(self.until_millis));
        }
        spans.retain(|span| span.start_millis < span.end_millis);
        if let (Some(first), Some(last)) = (spans.first(), spans.last()) {
            profile.start_nanos = first.start_millis.saturating_mul(NANOS_PER_MILLI);
            profile.duration_nanos = last.end_millis.saturating_sub(first.start_millis).saturating_mul(NANOS_PER_MILLI);
        }

        let is_selected = Vec::from_iter(profile.processes.iter().map(|process| self.selects(process)));
        profile.samples.retain(|sample| is_selected[sample.process] && self.event.includes(sample.state));
        profile.samples.iter_mut().for_each(|sample| self.select_times(sample));
        profile.samples.retain(|sample| sample.count > 0);

        let is_selected = Vec::from_iter(pods.iter().map(|pod| self.with_waits && self.selects(pod)));
        // A reading is not split. It counts if its middle is within the time.
        let is_within = |waits: &Waits| self.has(waits.start_millis.midpoint(waits.end_millis()));
        waits.retain(|waits| is_selected[waits.pod] && is_within(waits));
    }

    fn has(&self, millis: u64) -> bool {
        (self.since_millis..self.until_millis).contains(&millis)
    }

    fn selects(&self, process: &Attributes) -> bool {
        !(self.hides_static_pods && process.contains_key(key::IS_STATIC))
            && self.namespace.as_ref().is_none_or(|namespace| process.get(key::NAMESPACE) == Some(namespace))
            && self.workload.as_ref().is_none_or(|wanted| pod::belongs_to(process, wanted))
    }

    /// A sample's time is the start of a second, which counts if its middle is within the time.
    fn select_times(&self, sample: &mut Sample) {
        let within = sample.timed_values().filter(|(time, _)| self.has(time / NANOS_PER_MILLI + 500));
        (sample.times, sample.values) = within.unzip();
        sample.count = sample.values.iter().sum();
    }
}

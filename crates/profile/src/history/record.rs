//! The history of one stretch of time. It is stored as JSON, so fields may be added and never renamed.

use serde::{Deserialize, Serialize};

use crate::model::{Attributes, Profile};

/// Where [`History::hide_culprits`] puts the pod that stands for the hidden ones.
const HIDDEN: usize = 0;

/// What was recorded in some time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct History {
    /// The stacks of all states, in microseconds.
    pub profile: Profile,
    /// When the agent was recording, oldest first.
    pub spans: Vec<Span>,
    /// The pods that the waits refer to. One with no attributes stands for all that the reader may not see.
    pub pods: Vec<Attributes>,
    /// The pods' waits for a CPU.
    pub waits: Vec<Waits>,
    /// The number of parts of this time that could not be read.
    pub damaged: u64,
}

/// A stretch of time in which the agent was recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Span {
    /// Its start, since the epoch.
    pub start_millis: u64,
    /// Its end.
    pub end_millis: u64,
    /// Whether the stacks of blocked threads were recorded.
    pub has_blocked_time: bool,
    /// Whether the pods' waits were recorded, with their causes.
    pub has_waits: bool,
}

/// How long one pod's threads together waited for a CPU within a few seconds, in milliseconds for each cause.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Waits {
    /// An index into [`History::pods`].
    pub pod: usize,
    /// The start of those seconds, since the epoch.
    pub start_millis: u64,
    /// Their length.
    pub millis: u32,
    /// For other pods.
    pub neighbours: u32,
    /// For its own other threads, for processes outside pods, and for the kernel.
    pub other: u32,
    /// For a quota on its CPU time.
    pub limit: u32,
    /// The pods that it waited for most.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub culprits: Vec<Culprit>,
}

/// A pod that held the CPU while another waited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Culprit {
    /// An index into [`History::pods`].
    pub pod: usize,
    /// How long the other waited for it.
    pub millis: u32,
}

impl History {
    /// Whether every index is in range, and no sum can overflow. Ask this of a history from elsewhere.
    pub fn is_sound(&self) -> bool {
        let mut pods =
            self.waits.iter().flat_map(|waits| waits.culprits.iter().map(|culprit| culprit.pod).chain([waits.pod]));
        self.profile.is_sound() && pods.all(|pod| pod < self.pods.len())
    }

    /// Makes one pod with no attributes of all that pass a test, and one culprit of them in each reading.
    pub fn hide_culprits(&mut self, is_hidden: impl Fn(&Attributes) -> bool) {
        let mut shown = vec![Attributes::new()];
        let index_of = |pod: Attributes| {
            if is_hidden(&pod) {
                return HIDDEN;
            }
            shown.push(pod);
            shown.len() - 1
        };
        let indexes = Vec::from_iter(std::mem::take(&mut self.pods).into_iter().map(index_of));
        self.pods = shown;
        for waits in &mut self.waits {
            waits.pod = indexes[waits.pod];
            waits.culprits.iter_mut().for_each(|culprit| culprit.pod = indexes[culprit.pod]);
            let hidden = waits.culprits.extract_if(.., |culprit| culprit.pod == HIDDEN);
            let millis = hidden.map(|culprit| culprit.millis).reduce(u32::saturating_add);
            waits.culprits.extend(millis.map(|millis| Culprit { pod: HIDDEN, millis }));
        }
    }

    /// For how long the agent was recording, of the spans that pass a test.
    pub fn recorded_millis(&self, counts: impl Fn(&Span) -> bool) -> u64 {
        let spans = self.spans.iter().filter(|span| counts(span));
        spans.map(|span| span.end_millis.saturating_sub(span.start_millis)).fold(0, u64::saturating_add)
    }
}

impl Waits {
    /// The end of its seconds.
    pub fn end_millis(&self) -> u64 {
        self.start_millis.saturating_add(self.millis.into())
    }
}

//! A history as bytes, in a part and in the agent's answers: gzipped JSON, which `zcat` and `jq` can show.
//!
//! The checksum of gzip tells a damaged part. Only the samples are not written as they are in memory, since they are
//! most of the bytes.

use std::io::{Error, ErrorKind, Result};

use serde::{Deserialize, Serialize};

use super::record::History;
use crate::event::State;
use crate::gzip;
use crate::model::{Attributes, Sample};
use crate::units::NANOS_PER_SECOND;

/// The version of the format. A field that is added does not change it.
pub(super) const VERSION: u32 = 1;
/// Stacks share their starts, so a small file can hold very many frames.
const MAX_FRAMES: usize = 1 << 26;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// Its profile has no samples.
    history: History,
    /// The samples, sorted by their stacks from the root, with a list for each field.
    samples: Columns,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Columns {
    processes: Vec<usize>,
    threads: Vec<String>,
    labels: Vec<Attributes>,
    states: Vec<State>,
    /// How many frames at its root a stack has in common with the one before.
    shared_frames: Vec<usize>,
    /// The frames after those, from the root.
    frames: Vec<Vec<usize>>,
    /// The seconds in which it was sampled, each counted from the one before, and the first from the profile's start.
    seconds: Vec<Vec<i64>>,
    /// The microseconds that it had in each.
    values: Vec<Vec<u64>>,
}

/// The bytes of a history. Its samples' times are kept to the second, and their counts as the sums of their values.
pub fn encode(mut history: History) -> Result<Vec<u8>> {
    let mut samples = std::mem::take(&mut history.profile.samples);
    samples.iter_mut().for_each(|sample| sample.stack.reverse());
    samples.sort_unstable_by(|a, b| (&a.stack, a.process).cmp(&(&b.stack, b.process)));

    let mut columns = Columns::default();
    let mut previous = Vec::new();
    for sample in samples {
        let shared = sample.stack.iter().zip(&previous).take_while(|(a, b)| a == b).count();
        let mut last_second = second_of(history.profile.start_nanos);
        let step = |time: &u64| second_of(*time) - std::mem::replace(&mut last_second, second_of(*time));
        columns.seconds.push(sample.times.iter().map(step).collect());
        columns.values.push(sample.timed_values().map(|(_, value)| value).collect());
        columns.shared_frames.push(shared);
        columns.frames.push(sample.stack[shared..].into());
        columns.processes.push(sample.process);
        columns.threads.push(sample.thread);
        columns.labels.push(sample.labels);
        columns.states.push(sample.state);
        previous = sample.stack;
    }

    gzip::to_json(&Stored { version: VERSION, history, samples: columns })
}

/// The history in some bytes, which may be anything.
pub fn decode(bytes: &[u8]) -> Result<History> {
    let Stored { version, mut history, samples } = gzip::from_json(bytes)?;
    if version != VERSION {
        return Err(invalid(format!("it is of version {version}, and this release reads version {VERSION}")));
    }
    let samples = samples.into_samples(second_of(history.profile.start_nanos));
    history.profile.samples = samples.ok_or_else(|| invalid("its samples do not fit together"))?;
    history.profile.time_step_nanos = history.profile.time_step_nanos.max(NANOS_PER_SECOND);
    if history.is_sound() { Ok(history) } else { Err(invalid("it refers to entries that do not exist")) }
}

impl Columns {
    fn into_samples(self, first_second: i64) -> Option<Vec<Sample>> {
        let (mut threads, mut labels, mut values) =
            (self.threads.into_iter(), self.labels.into_iter(), self.values.into_iter());
        let (mut samples, mut from_root, mut all_frames) = (Vec::new(), Vec::new(), 0);
        for (index, process) in self.processes.into_iter().enumerate() {
            from_root.truncate(*self.shared_frames.get(index)?);
            from_root.extend(self.frames.get(index)?);
            all_frames = Some(all_frames + from_root.len()).filter(|frames| *frames <= MAX_FRAMES)?;
            let mut second = first_second;
            let time_after = |step: &i64| {
                second = second.checked_add(*step)?;
                u64::try_from(second).ok()?.checked_mul(NANOS_PER_SECOND)
            };
            let times: Vec<u64> = self.seconds.get(index)?.iter().map(time_after).collect::<Option<_>>()?;
            let values = values.next().filter(|values| values.len() == times.len())?;
            samples.push(Sample {
                process,
                thread: threads.next()?,
                labels: labels.next()?,
                state: *self.states.get(index)?,
                stack: from_root.iter().rev().copied().collect(),
                count: values.iter().copied().fold(0, u64::saturating_add),
                times,
                values,
            });
        }
        Some(samples)
    }
}

fn second_of(nanos: u64) -> i64 {
    (nanos / NANOS_PER_SECOND).cast_signed()
}

fn invalid(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidData, cause.into())
}

//! The profile and its parts.
//!
//! The agent's API sends them as JSON, and the history stores them so. Therefore fields may be added and never renamed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::event::{Event, State};
use crate::units::NANOS_PER_MICRO;

/// All counts of a profile from elsewhere stay below this, which leaves room to merge profiles and to compute shares.
const MAX_TOTAL: u64 = 1 << 48;

/// What is known of a process, under names such as those in [`crate::key`].
pub type Attributes = BTreeMap<String, String>;

/// The stacks that were sampled over some time, with the processes, files and code that they refer to by index.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Profile {
    /// When sampling began, since the epoch.
    pub start_nanos: u64,
    /// For how long it went on.
    pub duration_nanos: u64,
    /// The time between two ticks of the clock that samples running threads.
    pub period_nanos: u64,
    /// Which time it measures, and so what its counts are in.
    pub event: Event,
    /// Each of its samples' times stands for all that happened in so long after it. With 0, a wait's time is its end.
    pub time_step_nanos: u64,
    /// The attributes of each process that was sampled.
    pub processes: Vec<Attributes>,
    /// The executables and libraries that the locations are in.
    pub files: Vec<File>,
    /// The frames that the stacks are made of.
    pub locations: Vec<Location>,
    /// The stacks, each with its count.
    pub samples: Vec<Sample>,
    /// The number of samples that were taken and are not here, by cause.
    pub lost: BTreeMap<String, u64>,
}

/// An executable or library. Its addresses are those in the ELF file, whatever the place it was loaded at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct File {
    /// Its path, as its process sees it.
    pub path: String,
    /// The address at which its code begins.
    pub start: u64,
    /// The address just after its code.
    pub limit: u64,
    /// Where `start` is in the file.
    pub offset: u64,
    /// The GNU build ID in hexadecimal, or empty.
    pub build_id: String,
    /// The build ID that Go's linker writes, or empty.
    pub go_build_id: String,
    /// OpenTelemetry's hash of the file's head, tail and length.
    pub htlhash: String,
}

/// The kind of code that a frame is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Compiled code in an executable or library, other than Go's.
    Native,
    Kernel,
    Go,
    Cpython,
    Jvm,
    V8js,
    Dotnet,
    Ruby,
    Php,
    Perl,
    /// Generated code of another runtime.
    Jit,
    /// A note about the stack in place of code, such as [`crate::marker::CUT_OFF`].
    Marker,
}

/// A place in the code, which is one frame of a stack.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// The kind of code.
    pub kind: Kind,
    /// An index into [`Profile::files`], if the code is in a file.
    pub file: Option<usize>,
    /// The code's address: in its file, if it has one.
    pub address: u64,
    /// The functions at that address, the innermost inlined one first. Empty if no name is known.
    pub lines: Vec<Line>,
}

/// A function, and a line of its source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Line {
    /// The function's name.
    pub function: String,
    /// The source file, or empty if it is unknown.
    pub file: String,
    /// The line's number, or 0 if it is unknown.
    pub line: u32,
}

/// A stack of one process, and how often it was sampled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    /// An index into [`Profile::processes`].
    pub process: usize,
    /// The thread's name.
    pub thread: String,
    /// The profiler labels of the goroutine, in a Go program.
    #[serde(default, skip_serializing_if = "Attributes::is_empty")]
    pub labels: Attributes,
    /// What the thread was doing.
    #[serde(default)]
    pub state: State,
    /// Indexes into [`Profile::locations`], leaf first.
    pub stack: Vec<usize>,
    /// The sum of its samples' values, in the profile's [unit](Profile::unit_nanos).
    pub count: u64,
    /// When it was sampled, in nanoseconds since the epoch. Empty if the profiler kept no times.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub times: Vec<u64>,
    /// What the sample at each of those times added to `count`. Empty if each added 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<u64>,
}

impl File {
    /// The last part of its path.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

impl Line {
    /// A function whose source is unknown.
    pub fn named(function: impl Into<String>) -> Self {
        Self { function: function.into(), ..Self::default() }
    }
}

impl Kind {
    /// Whether it is the code of a language that a runtime interprets or compiles.
    pub fn is_managed(self) -> bool {
        matches!(self, Self::Cpython | Self::Jvm | Self::V8js | Self::Dotnet | Self::Ruby | Self::Php | Self::Perl)
    }
}

impl Sample {
    /// Each of its times, with what it added to the count then.
    pub fn timed_values(&self) -> impl Iterator<Item = (u64, u64)> {
        self.times.iter().copied().zip(self.values.iter().copied().chain(std::iter::repeat(1)))
    }
}

impl Profile {
    /// Whether every index is in range, and no sum of counts can overflow.
    ///
    /// The other methods rely on both, so ask this of a profile from elsewhere.
    pub fn is_sound(&self) -> bool {
        self.counts_are_bounded() && self.indexes_are_in_range()
    }

    fn counts_are_bounded(&self) -> bool {
        let counts = self.samples.iter().map(|sample| sample.count).chain(self.lost.values().copied());
        let values = self.samples.iter().flat_map(|sample| &sample.values).copied();
        counts.fold(0, u64::saturating_add) <= MAX_TOTAL && values.fold(0, u64::saturating_add) <= MAX_TOTAL
    }

    fn indexes_are_in_range(&self) -> bool {
        let mut processes = self.samples.iter().map(|sample| sample.process);
        let mut locations = self.samples.iter().flat_map(|sample| &sample.stack);
        let mut files = self.locations.iter().filter_map(|location| location.file);
        processes.all(|index| index < self.processes.len())
            && locations.all(|index| *index < self.locations.len())
            && files.all(|index| index < self.files.len())
    }

    /// The sum of all counts.
    pub fn total(&self) -> u64 {
        self.samples.iter().map(|sample| sample.count).sum()
    }

    /// The time that a count of 1 stands for: a tick in a profile of the CPU, and otherwise a microsecond.
    pub fn unit_nanos(&self) -> u64 {
        if self.event == Event::Cpu { self.period_nanos } else { NANOS_PER_MICRO }
    }

    /// A count as seconds.
    pub fn seconds(&self, count: u64) -> f64 {
        count as f64 * self.unit_nanos() as f64 / 1e9
    }

    /// The seconds that all threads together spent in a state.
    pub fn seconds_in(&self, state: State) -> f64 {
        self.seconds(self.samples.iter().filter(|sample| sample.state == state).map(|sample| sample.count).sum())
    }

    /// The profile with only the states of an event, and in that event's unit.
    pub fn as_event(mut self, event: Event) -> Self {
        let old_unit = self.unit_nanos() as f64;
        self.event = event;
        let factor = old_unit / self.unit_nanos().max(1) as f64;
        let convert = |value: u64| (value as f64 * factor).round() as u64;
        self.samples.retain(|sample| event.includes(sample.state));
        for sample in &mut self.samples {
            sample.count = convert(sample.count);
            sample.values = sample.timed_values().map(|(_, value)| convert(value)).collect();
        }
        self
    }

    /// The name of a location whose function is unknown, such as `libc.so.6+0x2a1c`.
    pub(crate) fn file_and_address(&self, location: &Location) -> String {
        match location.file {
            Some(index) => format!("{}+{:#x}", self.files[index].name(), location.address),
            None => format!("{:#x}", location.address),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::profile;

    #[test]
    fn a_missing_entry_or_a_huge_count_makes_a_profile_unsound() {
        let sound = || profile(&["main@app 2"]);
        for (lost, is_sound) in [(MAX_TOTAL - 2, true), (MAX_TOTAL - 1, false), (u64::MAX, false)] {
            assert_eq!(Profile { lost: [("full".into(), lost)].into(), ..sound() }.is_sound(), is_sound, "{lost}");
        }
        assert!(!Profile { processes: Vec::new(), ..sound() }.is_sound());
        assert!(!Profile { files: Vec::new(), ..sound() }.is_sound());
        assert!(!Profile { locations: Vec::new(), ..sound() }.is_sound());
    }

    #[test]
    fn ticks_become_microseconds_and_come_back() {
        let mut ticks = Profile { period_nanos: 1_000_000_000 / 19, ..profile(&["main 3"]) };
        ticks.samples[0].times = vec![1, 2, 3];
        let mut wall = ticks.as_event(Event::Wall);
        assert_eq!((wall.total(), &wall.samples[0].values), (157_895, &vec![52_632; 3]));

        wall.samples.push(Sample { state: State::Blocked, count: 7, ..Sample::default() });
        assert_eq!([Event::Cpu, Event::OffCpu].map(|event| wall.clone().as_event(event).total()), [3, 7]);
    }
}

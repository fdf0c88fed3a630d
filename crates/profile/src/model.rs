//! The profile and its parts.
//!
//! The agent's API sends them as JSON, so fields may be added and never renamed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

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
    /// The CPU time that one sample stands for.
    pub period_nanos: u64,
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
#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// Indexes into [`Profile::locations`], leaf first.
    pub stack: Vec<usize>,
    /// The sum of its samples' values. A sample of the CPU has the value 1.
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

impl Profile {
    /// Whether every index is in range, and no sum of counts can overflow.
    ///
    /// The other methods rely on both, so ask this of a profile from elsewhere.
    pub fn is_sound(&self) -> bool {
        self.counts_are_bounded() && self.indexes_are_in_range()
    }

    /// Whether all counts together fit in 32 bits, which leaves room to merge any number of profiles.
    fn counts_are_bounded(&self) -> bool {
        let counts = self.samples.iter().map(|sample| sample.count).chain(self.lost.values().copied());
        counts.fold(0, u64::saturating_add) <= u64::from(u32::MAX)
    }

    fn indexes_are_in_range(&self) -> bool {
        let mut processes = self.samples.iter().map(|sample| sample.process);
        let mut locations = self.samples.iter().flat_map(|sample| &sample.stack);
        let mut files = self.locations.iter().filter_map(|location| location.file);
        processes.all(|index| index < self.processes.len())
            && locations.all(|index| *index < self.locations.len())
            && files.all(|index| index < self.files.len())
    }

    /// The number of samples, without the lost ones.
    pub fn total(&self) -> u64 {
        self.samples.iter().map(|sample| sample.count).sum()
    }

    /// Adds a profile of the same period and time, as from another node. Merging starts from the default profile.
    pub fn merge(&mut self, mut other: Self) {
        if self.period_nanos == 0 {
            *self = other;
            return;
        }
        // The other profile's tables go after ours, so its indexes move up by the lengths of ours.
        for file in other.locations.iter_mut().filter_map(|location| location.file.as_mut()) {
            *file += self.files.len();
        }
        for sample in &mut other.samples {
            sample.process += self.processes.len();
            for location in &mut sample.stack {
                *location += self.locations.len();
            }
        }
        self.processes.extend(other.processes);
        self.files.extend(other.files);
        self.locations.extend(other.locations);
        self.samples.extend(other.samples);
        for (cause, count) in other.lost {
            *self.lost.entry(cause).or_default() += count;
        }
        self.duration_nanos = self.duration_nanos.max(other.duration_nanos);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{folded, key};

    fn profile(function: &str) -> Profile {
        let location = |lines| Location { kind: Kind::Native, file: Some(0), address: 16, lines };
        Profile {
            period_nanos: 1,
            processes: vec![[(key::PROCESS_NAME.into(), "app".into())].into()],
            files: vec![File { path: format!("/lib/{}.so", function.len()), ..File::default() }],
            locations: vec![location(vec![Line::named(function), Line::named("outer")]), location(Vec::new())],
            samples: vec![Sample { stack: vec![0, 1], count: 2, ..Sample::default() }],
            ..Profile::default()
        }
    }

    #[test]
    fn merged_profiles_keep_their_own_names_and_no_name_breaks_a_line() {
        let mut all = Profile::default();
        [profile("a"), profile("b;\nc"), profile("a")].into_iter().for_each(|each| all.merge(each));
        assert!(all.is_sound());
        assert_eq!(folded::write(&all), "app;1.so+0x10;outer;a 4\napp;4.so+0x10;outer;b: c 2\n");
        all.locations.pop();
        assert!(!all.is_sound());
    }

    #[test]
    fn a_missing_entry_or_a_huge_count_makes_a_profile_unsound() {
        let most = u64::from(u32::MAX);
        for (lost, is_sound) in [(most - 2, true), (most - 1, false), (u64::MAX, false)] {
            assert_eq!(Profile { lost: [("full".into(), lost)].into(), ..profile("a") }.is_sound(), is_sound, "{lost}");
        }
        assert!(!Profile { processes: Vec::new(), ..profile("a") }.is_sound());
        assert!(!Profile { files: Vec::new(), ..profile("a") }.is_sound());
    }
}

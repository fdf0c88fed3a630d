//! A CPU profile whose frames have been named, and the formats in which it is written.
//!
//! The agent's API sends it as JSON, so fields may be added and never renamed.

mod flamegraph;
mod folded;
mod output;
mod pprof;
pub mod session;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::output::{Format, Output};

/// Attribute names, from OpenTelemetry's semantic conventions.
pub mod key {
    pub const PID: &str = "process.pid";
    pub const PROCESS_NAME: &str = "process.executable.name";
    pub const EXECUTABLE: &str = "process.executable.path";
    pub const CONTAINER_ID: &str = "container.id";
    pub const POD_UID: &str = "k8s.pod.uid";
    pub const POD_NAME: &str = "k8s.pod.name";
    pub const NAMESPACE: &str = "k8s.namespace.name";
    pub const QOS: &str = "k8s.pod.qos_class";
    pub const HOST_ID: &str = "host.id";
    pub const THREAD_NAME: &str = "thread.name";
}

pub type Attributes = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Profile {
    /// Since the epoch.
    pub start_nanos: u64,
    pub duration_nanos: u64,
    /// The CPU time that one sample stands for.
    pub period_nanos: u64,
    pub processes: Vec<Attributes>,
    pub files: Vec<File>,
    pub locations: Vec<Location>,
    pub samples: Vec<Sample>,
    /// Samples that were taken and are not here, by cause.
    pub lost: BTreeMap<String, u64>,
}

/// An executable or library. Its addresses are those in the ELF file, whatever the place it was loaded at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct File {
    pub path: String,
    pub start: u64,
    pub limit: u64,
    pub offset: u64,
    pub build_id: String,
    pub go_build_id: String,
    /// OpenTelemetry's hash of the file's head, tail and length.
    pub htlhash: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Native,
    Kernel,
    Go,
    Cpython,
    Jvm,
    V8js,
    Dotnet,
    /// Generated code of another runtime.
    Jit,
    /// No code, but a word on the stack, such as that it is cut off.
    Marker,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Location {
    pub kind: Kind,
    /// An index into `files`.
    pub file: Option<usize>,
    pub address: u64,
    /// Inlined functions first. Empty if no name is known.
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Line {
    pub function: String,
    pub file: String,
    /// 0 if unknown.
    pub line: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    /// An index into `processes`.
    pub process: usize,
    pub thread: String,
    /// Indexes into `locations`, leaf first.
    pub stack: Vec<usize>,
    pub count: u64,
    /// When each was taken, in nanoseconds since the epoch. Empty if the profiler kept no times.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub times: Vec<u64>,
}

/// The root of a stack whose outer frames could not be found.
pub const CUT_OFF: &str = "[cut off]";

impl Line {
    pub fn named(function: impl Into<String>) -> Self {
        Self { function: function.into(), ..Self::default() }
    }
}

impl Profile {
    /// Whether every index is in range. The other methods need that, so ask this of a profile from elsewhere.
    pub fn is_sound(&self) -> bool {
        let is_sound = |sample: &Sample| {
            sample.process < self.processes.len() && sample.stack.iter().all(|index| *index < self.locations.len())
        };
        let total = self
            .samples
            .iter()
            .map(|sample| sample.count)
            .chain(self.lost.values().copied())
            .try_fold(0u32, |sum, count| sum.checked_add(count.try_into().ok()?));
        total.is_some()
            && self.samples.iter().all(is_sound)
            && self.locations.iter().filter_map(|location| location.file).all(|index| index < self.files.len())
    }

    pub fn total(&self) -> u64 {
        self.samples.iter().map(|sample| sample.count).sum()
    }

    /// Adds a profile of the same period and time, as from another node.
    pub fn merge(&mut self, other: Self) {
        if self.period_nanos == 0 {
            return *self = other;
        }
        let (processes, files, locations) = (self.processes.len(), self.files.len(), self.locations.len());
        self.processes.extend(other.processes);
        self.files.extend(other.files);
        self.locations.extend(
            other.locations.into_iter().map(|each| Location { file: each.file.map(|index| index + files), ..each }),
        );
        self.samples.extend(other.samples.into_iter().map(|each| Sample {
            process: each.process + processes,
            stack: each.stack.iter().map(|index| index + locations).collect(),
            ..each
        }));
        other.lost.into_iter().for_each(|(cause, count)| *self.lost.entry(cause).or_default() += count);
        self.duration_nanos = self.duration_nanos.max(other.duration_nanos);
    }

    /// Such as `990 samples in 10.0 s, 3 with a cut-off stack, 0 lost`.
    pub fn summary(&self) -> String {
        let is_cut_off = |sample: &&Sample| {
            sample
                .stack
                .last()
                .is_some_and(|root| self.locations[*root].lines.iter().any(|line| line.function == CUT_OFF))
        };
        let cut_off: u64 = self.samples.iter().filter(is_cut_off).map(|sample| sample.count).sum();
        let causes =
            self.lost.iter().filter(|(_, count)| **count > 0).map(|(cause, count)| format!(" ({count}: {cause})"));
        format!(
            "{} samples in {:.1} s, {cut_off} with a cut-off stack, {} lost{}",
            self.total(),
            std::time::Duration::from_nanos(self.duration_nanos).as_secs_f64(),
            self.lost.values().sum::<u64>(),
            causes.collect::<String>()
        )
    }

    /// A sample's frames from the root: its pod if it is known, its process, and its functions.
    fn labels(&self, sample: &Sample) -> Vec<(String, Option<Kind>)> {
        let attribute = |key: &str| self.processes[sample.process].get(key);
        let pod = attribute(key::NAMESPACE)
            .zip(attribute(key::POD_NAME))
            .map(|(namespace, name)| format!("{namespace}/{name}"));
        let container =
            || attribute(key::CONTAINER_ID).map(|id| format!("container {}", &id[..id.floor_char_boundary(12)]));
        let process = attribute(key::PROCESS_NAME).unwrap_or(&sample.thread).clone();
        let mut labels: Vec<_> =
            pod.or_else(container).into_iter().chain([process]).map(|label| (label, None)).collect();
        for location in sample.stack.iter().rev().map(|index| &self.locations[*index]) {
            if location.lines.is_empty() {
                labels.push((self.nameless(location), Some(location.kind)));
            }
            labels.extend(location.lines.iter().rev().map(|line| (line.function.clone(), Some(location.kind))));
        }
        labels
    }

    fn nameless(&self, location: &Location) -> String {
        match location.file.and_then(|index| self.files[index].path.rsplit('/').next()) {
            Some(name) => format!("{name}+{:#x}", location.address),
            None => format!("{:#x}", location.address),
        }
    }

    fn write(&self, format: Format, title: &str) -> std::io::Result<Vec<u8>> {
        match format {
            Format::Flamegraph => Ok(flamegraph::write(self, title).into()),
            Format::Folded => Ok(folded::write(self).into()),
            Format::Pprof => pprof::write(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
}

//! Writes a profile in pprof's format, which is gzipped protobuf. `read` does the opposite.

mod proto;
mod read;

use std::hash::Hash;
use std::io::{self, Write};

use flate2::write::GzEncoder;
use indexmap::{IndexMap, IndexSet};
use prost::Message;

pub use self::read::read;
use crate::event::Event;
use crate::model::{File, Line, Profile, Sample};
use crate::{key, marker};

/// The profile as the bytes of a pprof file.
pub fn write(profile: &Profile) -> io::Result<Vec<u8>> {
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(&convert(profile).encode_to_vec())?;
    gzip.finish()
}

fn convert(profile: &Profile) -> proto::Profile {
    let mut tables = Tables::new();
    let cpu_time = tables.value_type("cpu", "nanoseconds");
    let sample_types = match profile.event {
        Event::Cpu => vec![tables.value_type("samples", "count"), cpu_time],
        Event::OffCpu => vec![tables.value_type("off_cpu", "nanoseconds")],
        Event::Wall => vec![tables.value_type("wall", "nanoseconds")],
    };
    let summary = tables.string(&profile.summary());
    let mapping_of_file = tables.add_mappings(profile);
    let locations = tables.locations(profile, &mapping_of_file);
    let samples = profile.samples.iter().map(|sample| tables.sample(profile, sample)).collect();

    let function = |(index, FunctionKey { name, file })| proto::Function { id: id(index), name, file };
    proto::Profile {
        sample_types,
        samples,
        mappings: tables.mappings,
        locations,
        functions: tables.functions.into_iter().enumerate().map(function).collect(),
        strings: tables.strings.into_iter().collect(),
        time_nanos: profile.start_nanos,
        duration_nanos: profile.duration_nanos,
        period_type: Some(cpu_time),
        period: profile.period_nanos,
        comments: vec![summary],
    }
}

/// The ID of the entry at an index.
fn id(index: usize) -> u64 {
    index as u64 + 1
}

/// The lists that locations and samples refer to. No entry is repeated.
struct Tables {
    strings: IndexSet<String>,
    functions: IndexSet<FunctionKey>,
    mappings: Vec<proto::Mapping>,
}

/// A function, by the indexes of its strings.
#[derive(PartialEq, Eq, Hash)]
struct FunctionKey {
    name: u64,
    file: u64,
}

impl Tables {
    fn new() -> Self {
        // The format requires the empty string to come first.
        Self { strings: IndexSet::from([String::new()]), functions: IndexSet::new(), mappings: Vec::new() }
    }

    /// The index of a string, which is added if it is new.
    fn string(&mut self, text: &str) -> u64 {
        let index = match self.strings.get_index_of(text) {
            Some(index) => index,
            None => self.strings.insert_full(text.into()).0,
        };
        index as u64
    }

    fn value_type(&mut self, name: &str, unit: &str) -> proto::ValueType {
        proto::ValueType { name: self.string(name), unit: self.string(unit) }
    }

    /// Adds a mapping for each distinct file, and gives the index of the mapping for each of the profile's files.
    fn add_mappings(&mut self, profile: &Profile) -> Vec<usize> {
        // `go tool pprof PROGRAM` takes the first mapping to be PROGRAM.
        let main = main_executable(profile);
        let mut distinct: IndexSet<&File> = main.iter().collect();
        let mapping_of_file = profile.files.iter().map(|file| distinct.insert_full(file).0).collect();
        for (index, file) in distinct.into_iter().enumerate() {
            let build_id = if file.build_id.is_empty() { &file.go_build_id } else { &file.build_id };
            let mapping = proto::Mapping {
                id: id(index),
                start: file.start,
                limit: file.limit,
                offset: file.offset,
                build_id: self.string(build_id),
                path: self.string(&file.path),
                has_functions: false,
            };
            self.mappings.push(mapping);
        }
        mapping_of_file
    }

    fn locations(&mut self, profile: &Profile, mapping_of_file: &[usize]) -> Vec<proto::Location> {
        let mut locations = Vec::with_capacity(profile.locations.len());
        for (index, location) in profile.locations.iter().enumerate() {
            let lines: Vec<_> = location.lines.iter().map(|line| self.line(line)).collect();
            let mapping = location.file.map(|file| mapping_of_file[file]);
            // pprof looks on its own machine for a file that has no names, and would overwrite ours.
            if let Some(mapping) = mapping
                && location.lines.iter().any(|line| !marker::is_stub(&line.function))
            {
                self.mappings[mapping].has_functions = true;
            }
            let mapping = mapping.map_or(0, id);
            locations.push(proto::Location { id: id(index), mapping, address: location.address, lines });
        }
        locations
    }

    fn line(&mut self, line: &Line) -> proto::Line {
        let function = FunctionKey { name: self.string(&line.function), file: self.string(&line.file) };
        let (index, _) = self.functions.insert_full(function);
        proto::Line { function: id(index), number: line.line.into() }
    }

    fn sample(&mut self, profile: &Profile, sample: &Sample) -> proto::Sample {
        let of_process = profile.processes[sample.process].iter().chain(&sample.labels);
        let attributes = of_process.map(|(key, text)| (key.as_str(), text)).chain([(key::THREAD_NAME, &sample.thread)]);
        let mut labels = Vec::from_iter(attributes.map(|(key, text)| self.label(key, text)));
        let nanos = sample.count.saturating_mul(profile.unit_nanos());
        let values = if profile.event == Event::Cpu {
            vec![sample.count, nanos]
        } else {
            labels.push(self.label(key::THREAD_STATE, sample.state.words()));
            vec![nanos]
        };
        proto::Sample { locations: sample.stack.iter().copied().map(id).collect(), values, labels }
    }

    fn label(&mut self, key: &str, text: &str) -> proto::Label {
        proto::Label { key: self.string(key), text: self.string(text) }
    }
}

/// The executable whose processes have the most samples.
fn main_executable(profile: &Profile) -> Option<File> {
    let path = most_sampled(profile, |sample| profile.processes[sample.process].get(key::EXECUTABLE))?;
    // Containers can have different programs at one path.
    let file = most_sampled(profile, |sample| {
        let indexes = sample.stack.iter().filter_map(|index| profile.locations[*index].file);
        indexes.map(|index| &profile.files[index]).find(|file| file.path == *path)
    });
    match file {
        Some(file) => Some(file.clone()),
        // Even with no frame of its own it comes first, or a library's addresses would be looked up in it.
        None => Some(File { path: path.clone(), ..File::default() }),
    }
}

/// The key that the most samples have. Samples without a key do not count.
fn most_sampled<K: Hash + Eq>(profile: &Profile, key_of: impl Fn(&Sample) -> Option<K>) -> Option<K> {
    let mut counts: IndexMap<K, u64> = IndexMap::new();
    for sample in &profile.samples {
        if let Some(key) = key_of(sample) {
            *counts.entry(key).or_default() += sample.count;
        }
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(key, _)| key)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Kind, Location};

    /// One process, with one stack that has a frame in each of the files.
    fn profile(executable: &str, files: &[&str], count: u64) -> Profile {
        let location = |file| Location { kind: Kind::Native, file: Some(file), address: 1, lines: Vec::new() };
        Profile {
            period_nanos: 1,
            processes: vec![[(key::EXECUTABLE.into(), executable.into())].into()],
            files: files.iter().map(|path| File { path: (*path).into(), ..File::default() }).collect(),
            locations: (0..files.len()).map(location).collect(),
            samples: vec![Sample { stack: (0..files.len()).collect(), count, ..Sample::default() }],
            ..Profile::default()
        }
    }

    fn decoded(profile: &Profile) -> proto::Profile {
        let mut unzipped = flate2::write::GzDecoder::new(Vec::new());
        unzipped.write_all(&write(profile).unwrap()).unwrap();
        proto::Profile::decode(&unzipped.finish().unwrap()[..]).unwrap()
    }

    fn paths(profile: &proto::Profile) -> Vec<&str> {
        profile.mappings.iter().map(|mapping| profile.strings[mapping.path as usize].as_str()).collect()
    }

    #[test]
    fn a_file_of_which_only_stubs_are_named_is_left_for_pprof_to_name() {
        for (name, has_functions) in [("main", true), ("memcpy@plt", false), ("[plt]", false)] {
            let mut profile = profile("/app", &["/app"], 1);
            profile.locations[0].lines.push(Line::named(name));
            assert_eq!(decoded(&profile).mappings[0].has_functions, has_functions, "{name}");
        }
    }

    #[test]
    fn the_busiest_executable_is_the_first_mapping_and_has_its_frames_from_every_node() {
        let mut merger = crate::Merger::default();
        merger.add(&profile("/sh", &["/libc", "/sh"], 3));
        merger.add(&profile("/app", &["/libc", "/app"], 2));
        merger.add(&profile("/app", &["/app"], 2));
        let merged = decoded(&merger.finish());
        assert_eq!(paths(&merged), ["/app", "/libc", "/sh"]);
        assert_eq!(Vec::from_iter(merged.locations.iter().map(|location| location.mapping)), [2, 3, 1]);
        assert_eq!(paths(&decoded(&profile("/app", &["/libc"], 1))), ["/app", "/libc"]);
    }
}

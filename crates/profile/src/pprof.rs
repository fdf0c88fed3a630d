//! pprof's `profile.proto`, gzipped. Only the fields that are written are declared.

use std::io::Write;

use indexmap::{IndexMap, IndexSet};
use prost::Message;

use crate::{File, key};

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = 1)]
    sample_types: Vec<Pair>,
    #[prost(message, repeated, tag = 2)]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = 3)]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = 4)]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = 5)]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = 6)]
    strings: Vec<String>,
    #[prost(uint64, tag = 9)]
    time_nanos: u64,
    #[prost(uint64, tag = 10)]
    duration_nanos: u64,
    #[prost(message, optional, tag = 11)]
    period_type: Option<Pair>,
    #[prost(uint64, tag = 12)]
    period: u64,
    #[prost(uint64, repeated, tag = 13)]
    comments: Vec<u64>,
}

/// A ValueType (type, unit), a Label (key, text) or a Line (function, number).
#[derive(Clone, Message)]
struct Pair(#[prost(uint64, tag = 1)] u64, #[prost(uint64, tag = 2)] u64);

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = 1)]
    locations: Vec<u64>,
    #[prost(uint64, repeated, tag = 2)]
    values: Vec<u64>,
    #[prost(message, repeated, tag = 3)]
    labels: Vec<Pair>,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    start: u64,
    #[prost(uint64, tag = 3)]
    limit: u64,
    #[prost(uint64, tag = 4)]
    offset: u64,
    #[prost(uint64, tag = 5)]
    path: u64,
    #[prost(uint64, tag = 6)]
    build_id: u64,
    #[prost(bool, tag = 7)]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    mapping: u64,
    #[prost(uint64, tag = 3)]
    address: u64,
    #[prost(message, repeated, tag = 4)]
    lines: Vec<Pair>,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    name: u64,
    #[prost(uint64, tag = 4)]
    file: u64,
}

/// IDs start at 1.
fn id(index: usize) -> u64 {
    index as u64 + 1
}

/// The key with the largest sum of counts.
fn most_sampled<K: std::hash::Hash + Eq>(counts: impl Iterator<Item = (K, u64)>) -> Option<K> {
    let mut sums: IndexMap<K, u64> = IndexMap::new();
    for (key, count) in counts {
        *sums.entry(key).or_default() += count;
    }
    sums.into_iter().max_by_key(|(_, sum)| *sum).map(|(key, _)| key)
}

/// The executable whose processes have the most samples. `go tool pprof PROGRAM` takes the first mapping to be PROGRAM.
fn main_executable(profile: &crate::Profile) -> Option<File> {
    let executable = |sample: &crate::Sample| profile.processes[sample.process].get(key::EXECUTABLE);
    let path = most_sampled(profile.samples.iter().filter_map(|sample| Some((executable(sample)?, sample.count))))?;
    // Containers can have different programs at one path.
    let file_in = |sample: &crate::Sample| {
        let files = sample.stack.iter().filter_map(|index| profile.locations[*index].file);
        files.map(|index| &profile.files[index]).find(|file| file.path == *path)
    };
    let file = most_sampled(profile.samples.iter().filter_map(|sample| Some((file_in(sample)?, sample.count))));
    // Even with no frame of its own it comes first, or a library's addresses would be looked up in it.
    Some(file.cloned().unwrap_or_else(|| File { path: path.clone(), ..File::default() }))
}

pub fn write(profile: &crate::Profile) -> std::io::Result<Vec<u8>> {
    let mut strings = IndexSet::from([String::new()]);
    let mut text = |text: &str| strings.get_index_of(text).unwrap_or_else(|| strings.insert_full(text.into()).0) as u64;
    let mut functions = IndexSet::new();
    let mut out = Profile {
        time_nanos: profile.start_nanos,
        duration_nanos: profile.duration_nanos,
        period: profile.period_nanos,
        ..Profile::default()
    };
    let cpu = Pair(text("cpu"), text("nanoseconds"));
    (out.sample_types, out.period_type) = (vec![Pair(text("samples"), text("count")), cpu.clone()], Some(cpu));
    out.comments.push(text(&profile.summary()));
    // A profile that is merged from several nodes has each file several times.
    let main = main_executable(profile);
    let mut files: IndexSet<&File> = main.iter().collect();
    let mapping_of: Vec<usize> = profile.files.iter().map(|file| files.insert_full(file).0).collect();
    for (index, file) in files.iter().enumerate() {
        let build_id = text(if file.build_id.is_empty() { &file.go_build_id } else { &file.build_id });
        let (start, limit, offset) = (file.start, file.limit, file.offset);
        out.mappings.push(Mapping {
            id: id(index),
            start,
            limit,
            offset,
            path: text(&file.path),
            build_id,
            has_functions: false,
        });
    }
    for (index, location) in profile.locations.iter().enumerate() {
        let line = |line: &crate::Line| {
            Pair(id(functions.insert_full((text(&line.function), text(&line.file))).0), line.line.into())
        };
        let lines: Vec<Pair> = location.lines.iter().map(line).collect();
        // pprof looks on its own machine for a file that has no names, and would overwrite ours.
        let mapping = location.file.map(|file| mapping_of[file]);
        if let Some(mapping) = mapping {
            out.mappings[mapping].has_functions |= !lines.is_empty();
        }
        out.locations.push(Location {
            id: id(index),
            mapping: mapping.map_or(0, id),
            address: location.address,
            lines,
        });
    }
    for sample in &profile.samples {
        let attributes = profile.processes[sample.process].iter().map(|(key, value)| (key.as_str(), value));
        out.samples.push(Sample {
            locations: sample.stack.iter().copied().map(id).collect(),
            values: vec![sample.count, sample.count.saturating_mul(profile.period_nanos)],
            labels: attributes
                .chain([(key::THREAD_NAME, &sample.thread)])
                .map(|(key, value)| Pair(text(key), text(value)))
                .collect(),
        });
    }
    out.functions =
        functions.into_iter().enumerate().map(|(index, (name, file))| Function { id: id(index), name, file }).collect();
    out.strings = strings.into_iter().collect();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(&out.encode_to_vec())?;
    gzip.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;

    /// One process, with one stack that has a frame in each of the files.
    fn profile(executable: &str, files: &[&str], count: u64) -> crate::Profile {
        let location = |file| crate::Location { kind: Kind::Native, file: Some(file), address: 1, lines: Vec::new() };
        crate::Profile {
            period_nanos: 1,
            processes: vec![[(key::EXECUTABLE.into(), executable.into())].into()],
            files: files.iter().map(|path| File { path: (*path).into(), ..File::default() }).collect(),
            locations: (0..files.len()).map(location).collect(),
            samples: vec![crate::Sample { stack: (0..files.len()).collect(), count, ..crate::Sample::default() }],
            ..crate::Profile::default()
        }
    }

    fn decoded(profile: &crate::Profile) -> Profile {
        let mut unzipped = flate2::write::GzDecoder::new(Vec::new());
        unzipped.write_all(&write(profile).unwrap()).unwrap();
        Profile::decode(&unzipped.finish().unwrap()[..]).unwrap()
    }

    fn paths(profile: &Profile) -> Vec<&str> {
        profile.mappings.iter().map(|mapping| profile.strings[mapping.path as usize].as_str()).collect()
    }

    #[test]
    fn the_busiest_executable_is_the_first_mapping_and_has_its_frames_from_every_node() {
        let mut merged = profile("/sh", &["/libc", "/sh"], 3);
        merged.merge(profile("/app", &["/libc", "/app"], 2));
        merged.merge(profile("/app", &["/app"], 2));
        let merged = decoded(&merged);
        assert_eq!(paths(&merged), ["/app", "/libc", "/sh"]);
        assert_eq!(Vec::from_iter(merged.locations.iter().map(|location| location.mapping)), [2, 3, 2, 1, 1]);
        assert_eq!(paths(&decoded(&profile("/app", &["/libc"], 1))), ["/app", "/libc"]);
    }
}

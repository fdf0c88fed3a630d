//! pprof's `profile.proto`, gzipped. Only the fields that are written are declared.

use std::io::Write;

use indexmap::IndexSet;
use prost::Message;

use crate::key;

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
    for (index, file) in profile.files.iter().enumerate() {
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
        if let Some(file) = location.file {
            out.mappings[file].has_functions |= !lines.is_empty();
        }
        out.locations.push(Location {
            id: id(index),
            mapping: location.file.map_or(0, id),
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

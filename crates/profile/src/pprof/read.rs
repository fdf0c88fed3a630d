//! Reads a pprof file, ours or another program's, as far as a difference needs it.

use std::collections::HashMap;

use prost::Message;

use super::proto;
use crate::event::{Event, State};
use crate::merger::Merger;
use crate::model::{Attributes, File, Kind, Line, Location, Profile, Sample};
use crate::{key, marker};

/// The kernel's code is in the upper half of the addresses.
const FIRST_KERNEL_ADDRESS: u64 = 1 << 63;
/// The format does not say what kind of code a frame is, so the ending of its source file has to.
const KINDS_BY_ENDING: [(&[&str], Kind); 8] = [
    (&[".py"], Kind::Cpython),
    (&[".java", ".kt", ".scala"], Kind::Jvm),
    (&[".js", ".mjs", ".cjs", ".ts"], Kind::V8js),
    (&[".dll"], Kind::Dotnet),
    (&[".rb"], Kind::Ruby),
    (&[".php"], Kind::Php),
    (&[".pl", ".pm"], Kind::Perl),
    (&[".go"], Kind::Go),
];
/// The most text that the locations and labels may come to. A small file can refer to one long string many times.
const MAX_TEXT_BYTES: usize = 1 << 30;

/// The profile in a file that is not compressed, or no longer. Its counts are in microseconds, unless it is of the CPU.
pub fn read(bytes: &[u8]) -> Result<Profile, String> {
    let file = proto::Profile::decode(bytes).map_err(|error| error.to_string())?;
    let mut reader = Reader { file: &file, text_bytes: 0 };
    let mut column = None;
    for (index, each) in file.sample_types.iter().enumerate() {
        if reader.text(each.unit)? == "nanoseconds" {
            column = Some((index, reader.text(each.name)?));
        }
    }
    let (column, measure) = column.ok_or("none of its values is a time")?;

    let mut profile = Profile {
        start_nanos: file.time_nanos,
        duration_nanos: file.duration_nanos,
        period_nanos: file.period,
        event: Event::Wall,
        files: file.mappings.iter().map(|mapping| reader.binary(mapping)).collect::<Result<_, _>>()?,
        locations: reader.locations()?,
        ..Profile::default()
    };
    let locations: HashMap<u64, usize> = file.locations.iter().map(|location| location.id).zip(0..).collect();
    for sample in &file.samples {
        let mut labels = reader.labels(sample)?;
        let state = labels.remove(key::THREAD_STATE);
        let stack: Option<_> = sample.locations.iter().map(|id| locations.get(id).copied()).collect();
        profile.samples.push(Sample {
            process: profile.processes.len(),
            thread: labels.remove(key::THREAD_NAME).unwrap_or_default(),
            state: State::ALL.into_iter().find(|each| Some(each.words()) == state.as_deref()).unwrap_or_default(),
            stack: stack.ok_or("a sample has a location that does not exist")?,
            count: sample.values.get(column).ok_or("a sample lacks a value")? / 1000,
            ..Sample::default()
        });
        profile.processes.push(labels);
    }
    // Each sample has a process of its own so far.
    let mut merger = Merger::default();
    merger.add(&profile);
    Ok(merger.finish().as_event(match measure.as_str() {
        "cpu" if file.period > 0 => Event::Cpu,
        "off_cpu" => Event::OffCpu,
        _ => Event::Wall,
    }))
}

struct Reader<'a> {
    file: &'a proto::Profile,
    text_bytes: usize,
}

impl Reader<'_> {
    fn text(&mut self, index: u64) -> Result<String, &'static str> {
        let text = self.file.strings.get(index as usize).ok_or("it refers to a string that does not exist")?;
        self.text_bytes += size_of::<String>() + text.len();
        if self.text_bytes > MAX_TEXT_BYTES { Err("its names come to more than 1 GiB") } else { Ok(text.clone()) }
    }

    fn binary(&mut self, mapping: &proto::Mapping) -> Result<File, &'static str> {
        Ok(File { path: self.text(mapping.path)?, build_id: self.text(mapping.build_id)?, ..File::default() })
    }

    fn labels(&mut self, sample: &proto::Sample) -> Result<Attributes, &'static str> {
        sample.labels.iter().map(|label| Ok((self.text(label.key)?, self.text(label.text)?))).collect()
    }

    fn locations(&mut self) -> Result<Vec<Location>, &'static str> {
        let mappings: HashMap<u64, usize> = self.file.mappings.iter().map(|mapping| mapping.id).zip(0..).collect();
        let functions: HashMap<_, _> = self.file.functions.iter().map(|function| (function.id, function)).collect();
        let mut locations = Vec::new();
        for location in &self.file.locations {
            let mut lines = Vec::new();
            for line in &location.lines {
                let function = functions.get(&line.function).ok_or("a location has a function that does not exist")?;
                let number = line.number.try_into().unwrap_or(0);
                lines.push(Line { function: self.text(function.name)?, file: self.text(function.file)?, line: number });
            }
            let file = mappings.get(&location.mapping).copied();
            locations.push(Location {
                kind: kind_of(location.address, &lines),
                file,
                address: location.address,
                lines,
            });
        }
        Ok(locations)
    }
}

fn kind_of(address: u64, lines: &[Line]) -> Kind {
    if address >= FIRST_KERNEL_ADDRESS {
        return Kind::Kernel;
    }
    if lines.iter().any(|line| marker::is_remark(&line.function)) {
        return Kind::Marker;
    }
    let source = lines.last().map_or("", |line| &line.file);
    let known = KINDS_BY_ENDING.iter().find(|(endings, _)| endings.iter().any(|ending| source.ends_with(ending)));
    known.map_or(Kind::Native, |(_, kind)| *kind)
}

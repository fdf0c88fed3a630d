//! Gives an aggregate's frames their names.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use binnacle_profile::{Kind, Line, Location, Profile, Sample};
use indexmap::IndexMap;

use super::{Aggregate, KernelSymbols, Same, Site};
use crate::binary::Binary;

/// Addresses are named so many at a time, which bounds what is read before it is known to have room.
const CHUNK: usize = 8192;
/// For all perf maps of one profile, for each 16 MiB that it may take.
const MAP_TIME: Duration = Duration::from_secs(3);

/// Reads debug information, which is too large and too intricate to be parsed safely in this process.
pub trait Dwarf: Send {
    /// For each address, inlined functions first. It may answer only the first ones, or none; the rest are asked again.
    fn lines(&mut self, file: &File, addresses: &[u64]) -> Vec<Vec<Line>>;
}

pub struct Namer {
    dwarf: Box<dyn Dwarf>,
    kernel: Option<KernelSymbols>,
}

/// The bytes that the names from one file may still take. Past them, frames keep their file and address.
struct Room(usize);

impl Room {
    fn admit(&mut self, lines: Vec<Line>) -> Vec<Line> {
        self.0 = self.0.saturating_sub(lines.iter().map(|line| line.function.len() + line.file.len()).sum());
        if self.0 > 0 { lines } else { Vec::new() }
    }
}

impl Namer {
    pub fn new(dwarf: Box<dyn Dwarf>) -> Self {
        Self { dwarf, kernel: None }
    }

    pub fn name(&mut self, aggregate: Aggregate) -> Profile {
        let mut profile = Profile::default();
        let mut in_files: IndexMap<_, Vec<usize>> = IndexMap::new();
        let mut in_maps: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (index, site) in aggregate.sites.iter().enumerate() {
            let (kind, address, line) = match site {
                Site::Kernel(address) => (Kind::Kernel, *address, self.kernel_line(*address)),
                Site::File(binary, address, _) => {
                    in_files.entry(binary).or_default().push(index);
                    (Kind::Native, *address, None)
                }
                Site::Generated(map, address) => {
                    in_maps.entry(map).or_default().push(index);
                    (map.0.kind, *address, None)
                }
                Site::Unknown(address) => (Kind::Native, *address, None),
                Site::Python(Same(code), line) => {
                    (Kind::Cpython, 0, Some(Line { function: code.name.clone(), file: code.file.clone(), line: *line }))
                }
                Site::Marker(text) => (Kind::Marker, 0, Some(Line::named(*text))),
            };
            profile.locations.push(Location { kind, file: None, address, lines: Vec::from_iter(line) });
        }
        // Each file has its share, by its number of frames, so that one with huge names costs only its own.
        let share = 2 * aggregate.most_bytes / aggregate.sites.len().max(1);
        for (Same(binary), indexes) in in_files {
            let room = Room(share * indexes.len());
            indexes.iter().for_each(|index| profile.locations[*index].file = Some(profile.files.len()));
            profile.files.push(binary.describe());
            // A fault in a parser costs this file's names.
            drop(catch_unwind(AssertUnwindSafe(|| self.name_file(binary, indexes, room, &mut profile.locations))));
        }
        for (site, location) in aggregate.sites.iter().zip(&mut profile.locations) {
            if matches!(site, Site::File(_, _, true)) {
                location.lines.drain(..location.lines.len().saturating_sub(1));
            }
        }
        let (began, map_time) = (Instant::now(), MAP_TIME * (aggregate.most_bytes >> 24).max(1) as u32);
        for (Same(map), indexes) in in_maps.into_iter().take_while(|_| began.elapsed() < map_time) {
            let mut room = Room(share * indexes.len());
            for indexes in indexes.chunks(CHUNK) {
                let lines = map.lines(&Vec::from_iter(indexes.iter().map(|index| profile.locations[*index].address)));
                indexes
                    .iter()
                    .zip(lines)
                    .for_each(|(index, line)| profile.locations[*index].lines = room.admit(Vec::from_iter(line)));
            }
        }
        profile.processes = aggregate.processes.iter().map(|process| process.0.all_attributes()).collect();
        for (key, count) in aggregate.counts {
            let stack = key.stack.iter().map(|index| *index as usize).collect();
            profile.samples.push(Sample { process: key.process as usize, thread: key.thread, stack, count });
        }
        profile
    }

    fn kernel_line(&mut self, address: u64) -> Option<Line> {
        self.kernel.take_if(|symbols| symbols.is_stale_for(address));
        self.kernel.get_or_insert_with(KernelSymbols::read).name(address).map(Line::named)
    }

    fn name_file(&mut self, binary: &Binary, mut indexes: Vec<usize>, mut room: Room, locations: &mut [Location]) {
        indexes.retain(|index| {
            let location = &mut locations[*index];
            let lines = (room.0 > 0).then(|| binary.go_lines(location.address)).flatten();
            lines.map(|lines| (location.kind, location.lines) = (Kind::Go, room.admit(lines))).is_none()
        });
        for indexes in indexes.chunks(CHUNK) {
            if room.0 == 0 {
                break;
            }
            let addresses: Vec<u64> = indexes.iter().map(|index| locations[*index].address).collect();
            let lines = binary.lines(&addresses, |file, addresses| self.dwarf.lines(file, addresses));
            indexes.iter().zip(lines).for_each(|(index, lines)| locations[*index].lines = room.admit(lines));
        }
    }
}

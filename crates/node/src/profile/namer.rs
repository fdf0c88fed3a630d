//! Gives an aggregate's frames their names.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use binnacle_profile::{Kind, Line, Location, Profile, Sample};
use indexmap::IndexMap;

use super::{Aggregate, KernelSymbols, Same, Site};
use crate::binary::Binary;

/// Reads debug information, which is too large and too intricate to be parsed safely in this process.
pub trait Dwarf: Send {
    /// For each address, inlined functions first. It may answer only the first ones, or none; the rest are asked again.
    fn lines(&mut self, file: &File, addresses: &[u64]) -> Vec<Vec<Line>>;
}

pub struct Namer {
    dwarf: Box<dyn Dwarf>,
    kernel: Option<KernelSymbols>,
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
        for (Same(binary), indexes) in in_files {
            indexes.iter().for_each(|index| profile.locations[*index].file = Some(profile.files.len()));
            profile.files.push(binary.describe());
            // A fault in a parser costs this file's names.
            drop(catch_unwind(AssertUnwindSafe(|| self.name_file(binary, indexes, &mut profile.locations))));
        }
        for (site, location) in aggregate.sites.iter().zip(&mut profile.locations) {
            if matches!(site, Site::File(_, _, true)) {
                location.lines.drain(..location.lines.len().saturating_sub(1));
            }
        }
        for (Same(map), indexes) in in_maps {
            let lines = map.lines(&Vec::from_iter(indexes.iter().map(|index| profile.locations[*index].address)));
            indexes.into_iter().zip(lines).for_each(|(index, line)| profile.locations[index].lines.extend(line));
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

    fn name_file(&mut self, binary: &Binary, mut indexes: Vec<usize>, locations: &mut [Location]) {
        indexes.retain(|index| {
            let location = &mut locations[*index];
            binary.go_lines(location.address).map(|lines| (location.kind, location.lines) = (Kind::Go, lines)).is_none()
        });
        let addresses: Vec<u64> = indexes.iter().map(|index| locations[*index].address).collect();
        let lines = binary.lines(&addresses, |file, addresses| self.dwarf.lines(file, addresses));
        indexes.into_iter().zip(lines).for_each(|(index, lines)| locations[index].lines = lines);
    }
}

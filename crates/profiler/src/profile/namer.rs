//! Gives an aggregate's frames their names.

use std::collections::HashMap;
use std::fs::File;
use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use binnacle_profile::{Kind, Line, Location, Profile, Sample};

use super::aggregate::{Name, Unnamed};
use super::{Aggregate, KernelSymbols, Same, Site};
use crate::binary::Binary;
use crate::lock;
use crate::process::perf_map::PerfMap;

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
    /// For programs that have ended. It has a budget of its own, which a stream of short ones may use up.
    dwarf_at_exit: Box<dyn Dwarf>,
    kernel: Option<KernelSymbols>,
}

/// The bytes that the names from one file may still take. Past them, frames keep their file and address.
struct Room(usize);

impl Room {
    fn admit(&mut self, lines: Vec<Line>) -> Vec<Line> {
        self.0 = self.0.saturating_sub(Name::bytes(&lines));
        if self.0 > 0 { lines } else { Vec::new() }
    }
}

impl Namer {
    pub fn new(dwarf: Box<dyn Dwarf>, dwarf_at_exit: Box<dyn Dwarf>) -> Self {
        Self { dwarf, dwarf_at_exit, kernel: None }
    }

    /// Gives the profile, with its samples' times still on the monotonic clock.
    pub fn name(&mut self, mut aggregate: Aggregate) -> Profile {
        let share = aggregate.final_share();
        for (Same(binary), unnamed) in &aggregate.in_files {
            aggregate.names.extend(names_in_file(&mut *self.dwarf, binary, unnamed, share));
        }
        let deadline = map_deadline(&aggregate);
        for (Same(map), unnamed) in aggregate.in_maps.iter().take_while(|_| Instant::now() < deadline) {
            aggregate.names.extend(names_in_map(map, unnamed, share));
        }
        let mut profile = Profile::default();
        for (index, site) in aggregate.sites.iter().enumerate() {
            let mut location = self.location(site, &aggregate);
            if let Some(name) = aggregate.names.remove(&index) {
                (location.kind, location.lines) = (name.kind, name.lines);
            }
            if matches!(site, Site::File(_, _, true)) {
                location.lines.drain(..location.lines.len().saturating_sub(1));
            }
            profile.locations.push(location);
        }
        profile.files = aggregate.in_files.keys().map(|binary| binary.0.describe()).collect();
        profile.processes = aggregate.processes.iter().map(|process| process.0.all_attributes()).collect();
        for (key, hits) in aggregate.hits {
            profile.samples.push(Sample {
                process: key.process as usize,
                thread: key.thread,
                stack: key.stack.iter().map(|index| *index as usize).collect(),
                count: hits.count,
                times: hits.times,
            });
        }
        profile
    }

    /// Reads the names that the aggregate needs from a binary, and takes its descriptors if it is still unused.
    ///
    /// Closing the last descriptor of an unmounted filesystem waits for its disk, so the caller does that under no lock.
    #[must_use]
    pub fn release_binary(&mut self, binary: &Arc<Binary>, aggregate: &Mutex<Aggregate>) -> Vec<Arc<File>> {
        let key = Same(binary.clone());
        let unnamed = lock(aggregate).in_files.get_mut(&key).map(take).unwrap_or_default();
        let share = lock(aggregate).early_share();
        let names = names_in_file(&mut *self.dwarf_at_exit, binary, &unnamed, share);
        lock(aggregate).keep_names(names);
        // Another process may have come and gone meanwhile. Then the next call closes the file.
        binary.close_if_unused(|| lock(aggregate).in_files.get(&key).is_none_or(Vec::is_empty))
    }

    /// The same for the perf maps of all processes that have ended.
    #[must_use]
    pub fn release_maps(&mut self, aggregate: &Mutex<Aggregate>) -> Vec<Arc<File>> {
        let mut descriptors = Vec::new();
        let deadline = map_deadline(&lock(aggregate));
        let ended: Vec<Arc<PerfMap>> =
            lock(aggregate).in_maps.keys().map(|map| map.0.clone()).filter(|map| map.is_open_and_unused()).collect();
        for map in ended.iter().take_while(|_| Instant::now() < deadline) {
            let unnamed = lock(aggregate).in_maps.get_mut(&Same(map.clone())).map(take).unwrap_or_default();
            let share = lock(aggregate).early_share();
            let names = names_in_map(map, &unnamed, share);
            lock(aggregate).keep_names(names);
            descriptors.extend(map.close());
        }
        descriptors
    }

    /// A site's location, with its name unless that is in a file.
    fn location(&mut self, site: &Site, aggregate: &Aggregate) -> Location {
        let (kind, address, line) = match site {
            Site::Kernel(address) => (Kind::Kernel, *address, self.kernel_line(*address)),
            Site::File(_, address, _) | Site::Unknown(address) => (Kind::Native, *address, None),
            Site::Generated(Same(map), address) => (map.kind, *address, None),
            Site::Python(Same(code), line) => {
                (Kind::Cpython, 0, Some(Line { function: code.name.clone(), file: code.file.clone(), line: *line }))
            }
            Site::Marker(text) => (Kind::Marker, 0, Some(Line::named(*text))),
        };
        let file = if let Site::File(binary, ..) = site { aggregate.in_files.get_index_of(binary) } else { None };
        Location { kind, file, address, lines: Vec::from_iter(line) }
    }

    fn kernel_line(&mut self, address: u64) -> Option<Line> {
        self.kernel.take_if(|symbols| symbols.is_stale_for(address));
        self.kernel.get_or_insert_with(KernelSymbols::read).name(address).map(Line::named)
    }
}

/// The names by site. On average each may take `share` bytes.
fn names_in_file(dwarf: &mut dyn Dwarf, binary: &Binary, unnamed: &[Unnamed], share: usize) -> HashMap<usize, Name> {
    let (mut names, mut room) = (HashMap::new(), Room(share * unnamed.len()));
    let read = || {
        let mut native = Vec::new();
        for each in unnamed {
            if room.0 == 0 {
                return;
            }
            match binary.go_lines(each.address) {
                Some(lines) => drop(names.insert(each.site, Name { kind: Kind::Go, lines: room.admit(lines) })),
                None => native.push(each),
            }
        }
        for chunk in native.chunks(CHUNK) {
            if room.0 == 0 {
                return;
            }
            let addresses: Vec<u64> = chunk.iter().map(|each| each.address).collect();
            let found = binary.lines(&addresses, |file, addresses| dwarf.lines(file, addresses));
            for (each, lines) in chunk.iter().zip(found) {
                names.insert(each.site, Name { kind: Kind::Native, lines: room.admit(lines) });
            }
        }
    };
    // A fault in a parser costs this file's names.
    drop(catch_unwind(AssertUnwindSafe(read)));
    names
}

/// When to stop reading perf maps, if that starts now.
fn map_deadline(aggregate: &Aggregate) -> Instant {
    Instant::now() + MAP_TIME * (aggregate.most_bytes >> 24).max(1) as u32
}

/// The names by site. On average each may take `share` bytes.
fn names_in_map(map: &PerfMap, unnamed: &[Unnamed], share: usize) -> HashMap<usize, Name> {
    let (mut names, mut room) = (HashMap::new(), Room(share * unnamed.len()));
    for chunk in unnamed.chunks(CHUNK) {
        let addresses: Vec<u64> = chunk.iter().map(|each| each.address).collect();
        for (each, line) in chunk.iter().zip(map.lines(&addresses)) {
            names.insert(each.site, Name { kind: map.kind, lines: room.admit(Vec::from_iter(line)) });
        }
    }
    names
}

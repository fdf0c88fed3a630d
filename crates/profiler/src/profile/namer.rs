//! Gives an aggregate's sites their names.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use binnacle_profile::{Kind, Line, Location, Profile, Sample, State};

use super::aggregate::{Aggregate, Name, Names, PendingSite, text_bytes};
use super::kernel::KernelNames;
use super::site::Site;
use crate::binary::Binary;
use crate::process::perf_map::{MapBudgets, PerfMap};

/// Addresses are named so many at a time, which bounds what is read before it is known to have room.
const CHUNK: usize = 8192;
/// All perf maps of one profile get this much time, for each so many bytes that the profile may take.
const MAP_TIME: Duration = Duration::from_secs(3);
const MAP_TIME_BYTES: usize = 16 << 20;

/// A reader of debug information, which is too large and too intricate to be parsed safely in this process.
pub trait Dwarf: Send {
    /// The longest that it works on one file.
    fn time_limit(&self) -> Duration;

    /// The lines of each address, inlined functions first. It may answer only the first ones; the rest are asked again.
    fn lines(&mut self, file: &File, addresses: &[u64]) -> Vec<Vec<Line>>;
}

/// What names the frames of one series of profiles.
pub struct Namer {
    dwarf: Box<dyn Dwarf>,
    dwarf_at_exit: Box<dyn Dwarf>,
    map_budgets: MapBudgets,
    kernel: Box<dyn KernelNames>,
}

impl Namer {
    /// A namer with two readers. Programs that have ended get the second, since a stream of them may use up its budget.
    pub fn new(dwarf: Box<dyn Dwarf>, dwarf_at_exit: Box<dyn Dwarf>, kernel: Box<dyn KernelNames>) -> Self {
        Self { dwarf, dwarf_at_exit, map_budgets: MapBudgets::default(), kernel }
    }

    /// Makes the profile. Its samples' times are still on the monotonic clock.
    pub(super) fn name(&mut self, mut aggregate: Aggregate) -> Profile {
        let share = aggregate.final_share();
        for (binary, pending) in &aggregate.binaries {
            aggregate.names.extend(names_in_binary(&mut *self.dwarf, binary, pending, share));
        }
        let deadline = map_deadline(aggregate.max_bytes);
        for (map, pending) in aggregate.maps.iter().take_while(|_| Instant::now() < deadline) {
            aggregate.names.extend(self.names_in_map(map, pending, share));
        }

        let mut profile = Profile::default();
        for (index, site) in aggregate.sites.iter().enumerate() {
            let name = aggregate.names.remove(&index);
            profile.locations.push(self.location(site, name, &aggregate));
        }
        profile.files = aggregate.binaries.keys().map(|binary| binary.describe()).collect();
        profile.processes = aggregate.processes.iter().map(|process| process.all_attributes()).collect();
        for (key, tally) in aggregate.stacks {
            let mut stack = Vec::from_iter(key.sites.iter().map(|index| *index as usize));
            if key.state != State::Running {
                drop_own_hook(&mut stack, &profile.locations);
            }
            profile.samples.push(Sample {
                process: key.process as usize,
                thread: key.thread,
                labels: key.labels,
                state: key.state,
                stack,
                count: tally.count,
                times: tally.times,
                values: tally.values,
            });
        }
        profile
    }

    /// The names of sites in a binary whose last process has ended. On average each may take `share` bytes.
    pub(super) fn names_at_exit(&mut self, binary: &Binary, pending: &[PendingSite], share: usize) -> Names {
        names_in_binary(&mut *self.dwarf_at_exit, binary, pending, share)
    }

    /// The names of sites in a perf map. On average each may take `share` bytes.
    pub(super) fn names_in_map(&mut self, map: &PerfMap, pending: &[PendingSite], share: usize) -> Names {
        let mut found = BoundedNames::new(pending, share);
        for chunk in pending.chunks(CHUNK) {
            let addresses: Vec<u64> = chunk.iter().map(|site| site.address).collect();
            for (site, line) in chunk.iter().zip(map.lines(&addresses, &mut self.map_budgets)) {
                found.add(site, map.kind, Vec::from_iter(line));
            }
        }
        found.names
    }

    /// A site's location. `name` is what its binary or perf map said, if it has one and that was asked.
    fn location(&mut self, site: &Site, name: Option<Name>, aggregate: &Aggregate) -> Location {
        let without_file = |kind, address, lines| Location { kind, file: None, address, lines };
        match site {
            Site::File { binary, address, hosts_interpreter } => {
                let Name { kind, mut lines } = name.unwrap_or(Name { kind: Kind::Native, lines: Vec::new() });
                if *hosts_interpreter {
                    // Only the outermost function stays.
                    lines.drain(..lines.len().saturating_sub(1));
                }
                Location { kind, file: aggregate.binaries.get_index_of(binary), address: *address, lines }
            }
            Site::Generated { map, address, fallback } => {
                match (name.map(|name| name.lines).unwrap_or_default(), fallback) {
                    (lines, Some(fallback)) if lines.is_empty() => {
                        without_file(fallback.kind, *address, vec![Line::named(&fallback.name)])
                    }
                    (lines, _) => without_file(map.kind, *address, lines),
                }
            }
            Site::Kernel(address) => {
                without_file(Kind::Kernel, *address, Vec::from_iter(self.kernel.name(*address).map(Line::named)))
            }
            Site::Unknown(address) => without_file(Kind::Native, *address, Vec::new()),
            Site::Interpreted { function, line } => {
                let line = Line { function: function.name.clone(), file: function.file.clone(), line: *line };
                without_file(function.kind, 0, vec![line])
            }
            Site::Marker(text) => without_file(Kind::Marker, 0, vec![Line::named(*text)]),
        }
    }
}

/// A wait is sampled from within the scheduler, so its stack ends in the frames that lead to the BPF program.
fn drop_own_hook(stack: &mut Vec<usize>, locations: &[Location]) {
    let mut in_kernel =
        stack.iter().map(|index| &locations[*index]).take_while(|location| location.kind == Kind::Kernel);
    let scheduler = in_kernel.position(|location| location.lines.iter().any(|line| line.function == "__schedule"));
    stack.drain(..scheduler.unwrap_or(0));
}

/// The names from one file, within a bound on their text. Past it, frames keep only their file and address.
struct BoundedNames {
    names: Names,
    bytes_left: usize,
}

impl BoundedNames {
    fn new(pending: &[PendingSite], share: usize) -> Self {
        Self { names: Names::new(), bytes_left: share * pending.len() }
    }

    fn is_full(&self) -> bool {
        self.bytes_left == 0
    }

    fn add(&mut self, pending: &PendingSite, kind: Kind, lines: Vec<Line>) {
        self.bytes_left = self.bytes_left.saturating_sub(text_bytes(&lines));
        let lines = if self.is_full() { Vec::new() } else { lines };
        self.names.insert(pending.site, Name { kind, lines });
    }
}

fn names_in_binary(dwarf: &mut dyn Dwarf, binary: &Binary, pending: &[PendingSite], share: usize) -> Names {
    let mut found = BoundedNames::new(pending, share);
    // A fault in a parser costs only the rest of this file's names.
    drop(catch_unwind(AssertUnwindSafe(|| read_binary(dwarf, binary, pending, &mut found))));
    found.names
}

fn read_binary(dwarf: &mut dyn Dwarf, binary: &Binary, pending: &[PendingSite], found: &mut BoundedNames) {
    let mut native = Vec::new();
    for site in pending {
        if found.is_full() {
            return;
        }
        match binary.go_lines(site.address) {
            Some(lines) => found.add(site, Kind::Go, lines),
            None => native.push(site),
        }
    }
    for chunk in native.chunks(CHUNK) {
        if found.is_full() {
            return;
        }
        let addresses: Vec<u64> = chunk.iter().map(|site| site.address).collect();
        let answers = binary.lines(&addresses, dwarf.time_limit(), |file, addresses| dwarf.lines(file, addresses));
        for (site, lines) in chunk.iter().zip(answers) {
            found.add(site, Kind::Native, lines);
        }
    }
}

/// When to stop reading the perf maps of a profile with this bound, if that starts now.
pub(super) fn map_deadline(max_bytes: usize) -> Instant {
    Instant::now() + MAP_TIME * (max_bytes / MAP_TIME_BYTES).max(1) as u32
}

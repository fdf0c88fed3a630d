//! The stacks of one profile, counted and still without their names.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_profile::marker::OVERFLOW;
use binnacle_profile::{Attributes, Kind, Line, State};
use indexmap::{IndexMap, IndexSet};

use super::site::{ByAddress, Site};
use super::trace::Trace;
use crate::binary::Binary;
use crate::process::Process;
use crate::process::perf_map::PerfMap;
use crate::sample::Spent;

/// What a site, a process, a stack and a label count as. That is roughly what they take once they are named.
const SITE_BYTES: usize = 256;
const PROCESS_BYTES: usize = 1024;
const STACK_BYTES: usize = 128;
const LABEL_BYTES: usize = 768;

/// One unwound sample, to be counted.
pub struct Hit<'a> {
    /// Its process.
    pub process: &'a Arc<Process>,
    /// Its thread's name.
    pub thread: &'a str,
    /// Its goroutine's labels.
    pub labels: &'a Attributes,
    /// Its frames.
    pub trace: Trace,
    /// What it adds to the counts of its stack.
    pub spent: Spent,
    /// When it was taken. Samples of one stack that follow each other with the same time share an entry.
    pub time: u64,
}

/// What samples must share to be counted together. The numbers are indexes into the aggregate's sets.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct StackKey {
    pub process: u32,
    pub thread: String,
    pub labels: Attributes,
    pub state: State,
    pub sites: Box<[u32]>,
}

/// The samples that had one stack.
#[derive(Default)]
pub(super) struct Tally {
    pub count: u64,
    pub times: Vec<u64>,
    /// The value at each time.
    pub values: Vec<u64>,
}

impl Tally {
    /// Counts a sample, and gives the number of bytes that this took.
    fn add(&mut self, time: u64, value: u64) -> usize {
        self.count += value;
        if self.times.last() == Some(&time)
            && let Some(last) = self.values.last_mut()
        {
            *last += value;
            return 0;
        }
        self.times.push(time);
        self.values.push(value);
        size_of_val(&time) + size_of_val(&value)
    }
}

/// A site whose name is still to be read from its file.
pub(super) struct PendingSite {
    /// An index into the aggregate's sites.
    pub site: usize,
    pub address: u64,
}

/// What a file said of a site.
pub(super) struct Name {
    pub kind: Kind,
    pub lines: Vec<Line>,
}

/// Names by the index of their site.
pub(super) type Names = HashMap<usize, Name>;

/// The bytes of text in some lines.
pub(super) fn text_bytes(lines: &[Line]) -> usize {
    lines.iter().map(|line| line.function.len() + line.file.len()).sum()
}

/// Counted stacks, within a bound on their memory.
#[derive(Default)]
pub(super) struct Aggregate {
    pub sites: IndexSet<Site>,
    pub processes: IndexSet<ByAddress<Process>>,
    pub stacks: HashMap<StackKey, Tally>,
    /// Every binary that has a site, with those of its sites that are not named yet.
    pub binaries: IndexMap<ByAddress<Binary>, Vec<PendingSite>>,
    /// The same for perf maps.
    pub maps: IndexMap<ByAddress<PerfMap>, Vec<PendingSite>>,
    /// Until the profile is taken, this has only the names from files that were closed.
    pub names: Names,
    pub max_bytes: usize,
    name_bytes: usize,
    bytes: usize,
}

impl Aggregate {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, ..Self::default() }
    }

    /// Counts a sample. False if there is no room for it.
    ///
    /// Past its bound, the aggregate counts new stacks under one marker for each process. A quarter past it, it takes
    /// nothing more.
    pub fn add(&mut self, hit: Hit<'_>) -> bool {
        if self.bytes > self.max_bytes + self.max_bytes / 4 {
            return false;
        }
        let is_full = self.bytes > self.max_bytes;
        let process = self.intern_process(ByAddress::of(hit.process));
        let sites: Option<Box<[u32]>> = if is_full {
            hit.trace.sites.iter().map(|site| Some(self.sites.get_index_of(site)? as u32)).collect()
        } else {
            Some(hit.trace.sites.into_iter().map(|site| self.intern_site(site)).collect())
        };
        for (state, value) in hit.spent.by_state() {
            let key_of =
                |sites| StackKey { process, thread: hit.thread.into(), labels: hit.labels.clone(), state, sites };
            let key = sites.clone().map(key_of).filter(|key| !is_full || self.stacks.contains_key(key));
            let key = key.unwrap_or_else(|| self.overflow_key(process, state));
            let key_bytes = STACK_BYTES + size_of_val(&key.sites[..]) + key.labels.len() * LABEL_BYTES;
            let tally = self.stacks.entry(key).or_insert_with(|| {
                self.bytes += key_bytes;
                Tally::default()
            });
            self.bytes += tally.add(hit.time, value);
        }
        true
    }

    fn overflow_key(&mut self, process: u32, state: State) -> StackKey {
        let sites = [self.intern_site(Site::Marker(OVERFLOW))].into();
        StackKey { process, thread: String::new(), labels: Attributes::new(), state, sites }
    }

    fn intern_process(&mut self, process: ByAddress<Process>) -> u32 {
        let (index, is_new) = self.processes.insert_full(process);
        if is_new {
            self.bytes += PROCESS_BYTES;
        }
        index as u32
    }

    fn intern_site(&mut self, site: Site) -> u32 {
        let (index, is_new) = self.sites.insert_full(site);
        if is_new {
            self.bytes += SITE_BYTES;
            let pending = |address: &u64| PendingSite { site: index, address: *address };
            match &self.sites[index] {
                Site::File { binary, address, .. } => {
                    self.binaries.entry(ByAddress::of(binary)).or_default().push(pending(address));
                }
                Site::Generated { map, address, .. } => {
                    self.maps.entry(ByAddress::of(map)).or_default().push(pending(address))
                }
                Site::Interpreted { function, .. } => self.bytes += function.name.len() + function.file.len(),
                Site::Kernel(_) | Site::Unknown(_) | Site::Marker(_) => {}
            }
        }
        index as u32
    }

    /// The bytes that the name of one site may take on average, when the profile is taken.
    ///
    /// Each file has its share, by its number of sites, so that one with huge names costs only its own.
    pub fn final_share(&self) -> usize {
        2 * self.max_bytes / self.sites.len().max(1)
    }

    /// The same before then. More sites may come, so it is a share of what is left, and no less than in a full profile.
    pub fn early_share(&self) -> usize {
        let left = self.max_bytes.saturating_sub(self.name_bytes);
        (left / 2 / self.sites.len().max(1)).max(2 * SITE_BYTES)
    }

    /// Keeps names that were read before the profile is taken.
    pub fn keep_names(&mut self, names: Names) {
        self.name_bytes += names.values().map(|name| text_bytes(&name.lines)).sum::<usize>();
        self.names.extend(names);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    static NO_LABELS: Attributes = Attributes::new();

    fn hit(process: &Arc<Process>, address: u64, time: u64) -> Hit<'_> {
        let trace = Trace { sites: vec![Site::Unknown(address)] };
        Hit { process, thread: "t", labels: &NO_LABELS, trace, spent: Spent::TICK, time }
    }

    #[test]
    fn a_stack_has_a_count_for_each_state_and_an_entry_for_each_time() {
        let (mut aggregate, process) = (Aggregate::new(4096), Arc::default());
        for (time, blocked, waiting) in [(1, 2, 0), (1, 5, 3), (2, 4, 0)] {
            assert!(aggregate.add(Hit { spent: Spent { running: 0, blocked, waiting }, ..hit(&process, 1, time) }));
        }
        let mut tallies =
            Vec::from_iter(aggregate.stacks.iter().map(|(key, tally)| (key.state, tally.count, &tally.values[..])));
        tallies.sort();
        assert_eq!(tallies, [(State::Blocked, 11, &[7, 4][..]), (State::Waiting, 3, &[3])]);
    }

    #[test]
    fn a_full_aggregate_loses_stacks_and_keeps_counts() {
        let (mut aggregate, process) = (Aggregate::new(4096), Arc::default());
        assert!((0..1000).all(|address| aggregate.add(hit(&process, address, 0))));
        assert_eq!(aggregate.stacks.values().map(|tally| tally.count).sum::<u64>(), 1000);
        assert!(aggregate.sites.len() < 20 && aggregate.sites.contains(&Site::Marker(OVERFLOW)));
    }

    #[test]
    fn times_are_bounded_and_every_counted_sample_has_one() {
        let (mut aggregate, process) = (Aggregate::new(4096), Arc::default());
        let kept = (0..1000).filter(|time| aggregate.add(hit(&process, 0, *time))).count();
        let tally = aggregate.stacks.values().next().unwrap();
        assert!((200..320).contains(&kept), "{kept}");
        assert_eq!((tally.count as usize, tally.times.len()), (kept, kept));
    }
}

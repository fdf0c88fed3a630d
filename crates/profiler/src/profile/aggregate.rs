//! The stacks of one profile, counted and still without their names.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_profile::marker::OVERFLOW;
use binnacle_profile::{Attributes, Kind, Line};
use indexmap::{IndexMap, IndexSet};

use super::site::{ByAddress, Site};
use super::trace::Trace;
use crate::binary::Binary;
use crate::process::Process;
use crate::process::perf_map::PerfMap;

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
    /// What it adds to the count of its stack.
    pub value: u64,
    /// When it was taken, if that is to be kept.
    pub time: Option<u64>,
}

/// What samples must share to be counted together. The numbers are indexes into the aggregate's sets.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct StackKey {
    pub process: u32,
    pub thread: String,
    pub labels: Attributes,
    pub sites: Box<[u32]>,
}

/// The samples that had one stack.
#[derive(Default)]
pub(super) struct Tally {
    pub count: u64,
    pub times: Vec<u64>,
    /// The value at each time. It stays empty while all are 1, as those of the CPU's samples are.
    pub values: Vec<u64>,
}

impl Tally {
    /// Keeps a sample's time and value, and gives the number of bytes that this took.
    fn keep(&mut self, time: u64, value: u64) -> usize {
        let values_before = self.values.len();
        if value != 1 || !self.values.is_empty() {
            self.values.resize(self.times.len(), 1);
            self.values.push(value);
        }
        self.times.push(time);
        size_of_val(&time) + size_of_val(&self.values[values_before..])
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
    /// nothing that needs memory.
    pub fn add(&mut self, hit: Hit<'_>) -> bool {
        let process = ByAddress::of(hit.process);
        let needs_memory = hit.time.is_some() || !self.processes.contains(&process);
        if needs_memory && self.bytes > self.max_bytes + self.max_bytes / 4 {
            return false;
        }
        let is_full = self.bytes > self.max_bytes;
        let process = self.intern_process(process);
        let key = if is_full {
            self.known_key_or_overflow(process, &hit)
        } else {
            let sites = hit.trace.sites.into_iter().map(|site| self.intern_site(site)).collect();
            StackKey { process, thread: hit.thread.into(), labels: hit.labels.clone(), sites }
        };

        let key_bytes = STACK_BYTES + size_of_val(&key.sites[..]) + key.labels.len() * LABEL_BYTES;
        let tally = self.stacks.entry(key).or_insert_with(|| {
            self.bytes += key_bytes;
            Tally::default()
        });
        tally.count += hit.value;
        if let Some(time) = hit.time {
            self.bytes += tally.keep(time, hit.value);
        }
        true
    }

    fn known_key_or_overflow(&mut self, process: u32, hit: &Hit<'_>) -> StackKey {
        let sites: Option<_> = hit.trace.sites.iter().map(|site| Some(self.sites.get_index_of(site)? as u32)).collect();
        match sites.map(|sites| StackKey { process, thread: hit.thread.into(), labels: hit.labels.clone(), sites }) {
            Some(key) if self.stacks.contains_key(&key) => key,
            _ => StackKey {
                process,
                thread: String::new(),
                labels: Attributes::new(),
                sites: [self.intern_site(Site::Marker(OVERFLOW))].into(),
            },
        }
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

    fn hit(process: &Arc<Process>, address: u64, time: Option<u64>) -> Hit<'_> {
        Hit {
            process,
            thread: "t",
            labels: &NO_LABELS,
            trace: Trace { sites: vec![Site::Unknown(address)] },
            value: 1,
            time,
        }
    }

    #[test]
    fn a_stack_counts_the_values_of_its_samples() {
        let (mut aggregate, process) = (Aggregate::new(4096), Arc::default());
        assert!([2, 5].into_iter().all(|value| aggregate.add(Hit { value, ..hit(&process, 1, None) })));
        assert_eq!(Vec::from_iter(aggregate.stacks.values().map(|tally| tally.count)), [7]);
    }

    #[test]
    fn each_time_has_its_value_unless_all_are_one() {
        for (values, kept, bytes) in [([1, 1, 1], &[][..], 24), ([1, 5, 1], &[1, 5, 1], 48)] {
            let mut tally = Tally::default();
            assert_eq!(values.map(|value| tally.keep(0, value)).iter().sum::<usize>(), bytes);
            assert_eq!(tally.values, kept);
        }
    }

    #[test]
    fn a_full_aggregate_loses_stacks_and_keeps_counts() {
        let (mut aggregate, process) = (Aggregate::new(4096), Arc::default());
        assert!((0..1000).all(|address| aggregate.add(hit(&process, address, None))));
        assert_eq!(aggregate.stacks.values().map(|tally| tally.count).sum::<u64>(), 1000);
        assert!(aggregate.sites.len() < 20 && aggregate.sites.contains(&Site::Marker(OVERFLOW)));
    }

    #[test]
    fn times_are_bounded_and_every_counted_sample_has_one() {
        let (mut aggregate, process) = (Aggregate::new(4096), Arc::default());
        let kept = (0..1000).filter(|time| aggregate.add(hit(&process, 0, Some(*time)))).count();
        let tally = aggregate.stacks.values().next().unwrap();
        assert!((400..640).contains(&kept), "{kept}");
        assert_eq!((tally.count as usize, tally.times.len()), (kept, kept));
    }
}

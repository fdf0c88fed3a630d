//! The stacks of one profile, counted and still without their names.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_profile::{Kind, Line};
use indexmap::{IndexMap, IndexSet};

use super::{Same, Site, Trace};
use crate::binary::Binary;
use crate::process::Process;
use crate::process::perf_map::PerfMap;

const OVERFLOW: &str = "[too many stacks]";
/// What a site and a process count as, which is roughly what they take once they are named.
const SITE_BYTES: usize = 256;
const PROCESS_BYTES: usize = 1024;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub process: u32,
    pub thread: String,
    pub stack: Box<[u32]>,
}

/// The samples that had one stack.
#[derive(Default)]
pub(super) struct Hits {
    pub count: u64,
    pub times: Vec<u64>,
}

/// A site whose name is still to be read from its file.
pub(super) struct Unnamed {
    /// An index into the aggregate's sites.
    pub site: usize,
    pub address: u64,
}

/// What a file said of a site.
pub(super) struct Name {
    pub kind: Kind,
    pub lines: Vec<Line>,
}

pub struct Aggregate {
    pub(super) sites: IndexSet<Site>,
    pub(super) processes: IndexSet<Same<Process>>,
    pub(super) hits: HashMap<Key, Hits>,
    /// Every file that has a site, with those of its sites that are not named yet.
    pub(super) in_files: IndexMap<Same<Binary>, Vec<Unnamed>>,
    pub(super) in_maps: IndexMap<Same<PerfMap>, Vec<Unnamed>>,
    /// By site. Until the profile is taken, it has only the names from files that were closed.
    pub(super) names: HashMap<usize, Name>,
    name_bytes: usize,
    bytes: usize,
    pub(super) most_bytes: usize,
}

impl Name {
    pub fn bytes(lines: &[Line]) -> usize {
        lines.iter().map(|line| line.function.len() + line.file.len()).sum()
    }
}

impl Aggregate {
    pub fn new(most_bytes: usize) -> Self {
        Self {
            sites: IndexSet::new(),
            processes: IndexSet::new(),
            hits: HashMap::new(),
            in_files: IndexMap::new(),
            in_maps: IndexMap::new(),
            names: HashMap::new(),
            name_bytes: 0,
            bytes: 0,
            most_bytes,
        }
    }

    /// Counts a sample, and keeps its time if one is given. False if there is no room for it.
    ///
    /// Past its bound, the aggregate counts new stacks under one marker for each process.
    pub fn add(&mut self, process: &Arc<Process>, thread: &str, trace: Trace, time: Option<u64>) -> bool {
        let process = Same(process.clone());
        let is_full = self.bytes > self.most_bytes;
        let needs_room = time.is_some() || !self.processes.contains(&process);
        if needs_room && self.bytes > self.most_bytes + self.most_bytes / 4 {
            return false;
        }
        let (process, is_new) = self.processes.insert_full(process);
        if is_new {
            self.bytes += PROCESS_BYTES;
        }
        let mut key = Key { process: process as u32, thread: thread.into(), stack: Box::default() };
        if is_full {
            let known = |site| self.sites.get_index_of(site).map_or(u32::MAX, |index| index as u32);
            key.stack = trace.0.iter().map(known).collect();
            if !self.hits.contains_key(&key) {
                key.thread.clear();
                key.stack = [self.index_of(Site::Marker(OVERFLOW))].into();
            }
        } else {
            key.stack = trace.0.into_iter().map(|site| self.index_of(site)).collect();
        }
        let key_bytes = size_of_val(&key.stack[..]) + 128;
        let hits = self.hits.entry(key).or_default();
        if hits.count == 0 {
            self.bytes += key_bytes;
        }
        hits.count += 1;
        if let Some(time) = time {
            hits.times.push(time);
            self.bytes += size_of_val(&time);
        }
        true
    }

    /// Adds the site if it is new.
    fn index_of(&mut self, site: Site) -> u32 {
        let (index, is_new) = self.sites.insert_full(site);
        if is_new {
            let site = &self.sites[index];
            self.bytes += if let Site::Python(Same(code), _) = site { code.bytes() } else { SITE_BYTES };
            let unnamed = |address: &u64| Unnamed { site: index, address: *address };
            match site {
                Site::File(Same(binary), address, _) => {
                    self.in_files.entry(Same(binary.clone())).or_default().push(unnamed(address));
                }
                Site::Generated(Same(map), address) => {
                    self.in_maps.entry(Same(map.clone())).or_default().push(unnamed(address));
                }
                _ => {}
            }
        }
        index as u32
    }

    /// The bytes that the name of one site may take on average, when the profile is taken.
    ///
    /// Each file has its share, by its number of sites, so that one with huge names costs only its own.
    pub(super) fn final_share(&self) -> usize {
        2 * self.most_bytes / self.sites.len().max(1)
    }

    /// The same before then. More sites may come, so it is a share of what is left, and no less than in a full profile.
    pub(super) fn early_share(&self) -> usize {
        let left = self.most_bytes.saturating_sub(self.name_bytes);
        (left / 2 / self.sites.len().max(1)).max(2 * SITE_BYTES)
    }

    pub(super) fn keep_names(&mut self, names: HashMap<usize, Name>) {
        self.name_bytes += names.values().map(|name| Name::bytes(&name.lines)).sum::<usize>();
        self.names.extend(names);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_aggregate_loses_stacks_and_keeps_counts() {
        let (mut aggregate, process) = (Aggregate::new(4096), Arc::default());
        assert!((0..1000).all(|address| aggregate.add(&process, "t", Trace(vec![Site::Unknown(address)]), None)));
        assert_eq!(aggregate.hits.values().map(|hits| hits.count).sum::<u64>(), 1000);
        assert!(aggregate.sites.len() < 20 && aggregate.sites.contains(&Site::Marker(OVERFLOW)));
    }

    #[test]
    fn times_are_bounded_and_every_counted_sample_has_one() {
        let (mut aggregate, process) = (Aggregate::new(4096), Arc::default());
        let kept = (0..1000).filter(|time| aggregate.add(&process, "t", Trace::cut_off(), Some(*time))).count();
        let hits = aggregate.hits.values().next().unwrap();
        assert!((400..640).contains(&kept), "{kept}");
        assert_eq!((hits.count as usize, hits.times.len()), (kept, kept));
    }
}

//! One consumer's series of profiles. One thread adds samples while others take profiles and close files.

use std::mem::{replace, take};
use std::sync::Arc;
use std::time::Instant;

use binnacle_profile::Profile;
use parking_lot::{Mutex, MutexGuard};

use super::aggregate::{Aggregate, Hit};
use super::namer::{Namer, map_deadline};
use super::site::ByAddress;
use crate::binary::Binary;
use crate::process::perf_map::PerfMap;

/// The samples since the last profile was taken, and the means to name them.
pub struct Recording {
    /// It is locked only briefly, so that naming never holds up new samples.
    aggregate: Mutex<Aggregate>,
    /// Whoever takes unnamed sites out of the aggregate holds this until they are named.
    namer: Mutex<Namer>,
    max_bytes: usize,
}

/// The samples of one profile, before they are named. No file is closed while this exists.
pub struct Unnamed<'a> {
    aggregate: Aggregate,
    namer: MutexGuard<'a, Namer>,
}

impl Unnamed<'_> {
    /// Makes the profile. Its samples' times are still on the monotonic clock.
    pub fn name(mut self) -> Profile {
        self.namer.name(self.aggregate)
    }
}

impl Recording {
    /// An empty recording, whose stacks may take about `max_bytes` for each profile.
    pub fn new(max_bytes: usize, namer: Namer) -> Self {
        Self { aggregate: Mutex::new(Aggregate::new(max_bytes)), namer: Mutex::new(namer), max_bytes }
    }

    /// Counts a sample. False if the profile has no room for it.
    pub fn add(&self, hit: Hit<'_>) -> bool {
        self.aggregate.lock().add(hit)
    }

    /// Takes the samples so far, and starts the next profile.
    pub fn take(&self) -> Unnamed<'_> {
        let namer = self.namer.lock();
        let aggregate = replace(&mut *self.aggregate.lock(), Aggregate::new(self.max_bytes));
        Unnamed { aggregate, namer }
    }

    /// Reads the names that the next profile needs from a binary, so that the file can be closed.
    pub(super) fn name_sites_in(&self, binary: &Arc<Binary>) {
        let mut namer = self.namer.lock();
        let pending = self.aggregate.lock().binaries.get_mut(&ByAddress::of(binary)).map(take).unwrap_or_default();
        let share = self.aggregate.lock().early_share();
        let names = namer.names_at_exit(binary, &pending, share);
        self.aggregate.lock().keep_names(names);
    }

    /// The same for the perf maps of processes that have ended, as far as there is time. Gives those that it has read.
    pub(super) fn name_sites_in_unused_maps(&self) -> Vec<Arc<PerfMap>> {
        let mut namer = self.namer.lock();
        let deadline = map_deadline(self.max_bytes);
        let unused: Vec<Arc<PerfMap>> = self
            .aggregate
            .lock()
            .maps
            .keys()
            .filter(|map| map.is_open_and_unused())
            .map(|map| Arc::clone(map))
            .collect();
        let mut read = Vec::new();
        for map in unused.into_iter().take_while(|_| Instant::now() < deadline) {
            let pending = self.aggregate.lock().maps.get_mut(&ByAddress::of(&map)).map(take).unwrap_or_default();
            let share = self.aggregate.lock().early_share();
            let names = namer.names_in_map(&map, &pending, share);
            self.aggregate.lock().keep_names(names);
            read.push(map);
        }
        read
    }

    /// Whether it is certain to need no more names from a binary.
    pub(super) fn is_done_with_binary(&self, binary: &Arc<Binary>) -> bool {
        self.is_idle_and(|aggregate| aggregate.binaries.get(&ByAddress::of(binary)).is_none_or(Vec::is_empty))
    }

    /// Whether it is certain to need no more names from a perf map.
    pub(super) fn is_done_with_map(&self, map: &Arc<PerfMap>) -> bool {
        self.is_idle_and(|aggregate| aggregate.maps.get(&ByAddress::of(map)).is_none_or(Vec::is_empty))
    }

    /// A profile that is being named may need any file, so the answer is no until that is over.
    fn is_idle_and(&self, check: impl FnOnce(&Aggregate) -> bool) -> bool {
        let Some(_not_naming) = self.namer.try_lock() else { return false };
        check(&self.aggregate.lock())
    }
}

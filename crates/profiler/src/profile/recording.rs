//! One subscription's series of profiles. One thread adds samples while others take profiles and close files.
//!
//! The rules for its locks are at the top of `closing.rs`.

use std::collections::HashSet;
use std::mem::{replace, take};
use std::sync::Arc;
use std::time::Instant;

use binnacle_profile::Profile;
use indexmap::IndexMap;
use parking_lot::{Mutex, MutexGuard};

use super::aggregate::{Aggregate, Hit, PendingSite};
use super::namer::{Namer, map_deadline};
use super::site::ByAddress;
use crate::binary::Binary;
use crate::process::perf_map::PerfMap;

/// The samples since the last profile was taken, and the means to name them.
pub struct Recording {
    /// It is locked only briefly, so that naming never holds up new samples.
    contents: Mutex<Contents>,
    /// Whoever takes unnamed sites out of the aggregate holds this until they are named.
    namer: Mutex<Namer>,
    max_bytes: usize,
}

struct Contents {
    aggregate: Aggregate,
    claims: Claims,
}

/// The files that the profile which is being named has to read.
#[derive(Default)]
struct Claims {
    binaries: HashSet<ByAddress<Binary>>,
    maps: HashSet<ByAddress<PerfMap>>,
}

impl Claims {
    fn of(aggregate: &Aggregate) -> Self {
        Self { binaries: with_pending_sites(&aggregate.binaries), maps: with_pending_sites(&aggregate.maps) }
    }
}

fn with_pending_sites<T>(files: &IndexMap<ByAddress<T>, Vec<PendingSite>>) -> HashSet<ByAddress<T>> {
    files.iter().filter(|(_, pending)| !pending.is_empty()).map(|(file, _)| ByAddress::of(file)).collect()
}

/// The samples of one profile, before they are named. The files that it has to read stay open while this exists.
pub struct Unnamed<'a> {
    aggregate: Aggregate,
    namer: MutexGuard<'a, Namer>,
    contents: &'a Mutex<Contents>,
}

impl Unnamed<'_> {
    /// Makes the profile. Its samples' times are still on the monotonic clock.
    pub fn name(mut self) -> Profile {
        self.namer.name(take(&mut self.aggregate))
    }
}

impl Drop for Unnamed<'_> {
    fn drop(&mut self) {
        let claims = take(&mut self.contents.lock().claims);
        // This may close a file, which can wait for its disk, so the contents are unlocked first.
        drop(claims);
    }
}

impl Recording {
    /// An empty recording, whose stacks may take about `max_bytes` for each profile.
    pub fn new(max_bytes: usize, namer: Namer) -> Self {
        let contents = Contents { aggregate: Aggregate::new(max_bytes), claims: Claims::default() };
        Self { contents: Mutex::new(contents), namer: Mutex::new(namer), max_bytes }
    }

    /// Counts a sample. False if the profile has no room for it.
    pub fn add(&self, hit: Hit<'_>) -> bool {
        self.contents.lock().aggregate.add(hit)
    }

    /// Takes the samples so far, and starts the next profile.
    pub fn take(&self) -> Unnamed<'_> {
        let namer = self.namer.lock();
        let mut contents = self.contents.lock();
        let aggregate = replace(&mut contents.aggregate, Aggregate::new(self.max_bytes));
        contents.claims = Claims::of(&aggregate);
        Unnamed { aggregate, namer, contents: &self.contents }
    }

    /// Reads the names that the next profile needs from a binary, unless a profile is being named.
    pub(super) fn name_sites_in_binary(&self, binary: &Arc<Binary>) {
        let Some(mut namer) = self.namer.try_lock() else { return };
        let pending = self.contents.lock().aggregate.binaries.get_mut(&ByAddress::of(binary)).map(take);
        let Some(pending) = pending else { return };
        let share = self.contents.lock().aggregate.early_share();
        let names = namer.names_at_exit(binary, &pending, share);
        self.contents.lock().aggregate.keep_names(names);
    }

    /// The same for perf maps, as far as there is time.
    pub(super) fn name_sites_in_maps(&self, maps: &[Arc<PerfMap>]) {
        let Some(mut namer) = self.namer.try_lock() else { return };
        let deadline = map_deadline(self.max_bytes);
        for map in maps.iter().take_while(|_| Instant::now() < deadline) {
            let pending = self.contents.lock().aggregate.maps.get_mut(&ByAddress::of(map)).map(take);
            let Some(pending) = pending else { continue };
            let share = self.contents.lock().aggregate.early_share();
            let names = namer.names_in_map(map, &pending, share);
            self.contents.lock().aggregate.keep_names(names);
        }
    }

    /// The next profile's perf maps that are still open, though their process has ended.
    pub(super) fn unused_maps(&self) -> Vec<Arc<PerfMap>> {
        let contents = self.contents.lock();
        contents.aggregate.maps.keys().filter(|map| map.is_open_and_unused()).map(|map| Arc::clone(map)).collect()
    }

    /// Whether the profile that is being named has to read a binary.
    pub(super) fn claims_binary(&self, binary: &Arc<Binary>) -> bool {
        self.contents.lock().claims.binaries.contains(&ByAddress::of(binary))
    }

    /// Whether the profile that is being named has to read a perf map.
    pub(super) fn claims_map(&self, map: &Arc<PerfMap>) -> bool {
        self.contents.lock().claims.maps.contains(&ByAddress::of(map))
    }

    /// Whether that profile or the next still needs names from a binary.
    pub(super) fn needs_binary(&self, binary: &Arc<Binary>) -> bool {
        let (Contents { aggregate, claims }, key) = (&*self.contents.lock(), ByAddress::of(binary));
        claims.binaries.contains(&key) || aggregate.binaries.get(&key).is_some_and(|pending| !pending.is_empty())
    }

    /// Whether that profile or the next still needs names from a perf map.
    pub(super) fn needs_map(&self, map: &Arc<PerfMap>) -> bool {
        let (Contents { aggregate, claims }, key) = (&*self.contents.lock(), ByAddress::of(map));
        claims.maps.contains(&key) || aggregate.maps.get(&key).is_some_and(|pending| !pending.is_empty())
    }
}

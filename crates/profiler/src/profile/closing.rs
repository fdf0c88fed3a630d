//! Closes the files whose last process has ended, since an open file keeps its volume alive after an unmount.
//!
//! # Invariant
//!
//! A binary or perf map is closed only when nothing is left to read from it. Each reason to read it begins before the
//! one above it ends:
//!
//! 1. It has a user: a live process, or a sample that is not counted yet.
//! 2. A recording's next profile has sites in it that are not named yet.
//! 3. A recording claims it, because a profile with such sites has been taken and is being named.
//!
//! So the users are checked first, and then each recording for 2 and 3 under one lock. A binary can gain a new user, so
//! its descriptor stays locked from the first check until it is taken. The closer's own naming needs no claim, because
//! only one thread closes.
//!
//! The closer never waits for a recording that is being named, and does not read a file that one claims. So a slow or
//! hung recording holds back only the files in which it has sites.
//!
//! # Lock order
//!
//! 1. A recording's `namer`. It is held for seconds, so the closer only tries it.
//! 2. A binary's `naming` and then its `unwinding`, or a perf map's `reading`. These are held while the file is read.
//! 3. The registry of binaries.
//! 4. A binary's descriptor.
//! 5. The list of recordings, or one recording's `contents`.
//! 6. A perf map's `folder`.
//!
//! No file is read under 3 to 6.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::recording::Recording;
use crate::binary::Binaries;

/// Lets each recording read the names that it needs from the unused files, and closes those files.
///
/// A file that a recording still needs is left for the next call. `recordings` is called anew before each file is closed,
/// since one may have begun meanwhile.
pub fn close_unused(binaries: &Binaries, recordings: impl Fn() -> Vec<Arc<Recording>>) {
    close_maps(&recordings);
    close_binaries(binaries, &recordings);
}

fn close_maps(recordings: &impl Fn() -> Vec<Arc<Recording>>) {
    let mut unused: Vec<_> = recordings().iter().flat_map(|recording| recording.unused_maps()).collect();
    unused.retain(|map| !recordings().iter().any(|recording| recording.claims_map(map)));
    if unused.is_empty() {
        return;
    }
    for recording in recordings() {
        recording.name_sites_in_maps(&unused);
    }
    for map in unused {
        if !recordings().iter().any(|recording| recording.needs_map(&map)) {
            map.close();
        }
    }
}

fn close_binaries(binaries: &Binaries, recordings: &impl Fn() -> Vec<Arc<Recording>>) {
    let mut unused = binaries.unused();
    unused.retain(|binary| !recordings().iter().any(|recording| recording.claims_binary(binary)));
    // Large debug information takes seconds to read, and the other files should not wait for that.
    unused.sort_by_cached_key(|binary| {
        // Most libraries are never sampled, and the search for their debug files would be in vain.
        if !recordings().iter().any(|recording| recording.needs_binary(binary)) {
            return 0;
        }
        // A fault in a parser must not end the calling thread.
        catch_unwind(AssertUnwindSafe(|| binary.debug_bytes())).unwrap_or(0)
    });
    for binary in &unused {
        for recording in recordings() {
            recording.name_sites_in_binary(binary);
        }
        // Another process may have come and gone meanwhile, and left new sites.
        binary.close_if_unused(|| !recordings().iter().any(|recording| recording.needs_binary(binary)));
    }
}

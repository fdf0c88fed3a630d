//! Closes the files whose last process has ended, since an open file keeps its volume alive after an unmount.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::recording::Recording;
use crate::binary::Binaries;

/// Lets each recording read the names that it needs from the unused files, and closes those files.
///
/// A file that a recording still needs is left for the next call. `recordings` is called anew before each file is closed,
/// since one may have begun meanwhile.
pub fn close_unused(binaries: &Binaries, recordings: impl Fn() -> Vec<Arc<Recording>>) {
    let maps: Vec<_> = recordings().iter().flat_map(|recording| recording.name_sites_in_unused_maps()).collect();
    for map in maps {
        if recordings().iter().all(|recording| recording.is_done_with_map(&map)) {
            map.close();
        }
    }

    let mut unused = binaries.unused();
    // Large debug information takes seconds to read, and the other files should not wait for that.
    unused.sort_by_cached_key(|binary| {
        // A fault in a parser must not end the calling thread.
        catch_unwind(AssertUnwindSafe(|| binary.debug_bytes())).unwrap_or(0)
    });
    for binary in &unused {
        for recording in recordings() {
            recording.name_sites_in(binary);
        }
        // Another process may have come and gone meanwhile, and left new sites.
        binary.close_if_unused(|| recordings().iter().all(|recording| recording.is_done_with_binary(binary)));
    }
}

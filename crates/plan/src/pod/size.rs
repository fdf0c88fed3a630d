//! The bound on what injections add to one pod.

use std::io;

use binnacle_api::Reason;
use serde::Serialize;

use super::draft::Draft;
use super::input::Pod;
use super::report::{Refusal, refuse};

/// All injections together add at most this much JSON.
const MOST_ADDED: usize = 512 << 10;
/// etcd stores 1.5 MiB for one object by default. The rest of that is left for the pod's status.
const LARGEST_POD: usize = 1400 << 10;

/// The length of a value as JSON, found without building the text.
pub fn json_bytes(value: &impl Serialize) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    // The counter cannot fail. A value that cannot be written fails again, with its error, when the patch is built.
    drop(serde_json::to_writer(&mut counter, value));
    counter.0
}

/// Refuses if what the draft adds, with `more` bytes that are about to be added, passes the bound.
pub fn check(pod: &Pod<'_>, draft: &Draft<'_>, more: usize) -> Result<(), Refusal> {
    let room = MOST_ADDED.min(LARGEST_POD.saturating_sub(pod.bytes));
    let needed = added_bytes(draft).saturating_add(more);
    if needed <= room {
        return Ok(());
    }
    let (needed, room) = (needed.div_ceil(1024), room / 1024);
    refuse(Reason::PodTooLarge, format!("injection would add {needed} KiB to the pod, which has room for {room} KiB"))
}

fn added_bytes(draft: &Draft<'_>) -> usize {
    let mut bytes = json_bytes(&draft.added_volumes);
    for container in draft.all_containers() {
        if container.added.is_some() {
            bytes += json_bytes(container);
        } else {
            bytes += container.env.iter().filter(|each| !each.is_untouched()).map(json_bytes).sum::<usize>();
        }
    }
    bytes
}

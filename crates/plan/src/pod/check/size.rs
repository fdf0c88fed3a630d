//! The bound on what injections add to one pod.

use std::io;

use binnacle_api::Reason;
use serde::Serialize;

use super::difference::Difference;
use crate::pod::model::{Container, Pod, Refusal, refuse};

/// All injections together add at most this much JSON.
const MAX_ADDED_BYTES: usize = 512 << 10;
/// etcd stores 1.5 MiB for one object by default. The rest of that is left for the pod's status.
const MAX_POD_BYTES: usize = 1400 << 10;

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

/// The bytes of JSON that a draft adds to its pod. It is a running total, so no injection measures an earlier one
/// again.
#[derive(Clone, Copy, Default)]
pub struct AddedSize {
    /// The added containers, and the added or edited variables of the pod's own.
    containers: usize,
    /// The added volumes, each with the comma or bracket after it.
    volumes: usize,
}

impl AddedSize {
    /// The total after one more injection.
    pub fn after(self, difference: &Difference<'_>) -> Self {
        let changed = difference.init_containers.iter().chain(&difference.containers);
        let gained: usize = changed.copied().map(added_bytes).sum();
        let lost: usize = difference.replaced.iter().copied().map(added_bytes).sum();
        let volumes: usize = difference.volumes.iter().map(|volume| json_bytes(volume) + ",".len()).sum();
        Self { containers: (self.containers + gained).saturating_sub(lost), volumes: self.volumes + volumes }
    }

    fn bytes(self) -> usize {
        let volume_list = if self.volumes == 0 { "[]".len() } else { "[".len() + self.volumes };
        self.containers + volume_list
    }

    /// Refuses if the total, with `more` bytes that are about to be added, passes the bound.
    pub fn check(self, pod: &Pod<'_>, more: usize) -> Result<(), Refusal> {
        let room = MAX_ADDED_BYTES.min(MAX_POD_BYTES.saturating_sub(pod.bytes));
        let needed = self.bytes().saturating_add(more);
        if needed <= room {
            return Ok(());
        }
        let (needed, room) = (needed.div_ceil(1024), room / 1024);
        let message = format!("injection would add {needed} KiB to the pod, which has room for {room} KiB");
        refuse(Reason::PodTooLarge, message)
    }
}

fn added_bytes(container: &Container<'_>) -> usize {
    if container.is_added() {
        json_bytes(container)
    } else {
        container.env.iter().filter(|variable| !variable.is_untouched()).map(json_bytes).sum()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::pod::model::{Draft, Place, Variable};

    #[test]
    fn the_running_total_is_the_size_of_all_that_was_added() {
        let mut draft = Draft::default();
        draft.insert(Place::Regular(0), serde_json::from_str(r#"{"name":"app","env":[{"name":"OWN"}]}"#).unwrap());
        type Change = fn(&mut Draft<'_>);
        let steps: [(Change, &str); 5] = [
            (|_| {}, "[]"),
            (
                |draft| draft.edit(Place::Regular(0)).env.push(Variable::text("A", "long")),
                r#"[]{"name":"A","value":"long"}"#,
            ),
            (|draft| draft.edit(Place::Regular(0)).env[1].set("b".into()), r#"[]{"name":"A","value":"b"}"#),
            (
                |draft| (1..=2).for_each(|n| draft.add_volume(n.to_string(), n.into())),
                r#"[1,2]{"name":"A","value":"b"}"#,
            ),
            (
                |draft| draft.insert(Place::Init(0), Container::from_json(json!({"name": "i"}))),
                r#"[1,2]{"name":"A","value":"b"}{"name":"i"}"#,
            ),
        ];
        let mut size = AddedSize::default();
        for (change, added) in steps {
            let mut copy = draft.clone();
            change(&mut copy);
            size = size.after(&Difference::between(&draft, &copy));
            assert_eq!(size.bytes(), added.len(), "{added}");
            draft = copy;
        }
    }
}

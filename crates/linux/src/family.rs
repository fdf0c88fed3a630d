//! A process's children, and whether it waits for them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::process;

const MAX_THREADS: usize = 512;
/// This is room for a few hundred PIDs.
const MAX_BYTES_OF_THREAD: u64 = 4096;

/// Finds children in the cheapest way that the kernel offers.
pub enum Family {
    /// The kernel lists each thread's children.
    Listed,
    /// The kernel lacks `CONFIG_PROC_CHILDREN`, so these are the children of every process, from one pass over `/proc`.
    Scanned(HashMap<u32, Vec<u32>>),
}

impl Family {
    /// Prepares for a walk down from some process.
    #[expect(clippy::new_without_default, reason = "it reads /proc")]
    pub fn new() -> Self {
        if Path::new("/proc/thread-self/children").exists() {
            Self::Listed
        } else {
            Self::Scanned(process::children_by_parent())
        }
    }

    /// The children of a process, roughly from the oldest. This process is never among them.
    pub fn children_of(&self, pid: u32) -> Vec<u32> {
        match self {
            Self::Listed => threads(pid).flat_map(children_of_thread).collect(),
            Self::Scanned(children) => children.get(&pid).cloned().unwrap_or_default(),
        }
    }
}

fn children_of_thread(thread: PathBuf) -> Vec<u32> {
    let text = process::read_start(thread.join("children"), MAX_BYTES_OF_THREAD);
    // A space follows each PID that is whole.
    let pids = text.split_inclusive(' ').filter_map(|pid| pid.strip_suffix(' ')?.parse().ok());
    pids.filter(|pid| *pid != std::process::id()).collect()
}

/// Whether a thread of a process sleeps until a child ends.
pub fn is_waiting(pid: u32) -> bool {
    threads(pid).any(|thread| {
        let function = fs::read_to_string(thread.join("wchan")).unwrap_or_default();
        ["do_wait", "kernel_wait"].iter().any(|name| function.contains(name))
    })
}

fn threads(pid: u32) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten();
    entries.take(MAX_THREADS).flatten().map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn both_ways_find_the_same_child() {
        let mut shell = Command::new("sh");
        shell.args(["-c", "sh -c 'echo $$; read line'; exit"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut shell = shell.spawn().unwrap();
        let inner = BufReader::new(shell.stdout.take().unwrap()).lines().next().unwrap().unwrap().parse().unwrap();
        for family in [Family::new(), Family::Scanned(process::children_by_parent())] {
            assert_eq!(family.children_of(shell.id()), [inner]);
            assert!(family.children_of(inner).is_empty());
        }
        shell.wait().unwrap();
    }
}

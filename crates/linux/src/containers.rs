//! Finds the processes of containers by the IDs in their cgroups' names, and tells when one has been replaced.
//!
//! An ID is in the path whatever the reader's cgroup namespace, and `/proc` gives PIDs as the reader's PID namespace
//! has them. So this needs no mount of the node's, and does not care which PID namespace a container has.

use std::collections::{HashMap, HashSet};

use procfs_core::process::Stat;

use crate::cgroup::{self, Identity};
use crate::process::{self, ProgramAddresses};

/// The PIDs in each of some containers, by container ID. Of any process it reads only the cgroup file.
pub fn processes_of(ids: &HashSet<String>) -> HashMap<String, Vec<u32>> {
    let mut found = HashMap::<String, Vec<u32>>::new();
    for pid in process::all_pids() {
        if let Some(id) = container_of(pid).filter(|id| ids.contains(id)) {
            found.entry(id).or_default().push(pid);
        }
    }
    found
}

fn container_of(pid: u32) -> Option<String> {
    let text = process::cgroup_file(pid)?;
    Identity::of_path(cgroup::most_specific_path(cgroup::paths_in(&text).flatten())).container_id
}

/// The process with which a container started, among all of its PIDs.
///
/// It is the oldest. Those of `kubectl exec` and of probes have no parent in the container either, but start later.
pub fn first_process(pids: &[u32]) -> Option<Stamp> {
    let stats = pids.iter().filter_map(|pid| process::stat_if_running(*pid));
    // Start times are in hundredths of a second, so a child can have that of its parent.
    let first = stats.min_by_key(|stat| (stat.starttime, pids.contains(&stat.ppid.cast_unsigned()), stat.pid))?;
    Some(Stamp::in_stat(&first))
}

/// One program in one process. It differs after an `exec`, and for a later process with the same PID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// The process's ID.
    pub pid: u32,
    start_time: u64,
    program: ProgramAddresses,
}

impl Stamp {
    /// Reads the stamp of a process, unless it has ended.
    pub fn of(pid: u32) -> Option<Self> {
        process::stat_if_running(pid).as_ref().map(Self::in_stat)
    }

    fn in_stat(stat: &Stat) -> Self {
        Self { pid: stat.pid.cast_unsigned(), start_time: stat.starttime, program: ProgramAddresses::in_stat(stat) }
    }

    /// Whether both are of the same process, which may have run another program in between.
    pub fn is_same_process(self, other: Self) -> bool {
        self.pid == other.pid && self.start_time == other.start_time
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn the_oldest_process_is_first_and_its_stamp_changes_with_its_program() {
        let mut shell = Command::new("sh");
        shell.args(["-c", "read line; echo; read line; exec cat"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = shell.spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let mut input = child.stdin.take().unwrap();
        let mut stamp_after = |text: &str| {
            input.write_all(text.as_bytes()).unwrap();
            output.read_line(&mut String::new()).unwrap();
            Stamp::of(child.id()).unwrap()
        };
        let of_shell = stamp_after("\n");
        let of_cat = stamp_after("\nechoed\n");
        assert!(of_shell != of_cat && of_shell.is_same_process(of_cat));

        let own = std::process::id();
        assert_eq!(first_process(&[child.id(), own]).map(|stamp| stamp.pid), Some(own));
        drop(input);
        child.wait().unwrap();
        assert_eq!(first_process(&[child.id()]), None);
    }
}

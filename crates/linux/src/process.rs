//! What `/proc/PID` says of a process. PIDs are those of this process's namespace.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use procfs_core::FromRead;
use procfs_core::process::Stat;

/// Where a process's code and its first stack start. They tell one program from the next, and a fork shares them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProgramAddresses {
    /// The lowest address of the executable's code. 0 in a kernel thread, in mid-exec and in exit.
    pub start_code: u64,
    /// Where the kernel left the first thread's stack pointer.
    pub start_stack: u64,
}

impl ProgramAddresses {
    /// Reads those of a process or a thread.
    pub fn of(pid: u32) -> Option<Self> {
        stat(pid).as_ref().map(Self::in_stat)
    }

    pub(crate) fn in_stat(stat: &Stat) -> Self {
        Self { start_code: stat.startcode, start_stack: stat.startstack }
    }
}

pub(crate) fn stat(pid: u32) -> Option<Stat> {
    // This is more than the file can hold.
    let mut buffer = [0; 2048];
    Stat::from_read(read_once(format!("/proc/{pid}/stat"), &mut buffer)?).ok()
}

/// The `stat` of a process, if any of its threads still runs.
pub(crate) fn stat_if_running(pid: u32) -> Option<Stat> {
    // A first thread that has ended is a zombie while the others run on.
    stat(pid).filter(|stat| stat.state != 'Z' || stat.num_threads != 1)
}

/// Reads a file in `/proc` with one call. The kernel formats a record whole, and gives as much as there is room for.
pub(crate) fn read_once(path: String, buffer: &mut [u8]) -> Option<&[u8]> {
    let length = File::open(path).ok()?.read(buffer).ok()?;
    buffer.get(..length)
}

/// One value of `/proc/PID/status`. procfs-core's parser fails on a process whose name is not UTF-8.
pub(crate) fn status_field(pid: impl std::fmt::Display, name: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{pid}/status")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(value.trim().into())
}

/// A process's arguments or variables, with a NUL after each. They may hold secrets.
pub struct Words(String);

impl Words {
    /// A class path, or the variables for a namespace's Services, can take a few hundred kilobytes.
    const MAX_BYTES: u64 = 512 << 10;

    /// The arguments of a process, from its own name on. There are none if it has ended.
    pub fn arguments_of(pid: u32) -> Self {
        Self(read_start(format!("/proc/{pid}/cmdline"), Self::MAX_BYTES))
    }

    /// The variables that a process's program was started with. There are none if it has ended or may not be read.
    pub fn environment_of(pid: u32) -> Self {
        Self(read_start(format!("/proc/{pid}/environ"), Self::MAX_BYTES))
    }

    /// The words, in their order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('\0')
    }

    /// The value of a variable.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }
}

impl From<String> for Words {
    fn from(text: String) -> Self {
        Self(text)
    }
}

/// As much of the start of a file in `/proc` as can be read.
pub(crate) fn read_start(path: impl AsRef<Path>, max_bytes: u64) -> String {
    // An empty buffer would grow from 32 bytes, with a call to the kernel for each step.
    let mut bytes = Vec::with_capacity(4096);
    drop(File::open(path).and_then(|file| file.take(max_bytes).read_to_end(&mut bytes)));
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Whether a PID is in use, if only by a zombie.
pub fn exists(pid: u32) -> bool {
    Path::new(&format!("/proc/{pid}")).exists()
}

/// Whether any thread of a process still runs.
pub fn is_running(pid: u32) -> bool {
    stat_if_running(pid).is_some()
}

/// The PID of the process that a thread belongs to.
pub fn of_thread(tid: u32) -> Option<u32> {
    status_field(tid, "Tgid")?.parse().ok()
}

/// The PID by which a process knows itself, which is the one in its innermost PID namespace.
pub fn innermost_pid(pid: u32) -> Option<u32> {
    status_field(pid, "NStgid")?.split_whitespace().next_back()?.parse().ok()
}

/// The text of `/proc/PID/cgroup`.
pub fn cgroup_file(pid: u32) -> Option<String> {
    // To the kernel, a cgroup's name is any bytes.
    Some(String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/cgroup")).ok()?).into())
}

/// Some processes and their present descendants. This process is no one's descendant here, so its children are left out.
pub fn with_descendants(ancestors: &[u32]) -> Vec<u32> {
    let mut children = children_by_parent();
    let mut found = Vec::new();
    let mut pending = ancestors.to_vec();
    while let Some(pid) = pending.pop() {
        found.push(pid);
        pending.extend(children.remove(&pid).unwrap_or_default());
    }
    found
}

/// The children of every process, without this process.
pub(crate) fn children_by_parent() -> HashMap<u32, Vec<u32>> {
    let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
    for pid in all_pids().filter(|pid| *pid != std::process::id()) {
        if let Some(stat) = stat(pid) {
            children.entry(stat.ppid.cast_unsigned()).or_default().push(pid);
        }
    }
    children
}

pub(crate) fn all_pids() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// Whether `/proc` was mounted in this process's PID namespace. If not, its PIDs mean other processes.
pub fn is_proc_of_own_namespace() -> bool {
    fs::read_link("/proc/self").is_ok_and(|pid| pid == std::process::id().to_string())
}

/// The inode that identifies this process's PID namespace.
pub fn own_pid_namespace() -> std::io::Result<u64> {
    fs::metadata("/proc/self/ns/pid").map(|metadata| std::os::unix::fs::MetadataExt::ino(&metadata))
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

    use super::*;

    #[test]
    fn a_child_runs_then_is_a_zombie_then_is_gone() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let pid = child.id();
        assert!(is_running(pid));
        assert!(with_descendants(&[std::process::id()]).contains(&pid));
        assert_eq!(with_descendants(&[pid]), [pid]);

        drop(child.stdin.take());
        waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
        assert!(exists(pid) && !is_running(pid));

        child.wait().unwrap();
        assert!(!exists(pid));
    }

    #[test]
    fn a_thread_is_read_whatever_its_name() {
        rustix::thread::set_name(c"a) Z 1 \xff:").unwrap();
        let tid = rustix::thread::gettid().as_raw_pid().cast_unsigned();
        assert_eq!(of_thread(tid), Some(std::process::id()));
        assert_eq!(innermost_pid(tid), Some(std::process::id()));
        assert!(ProgramAddresses::of(tid).is_some_and(|own| 0 < own.start_code && own.start_code < own.start_stack));
    }
}

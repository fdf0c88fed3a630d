//! The process table. A process's metadata is read at first sight and again on exec, and stays with its entry.

mod image;
pub mod perf_map;

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use binnacle_linux::cgroup::Identity;
use binnacle_profile::{Attributes, key};

pub use self::image::{Image, Place};
use self::perf_map::PerfMap;
use crate::allowance::Allowance;
use crate::arch::INSTRUCTION_POINTER;
use crate::binary::Binaries;
use crate::in_use::InUse;
use crate::sample::{ProcessKey, Sample, User};

/// A process past this is read anew for each sample.
const MOST_ENTRIES: usize = 16384;
/// A starting program maps its libraries in a burst, and a JIT compiler changes its mappings for ever. So a process may
/// cost this much CPU at once in rereads, and earns a second more in so many.
const REREAD_BURST: Duration = Duration::from_millis(50);
const REREAD_EARNED_IN: u32 = 2000;
const FIRST_STRAY_GAP: Duration = Duration::from_millis(10);
/// One library can give way to another of the same size, which no counter shows.
const LONGEST_GAP: Duration = Duration::from_secs(120);

#[derive(Debug, Default)]
pub struct Process {
    pub key: ProcessKey,
    pub exec_id: u64,
    /// Empty if the process was gone before it could be read.
    pub executable: String,
    pub name: String,
    /// The raw path, from the root of the node's hierarchy.
    pub cgroup: String,
    pub identity: Identity,
    /// What enrichers add. These go on every sample of the process, and win over the built-in ones.
    pub attributes: Attributes,
}

/// The hook for further metadata. Enrichers run in order, at first sight and on exec, on the thread that drains the
/// kernel's buffer. So they must be quick, and the process may be gone.
pub trait Enricher: Send + Sync {
    fn enrich(&self, process: &mut Process);
}

/// Reads the container, pod and QoS class off the cgroup's path.
pub struct ContainerEnricher;

impl Enricher for ContainerEnricher {
    fn enrich(&self, process: &mut Process) {
        process.identity = Identity::of_path(&process.cgroup);
    }
}

impl Process {
    pub fn all_attributes(&self) -> Attributes {
        let Identity { container_id, pod_uid, qos } = self.identity.clone();
        let own = [
            (key::PID, Some(self.key.pid.to_string())),
            (key::PROCESS_NAME, Some(self.name.clone())),
            (key::EXECUTABLE, Some(self.executable.clone())),
            (key::CONTAINER_ID, container_id),
            (key::POD_UID, pod_uid),
            (key::QOS, qos.map(|qos| format!("{qos:?}"))),
        ];
        let known =
            own.into_iter().filter_map(|(key, value)| Some((key.into(), value.filter(|value| !value.is_empty())?)));
        known.chain(self.attributes.clone()).collect()
    }
}

/// What handling a sample needs. Its parts outlive the table's entry for as long as a sample holds them.
#[derive(Clone)]
pub struct Subject {
    pub process: Arc<Process>,
    pub image: Arc<Image>,
    pub perf_map: Option<InUse<PerfMap>>,
}

struct Entry {
    subject: Subject,
    /// `None` until the mappings have been read.
    executable_pages: Option<u64>,
    /// `None` until the first attempt.
    read_at: Option<Instant>,
    allowance: Allowance,
    stray_gap: Duration,
    was_missing: bool,
}

fn own_cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

pub struct Table {
    entries: HashMap<ProcessKey, Entry>,
    enrichers: Vec<Arc<dyn Enricher>>,
    binaries: Arc<Binaries>,
}

impl Table {
    pub fn new(enrichers: Vec<Arc<dyn Enricher>>, binaries: Arc<Binaries>) -> Self {
        Self { entries: HashMap::new(), enrichers, binaries }
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// Never fails: of a process that is gone, the sample itself says enough.
    pub fn subject(&mut self, sample: &Sample) -> Subject {
        let known = self.entries.remove(&sample.key);
        let earlier_cgroup = known.as_ref().map(|entry| entry.subject.process.cgroup.clone());
        let mut entry = match known.filter(|entry| entry.subject.process.exec_id == sample.exec_id) {
            // One first seen in mid-exec did not have its new name yet.
            Some(mut entry) if entry.read_at.is_some() || sample.program[0] == 0 => {
                self.refresh(&mut entry, sample);
                entry
            }
            _ => self.first_sight(sample, earlier_cgroup),
        };
        entry.was_missing = false;
        let subject = entry.subject.clone();
        if self.entries.len() < MOST_ENTRIES {
            self.entries.insert(sample.key, entry);
        }
        subject
    }

    fn first_sight(&self, sample: &Sample, earlier_cgroup: Option<String>) -> Entry {
        let subject = Subject { process: Arc::default(), image: Arc::default(), perf_map: None };
        let allowance = Allowance::new(REREAD_BURST, REREAD_EARNED_IN);
        let mut entry = Entry {
            subject,
            executable_pages: None,
            read_at: None,
            allowance,
            stray_gap: Duration::ZERO,
            was_missing: false,
        };
        // First, since a short-lived process may have microseconds left.
        self.refresh(&mut entry, sample);
        let executable = entry.subject.image.executable.clone();
        let name = Path::new(&executable)
            .file_name()
            .map_or(sample.process_name.clone(), |name| name.to_string_lossy().into());
        let mut paths: Vec<String> =
            sample.cgroups.iter().cloned().chain(earlier_cgroup.filter(|_| sample.cgroups.is_empty())).collect();
        // On v1 the kernel gave one controller's path. Another may be the only one that names a container.
        if paths.len() != 1 && paths.iter().all(|path| Identity::of_path(path) == Identity::default()) {
            let file = fs::read_to_string(format!("/proc/{}/cgroup", sample.key.pid)).unwrap_or_default();
            let says_more = |path: &&str| sample.cgroups.is_empty() || Identity::of_path(path) != Identity::default();
            paths.extend(Identity::paths_in(&file).flatten().filter(says_more).map(String::from));
        }
        let cgroup = Identity::of_paths(paths.iter().map(String::as_str)).1.into();
        let mut process =
            Process { key: sample.key, exec_id: sample.exec_id, executable, name, cgroup, ..Process::default() };
        self.enrichers.iter().for_each(|enricher| enricher.enrich(&mut process));
        entry.subject.process = process.into();
        entry
    }

    fn refresh(&self, entry: &mut Entry, sample: &Sample) {
        let age = entry.read_at.map_or(LONGEST_GAP, |time| time.elapsed());
        // The kernel's count leaves out code that is also writable. But a stray address is more often a failed unwind.
        let is_stray = matches!(&sample.user, User::Stack(stack) if entry.subject.image.lacks(stack.registers[INSTRUCTION_POINTER]));
        let has_changed = entry.executable_pages != Some(sample.executable_pages);
        let is_due = has_changed || age >= LONGEST_GAP || is_stray && age >= entry.stray_gap;
        if sample.program[0] == 0 || !is_due || entry.allowance.is_spent() {
            return;
        }
        let started = own_cpu_time();
        if !has_changed {
            entry.stray_gap = (entry.stray_gap * 2).clamp(FIRST_STRAY_GAP, LONGEST_GAP);
        }
        // A process whose first thread has ended shows its mappings only under the others. A fork has its parent's.
        let mut sources =
            [sample.key.pid, sample.tid, sample.parent].into_iter().take(if entry.read_at.is_none() { 3 } else { 2 });
        if let Some((pid, image)) =
            sources.find_map(|pid| Some((pid, Image::read(pid, sample.program, &self.binaries)?)))
        {
            if image.generates_code() && entry.subject.perf_map.is_none() && pid != sample.parent {
                entry.subject.perf_map = PerfMap::of(pid, image.runtime);
            }
            (entry.subject.image, entry.executable_pages) = (image.into(), Some(sample.executable_pages));
        }
        entry.read_at = Some(Instant::now());
        entry.allowance.spend(own_cpu_time().saturating_sub(started));
    }

    /// Lets go of the files of a program that has ended. The entry stays, since the exiting process can still be sampled.
    pub fn end_program(&mut self, key: ProcessKey, exec_id: u64) {
        if let Some(entry) = self.entries.get_mut(&key).filter(|entry| entry.subject.process.exec_id == exec_id) {
            entry.subject.image = Arc::default();
            entry.subject.perf_map = None;
        }
    }

    pub fn retire(&mut self, key: ProcessKey) {
        self.entries.remove(&key);
    }

    /// For exits that the kernel could not report. An entry goes when it is missing twice with no sample between.
    pub fn sweep(&mut self) {
        let mut newest: HashMap<u32, u64> = HashMap::new();
        for key in self.entries.keys() {
            newest.entry(key.pid).and_modify(|time| *time = key.start_time.max(*time)).or_insert(key.start_time);
        }
        self.entries.retain(|key, entry| {
            let is_missing = newest[&key.pid] != key.start_time || !Path::new(&format!("/proc/{}", key.pid)).exists();
            !(std::mem::replace(&mut entry.was_missing, is_missing) && is_missing)
        });
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    struct Counting(AtomicU32);

    impl Enricher for Counting {
        fn enrich(&self, process: &mut Process) {
            let call = self.0.fetch_add(1, Ordering::Relaxed);
            process.attributes.insert("seen".into(), format!("{call} {}", process.cgroup));
        }
    }

    #[test]
    fn metadata_is_read_once_for_each_program_even_of_a_process_that_is_gone() {
        let mut table =
            Table::new(vec![Arc::new(ContainerEnricher), Arc::new(Counting(0.into()))], Binaries::new(1 << 20).into());
        let path = format!("/docker/{}", "a".repeat(64));
        let mut seen = |start_time, exec_id, cgroups: &[&str]| {
            let key = ProcessKey { pid: u32::MAX, start_time };
            let cgroups = cgroups.iter().map(|path| String::from(*path)).collect();
            let process =
                table.subject(&Sample { key, exec_id, program: [1, 1], cgroups, ..Sample::default() }).process;
            (process.attributes["seen"].clone(), process.all_attributes().contains_key(key::CONTAINER_ID))
        };
        assert_eq!(seen(1, 1, &[&path, "/"]), (format!("0 {path}"), true));
        assert_eq!(seen(1, 1, &[]), (format!("0 {path}"), true));
        assert_eq!(seen(1, 2, &["/exec"]), ("1 /exec".into(), false));
        assert_eq!(seen(2, 2, &["/reused"]), ("2 /reused".into(), false));
        table.sweep();
        assert_eq!(table.count(), 2);
        table.sweep();
        assert_eq!(table.count(), 0);
    }
}

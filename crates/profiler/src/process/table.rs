//! The process table.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use binnacle_linux::cgroup::{Identity, most_specific_path, paths_in};
use rustix::time::{ClockId, clock_gettime};

use super::image::Image;
use super::metadata::{Enricher, Process};
use super::perf_map::PerfMap;
use super::rereads::{Evidence, Rereads};
use crate::arch::INSTRUCTION_POINTER;
use crate::binary::Binaries;
use crate::in_use::InUse;
use crate::sample::{ProcessKey, Sample, Stack};

/// A process past this many is read anew for each sample.
const MAX_ENTRIES: usize = 16384;

/// Identifies one subscription to the sampler. Its records report the end of only those programs that it has sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SubscriptionId(pub u64);

/// What handling a sample needs of its process. The parts outlive the table's entry for as long as a sample holds them.
#[derive(Clone, Default)]
pub struct ProcessView {
    /// Who it is.
    pub process: Arc<Process>,
    /// Its code.
    pub image: Arc<Image>,
    /// The names of its generated code, if it generates any.
    pub perf_map: Option<InUse<PerfMap>>,
}

struct Entry {
    view: ProcessView,
    rereads: Rereads,
    /// What its last sample had in the field of this name.
    mapping_changes: u64,
    /// The subscriptions that have sampled this program.
    subscriptions: Vec<SubscriptionId>,
    /// Whether the last sweep found the process gone, with no sample since.
    was_missing: bool,
}

/// The processes that have been sampled and have not exited.
pub struct Table {
    entries: HashMap<ProcessKey, Entry>,
    enrichers: Vec<Arc<dyn Enricher>>,
    binaries: Arc<Binaries>,
}

impl Table {
    /// An empty table, which opens files through `binaries`.
    pub fn new(enrichers: Vec<Arc<dyn Enricher>>, binaries: Arc<Binaries>) -> Self {
        Self { entries: HashMap::new(), enrichers, binaries }
    }

    /// The number of entries.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// Finds a sample's process, or reads it. This never fails: of a process that is gone, the sample says enough.
    pub fn view(&mut self, sample: &Sample, subscription: SubscriptionId) -> ProcessView {
        let mut entry = match self.entries.remove(&sample.key) {
            Some(mut entry) if entry.is_current_for(sample) => {
                if !entry.subscriptions.contains(&subscription) {
                    self.renew(&mut entry, sample);
                }
                entry.refresh(sample, &self.binaries);
                entry
            }
            earlier => self.first_sight(sample, earlier),
        };
        entry.was_missing = false;
        if !entry.subscriptions.contains(&subscription) {
            entry.subscriptions.push(subscription);
        }
        let view = entry.view.clone();
        if self.entries.len() < MAX_ENTRIES {
            self.entries.insert(sample.key, entry);
        }
        view
    }

    /// Makes the entry for a new program. `earlier` is the process's entry so far.
    fn first_sight(&self, sample: &Sample, earlier: Option<Entry>) -> Entry {
        let mut entry = Entry {
            view: ProcessView::default(),
            rereads: Rereads::new(),
            mapping_changes: sample.mapping_changes,
            subscriptions: Vec::new(),
            was_missing: false,
        };
        // The mappings come first, since a short-lived process may have microseconds left.
        entry.refresh(sample, &self.binaries);

        let executable = entry.view.image.executable.clone();
        let name = match Path::new(&executable).file_name() {
            Some(name) => name.to_string_lossy().into(),
            None => sample.process_name.clone(),
        };
        let cgroup = cgroup_of(sample, earlier.as_ref().map(|earlier| earlier.view.process.cgroup.as_str()));
        entry.view.process = self.enriched(sample, executable, name, cgroup);
        if let Some(earlier) = earlier.filter(|earlier| earlier.view.process.exec_id == sample.exec_id) {
            entry.subscriptions = earlier.subscriptions;
        }
        entry
    }

    /// Prepares an entry for a subscription's first sample, so that it inherits neither old mappings nor an old cgroup.
    fn renew(&self, entry: &mut Entry, sample: &Sample) {
        entry.rereads.renew();
        let known = &entry.view.process;
        let cgroup = cgroup_of(sample, Some(&known.cgroup));
        if cgroup != known.cgroup {
            entry.view.process = self.enriched(sample, known.executable.clone(), known.name.clone(), cgroup);
        }
    }

    fn enriched(&self, sample: &Sample, executable: String, name: String, cgroup: String) -> Arc<Process> {
        let mut process =
            Process { key: sample.key, exec_id: sample.exec_id, executable, name, cgroup, ..Process::default() };
        for enricher in &self.enrichers {
            enricher.enrich(&mut process);
        }
        process.into()
    }

    /// Lets go of the files of a program that has ended. The entry stays, since the exiting process can still be sampled.
    pub fn end_program(&mut self, key: ProcessKey, exec_id: u64) {
        if let Some(entry) = self.entries.get_mut(&key)
            && entry.view.process.exec_id == exec_id
        {
            entry.view.image = Arc::default();
            entry.view.perf_map = None;
        }
    }

    /// Removes a process that is gone.
    pub fn remove(&mut self, key: ProcessKey) {
        self.entries.remove(&key);
    }

    /// Removes the processes that only this subscription has sampled, since nothing would report their end.
    pub fn end_subscription(&mut self, subscription: SubscriptionId) {
        self.entries.retain(|_, entry| {
            entry.subscriptions.retain(|each| *each != subscription);
            !entry.subscriptions.is_empty()
        });
    }

    /// Removes processes whose exit event was lost, as when the ring buffer was full.
    ///
    /// A process must be found gone on two sweeps in a row, because its last samples may still be in the buffer.
    pub fn sweep(&mut self) {
        let mut newest: HashMap<u32, u64> = HashMap::new();
        for key in self.entries.keys() {
            let start_time = newest.entry(key.pid).or_default();
            *start_time = key.start_time.max(*start_time);
        }
        self.entries.retain(|key, entry| {
            let pid_was_reused = newest[&key.pid] != key.start_time;
            let is_gone = pid_was_reused || !binnacle_linux::process::exists(key.pid);
            let is_gone_twice = is_gone && entry.was_missing;
            entry.was_missing = is_gone;
            !is_gone_twice
        });
    }
}

impl Entry {
    /// Whether the entry describes the program that was sampled.
    fn is_current_for(&self, sample: &Sample) -> bool {
        // A process that was first seen in mid-exec did not have its new name yet.
        let has_finished_exec = !self.rereads.was_attempted() && sample.has_program();
        self.view.process.exec_id == sample.exec_id && !has_finished_exec
    }

    /// Reads the mappings, if that is due.
    fn refresh(&mut self, sample: &Sample, binaries: &Binaries) {
        let image = &self.view.image;
        let evidence = Evidence {
            executable_pages: sample.executable_pages,
            has_unknown_address: sample.stack().is_some_and(|stack| image.seems_outdated(stack)),
            generates_code: image.generates_code(),
        };
        let may_have_changed = sample.mapping_changes == 0 || sample.mapping_changes != self.mapping_changes;
        self.mapping_changes = sample.mapping_changes;
        let has_lost = |stack: &Stack| image.has_lost_a_library(sample.tid, stack.registers[INSTRUCTION_POINTER]);
        if may_have_changed && sample.stack().is_some_and(has_lost) {
            self.rereads.note_change();
        }
        if !sample.has_program() || !self.rereads.is_due(evidence, Instant::now()) {
            return;
        }
        let cpu_time_before = own_cpu_time();
        let succeeded = self.read_image(sample, binaries);
        self.rereads.record(evidence, succeeded, own_cpu_time().saturating_sub(cpu_time_before), Instant::now());
    }

    /// False if the mappings could not be read.
    fn read_image(&mut self, sample: &Sample, binaries: &Binaries) -> bool {
        // A process whose first thread has ended shows its mappings only under the other threads.
        for id in [sample.key.pid, sample.tid] {
            if let Some(image) = Image::read(id, sample.program, binaries) {
                if image.generates_code() && self.view.perf_map.is_none() {
                    self.view.perf_map = PerfMap::of(id, image.runtime);
                }
                self.view.image = image.into();
                return true;
            }
        }
        // A fork that is already gone had its parent's mappings.
        if !self.rereads.was_attempted()
            && let Some(image) = Image::read(sample.parent, sample.program, binaries)
        {
            self.view.image = image.into();
            return true;
        }
        false
    }
}

fn own_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// The path of the cgroup that says most about a sample's process. `earlier` is the one that it had before.
fn cgroup_of(sample: &Sample, earlier: Option<&str>) -> String {
    let names_something = |path: &str| Identity::of_path(path) != Identity::default();
    let mut paths: Vec<&str> = sample.cgroups.iter().map(String::as_str).collect();
    if paths.is_empty() {
        paths.extend(earlier);
    }
    // On v1 the kernel gave one controller's path beside v2's. Another may be the only one that names a container.
    let is_settled = paths.len() == 1 || paths.iter().copied().any(names_something);
    let file = if is_settled { None } else { binnacle_linux::process::cgroup_file(sample.key.pid) };
    if let Some(file) = &file {
        paths.extend(paths_in(file).flatten().filter(|path| sample.cgroups.is_empty() || names_something(path)));
    }
    let path = most_specific_path(paths);
    path.into()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use binnacle_linux::process::ProgramAddresses;
    use binnacle_profile::key;

    use super::*;
    use crate::process::ContainerEnricher;

    struct Counting(AtomicU32);

    impl Enricher for Counting {
        fn enrich(&self, process: &mut Process) {
            let call = self.0.fetch_add(1, Ordering::Relaxed);
            process.attributes.insert("seen".into(), format!("{call} {}", process.cgroup));
        }
    }

    fn table() -> Table {
        Table::new(vec![Arc::new(ContainerEnricher), Arc::new(Counting(0.into()))], Binaries::new(1 << 20).into())
    }

    /// A sample of a process that does not exist.
    fn sample(start_time: u64, exec_id: u64, cgroups: &[&str]) -> Sample {
        Sample {
            key: ProcessKey { pid: u32::MAX, start_time },
            exec_id,
            program: ProgramAddresses { start_code: 1, start_stack: 1 },
            cgroups: cgroups.iter().map(|path| String::from(*path)).collect(),
            ..Sample::default()
        }
    }

    #[test]
    fn metadata_is_read_once_for_each_program_even_of_a_process_that_is_gone() {
        let mut table = table();
        let path = format!("/docker/{}", "a".repeat(64));
        let mut seen = |start_time, exec_id, cgroups: &[&str]| {
            let process = table.view(&sample(start_time, exec_id, cgroups), SubscriptionId(0)).process;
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

    #[test]
    fn a_new_subscription_finds_a_process_in_the_cgroup_that_it_has_moved_to() {
        let mut table = table();
        let mut seen = |subscription, cgroups: &[&str]| {
            table.view(&sample(1, 1, cgroups), SubscriptionId(subscription)).process.attributes["seen"].clone()
        };
        assert_eq!(seen(0, &["/old"]), "0 /old");
        assert_eq!(seen(1, &["/new"]), "1 /new");
        assert_eq!(seen(0, &[]), "1 /new");
    }

    #[test]
    fn subscriptions_share_an_entry_and_it_stays_while_one_of_them_would_report_its_end() {
        let (staying, leaving) = (SubscriptionId(0), SubscriptionId(1));
        let mut table = table();
        let shared = table.view(&sample(1, 1, &["/a"]), leaving).process;
        assert!(Arc::ptr_eq(&shared, &table.view(&sample(1, 1, &["/a"]), staying).process));
        table.view(&sample(2, 1, &["/b"]), leaving);
        // Only the leaving subscription has seen the third process's present program.
        table.view(&sample(3, 1, &["/c"]), staying);
        table.view(&sample(3, 2, &["/c"]), leaving);

        table.end_subscription(leaving);
        assert_eq!(Vec::from_iter(table.entries.keys()), [&shared.key]);
        table.end_subscription(staying);
        assert_eq!(table.count(), 0);
    }
}

//! Loads an instance of the BPF program, sets its filter, and attaches it to each CPU's clock and to the scheduler.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result, anyhow, ensure};
use aya::maps::{HashMap, MapData, PerCpuArray, RingBuf};
use aya::programs::perf_event::{PerfEventConfig, PerfEventScope, SamplePolicy, SoftwareEvent};
use aya::programs::{PerfEvent, RawTracePoint};
use aya::{Btf, Ebpf, EbpfLoader};
use binnacle_linux::cgroup::Mounts;
use binnacle_linux::process::own_pid_namespace;
use binnacle_profile::{Event, State};
use binnacle_profiler::abi::{Counters, InterpreterLayout, POD_KEY_BYTES, Pacing};
use binnacle_profiler::profile::KernelNames;
use binnacle_profiler::sample::Sample;
use parking_lot::Mutex;

use super::clock::Clock;
use super::filter::Filter;
use super::kernel_names::kernel_names;
use super::off_cpu::{self, OffCpu};
use super::options::Options;
use super::refusal::{Operation, explain};
use crate::bpf::{kernel_types, map, program, take_map};

const OBJECT: &[u8] = aya::include_bytes_aligned!(concat!(env!("OUT_DIR"), "/profile.o"));
const MAX_DESCENDANTS: u32 = 32768;
/// Room for the children that are forked while the program is being loaded.
const MAX_LATE_ROOTS: u32 = 4096;
const MAX_PODS: u32 = 4096;
const MAX_RING_BYTES: u32 = 32 << 20;

/// The end of a pod's UID.
type PodKey = [u8; POD_KEY_BYTES];

/// The ring through which a program sends its records.
pub type Ring = RingBuf<MapData>;

type LayoutMap<Key> = Mutex<HashMap<MapData, Key, [u8; size_of::<InterpreterLayout>()]>>;

/// The maps that tell a program how to walk each interpreter's frames.
pub struct Layouts {
    by_pid: LayoutMap<u32>,
    by_executable: LayoutMap<u64>,
}

impl Layouts {
    /// Sets the layout for a sample's process, and for the first samples of later ones with its executable.
    pub fn install(&self, sample: &Sample, layout: InterpreterLayout) {
        let bytes: [u8; size_of::<InterpreterLayout>()] = zerocopy::transmute!(layout);
        // After a failure, the next sample tries again.
        drop(self.by_pid.lock().insert(sample.key.pid, bytes, 0));
        drop(self.by_executable.lock().insert(sample.executable, bytes, 0));
    }
}

/// A program that the kernel has accepted and that samples nothing yet, with the maps that other threads use.
pub struct Loaded {
    /// The program.
    pub program: Program,
    /// Its ring, for the reader.
    pub ring: Ring,
    /// Its layouts, for the unwinder.
    pub layouts: Layouts,
    /// What names the kernel's frames in its samples.
    pub kernel_names: Box<dyn KernelNames>,
}

/// One instance of the BPF program.
pub struct Program {
    /// `None` once it is detached.
    ebpf: Option<Ebpf>,
    counters: PerCpuArray<MapData, [u8; size_of::<Counters>()]>,
    pods: HashMap<MapData, PodKey, u32>,
    plan: Plan,
}

/// Which of the programs are needed, and how they are set.
struct Plan {
    follows_children: bool,
    /// `None` if running threads are not sampled.
    clock: Option<Clock>,
    /// What a tick counts in the profile's unit.
    tick_value: u32,
    off_cpu: Option<OffCpu>,
    ring_bytes: u32,
}

impl Plan {
    /// `types` are the kernel's, which only the sampling of waits needs.
    fn new(options: &Options, types: Option<&Btf>) -> Result<Self> {
        let Options { event, frequency, .. } = *options;
        let off_cpu = types.map(|types| options.off_cpu.on_kernel(types));
        // At the end, each thread that still waits needs room at once.
        let is_largest = off_cpu.is_some_and(|off_cpu| off_cpu.counts_open_waits);
        Ok(Self {
            follows_children: !options.filter.roots.is_empty(),
            clock: event.includes(State::Running).then(|| Clock::new(frequency)),
            tick_value: if event == Event::Cpu { 1 } else { (1e6 / f64::from(frequency)).round() as u32 },
            off_cpu,
            ring_bytes: if is_largest { MAX_RING_BYTES } else { ring_bytes(online_cpus()?.len(), frequency) },
        })
    }

    /// The programs that follow processes, each with its tracepoint.
    fn process_hooks(&self) -> Vec<(&'static str, &'static str)> {
        let mut hooks = vec![
            ("on_exec", "sched_process_exec"),
            ("on_exit", "sched_process_exit"),
            ("on_free", "sched_process_free"),
        ];
        // Forks matter only to a filter by PID, which extends to new children.
        if self.follows_children {
            hooks.push(("on_fork", "sched_process_fork"));
        }
        hooks
    }
}

/// The cgroups of a filter, as the kernel knows them.
struct CgroupIds {
    hierarchy: u32,
    ids: Vec<u64>,
}

impl CgroupIds {
    fn find(paths: &[String], mounts: &Mounts) -> Result<Self> {
        let mut hierarchies = BTreeSet::new();
        let mut ids = Vec::new();
        for path in paths {
            let (hierarchy, folder) =
                mounts.find(path).with_context(|| format!("--cgroup: there is no cgroup {path}"))?;
            hierarchies.insert(hierarchy.id);
            ids.push(fs::metadata(folder)?.ino());
        }
        ensure!(hierarchies.len() < 2, "--cgroup: they must all be in one hierarchy");
        Ok(Self { hierarchy: hierarchies.pop_first().unwrap_or(0), ids })
    }
}

/// Shows that the kernel takes the program, and samples nothing.
pub fn check_program_loads() -> Result<()> {
    load(&Options::on_request(1, Event::Cpu))?.program.attach()
}

/// Loads a program for the terms of a subscription.
pub fn load(options: &Options) -> Result<Loaded> {
    let filter = &options.filter;
    let mounts = Mounts::read().context("finding the cgroup hierarchies")?;
    let cgroups = CgroupIds::find(&filter.cgroups, &mounts)?;
    let types = options.event.includes(State::Blocked).then(Btf::from_sys_fs).transpose()?;
    let plan = Plan::new(options, types.as_ref())?;
    let needed_types = kernel_types::needed_by(OBJECT);
    // Making a loader parses all of the kernel's types, so both objects share one.
    let mut loader = EbpfLoader::new();
    if let Some(needed_types) = &needed_types {
        loader.btf(Some(needed_types));
    }
    let kernel_names = kernel_names(&mut loader);
    let mut ebpf = create_maps(loader, filter, &cgroups, &mounts, &plan)?;

    let mut roots: HashMap<_, u32, u32> = map(&mut ebpf, "roots")?;
    for root in &filter.roots {
        roots.insert(root.pid(), u32::from(root.is_sampled()), 0)?;
    }
    let mut wanted_cgroups: HashMap<_, u64, u32> = map(&mut ebpf, "cgroups")?;
    for id in &cgroups.ids {
        wanted_cgroups.insert(id, 1, 0)?;
    }
    // A program can be loaded only while its maps are in place, so they are taken afterwards.
    load_programs(&mut ebpf, &plan, types.as_ref()).context("loading the BPF program")?;
    let ring = take_map(&mut ebpf, "ring")?;
    let layouts = Layouts {
        by_pid: Mutex::new(take_map(&mut ebpf, "layouts")?),
        by_executable: Mutex::new(take_map(&mut ebpf, "templates")?),
    };
    let counters = take_map(&mut ebpf, "counters")?;
    let pods = take_map(&mut ebpf, "pods")?;
    let program = Program { ebpf: Some(ebpf), counters, pods, plan };
    Ok(Loaded { program, ring, layouts, kernel_names })
}

/// Room for about a tenth of a second of large stacks.
fn ring_bytes(cpus: usize, frequency: u32) -> u32 {
    let wanted = cpus as u64 * u64::from(frequency) * (16 << 10);
    wanted.clamp(2 << 20, MAX_RING_BYTES.into()).next_power_of_two() as u32
}

/// Sets the program's constants, and creates its maps at the sizes that the filter needs.
fn create_maps(
    loader: EbpfLoader<'_>,
    filter: &Filter,
    cgroups: &CgroupIds,
    mounts: &Mounts,
    plan: &Plan,
) -> Result<Ebpf> {
    let Plan { off_cpu, ring_bytes, .. } = *plan;
    let by_pid = !filter.roots.is_empty();
    let constants = [
        ("pid_namespace", u32::try_from(own_pid_namespace().context("reading /proc/self/ns/pid")?)?),
        ("v1_hierarchy", mounts.v1("cpu").map_or(0, |hierarchy| hierarchy.id)),
        ("filter_hierarchy", cgroups.hierarchy),
        ("filter_pids", by_pid.into()),
        ("filter_cgroups", (!cgroups.ids.is_empty()).into()),
        ("filter_pods", filter.by_pod.into()),
        ("tick_value", plan.tick_value),
        ("times_waits", off_cpu.is_some().into()),
        ("resumes_at_system_calls", off_cpu.is_some_and(|off_cpu| off_cpu.resumes_at_system_calls).into()),
    ];
    let pacing: [u8; size_of::<Pacing>()] =
        zerocopy::transmute!(off_cpu.map(|off_cpu| off_cpu.pacing).unwrap_or_default());
    let skipped_ticks = plan.clock.unwrap_or_default().skipped_ticks;
    let wake_bytes = u64::from(ring_bytes / 4);
    let page_bytes = u32::try_from(rustix::param::page_size())?;
    let late_roots = if filter.roots.iter().any(|root| root.is_sampled()) { MAX_LATE_ROOTS } else { 0 };
    let sizes = [
        ("ring", ring_bytes),
        ("roots", filter.roots.len() as u32 + late_roots),
        ("descendants", if by_pid { MAX_DESCENDANTS } else { 0 }),
        ("cgroups", cgroups.ids.len() as u32),
        ("pods", if filter.by_pod { MAX_PODS } else { 0 }),
        ("threads", off_cpu.map_or(0, |_| off_cpu::MAX_THREADS)),
        ("paces", off_cpu.map_or(0, |_| off_cpu::MAX_PROCESSES)),
    ];

    // This binding ends before the constants that it borrows.
    let mut loader = loader;
    loader.override_global("wake_bytes", &wake_bytes, true);
    loader.override_global("skipped_ticks", &skipped_ticks, true);
    loader.override_global("pacing", &pacing, true);
    // Only the program for arm64 has this constant.
    loader.override_global("kernel_page_bytes", &page_bytes, false);
    for (name, value) in &constants {
        loader.override_global(name, value, true);
    }
    for (name, size) in sizes {
        // The kernel takes no map without entries.
        loader.map_max_entries(name, size.max(1));
    }
    loader.load(OBJECT).map_err(|error| explain(Operation::Load, error)).context("loading the BPF program")
}

/// Has the kernel verify those of the programs that are needed.
fn load_programs(ebpf: &mut Ebpf, plan: &Plan, types: Option<&Btf>) -> Result<()> {
    for (name, _) in plan.process_hooks() {
        program::<RawTracePoint>(ebpf, name)?.load().map_err(|error| explain(Operation::Load, error))?;
    }
    if plan.clock.is_some() {
        program::<PerfEvent>(ebpf, "on_tick")?.load().map_err(|error| explain(Operation::Load, error))?;
    }
    match plan.off_cpu.zip(types) {
        Some((off_cpu, types)) => off_cpu.load(ebpf, types),
        None => Ok(()),
    }
}

fn online_cpus() -> Result<Vec<u32>> {
    aya::util::online_cpus().map_err(|(path, error)| anyhow!("reading {path}: {error}"))
}

fn attach_tracepoint(ebpf: &mut Ebpf, name: &str, event: &str) -> Result<()> {
    program::<RawTracePoint>(ebpf, name)?
        .attach(event)
        .map_err(|error| explain(Operation::AttachTracepoint, error))
        .with_context(|| format!("attaching to the tracepoint {event}"))?;
    Ok(())
}

impl Program {
    /// Starts the sampling.
    pub fn attach(&mut self) -> Result<()> {
        let ebpf = self.ebpf.as_mut().context("the BPF program is detached")?;
        for (name, event) in self.plan.process_hooks() {
            attach_tracepoint(ebpf, name, event)?;
        }
        if let Some(off_cpu) = self.plan.off_cpu {
            off_cpu::mark_start(ebpf)?;
            off_cpu.hooks().into_iter().try_for_each(|(name, event)| attach_tracepoint(ebpf, name, event))?;
        }
        let Some(clock) = &self.plan.clock else { return Ok(()) };
        let event = PerfEventConfig::Software(SoftwareEvent::CpuClock);
        for cpu in online_cpus()? {
            let policy = SamplePolicy::Period(clock.tick_nanos(cpu));
            program::<PerfEvent>(ebpf, "on_tick")?
                .attach(event, PerfEventScope::AllProcessesOneCpu { cpu }, policy, false)
                .map_err(|error| explain(Operation::OpenClock, error))
                .with_context(|| format!("opening the clock of CPU {cpu}"))?;
        }
        Ok(())
    }

    /// Ends the sampling for good, with a last sample of each thread that still waits. The counters can still be read.
    pub fn finish(&mut self) -> Result<()> {
        let counts_open_waits = self.plan.off_cpu.is_some_and(|off_cpu| off_cpu.counts_open_waits);
        match self.ebpf.take() {
            Some(mut ebpf) if counts_open_waits => {
                off_cpu::settle_open_waits(&mut ebpf).context("sampling the threads that still wait")
            }
            _ => Ok(()),
        }
    }

    /// Ends the sampling at once.
    pub fn detach(&mut self) {
        self.ebpf = None;
    }

    /// Adds processes to a filter by PID, and gives the number that found no room.
    pub fn add_roots(&mut self, pids: &[u32]) -> Result<u64> {
        let mut roots: HashMap<_, u32, u32> = map(self.ebpf.as_mut().context("the BPF program is detached")?, "roots")?;
        let outcomes = pids.iter().map(|pid| roots.insert(pid, 1, 0));
        Ok(outcomes.filter(Result::is_err).count() as u64)
    }

    /// Replaces the pods of a filter by pod.
    pub fn set_pods(&mut self, uids: &[String]) -> Result<()> {
        let wanted: BTreeSet<PodKey> = uids.iter().filter_map(|uid| uid.as_bytes().last_chunk().copied()).collect();
        let present: BTreeSet<PodKey> = self.pods.keys().collect::<Result<_, _>>()?;
        for key in present.difference(&wanted) {
            self.pods.remove(key)?;
        }
        for key in wanted.difference(&present) {
            self.pods.insert(key, 1, 0).context("adding a pod to the kernel's filter")?;
        }
        Ok(())
    }

    /// The program's counts on all CPUs together.
    pub fn counters(&self) -> Counters {
        let mut total = Counters::default();
        let Ok(of_cpus) = self.counters.get(&0, 0) else { return total };
        for bytes in of_cpus.iter() {
            let of_cpu: Counters = zerocopy::transmute!(*bytes);
            total.taken += of_cpu.taken;
            total.ring_full += of_cpu.ring_full;
            total.children_missed += of_cpu.children_missed;
            total.threads_full += of_cpu.threads_full;
            total.nanoseconds += of_cpu.nanoseconds;
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_grows_with_the_rate_of_samples_within_its_bounds() {
        for (cpus, frequency, mebibytes) in [(2, 19, 2), (2, 99, 4), (64, 19, 32), (1024, 10_000, 32)] {
            assert_eq!(ring_bytes(cpus, frequency), mebibytes << 20, "{cpus} CPUs at {frequency} Hz");
        }
    }
}

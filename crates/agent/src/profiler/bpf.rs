//! Loads the BPF program, sets its filters, and attaches it to each CPU's clock.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result, anyhow, ensure};
use aya::maps::{HashMap, Map, MapData, PerCpuArray, RingBuf};
use aya::programs::perf_event::{PerfEventConfig, PerfEventScope, SamplePolicy, SoftwareEvent};
use aya::programs::{PerfEvent, RawTracePoint};
use aya::{Ebpf, EbpfLoader};
use binnacle_linux::cgroup::Mounts;
use binnacle_profiler::python::Layout;

use super::clock::Clock;
use super::refusal::{Step, explain};

const OBJECT: &[u8] = aya::include_bytes_aligned!(concat!(env!("OUT_DIR"), "/profile.o"));
const MOST_DESCENDANTS: u32 = 32768;
/// Room for the children that are forked while the program is being loaded.
const MOST_LATE_ROOTS: u32 = 4096;
const MOST_PODS: u32 = 4096;
/// As in the program: so many characters from the end of a pod's UID.
const POD_KEY: usize = 12;

/// A task must pass each kind that is set.
#[derive(Default)]
pub struct Filter {
    /// Each process whose new children are sampled, and whether it is itself. If it is not, only its first child is.
    pub roots: Vec<(u32, bool)>,
    pub cgroups: Vec<String>,
    pub by_pod: bool,
}

impl Filter {
    fn has_running_roots(&self) -> bool {
        self.roots.iter().any(|(_, is_sampled)| *is_sampled)
    }
}

pub type Ring = RingBuf<MapData>;

pub struct Pythons(HashMap<MapData, u32, [u8; size_of::<Layout>()]>);

impl Pythons {
    pub fn install(&mut self, pid: u32, layout: &Layout) {
        let bytes: [u8; size_of::<Layout>()] = zerocopy::transmute!(*layout);
        // The next sample tries again.
        drop(self.0.insert(pid, bytes, 0));
    }
}

pub struct Bpf {
    /// `None` once it is detached.
    program: Option<Ebpf>,
    counters: PerCpuArray<MapData, u64>,
    pods: HashMap<MapData, [u8; POD_KEY], u32>,
    follows_children: bool,
    clock: Clock,
}

fn online_cpus() -> Result<Vec<u32>> {
    aya::util::online_cpus().map_err(|(path, error)| anyhow!("reading {path}: {error}"))
}

fn take<T: TryFrom<Map, Error = aya::maps::MapError>>(program: &mut Ebpf, name: &str) -> Result<T> {
    Ok(program.take_map(name).with_context(|| format!("the BPF program has no map {name}"))?.try_into()?)
}

fn attach_tracepoint(program: &mut Ebpf, name: &str, event: &str) -> Result<()> {
    let hook: &mut RawTracePoint = program.program_mut(name).context("a BPF program is missing")?.try_into()?;
    hook.attach(event)
        .map_err(|error| explain(Step::AttachTracepoint, error))
        .with_context(|| format!("attaching to the tracepoint {event}"))?;
    Ok(())
}

/// The hierarchy, and each cgroup's ID in it.
fn cgroup_ids(paths: &[String], mounts: &Mounts) -> Result<(u32, Vec<u64>)> {
    let (mut hierarchies, mut ids) = (BTreeSet::new(), Vec::new());
    for path in paths {
        let (hierarchy, folder) = mounts.find(path).with_context(|| format!("--cgroup: there is no cgroup {path}"))?;
        hierarchies.insert(hierarchy.id);
        ids.push(fs::metadata(folder)?.ino());
    }
    ensure!(hierarchies.len() < 2, "--cgroup: they must all be in one hierarchy");
    Ok((hierarchies.pop_first().unwrap_or(0), ids))
}

impl Bpf {
    pub fn load(filter: &Filter, frequency: u32) -> Result<(Self, Ring, Pythons)> {
        let mounts = Mounts::read().context("finding the cgroup hierarchies")?;
        let (filter_hierarchy, cgroups) = cgroup_ids(&filter.cgroups, &mounts)?;
        let v1_hierarchy = mounts.v1("cpu").map_or(0, |hierarchy| hierarchy.id);
        let pid_namespace =
            u32::try_from(fs::metadata("/proc/self/ns/pid").context("reading /proc/self/ns/pid")?.ino())?;
        let switches = [!filter.roots.is_empty(), !cgroups.is_empty(), filter.by_pod].map(u32::from);
        // Room for about a tenth of a second of large stacks.
        let ring_bytes = (online_cpus()?.len() as u64 * u64::from(frequency) * (16 << 10))
            .clamp(2 << 20, 32 << 20)
            .next_power_of_two();
        let wake_bytes = ring_bytes / 4;
        let clock = Clock::new(frequency);
        let mut loader = EbpfLoader::new();
        for (name, value) in [
            ("pid_namespace", &pid_namespace),
            ("v1_hierarchy", &v1_hierarchy),
            ("filter_hierarchy", &filter_hierarchy),
            ("filter_pids", &switches[0]),
            ("filter_cgroups", &switches[1]),
            ("filter_pods", &switches[2]),
            ("skipped_ticks", &clock.skipped_ticks),
        ] {
            loader.override_global(name, value, true);
        }
        for (name, size) in [
            ("ring", ring_bytes as u32),
            ("roots", filter.roots.len() as u32 + MOST_LATE_ROOTS * u32::from(filter.has_running_roots())),
            ("descendants", MOST_DESCENDANTS * switches[0]),
            ("cgroups", cgroups.len() as u32),
            ("pods", MOST_PODS * switches[2]),
        ] {
            loader.map_max_entries(name, size.max(1));
        }
        let loaded = loader.override_global("wake_bytes", &wake_bytes, true).load(OBJECT);
        let mut program = loaded.map_err(|error| explain(Step::Load, error)).context("loading the BPF program")?;
        let mut roots: HashMap<_, u32, u32> = program.map_mut("roots").context("no map of roots")?.try_into()?;
        filter.roots.iter().try_for_each(|(pid, is_sampled)| roots.insert(pid, u32::from(*is_sampled), 0))?;
        let mut wanted: HashMap<_, u64, u32> = program.map_mut("cgroups").context("no map of cgroups")?.try_into()?;
        cgroups.iter().try_for_each(|id| wanted.insert(id, 1, 0))?;
        // A program can be loaded only while its maps are in place.
        for (_, each) in program.programs_mut() {
            match each {
                aya::programs::Program::PerfEvent(each) => each.load(),
                aya::programs::Program::RawTracePoint(each) => each.load(),
                _ => Ok(()),
            }
            .map_err(|error| explain(Step::Load, error))
            .context("loading the BPF program")?;
        }
        let (ring, pythons) = (take(&mut program, "ring")?, Pythons(take(&mut program, "pythons")?));
        let (counters, pods) = (take(&mut program, "counters")?, take(&mut program, "pods")?);
        Ok((Self { program: Some(program), counters, pods, follows_children: switches[0] == 1, clock }, ring, pythons))
    }

    pub fn attach(&mut self) -> Result<()> {
        let program = self.program.as_mut().context("the BPF program is detached")?;
        attach_tracepoint(program, "on_exec", "sched_process_exec")?;
        attach_tracepoint(program, "on_exit", "sched_process_exit")?;
        attach_tracepoint(program, "on_free", "sched_process_free")?;
        // Forks matter only to a filter by PID, which extends to new children.
        if self.follows_children {
            attach_tracepoint(program, "on_fork", "sched_process_fork")?;
        }
        let tick: &mut PerfEvent = program.program_mut("on_tick").context("a BPF program is missing")?.try_into()?;
        let clock = PerfEventConfig::Software(SoftwareEvent::CpuClock);
        let period = SamplePolicy::Period(self.clock.tick_nanos);
        for cpu in online_cpus()? {
            tick.attach(clock, PerfEventScope::AllProcessesOneCpu { cpu }, period, false)
                .map_err(|error| explain(Step::OpenClock, error))
                .with_context(|| format!("opening the clock of CPU {cpu}"))?;
        }
        Ok(())
    }

    /// Gives the number that found no room.
    pub fn add_roots(&mut self, pids: &[u32]) -> Result<usize> {
        let program = self.program.as_mut().context("the BPF program is detached")?;
        let mut roots: HashMap<_, u32, u32> = program.map_mut("roots").context("no map of roots")?.try_into()?;
        Ok(pids.iter().filter(|pid| roots.insert(*pid, 1, 0).is_err()).count())
    }

    pub fn detach(&mut self) {
        self.program = None;
    }

    pub fn set_pods(&mut self, uids: &[String]) -> Result<()> {
        let wanted: BTreeSet<[u8; POD_KEY]> =
            uids.iter().filter_map(|uid| uid.as_bytes().last_chunk().copied()).collect();
        let present: BTreeSet<[u8; POD_KEY]> = self.pods.keys().collect::<Result<_, _>>()?;
        present.difference(&wanted).try_for_each(|key| self.pods.remove(key))?;
        wanted
            .difference(&present)
            .try_for_each(|key| self.pods.insert(key, 1, 0))
            .context("adding a pod to the kernel's filter")
    }

    /// In the order of the program's `enum counter`.
    pub fn counters(&self) -> [u64; 4] {
        [0, 1, 2, 3].map(|index| self.counters.get(&index, 0).map_or(0, |values| values.iter().sum()))
    }
}

//! Loads `bpf/waits.c`, and reads its maps.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use aya::maps::{self, MapData, PerCpuHashMap};
use aya::programs::BtfTracePoint;
use aya::{Btf, Ebpf, EbpfLoader};
use binnacle_api::neighbours::Cause;
use binnacle_qos::layout::{CLASSES, Controller, Layout};
use binnacle_qos::waits::{BUCKETS, Blame, PodName, Reading, Waits};

use crate::bpf::{allow_locked_memory, program, take_map};

const OBJECT: &[u8] = aya::include_bytes_aligned!(concat!(env!("OUT_DIR"), "/waits.o"));
/// Each program and its tracepoint. The one that ends waits comes first, so that none is begun and left open.
const HOOKS: [(&str, &str); 4] = [
    ("on_switch", "sched_switch"),
    ("on_migration", "sched_migrate_task"),
    ("on_wakeup", "sched_wakeup"),
    ("on_wakeup_new", "sched_wakeup_new"),
];
/// The causes in the order of `struct totals`.
const CAUSES: [Cause; 4] = [Cause::Neighbours, Cause::Own, Cause::System, Cause::Limit];

/// A cgroup's ID, which is the inode of its folder.
pub type CgroupId = u64;
/// `struct totals`: the nanoseconds for each cause, and then the histogram.
type Totals = [u64; CAUSES.len() + BUCKETS];

/// The attached program. It measures until this is dropped.
pub struct Program {
    _links: Ebpf,
    totals: PerCpuHashMap<MapData, CgroupId, Totals>,
    /// From a victim and a culprit, to nanoseconds and long waits.
    blames: maps::HashMap<MapData, [CgroupId; 2], [u64; 2]>,
    last_totals: HashMap<CgroupId, Totals>,
    read_at: Instant,
}

impl Program {
    /// Starts to measure the pods of a node.
    pub fn attach(layout: &Layout) -> Result<Self> {
        allow_locked_memory();
        let cpus = aya::util::nr_cpus().map_err(|(path, error)| anyhow!("reading {path}: {error}"))?;
        // No cgroup has the last ID, so it stands for a class that does not exist.
        let id_of = |class| {
            fs::metadata(layout.folder(Controller::Cpu, &layout.class(class))).map_or(u64::MAX, |folder| folder.ino())
        };
        let [guaranteed, burstable, best_effort] = CLASSES.map(id_of);
        let mut ebpf = EbpfLoader::new()
            .override_global("guaranteed_class", &guaranteed, true)
            .override_global("burstable_class", &burstable, true)
            .override_global("best_effort_class", &best_effort, true)
            .map_max_entries("cpus", u32::try_from(cpus)?)
            .load(OBJECT)
            .context("loading the program needs CAP_BPF and CAP_PERFMON")?;
        // The loader has read these too. Its copy is freed by now, so that the two do not add to the peak of memory.
        let types = Btf::from_sys_fs().context("the kernel needs CONFIG_DEBUG_INFO_BTF")?;
        for (name, tracepoint) in HOOKS {
            let hook: &mut BtfTracePoint = program(&mut ebpf, name)?;
            hook.load(tracepoint, &types).with_context(|| format!("loading the program for {tracepoint}"))?;
            hook.attach().with_context(|| format!("attaching to the tracepoint {tracepoint}"))?;
        }
        let (totals, blames) = (take_map(&mut ebpf, "totals")?, take_map(&mut ebpf, "blames")?);
        Ok(Self { _links: ebpf, totals, blames, last_totals: HashMap::new(), read_at: Instant::now() })
    }

    /// The waits that have ended since the last reading. `name_of` gives `None` for a cgroup that is gone or is no pod's.
    pub fn read(&mut self, mut name_of: impl FnMut(CgroupId) -> Option<PodName>) -> Reading {
        let mut reading = Reading { time: self.read_at.elapsed(), ..Reading::default() };
        self.read_at = Instant::now();

        let earlier = std::mem::take(&mut self.last_totals);
        for cgroup in Vec::from_iter(self.totals.keys().flatten()) {
            let Some(pod) = name_of(cgroup) else {
                drop(self.totals.remove(&cgroup));
                continue;
            };
            let Ok(of_cpus) = self.totals.get(&cgroup, 0) else { continue };
            let totals: Totals = std::array::from_fn(|index| of_cpus.iter().map(|of_cpu| of_cpu[index]).sum());
            let before = earlier.get(&cgroup).copied().unwrap_or_default();
            if totals != before {
                reading.pods.insert(pod, waits_between(&before, &totals));
            }
            self.last_totals.insert(cgroup, totals);
        }

        // What is added to a pair between reading and removing it is lost. That can only shift a share a little.
        for pair @ [victim, culprit] in Vec::from_iter(self.blames.keys().flatten()) {
            let Ok([nanos, long_waits]) = self.blames.get(&pair, 0) else { continue };
            drop(self.blames.remove(&pair));
            if let (Some(victim), Some(culprit)) = (name_of(victim), name_of(culprit))
                && let Some(waits) = reading.pods.get_mut(&victim)
            {
                waits.culprits.insert(culprit, Blame { time: Duration::from_nanos(nanos), long_waits });
            }
        }
        reading
    }
}

fn waits_between(before: &Totals, now: &Totals) -> Waits {
    let growth = |index: usize| now[index].saturating_sub(before[index]);
    let mut waits = Waits::default();
    for (index, cause) in CAUSES.into_iter().enumerate() {
        waits.charge(cause, Duration::from_nanos(growth(index)));
    }
    waits.histogram = std::array::from_fn(|bucket| growth(CAUSES.len() + bucket));
    waits
}

//! Takes the readings, by the best means that the node allows, and keeps them for other threads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use binnacle_api::neighbours::Report;
use binnacle_linux::heap;
use binnacle_qos::node::Node;
use binnacle_qos::pod::{Pods, name_of};
use binnacle_qos::waits::{Files, History, Reading};
use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};

use super::bpf::Program;
use super::names::Names;

/// How often the pods' cgroups are listed if nothing shows that they have changed.
const LIST_INTERVAL: Duration = Duration::from_secs(30);
/// A reading costs more with more pods. The next waits this many times as long as it took, which holds them to 0.2% of a core.
const REST_FACTOR: u32 = 500;
const MAX_REST: Duration = Duration::from_secs(10);
const MIN_READING: Duration = Duration::from_millis(50);
/// What the kernel's totals lack.
const LOST_WITHOUT_BPF: &str = "without BPF, there are no culprits and no percentiles, and only a pod's limit is told from \
    the other causes. Where there are no pressure files, only the threads in this PID namespace are seen";

/// What has been measured so far.
#[derive(Debug, Default)]
pub struct Seen {
    /// The readings.
    pub history: History,
    /// What they lack and why, if BPF has not made them.
    pub missing: Option<String>,
}

impl Seen {
    /// The report on the last minute.
    pub fn report(&self, node: &str) -> Report {
        self.history.last_minute().report(node, self.missing.clone())
    }
}

enum Means {
    Bpf(Box<Program>),
    Files(Files),
}

/// Measures one node.
pub struct Watcher {
    node: Node,
    means: Means,
    names: Names,
    next_reading_at: Instant,
    listed_at: Instant,
    /// The pods that `names` was made with.
    pods: Option<Arc<Pods>>,
    seen: Arc<Mutex<Seen>>,
}

impl Watcher {
    /// Starts to measure, and adds each reading to `seen`.
    pub fn start(node: Node, may_use_bpf: bool, seen: Arc<Mutex<Seen>>) -> Self {
        let attached =
            if may_use_bpf { Program::attach(&node.layout) } else { Err(anyhow::anyhow!("it is turned off")) };
        // Loading has parsed all of the kernel's types, which takes more memory than the rest of the guard.
        heap::release_free_memory();
        let means = match attached {
            Ok(program) => Means::Bpf(program.into()),
            Err(error) => {
                seen.lock().missing = Some(format!("{LOST_WITHOUT_BPF}. BPF is not used: {error:#}"));
                Means::Files(Files::start(&node))
            }
        };
        Self {
            names: Names::list(&node, None),
            node,
            means,
            next_reading_at: Instant::now(),
            listed_at: Instant::now(),
            pods: None,
            seen,
        }
    }

    /// Takes a reading for one of the guard's ticks, if one is due. On a small node, one is on each tick.
    pub fn tick(&mut self, pods: Option<&Arc<Pods>>) -> Option<Reading> {
        let (now, used_before) = (Instant::now(), cpu_time());
        if now < self.next_reading_at {
            return None;
        }
        let reading = self.read(pods);
        // The first reading covers next to no time, and the guard's first records need the second.
        if reading.time >= MIN_READING {
            self.next_reading_at = now + (cpu_time().saturating_sub(used_before) * REST_FACTOR).min(MAX_REST);
        }
        Some(reading)
    }

    /// The waits since the last reading. `pods` gives the pods' names.
    pub fn read(&mut self, pods: Option<&Arc<Pods>>) -> Reading {
        let mut is_list_new =
            pods.map(Arc::as_ptr) != self.pods.as_ref().map(Arc::as_ptr) || self.listed_at.elapsed() > LIST_INTERVAL;
        self.pods = pods.cloned();
        let pods = self.pods.as_deref();
        if is_list_new {
            self.names = Names::list(&self.node, pods);
        }
        let reading = match &mut self.means {
            Means::Files(files) => files.read(&self.node, |uid| name_of(uid, pods)),
            Means::Bpf(program) => program.read(|cgroup| {
                // A cgroup that is not known may be newer than the list.
                if !is_list_new && self.names.get(cgroup).is_none() {
                    self.names = Names::list(&self.node, pods);
                    is_list_new = true;
                }
                self.names.get(cgroup)
            }),
        };

        let history = &mut self.seen.lock().history;
        history.add(&reading);
        if is_list_new {
            self.listed_at = Instant::now();
            let existing = self.names.all();
            history.totals.retain(|pod, _| existing.contains(pod));
        }
        reading
    }
}

/// The CPU time that this thread has used.
fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

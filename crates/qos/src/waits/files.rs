//! Measures waits without BPF, from the totals that the kernel keeps. They tell no culprit and no single wait.

use std::collections::HashMap;
use std::fs;
use std::time::{Duration, Instant};

use binnacle_api::neighbours::Cause;

use super::reading::{PodName, Reading, Waits};
use crate::layout::Controller;
use crate::node::{Node, PodCgroup, number_in};

/// One of the kernel's totals.
#[derive(PartialEq, Eq, Hash)]
enum Counter {
    /// The time in which some thread of a cgroup has waited.
    Pressure(String),
    /// The time that one thread has waited.
    Thread(u32),
    /// The time for which a cgroup's quota has stopped it.
    Throttled(String),
}

/// The totals at the last reading.
pub struct Files {
    at: Instant,
    counters: HashMap<Counter, Duration>,
}

impl Files {
    /// Reads the totals that the first reading starts from.
    pub fn start(node: &Node) -> Self {
        Self { at: Instant::now(), counters: node.pods().iter().flat_map(|pod| counters_of(node, pod)).collect() }
    }

    /// The waits since the last reading. `name_of` names a pod by the UID of its cgroup.
    pub fn read(&mut self, node: &Node, name_of: impl Fn(&str) -> PodName) -> Reading {
        let mut reading = Reading { time: self.at.elapsed(), ..Reading::default() };
        self.at = Instant::now();
        let earlier = std::mem::take(&mut self.counters);
        for pod in node.pods() {
            let (mut waited, mut throttled) = (Duration::ZERO, Duration::ZERO);
            for (counter, total) in counters_of(node, &pod) {
                let growth = total.saturating_sub(earlier.get(&counter).copied().unwrap_or_default());
                match counter {
                    Counter::Throttled(_) => throttled += growth,
                    Counter::Pressure(_) | Counter::Thread(_) => waited += growth,
                }
                self.counters.insert(counter, total);
            }
            // The kernel counts the time under a quota as waiting too.
            let mut waits = Waits::default();
            waits.charge(Cause::Limit, throttled.min(waited));
            waits.charge(Cause::Unknown, waited.saturating_sub(throttled));
            reading.pods.insert(name_of(&pod.uid), waits);
        }
        reading
    }
}

fn counters_of(node: &Node, pod: &PodCgroup) -> Vec<(Counter, Duration)> {
    // One pressure file is far cheaper than a file for each thread, and can be read from any PID namespace.
    let mut counters = match pressure(node, &pod.path) {
        Some(total) => vec![(Counter::Pressure(pod.path.clone()), total)],
        None => {
            let of_thread = |thread| Some((Counter::Thread(thread), waited_by(node, thread)?));
            node.threads(&pod.path).into_iter().filter_map(of_thread).collect()
        }
    };
    let mut limited = node.children(Controller::Cpu, &pod.path);
    limited.push(pod.path.clone());
    for cgroup in limited {
        if let Some(total) = throttled(node, &cgroup) {
            counters.push((Counter::Throttled(cgroup), total));
        }
    }
    counters
}

fn pressure(node: &Node, cgroup: &str) -> Option<Duration> {
    let text = fs::read_to_string(node.layout.folder(Controller::Cpu, cgroup).join("cpu.pressure")).ok()?;
    let (_, micros) = text.lines().find(|line| line.starts_with("some "))?.split_once("total=")?;
    micros.parse().ok().map(Duration::from_micros)
}

fn waited_by(node: &Node, thread: u32) -> Option<Duration> {
    let text = fs::read_to_string(node.layout.roots.proc.join(format!("{thread}/schedstat"))).ok()?;
    text.split(' ').nth(1)?.parse().ok().map(Duration::from_nanos)
}

fn throttled(node: &Node, cgroup: &str) -> Option<Duration> {
    let file = node.layout.folder(Controller::Cpu, cgroup).join("cpu.stat");
    if node.layout.is_v1(Controller::Cpu) {
        number_in(&file, "throttled_time ").ok().map(Duration::from_nanos)
    } else {
        number_in(&file, "throttled_usec ").ok().map(Duration::from_micros)
    }
}

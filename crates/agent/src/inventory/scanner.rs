//! One round over this node's containers: follow the pods, find new processes, look at what is due.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use binnacle_api::inventory::{Telemetry, TelemetryCause, report};
use binnacle_linux::containers;

use super::observer::Observer;
use super::pod::Pod;
use super::reader::Reader;
use super::schedule::Grid;
use super::telemetry::{self, Surroundings};
use super::tracker::Tracker;
use super::watches::{Listed, Watches};

/// A look that takes longer than this counts as hung.
const LOOK_TIMEOUT: Duration = Duration::from_secs(5);

/// The containers of this node.
pub struct Scanner {
    /// By the pod's UID.
    pods: HashMap<String, TrackedPod>,
    reader: Reader<Observer>,
    grid: Grid,
}

struct TrackedPod {
    pod: Arc<Pod>,
    /// One for each of the pod's containers, in their order. That list cannot change.
    trackers: Vec<Tracker>,
}

impl Scanner {
    /// A scanner that knows no pod.
    pub fn new() -> Self {
        Self { pods: HashMap::new(), reader: Reader::new(LOOK_TIMEOUT), grid: Grid { origin: Instant::now() } }
    }

    /// Does all that is due.
    pub async fn scan(&mut self, watches: &Watches, listed: &Listed) -> Result<()> {
        self.follow_pods(watches, listed);
        self.find_processes().await?;
        self.look().await;
        self.update_entries();
        Ok(())
    }

    /// When the next round is needed, unless a pod changes before.
    pub fn due(&self) -> Instant {
        let is_look_hung = self.trackers().any(|tracker| tracker.reading_id().is_some());
        let period = if is_look_hung { LOOK_TIMEOUT } else { telemetry::INTERVAL };
        let at_the_latest = self.grid.next(Instant::now(), period);
        self.trackers().filter_map(Tracker::due).fold(at_the_latest, Instant::min)
    }

    /// What there is to report, by namespace.
    pub fn specs(&self) -> BTreeMap<String, report::Spec> {
        let now = Instant::now();
        let mut by_namespace = BTreeMap::<String, Vec<_>>::new();
        for TrackedPod { pod, trackers } in self.pods.values() {
            for (container, Tracker { entry, .. }) in pod.containers.iter().zip(trackers) {
                let is_over = pod.is_finished && entry.has_lingered(now);
                if let Some(telemetry) = entry.telemetry.filter(|_| !is_over) {
                    by_namespace.entry(pod.namespace.clone()).or_default().push(report::Container {
                        pod: pod.name.clone(),
                        pod_uid: pod.uid.clone(),
                        name: container.name.clone(),
                        image: entry.image.clone(),
                        finding: entry.finding.clone(),
                        telemetry,
                    });
                }
            }
        }
        by_namespace.into_iter().map(|(namespace, containers)| (namespace, report::Spec::new(containers))).collect()
    }

    fn trackers(&self) -> impl Iterator<Item = &Tracker> {
        self.pods.values().flat_map(|tracked| &tracked.trackers)
    }

    fn trackers_mut(&mut self) -> impl Iterator<Item = &mut Tracker> {
        self.pods.values_mut().flat_map(|tracked| &mut tracked.trackers)
    }

    fn follow_pods(&mut self, watches: &Watches, listed: &Listed) {
        let now = Instant::now();
        let mut earlier = std::mem::take(&mut self.pods);
        for pod in watches.pods(listed) {
            let (uid, mut trackers) = match earlier.remove_entry(&pod.uid) {
                Some((uid, tracked)) => (uid, tracked.trackers),
                None => (pod.uid.clone(), new_trackers(&pod, watches, now)),
            };
            for (tracker, container) in trackers.iter_mut().zip(&pod.containers) {
                tracker.follow(container, now);
            }
            self.pods.insert(uid, TrackedPod { pod, trackers });
        }
    }

    /// Walks `/proc` if a missing container is due. One walk serves all that are missing.
    async fn find_processes(&mut self) -> Result<()> {
        let now = Instant::now();
        if !self.trackers().any(|tracker| tracker.missing_id().is_some() && tracker.due() <= Some(now)) {
            return Ok(());
        }
        let ids: HashSet<String> = self.trackers().filter_map(Tracker::missing_id).map(String::from).collect();
        let mut found = tokio::task::spawn_blocking(move || containers::processes_of(&ids)).await?;
        for TrackedPod { pod, trackers } in self.pods.values_mut() {
            for (container, tracker) in pod.containers.iter().zip(trackers) {
                if let Some(id) = tracker.missing_id() {
                    let surroundings = Surroundings {
                        container: container.name.clone(),
                        has_mesh_proxy: pod.has_mesh_proxy,
                        has_host_network: pod.has_host_network,
                    };
                    tracker.searched(found.remove(id), surroundings, self.grid, now);
                }
            }
        }
        Ok(())
    }

    async fn look(&mut self) {
        let now = Instant::now();
        let due = self.trackers_mut().filter_map(|tracker| tracker.lend_observer(now)).collect();
        let ended = self.reader.run(due).await;
        let mut by_id: HashMap<String, Observer> = ended.into_iter().map(|each| (each.id.clone(), each)).collect();
        let now = Instant::now();
        for tracker in self.trackers_mut() {
            if let Some(observer) = tracker.reading_id().and_then(|id| by_id.remove(id)) {
                tracker.return_observer(observer, now);
            }
        }
    }

    fn update_entries(&mut self) {
        let now = Instant::now();
        for TrackedPod { pod, trackers } in self.pods.values_mut() {
            for (container, tracker) in pod.containers.iter().zip(trackers) {
                let was_unreadable = is_unreadable(tracker.entry.telemetry);
                tracker.update_entry(now);
                if is_unreadable(tracker.entry.telemetry) && !was_unreadable {
                    let why = why_unreadable(tracker);
                    tracing::warn!(pod.namespace, pod.name, container.name, why, "a container cannot be read");
                }
            }
        }
    }
}

/// The trackers of a pod that is new to this agent. They start from what an earlier agent has stored.
fn new_trackers(pod: &Pod, watches: &Watches, now: Instant) -> Vec<Tracker> {
    let report = watches.report(&pod.namespace);
    let stored = report.as_ref().and_then(|report| report.spec.as_ref()).map_or(&[][..], |spec| &spec.containers);
    let find = |name: &str| stored.iter().find(|entry| entry.pod_uid == pod.uid && entry.name == name);
    pod.containers.iter().map(|container| Tracker::new(container, find(&container.name), now)).collect()
}

fn is_unreadable(telemetry: Option<Telemetry>) -> bool {
    telemetry.is_some_and(|telemetry| telemetry.cause == Some(TelemetryCause::NotReadable))
}

fn why_unreadable(tracker: &Tracker) -> &'static str {
    if tracker.missing_id().is_some() {
        "none of its processes is in /proc: the agent lacks hostPID, or the container is in a sandbox such as gVisor"
    } else if tracker.reading_id().is_some() {
        "a read of its files hangs"
    } else {
        "the agent may not read its processes or their sockets"
    }
}

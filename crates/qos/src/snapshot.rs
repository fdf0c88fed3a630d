//! What the planners know of the node during one tick. It is plain data, so a decision can be replayed from it.

mod latency;
mod pool;
mod readings;
mod usage;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use binnacle_api::node_audit::Target;
use binnacle_linux::cgroup::Identity;

pub use self::latency::{ContainerCpus, LatencyReadings, Member, Role};
pub use self::pool::Pool;
pub use self::readings::{
    ClassQuota, Cpusets, EvictionReadings, PodChildren, PodThreads, PodUse, ServiceQuota, SuppressionReadings,
    SurveyReadings,
};
pub use self::usage::Usage;
use crate::desired::{Desired, Rationale};
use crate::knob::{Knob, Value};
use crate::layout::Layout;
use crate::pod::{Pod, Pods};

/// The node as one tick has found it.
///
/// It is filled in stages, since most readings cost a file for each pod and most ticks need none of them. A tick starts
/// with `suppression`, `survey`, `latency` and `eviction` empty, and fills them in that order, each reading just before the
/// planner that uses it. So a later stage sees the writes of an earlier one, and what the policy and the node's state
/// do not call for stays empty. Between surveys, latency protection puts back what it read at the last one.
///
/// To replay a decision, clone the snapshot when its planner is called. The planners for suppression, latency and
/// eviction also need the earlier snapshots.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// Where the node's files are.
    pub layout: Arc<Layout>,
    /// The time between two ticks.
    pub tick: Duration,
    /// The policy's name, which starts every reason.
    pub source: String,
    /// The node's pods. `None` without a cluster.
    pub pods: Option<Arc<Pods>>,
    /// The shared pool, as it was last read. It is read only under a policy with suppression or latency protection.
    pub pool: Arc<Pool>,
    /// The pool's use since the last tick. `None` if there are not two readings to compare.
    pub usage: Option<Usage>,
    /// What suppression needs.
    pub suppression: SuppressionReadings,
    /// What the controls on single pods, the sysctls and resctrl need.
    pub survey: SurveyReadings,
    /// What `latencyProtection` needs.
    pub latency: LatencyReadings,
    /// What eviction needs.
    pub eviction: EvictionReadings,
}

impl Snapshot {
    /// The pod whose cgroup is named for `uid`, if a cluster has listed it.
    pub fn pod(&self, uid: &str) -> Option<&Arc<Pod>> {
        self.pods.as_ref()?.get(uid)
    }

    /// The pods that a cluster has listed, in no order.
    pub fn listed_pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.pods.iter().flat_map(|pods| pods.values())
    }

    /// Names a cgroup's pod and container for the audit. Where their names are not known, their IDs stand in.
    pub fn target(&self, cgroup: &str) -> Target {
        let below_kubepods = cgroup.strip_prefix(&self.layout.kubepods).unwrap_or(cgroup);
        let Identity { container_id, pod_uid, .. } = Identity::of_path(below_kubepods);
        let pod = pod_uid.as_ref().and_then(|uid| self.pod(uid));
        let container = pod.and_then(|pod| pod.containers.iter().find(|each| Some(&each.id) == container_id.as_ref()));
        Target {
            cgroup: Some(cgroup.into()),
            pod: pod.map(|pod| pod.id()).or(pod_uid),
            container: container.map(|container| container.name.clone()).or(container_id),
        }
    }

    /// A rationale that gives the policy's name, and then `reason`.
    pub fn rationale(&self, reason: impl Display) -> Arc<Rationale> {
        Rationale::new(format!("{}: {reason}", self.source))
    }

    /// The desired value of one of a cgroup's files.
    pub fn desired(
        &self,
        cgroup: &str,
        path: PathBuf,
        knob: Knob,
        value: Value,
        rationale: &Arc<Rationale>,
    ) -> Desired {
        Desired { path, knob, value, target: self.target(cgroup), rationale: rationale.clone() }
    }
}

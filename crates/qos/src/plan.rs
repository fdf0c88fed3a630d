//! The planners. Each says what some files should hold, and why.

pub mod cpuset;
pub mod eviction;
pub mod limit;
pub mod pods;
pub mod resctrl;
pub mod suppression;
pub mod sysctl;

use std::path::PathBuf;
use std::sync::Arc;

use binnacle_api::node_audit::Target;
use binnacle_api::node_policy::Classes;
use binnacle_linux::cgroup::{Identity, Qos};

use crate::executor::{Why, Wish};
use crate::knob::{Knob, Value};
use crate::node::Node;
use crate::pod::Pods;
use crate::pool::Pool;

/// `Err` says why the control cannot work on this node.
pub type Wishes = Result<Vec<Wish>, String>;

/// What every planner reads.
pub struct View<'a> {
    pub node: &'a Node,
    /// `None` without a cluster.
    pub pods: Option<&'a Pods>,
    /// As it was last read. It is read only for suppression.
    pub pool: &'a Pool,
    /// The policy's name, for reasons.
    pub source: &'a str,
}

impl View<'_> {
    pub fn target(&self, cgroup: &str) -> Target {
        let Identity { container_id, pod_uid, .. } =
            Identity::of_path(cgroup.strip_prefix(&self.node.kubepods).unwrap_or(cgroup));
        let pod = pod_uid.as_ref().and_then(|uid| self.pods?.get(uid));
        let container = pod.and_then(|pod| pod.containers.iter().find(|each| Some(&each.id) == container_id.as_ref()));
        Target {
            cgroup: Some(cgroup.into()),
            pod: pod.map(|pod| pod.id()).or(pod_uid),
            container: container.map(|each| each.name.clone()).or(container_id),
        }
    }

    pub fn why(&self, reason: impl std::fmt::Display) -> Arc<Why> {
        Arc::new(Why { reason: format!("{}: {reason}", self.source), affected: Vec::new() })
    }

    fn wish(&self, cgroup: &str, path: PathBuf, knob: Knob, value: Value, why: &Arc<Why>) -> Wish {
        Wish { path, knob, value, target: self.target(cgroup), why: why.clone() }
    }
}

fn of_class<T: Default>(classes: &Classes<T>, class: Qos) -> Option<&T> {
    match class {
        Qos::Guaranteed => classes.guaranteed.as_ref(),
        Qos::Burstable => classes.burstable.as_ref(),
        Qos::BestEffort => classes.best_effort.as_ref(),
    }
}

const CLASSES: [Qos; 3] = [Qos::Guaranteed, Qos::Burstable, Qos::BestEffort];

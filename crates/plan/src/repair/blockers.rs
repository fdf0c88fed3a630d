//! Why a workload must not be restarted.

use serde_json::Value;

use super::workload::is_marked;

/// How a workload was picked for a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// Without being named: by a `repair` that names no workload, or by a policy.
    InBulk,
    /// By a user who named it, perhaps among others.
    ByName,
}

/// A reason not to restart a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Blocker {
    /// It is a Job, a bare pod, or another controller's.
    #[error("only a Deployment, StatefulSet or DaemonSet can be restarted")]
    UnsupportedKind,
    /// Its controller would not act on the restart.
    #[error("it is paused")]
    Paused,
    /// Its controller replaces only the pods that someone deletes.
    #[error("its strategy is OnDelete")]
    OnDelete,
    /// Its controller would replace only some of the pods.
    #[error("its rollout is partitioned")]
    Partitioned,
    /// It will have no new pods.
    #[error("it is being deleted")]
    Terminating,
    /// Its controller stops all the old pods before it starts a new one.
    #[error("its strategy is Recreate, which means downtime; name it to restart it")]
    Recreate,
    /// It still has the mark of a restart for the same plan.
    #[error("an earlier restart failed or did not cure it; name it to try again")]
    EarlierRestart,
}

/// A workload's first [`Blocker`], if it has any, for each way to pick it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blockers {
    /// When it is picked without being named.
    pub in_bulk: Option<Blocker>,
    /// When the user names it, which permits more, such as a `Recreate` Deployment.
    pub by_name: Option<Blocker>,
}

impl Blockers {
    /// The blockers of a Deployment, StatefulSet or DaemonSet, for a restart with this intent.
    pub(super) fn of(workload: &Value, intent: &str) -> Self {
        if let Some(blocker) = blocker_in_any_case(workload) {
            return Self::always(blocker);
        }
        Self { in_bulk: blocker_unless_named(workload, intent), by_name: None }
    }

    /// A blocker that holds however the workload is picked.
    pub(super) fn always(blocker: Blocker) -> Self {
        Self { in_bulk: Some(blocker), by_name: Some(blocker) }
    }

    /// The blocker that holds when the workload is picked in this way.
    pub fn when(self, selection: Selection) -> Option<Blocker> {
        match selection {
            Selection::InBulk => self.in_bulk,
            Selection::ByName => self.by_name,
        }
    }
}

fn blocker_in_any_case(workload: &Value) -> Option<Blocker> {
    let update_strategy = &workload["spec"]["updateStrategy"];
    let partition = update_strategy["rollingUpdate"]["partition"].as_i64().unwrap_or(0);
    if workload["spec"]["paused"] == true {
        Some(Blocker::Paused)
    } else if update_strategy["type"] == "OnDelete" {
        Some(Blocker::OnDelete)
    } else if partition > 0 {
        Some(Blocker::Partitioned)
    } else if !workload["metadata"]["deletionTimestamp"].is_null() {
        Some(Blocker::Terminating)
    } else {
        None
    }
}

fn blocker_unless_named(workload: &Value, intent: &str) -> Option<Blocker> {
    if workload["spec"]["strategy"]["type"] == "Recreate" {
        Some(Blocker::Recreate)
    } else if is_marked(workload, intent) {
        Some(Blocker::EarlierRestart)
    } else {
        None
    }
}

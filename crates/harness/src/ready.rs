//! The control plane has no kubelet. This marks pods Ready in its place, so that rollouts finish.

use std::time::Duration;

use binnacle_daemon::api::{Api, Resource};
use serde_json::json;
use tokio::task::JoinHandle;

use crate::cluster::Cluster;

const PODS: Resource<'_> = Resource::new("v1", "pods");
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// A task that marks pending pods Running and Ready. It stops when this is dropped.
pub struct ReadyMarker {
    task: JoinHandle<()>,
}

impl ReadyMarker {
    /// Starts marking the pods that match a label selector.
    pub fn start(cluster: &Cluster, labels: &'static str) -> Self {
        Self { task: tokio::spawn(mark_pods(cluster.api.clone(), labels)) }
    }
}

impl Drop for ReadyMarker {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn mark_pods(api: Api, labels: &str) {
    let ready = json!({"status": {"phase": "Running", "conditions": [
        {"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"},
    ]}});
    loop {
        for pod in api.list(&PODS.path("", ""), labels).await.unwrap_or_default() {
            if pod["status"]["phase"] == "Pending" {
                // If this fails, the pod is gone or the next round tries again.
                drop(api.merge(&(PODS.path_of(&pod) + "/status"), &ready).await);
            }
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

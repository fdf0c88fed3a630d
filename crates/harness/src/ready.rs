//! The control plane has no kubelet. This marks pods Ready in its place, so that rollouts finish.

use std::time::Duration;

use binnacle_daemon::api::Resource;
use serde_json::json;
use tokio::task::JoinHandle;

use crate::Cluster;

const PODS: Resource<'_> = Resource("v1", "pods");

/// Stops when dropped.
pub struct ReadyMarker(JoinHandle<()>);

impl ReadyMarker {
    /// For the pods that match a label selector.
    pub fn start(cluster: &Cluster, labels: &'static str) -> Self {
        let api = cluster.api.clone();
        let ready = json!({"status": {"phase": "Running", "conditions": [
            {"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"},
        ]}});
        Self(tokio::spawn(async move {
            loop {
                for pod in api.list(&PODS.path("", ""), labels).await.unwrap_or_default() {
                    if pod["status"]["phase"] == "Pending" {
                        // It may be gone already; otherwise the next round tries again.
                        drop(api.merge(&(PODS.path_of(&pod) + "/status"), &ready).await);
                    }
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }))
    }
}

impl Drop for ReadyMarker {
    fn drop(&mut self) {
        self.0.abort();
    }
}

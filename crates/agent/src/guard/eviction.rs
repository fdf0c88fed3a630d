//! Evicts a pod through the Eviction API.

use std::time::Duration;

use binnacle_daemon::api::Api;
use binnacle_qos::executor::NotEvicted;
use binnacle_qos::guard::Evict;
use binnacle_qos::pod::Pod;
use serde_json::{Value, json};

use crate::pods::PODS;

/// The timeout is short, since the tick waits for an eviction.
const TIMEOUT: Duration = Duration::from_secs(3);
/// The chart's admission policy looks up the pod only for an Eviction with this label, and refuses ours without it.
const LABEL: &str = "binnacle.dev/guard";

/// A function that evicts a pod. It must be made on the async runtime, and called off it.
pub fn evictor(api: &Api) -> Evict {
    let api = api.clone().with_timeout(TIMEOUT);
    let runtime = tokio::runtime::Handle::current();
    Box::new(move |pod, mode| {
        let api = if mode.is_dry_run() { &api.dry_run() } else { &api };
        let path = format!("{}/eviction", PODS.path(&pod.namespace, &pod.name));
        let Err(error) = runtime.block_on(api.create(&path, &eviction_of(pod))) else { return Ok(()) };
        match error.code {
            // 500 is how the API server refuses a pod that has two disruption budgets.
            Some(..=500) => Err(NotEvicted::Refused(error.cause)),
            _ => Err(NotEvicted::InDoubt(error.cause)),
        }
    })
}

fn eviction_of(pod: &Pod) -> Value {
    json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"namespace": pod.namespace, "name": pod.name, "labels": {LABEL: "true"}},
        // The UID spares a successor of the same name.
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    })
}

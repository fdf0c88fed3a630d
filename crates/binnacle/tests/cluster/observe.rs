//! Waiting for, and reading, what the controllers do.

use std::time::Duration;

use anyhow::ensure;
use binnacle_harness::{ControlPlane, Operator, eventually};
use serde_json::Value;

use crate::support::{Lenient, objects, output};

pub async fn until(what: &str, holds: impl AsyncFn() -> bool) {
    eventually(60, async || holds().await.then_some(()).ok_or_else(|| anyhow::anyhow!("{what} did not come")))
        .await
        .unwrap();
}

pub async fn await_value(plane: &ControlPlane, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let check = async || {
        let object = plane.admin.api.get(path).await?.unwrap_or_default();
        ensure!(!object.is_null() && holds(&object), "{path} is {object}");
        Ok(object)
    };
    eventually(60, check).await.unwrap()
}

/// Waits for every object that `binnacle render` prints.
pub async fn await_rendered(plane: &ControlPlane, resources: &str) {
    for object in objects(&output("render -f -", resources)) {
        plane.admin.await_object(&plane.admin.path(&object, "").await.unwrap()).await.unwrap();
    }
}

/// The operator's writes, apart from its Lease, reviews and registration.
pub fn writes(plane: &ControlPlane) -> Vec<String> {
    let is_write = |request: &String| {
        let mut words = request.split(' ');
        let (verb, resource, name) = (words.next().unwrap(), words.next().unwrap(), words.next().unwrap());
        !matches!(verb, "get" | "list" | "watch")
            && !["reviews", "webhookconfigurations", "customresourcedefinitions"]
                .iter()
                .any(|own| resource.ends_with(own))
            && !name.contains("binnacle")
    };
    plane.operator_requests().unwrap().into_iter().filter(is_write).collect()
}

/// Waits for two seconds without a write.
pub async fn await_quiet(plane: &ControlPlane) {
    until("quiet", async || {
        let before = writes(plane).len();
        tokio::time::sleep(Duration::from_secs(2)).await;
        writes(plane).len() == before
    })
    .await;
}

/// Each audit record as `action kind name reason`.
pub fn audits(operator: &Operator) -> Vec<String> {
    let line = |record: &Value| {
        let audit = &record["audit"];
        [&audit["action"], &audit["target"]["kind"], &audit["target"]["name"], &audit["reason"]]
            .map(Lenient::text)
            .join(" ")
    };
    operator.records().iter().filter(|record| record["message"] == "audit").map(line).collect()
}

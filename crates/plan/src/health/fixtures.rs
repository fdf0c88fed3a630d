//! Pods for tests, with the statuses that a kubelet writes. Times are seconds after [`time`]`(0)`.

use binnacle_api::keys;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::pod::PodHealth;

/// The container that copies the Java agent.
pub const COPIER: &str = "opentelemetry-auto-instrumentation-java";

/// An instant.
pub fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

fn stamp(seconds: i64) -> Value {
    time(seconds).to_string().into()
}

/// A pod of the StatefulSet `shop/NAME`, with the one container `app`.
#[derive(Clone)]
pub struct TestPod(pub Value);

impl TestPod {
    /// A pod that a kubelet has just taken on.
    pub fn new(workload: &str, created: i64) -> Self {
        let owner = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": workload, "controller": true});
        let metadata = json!({
            "namespace": "shop", "name": format!("{workload}-0"), "creationTimestamp": stamp(created),
            "ownerReferences": [owner],
        });
        let spec = json!({"initContainers": [], "containers": [{"name": "app", "image": "app:1"}]});
        let status = json!({"phase": "Pending", "startTime": stamp(created)});
        Self(json!({"metadata": metadata, "spec": spec, "status": status})).condition("Ready", false, created)
    }

    /// Sets a field.
    pub fn with(mut self, pointer: &str, value: Value) -> Self {
        match self.0.pointer_mut(pointer) {
            Some(field) => *field = value,
            None => binnacle_api::json::put(&mut self.0, pointer, value),
        }
        self
    }

    /// Adds an init container.
    pub fn init_container(mut self, name: &str, image: &str) -> Self {
        self.0["spec"]["initContainers"].as_array_mut().unwrap().push(json!({"name": name, "image": image}));
        self
    }

    /// Records a decision. Fields that it lacks are those of Java from `shop/main`, injected into `app`.
    pub fn decision(mut self, fields: Value) -> Self {
        let mut decision = json!({
            "injection": "java", "container": "app", "outcome": "injected", "reason": "Injected",
            "resource": "shop/main", "digest": "d1", "application": "a1",
        });
        json_patch::merge(&mut decision, &fields);
        let annotation = &mut self.0["metadata"]["annotations"][keys::STATUS];
        let mut status: Value = serde_json::from_str(annotation.as_str().unwrap_or(r#"{"decisions":[]}"#)).unwrap();
        status["decisions"].as_array_mut().unwrap().push(decision);
        *annotation = status.to_string().into();
        self
    }

    /// Gives it the Java agent of the image `java:1`, with the digest `d1`.
    pub fn injected(self) -> Self {
        self.decision(json!({})).init_container(COPIER, "java:1")
    }

    /// Records that this agent was withheld.
    pub fn withheld(self) -> Self {
        self.decision(json!({"outcome": "refused", "reason": "Withheld"}))
    }

    /// Sets a condition.
    pub fn condition(self, name: &str, is_true: bool, since: i64) -> Self {
        let status = if is_true { "True" } else { "False" };
        self.upsert("conditions", "type", json!({"type": name, "status": status, "lastTransitionTime": stamp(since)}))
    }

    /// Makes a container wait.
    pub fn waiting(self, container: &str, reason: &str) -> Self {
        self.container(container, json!({"state": {"waiting": {"reason": reason, "message": "why"}}}))
    }

    /// Starts a container, or starts it again after an exit.
    pub fn running(self, container: &str, since: i64) -> Self {
        let old = self.status_of(container);
        let has_exited = !old["state"]["terminated"].is_null();
        let restarts = old["restartCount"].as_u64().unwrap_or(0) + u64::from(has_exited);
        let last = if has_exited { &old["state"] } else { &json!({}) };
        let state = json!({"running": {"startedAt": stamp(since)}});
        self.container(container, json!({"state": state, "lastState": last, "restartCount": restarts}))
    }

    /// Ends a running container. The code 137 stands for a kill for memory.
    pub fn exited(self, container: &str, at: i64, code: i32) -> Self {
        let mut status = self.status_of(container);
        let reason = if code == 137 { "OOMKilled" } else { "Error" };
        let started = &status["state"]["running"]["startedAt"];
        let exit = json!({"exitCode": code, "reason": reason, "startedAt": started, "finishedAt": stamp(at)});
        status["state"] = json!({"terminated": exit});
        status["ready"] = false.into();
        let was_ready = self.health().serves();
        let pod = self.container(container, status);
        if was_ready { pod.condition("Ready", false, at) } else { pod }
    }

    /// Makes the running `app`, and so the pod, Ready.
    pub fn ready(self, since: i64) -> Self {
        let mut status = self.status_of("app");
        status["ready"] = true.into();
        self.container("app", status).condition("Ready", true, since)
    }

    /// Starts `app`, which is Ready at once.
    pub fn serving(self, since: i64) -> Self {
        self.running("app", since).ready(since)
    }

    /// Lets a container exit twice, the second time 3 seconds after `since`.
    pub fn crashing(self, container: &str, since: i64) -> Self {
        let once = self.running(container, since).exited(container, since + 1, 1);
        once.running(container, since + 2).exited(container, since + 3, 1)
    }

    /// Its health.
    pub fn health(&self) -> PodHealth {
        PodHealth::of(&self.0)
    }

    fn list_of(container: &str) -> &'static str {
        if container.starts_with("app") { "containerStatuses" } else { "initContainerStatuses" }
    }

    fn status_of(&self, container: &str) -> Value {
        let mut statuses = self.0["status"][Self::list_of(container)].as_array().into_iter().flatten();
        statuses.find(|status| status["name"] == container).cloned().unwrap_or_default()
    }

    fn container(self, name: &str, mut status: Value) -> Self {
        status["name"] = name.into();
        self.upsert(Self::list_of(name), "name", status)
    }

    fn upsert(mut self, list: &str, key: &str, item: Value) -> Self {
        let mut items = self.0["status"][list].as_array().cloned().unwrap_or_default();
        items.retain(|each| each[key] != item[key]);
        items.push(item);
        self.0["status"][list] = items.into();
        self
    }
}

//! Plans and pods for the tests of the fleet and of repair. The plans come from the real injector.

use binnacle_api::{Injection, keys};
use serde_json::{Value, json};

use super::evidence::Evidence;
use super::running::Running;
use crate::Settings;
use crate::health::fixtures::{TestPod, time};
use crate::pod::facts::{Cluster, Kind, Object, Query};
use crate::pod::{self, Plan, Subject};

/// The image of the Java agent in [`instrumentation`].
pub const IMAGE: &str = "java:1";

/// A cluster that has these objects, and answers every question about a kind with all of that kind.
struct Objects(Vec<(Kind, Object)>);

impl Cluster for Objects {
    fn ask(&self, query: Query<'_>) -> Result<Vec<Object>, String> {
        let of_kind = self.0.iter().filter(|(kind, _)| *kind == query.kind());
        Ok(of_kind.map(|(_, object)| object.clone()).collect())
    }
}

/// An Instrumentation with this image for Java.
pub fn instrumentation(image: &str) -> (Kind, Value) {
    let resource = json!({"metadata": {"name": "main", "namespace": "shop"}, "spec": {"java": {"image": image}}});
    (Kind::Instrumentation, resource)
}

/// A pod with the containers `app` and `helper`, and annotations such as `inject-java=true`.
pub fn pod(annotations: &[&str]) -> Value {
    let mut pod = json!({
        "metadata": {"annotations": {}},
        "spec": {"containers": [{"name": "app", "image": "a"}, {"name": "helper", "image": "h"}]},
    });
    for annotation in annotations {
        let (key, value) = annotation.split_once('=').unwrap();
        pod["metadata"]["annotations"][format!("instrumentation.opentelemetry.io/{key}")] = value.into();
    }
    pod
}

/// The plan for a pod in a cluster with these objects.
pub fn plan_in(objects: &[(Kind, Value)], pod: &Value) -> Plan {
    let settings = Settings::default();
    let objects = objects.iter().map(|(kind, object)| (*kind, Object::new(*kind, object, &settings)));
    let cluster = Objects(objects.collect());
    let text = pod.to_string();
    let pod = serde_json::from_str(&text).unwrap();
    pod::plan(&Subject { namespace: "shop", pod: &pod, template_of: None }, &settings, &cluster).unwrap()
}

/// The plan for a pod that asks for Java and gets this image.
pub fn java_plan(image: &str) -> Plan {
    plan_in(&[instrumentation(image)], &pod(&["inject-java=true"]))
}

/// The evidence of a pod.
pub fn evidence(pod: &Value) -> Evidence {
    Evidence::of(&serde_json::from_str(&pod.to_string()).unwrap()).unwrap()
}

/// A pod of the StatefulSet `shop/cart` that binnacle admitted with this plan.
pub fn admitted_pod(plan: &Plan) -> TestPod {
    let recorded = plan.decisions.iter().map(|each| {
        json!({
            "injection": each.injection, "container": each.container, "outcome": each.outcome, "reason": each.reason,
            "policy": each.requested_by.policy, "resource": each.resource, "digest": each.digest_text(),
            "application": each.application,
        })
    });
    let mut pod = TestPod::new("cart", 0);
    pod.0["metadata"]["annotations"][keys::STATUS] = json!({"decisions": Vec::from_iter(recorded)}).to_string().into();
    if plan.added_containers.iter().any(|added| added.injection == Injection::Sidecar) {
        pod.0["metadata"]["labels"][keys::SIDECAR_INJECTED] = "shop.main".into();
    }
    plan.added_containers.iter().fold(pod, |pod, added| pod.init_container(&added.name, &added.image))
}

/// The evidence of a pod that binnacle admitted with this plan.
pub fn admitted(plan: &Plan) -> Evidence {
    evidence(&admitted_pod(plan).0)
}

/// The pods of a workload that have this evidence, and of which none fails.
pub fn running(pods: impl IntoIterator<Item = Evidence>) -> Running {
    let mut running = Running::default();
    for evidence in pods {
        running.add(evidence.into(), TestPod::new("cart", 0).health(), &[], time(0));
    }
    running
}

/// The evidence of a pod that nothing was injected into.
pub fn untouched() -> Evidence {
    evidence(&pod(&[]))
}

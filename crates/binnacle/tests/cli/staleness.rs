//! When a running pod is stale. The digests here are stored on users' pods, so they must never change.

use std::collections::BTreeSet;

use binnacle_plan::Settings;
use binnacle_plan::fleet::{Evidence, State, assess};
use binnacle_plan::pod::facts::{Cluster, Kind, Object, Query};
use binnacle_plan::pod::{Subject, plan};
use serde_json::json;

use crate::support::{output, yaml};

const DEFAULT_IMAGE: &str = "ghcr.io/open-telemetry/opentelemetry-operator/autoinstrumentation-java:2.30.0";
/// Java from an Instrumentation with an empty spec, and from one that pins the default image.
const UNPINNED: &str = "9c8f12edff4e";
const PINNED: &str = "22a6f4cd8cbc";

/// A cluster that has only this Instrumentation.
struct Only(Object);

impl Cluster for Only {
    fn ask(&self, query: Query<'_>) -> Result<Vec<Object>, String> {
        Ok(Vec::from_iter((query.kind() == Kind::Instrumentation).then(|| self.0.clone())))
    }
}

/// The state of a pod that recorded `digest`, now that the Instrumentation has `spec`.
fn state(digest: &str, spec: &str) -> State {
    let settings = Settings::default();
    let resource = yaml(&format!("{{metadata: {{name: main, namespace: shop}}, spec: {{{spec}}}}}"));
    let cluster = Only(Object::new(Kind::Instrumentation, &resource, &settings));
    let status = json!({"decisions": [
        {"injection": "java", "container": "app", "outcome": "injected", "reason": "Injected", "digest": digest},
    ]});
    let annotations =
        json!({"instrumentation.opentelemetry.io/inject-java": "true", "binnacle.dev/status": status.to_string()});
    let pod =
        json!({"metadata": {"annotations": annotations}, "spec": {"containers": [{"name": "app", "image": "a"}]}});
    let pod = pod.to_string();
    let pod = serde_json::from_str(&pod).unwrap();
    let plan = plan(&Subject { namespace: "shop", pod: &pod, template_of: None }, &settings, &cluster).unwrap();
    assess(&plan, &BTreeSet::from([Evidence::of(&pod).unwrap()])).state
}

#[test]
fn pinning_or_unpinning_the_image_in_use_makes_no_pod_stale() {
    let pinned = format!("java: {{image: '{DEFAULT_IMAGE}'}}");
    for digest in [UNPINNED, PINNED] {
        assert_eq!([state(digest, ""), state(digest, &pinned)], [State::Current; 2]);
        assert_eq!(state(digest, &pinned.replace("2.30.0", "2.31.0")), State::Stale);
        assert_eq!(state(digest, &format!("{pinned}, propagators: [b3]")), State::Stale);
    }
}

#[test]
fn the_digests_of_a_sidecar_and_an_agent_are_those_that_running_pods_have() {
    let injected = output("inject -f examples/shop.yaml", "");
    for digest in ["676e8833d1aa", "4cbf689e5fbd"] {
        assert!(injected.contains(digest), "{digest}: {injected}");
    }
}

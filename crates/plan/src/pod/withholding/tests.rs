use serde_json::{Value, json};

use super::*;
use crate::pod::facts::{Kind, Object};
use crate::pod::tests::{TestCluster, pod, yaml};

const TWO_CONTAINERS: &str = "containers: [{name: a, image: 'a:1'}, {name: b, image: 'b:1'}]";

fn cluster() -> TestCluster {
    TestCluster::with_sidecar("").with(Kind::Instrumentation, "shop/main", "spec: {}").with_preload()
}

/// A pod of the Deployment `cart`.
fn cart(annotations: &str) -> Value {
    let mut pod = pod(annotations, TWO_CONTAINERS);
    pod["metadata"]["labels"] = json!({"pod-template-hash": "5d"});
    pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "cart-5d"}]);
    pod
}

/// The cluster with a hold of what `cart` gets first in this pod. `changes` is merged into the hold's spec.
fn holding(pod: &Value, changes: &str) -> TestCluster {
    let decision = &cluster().admit(pod.clone()).plan.decisions[0];
    let mut spec = json!({
        "injection": decision.injection, "digest": decision.digest_text(), "image": "agent:1", "cause": "Crash",
        "message": "exit code 1", "blame": "Suspected",
        "workload": {"namespace": "shop", "kind": "Deployment", "name": "cart", "application": decision.application},
    });
    json_patch::merge(&mut spec, &yaml(changes));
    cluster().with(Kind::Hold, "hold", &json!({"spec": spec}).to_string())
}

#[test]
fn a_hold_applies_only_to_its_injection_workload_and_images() {
    let pod = cart("inject-java: 'true'");
    for (changes, is_withheld) in [
        ("", true),
        ("blame: Confirmed", true),
        ("blame: Cleared", false),
        ("blame: Unknown", false),
        ("injection: python", false),
        ("digest: other", false),
        ("preloadImage: 'binnacle:1'", true),
        ("preloadImage: 'binnacle:0'", false),
        ("workload: {namespace: other}", false),
        ("workload: {kind: StatefulSet}", false),
        ("workload: {name: other}", false),
        ("workload: {application: other}", false),
        ("workload: {kind: ReplicaSet, name: cart-5d}", true),
        ("workload: null", true),
        ("workload: null, digest: other", false),
        ("workload: null, exempt: [Deployment other/cart, StatefulSet shop/cart]", true),
        ("workload: null, exempt: [Deployment shop/cart]", false),
    ] {
        let admitted = holding(&pod, changes).admit(pod.clone());
        assert_eq!(admitted.reason(), if is_withheld { Reason::Withheld } else { Reason::Injected }, "{changes}");
        assert_eq!(admitted.pod["spec"] == pod["spec"], is_withheld, "{changes}");
    }
}

#[test]
fn a_hold_may_name_a_bare_pod_or_another_project_s_kind() {
    let foreign = json!([{"apiVersion": "apps.kruise.io/v1", "kind": "StatefulSet", "name": "web"}]);
    for (owners, kind, reason) in [
        (json!([]), "Pod", Reason::Withheld),
        (foreign.clone(), "StatefulSet.apps.kruise.io", Reason::Withheld),
        (foreign, "StatefulSet", Reason::Injected),
    ] {
        let mut pod = cart("inject-java: 'true'");
        pod["metadata"]["ownerReferences"] = owners;
        assert_eq!(holding(&pod, &format!("workload: {{kind: {kind}, name: web}}")).admit(pod).reason(), reason);
    }
}

#[test]
fn every_container_goes_without_it_and_other_injections_are_made() {
    let pod = cart("inject-java: 'true', inject-python: 'true', container-names: 'a,b'");
    let admitted = holding(&pod, "").admit(pod.clone());
    assert_eq!(admitted.summary(), "java/a Withheld, java/b Withheld, python/a Injected, python/b Injected");
    let only_python = cluster().admit(cart("inject-python: 'true', container-names: 'a,b'"));
    assert_eq!(admitted.pod["spec"], only_python.pod["spec"]);
    assert_eq!(
        admitted.plan.decisions[0].message,
        "this workload's pods failed (Crash) with image agent:1: exit code 1; see InstrumentationHold hold"
    );
    let recorded =
        |pod: &Value| Status::read(pod["metadata"]["annotations"][keys::STATUS].as_str()).decisions.remove(0);
    let (withheld, injected) = (recorded(&admitted.pod), recorded(&cluster().admit(pod).pod));
    assert_eq!((withheld.digest, withheld.application), (injected.digest, injected.application));
}

#[test]
fn the_application_s_digest_covers_the_images_that_get_the_injection() {
    for (annotations, changed, is_same) in [
        ("inject-java: 'true'", 0, false),
        ("inject-java: 'true'", 1, true),
        ("inject-java: 'true', container-names: 'b,a'", 1, false),
        ("sidecar.opentelemetry.io/inject: 'true'", 1, false),
    ] {
        let application = |pod| cluster().admit(pod).plan.decisions.remove(0).application.unwrap();
        let mut next = cart(annotations);
        next["spec"]["containers"][changed]["image"] = "next:2".into();
        assert_eq!(application(cart(annotations)) == application(next), is_same, "{annotations} {changed}");
    }
}

#[test]
fn a_second_call_still_withholds_after_another_webhook_rewrote_the_images() {
    for annotations in ["inject-java: 'true'", "sidecar.opentelemetry.io/inject: 'true'"] {
        let cluster = holding(&cart(annotations), "");
        let mut pod = cluster.admit(cart(annotations)).pod;
        pod["spec"]["containers"][0]["image"] = "mirror/a:1".into();
        let second = cluster.admit(pod);
        assert_eq!((second.reason(), second.plan.patch), (Reason::Withheld, None), "{annotations}");
    }
}

#[test]
fn a_summary_of_many_holds_gives_a_pod_only_its_own() {
    let hold = |number: usize| {
        let workload = json!({"namespace": "shop", "kind": "Job", "name": format!("w{number}"), "application": "a"});
        let spec =
            json!({"injection": "java", "digest": "d", "cause": "Crash", "blame": "Suspected", "workload": workload});
        Object::new(Kind::Hold, &json!({"spec": spec}), &crate::Settings::default())
    };
    let summary = Object::summarize(&Vec::from_iter((0..1000).map(hold)));
    let [Object::Holds(holds)] = &summary[..] else { panic!("{summary:?}") };
    assert_eq!((holds.of_workloads_named("w7").len(), holds.for_all().len()), (1, 0));
}

//! Single looks at workloads that have several pods.

use binnacle_api::{Injection, Language, keys};
use serde_json::json;

use crate::fleet::WorkloadId;
use crate::fleet::fixtures::java_plan;
use crate::health::fixtures::{COPIER, TestPod, time};
use crate::repair::change::intent;
use crate::repair::watch::{Step, Watch};
use crate::repair::*;

/// What a trial with these pods calls for, when it has been unfinished for 70 seconds.
fn judge(injection: Injection, replicas: u32, pods: &[TestPod]) -> &'static str {
    let template = json!({"metadata": {"annotations": {keys::RESTARTED_AT: "noon"}}});
    let labels = json!({keys::REPAIRING: "intent", "trial.binnacle.dev/java": "d1"});
    let metadata = json!({"namespace": "shop", "name": "store", "labels": labels});
    let workload = json!({"metadata": metadata, "spec": {"replicas": replicas, "template": template}});
    let id = WorkloadId::of("StatefulSet", &workload);
    let mut look = Look { workload, plan: java_plan("java:2"), ..Look::default() };
    // With no digests, the plan gives no sign of having changed.
    look.plan.decisions.iter_mut().for_each(|decision| decision.digest = None);
    let changes = vec![Change { injection, digest: "d1".into() }];
    let mut watch = Watch::new(&id, intent(&look.plan), changes, Limits::default(), false);
    watch.judge(&look, time(0));
    for text in pods.iter().map(|pod| pod.0.to_string()) {
        look.pods.push(Pod::read(&serde_json::from_str(&text).unwrap(), &text).unwrap());
    }
    match watch.judge(&look, time(70)) {
        Step::Wait => "wait",
        Step::Replace(_) => "replace",
        Step::EndTrial => "end trial",
        Step::Hold(_) => "hold",
        Step::End(_) => "end",
    }
}

#[test]
fn a_look_at_an_unfinished_rollout_calls_for_the_least_that_helps() {
    let (java, sidecar) = (Injection::Agent(Language::Java), Injection::Sidecar);
    let old = || TestPod::new("store", -900).injected();
    let new =
        |created| TestPod::new("store", created).with("/metadata/annotations", json!({keys::RESTARTED_AT: "noon"}));
    let (serving, starting) = (|| old().serving(-890), || TestPod::new("store", 65).injected().running("app", 66));
    let unschedulable = |injection: Injection, message: &str| {
        let condition = json!({
            "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message,
            "lastTransitionTime": time(0).to_string(),
        });
        new(0).decision(json!({"injection": injection})).with("/status/conditions", json!([condition]))
    };
    for (injection, replicas, pods, expected) in [
        (java, 2, vec![serving(), starting()], "replace"),
        (java, 2, vec![starting()], "wait"),
        (java, 2, vec![new(68).injected(), starting()], "wait"),
        (java, 2, vec![new(68).injected(), old().waiting(COPIER, "ImagePullBackOff")], "replace"),
        (java, 1, vec![serving(), new(0).injected()], "end trial"),
        (java, 1, vec![new(0).injected()], "wait"),
        (java, 1, vec![serving(), new(65).injected().waiting(COPIER, "ImagePullBackOff")], "wait"),
        (java, 2, vec![serving(), new(0).injected().serving(5)], "end trial"),
        (java, 2, vec![serving(), new(0).injected().serving(30)], "wait"),
        (sidecar, 1, vec![unschedulable(sidecar, "1 Insufficient cpu")], "hold"),
        (sidecar, 1, vec![serving(), unschedulable(sidecar, "1 Insufficient cpu")], "end"),
        (sidecar, 1, vec![unschedulable(sidecar, "1 node(s) were unschedulable")], "end"),
        (java, 1, vec![unschedulable(java, "1 Insufficient cpu")], "hold"),
    ] {
        let statuses = Vec::from_iter(pods.iter().map(|pod| pod.0["status"].to_string()));
        assert_eq!(judge(injection, replicas, &pods), expected, "{injection} {replicas} {statuses:?}");
    }
}

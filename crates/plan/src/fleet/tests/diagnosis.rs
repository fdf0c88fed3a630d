//! The states that come of failures and holds.

use std::sync::Arc;

use binnacle_api::hold::Blame;
use serde_json::json;

use crate::fleet::fixtures::{IMAGE, admitted_pod, evidence, instrumentation, java_plan, plan_in, pod};
use crate::fleet::{Diagnosis, Running, State, WorkloadId, diagnose, hold_names, obey_recorded_holds};
use crate::health::fixtures::{COPIER, TestPod, time};
use crate::pod::Plan;
use crate::pod::facts::Kind;
use crate::rollback::Hold;

const NOW: i64 = 100;

fn cart() -> WorkloadId {
    WorkloadId { namespace: "shop".into(), kind: "StatefulSet".into(), name: "cart".into() }
}

fn running(pods: &[&TestPod], holds: &[Hold]) -> Running {
    let mut running = Running::default();
    for pod in pods {
        running.add(Arc::new(evidence(&pod.0)), pod.health(), holds, time(NOW));
    }
    running
}

fn with_java(image: &str) -> TestPod {
    admitted_pod(&java_plan(image))
}

/// The hold that a crash with [`IMAGE`] calls for.
fn hold(blame: Blame) -> Hold {
    let health = with_java(IMAGE).crashing("app", 5).health();
    let mut hold = Hold::of_failure(&cart(), &health, &health.failure(time(NOW)).unwrap()).remove(0);
    hold.spec.blame = blame;
    hold
}

/// The plan for the next pod of `cart`, which asks for Java, with the hold in force.
fn held_plan() -> Plan {
    let mut pod = pod(&["inject-java=true"]);
    pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "cart"}]);
    plan_in(&[instrumentation(IMAGE), (Kind::Hold, hold(Blame::Confirmed).object())], &pod)
}

/// The state, the cause and the image.
fn summary(diagnosis: &Diagnosis) -> String {
    let parts = [Some(diagnosis.state.name()), diagnosis.cause.as_deref(), diagnosis.image.as_deref()];
    Vec::from_iter(parts.into_iter().flatten()).join(" ")
}

#[test]
fn a_workload_is_failing_unless_a_restart_would_change_the_pod_that_fails() {
    let (java, mended, nothing) = (java_plan(IMAGE), java_plan("java:2"), plan_in(&[], &pod(&[])));
    let (serving, older) = (with_java(IMAGE).serving(5), with_java("java:0").serving(5));
    let (crashing, unpulled) = (with_java(IMAGE).crashing("app", 5), with_java(IMAGE).waiting(COPIER, "ErrImagePull"));
    let killed = with_java(IMAGE).running("app", 5).exited("app", 6, 137);
    let own_image = with_java(IMAGE).waiting("app", "ImagePullBackOff");
    let bare = TestPod::new("cart", 0).crashing("app", 5);
    let (unready, slow) = (with_java(IMAGE).running("app", 5), with_java(IMAGE).running("app", 0).ready(60));
    let cases: [(&str, &Plan, &[&TestPod], &str); 13] = [
        ("it serves", &java, &[&serving], "current"),
        ("one of two crashes", &java, &[&serving, &crashing], "failing Crash java:1"),
        ("our image", &java, &[&unpulled], "failing ImagePull java:1"),
        ("memory", &java, &[&killed], "failing OutOfMemory java:1"),
        ("its own image", &java, &[&own_image], "current"),
        ("never injected", &java, &[&bare], "missed"),
        ("nothing is asked for", &nothing, &[&bare], "unselected"),
        ("a rollout is stuck", &java, &[&older, &crashing], "failing Crash java:1"),
        ("the cause is mended", &mended, &[&older, &crashing], "stale"),
        ("it has opted out", &nothing, &[&crashing], "unwanted"),
        ("it does not get ready", &java, &[&unready, &serving], "failing NeverReady java:1"),
        ("its sibling was slow too", &java, &[&unready, &slow], "current"),
        ("a slow pod hides no crash", &java, &[&unready, &crashing, &slow], "failing Crash java:1"),
    ];
    for (case, plan, pods, expected) in cases {
        assert_eq!(summary(&diagnose(plan, &running(pods, &[]))), expected, "{case}");
    }
}

#[test]
fn the_detail_names_a_failure_whatever_the_state() {
    let pods = running(&[&with_java(IMAGE).crashing("app", 5)], &[]);
    let failure = "java: pod cart-0 fails (Crash) with image java:1: container app exited 2 times, last with code 1";
    assert_eq!(diagnose(&java_plan(IMAGE), &pods).detail, failure);
    let stale = "java: the image changed from java:1 to java:2";
    assert_eq!(diagnose(&java_plan("java:2"), &pods).detail, format!("{stale}; {failure}"));
}

#[test]
fn only_a_cleared_hold_excuses_a_failure() {
    let (crashing, unpulled) = (with_java(IMAGE).crashing("app", 5), with_java(IMAGE).waiting(COPIER, "ErrImagePull"));
    for (pod, blame, state) in [
        (&crashing, Blame::Cleared, State::Current),
        (&crashing, Blame::Suspected, State::Failing),
        (&unpulled, Blame::Cleared, State::Failing),
    ] {
        assert_eq!(diagnose(&java_plan(IMAGE), &running(&[pod], &[hold(blame)])).state, state, "{blame:?}");
    }
}

#[test]
fn a_workload_is_withheld_while_the_hold_lasts_and_then_missed() {
    let (held, ended, mended) = (held_plan(), java_plan(IMAGE), java_plan("java:2"));
    let (without, with, older) =
        (admitted_pod(&held).serving(5), with_java(IMAGE).serving(5), with_java("java:0").serving(5));
    let crashing = with_java(IMAGE).crashing("app", 5);
    let cases: [(&str, &Plan, &[&TestPod], &str); 6] = [
        ("no pods", &held, &[], "withheld Crash java:1"),
        ("rolled back", &held, &[&without], "withheld Crash java:1"),
        ("old pods serve with the agent", &held, &[&without, &with, &older], "withheld Crash java:1"),
        ("the failing pod is still there", &held, &[&older, &crashing], "failing Crash java:1"),
        ("retried", &ended, &[&without], "missed"),
        ("mended", &mended, &[&without, &older], "missed"),
    ];
    for (case, plan, pods, expected) in cases {
        assert_eq!(summary(&diagnose(plan, &running(pods, &[]))), expected, "{case}");
    }
    assert_eq!(diagnose(&ended, &running(&[&without], &[])).detail, "java was withheld, by a hold that has ended");
}

#[test]
fn the_pods_tell_of_a_hold_that_the_plan_cannot_find() {
    let pods = running(&[&admitted_pod(&held_plan()).serving(5)], &[]);
    let mut for_other_images = hold(Blame::Confirmed);
    for_other_images.spec.workload.as_mut().unwrap().application = "other".into();
    for (case, image, holds, expected) in [
        ("images are rewritten", IMAGE, Some(vec![hold(Blame::Confirmed)]), "withheld Crash java:1"),
        ("cleared", IMAGE, Some(vec![hold(Blame::Cleared)]), "missed"),
        ("another application", IMAGE, Some(vec![for_other_images]), "missed"),
        ("retried", IMAGE, Some(vec![]), "missed"),
        ("holds cannot be read", IMAGE, None, "withheld"),
        ("holds cannot be read, and it is mended", "java:2", None, "missed"),
    ] {
        let mut plan = java_plan(image);
        obey_recorded_holds(&mut plan, &cart(), &pods.evidence, holds.as_deref());
        assert_eq!(summary(&diagnose(&plan, &pods)), expected, "{case}");
    }
}

#[test]
fn a_workload_lists_its_own_holds_and_those_that_it_obeys() {
    let cleared = [hold(Blame::Cleared)];
    let other = WorkloadId { namespace: "other".into(), ..cart() };
    let name = [cleared[0].name.clone()];
    assert_eq!(hold_names(&java_plan(IMAGE), &cart(), &cleared), name.clone().into());
    assert_eq!(hold_names(&held_plan(), &cart(), &[]), name.into());
    assert!(hold_names(&java_plan(IMAGE), &other, &cleared).is_empty());
}

#[test]
fn a_detail_says_each_thing_once_and_tells_of_the_applications_own_fault() {
    let (held, java) = (held_plan(), java_plan(IMAGE));
    let detail = |plan, pod: TestPod, blame| diagnose(plan, &running(&[&pod], &[hold(blame)])).detail;
    let own_fault = "the application fails without java too (Crash): container app exited 2 times, last with code 1";
    assert_eq!(detail(&java, admitted_pod(&held).crashing("app", 5), Blame::Cleared), own_fault);
    assert_eq!(detail(&java, with_java(IMAGE).crashing("app", 5), Blame::Cleared), own_fault);
    assert_eq!(
        detail(&held, with_java(IMAGE).waiting(COPIER, "ErrImagePull"), Blame::Confirmed).matches(IMAGE).count(),
        1
    );
    let withheld = detail(&held, admitted_pod(&held).serving(5), Blame::Confirmed);
    assert!(withheld.starts_with("java: this workload's pods failed (Crash)"), "{withheld}");
}

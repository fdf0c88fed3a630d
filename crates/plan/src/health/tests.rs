//! Table tests of a pod's health.

use serde_json::{Value, json};

use super::fixtures::{COPIER, TestPod, time};
use super::{Controller, PodHealth};

const SIDECAR: &str = "otc-container";

fn injected() -> TestPod {
    TestPod::new("cart", 0).injected()
}

fn with_sidecar(pod: TestPod) -> TestPod {
    let mut pod = pod.decision(json!({"injection": "sidecar", "container": null})).init_container(SIDECAR, "otel:1");
    pod.0["spec"]["initContainers"].as_array_mut().unwrap().last_mut().unwrap()["restartPolicy"] = "Always".into();
    pod
}

fn with_preload() -> TestPod {
    injected().init_container("binnacle-preload", "binnacle:1").init_container("binnacle-inspect-0", "app:1")
}

fn job() -> TestPod {
    injected().with("/spec/restartPolicy", json!("Never"))
}

fn failed(pod: TestPod) -> TestPod {
    pod.with("/status/phase", json!("Failed"))
}

fn with_probes(probes: Value) -> TestPod {
    let mut pod = injected().running("app", 0);
    json_patch::merge(&mut pod.0["spec"]["containers"][0], &probes);
    pod
}

/// The cause, the image and the suspects, and `late` if the pod had proved itself.
fn summary(pod: &TestPod, now: i64) -> String {
    let Some(failure) = pod.health().failure(time(now)) else { return String::new() };
    let suspects = Vec::from_iter(failure.suspects.iter().map(|each| each.name())).join(",");
    format!("{:?} {} [{suspects}]{}", failure.cause, failure.image, if failure.is_early { "" } else { " late" })
}

#[track_caller]
fn check<const N: usize>(cases: [(TestPod, i64, &str); N]) {
    for (index, (pod, now, expected)) in cases.iter().enumerate() {
        assert_eq!(summary(pod, *now), *expected, "case {index}: {}", pod.0);
    }
}

#[test]
fn a_container_that_was_added_fails_for_its_injection() {
    let slow_init = injected().running(COPIER, 0).exited(COPIER, 100, 0).init_container("own", "own:1");
    check([
        (injected().waiting(COPIER, "PodInitializing"), 900, ""),
        (injected().waiting(COPIER, "ErrImagePull"), 19, ""),
        (injected().waiting(COPIER, "ImagePullBackOff"), 20, "ImagePull java:1 [java]"),
        (injected().waiting(COPIER, "InvalidImageName"), 0, "ImagePull java:1 [java]"),
        (injected().waiting(COPIER, "CreateContainerConfigError"), 20, "AddedContainerFailed java:1 [java]"),
        (injected().running(COPIER, 0).exited(COPIER, 1, 1), 5, ""),
        (injected().crashing(COPIER, 0), 5, "AddedContainerFailed java:1 [java]"),
        (injected().crashing(COPIER, 0).running(COPIER, 14).exited(COPIER, 15, 0), 16, ""),
        (injected().running(COPIER, 0), 120, "AddedContainerFailed java:1 [java]"),
        (with_sidecar(injected()).crashing(SIDECAR, 0), 5, "AddedContainerFailed otel:1 [sidecar]"),
        (with_preload().waiting("binnacle-preload", "ErrImagePull"), 20, "ImagePull binnacle:1 [java]"),
        (with_preload().crashing("binnacle-inspect-0", 0), 5, "AddedContainerFailed binnacle:1 [java]"),
        // A pull is timed from the end of the init container before it.
        (slow_init.waiting("own", "ErrImagePull"), 119, ""),
    ]);
}

#[test]
fn the_config_copier_of_a_second_web_server_fails_for_that_server() {
    let copier = "otel-agent-source-container-clone-nginx";
    let pod = TestPod::new("cart", 0).decision(json!({"injection": "apache-httpd"}));
    let pod = pod.decision(json!({"injection": "nginx"})).init_container(copier, "app:1").crashing(copier, 0);
    assert!(summary(&pod, 5).ends_with("[nginx]"), "{}", summary(&pod, 5));
}

#[test]
fn what_would_fail_without_any_injection_has_no_suspects() {
    let unschedulable = json!([{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]);
    let two = json!([{"name": "app", "image": "app:1"}, {"name": "app2", "image": "app:2"}]);
    let two = || injected().with("/spec/containers", two.clone());
    check([
        (injected().waiting("app", "ImagePullBackOff"), 20, "ImagePull app:1 []"),
        (with_preload().waiting("binnacle-inspect-0", "ErrImagePull"), 20, "ImagePull app:1 []"),
        (with_preload().waiting("binnacle-inspect-0", "CreateContainerConfigError"), 20, "NeverReady app:1 []"),
        (with_sidecar(injected()).init_container("own", "own:1").crashing("own", 0), 5, "Crash own:1 []"),
        (injected().init_container("own", "own:1").running("own", 0), 9000, ""),
        (injected().with("/status/conditions", unschedulable), 40, "NeverReady  []"),
        (two().crashing("app2", 0).running("app", 0), 60, "Crash app:2 []"),
        (two().waiting("app2", "ErrImagePull").crashing("app", 0), 60, "ImagePull app:2 []"),
        (TestPod::new("cart", 0).withheld().crashing("app", 0), 5, "Crash app:1 []"),
    ]);
}

#[test]
fn a_second_exit_or_a_kill_for_memory_is_a_failure_until_the_container_recovers() {
    let once = |code| injected().serving(0).exited("app", 5, code);
    let backing_off = |pod: TestPod| {
        let exit = pod.0["status"]["containerStatuses"][0]["state"].clone();
        pod.with("/status/containerStatuses/0/lastState", exit)
            .with("/status/containerStatuses/0/state", json!({"waiting": {"reason": "CrashLoopBackOff"}}))
    };
    let old = injected().serving(0).exited("app", 5000, 1).serving(5001);
    check([
        (once(1), 6, ""),
        (backing_off(once(1)), 6, ""),
        (once(1).serving(6), 7, ""),
        (once(0).serving(6).exited("app", 9, 0), 9, "Crash java:1 [java]"),
        (backing_off(injected().crashing("app", 0)), 9, "Crash java:1 [java]"),
        (injected().crashing("app", 0).serving(13), 72, "Crash java:1 [java]"),
        (injected().crashing("app", 0).serving(13), 73, ""),
        (once(137).serving(6), 7, "OutOfMemory java:1 [java]"),
        (injected().serving(0).exited("app", 5000, 137), 5000, ""),
        (old.exited("app", 5002, 1), 5002, "Crash java:1 [java] late"),
        (injected().crashing("app", 5000), 5003, "Crash java:1 [java]"),
        (injected().crashing("app", 0).with("/metadata/deletionTimestamp", json!(time(4).to_string())), 5, ""),
    ]);
}

#[test]
fn a_sidecar_is_suspected_only_when_no_agent_is() {
    let alone = || with_sidecar(TestPod::new("cart", 0).withheld());
    let written = |name: &str| json!([{"fieldsV1": {format!(r#"k:{{"name":"{name}"}}"#): {}}}]);
    let init = || alone().init_container("setup", "setup:1").waiting("setup", "ErrImagePull");
    check([
        (with_sidecar(injected()).crashing("app", 0), 5, "Crash java:1 [java]"),
        (injected().decision(json!({"injection": "python"})).crashing("app", 0), 5, "Crash java:1 [java,python]"),
        (alone().crashing("app", 0), 5, "Crash otel:1 [sidecar]"),
        (alone().running("app", 0).exited("app", 1, 137), 5, "OutOfMemory app:1 []"),
        (init().with("/metadata/managedFields", written("setup")), 20, "ImagePull setup:1 []"),
        (init().with("/metadata/managedFields", written("app")), 20, "ImagePull setup:1 [sidecar]"),
    ]);
}

#[test]
fn a_container_has_as_long_to_get_ready_as_its_probes_allow() {
    let probe =
        |delay: u32, tries: u32| json!({"initialDelaySeconds": delay, "periodSeconds": 10, "failureThreshold": tries});
    for (probes, allowed) in [
        (json!({"readinessProbe": probe(0, 3)}), 40),
        (json!({"readinessProbe": probe(60, 3)}), 90),
        (json!({"readinessProbe": probe(0, 3), "startupProbe": probe(5, 30)}), 335),
        (json!({"readinessProbe": probe(0, 3), "livenessProbe": probe(120, 3)}), 120),
        (json!({"startupProbe": probe(u32::MAX, u32::MAX)}), u32::MAX.into()),
    ] {
        check([
            (with_probes(probes.clone()), allowed - 1, ""),
            (with_probes(probes), allowed, "NeverReady java:1 [java]"),
        ]);
    }
    check([(injected().running("app", 0).condition("Ready", false, 30), 900, "")]);

    let (starting, sibling) = (injected().running("app", 0).health(), TestPod::new("cart", -90).running("app", -90));
    let sibling = sibling.ready(-40).health();
    assert!(sibling.is_worth_keeping() && !TestPod::new("cart", 0).serving(0).health().is_worth_keeping());
    assert_eq!([149, 150].map(|now| starting.failure_beside([&sibling], time(now)).is_some()), [false, true]);
}

#[test]
fn a_job_may_fail_by_itself_and_a_pod_that_has_ended_counts_only_for_a_minute() {
    let evicted = |volume: &str| {
        let message = format!(r#"Usage of EmptyDir volume "{volume}" exceeds the limit "200Mi". "#);
        let pod = failed(injected().running(COPIER, 0).exited(COPIER, 30, 137)).condition("Ready", false, 30);
        pod.with("/status/reason", json!("Evicted")).with("/status/message", json!(message))
    };
    let out_of_memory = || failed(job().running("app", 0).exited("app", 5, 137));
    let finished = with_sidecar(job()).running("app", 0).exited("app", 5, 1).crashing(SIDECAR, 3);
    check([
        (failed(job().running("app", 0).exited("app", 5, 1)), 6, ""),
        (job().crashing("app", 0), 6, ""),
        (job().running("app", 0), 900, ""),
        (finished, 7, ""),
        (out_of_memory(), 64, "OutOfMemory java:1 [java]"),
        (out_of_memory(), 65, ""),
        (failed(job().running(COPIER, 0).exited(COPIER, 1, 1)), 2, "AddedContainerFailed java:1 [java]"),
        (evicted(COPIER), 31, "AddedContainerFailed java:1 [java]"),
        (evicted("cache"), 31, ""),
    ]);
}

#[test]
fn the_workload_and_the_controller_are_told_from_the_owner() {
    let minute = time(0).as_second() / 60;
    for (version, kind, name, policy, expected, controller) in [
        ("apps/v1", "ReplicaSet", "cart-abc", "Always", "Deployment shop/cart", Controller::Replicas),
        ("apps/v1", "ReplicaSet", "cart-xyz", "Always", "Rollout shop/cart", Controller::Replicas),
        ("apps/v1", "ReplicaSet", "cart", "Always", "ReplicaSet shop/cart", Controller::Replicas),
        ("kruise.io/v1", "DaemonSet", "cart", "Always", "DaemonSet.kruise.io shop/cart", Controller::Replicas),
        ("batch/v1", "Job", &format!("cart-{minute}"), "Never", "CronJob shop/cart", Controller::Job),
        ("batch/v1", "Job", "cart-20270115", "Never", "Job shop/cart-20270115", Controller::Job),
        ("argoproj.io/v1", "Workflow", "cart", "Never", "Workflow shop/cart", Controller::None),
        ("v1", "ReplicationController", "cart", "Always", "ReplicationController shop/cart", Controller::Replicas),
        ("v1", "ConfigMap", "cart", "Always", "ConfigMap shop/cart", Controller::None),
        ("v1", "Node", "node", "Always", "Pod shop/cart-0", Controller::None),
    ] {
        let owner = json!({"apiVersion": version, "kind": kind, "name": name, "controller": true});
        let pod = injected().with("/metadata/ownerReferences/0", owner).with("/spec/restartPolicy", json!(policy));
        let pod = pod.with("/metadata/labels/rollouts-pod-template-hash", json!("xyz"));
        let health = pod.with("/metadata/labels/pod-template-hash", json!("abc")).health();
        assert_eq!((health.workload().to_string().as_str(), health.controller()), (expected, controller));
    }
}

#[test]
fn a_restart_resets_the_time_for_which_a_pod_has_served() {
    let health = injected().serving(0).exited("app", 50, 1).serving(51).condition("Ready", true, 0).health();
    assert_eq!((health.serves(), health.restarts(), health.ready_since()), (true, 1, Some(time(51))));
    for text in ["", "[]", r#"{"status": {"conditions": 1}}"#] {
        let health = PodHealth::read(text);
        assert!(!health.serves() && health.failure(time(0)).is_none() && !health.is_worth_keeping());
    }
}

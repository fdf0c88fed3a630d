use super::*;

fn observed<'a>(resource: &'a Value, workload: Option<&'a Value>) -> Observed<'a> {
    Observed { kind: Kind::Collector, resource, workload, pods: &[], errors: &[], warnings: &[] }
}

fn deployment(wanted: i64, present: i64, ready: i64, updated: i64) -> Value {
    let status = json!({"replicas": present, "readyReplicas": ready, "updatedReplicas": updated});
    json!({"spec": {"replicas": wanted}, "status": status})
}

#[test]
fn availability_follows_the_workloads_counts() {
    let mut unseen = deployment(1, 1, 1, 1);
    unseen["metadata"]["generation"] = 2.into();
    let mut refused = deployment(1, 0, 0, 0);
    refused["status"]["conditions"] = json!([{"type": "ReplicaFailure", "status": "True", "message": "quota"}]);
    let daemon_set = json!({"status": {"numberReady": 3, "desiredNumberScheduled": 3, "updatedNumberScheduled": 3}});
    for (workload, available, reason) in [
        (deployment(2, 2, 2, 2), true, "Available"),
        (daemon_set, true, "Available"),
        (deployment(2, 3, 2, 1), true, "Progressing"),
        (deployment(2, 2, 1, 2), false, "Progressing"),
        (unseen, true, "Progressing"),
        (deployment(2, 1, 1, 1), false, "PodsMissing"),
        (deployment(0, 0, 0, 0), false, "NoPodsWanted"),
        (refused, false, "PodsRefused"),
    ] {
        let status = observed(&json!({}), Some(&workload)).status("now");
        assert_eq!(status["availability"]["available"], available, "{workload}");
        assert_eq!(status["availability"]["reason"], reason, "{workload}");
    }
}

#[test]
fn a_pod_with_a_cause_explains_the_whole_status() {
    let mut workload = deployment(2, 2, 0, 2);
    workload["spec"]["template"] = json!({
        "metadata": {"labels": {"b": "2", "a": "1"}},
        "spec": {"containers": [{"name": "proxy", "image": "p"}, {"name": "otc-container", "image": "c:1"}]},
    });
    let pods =
        ["PodPending", "Unschedulable"].map(|reason| PodProblem { reason: reason.into(), message: "why".into() });
    let resource = json!({"metadata": {"generation": 4}});
    let status =
        Observed { pods: &pods, warnings: &["w".into()], ..observed(&resource, Some(&workload)) }.status("now");
    let expected = json!({
        "observedGeneration": 4,
        "version": OPERAND_VERSION,
        "image": "c:1",
        "scale": {"selector": "a=1,b=2", "replicas": 2, "statusReplicas": "0/2"},
        "availability": {"available": false, "reason": "Unschedulable", "message": "0 of 2 pods are ready: why"},
        "warnings": ["w"],
        "conditions": [{
            "type": "Ready",
            "status": "True",
            "reason": "Reconciled",
            "message": "Reconciled; 0 of 2 pods are ready: why",
            "observedGeneration": 4,
            "lastTransitionTime": "now",
        }],
    });
    assert_eq!(status, expected);
}

#[test]
fn an_error_turns_the_condition_and_its_time() {
    let error = ["x".repeat(5000)];
    for (mode, errors, time, has_availability) in [
        ("deployment", &[][..], "earlier", false),
        ("deployment", &error, "now", true),
        ("sidecar", &error, "now", false),
    ] {
        let conditions = json!([{"status": "True", "lastTransitionTime": "earlier"}]);
        let resource = json!({"spec": {"mode": mode}, "status": {"conditions": conditions}});
        let status = Observed { errors, ..observed(&resource, None) }.status("now");
        assert_eq!(status["conditions"][0]["lastTransitionTime"], time);
        assert_eq!(status.get("availability").is_some(), has_availability);
        assert!(status["conditions"][0]["message"].text().len() <= MAX_MESSAGE_BYTES);
    }
}

#[test]
fn a_collectors_version_moves_only_forward_and_only_when_it_is_migrated() {
    for (stored, strategy, expected) in [
        ("0.120.0", "automatic", OPERAND_VERSION),
        ("", "none", OPERAND_VERSION),
        ("0.120.0", "none", "0.120.0"),
        ("0.50.0", "automatic", "0.50.0"),
        ("9.0.0", "automatic", "9.0.0"),
    ] {
        let resource = json!({"spec": {"upgradeStrategy": strategy}, "status": {"version": stored}});
        assert_eq!(observed(&resource, None).status("now")["version"], expected, "{stored} {strategy}");
    }
}

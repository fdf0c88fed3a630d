//! The rules that need no passing time.

use std::sync::Arc;

use binnacle_api::hold::Cause;
use binnacle_api::{Injection, Language, keys, preload};
use serde_json::{Value, json};

use crate::fleet::fixtures::{IMAGE, evidence, instrumentation, java_plan, plan_in, pod, untouched};
use crate::fleet::{PreloadedPod, State, Verdicts, WorkloadId};
use crate::repair::change::intent;
use crate::repair::workload::is_rolled_out;
use crate::repair::*;

/// A Deployment with two replicas, so many of which are available.
fn deployment(available: u32) -> Value {
    json!({
        "metadata": {"namespace": "shop", "name": "cart", "generation": 2, "resourceVersion": "7"},
        "spec": {"replicas": 2},
        "status": {"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "availableReplicas": available},
    })
}

fn with(mut workload: Value, pointer: &str, value: impl Into<Value>) -> Value {
    binnacle_api::json::put(&mut workload, pointer, value.into());
    workload
}

#[test]
fn naming_a_workload_lifts_only_some_blockers() {
    let plan = java_plan(IMAGE);
    let having = |pointer: &str, value: Value| Some(with(deployment(2), pointer, value));
    let marked = |available, intent| {
        Some(with(deployment(available), "/metadata/annotations", json!({keys::REPAIRING: intent})))
    };
    let rollout = |replicas: Value, phase: &str| {
        let spec = json!({"replicas": replicas, "strategy": {"canary": {}}});
        Some(json!({"kind": "Rollout", "spec": spec, "status": {"phase": phase}}))
    };
    let partition = "/spec/updateStrategy/rollingUpdate/partition";
    let (always, unless_named, never) =
        (|blocker| (Some(blocker), false), |blocker| (Some(blocker), true), || (None, true));
    let cases = [
        (Some(deployment(2)), None, never()),
        (None, None, always(Blocker::UnsupportedKind)),
        (having("/spec/paused", json!(true)), None, always(Blocker::Paused)),
        (having("/spec/updateStrategy/type", json!("OnDelete")), None, always(Blocker::OnDelete)),
        (having(partition, json!(1)), None, always(Blocker::Partitioned)),
        (having(partition, json!(0)), None, never()),
        (having("/metadata/deletionTimestamp", json!("2026-01-01T00:00:00Z")), None, always(Blocker::Terminating)),
        (having("/spec/strategy/type", json!("Recreate")), None, unless_named(Blocker::Recreate)),
        (rollout(json!(2), "Healthy"), None, never()),
        (rollout(json!(1), "Healthy"), None, unless_named(Blocker::OnlyPod)),
        (rollout(Value::Null, "Healthy"), None, unless_named(Blocker::OnlyPod)),
        (rollout(json!(1), "Progressing"), Some(Cause::ImagePull), never()),
        (marked(2, intent(&plan)), None, unless_named(Blocker::Uncured)),
        (marked(1, "another".into()), None, never()),
        (Some(deployment(1)), None, unless_named(Blocker::Unready)),
        (Some(deployment(1)), Some(Cause::Crash), unless_named(Blocker::Unready)),
        (Some(deployment(1)), Some(Cause::ImagePull), never()),
    ];
    for (workload, failure, expected) in cases {
        let findings =
            Findings { state: State::Missed, plan: &plan, evidence: &[untouched().into()], failure, holds: &[] };
        let candidate = Candidate::new(workload.as_ref(), findings);
        let found = (candidate.blocker(Selection::InBulk).cloned(), candidate.is_due(Selection::ByName));
        assert_eq!(found, expected, "{workload:?} {failure:?}");
    }
}

#[test]
fn a_workload_is_not_moved_in_bulk_to_what_is_left_after_a_deletion() {
    for (request, recorded, reason, is_blocked) in [
        ("true", "shop/deleted", "Injected", true),
        ("True", "shop/deleted", "Withheld", true),
        ("true", "shop/main", "Injected", false),
        ("true", "telemetry/default", "Injected", false),
        ("main", "shop/other", "Injected", false),
    ] {
        let plan = plan_in(&[instrumentation(IMAGE)], &pod(&[&format!("inject-java={request}")]));
        let outcome = if reason == "Injected" { "injected" } else { "refused" };
        let decision =
            json!({"injection": "java", "outcome": outcome, "reason": reason, "resource": recorded, "digest": "old"});
        let status = json!({keys::STATUS: json!({"decisions": [decision]}).to_string()});
        let evidence = [Arc::new(evidence(&with(pod(&[]), "/metadata/annotations", status)))];
        let findings = Findings { state: State::Stale, plan: &plan, evidence: &evidence, failure: None, holds: &[] };
        let candidate = Candidate::new(Some(&deployment(2)), findings);
        let gone = Blocker::ResourceGone { gone: recorded.into(), fallback: "shop/main".into() };
        assert_eq!(candidate.blocker(Selection::InBulk), is_blocked.then_some(&gone), "{request} {recorded}");
        assert!(candidate.is_due(Selection::ByName));
    }
}

#[test]
fn a_rollout_is_done_when_all_pods_are_new_and_available() {
    let daemon_set = json!({"status": {
        "desiredNumberScheduled": 3, "currentNumberScheduled": 3, "updatedNumberScheduled": 3, "numberAvailable": 3,
    }});
    let cases = [
        (deployment(2), true),
        (deployment(1), false),
        (with(deployment(2), "/status/observedGeneration", 1), false),
        (with(deployment(2), "/status/updatedReplicas", 1), false),
        (with(deployment(2), "/status/replicas", 3), false),
        (json!({"spec": {"replicas": 0}}), true),
        (daemon_set.clone(), true),
        (with(daemon_set, "/status/updatedNumberScheduled", 2), false),
    ];
    for (live, expected) in cases {
        assert_eq!(is_rolled_out(&live), expected, "{live}");
    }
}

/// Runs waves of two. Each word of `targets` is a name, then the digests of its changes, and perhaps its fate.
fn waves_of(targets: &str, is_policy: bool) -> String {
    let target = |word: &str| Target {
        id: WorkloadId { namespace: "shop".into(), kind: "Deployment".into(), name: word.into() },
        intent: String::new(),
        changes: word
            .matches(char::is_numeric)
            .map(|digest| Change { injection: Injection::Sidecar, digest: digest.into() })
            .collect(),
        earlier: word.ends_with('^').then_some(EarlierRestart::Unfinished),
    };
    let targets = targets.split(' ').map(target).collect();
    let mut waves = if is_policy { Waves::for_policy(targets) } else { Waves::for_user(targets, 2) };
    let mut shown = Vec::new();
    while let wave @ [_, ..] = &waves.next_wave()[..] {
        for Target { id, changes, .. } in wave {
            waves.finish(&match id.name.chars().last().unwrap() {
                '!' => Outcome::Error(String::new()),
                '?' => Outcome::Unproven(String::new()),
                '-' => Outcome::LeftAlone(SkipReason::Gone),
                '=' => Outcome::NotCured(crate::fleet::assess(&java_plan(IMAGE), [])),
                _ => Outcome::Repaired(changes.clone()),
            });
        }
        shown.push(wave.iter().map(|target| &target.id.name[..1]).collect::<String>());
    }
    shown.join(" ")
}

#[test]
fn each_change_goes_to_one_workload_first_and_a_failure_ends_the_run() {
    for (targets, is_policy, expected) in [
        ("a1 b1 c1 d1", false, "a bc d"),
        ("a1 b1 c1 d1 e1", true, "a bcd e"),
        ("a1 b1 c2 d2 e12", false, "a b c de"),
        ("a b c", false, "a bc"),
        ("a1? b1- c1= d1 e1 f1", false, "a b c d ef"),
        ("a1 b1! c1 d1", false, "a bc"),
        ("a1= b1", true, "a"),
        ("a1 b1 c1^ d1^", false, "cd ab"),
    ] {
        assert_eq!(waves_of(targets, is_policy), expected, "{targets}");
    }
}

#[test]
fn an_agent_that_stood_down_proves_nothing_and_one_that_is_broken_ends_the_run() {
    let env = json!([{"name": preload::AGENTS, "value": "java=/a,python=/b"}]);
    let status = json!({"containerStatuses": [{"name": "app", "state": {"running": {}}}]});
    let pod = json!({"spec": {"containers": [{"name": "app", "env": env}]}, "status": status});
    let pod = PreloadedPod::of(&pod.to_string(), &untouched()).unwrap();
    let changes = [Change { injection: Injection::Agent(Language::Java), digest: "d1".into() }];
    for (line, is_repaired, stops) in [
        ("java in container app: loaded", true, false),
        ("python in container app: stood down (AgentError): it threw", true, false),
        ("java in container app: stood down (RuntimeTooOld): it is 7", false, false),
        ("java in container app: stood down (AgentError): it threw", false, true),
    ] {
        let mut verdicts = Verdicts::default();
        verdicts.add_log(&pod.started[0], &format!("binnacle: {line}\n"));
        let outcome = Outcome::of_verdicts(&changes, &verdicts);
        let mut waves = Waves::for_user(Vec::new(), 2);
        waves.finish(&outcome);
        assert_eq!((!waves.proven().is_empty(), waves.is_stopped()), (is_repaired, stops), "{outcome}");
    }
}

#[test]
fn the_intent_is_a_stable_digest() {
    let plan = java_plan(IMAGE);
    let covered = format!(r#"[["java","app","{}"]]"#, plan.decisions[0].digest_text().unwrap());
    assert_eq!(intent(&plan), binnacle_api::json::sha256(&covered)[..16]);
}

#[test]
fn the_next_pod_has_a_volume_for_each_claim_template() {
    let template = json!({
        "metadata": {"name": "ignored", "labels": {"app": "store"}},
        "spec": {"volumes": [{"name": "data", "emptyDir": {}}, {"name": "cache", "emptyDir": {}}]},
    });
    let stateful_set =
        json!({"spec": {"template": template, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]}});
    let expected = json!({
        "metadata": {
            "generateName": "binnacle-dry-run-", "labels": {"app": "store"}, "annotations": null, "ownerReferences": [],
        },
        "spec": {"volumes": [
            {"name": "cache", "emptyDir": {}},
            {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
        ]},
    });
    assert_eq!(next_pod(&stateful_set, None), expected);
}

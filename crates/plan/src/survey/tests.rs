use binnacle_api::keys;
use binnacle_api::policy::{Policy, Status};
use serde_json::{Value, json};

use super::*;
use crate::fleet::fixtures::{IMAGE, admitted, java_plan, running, untouched};
use crate::fleet::{State, Verdict, WorkloadId};
use crate::pod::Plan;
use crate::repair::{Outcome, SkipReason};

/// A Deployment of the policy `p`. Its name says what it is like, and it is missed and ready unless that says otherwise.
fn row(name: &str) -> Row<()> {
    let has_agent = name.contains("current") || name.contains("unwanted");
    let evidence = if has_agent { admitted(&java_plan(IMAGE)) } else { untouched() };
    let plan = if name.contains("unwanted") { Plan::default() } else { java_plan(IMAGE) };
    let mut workload = json!({"metadata": {"namespace": "shop", "name": name}});
    if name.contains("unready") {
        workload["spec"] = json!({"replicas": 1});
    }
    let (id, pods) = (WorkloadId::of("Deployment", &workload), running([evidence]));
    let read = |workload: &Value| Row::new(id.clone(), Some(workload), &plan, &pods, &[], ());
    if name.contains("marked") {
        workload["metadata"]["annotations"] = json!({keys::REPAIRING: read(&workload).repair.intent});
    }
    let mut row = read(&workload);
    row.coverage.policies.insert(if name == "foreign" { "another" } else { "p" }.into(), Verdict::default());
    row
}

/// The policy's status, and the workloads of its runs, at noon.
fn survey(policy: Value, names: &str, outcomes: &Outcomes) -> (Status, String) {
    let mut stored = json!({"metadata": {"name": "p", "generation": 7}, "spec": {"repair": true}});
    json_patch::merge(&mut stored, &policy);
    let policies: [Policy; 1] = [serde_json::from_value(stored).unwrap()];
    let mut tally = Tally::new(&policies, outcomes, &crate::Settings::default());
    names.split(' ').for_each(|name| tally.add(&row(name)));
    let mut summary = tally.finish("2026-01-01T12:00:00Z".parse().unwrap());
    assert_eq!(summary.marked.len(), names.matches("marked").count());
    assert!(summary.totals.iter().any(|(state, count)| state == State::Missed && count > 0));
    let PolicySummary { status, runs, .. } = summary.policies.remove(0);
    let targets = runs.iter().flat_map(|(_, targets)| targets);
    (status, Vec::from_iter(targets.map(|target| target.id.name.as_str())).join(" "))
}

#[test]
fn a_policy_restarts_its_own_workloads_and_says_what_it_waits_for() {
    let window = |from: &str| json!({"spec": {"repairWindow": {"from": from, "to": "13:00"}}});
    let on_record = |key: String| json!({"status": {"restarted": key}});
    let stuck_removals = "a unwanted unready-marked-unwanted1 unready-marked-unwanted2 unready-marked-unwanted3";
    for (policy, names, due, message) in [
        (json!({}), "a b current foreign", "a b", ""),
        (json!({"spec": {"repair": false}}), "a unready", "", ""),
        (json!({}), "a unwanted marked-current", "unwanted", "repair waits for Deployment shop/marked-current, which"),
        (json!({}), "a unwanted unready-marked", "unwanted", "repair waits for Deployment shop/unready-marked, which"),
        (json!({}), "a unwanted unready-marked-unwanted", "a unwanted", "repair waits for"),
        (json!({}), stuck_removals, "a", "repair waits for Deployment shop/unready-marked-unwanted1"),
        (json!({}), "a marked", "", "repair is halted: Deployment shop/marked was restarted, and is still missed"),
        (on_record(row("b").restart_key()), "a b", "", "repair is halted: Deployment shop/b"),
        (on_record(row("current").restart_key()), "a current", "a", ""),
        (on_record("Deployment shop/b another-intent".into()), "a b", "a b", ""),
        (json!({}), "a unready", "a", "repair skips Deployment shop/unready: it is not ready"),
        (window("12:00"), "a", "a", ""),
        (window("12:01"), "a unwanted", "", "repair waits for its window, 12:01 to 13:00 UTC+00:00"),
        (window("noon"), "a", "", "repair waits for its window"),
    ] {
        let (status, found) = survey(policy.clone(), names, &Outcomes::new());
        assert_eq!(found, due, "{policy} {names}");
        assert!(status.message.starts_with(message) && status.message.is_empty() == message.is_empty(), "{status:?}");
        assert_eq!(status.restarted.is_empty(), !message.contains("halted"), "{status:?}");
    }
}

#[test]
fn without_the_inventory_an_auto_policy_says_what_to_enable() {
    let (status, _) = survey(json!({"spec": {"languages": ["auto"]}}), "a unready", &Outcomes::new());
    assert!(status.message.ends_with("agent.inventory.enabled=true"), "{status:?}");
}

#[test]
fn the_status_has_the_counts_and_names_the_first_skipped_workloads_in_any_order() {
    let outcomes = Outcomes::from([(row("a").id, Outcome::LeftAlone(SkipReason::DryRunRejected("full".into())))]);
    let mut names: Vec<String> = (10..22).map(|number| format!("unready{number}")).collect();
    names.extend(["a", "current"].map(String::from));
    let (status, _) = survey(json!({}), &names.join(" "), &outcomes);
    assert_eq!((status.observed_generation, status.matched, status.injected), (7, 14, 1));
    assert_eq!(status.skipped[0], "Deployment shop/a: a dry-run pod was refused: full");
    assert!(status.skipped[9].starts_with("Deployment shop/unready18: ") && status.skipped[10] == "and 3 more");
    names.reverse();
    assert_eq!(survey(json!({}), &names.join(" "), &outcomes).0, status);
}

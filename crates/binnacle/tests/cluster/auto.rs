//! `languages: [auto]`. The test writes the findings, as the leader would.

use binnacle_api::inventory::command_digest;
use binnacle_harness::ReadyMarker;
use serde_json::json;

use crate::support::{Lenient, read};
use crate::*;

fn policy_with(languages: &str) -> String {
    format!(
        "---\n{{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {{name: all}},
            spec: {{selector: {{}}, languages: [{languages}]}}}}"
    )
}

/// Waits until the only workload has one pod and is in this state, and gives its detail.
async fn await_state(plane: &ControlPlane, state: &str) -> String {
    let check = async || {
        let report: Value = serde_json::from_str(&binnacle(plane, "status -n default -o json", "").await.out)?;
        let row = &report["workloads"][0];
        anyhow::ensure!(row["pods"] == 1 && row["state"] == state, "{report}");
        Ok(row["detail"].text().to_owned())
    };
    eventually(60, check).await.unwrap()
}

#[tokio::test]
async fn a_workload_is_repaired_once_it_has_been_seen_and_keeps_its_agent_without_the_finding() {
    let (plane, _operator) = start("--inventory").await;
    let _ready = ReadyMarker::start(&plane.admin, "");
    assert_eq!(dry_run(&plane, &policy_with("auto")).await.unwrap().1, "");
    let mixed = dry_run(&plane, &policy_with("auto, java")).await.unwrap_err();
    assert!(format!("{mixed:#}").contains("it must be the only entry"), "{mixed:#}");
    let repairing =
        read("examples/auto.yaml").replace("selector: {}", "selector: {}\n  repair: true\n  repairSoak: 0s");
    plane.admin.apply_all(&repairing, "").await.unwrap();
    plane.admin.apply_all(&workload("Deployment", "cart", "", ""), "default").await.unwrap();
    assert!(await_state(&plane, "unselected").await.contains("NotSeen"));

    let finding = json!({"runtime": {"language": "java"}, "executable": "/bin/java"});
    let command = command_digest(&[""; 0], &[""; 0]);
    let entry = json!({"container": "app", "image": "app", "command": command, "finding": finding, "node": "n1"});
    let inventory = json!({
        "apiVersion": "binnacle.dev/v1alpha1", "kind": "WorkloadInventory", "metadata": {"name": "deployment-cart"},
        "spec": {"workload": {"kind": "Deployment", "name": "cart"}, "entries": [entry]},
    });
    plane.admin.apply(&inventory, "default").await.unwrap();
    assert_eq!(await_state(&plane, "current").await, "");

    plane.kubectl_ok("delete workloadinventories --all", "").await.unwrap();
    assert!(await_state(&plane, "current").await.contains("a new pod would lack java"));
    let is_forgotten = async || {
        let (_, warnings) = dry_run(&plane, &pod("default", "", "")).await?;
        anyhow::ensure!(warnings.contains("NotSeen"), "{warnings}");
        Ok(())
    };
    eventually(10, is_forgotten).await.unwrap();
}

#[tokio::test]
async fn whoever_applies_an_auto_policy_without_the_inventory_is_told_what_to_enable() {
    let (plane, _operator) = start("").await;
    for (languages, is_warned) in [("auto", true), ("java", false)] {
        let (_, warnings) = dry_run(&plane, &policy_with(languages)).await.unwrap();
        assert_eq!(warnings.contains("agent.inventory.enabled=true"), is_warned, "{languages}: {warnings}");
    }
}

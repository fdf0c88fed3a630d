//! The leader's recorder, and what the commands make of reports. There is no agent, so the test writes them.

use serde_json::json;

use crate::support::Lenient;
use crate::*;

const INVENTORIES: &str = "/apis/binnacle.dev/v1alpha1/namespaces/default/workloadinventories";

/// Creates a pod on a node, and returns a true entry about it.
async fn create_pod(plane: &ControlPlane, name: &str, node: &str) -> Value {
    let spec = json!({"nodeName": node, "containers": [{"name": "app", "image": name}]});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec});
    let pod = plane.admin.apply(&pod, "default").await.unwrap();
    json!({
        "pod": name, "podUid": pod["metadata"]["uid"], "name": "app", "image": name,
        "finding": {"runtime": {"language": "java", "version": "21.0.4"}, "executable": "/usr/bin/java"},
        "telemetry": {"state": "sending"},
    })
}

async fn report(plane: &ControlPlane, entries: &[Value]) {
    let report = json!({
        "apiVersion": "binnacle.dev/v1alpha1", "kind": "NodeReport",
        "metadata": {"name": "n1"}, "spec": {"containers": entries},
    });
    plane.admin.apply(&report, "default").await.unwrap();
}

/// Waits until the inventories are these, each as `workload language`.
async fn await_inventories(plane: &ControlPlane, wanted: &[&str]) {
    let describe = |inventory: &Value| {
        let language = &inventory["spec"]["entries"][0]["finding"]["runtime"]["language"];
        format!("{} {}", inventory["spec"]["workload"]["name"].text(), language.text())
    };
    await_value(plane, INVENTORIES, |list| list["items"].items().iter().map(describe).eq(wanted.iter().copied())).await;
}

#[tokio::test]
async fn only_what_a_node_can_know_is_recorded_and_only_once() {
    let (plane, first) = start("--inventory").await;
    plane.admin.await_object("/api/v1/namespaces/default/serviceaccounts/default").await.unwrap();
    for node in ["n1", "n2"] {
        plane.admin.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}}), "").await.unwrap();
    }
    let mut entries = Vec::new();
    for (name, node) in [("cart", "n1"), ("elsewhere", "n2"), ("forged", "n1")] {
        entries.push(create_pod(&plane, name, node).await);
    }
    entries[2]["finding"]["executable"] = "/app/../etc/shadow".into();
    report(&plane, &entries).await;
    await_inventories(&plane, &["cart java"]).await;
    for reason in ["NoSuchPod", "InvalidFinding"] {
        assert!(metric(&first, &format!(r#"binnacle_inventory_rejected_total{{reason="{reason}"}}"#)).await > 0);
    }

    entries[0]["telemetry"] = json!({"state": "silent", "cause": "Refused"});
    report(&plane, &entries).await;
    let status: Value = serde_json::from_str(&binnacle(&plane, "status -o json", "").await.out).unwrap();
    let telemetry = |row: &Value| format!("{} {}", row["telemetry"].text(), row["telemetryCause"].text());
    let shown = Vec::from_iter(status["workloads"].items().iter().map(telemetry));
    assert_eq!(shown, ["silent Refused", "unknown NotReported", "unknown NotReported"]);
    let found = binnacle(&plane, "discover", "").await.out;
    let lines = Vec::from_iter(found.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    assert_eq!(lines[1], "default pod/cart app java 21.0.4 - yes", "{found}");
    assert_eq!(lines[5], "1 can be instrumented, 0 cannot, 2 not seen yet", "{found}");

    first.stop().await.unwrap();
    let second = operator(&plane, "--inventory").await;
    let silent = r#"binnacle_workload_telemetry{telemetry="silent",cause="Refused",injected="false"}"#;
    until("the survey", async || metric(&second, silent).await == 1).await;
    entries[0]["finding"]["runtime"]["language"] = "go".into();
    report(&plane, &entries).await;
    await_inventories(&plane, &["cart go"]).await;
    await_quiet(&plane).await;
    let writes = writes(&plane);
    let of_inventories = writes.iter().filter_map(|request| request.split_once(" workloadinventories"));
    assert_eq!(Vec::from_iter(of_inventories.map(|(verb, _)| verb)), ["create", "update"]);
}

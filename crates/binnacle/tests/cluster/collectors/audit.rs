//! No audit line is lost, wherever the operator is killed.

use serde_json::json;
use tokio::net::TcpListener;

use crate::*;

const ALONE: &str = "--enable-leader-election=false";
const SERVICE: &str = "/api/v1/namespaces/default/services/main-collector-monitoring";

#[tokio::test]
async fn a_kill_between_a_write_and_its_line_loses_no_line() {
    let (plane, mut running) = start(ALONE).await;
    // The API server calls this in the midst of each write to that Service, and goes on when the connection is closed.
    let gate = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let webhook = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": "gate"},
        "webhooks": [{
            "name": "gate.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Ignore",
            "clientConfig": {"url": format!("https://{}", gate.local_addr().unwrap())},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["services"], "operations": ["CREATE", "UPDATE"]}],
            "objectSelector": {"matchLabels": {"operator.opentelemetry.io/collector-service-type": "monitoring"}},
        }],
    });
    plane.admin.apply(&webhook, "").await.unwrap();
    let probe = "{apiVersion: v1, kind: Service, spec: {ports: [{port: 1}]},
        metadata: {name: probe, labels: {operator.opentelemetry.io/collector-service-type: monitoring}}}";
    tokio::select! {
        _ = gate.accept() => {}
        () = until("the gate", async || dry_run(&plane, probe).await.is_err()) => panic!("the probe was refused"),
    }

    let address = gate.local_addr().unwrap();
    let mut gate = gate;
    for (policy, line) in [
        ("None", "create Service main-collector-monitoring Missing"),
        ("ClientIP", "update Service main-collector-monitoring SpecChanged"),
    ] {
        plane.admin.apply_all(&collector("main", &format!("sessionAffinity: {policy}")), "default").await.unwrap();
        let held = gate.accept().await.unwrap();
        running.signal("STOP").await.unwrap();
        drop((held, gate));
        let written = await_value(&plane, SERVICE, |service| service["spec"]["sessionAffinity"] == policy).await;
        assert!(!audits(&running).contains(&line.into()));
        running.kill().await.unwrap();

        gate = TcpListener::bind(address).await.unwrap();
        running = operator(&plane, ALONE).await;
        await_value(&plane, "/apis/apps/v1/namespaces/default/deployments/main-collector", |_| true).await;
        until(line, async || audits(&running).contains(&line.into())).await;
        let recovered: Vec<Value> =
            running.records().into_iter().filter(|each| each["audit"]["recovered"] == true).collect();
        assert_eq!(recovered.len(), 1, "{recovered:?}");
        assert_eq!(recovered[0]["audit"]["after"], written["metadata"]["resourceVersion"]);
    }
}

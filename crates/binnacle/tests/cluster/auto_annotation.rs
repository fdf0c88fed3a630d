//! The workload and namespace webhooks, and the sweep.

use binnacle_harness::ReadyMarker;
use serde_json::json;

use crate::support::{Lenient, read};
use crate::*;

const JAVA: &str = "instrumentation.opentelemetry.io/inject-java";
const KINDS: [&str; 3] = ["DaemonSet", "Deployment", "StatefulSet"];
/// Refuses every change to a Deployment in the namespace `whole`.
const FREEZE: &str = "
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: freeze}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [UPDATE]}]},
  validations: [{expression: \"request.namespace != 'whole'\", message: is frozen}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: freeze}, spec: {
  policyName: freeze, validationActions: [Deny]}}";

fn path(kind: &str, namespace: &str, name: &str) -> String {
    format!("/apis/apps/v1/namespaces/{namespace}/{}s/{name}", kind.to_lowercase())
}

fn annotations(workload: &Value) -> &Value {
    &workload["spec"]["template"]["metadata"]["annotations"]
}

async fn await_agent(plane: &ControlPlane, namespace: &str, app: &str, wanted: bool) {
    until(&format!("{app} with agent {wanted}"), async || {
        let pods =
            plane.admin.api.list(&format!("/api/v1/namespaces/{namespace}/pods"), &format!("app={app}")).await.unwrap();
        pods.len() == 1 && pods[0]["spec"].to_string().contains("-javaagent:") == wanted
    })
    .await;
}

#[tokio::test]
async fn what_the_config_names_gains_the_agent_and_loses_it_and_users_values_survive() {
    let config = json!({"java": {
        "namespaces": ["whole"],
        "daemonsets": ["clinic/daemonset"],
        "deployments": ["clinic/deployment", "clinic/intake", "clinic/own", "clinic/earlier", "outside/deployment"],
        "statefulsets": ["clinic/statefulset"],
    }});
    let flags = |config: &Value| {
        format!(
            "--watch-namespace=clinic,whole --default-instrumentation=clinic/standard --auto-annotation-config={config}"
        )
    };
    let (plane, unconfigured) = start("").await;
    let _ready = ReadyMarker::start(&plane.admin, "");
    let opt_out = read("crates/binnacle/tests/field-reports/auto-annotation-opt-out.yaml");
    plane.admin.apply_all(&opt_out, "").await.unwrap();
    plane.admin.apply_all("{apiVersion: v1, kind: Node, metadata: {name: node}}", "").await.unwrap();
    plane.admin.api.merge("/api/v1/nodes/node", &json!({"spec": {"taints": null}})).await.unwrap();
    for namespace in ["whole", "outside"] {
        plane.admin.create_namespace(namespace).await.unwrap();
        plane.admin.apply_all(&workload("Deployment", "deployment", "", ""), namespace).await.unwrap();
    }
    let own = workload("Deployment", "own", &format!("{JAVA}: 'true'"), "");
    plane.admin.apply_all(&(own + &workload("Deployment", "earlier", "", "")), "clinic").await.unwrap();
    unconfigured.stop().await.unwrap();

    // The first sweep of `whole` fails after it has annotated the namespace, and its retry must still restart the pods.
    plane.admin.apply_all(FREEZE, "").await.unwrap();
    let frozen = path("Deployment", "whole", "deployment");
    until("the freeze", async || plane.admin.api.merge(&frozen, &json!({})).await.is_err()).await;
    let first = operator(&plane, &flags(&config)).await;
    until("a failed sweep", async || first.log().contains("is frozen")).await;
    plane.admin.apply_all(&FREEZE.replace("[Deny]", "[Audit]"), "").await.unwrap();
    for kind in KINDS {
        let stored =
            plane.admin.apply(&support::yaml(&workload(kind, &kind.to_lowercase(), "", "")), "clinic").await.unwrap();
        assert_eq!(
            *annotations(&stored),
            json!({JAVA: "true", "cloudwatch.aws.amazon.com/auto-annotate-java": "true"})
        );
    }
    let selected = [
        ("clinic", "daemonset"),
        ("clinic", "deployment"),
        ("clinic", "statefulset"),
        ("clinic", "earlier"),
        ("whole", "deployment"),
    ];
    for (namespace, app) in selected {
        await_agent(&plane, namespace, app, true).await;
    }
    let untouched = async || {
        plane.admin.apply_all(&opt_out, "").await.unwrap();
        for (namespace, name, agent) in
            [("clinic", "intake", false), ("clinic", "own", true), ("outside", "deployment", false)]
        {
            let stored = plane.admin.await_object(&path("Deployment", namespace, name)).await.unwrap();
            assert_eq!(stored["metadata"]["generation"], 1, "{name}");
            await_agent(&plane, namespace, name, agent).await;
        }
    };
    untouched().await;
    // A write that leaves our annotations out restarts nothing.
    let bare = support::yaml(&workload("DaemonSet", "daemonset", "", ""));
    let replaced = plane.admin.api.replace(&path("DaemonSet", "clinic", "daemonset"), &bare).await.unwrap();
    assert_eq!(replaced["metadata"]["generation"], 1);
    first.stop().await.unwrap();

    let second = operator(&plane, &flags(&json!({}))).await;
    for (namespace, app) in selected {
        await_agent(&plane, namespace, app, false).await;
    }
    for kind in KINDS {
        assert!(
            annotations(&plane.admin.await_object(&path(kind, "clinic", &kind.to_lowercase())).await.unwrap())
                .is_blank()
        );
    }
    untouched().await;
    assert_eq!(audits(&second).len(), selected.len() + 1, "and one for the namespace");
}

#[tokio::test]
async fn auto_monitor_follows_services_and_restarts_only_when_allowed() {
    let flag = |restart| {
        format!(r#"--auto-monitor-config={{"monitorAllServices":true,"languages":["java"],"restartPods":{restart}}}"#)
    };
    let (plane, first) = start(&flag(false)).await;
    let service = |name| {
        format!(
            "---\n{{apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {{selector: {{app: {name}}}, ports: [{{port: 80}}]}}}}\n"
        )
    };
    let all = workload("Deployment", "before", "", "")
        + &service("before")
        + &service("after")
        + &workload("Deployment", "after", "", "");
    plane.admin.apply_all(&all, "default").await.unwrap();
    let [before, after] = ["before", "after"].map(|name| path("Deployment", "default", name));
    let asks = |workload: &Value| annotations(workload)[JAVA] == "true";
    assert!(asks(&plane.admin.await_object(&after).await.unwrap()));
    assert!(!asks(&plane.admin.api.merge(&before, &json!({"spec": {"replicas": 2}})).await.unwrap()));
    first.stop().await.unwrap();

    let _second = operator(&plane, &flag(true)).await;
    await_value(&plane, &before, asks).await;
    plane.kubectl_ok("delete service after", "").await.unwrap();
    await_value(&plane, &after, |workload| !asks(workload)).await;
}

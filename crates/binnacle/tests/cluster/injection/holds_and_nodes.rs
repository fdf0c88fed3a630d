//! Admission follows holds and nodes through watches, and does without those that it may not read.

use anyhow::ensure;
use binnacle_daemon::api::Deletion;
use serde_json::json;

use crate::support::{Lenient, Pod, yaml};
use crate::*;

const FLAGS: &str = "--preload-image=binnacle:1 --preload-architectures=amd64 --rollback=false";
const INJECT_JAVA: &str = "instrumentation.opentelemetry.io/inject-java: 'true'";
const HOLDS: &str = "/apis/binnacle.dev/v1alpha1/instrumentationholds";

async fn admit(plane: &ControlPlane) -> Pod {
    Pod::last_of(vec![dry_run(plane, &pod("default", JAVA, "")).await.unwrap().0])
}

async fn await_status(plane: &ControlPlane, expected: &str) {
    let has_it = async || {
        let status = admit(plane).await.status();
        ensure!(status == [expected], "{status:?}");
        Ok(())
    };
    eventually(20, has_it).await.unwrap();
}

/// Withholds from all workloads what a pod gets.
async fn add_hold(plane: &ControlPlane) {
    let status = yaml(admit(plane).await.json["metadata"]["annotations"]["binnacle.dev/status"].text());
    let digest = &status["decisions"][0]["digest"];
    let spec =
        json!({"injection": "java", "digest": digest, "image": "agent:1", "cause": "Crash", "blame": "Confirmed"});
    let hold = json!({"apiVersion": "binnacle.dev/v1alpha1", "kind": "InstrumentationHold", "metadata": {"name": "h"}, "spec": spec});
    plane.admin.api.create(HOLDS, &hold).await.unwrap();
}

async fn add_node(plane: &ControlPlane, name: &str, architecture: &str) {
    let labels = json!({"kubernetes.io/os": "linux", "kubernetes.io/arch": architecture});
    plane.admin.api.create("/api/v1/nodes", &json!({"metadata": {"name": name, "labels": labels}})).await.unwrap();
}

#[tokio::test]
async fn holds_and_nodes_count_at_once_and_after_a_restart() {
    let (plane, first) = start(FLAGS).await;
    plane.admin.apply_all(&format!("---\n{INSTRUMENTATION}"), "default").await.unwrap();
    add_node(&plane, "ours", "amd64").await;
    assert_eq!(admit(&plane).await.names("initContainers")[0], "binnacle-preload");

    add_node(&plane, "other", "arm64").await;
    await_status(&plane, "java/app=Injected+PreloadNotUsed").await;
    plane.admin.api.delete("/api/v1/nodes/other", Deletion::default()).await.unwrap();
    await_status(&plane, "java/app=Injected").await;

    add_hold(&plane).await;
    await_status(&plane, "java/app=Withheld").await;
    plane.admin.apply_all(&workload("Deployment", "cart", INJECT_JAVA, ""), "default").await.unwrap();
    let explained = binnacle(&plane, "explain deployment/cart", "").await;
    assert!(explained.out.contains("other workloads failed (Crash) with image agent:1"), "{explained:?}");

    first.stop().await.unwrap();
    let _second = operator(&plane, FLAGS).await;
    assert_eq!(admit(&plane).await.status(), ["java/app=Withheld"]);
    plane.admin.api.merge(&format!("{HOLDS}/h"), &json!({"spec": {"blame": "Cleared"}})).await.unwrap();
    await_status(&plane, "java/app=Injected").await;
}

#[tokio::test]
async fn without_the_right_to_list_them_the_operator_gets_ready_and_sees_none() {
    let (plane, first) = start(FLAGS).await;
    plane.admin.apply_all(&format!("---\n{INSTRUMENTATION}"), "default").await.unwrap();
    add_hold(&plane).await;
    add_node(&plane, "other", "arm64").await;
    first.stop().await.unwrap();

    let path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/binnacle";
    let rules = plane.admin.await_object(path).await.unwrap()["rules"].take();
    let fewer = rules.to_string().replace(r#""nodes""#, r#""none""#).replace("instrumentationholds", "none");
    plane.admin.api.merge(path, &json!({"rules": yaml(&fewer)})).await.unwrap();
    let _operator = operator(&plane, FLAGS).await;
    assert_eq!(admit(&plane).await.status(), ["java/app=Injected"]);

    plane.admin.api.merge(path, &json!({"rules": rules})).await.unwrap();
    await_status(&plane, "java/app=Withheld").await;
}

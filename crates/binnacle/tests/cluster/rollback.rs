//! Rollback and `binnacle retry`. There is no kubelet, so the tests write the pods' status.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::support::Lenient;
use crate::*;

pub const HOLDS: &str = "/apis/binnacle.dev/v1alpha1/instrumentationholds";
const MAIN: &str = "/apis/opentelemetry.io/v1alpha1/namespaces/default/instrumentations/main";
const COPIER: &str = "opentelemetry-auto-instrumentation-java";

fn pod_path(workload: &str) -> String {
    format!("/api/v1/namespaces/default/pods/{workload}-0")
}

pub fn has_agent(pod: &Value) -> bool {
    pod["spec"].to_string().contains(COPIER)
}

/// Creates a StatefulSet that asks for Java, and returns its pod.
async fn create(plane: &ControlPlane, name: &str) -> Value {
    let asks = "instrumentation.opentelemetry.io/inject-java: 'true'";
    plane.admin.apply_all(&workload("StatefulSet", name, asks, ""), "default").await.unwrap();
    plane.admin.await_object(&pod_path(name)).await.unwrap()
}

async fn set_status(plane: &ControlPlane, workload: &str, status: Value) {
    plane.admin.api.merge(&(pod_path(workload) + "/status"), &json!({"status": status})).await.unwrap();
}

fn container(name: &str, restarts: u32, state: Value) -> Value {
    json!([{"name": name, "image": "i", "imageID": "", "ready": false, "restartCount": restarts, "state": state}])
}

pub fn cannot_pull() -> Value {
    let started = (Timestamp::now() - SignedDuration::from_secs(30)).to_string();
    let statuses = container(COPIER, 0, json!({"waiting": {"reason": "ImagePullBackOff"}}));
    json!({"startTime": started, "initContainerStatuses": statuses})
}

fn crashed(is_ready: bool) -> Value {
    let now = Timestamp::now().to_string();
    let exit = json!({"terminated": {"exitCode": 1, "startedAt": now, "finishedAt": now}});
    let mut statuses = container("app", 1, exit.clone());
    if is_ready {
        statuses = container("app", 2, json!({"running": {"startedAt": now}}));
        statuses[0]["lastState"] = exit;
    }
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
    json!({"phase": "Running", "containerStatuses": statuses, "conditions": [ready]})
}

fn serving() -> Value {
    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})
}

/// Waits until the holds are these, each as `workload cause blame`.
async fn await_holds(plane: &ControlPlane, wanted: &[&str]) {
    let describe = |hold: &Value| {
        let spec = &hold["spec"];
        let name = spec["workload"]["name"].as_str().unwrap_or("all");
        format!("{name} {} {}", spec["cause"].text(), spec["blame"].text())
    };
    await_value(plane, HOLDS, |list| list["items"].items().iter().map(describe).eq(wanted.iter().copied())).await;
}

#[tokio::test]
async fn a_bad_image_is_withheld_from_one_workload_then_from_all_until_it_is_mended() {
    let (plane, first) = start("").await;
    plane.admin.apply_all(INSTRUMENTATION, "default").await.unwrap();
    assert!(has_agent(&create(&plane, "one").await) && has_agent(&create(&plane, "two").await));

    set_status(&plane, "one", cannot_pull()).await;
    await_value(&plane, &pod_path("one"), |pod| !has_agent(pod)).await;
    set_status(&plane, "one", serving()).await;
    await_holds(&plane, &["one ImagePull Confirmed"]).await;
    until("the metric", async || metric(&first, r#"binnacle_holds{cause="ImagePull"}"#).await == 1).await;
    assert_eq!(metric(&first, r#"binnacle_rollbacks_total{cause="ImagePull"}"#).await, 1);
    assert_eq!(metric(&first, "binnacle_watched_pods").await, 2);
    let audited = audits(&first).join("\n");
    assert!(audited.contains(" Withheld\ndelete Pod one-0 RolledBack"), "{audited}");
    let elsewhere = binnacle(&plane, "retry -n kube-public", "").await;
    assert_eq!(elsewhere.out, "Nothing is withheld in namespace kube-public.\n", "{elsewhere:?}");
    assert!(elsewhere.errors.contains("other holds are in force"), "{elsewhere:?}");
    let (events, _) = plane.kubectl_ok("describe statefulset one", "").await.unwrap();
    assert!(events.contains("InstrumentationWithheld") && events.contains("cannot pull"), "{events}");

    // The next leader goes on from what the cluster shows.
    first.stop().await.unwrap();
    set_status(&plane, "two", cannot_pull()).await;
    let second = operator(&plane, "").await;
    await_value(&plane, &pod_path("two"), |pod| !has_agent(pod)).await;
    set_status(&plane, "two", serving()).await;
    await_holds(&plane, &["all ImagePull Confirmed", "one ImagePull Confirmed", "two ImagePull Confirmed"]).await;
    await_quiet(&plane).await;
    assert!(!has_agent(&create(&plane, "three").await));

    let explained = binnacle(&plane, "explain sts/three", "").await.out;
    assert!(explained.contains("`binnacle retry statefulset/three -n default`"), "{explained}");
    let retried = binnacle(&plane, "retry -n default sts/three", "").await;
    assert!(retried.errors.contains(r#""reason":"Retried""#) && retried.out.contains("binnacle repair"), "{retried:?}");
    plane.kubectl_ok("delete pod three-0 --wait=false", "").await.unwrap();
    await_value(&plane, &pod_path("three"), has_agent).await;
    assert_eq!(binnacle(&plane, "retry -n default sts/absent", "").await.code, 2);
    assert_eq!(binnacle(&plane, "retry --for-all", "").await.code, 0);
    await_holds(&plane, &["all ImagePull Cleared", "one ImagePull Confirmed", "two ImagePull Confirmed"]).await;

    // A pod that is stuck with the old image is replaced even if its failure is seen only after the mending.
    plane.admin.api.merge(MAIN, &json!({"spec": {"java": {"image": "mended:1"}}})).await.unwrap();
    await_holds(&plane, &[]).await;
    set_status(&plane, "three", cannot_pull()).await;
    await_value(&plane, &pod_path("three"), |pod| pod["spec"].to_string().contains("mended:1")).await;
    await_holds(&plane, &[]).await;
    assert_eq!(metric(&second, "binnacle_rollback_errors_total").await, 0);
}

#[tokio::test]
async fn a_pod_that_serves_stays_and_one_that_fails_without_the_agent_clears_it() {
    let (plane, operator) = start("").await;
    plane.admin.apply_all(INSTRUMENTATION, "default").await.unwrap();
    let deletions = || audits(&operator).iter().filter(|line| line.starts_with("delete Pod")).count();

    // No hold can help a pod whose template has the agent.
    let asks = "instrumentation.opentelemetry.io/inject-java: 'true'";
    let manifests = format!("{INSTRUMENTATION}\n{}", workload("StatefulSet", "built", asks, ""));
    plane.admin.apply_all(&support::output("inject -f -", &manifests), "default").await.unwrap();
    assert!(has_agent(&plane.admin.await_object(&pod_path("built")).await.unwrap()));
    set_status(&plane, "built", cannot_pull()).await;

    create(&plane, "cart").await;
    set_status(&plane, "cart", crashed(true)).await;
    await_holds(&plane, &["cart Crash Suspected"]).await;
    // This is longer than the time from a hold to the deletion of a pod.
    tokio::time::sleep(Duration::from_secs(5)).await;
    assert_eq!(deletions(), 0);

    set_status(&plane, "cart", crashed(false)).await;
    await_value(&plane, &pod_path("cart"), |pod| !has_agent(pod)).await;
    set_status(&plane, "cart", crashed(false)).await;
    await_holds(&plane, &["cart Crash Cleared"]).await;
    await_quiet(&plane).await;
    assert_eq!(deletions(), 1);

    let shown = binnacle(&plane, "retry -A --dry-run", "").await;
    assert!(shown.out.contains("retry  java for StatefulSet default/cart (Crash: "), "{shown:?}");
    await_holds(&plane, &["cart Crash Cleared"]).await;
    assert_eq!(binnacle(&plane, "retry -n default", "").await.code, 0);
    await_holds(&plane, &[]).await;

    // Without the CRD pods are still injected, none is deleted, and the failure is counted.
    plane.kubectl_ok("delete crd instrumentationholds.binnacle.dev", "").await.unwrap();
    assert!(has_agent(&create(&plane, "late").await));
    set_status(&plane, "late", cannot_pull()).await;
    until("the error", async || metric(&operator, "binnacle_rollback_errors_total").await > 0).await;
    assert!(operator.log().contains("a step of a rollback failed") && deletions() == 1);
}

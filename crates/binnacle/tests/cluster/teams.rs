//! A team whose only right is `view` in its own namespace, with the chart's roles.

use binnacle_daemon::api::Api;
use binnacle_harness::Cluster;
use serde_json::json;

use crate::support::{Lenient, ROOT, Ran};
use crate::*;

/// The operator is not in its default namespace, and does not watch all.
const FLAGS: &str = "--rollback=false --inventory --operator-namespace=platform --watch-namespace=shop,bank";
const TOKEN: &str = "s3cret";

/// A policy that uses an Instrumentation of another namespace, and one in preview that goes by the inventory.
const PLATFORM: &str = "
{apiVersion: opentelemetry.io/v1alpha1, kind: Instrumentation, metadata: {name: main, namespace: platform},
 spec: {exporter: {endpoint: 'http://old:4318'}, env: [{name: OTEL_EXPORTER_OTLP_HEADERS, value: 'api-key=s3cret'}]}}
---
{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {name: web},
 spec: {selector: {}, languages: [java], instrumentation: platform/main, exclude: [{workloads: [{kind: Deployment, name: plain}]}]}}
---
{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {name: trial},
 spec: {selector: {}, languages: [auto], instrumentation: platform/main, preview: true, priority: 1}}";

/// Applies the chart's roles, and binds `view` for the user `team` in two namespaces and for `auditor` in all.
///
/// The user `guest` may ask the operator about `shop`, and read nothing of Kubernetes' own there.
async fn grant_view(plane: &ControlPlane) {
    let mut helm = std::process::Command::new("helm");
    helm.current_dir(ROOT).args(["template", "binnacle", "charts/binnacle", "-s", "templates/teams.yaml"]);
    let output = helm.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    plane.admin.apply_all(&String::from_utf8(output.stdout).unwrap(), "").await.unwrap();
    for binding in [
        "rolebinding team -n shop --clusterrole=view --user=team",
        "rolebinding team -n default --clusterrole=view --user=team",
        "rolebinding guest -n shop --clusterrole=binnacle-team --user=guest",
        "clusterrolebinding auditor --clusterrole=view --user=auditor",
        "clusterrolebinding engineer --clusterrole=binnacle-reader --user=engineer",
    ] {
        plane.kubectl_ok(&format!("create {binding}"), "").await.unwrap();
    }
    let may_ask = "auth can-i create instrumentationreviews.binnacle.dev -n shop --as=team";
    until("the aggregated role", async || plane.kubectl_ok(may_ask, "").await.is_ok()).await;
}

/// Creates a Deployment in `shop`, and gives what its pod records of its first injection.
async fn deploy(plane: &ControlPlane, name: &str, annotations: &str) -> Value {
    let deployment = workload("Deployment", name, annotations, "").replace("image: app", &format!("image: {name}"));
    let deployment = deployment.replace("spec: {containers:", "spec: {nodeName: node, containers:");
    plane.admin.apply_all(&deployment, "shop").await.unwrap();
    let pod = plane.admin.await_pod("shop", &format!("app={name}")).await.unwrap();
    let status = pod["metadata"]["annotations"]["binnacle.dev/status"].text();
    serde_json::from_str::<Value>(status).unwrap_or_default()["decisions"][0].clone()
}

async fn await_admission(plane: &ControlPlane, text: &str) {
    until(text, async || dry_run(plane, &pod("shop", "", "")).await.unwrap().0.to_string().contains(text)).await;
}

async fn add_hold(plane: &ControlPlane, namespace: &str, name: &str, recorded: &Value) {
    let spec = json!({
        "injection": "java", "digest": recorded["digest"], "resource": "platform/main", "image": "java:1",
        "workload": {"namespace": namespace, "kind": "Deployment", "name": name, "application": recorded["application"]},
        "cause": "Crash", "message": "it exited", "blame": "Confirmed",
    });
    let hold = json!({"apiVersion": "binnacle.dev/v1alpha1", "kind": "InstrumentationHold", "metadata": {"name": name}, "spec": spec});
    plane.admin.apply(&hold, "").await.unwrap();
}

/// Reports the pod of `current` as a node's agent would, and waits until the operator has recorded that.
async fn report_current(plane: &ControlPlane) {
    let pod = plane.admin.await_pod("shop", "app=current").await.unwrap();
    let entry = json!({
        "pod": pod["metadata"]["name"], "podUid": pod["metadata"]["uid"], "name": "app", "image": "current",
        "finding": {"runtime": {"language": "java", "version": "21.0.4"}, "executable": "/usr/bin/java"},
        "telemetry": {"state": "sending"},
    });
    let report = json!({"apiVersion": "binnacle.dev/v1alpha1", "kind": "NodeReport", "metadata": {"name": "node"}, "spec": {"containers": [entry]}});
    plane.admin.apply(&report, "shop").await.unwrap();
    let inventories = "/apis/binnacle.dev/v1alpha1/namespaces/shop/workloadinventories";
    await_value(plane, inventories, |list| !list["items"].items().is_empty()).await;
}

/// Fills `shop` with a workload for each state, which has that state's name.
async fn add_workloads(plane: &ControlPlane) {
    deploy(plane, "missed", "").await;
    plane.admin.apply_all(PLATFORM, "").await.unwrap();
    await_admission(plane, "http://old").await;
    deploy(plane, "stale", "").await;
    let main = "/apis/opentelemetry.io/v1alpha1/namespaces/platform/instrumentations/main";
    plane.admin.api.merge(main, &json!({"spec": {"exporter": {"endpoint": "http://new:4318"}}})).await.unwrap();
    await_admission(plane, "http://new").await;
    deploy(plane, "current", "").await;
    deploy(plane, "plain", "").await;
    deploy(plane, "refused", "instrumentation.opentelemetry.io/inject-java: absent").await;
    let recorded = deploy(plane, "withheld", "").await;
    add_hold(plane, "shop", "withheld", &recorded).await;
    add_hold(plane, "bank", "vault", &recorded).await;
    report_current(plane).await;
}

async fn run_as(plane: &ControlPlane, user: &str, args: &str) -> Ran {
    binnacle(plane, format!("{args} --as={user}").leak(), "").await
}

#[track_caller]
fn assert_fails(ran: &Ran, text: &str) {
    let is_one_error = ran.code != 0 && ran.out.is_empty() && ran.errors.lines().count() == 1;
    assert!(is_one_error && ran.errors.contains(text), "{text}: {ran:?}");
}

/// The status of a review that a client writes by itself, or why it was refused.
async fn ask(api: &Api, namespace: &str, mut spec: Value) -> String {
    spec["version"] = 1.into();
    let review = json!({"apiVersion": "binnacle.dev/v1alpha1", "kind": "InstrumentationReview", "metadata": {"name": "r"}, "spec": spec});
    let path = format!("/apis/binnacle.dev/v1alpha1/namespaces/{namespace}/instrumentationreviews");
    api.create(&path, &review).await.map_or_else(|error| error.cause, |reviewed| reviewed["status"].to_string())
}

async fn assert_reviews_keep_to_the_namespace(plane: &ControlPlane) {
    let team = Cluster::new(&plane.kubeconfig(), Some("team")).await.unwrap().api;
    let made_up = json!({"metadata": {"namespace": "bank"}, "spec": {"containers": [{"name": "app", "image": "app"}]}});
    let about = |namespace: &str| json!({"pods": [{"namespace": namespace, "pod": made_up.to_string()}]});
    for (api, namespace, spec, expected) in [
        (team.dry_run(), "shop", json!({}), r#""name":"withheld""#),
        (team.dry_run(), "shop", about("shop"), r#""resource":"platform/main""#),
        (team.dry_run(), "shop", about("bank"), "only about the pods of its own namespace"),
        (team.dry_run(), "shop", json!({"allNamespaces": true}), "you may not create instrumentationreviews in all"),
        (team.dry_run(), "kube-system", json!({}), "is forbidden"),
        (team.clone(), "shop", json!({}), "never stored"),
        (team.clone(), "default", json!({}), "never stored"),
    ] {
        let answer = ask(&api, namespace, spec).await;
        let leaks = [TOKEN, "bank", "vault", "http://new"].iter().any(|private| answer.contains(private));
        assert!(answer.contains(expected) && !leaks, "{expected}: {answer}");
    }
    for right in ["list instrumentations -n shop", "create nodereports -n shop", "patch workloadinventories -n shop"] {
        assert!(plane.kubectl_ok(&format!("auth can-i {right} --as=team"), "").await.is_err(), "{right}");
    }
}

async fn assert_only_readers_of_a_pod_may_compare_with_it(plane: &ControlPlane) {
    let running = plane.admin.await_pod("shop", "app=stale").await.unwrap();
    let template = json!({"spec": {"containers": [{"name": "app", "image": "stale"}]}}).to_string();
    let question =
        json!({"pods": [{"namespace": "shop", "pod": template, "compareWith": running["metadata"]["name"]}]});
    for (user, expected) in [("team", "OTEL_EXPORTER_OTLP_ENDPOINT"), ("guest", "you may not get pod stale-")] {
        let api = Cluster::new(&plane.kubeconfig(), Some(user)).await.unwrap().api;
        let answer = ask(&api.dry_run(), "shop", question.clone()).await;
        assert!(answer.contains(expected), "{user}: {answer}");
    }
}

#[tokio::test]
async fn a_team_with_view_gets_an_administrators_answers_and_nothing_of_other_namespaces() {
    let plane = ControlPlane::start().await.unwrap();
    for namespace in ["shop", "bank", "platform"] {
        plane.admin.create_namespace(namespace).await.unwrap();
    }
    // The operator's own role lets it lead only in its default namespace.
    let may_lead = "create rolebinding lead -n platform --clusterrole=edit --serviceaccount=binnacle-system:binnacle";
    plane.kubectl_ok(may_lead, "").await.unwrap();
    let operator = operator(&plane, FLAGS).await;
    grant_view(&plane).await;
    add_workloads(&plane).await;

    let status = binnacle(&plane, "status -n shop -o json", "").await.out;
    let report: Value = serde_json::from_str(&status).unwrap();
    let states = Vec::from_iter(report["workloads"].items().iter().map(|row| row["state"].text()));
    assert_eq!(states, ["current", "missed", "unselected", "refused", "stale", "withheld"], "{status}");
    for (user, args, telling) in [
        ("team", "status -n shop -o json", "these variables differ: OTEL_EXPORTER_OTLP_ENDPOINT"),
        ("team", "status -n shop", "sending"),
        ("team", "discover -n shop", "1 can be instrumented"),
        ("team", "explain deployment/current -n shop", "seen in image current on node node"),
        ("team", "explain deployment/withheld -n shop -o json", "it exited"),
        ("team", "explain deployment/refused -n shop", "InstrumentationNotFound"),
        ("auditor", "status -A -o json", "trial"),
    ] {
        let (theirs, admins) = (run_as(&plane, user, args).await, binnacle(&plane, args, "").await);
        assert!(admins.out.contains(telling), "{args}: {admins:?}");
        assert_eq!((theirs.code, &*theirs.errors, theirs.out), (0, "", admins.out), "{user}: {args}");
    }

    assert_fails(&run_as(&plane, "team", "status -A").await, "-A needs the right to list pods in every namespace");
    assert_fails(&run_as(&plane, "team", "status -n bank").await, "you may not list the pods of namespace bank");
    assert_fails(&run_as(&plane, "team", "status -n default").await, "outside the operator's scope");
    assert_fails(&run_as(&plane, "team", "repair -n shop --dry-run").await, "binnacle-reader has those rights");
    assert_reviews_keep_to_the_namespace(&plane).await;
    assert_only_readers_of_a_pod_may_compare_with_it(&plane).await;

    operator.kill().await.unwrap();
    for args in ["status -n shop", "discover -n shop"] {
        assert_fails(&run_as(&plane, "team", args).await, "the operator did not answer in your place");
    }
    let unaided = run_as(&plane, "engineer", "status -n shop -o json").await;
    assert_eq!((unaided.out, &*unaided.errors), (status, ""));
}

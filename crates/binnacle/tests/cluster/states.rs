//! What `status`, `explain` and the leader's survey tell of failures, holds and verdicts.
//!
//! There is no kubelet, so the tests write the pods' status. Rollback is off, so that nothing else changes.

use std::sync::Arc;

use binnacle_daemon::server::{self, Handler, Request, Response};
use binnacle_daemon::shutdown::Shutdown;
use binnacle_daemon::tls::{Certificate, Identity, Policy};
use serde_json::json;

use crate::support::{Lenient, Ran};
use crate::*;

const FLAGS: &str = "--rollback=false --survey-interval=1s --preload-image=preload:1";
const MAIN: &str = "/apis/opentelemetry.io/v1alpha1/namespaces/default/instrumentations/main";
const HOLD: &str = "/apis/binnacle.dev/v1alpha1/instrumentationholds/held";
const COPIER: &str = "opentelemetry-auto-instrumentation-java";
const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// Starts a cluster with a Deployment of each name, whose pod has the image `java:1` and is on the Node.
async fn start_with(names: &[&str]) -> (ControlPlane, Operator) {
    let (plane, operator) = start(FLAGS).await;
    plane.admin.apply_all(INSTRUMENTATION, "default").await.unwrap();
    plane.admin.api.merge(MAIN, &json!({"spec": {"java": {"image": "java:1"}}})).await.unwrap();
    await_admission(&plane, "java:1").await;
    for name in names {
        plane.admin.apply_all(&deployment(name), "default").await.unwrap();
        pod_of(&plane, name).await;
    }
    (plane, operator)
}

fn deployment(name: &str) -> String {
    let asks = JAVA.replace("I/", "instrumentation.opentelemetry.io/");
    workload("Deployment", name, &asks, "").replace("spec: {containers:", "spec: {nodeName: node, containers:")
}

/// Waits until the webhook gives a pod that has this text.
async fn await_admission(plane: &ControlPlane, text: &str) {
    let asks = pod("default", JAVA, "");
    until(text, async || dry_run(plane, &asks).await.unwrap().0.to_string().contains(text)).await;
}

async fn pod_of(plane: &ControlPlane, name: &str) -> Value {
    plane.admin.await_pod("default", &format!("app={name}")).await.unwrap()
}

/// Writes the states of a pod's copier and of its application.
async fn set_states(plane: &ControlPlane, name: &str, copier: Value, app: Value) {
    let status = |name: &str, state: Value| json!([{"name": name, "state": state, "ready": !state["running"].is_null(), "restartCount": 0, "image": "", "imageID": ""}]);
    let patch = json!({"status": {
        "startTime": LONG_AGO, "initContainerStatuses": status(COPIER, copier), "containerStatuses": status("app", app),
    }});
    let pod = pod_of(plane, name).await;
    let path = format!("/api/v1/namespaces/default/pods/{}/status", pod["metadata"]["name"].text());
    plane.admin.api.merge(&path, &patch).await.unwrap();
}

fn waiting(reason: &str) -> Value {
    json!({"waiting": {"reason": reason}})
}

fn copied(message: &str) -> Value {
    json!({"terminated": {"exitCode": 0, "finishedAt": LONG_AGO, "message": message}})
}

/// Each row of `status -o json` as its name, state, cause and image.
fn rows(ran: &Ran) -> Vec<String> {
    let report: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:?}"));
    let words =
        |row: &Value| ["name", "state", "cause", "image"].map(|key| row[key].text()).join(" ").trim().to_owned();
    report["workloads"].items().iter().map(words).collect()
}

async fn status(plane: &ControlPlane) -> Ran {
    binnacle(plane, "status --strict -o json", "").await
}

async fn await_gauge(operator: &Operator, state: &str, count: u64) {
    let name = format!(r#"binnacle_workloads{{state="{state}"}}"#);
    until(&name, async || metric(operator, &name).await == count).await;
}

/// Runs a command as a user who may read what injection depends on, but neither holds nor logs.
async fn as_developer(plane: &ControlPlane, args: &'static str) -> Ran {
    let rights = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: developer}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: developer}, rules: [
  {apiGroups: [apps, opentelemetry.io], resources: ['*'], verbs: [get, list]},
  {apiGroups: ['', binnacle.dev], verbs: [get, list],
   resources: [pods, namespaces, configmaps, limitranges, resourcequotas, instrumentationpolicies]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: developer},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: developer},
 subjects: [{kind: ServiceAccount, name: developer, namespace: default}]}";
    plane.admin.apply_all(rights, "default").await.unwrap();
    let may_list = async || plane.kubectl_ok("get pods --as=system:serviceaccount:default:developer", "").await.is_ok();
    until("the rights", may_list).await;
    let kubeconfig = plane.kubeconfig_of("default", "developer").await.unwrap().display().to_string();
    tokio::task::spawn_blocking(move || support::run_with(args, &[("KUBECONFIG", &kubeconfig)], "")).await.unwrap()
}

#[tokio::test]
async fn a_failing_workload_is_stale_once_the_cause_is_mended_and_says_what_changed() {
    let (plane, operator) = start_with(&["ours", "own"]).await;
    set_states(&plane, "ours", waiting("ImagePullBackOff"), waiting("PodInitializing")).await;
    set_states(&plane, "own", copied(""), waiting("ImagePullBackOff")).await;
    let failing = status(&plane).await;
    assert_eq!((rows(&failing), failing.code), (vec!["ours failing ImagePull java:1".into(), "own current".into()], 1));
    await_gauge(&operator, "failing", 1).await;
    let explained = binnacle(&plane, "explain deployment/ours --strict", "").await;
    for text in ["state:    failing", "(ImagePull)", "image:    java:1", "to mend:  correct the agent's image"] {
        assert!(explained.out.contains(text) && explained.code == 1, "{text}: {explained:?}");
    }

    let patch = json!({"spec": {"java": {"image": "java:2"}, "exporter": {"endpoint": "http://private:4318"}}});
    plane.admin.api.merge(MAIN, &patch).await.unwrap();
    let stale = status(&plane).await;
    assert_eq!(rows(&stale), ["ours stale", "own stale"]);
    let detail = "java: the image changed from java:1 to java:2; these variables differ: OTEL_EXPORTER_OTLP_ENDPOINT\"";
    assert!(stale.out.contains(detail) && !stale.out.contains("private"), "{stale:?}");
}

#[tokio::test]
async fn explain_finds_the_pods_of_a_cron_job_and_no_others() {
    let (plane, _operator) = start_with(&["other"]).await;
    let cron_job = "{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}, spec: {schedule: '0 0 1 1 *',
        jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]},
        metadata: {labels: {app: nightly}, annotations: {instrumentation.opentelemetry.io/inject-java: 'true'}}}}}}}";
    plane.admin.apply_all(cron_job, "default").await.unwrap();
    plane.kubectl_ok("create job once --from=cronjob/nightly", "").await.unwrap();
    for name in ["nightly", "other"] {
        set_states(&plane, name, waiting("InvalidImageName"), waiting("PodInitializing")).await;
    }
    for args in ["explain cronjob/nightly -o json", "explain job/once -o json"] {
        let explained: Value = serde_json::from_str(&binnacle(&plane, args, "").await.out).unwrap();
        let failing = explained["workloads"][0]["failures"].items().iter().map(|failure| &failure["pod"]);
        assert_eq!(Vec::from_iter(failing), [&pod_of(&plane, "nightly").await["metadata"]["name"]], "{args}");
    }
}

#[tokio::test]
async fn a_workload_is_withheld_while_its_hold_lasts_and_then_missed() {
    let (plane, operator) = start_with(&["cart"]).await;
    let first = pod_of(&plane, "cart").await;
    let recorded: Value = serde_json::from_str(first["metadata"]["annotations"]["binnacle.dev/status"].text()).unwrap();
    let recorded = &recorded["decisions"][0];
    let spec = json!({
        "injection": "java", "digest": recorded["digest"], "resource": "default/main", "image": "java:1",
        "workload": {"namespace": "default", "kind": "Deployment", "name": "cart", "application": recorded["application"]},
        "cause": "Crash", "message": "it exited", "blame": "Confirmed",
    });
    let hold = json!({"apiVersion": "binnacle.dev/v1alpha1", "kind": "InstrumentationHold", "metadata": {"name": "held"}, "spec": spec});
    plane.admin.apply(&hold, "").await.unwrap();
    // Its pod still has the agent, which a restart would take away.
    let withheld = status(&plane).await;
    assert_eq!((rows(&withheld), withheld.code), (vec!["cart withheld Crash java:1".into()], 1));
    await_gauge(&operator, "withheld", 1).await;

    let is_withheld = async || {
        plane.kubectl_ok("delete pods --all --force", "").await.unwrap();
        pod_of(&plane, "cart").await.to_string().contains("Withheld")
    };
    until("a pod without the agent", is_withheld).await;
    let explained = binnacle(&plane, "explain deployment/cart", "").await.out;
    for text in
        ["hold:     java is withheld (Crash): it exited", "Confirmed", "`binnacle retry deployment/cart -n default`"]
    {
        assert!(explained.contains(text), "{text}: {explained}");
    }
    assert_eq!(explained.matches("to mend:").count(), 1, "{explained}");
    let explained: Value =
        serde_json::from_str(&binnacle(&plane, "explain deploy/cart -o json", "").await.out).unwrap();
    let shown = &explained["workloads"][0];
    assert_eq!(
        json!([shown["state"], shown["holds"][0]["name"], shown["holds"][0]["image"]]),
        json!(["withheld", "held", "java:1"])
    );
    assert_eq!(rows(&as_developer(&plane, "status -o json").await), ["cart withheld"]);
    assert!(as_developer(&plane, "explain deployment/cart").await.out.contains("holds cannot be read"));

    plane.admin.api.delete(HOLD, Default::default()).await.unwrap();
    assert_eq!(rows(&status(&plane).await), ["cart missed"]);
}

/// Serves containers' logs to the API server, as a kubelet does.
struct Logs;

impl Handler for Logs {
    async fn handle(&self, request: Request) -> Response {
        const STOOD_DOWN: &str = "binnacle: java in container app: stood down (OtherAgent): \u{1b}[2J\n";
        let log = match request.uri().path() {
            path if path.contains("/script-") => [b"\xff is no text\n", STOOD_DOWN.as_bytes()].concat(),
            // The verdict is past the part that is read, even if the server ignores the limit.
            path if path.contains("/chatty-") => ("a line\n".repeat(10_000) + STOOD_DOWN).into(),
            _ => "binnacle: java in container app: loaded\n".into(),
        };
        server::respond(http::StatusCode::OK, "text/plain", log)
    }
}

#[tokio::test]
async fn verdicts_come_from_forecasts_and_from_logs_if_those_can_be_read() {
    let (plane, operator) = start_with(&["chatty", "script", "small"]).await;
    let forecast = "binnacle: java in container app: stood down (MemoryTooLow): 64Mi is too little\n";
    for (name, message) in [("chatty", ""), ("script", ""), ("small", forecast)] {
        set_states(&plane, name, copied(message), json!({"running": {"startedAt": LONG_AGO}})).await;
    }
    await_gauge(&operator, "stood-down", 1).await;
    // The Node has no address yet, and the developer has no right to logs.
    for ran in [status(&plane).await, as_developer(&plane, "status --strict -o json").await] {
        assert_eq!(rows(&ran), ["chatty current", "script current", "small stood-down MemoryTooLow"]);
        assert_eq!((ran.errors.matches("the logs of 3 workloads were not read").count(), ran.code), (1, 1), "{ran:?}");
    }

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let node = json!({"status": {
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": listener.local_addr().unwrap().port()}},
    }});
    let certificate = Certificate::new(&Identity::self_signed(&["127.0.0.1"]).unwrap()).unwrap();
    let tls = certificate.server_config(&Policy::default()).unwrap();
    let shutdown = Shutdown::default();
    tokio::spawn(server::serve(listener, Some(tls), Arc::new(Logs), shutdown.handle()));
    plane.admin.api.merge("/api/v1/nodes/node/status", &node).await.unwrap();

    let read = status(&plane).await;
    assert_eq!(rows(&read), ["chatty current", "script stood-down OtherAgent", "small current"], "{read:?}");
    assert_eq!(read.errors, "");
    let silent = binnacle(&plane, "explain --strict deployment/chatty", "").await;
    assert!(silent.out.contains("java in container app: no verdict") && silent.code == 0, "{silent:?}");
    let pod = format!("explain --strict pod/{}", pod_of(&plane, "script").await["metadata"]["name"].text());
    for args in ["explain --strict deployment/script", pod.leak()] {
        let ran = binnacle(&plane, args, "").await;
        let verdict = r"log:      java in container app: stood down (OtherAgent): \u001b[2J";
        assert!(ran.out.contains(verdict) && ran.out.contains("remove the other agent") && ran.code == 1, "{ran:?}");
    }
}

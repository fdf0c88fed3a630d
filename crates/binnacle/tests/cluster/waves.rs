//! Repairs in waves: by `binnacle repair`, by policies, and by both at once.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use binnacle_harness::ReadyMarker;
use serde_json::json;

use crate::support::Lenient;
use crate::*;

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
const POLICIES: &str = "/apis/binnacle.dev/v1alpha1/instrumentationpolicies";
const PODS: &str = "/api/v1/namespaces/default/pods";
const ASKS: &str = "instrumentation.opentelemetry.io/inject-java: 'true'";

/// A cluster with an Instrumentation, and ready workloads that were made before the operator started.
async fn start_with(workloads: &str, args: &str) -> (ControlPlane, Operator) {
    let plane = ControlPlane::start().await.unwrap();
    let _ready = ReadyMarker::start(&plane.admin, "app!=unready");
    plane.admin.apply_all(workloads, "default").await.unwrap();
    let is_settled = |workload: &Value| {
        let field = if workload["metadata"]["name"] == "unready" { "replicas" } else { "availableReplicas" };
        workload["status"][field] == 1
    };
    for path in [DEPLOYMENTS.to_owned(), DEPLOYMENTS.replace("deployments", "statefulsets")] {
        await_value(&plane, &path, |list| list["items"].items().iter().all(is_settled)).await;
    }
    let operator = operator(&plane, args).await;
    plane.admin.apply_all(INSTRUMENTATION, "default").await.unwrap();
    (plane, operator)
}

fn deployments(names: &str, annotations: &str) -> String {
    names.split(' ').map(|name| workload("Deployment", name, annotations, "")).collect()
}

/// A policy that repairs the workloads whose names start with its own.
fn policy(name: &str, language: &str, more: &str) -> String {
    format!(
        "---\n{{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {{name: {name}}}, spec: {{repair: true,
            selector: {{workloads: [{{name: '{name}*'}}]}}, languages: [{language}], repairSoak: 1s, {more}}}}}\n"
    )
}

async fn kubectl(plane: &ControlPlane, args: &str) -> String {
    plane.kubectl_ok(args, "").await.unwrap().0
}

/// The names of the Deployments that have been restarted.
async fn restarted(plane: &ControlPlane) -> String {
    let all = plane.admin.api.list(DEPLOYMENTS, "").await.unwrap();
    let restarted = all.iter().filter(|each| each["spec"]["template"].to_string().contains("restartedAt"));
    Vec::from_iter(restarted.map(|each| each["metadata"]["name"].text())).join(" ")
}

async fn repaired_events(plane: &ControlPlane) -> usize {
    kubectl(plane, "get events --field-selector=reason=InstrumentationRepaired -o name").await.lines().count()
}

async fn await_message(plane: &ControlPlane, policy: &str, words: &str) -> Value {
    await_value(plane, &format!("{POLICIES}/{policy}"), |policy| policy["status"]["message"].text().contains(words))
        .await
}

async fn await_injected(plane: &ControlPlane, policy: &str, count: u32) {
    let is_done = |policy: &Value| policy["status"]["injected"] == count && policy["status"]["message"] == "";
    await_value(plane, &format!("{POLICIES}/{policy}"), is_done).await;
}

/// Waits for a pod with the agent, and gives it this status.
async fn set_status_of_injected_pod(plane: &ControlPlane, status: Value) {
    let is_injected = |pod: &&Value| pod["spec"]["initContainers"].is_array();
    let pods = await_value(plane, PODS, |list| list["items"].items().iter().any(|pod| is_injected(&pod))).await;
    let name = pods["items"].items().iter().find(is_injected).unwrap()["metadata"]["name"].text();
    plane.admin.api.merge(&format!("{PODS}/{name}/status"), &json!({"status": status})).await.unwrap();
}

/// The status of a pod that is ready again after a crash.
fn restarted_once() -> Value {
    let container = json!({"name": "app", "image": "app", "imageID": "", "ready": true, "restartCount": 1});
    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [container]})
}

#[tokio::test]
async fn a_restart_in_the_soak_stops_the_change_for_runs_at_once_and_for_reruns() {
    let (plane, _operator) = start_with(&deployments("a b c", ASKS), "--rollback=false").await;
    let (first, second, ()) = tokio::join!(
        binnacle(&plane, "repair --yes deployment/a", ""),
        binnacle(&plane, "repair --yes deployment/b", ""),
        set_status_of_injected_pod(&plane, restarted_once())
    );
    let said = [&first.out, &first.errors, &second.out, &second.errors].map(String::as_str).concat();
    assert!(first.code == 1 && second.code == 1 && said.contains("has restarted"), "{said}");
    assert!(said.contains("rollback is off") && said.contains("the change is stopped"), "{said}");
    let broken = restarted(&plane).await;
    assert_eq!(broken.len(), 1, "{broken}");

    let opt_out = json!({"spec": {"template": {"metadata": {"annotations": {"instrumentation.opentelemetry.io/inject-java": "false"}}}}});
    plane.admin.api.merge(&format!("{DEPLOYMENTS}/{broken}"), &opt_out).await.unwrap();
    let rerun = binnacle(&plane, "repair --yes deployment/c", "").await;
    assert!(rerun.code == 1 && rerun.out.contains("the change is stopped"), "{rerun:?}");
    assert_eq!((restarted(&plane).await, repaired_events(&plane).await), (broken, 0));
}

#[tokio::test]
async fn flags_narrow_a_run_and_one_that_is_killed_is_resumed() {
    let (plane, _operator) = start_with(&deployments("a b c unready", ASKS), "").await;
    kubectl(&plane, "label deployments b c unready team=web").await;
    let plan = binnacle(&plane, "repair --dry-run -l team=web --max 1", "").await.out;
    let lines: Vec<&str> = plan.lines().collect();
    assert!(lines.len() == 3 && lines[0].starts_with("restart  Deployment default/b "), "{plan}");
    assert!(lines[1].ends_with("over --max") && lines[2].contains("it is not ready"), "{plan}");
    assert!(binnacle(&plane, "repair -l team=(", "").await.errors.contains("--selector"));
    assert!(binnacle(&plane, "repair --policy absent", "").await.errors.contains("there is no policy named absent"));

    let mut command = Command::new(support::BINARY);
    command
        .args(["repair", "--yes"])
        .env("KUBECONFIG", plane.kubeconfig())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut killed = command.spawn().unwrap();
    until("the first restart", async || restarted(&plane).await == "a").await;
    killed.kill().unwrap();
    killed.wait().unwrap();

    let mut interrupted = command.stdout(Stdio::piped()).spawn().unwrap();
    // The progress comes after the first wait, and so after the signal's handler is set.
    let mut lines = BufReader::new(interrupted.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("rolling out")));
    Command::new("sh").args(["-c", &format!("kill -INT {}", interrupted.id())]).status().unwrap();
    let ended = interrupted.wait_with_output().unwrap();
    assert!(ended.status.code() == Some(130) && String::from_utf8_lossy(&ended.stderr).contains("go on"), "{ended:?}");

    let _ready = ReadyMarker::start(&plane.admin, "app!=unready");
    let rerun = binnacle(&plane, "repair --yes --soak 1s", "").await;
    assert!(rerun.code == 0 && rerun.out.contains("resume   Deployment default/a"), "{rerun:?}");
    assert_eq!(rerun.errors.matches(r#""reason":"Repaired""#).count(), 2, "{rerun:?}");
    assert_eq!((restarted(&plane).await.as_str(), repaired_events(&plane).await), ("a b c", 3));
    let (all, _) = plane.kubectl_ok("get deployments -o jsonpath={.items[*].metadata}", "").await.unwrap();
    assert!(!all.contains("binnacle.dev/"), "{all}");
    assert!(binnacle(&plane, "repair deployment/a", "").await.out.contains("(current): it needs no restart"));
}

#[tokio::test]
async fn a_stuck_rollout_delays_no_other_policy_and_a_new_leader_finishes_it() {
    let (plane, first) = start_with(&deployments("stuck1 stuck2 well1 well2", ""), "").await;
    let ready = ReadyMarker::start(&plane.admin, "app!=stuck1");
    plane.admin.apply_all(&policy("stuck", "java", ""), "").await.unwrap();
    await_message(&plane, "stuck", "waits for Deployment default/stuck1").await;
    plane.admin.apply_all(&policy("well", "python", ""), "").await.unwrap();
    await_injected(&plane, "well", 2).await;
    assert_eq!(restarted(&plane).await, "stuck1 well1 well2");
    assert!(binnacle(&plane, "repair --dry-run --policy well", "").await.out.starts_with("Nothing to restart"));

    first.stop().await.unwrap();
    let second = operator(&plane, "--survey-interval=1s").await;
    drop(ready);
    let _ready = ReadyMarker::start(&plane.admin, "");
    await_injected(&plane, "stuck", 2).await;
    assert_eq!(audits(&second), ["update Deployment stuck2 Repaired"]);
    assert_eq!(repaired_events(&plane).await, 4);
    await_quiet(&plane).await;
}

#[tokio::test]
async fn mending_the_agent_ends_the_wait_and_repairs_a_stateful_set_that_is_down() {
    let (plane, operator) = start_with(&workload("StatefulSet", "store", "", ""), "--rollback=false").await;
    plane.admin.apply_all(&policy("store", "java", ""), "").await.unwrap();
    // It runs, so that nothing marks it as ready.
    set_status_of_injected_pod(&plane, json!({"phase": "Running"})).await;
    await_message(&plane, "store", "waits for StatefulSet default/store").await;
    let _ready = ReadyMarker::start(&plane.admin, "");
    let mended = INSTRUMENTATION.replace("spec: {", "spec: {java: {image: mended}, ");
    plane.admin.apply_all(&mended, "default").await.unwrap();
    await_injected(&plane, "store", 1).await;
    let restart = "update StatefulSet store Repaired";
    assert_eq!(audits(&operator), [restart, restart, "delete Pod store-0 Repaired"]);
}

#[tokio::test]
async fn a_policy_keeps_to_its_window_and_restarts_nothing_onto_the_default() {
    let (plane, operator) = start_with(&deployments("web", ""), "--default-instrumentation=telemetry/main").await;
    let _ready = ReadyMarker::start(&plane.admin, "");
    plane.admin.create_namespace("telemetry").await.unwrap();
    plane.admin.apply_all(&INSTRUMENTATION.replace("gateway", "default"), "telemetry").await.unwrap();
    let malformed = dry_run(&plane, &policy("web", "java", "repairWindow: {from: '9:00', to: '10:00'}")).await;
    assert!(malformed.unwrap_err().to_string().contains("spec.repairWindow.from"));

    let hour = k8s_openapi::jiff::Timestamp::now().as_second() / 3600;
    let window = format!("repairWindow: {{from: '{:02}:00', to: '{:02}:00'}}", (hour + 2) % 24, (hour + 3) % 24);
    plane.admin.apply_all(&policy("web", "java", &window), "").await.unwrap();
    await_message(&plane, "web", "waits for its window").await;
    assert_eq!(restarted(&plane).await, "");
    let open = json!({"spec": {"repairWindow": {"from": format!("{:02}:00", hour % 24)}}});
    plane.admin.api.merge(&format!("{POLICIES}/web"), &open).await.unwrap();
    await_injected(&plane, "web", 1).await;

    kubectl(&plane, "delete instrumentation main").await;
    let skipping =
        await_message(&plane, "web", "default/main is gone, and a restart would put it on telemetry/main").await;
    assert!(skipping["status"]["skipped"][0].text().starts_with("Deployment default/web: "), "{skipping}");
    assert_eq!(audits(&operator), ["update Deployment web Repaired"]);
}

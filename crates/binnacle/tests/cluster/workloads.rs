//! Pods of Argo Rollouts, Knative, KEDA and an unknown controller. The test makes what those controllers would.

use binnacle_harness::ReadyMarker;
use serde_json::json;

use crate::rollback::{HOLDS, cannot_pull, has_agent};
use crate::support::{Lenient, yaml};
use crate::*;

const ROLLOUT: &str = "/apis/argoproj.io/v1alpha1/namespaces/default/rollouts/checkout";
const MAIN: &str = "/apis/opentelemetry.io/v1alpha1/namespaces/default/instrumentations/main";
const POLICY: &str = "{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {name: all}, spec: {
    selector: {}, languages: [java], exclude: [{workloads: [{kind: Rollout, name: spared}, {kind: Database, name: spared}]}]}}";

const KINDS: [(&str, &str); 7] = [
    ("Rollout", "argoproj.io/v1alpha1"),
    ("Service", "serving.knative.dev/v1"),
    ("Revision", "serving.knative.dev/v1"),
    ("ScaledJob", "keda.sh/v1alpha1"),
    ("Database", "example.com/v1"),
    ("Shard", "example.com/v1"),
    ("PodSet", "example.com/v1"),
];

async fn install_crds(plane: &ControlPlane) {
    for (kind, api_version) in KINDS {
        let (group, version) = api_version.split_once('/').unwrap();
        let plural = kind.to_lowercase() + "s";
        let crd = format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: {plural}.{group}}},
            spec: {{group: {group}, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}},
            versions: [{{name: {version}, served: true, storage: true, subresources: {{status: {{}}}},
            schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}]}}}}"
        );
        plane.admin.apply_all(&crd, "").await.unwrap();
    }
}

/// Creates an object. `owner` is null for one that has none.
async fn make(plane: &ControlPlane, owner: &Value, kind: &str, name: &str, spec: Value) -> Value {
    let api_version = match kind {
        "Pod" => "v1",
        "Job" => "batch/v1",
        _ => KINDS.iter().find(|(custom, _)| *custom == kind).map_or("apps/v1", |(_, version)| version),
    };
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
    if !owner.is_null() {
        object["metadata"]["ownerReferences"] = json!([{
            "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": true,
            "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
        }]);
    }
    eventually(30, async || plane.admin.apply(&object, "default").await).await.unwrap()
}

/// The spec of a workload with one pod, which has the label `app` and these others.
fn replicas(app: &str, labels: &str) -> Value {
    yaml(&format!(
        "{{replicas: 1, selector: {{matchLabels: {{app: {app}}}}},
        template: {{metadata: {{labels: {{app: {app}, {labels}}}}}, spec: {{containers: [{{name: app, image: app}}]}}}}}}"
    ))
}

async fn add_workloads(plane: &ControlPlane) {
    let none = &Value::Null;
    for name in ["checkout", "spared"] {
        let rollout = make(plane, none, "Rollout", name, replicas(name, "")).await;
        let spec = replicas(name, "rollouts-pod-template-hash: abc");
        make(plane, &rollout, "ReplicaSet", &format!("{name}-abc"), spec).await;
    }
    let mut source = replicas("referring", "");
    source["replicas"] = 0.into();
    make(plane, none, "Deployment", "source", source).await;
    let reference = yaml("{replicas: 1, workloadRef: {apiVersion: apps/v1, kind: Deployment, name: source}}");
    let referring = make(plane, none, "Rollout", "referring", reference).await;
    make(plane, &referring, "ReplicaSet", "referring-abc", replicas("referring", "")).await;

    make(plane, none, "Service", "hello", yaml("{template: {spec: {containers: [{image: app}]}}}")).await;
    let revision = make(plane, none, "Revision", "hello-00001", json!({})).await;
    let labels = "serving.knative.dev/configuration: hello, serving.knative.dev/service: hello";
    make(plane, &revision, "Deployment", "hello-00001-deployment", replicas("hello", labels)).await;

    let mut job = json!({"template": replicas("queue", "scaledjob.keda.sh/name: queue")["template"]});
    job["template"]["spec"]["restartPolicy"] = "Never".into();
    let scaled_job = make(plane, none, "ScaledJob", "queue", json!({"jobTargetRef": job})).await;
    for name in ["queue-aaaaa", "queue-bbbbb"] {
        make(plane, &scaled_job, "Job", name, job.clone()).await;
    }

    for name in ["main", "spared"] {
        let database = make(plane, none, "Database", name, json!({})).await;
        let shard = make(plane, &database, "Shard", &format!("{name}-0"), json!({})).await;
        for (owner, kind, part) in [(&database, "Deployment", "web"), (&shard, "StatefulSet", "store")] {
            let name = format!("{name}-{part}");
            make(plane, owner, kind, &name, replicas(&name, "")).await;
        }
    }
    let set = make(plane, none, "PodSet", "brokers", json!({})).await;
    make(plane, &set, "Pod", "brokers-0", replicas("brokers", "")["template"]["spec"].take()).await;
}

/// Waits until the rows that have pods are these, with `state` for each that the policy selects.
async fn await_rows(plane: &ControlPlane, state: &str) {
    let expected = "Database/main 2 *, Database/spared 2 unselected, PodSet/brokers 1 *, Rollout/checkout 1 *, \
        Rollout/referring 1 *, Rollout/spared 1 unselected, ScaledJob/queue 2 *, Service/hello 1 *";
    let describe =
        |row: &Value| format!("{}/{} {} {}", row["kind"].text(), row["name"].text(), row["pods"], row["state"].text());
    let check = async || {
        let report: Value = serde_json::from_str(&binnacle(plane, "status -o json", "").await.out)?;
        let rows = report["workloads"].items().iter().filter(|row| row["pods"] != 0);
        let rows = Vec::from_iter(rows.map(describe)).join(", ");
        anyhow::ensure!(rows == expected.replace('*', state), "{rows}");
        Ok(())
    };
    eventually(60, check).await.unwrap();
}

async fn set_status(plane: &ControlPlane, status: Value) {
    plane.admin.api.merge(&format!("{ROLLOUT}/status"), &json!({"status": status})).await.unwrap();
}

/// Installs the CRDs and the policy, and waits until admission obeys that.
async fn install_policy(plane: &ControlPlane) {
    install_crds(plane).await;
    plane.admin.apply_all(&format!("{INSTRUMENTATION}\n---\n{POLICY}"), "default").await.unwrap();
    until("the policy", async || next_pod(plane).await.contains("-javaagent:")).await;
}

async fn next_pod(plane: &ControlPlane) -> String {
    dry_run(plane, &pod("default", "", "")).await.unwrap().0.to_string()
}

/// Answers `restartAt` as Argo's controller does.
async fn play_argo(plane: &ControlPlane) -> Value {
    let rollout = await_value(plane, ROLLOUT, |rollout| rollout["spec"]["restartAt"].is_string()).await;
    let asked: k8s_openapi::jiff::Timestamp = rollout["spec"]["restartAt"].text().parse().unwrap();
    until("the time of the restart", async || k8s_openapi::jiff::Timestamp::now() > asked).await;
    plane.kubectl_ok("delete pods -l app=checkout", "").await.unwrap();
    let generation = rollout["metadata"]["generation"].to_string();
    set_status(plane, json!({"observedGeneration": generation, "restartedAt": rollout["spec"]["restartAt"]})).await;
    rollout
}

#[tokio::test]
async fn pods_belong_to_their_outermost_owner_and_a_rollout_is_restarted_in_its_own_way() {
    let (plane, _operator) = start("").await;
    let _ready = ReadyMarker::start(&plane.admin, "");
    install_policy(&plane).await;
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: shards},
        rules: [{apiGroups: [example.com], resources: [shards], verbs: [get]}]}";
    plane.admin.apply_all(role, "").await.unwrap();
    let bind = "create clusterrolebinding shards --clusterrole=shards --serviceaccount=binnacle-system:binnacle";
    plane.kubectl_ok(bind, "").await.unwrap();
    add_workloads(&plane).await;
    await_rows(&plane, "current").await;

    for (app, service) in [("checkout", "checkout"), ("hello", "hello-00001-deployment"), ("main-store", "main-store")]
    {
        let pod = plane.admin.await_pod("default", &format!("app={app}")).await.unwrap();
        let variable = json!({"name": "OTEL_SERVICE_NAME", "value": service});
        assert!(pod["spec"]["containers"][0]["env"].items().contains(&variable), "{pod}");
    }

    plane.admin.api.merge(MAIN, &json!({"spec": {"exporter": {"endpoint": "http://new:4318"}}})).await.unwrap();
    await_rows(&plane, "stale").await;
    for (args, title) in [
        ("explain rollout/referring", "Rollout default/referring\n"),
        ("explain ksvc/hello", "Service default/hello\n"),
        ("explain scaledjob/queue", "ScaledJob default/queue\n"),
        ("explain database/main", "Database default/main (statefulset/main-store)\n"),
        ("explain podset/brokers", "PodSet default/brokers (pod/brokers-0)\n"),
    ] {
        let ran = binnacle(&plane, args, "").await;
        assert!(ran.out.contains(&format!("{title}  state:    stale")), "{args}: {ran:?}");
    }
    assert!(binnacle(&plane, "explain database/absent", "").await.errors.contains("no database named absent"));

    set_status(&plane, json!({"observedGeneration": "1", "phase": "Paused", "stableRS": "abc", "currentPodHash": "x"}))
        .await;
    let plan = binnacle(&plane, "repair --dry-run", "").await.out;
    for (start, end) in [
        ("restart  Deployment default/main-web of Database default/main", ")"),
        ("leave    Rollout default/checkout", "its stable revision"),
        ("leave    Deployment default/hello-00001-deployment of Service default/hello", "delete its pods"),
        ("leave    Job default/queue-aaaaa of ScaledJob default/queue", "the next one gets the change"),
        ("leave    PodSet default/brokers", "their owner provides"),
    ] {
        assert!(plan.lines().any(|line| line.starts_with(start) && line.ends_with(end)), "{start}: {plan}");
    }

    set_status(&plane, json!({"phase": "Healthy", "currentPodHash": "abc"})).await;
    until("the new endpoint", async || next_pod(&plane).await.contains("http://new")).await;
    let (ran, restarted) =
        tokio::join!(binnacle(&plane, "repair --yes --soak 1s rollout/checkout", ""), play_argo(&plane));
    assert_eq!((ran.code, &restarted["spec"]["template"]), (0, &replicas("checkout", "")["template"]), "{ran:?}");
    assert!(binnacle(&plane, "repair rollout/checkout", "").await.out.contains("(current): it needs no restart"));
    assert!(!plane.admin.await_object(ROLLOUT).await.unwrap()["metadata"]["labels"].to_string().contains("binnacle"));

    // Without the right, admission cannot see the excluded Database above a Shard, and the commands say so.
    plane.kubectl_ok("delete clusterrolebinding shards", "").await.unwrap();
    let is_shown = async || {
        let ran = binnacle(&plane, "explain statefulset/spared-store", "").await;
        ran.out.contains("state:    missed") && ran.errors.contains("the operator may not get shards.example.com")
    };
    until("the operator's view", is_shown).await;
}

/// Lets a pod fail to pull its agent, and waits until it is deleted. The one hold must then be for this `Kind/name`.
async fn fail_until_deleted(plane: &ControlPlane, pod: &Value, workload: &str) {
    assert!(has_agent(pod), "{pod}");
    let path = format!("/api/v1/namespaces/default/pods/{}", pod["metadata"]["name"].text());
    plane.admin.api.merge(&format!("{path}/status"), &json!({"status": cannot_pull()})).await.unwrap();
    until("the rollback", async || plane.admin.api.get(&path).await.unwrap().is_none()).await;
    assert_eq!(held(plane).await, [workload]);
}

async fn held(plane: &ControlPlane) -> Vec<String> {
    let holds = plane.admin.await_object(HOLDS).await.unwrap();
    let workloads = holds["items"].items().iter().map(|hold| &hold["spec"]["workload"]);
    workloads.map(|workload| format!("{}/{}", workload["kind"].text(), workload["name"].text())).collect()
}

#[tokio::test]
async fn a_hold_names_what_has_the_template_and_retry_takes_the_name_of_any_owner() {
    let (plane, _operator) = start("").await;
    install_policy(&plane).await;
    let none = &Value::Null;
    let pod_of = async |app: &str| plane.admin.await_pod("default", &format!("app={app}")).await.unwrap();
    let retry = async |args| {
        let ran = binnacle(&plane, args, "").await;
        assert!(ran.code == 0 && held(&plane).await.is_empty(), "{ran:?}");
    };

    let rollout = make(&plane, none, "Rollout", "checkout", replicas("checkout", "")).await;
    make(&plane, &rollout, "ReplicaSet", "checkout-abc", replicas("checkout", "rollouts-pod-template-hash: abc")).await;
    fail_until_deleted(&plane, &pod_of("checkout").await, "Rollout/checkout").await;
    assert!(!has_agent(&pod_of("checkout").await));
    let explained = binnacle(&plane, "explain rollout/checkout", "").await.out;
    assert!(explained.contains("state:    withheld") && explained.contains("retry rollout/checkout"), "{explained}");
    retry("retry rollout/checkout").await;
    until("the Rollout to be missed", async || {
        binnacle(&plane, "explain rollout/checkout", "").await.out.contains("state:    missed")
    })
    .await;

    let database = make(&plane, none, "Database", "main", json!({})).await;
    make(&plane, &database, "Deployment", "main-web", replicas("main-web", "")).await;
    fail_until_deleted(&plane, &pod_of("main-web").await, "Deployment/main-web").await;
    retry("retry database/main").await;

    // Only its pod tells which API serves a PodSet.
    let set = make(&plane, &database, "PodSet", "brokers", json!({})).await;
    let broker =
        async || make(&plane, &set, "Pod", "brokers-0", replicas("brokers", "")["template"]["spec"].take()).await;
    fail_until_deleted(&plane, &broker().await, "PodSet/brokers").await;
    assert!(!has_agent(&broker().await));
    retry("retry database/main").await;

    // No hold could name a Knative Service, so an exemption for one would have no effect.
    make(&plane, none, "Service", "hello", json!({})).await;
    let ran = binnacle(&plane, "retry ksvc/hello", "").await;
    assert!(ran.code == 2 && ran.errors.contains("nothing is withheld from a Service named hello"), "{ran:?}");
}

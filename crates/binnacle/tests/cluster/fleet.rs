//! Policies, `binnacle status` and `binnacle repair`.

use std::collections::BTreeMap;

use binnacle_harness::ReadyMarker;
use serde_json::json;

use crate::support::{Lenient, Ran, read};
use crate::*;

const POLICY: &str = "/apis/binnacle.dev/v1alpha1/instrumentationpolicies/java";
const INSTRUMENTATION: &str = "/apis/opentelemetry.io/v1alpha1/namespaces/telemetry/instrumentations/standard";

/// Waits until these workloads have pods and are in these states.
async fn await_states(plane: &ControlPlane, wanted: &[(&str, &str)]) {
    let check = async || {
        let report: Value = serde_json::from_str(&binnacle(plane, "status -A -o json", "").await.out)?;
        let rows = report["workloads"].items().iter().filter(|row| row["pods"] == 1);
        let states: BTreeMap<&str, &str> = rows.map(|row| (row["name"].text(), row["state"].text())).collect();
        anyhow::ensure!(wanted.iter().all(|(name, state)| states.get(name) == Some(state)), "{report}");
        Ok(())
    };
    eventually(60, check).await.unwrap();
}

async fn change_endpoint(plane: &ControlPlane, endpoint: &str) {
    plane.admin.api.merge(INSTRUMENTATION, &json!({"spec": {"exporter": {"endpoint": endpoint}}})).await.unwrap();
}

fn restarts(ran: &Ran) -> usize {
    ran.errors.matches(r#""reason":"Repaired""#).count()
}

#[tokio::test]
async fn a_policy_instruments_several_namespaces_and_edits_no_workload() {
    let (plane, operator) = start("--survey-interval=1s").await;
    plane.admin.apply_all(&read("examples/policy.yaml"), "").await.unwrap();
    for (namespace, app, injected) in
        [("billing", "ledger", true), ("search", "index", true), ("billing", "batch-export", false)]
    {
        let pod = plane.admin.await_pod(namespace, &format!("app={app}")).await.unwrap();
        assert_eq!(pod["spec"].to_string().contains("-javaagent:"), injected, "{app}");
    }
    let counts = async |wanted: [u32; 3]| {
        await_value(&plane, POLICY, |policy| {
            json!(["matched", "injected", "refused"].map(|key| &policy["status"][key])) == json!(wanted)
        })
        .await
    };
    counts([2, 2, 0]).await;
    assert_eq!(metric(&operator, r#"binnacle_workloads{state="current"}"#).await, 2);
    assert!(
        binnacle(&plane, "explain deployment/ledger -n billing", "").await.out.contains("InstrumentationPolicy java")
    );

    plane
        .admin
        .api
        .merge(POLICY, &json!({"spec": {"preview": true, "instrumentation": "telemetry/absent"}}))
        .await
        .unwrap();
    counts([2, 0, 2]).await;
    await_states(&plane, &[("ledger", "unwanted"), ("batch-export", "unselected")]).await;
    let (generations, _) =
        plane.kubectl_ok("get deployments -A -o jsonpath={.items[*].metadata.generation}", "").await.unwrap();
    assert_eq!(generations, "1 1 1");
}

#[tokio::test]
async fn missed_and_stale_workloads_are_found_and_repaired_once() {
    let (plane, first) = start("").await;
    let _ready = ReadyMarker::start(&plane.admin, "");
    plane.admin.apply_all(&read("examples/policy.yaml"), "").await.unwrap();
    await_states(&plane, &[("ledger", "current"), ("index", "current")]).await;
    first.stop().await.unwrap();
    let asks = "instrumentation.opentelemetry.io/inject-python: telemetry/standard";
    let others = [
        workload(
            "StatefulSet",
            "store",
            asks,
            "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]",
        ),
        workload("StatefulSet", "manual", asks, "updateStrategy: {type: OnDelete}"),
        workload("Deployment", "single", asks, "strategy: {type: Recreate}"),
        workload("Deployment", "typo", &asks.replace("standard", "absent"), ""),
        pod("search", asks, ""),
    ];
    plane.admin.apply_all(&others.join("\n"), "search").await.unwrap();
    let left = [("manual", "missed"), ("single", "missed"), ("pod", "missed"), ("typo", "refused")];
    await_states(&plane, &[&left[..], &[("store", "missed"), ("ledger", "current")]].concat()).await;
    plane.kubectl_ok("-n search rollout status statefulset/store", "").await.unwrap();
    let unserved = binnacle(&plane, "repair -A --yes", "").await;
    assert!(
        unserved.code == 1 && restarts(&unserved) == 0 && unserved.out.contains("dry-run pod came back missed"),
        "{unserved:?}"
    );

    let _second = operator(&plane, "").await;
    change_endpoint(&plane, "http://elsewhere:4318").await;
    await_states(&plane, &[("ledger", "stale"), ("index", "stale")]).await;
    let declined = binnacle(&plane, "repair -A", "n\n").await;
    assert!(declined.out.contains("restart  Deployment billing/ledger") && restarts(&declined) == 0, "{declined:?}");
    let repaired = binnacle(&plane, "repair -A --soak 0s", "y\n").await;
    assert_eq!((repaired.code, restarts(&repaired)), (0, 3), "{repaired:?}");
    await_states(&plane, &[&left[..], &[("store", "current"), ("ledger", "current"), ("index", "current")]].concat())
        .await;
    let (events, _) =
        plane.kubectl_ok("get events -A --field-selector=reason=InstrumentationRepaired -o name", "").await.unwrap();
    assert_eq!(events.lines().count(), 3);
    let again = binnacle(&plane, "repair -A --yes", "").await;
    assert!(again.code == 0 && restarts(&again) == 0 && again.out.contains("Nothing to restart"), "{again:?}");
    assert_eq!(restarts(&binnacle(&plane, "repair -n search --yes --soak 0s deployment/single", "").await), 1);
}

#[tokio::test]
async fn pods_from_the_opentelemetry_operator_are_judged_by_their_images() {
    let (plane, first) = start("").await;
    plane.admin.apply_all(&read("examples/policy.yaml"), "").await.unwrap();
    await_states(&plane, &[("ledger", "current")]).await;
    plane.kubectl_ok("-n billing annotate pods --all binnacle.dev/status-", "").await.unwrap();
    await_states(&plane, &[("ledger", "current")]).await;
    first.stop().await.unwrap();
    let _second = operator(&plane, "--auto-instrumentation-java-image=newer").await;
    await_states(&plane, &[("ledger", "stale"), ("index", "stale")]).await;
}

#[tokio::test]
async fn each_workload_gets_all_of_its_pods_across_pages_and_namespaces() {
    let (plane, _operator) = start("").await;
    // As keys, with a slash after them, these sort otherwise than as names.
    let namespaces = ["a", "a-b", "a0"];
    for name in namespaces {
        plane.admin.create_namespace(name).await.unwrap();
        let workloads =
            workload("Deployment", "many", "", "replicas: 70") + &workload("StatefulSet", "none", "", "replicas: 0");
        plane.admin.apply_all(&workloads, name).await.unwrap();
    }
    let all_pods = async || plane.admin.api.list("/api/v1/pods", "").await.unwrap().len() == 210;
    until("the pods", all_pods).await;
    let report: Value = serde_json::from_str(&binnacle(&plane, "status -A -o json", "").await.out).unwrap();
    let rows = report["workloads"]
        .items()
        .iter()
        .map(|row| format!("{} {} {}", row["namespace"].text(), row["name"].text(), row["pods"]));
    assert_eq!(
        Vec::from_iter(rows),
        namespaces.map(|name| [format!("{name} many 70"), format!("{name} none 0")]).concat()
    );
}

#[tokio::test]
async fn deployments_whose_names_are_cut_in_their_replica_sets_keep_their_pods() {
    let (plane, _operator) = start("").await;
    // The last two differ only in what is cut off. The first is never cut.
    let names = ["n".repeat(242), "n".repeat(249) + "a", "n".repeat(249) + "b"];
    for (index, name) in names.iter().enumerate() {
        let deployment = workload("Deployment", &format!("app{index}"), "", &format!("replicas: {}", index + 1));
        let deployment = deployment.replace(&format!("name: app{index}"), &format!("name: {name}"));
        plane.admin.apply_all(&deployment, "default").await.unwrap();
    }
    until("the pods", async || plane.admin.api.list("/api/v1/pods", "").await.unwrap().len() == 6).await;
    let report: Value = serde_json::from_str(&binnacle(&plane, "status -A -o json", "").await.out).unwrap();
    let rows = report["workloads"].items().iter().map(|row| json!([row["kind"], row["name"], row["pods"]]));
    let expected = names.iter().zip(1..).map(|(name, pods)| json!(["Deployment", name, pods]));
    assert_eq!(Vec::from_iter(rows), Vec::from_iter(expected));
}

#[tokio::test]
async fn a_restart_lists_only_the_pods_of_its_own_workload() {
    let plane = ControlPlane::start().await.unwrap();
    let _ready = ReadyMarker::start(&plane.admin, "");
    let by_expressions = "{matchExpressions: [{key: app, operator: In, values: [b, c]}, {key: tier, operator: Exists},
        {key: x, operator: NotIn, values: [z]}, {key: z, operator: DoesNotExist}]}";
    let workloads = workload("Deployment", "a", "", "")
        + &workload("Deployment", "b", "", "").replace("{matchLabels: {app: b}}", by_expressions);
    plane.admin.apply_all(&workloads, "default").await.unwrap();
    plane.kubectl_ok("wait --for=condition=Available deployments --all", "").await.unwrap();
    let operator = operator(&plane, "").await;
    let policy = "{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {name: java},
        spec: {selector: {}, languages: [java], repair: true, repairSoak: 0s}}";
    plane.admin.apply_all(crate::INSTRUMENTATION, "default").await.unwrap();
    plane.admin.apply_all(policy, "").await.unwrap();
    await_value(&plane, POLICY, |policy| policy["status"]["injected"] == 2).await;
    assert_eq!(audits(&operator), ["update Deployment a Repaired", "update Deployment b Repaired"]);

    // The survey lists the pods of all namespaces at once, so these are the looks of each restart.
    let log = std::fs::read_to_string(plane.folder().join("audit.log")).unwrap();
    let requests = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let lists = requests.filter(|each| each["verb"] == "list" && each["requestURI"].text().contains("/default/pods"));
    let mut counts = Vec::new();
    for list in lists {
        let pods = plane.admin.api.get(list["requestURI"].text()).await.unwrap().unwrap();
        counts.push(pods["items"].items().iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null()).count());
    }
    assert!(counts.len() >= 4 && counts.iter().all(|count| *count == 1), "{counts:?}");
}

#[tokio::test]
async fn an_annotation_or_an_owner_cannot_forge_a_row_of_status_or_a_line_of_the_log() {
    let (plane, operator) = start("--zap-encoder=console --zap-log-level=debug").await;
    let forged = r"x\e[2J\u202e\nshop  deployment/fake  current";
    let owner = format!(r#"ownerReferences: [{{apiVersion: example.com/v1, kind: App, name: "{forged}", uid: u}}]"#);
    let pod = pod("default", &format!(r#"{JAVA}, I/container-names: "{forged}""#), "");
    let pod = pod.replace("name: pod,", &format!("name: pod, {owner},"));
    plane.admin.apply_all(&format!("{}\n{pod}", crate::INSTRUMENTATION), "default").await.unwrap();
    let status = binnacle(&plane, "status -A", "").await.out;
    assert_eq!(status.lines().count(), 4, "{status}");
    assert!(status.contains(r"app/x\u001b[2J\u202e\nshop  deployment/fake  current  refused"), "{status}");
    for shown in [status, operator.log()] {
        assert!(!shown.contains(['\u{1b}', '\u{202e}']) && !shown.contains("\nshop"), "{shown:?}");
    }
}

//! The leader's recorder, and what the commands make of reports. There is no agent, so the test writes them.

use futures::future::join_all;
use serde_json::json;

use crate::support::Lenient;
use crate::*;

const INVENTORIES: &str = "/apis/binnacle.dev/v1alpha1/namespaces/default/workloadinventories";

/// Kubernetes deletes the pods of a node that does not exist.
async fn create_nodes(plane: &ControlPlane) {
    for node in ["n1", "n2"] {
        plane.admin.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}}), "").await.unwrap();
    }
}

/// Creates a pod on a node, and returns a true entry about it.
async fn create_pod(plane: &ControlPlane, namespace: &str, name: &str, node: &str) -> Value {
    let spec = json!({"nodeName": node, "containers": [{"name": "app", "image": name}]});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec});
    let pod = eventually(60, async || plane.admin.apply(&pod, namespace).await).await.unwrap();
    json!({
        "pod": name, "podUid": pod["metadata"]["uid"], "name": "app", "image": name,
        "finding": {"runtime": {"language": "java", "version": "21.0.4"}, "executable": "/usr/bin/java"},
        "telemetry": {"state": "sending"},
    })
}

async fn report(plane: &ControlPlane, namespace: &str, entries: &[Value]) {
    let report = json!({
        "apiVersion": "binnacle.dev/v1alpha1", "kind": "NodeReport",
        "metadata": {"name": "n1"}, "spec": {"containers": entries},
    });
    plane.admin.apply(&report, namespace).await.unwrap();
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
    create_nodes(&plane).await;
    let mut entries = Vec::new();
    for (name, node) in [("cart", "n1"), ("elsewhere", "n2"), ("forged", "n1")] {
        entries.push(create_pod(&plane, "default", name, node).await);
    }
    entries[2]["finding"]["executable"] = "/app/../etc/shadow".into();
    report(&plane, "default", &entries).await;
    await_inventories(&plane, &["cart java"]).await;
    for reason in ["NoSuchPod", "InvalidFinding"] {
        assert!(metric(&first, &format!(r#"binnacle_inventory_rejected_total{{reason="{reason}"}}"#)).await > 0);
    }

    entries[0]["telemetry"] = json!({"state": "silent", "cause": "Refused"});
    report(&plane, "default", &entries).await;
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
    report(&plane, "default", &entries).await;
    await_inventories(&plane, &["cart go"]).await;
    await_quiet(&plane).await;
    let writes = writes(&plane);
    let of_inventories = writes.iter().filter_map(|request| request.split_once(" workloadinventories"));
    assert_eq!(Vec::from_iter(of_inventories.map(|(verb, _)| verb)), ["create", "update"]);
}

#[tokio::test]
async fn many_namespaces_that_wait_are_rescanned_at_once() {
    const NAMESPACES: usize = 56;
    let (plane, _operator) = start("--inventory").await;
    // The recorder rests for ten seconds after its first rescan of all.
    let rested = tokio::time::sleep(Duration::from_secs(12));
    create_nodes(&plane).await;
    let namespaces = Vec::from_iter((0..NAMESPACES).map(|number| format!("team-{number}")));
    let entries = join_all(namespaces.iter().map(async |namespace| {
        plane.admin.create_namespace(namespace).await.unwrap();
        create_pod(&plane, namespace, "cart", "n1").await
    }))
    .await;
    let record = async |language: &str| {
        join_all(namespaces.iter().zip(entries.clone()).map(async |(namespace, mut entry)| {
            entry["finding"]["runtime"]["language"] = language.into();
            report(&plane, namespace, &[entry]).await;
        }))
        .await;
        let is_recorded = |it: &&Value| it["spec"]["entries"][0]["finding"]["runtime"]["language"] == language;
        let all = "/apis/binnacle.dev/v1alpha1/workloadinventories";
        await_value(&plane, all, |list| list["items"].items().iter().filter(is_recorded).count() == NAMESPACES).await;
    };
    record("java").await;
    rested.await;

    // Only a rescan can overrule a stored finding, and the disputes come eight times as fast as single rescans.
    record("go").await;
    await_quiet(&plane).await;

    let requests = plane.operator_requests().unwrap();
    let count = |start: &str| requests.iter().filter(|request| request.starts_with(start)).count();
    let single_rescans = count("list nodereports team-");
    assert!(single_rescans <= NAMESPACES / 2, "{single_rescans} namespaces were rescanned one by one");
    assert_eq!((count("create workloadinventories"), count("update workloadinventories")), (NAMESPACES, NAMESPACES));
}

/// Knative's Service `hello`, and a ScaledJob that cannot be read, since its conversion webhook is not trusted.
async fn create_idle_workloads(plane: &ControlPlane, operator: &Operator) {
    let version = |name: &str| {
        format!(
            "{{name: {name}, served: true, storage: {}, schema: {{openAPIV3Schema: {{type: object}}}}}}",
            name == "v1"
        )
    };
    let (v1, v1alpha1, port) = (version("v1"), version("v1alpha1"), operator.webhook_port);
    let crds = format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: services.serving.knative.dev}},
        spec: {{group: serving.knative.dev, scope: Namespaced, names: {{kind: Service, plural: services}}, versions: [{v1}]}}}}
---
{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: scaledjobs.keda.sh}},
        spec: {{group: keda.sh, scope: Namespaced, names: {{kind: ScaledJob, plural: scaledjobs}}, versions: [{v1}, {v1alpha1}],
        conversion: {{strategy: Webhook, webhook: {{conversionReviewVersions: [v1], clientConfig: {{url: 'https://127.0.0.1:{port}'}}}}}}}}}}"
    );
    plane.admin.apply_all(&crds, "").await.unwrap();
    for (api_version, kind, name) in
        [("serving.knative.dev/v1", "Service", "hello"), ("keda.sh/v1", "ScaledJob", "mail")]
    {
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
        eventually(60, async || plane.admin.apply(&object, "default").await).await.unwrap();
    }
}

/// Leaves the operator its rights to inventories in `default` alone.
async fn confine_to_default(plane: &ControlPlane) {
    let role = "create role inventories --verb=* --resource=workloadinventories.binnacle.dev";
    let binding = "create rolebinding inventories --role=inventories --serviceaccount=binnacle-system:binnacle";
    for command in [role, binding] {
        plane.kubectl_ok(command, "").await.unwrap();
    }
    let path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/binnacle";
    let mut role = plane.admin.await_object(path).await.unwrap();
    role["rules"].as_array_mut().unwrap().retain(|rule| rule["resources"] != json!(["workloadinventories"]));
    plane.admin.api.replace(path, &role).await.unwrap();
}

#[tokio::test]
async fn only_the_findings_of_workloads_that_are_gone_expire_whatever_else_cannot_be_read() {
    let plane = ControlPlane::start().await.unwrap();
    plane.admin.create_namespace("closed").await.unwrap();
    let operator = operator(&plane, "--inventory --survey-interval=1s --watch-namespace=closed,default").await;
    create_idle_workloads(&plane, &operator).await;
    confine_to_default(&plane).await;
    until("the refusal", async || operator.log().contains(r#"in the namespace \"closed\""#)).await;

    for (kind, name) in [("Service", "hello"), ("ScaledJob", "mail"), ("Service", "removed")] {
        let inventory = json!({
            "apiVersion": "binnacle.dev/v1alpha1", "kind": "WorkloadInventory",
            "metadata": {"name": name}, "spec": {"workload": {"kind": kind, "name": name}},
        });
        plane.admin.apply(&inventory, "default").await.unwrap();
    }
    await_value(&plane, &format!("{INVENTORIES}/removed"), |inventory| inventory["spec"]["goneSince"].is_string())
        .await;
    await_quiet(&plane).await;
    let mut writes = writes(&plane);
    writes.retain(|request| request.contains(" workloadinventories "));
    assert_eq!(writes, ["update workloadinventories default/removed"]);
}

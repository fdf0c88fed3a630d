//! What the controllers do with a collector's objects.

mod audit;
mod edits;
mod takeover;

use binnacle_harness::cases::StandIn;
use serde_json::json;

use crate::support::{Lenient, objects, output, read};
use crate::*;

const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/telemetry/deployments/gateway-collector";
const SERVICE: &str = "/api/v1/namespaces/telemetry/services/gateway-collector";
const GATEWAY: &str = "/apis/opentelemetry.io/v1beta1/namespaces/telemetry/opentelemetrycollectors/gateway";

async fn with_example(args: &str) -> (ControlPlane, Operator) {
    let (plane, operator) = start(args).await;
    plane.admin.apply_all(&read("examples/collectors.yaml"), "").await.unwrap();
    await_rendered(&plane, &read("examples/collectors.yaml")).await;
    (plane, operator)
}

#[tokio::test]
async fn a_second_reconcile_writes_nothing_and_each_change_is_audited_once() {
    let (mut plane, first) = with_example("").await;
    // The autoscaler acts some seconds later, which would give the second operator a status to write.
    plane.end_controllers();
    await_quiet(&plane).await;
    let rendered = objects(&output("render -f examples/collectors.yaml", ""));
    let created =
        |object: &Value| format!("create {} {} Missing", object["kind"].text(), object["metadata"]["name"].text());
    let mut expected: Vec<String> = rendered.iter().map(created).collect();
    let mut audited = audits(&first);
    expected.sort();
    audited.sort();
    assert_eq!(audited, expected);
    first.stop().await.unwrap();

    let before = writes(&plane);
    let second = operator(&plane, "").await;
    for (kind, count) in [("OpenTelemetryCollector", 2), ("TargetAllocator", 1), ("OpAMPBridge", 1)] {
        let name = format!(r#"binnacle_reconciles_total{{kind="{kind}",result="success"}}"#);
        until(&name, async || metric(&second, &name).await >= count).await;
    }
    assert_eq!(writes(&plane), before);
    assert_eq!(audits(&second), [""; 0]);
}

#[tokio::test]
async fn deleted_and_edited_objects_come_back_and_others_fields_stay() {
    let (plane, operator) = with_example("").await;
    let api = &plane.admin.api;
    await_quiet(&plane).await;
    let earlier = audits(&operator).len();
    let uid = plane.admin.await_object(SERVICE).await.unwrap()["metadata"]["uid"].clone();
    plane.kubectl_ok("-n telemetry delete service gateway-collector", "").await.unwrap();
    await_value(&plane, SERVICE, |service| service["metadata"]["uid"] != uid).await;

    plane.kubectl_ok("-n telemetry rollout restart deployment/gateway-collector", "").await.unwrap();
    plane.kubectl_ok("-n telemetry set image deployment/gateway-collector otc-container=wrong", "").await.unwrap();
    let image = |deployment: &Value| deployment["spec"]["template"]["spec"]["containers"][0]["image"].clone();
    let mended = await_value(&plane, DEPLOYMENT, |deployment| image(deployment) != "wrong").await;
    assert!(mended["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"].is_string());
    await_quiet(&plane).await;
    assert_eq!(
        audits(&operator)[earlier..],
        ["create Service gateway-collector Missing", "update Deployment gateway-collector Drift"]
    );

    api.merge(GATEWAY, &json!({"spec": {"autoscaler": null, "replicas": 3}})).await.unwrap();
    until("pruning", async || audits(&operator).len() == earlier + 4).await;
    assert_eq!(
        audits(&operator)[earlier + 2..],
        [
            "update Deployment gateway-collector SpecChanged",
            "delete HorizontalPodAutoscaler gateway-collector NoLongerWanted"
        ]
    );

    let scraper = GATEWAY.replace("gateway", "scraper");
    api.merge(&scraper, &json!({"spec": {"podManagementPolicy": "OrderedReady"}})).await.unwrap();
    let set = "/apis/apps/v1/namespaces/telemetry/statefulsets/scraper-collector";
    await_value(&plane, set, |set| set["spec"]["podManagementPolicy"] == "OrderedReady").await;
    assert!(audits(&operator).contains(&"delete StatefulSet scraper-collector ImmutableField".into()));
}

#[tokio::test]
async fn an_edit_that_cannot_be_merged_is_undone_and_a_new_allocator_restarts_the_pods() {
    let (plane, _operator) = with_example("").await;
    plane.kubectl_ok("-n telemetry set env deployment/gateway-collector GOMEMLIMIT=1GiB", "").await.unwrap();
    await_value(&plane, DEPLOYMENT, |deployment| !deployment["spec"].to_string().contains("1GiB")).await;
    let edit = r#"-n telemetry patch service gateway-collector --type=json -p [{"op":"replace","path":"/spec/ports/0/port","value":1}]"#;
    plane.kubectl_ok(edit, "").await.unwrap();
    await_value(&plane, SERVICE, |service| service["spec"]["ports"][0]["port"] == 4317).await;

    let set = "/apis/apps/v1/namespaces/telemetry/statefulsets/scraper-collector";
    for enabled in [false, true] {
        let before = plane.admin.await_object(set).await.unwrap();
        let patch = json!({"spec": {"targetAllocator": {"enabled": enabled}}});
        plane.admin.api.merge(&GATEWAY.replace("gateway", "scraper"), &patch).await.unwrap();
        await_value(&plane, set, |set| set["spec"]["template"] != before["spec"]["template"]).await;
    }
}

#[tokio::test]
async fn what_would_break_running_pods_is_held_back_or_warned_of() {
    let (plane, _operator) = with_example("").await;
    let scraper = GATEWAY.replace("gateway", "scraper");
    plane.admin.api.merge(&scraper, &json!({"spec": {"targetAllocator": {"mtls": {"enabled": true}}}})).await.unwrap();
    await_value(&plane, &scraper, |held| {
        held["status"]["conditions"][0]["message"].text().contains("needs cert-manager")
    })
    .await;
    let set =
        plane.admin.await_object("/apis/apps/v1/namespaces/telemetry/statefulsets/scraper-collector").await.unwrap();
    assert_eq!(set["metadata"]["generation"], 1);

    let bare = collector("helm", "").replace("grpc: {}", "grpc: null");
    plane.kubectl_ok("create deployment helm-collector --image=own", "").await.unwrap();
    plane.kubectl_ok("label deployment helm-collector app.kubernetes.io/managed-by=Helm", "").await.unwrap();
    let (_, warnings) = plane.kubectl_ok("apply -f -", &bare).await.unwrap();
    assert!(warnings.contains("receivers.otlp.protocols.grpc"), "{warnings}");
    let helm = GATEWAY.replace("gateway", "helm").replace("namespaces/telemetry", "namespaces/default");
    await_value(&plane, &helm, |held| held["status"]["availability"]["message"].text().contains("managed by Helm"))
        .await;

    // A pod on a node keeps its config, however many follow it.
    let mut pod = plane.admin.await_object(DEPLOYMENT).await.unwrap()["spec"]["template"].clone();
    let config = |pod: &Value| {
        format!("/api/v1/namespaces/telemetry/configmaps/{}", pod["spec"]["volumes"][0]["configMap"]["name"].text())
    };
    (pod["metadata"]["name"], pod["spec"]["nodeName"]) = ("placed".into(), "node".into());
    plane.admin.api.create("/api/v1/namespaces/telemetry/pods", &pod).await.unwrap();
    let mut configs = vec![config(&pod)];
    for size in 1..4 {
        let patch =
            json!({"spec": {"configVersions": 1, "config": {"processors": {"batch": {"send_batch_size": size}}}}});
        plane.admin.api.merge(GATEWAY, &patch).await.unwrap();
        let changed = await_value(&plane, DEPLOYMENT, |now| !configs.contains(&config(&now["spec"]["template"]))).await;
        configs.push(config(&changed["spec"]["template"]));
    }
    plane.admin.await_absence(&configs[1]).await.unwrap();
    assert!(plane.admin.api.get(&configs[0]).await.unwrap().is_some());
}

#[tokio::test]
async fn status_says_why_and_a_bad_resource_stalls_no_other() {
    let (plane, _operator) = start("").await;
    plane.admin.apply_all(&collector("bad", "env: [{name: '=', value: x}]"), "default").await.unwrap();
    let quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: '0'}}}";
    plane.admin.apply_all(quota, "default").await.unwrap();
    // Admission heeds a quota only once its status is written.
    let quota = "/api/v1/namespaces/default/resourcequotas/none";
    await_value(&plane, quota, |quota| quota["status"]["hard"]["pods"] == "0").await;
    plane
        .admin
        .apply_all(&collector("good", "observability: {metrics: {enableMetrics: true}}"), "default")
        .await
        .unwrap();
    let path = |name| format!("/apis/opentelemetry.io/v1beta1/namespaces/default/opentelemetrycollectors/{name}");
    let bad = await_value(&plane, &path("bad"), |bad| bad["status"]["conditions"][0]["status"] == "False").await;
    assert!(bad["status"]["conditions"][0]["message"].text().contains("Deployment bad-collector"), "{bad}");
    let good =
        await_value(&plane, &path("good"), |good| good["status"]["availability"]["reason"] == "PodsRefused").await;
    assert_eq!(good["status"]["availability"]["available"], false);
    assert!(good["status"]["availability"]["message"].text().contains("quota"), "{good}");
    assert!(good["status"]["warnings"].to_string().contains("ServiceMonitor"), "{good}");

    StandIn { group: "monitoring.coreos.com", version: "v1", kind: "ServiceMonitor" }.install(&plane).await.unwrap();
    let monitor = "/apis/monitoring.coreos.com/v1/namespaces/default/servicemonitors/good-monitoring-collector";
    plane.admin.await_object(monitor).await.unwrap();
    await_value(&plane, &path("good"), |good| good["status"]["warnings"].is_null()).await;
}

#[tokio::test]
async fn nobody_gains_rights_through_an_update_and_roles_go_with_their_collector() {
    let plane = ControlPlane::start().await.unwrap();
    plane.admin.apply_all(&read("deploy/rbac-collector-roles.yaml"), "").await.unwrap();
    let _operator = operator(&plane, "").await;
    plane.kubectl_ok("create role edit --verb=* --resource=opentelemetrycollectors", "").await.unwrap();
    plane.kubectl_ok("create rolebinding edit --role=edit --user=dev", "").await.unwrap();
    let plain = collector("main", "");
    eventually(10, async || plane.kubectl_ok("apply --as=dev -f -", &plain).await).await.unwrap();
    let enriched = plain.replace("exporters: [debug]", "processors: [k8sattributes], exporters: [debug]");
    let enriched = enriched.replace("config: {", "config: {processors: {k8sattributes: {}}, ");
    let refusal = plane.kubectl_ok("apply --as=dev -f -", &enriched).await.unwrap_err().to_string();
    assert!(refusal.contains("would grant permissions they do not hold") && refusal.contains("pods"), "{refusal}");

    plane.kubectl_ok("apply -f -", &enriched).await.unwrap();
    let [role, binding] = ["clusterroles/main-default-cluster-role", "clusterrolebindings/main-default-collector"]
        .map(|name| format!("/apis/rbac.authorization.k8s.io/v1/{name}"));
    plane.admin.await_object(&binding).await.unwrap();
    let question = "auth can-i list pods -A --as=system:serviceaccount:default:main-collector";
    eventually(10, async || plane.kubectl_ok(question, "").await).await.unwrap();
    plane.kubectl_ok("delete otelcol main", "").await.unwrap();
    plane.admin.await_absence(&binding).await.unwrap();
    plane.admin.await_absence(&role).await.unwrap();
}

#[tokio::test]
async fn when_roles_are_turned_on_no_collector_gains_a_right_until_a_holder_writes_it() {
    let (plane, without_roles) = start("").await;
    let enriched =
        collector("main", "").replace("exporters: [debug]", "processors: [k8sattributes], exporters: [debug]");
    let enriched = enriched
        .replace("config: {", "config: {processors: {k8sattributes: {extract: {labels: [{key: a, from: node}]}}}, ");
    let enriched = enriched.replace("name: main", "name: main, annotations: {binnacle.dev/rights-checked: mine}");
    let (_, warnings) = plane.kubectl_ok("apply -f -", &enriched).await.unwrap();
    assert!(warnings.contains("lacks cluster-wide") && warnings.contains("nodes"), "{warnings}");
    without_roles.stop().await.unwrap();

    // One that an old release last ran is rewritten by the operator, which must not count as a check.
    let old = json!({"spec": {"args": {"feature-gates": "-component.UseLocalHostAsDefaultHost"}}});
    let main = "/apis/opentelemetry.io/v1beta1/namespaces/default/opentelemetrycollectors/main";
    plane.admin.api.merge(main, &old).await.unwrap();
    plane.admin.api.merge(&format!("{main}/status"), &json!({"status": {"version": "0.109.0"}})).await.unwrap();

    plane.admin.apply_all(&read("deploy/rbac-collector-roles.yaml"), "").await.unwrap();
    let _with_roles = operator(&plane, "").await;
    let waits =
        |collector: &Value| collector["status"]["warnings"].to_string().contains("wait until someone who holds them");
    let waiting = await_value(&plane, main, waits).await;
    assert!(waiting["spec"]["args"]["feature-gates"].is_null(), "{waiting}");
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/main-default-cluster-role";
    assert_eq!(plane.admin.api.get(role).await.unwrap(), None);

    plane.kubectl_ok("annotate --overwrite otelcol main binnacle.dev/rights-checked=now", "").await.unwrap();
    await_value(&plane, role, |role| role["rules"].to_string().contains("nodes")).await;
    await_value(&plane, main, |collector| !waits(collector)).await;
}

//! Taking over restarts no pod: corrections wait until the pod template changes anyway.

use binnacle_harness::Cluster;
use serde_json::json;

use crate::support::{Lenient, objects, output};
use crate::*;

const VERSION: &str = "app.kubernetes.io/version";

fn resource(name: &str) -> String {
    format!("/apis/opentelemetry.io/v1beta1/namespaces/default/opentelemetrycollectors/{name}")
}

fn deployment(name: &str) -> String {
    format!("/apis/apps/v1/namespaces/default/deployments/{name}-collector")
}

fn container(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]["containers"][0]
}

/// Stores a collector and the Deployment that the OpenTelemetry Operator makes of it, which misreads the port and the
/// version, and keeps a label that the resource has lost.
async fn left_by_an_earlier_operator(plane: &ControlPlane, name: &str, image: &str) -> Value {
    let manifest = collector(name, "managementState: unmanaged, resources: {requests: {cpu: 1}}")
        .replace("grpc: {}", "grpc: {endpoint: '[fd00::12]:4317'}");
    plane.admin.apply_all(&manifest, "default").await.unwrap();
    let owner = plane.admin.await_object(&resource(name)).await.unwrap();
    let mut earlier =
        objects(&output("render -f -", &manifest)).into_iter().find(|each| each["kind"] == "Deployment").unwrap();
    earlier["metadata"]["ownerReferences"] = json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": owner["metadata"]["uid"], "controller": true,
    }]);
    for at in ["/metadata/labels", "/spec/template/metadata/labels"] {
        let labels = earlier.pointer_mut(at).unwrap();
        (labels[VERSION], labels["team"]) = ("latest".into(), "gone".into());
    }
    let main = &mut earlier["spec"]["template"]["spec"]["containers"][0];
    main["ports"][1]["containerPort"] = 12.into();
    if !image.is_empty() {
        main["image"] = image.into();
    }
    let mut upstream = Cluster::new(&plane.kubeconfig(), None).await.unwrap();
    upstream.api = upstream.api.as_manager("manager");
    upstream.apply(&earlier, "").await.unwrap();
    plane.admin.api.merge(&resource(name), &json!({"spec": {"managementState": "managed"}})).await.unwrap();
    plane.admin.await_object(&deployment(name)).await.unwrap()
}

#[tokio::test]
async fn corrections_wait_and_are_named_until_the_template_changes_anyway() {
    let plane = ControlPlane::start().await.unwrap();
    let api = &plane.admin.api;
    let first = operator(&plane, "").await;
    let before = left_by_an_earlier_operator(&plane, "edited", "").await;
    left_by_an_earlier_operator(&plane, "restarted", "").await;
    left_by_an_earlier_operator(&plane, "outdated", "collector:old").await;
    let is_corrected = |live: &Value| {
        let labels = &live["spec"]["template"]["metadata"]["labels"];
        container(live)["ports"][1]["containerPort"] == 4317 && labels[VERSION] != "latest" && labels["team"].is_null()
    };
    await_value(&plane, &deployment("outdated"), is_corrected).await;

    let waiting = await_value(&plane, &resource("edited"), |each| !each["status"]["warnings"].is_null()).await;
    let check = binnacle(&plane, "migrate check", "").await.out;
    for name in ["correction ports", "correction version-label", "stale-metadata (the pods lose team)"] {
        assert!(waiting["status"]["warnings"].to_string().contains(name), "{waiting}");
        assert!(check.lines().any(|line| line.contains("edited-collector") && line.contains(name)), "{check}");
    }
    assert!(!check.contains("would restart"), "{check}");
    assert!(audits(&first).contains(&"update Deployment edited-collector Adopted".into()));

    // What restarts nothing is right at once.
    let service = plane.admin.await_object("/api/v1/namespaces/default/services/edited-collector").await.unwrap();
    assert_eq!(service["spec"]["ports"][0]["targetPort"], 4317);
    let policy = "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies/edited-collector-networkpolicy";
    let admitted = plane.admin.await_object(policy).await.unwrap()["spec"]["ingress"][0]["ports"].take();
    assert_eq!(admitted.items().iter().map(|each| &each["port"]).collect::<Vec<_>>(), [8888, 12, 4317]);

    first.stop().await.unwrap();
    let _second = operator(&plane, "").await;
    api.merge(&resource("edited"), &json!({"spec": {"replicas": 2}})).await.unwrap();
    let scaled = await_value(&plane, &deployment("edited"), |live| live["spec"]["replicas"] == 2).await;
    assert_eq!(scaled["spec"]["template"], before["spec"]["template"]);
    assert!(scaled["metadata"]["labels"]["team"].is_null());

    // What the earlier operator set is binnacle's to remove.
    api.merge(&resource("edited"), &json!({"spec": {"resources": null}})).await.unwrap();
    let edited = await_value(&plane, &deployment("edited"), |live| container(live)["resources"].is_blank()).await;
    assert!(is_corrected(&edited), "{edited}");
    await_value(&plane, &resource("edited"), |each| each["status"]["warnings"].is_null()).await;

    plane.kubectl_ok("rollout restart deployment/restarted-collector", "").await.unwrap();
    await_value(&plane, &deployment("restarted"), is_corrected).await;

    for value in [json!("on"), Value::Null] {
        let metadata = json!({"labels": {"tier": value}, "annotations": {"note": value}});
        api.merge(&resource("edited"), &json!({"metadata": metadata})).await.unwrap();
        let follows =
            |metadata: &Value| metadata["labels"]["tier"] == value && metadata["annotations"]["note"] == value;
        await_value(&plane, &deployment("edited"), |live| {
            follows(&live["metadata"]) && follows(&live["spec"]["template"]["metadata"])
        })
        .await;
    }
}

//! Writes to a collector, and what they must leave alone.

use serde_json::json;

use crate::support::Lenient;
use crate::*;

fn resource(name: &str) -> String {
    format!("/apis/opentelemetry.io/v1beta1/namespaces/default/opentelemetrycollectors/{name}")
}

#[tokio::test]
async fn claims_and_pods_survive_a_changed_claim_template() {
    let (plane, _operator) = start("").await;
    let with_size = |size: &str| {
        let claim = format!(
            "{{metadata: {{name: data}}, spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {size}}}}}}}}}"
        );
        let retention = "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}";
        collector("main", &format!("mode: statefulset, {retention}, volumeClaimTemplates: [{claim}]"))
    };
    let set = "/apis/apps/v1/namespaces/default/statefulsets/main-collector";
    let dependents = ["pods/main-collector-0", "persistentvolumeclaims/data-main-collector-0"];
    let uids_once_owned_by = async |set: &Value| {
        let mut uids = Vec::new();
        for path in dependents.map(|name| format!("/api/v1/namespaces/default/{name}")) {
            let is_owned = |each: &Value| each["metadata"]["ownerReferences"][0]["uid"] == set["metadata"]["uid"];
            let dependent = await_value(&plane, &path, is_owned).await;
            assert!(dependent["metadata"]["deletionTimestamp"].is_null(), "{dependent}");
            uids.push(dependent["metadata"]["uid"].clone());
        }
        uids
    };
    plane.kubectl_ok("apply -f -", &with_size("1Gi")).await.unwrap();
    plane.admin.await_object(set).await.unwrap();
    plane.kubectl_ok("rollout restart statefulset/main-collector", "").await.unwrap();
    // A pod that is not ready is not replaced for the restart.
    await_value(&plane, set, |set| set["status"]["observedGeneration"] == 2).await;
    plane.kubectl_ok("delete pod main-collector-0 --ignore-not-found", "").await.unwrap();
    let before = await_value(&plane, set, |set| set["status"]["updatedReplicas"] == 1).await;
    let uids = uids_once_owned_by(&before).await;

    let (_, warnings) = plane.kubectl_ok("apply -f -", &with_size("2Gi")).await.unwrap();
    assert!(warnings.contains("stay as they are"), "{warnings}");
    let after = await_value(&plane, set, |set| set["spec"]["volumeClaimTemplates"].to_string().contains("2Gi")).await;
    assert_eq!(uids_once_owned_by(&after).await, uids);

    plane.admin.api.merge(&resource("main"), &json!({"spec": {"replicas": 2}})).await.unwrap();
    let scaled = await_value(&plane, set, |set| set["spec"]["replicas"] == 2).await;
    assert_eq!(scaled["spec"]["template"], before["spec"]["template"]);
}

#[tokio::test]
async fn defaults_and_checks_heed_what_was_applied_and_what_is_stored() {
    let (plane, _operator) = start("").await;
    let api = &plane.admin.api;

    // kubectl drops each of these bare keys.
    let bare = collector("bare", "")
        .replace("{grpc: {}}", "{grpc: null}")
        .replace("config: {", "config: {extensions: {health_check: null}, processors: {batch/own: null}, ")
        .replace("service: {", "service: {extensions: [health_check], ");
    plane.kubectl_ok("apply -f -", &bare).await.unwrap();
    let config = plane.admin.await_object(&resource("bare")).await.unwrap()["spec"]["config"].take();
    assert_eq!(config["extensions"]["health_check"]["endpoint"], "0.0.0.0:13133");
    assert_eq!(config["receivers"]["otlp"]["protocols"], json!({"grpc": {"endpoint": "0.0.0.0:4317"}}));
    assert_eq!(config["processors"], json!({"batch/own": {}}));

    // The policy follows the namespace into the mesh.
    let policy = "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies/bare-collector-networkpolicy";
    plane.admin.await_object(policy).await.unwrap();
    plane.kubectl_ok("label namespace default istio.io/dataplane-mode=ambient", "").await.unwrap();
    await_value(&plane, policy, |policy| policy["spec"]["ingress"].to_string().contains("15008")).await;

    // An edit neither takes the policy away nor adds one.
    let without = json!({"spec": {"networkPolicy": null}});
    assert_eq!(api.merge(&resource("bare"), &without).await.unwrap()["spec"]["networkPolicy"]["enabled"], true);
    api.merge(&resource("bare"), &json!({"spec": {"networkPolicy": {"enabled": false}}})).await.unwrap();
    api.merge(&resource("bare"), &without).await.unwrap();
    let edited = api.merge(&resource("bare"), &json!({"spec": {"replicas": 2}})).await.unwrap();
    assert!(edited["spec"]["networkPolicy"].is_null(), "{edited}");

    let scaled = collector("scaled", "autoscaler: {minReplicas: 1, maxReplicas: 10}");
    let refusal = plane.kubectl_ok("apply -f -", &scaled).await.unwrap_err().to_string();
    assert!(refusal.contains("set spec.resources.requests.cpu"), "{refusal}");
    let range = "{apiVersion: v1, kind: LimitRange, metadata: {name: cpu}, spec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}}";
    plane.admin.apply_all(range, "default").await.unwrap();
    plane.kubectl_ok("apply -f -", &scaled).await.unwrap();
    plane.kubectl_ok("scale otelcol scaled --replicas=8", "").await.unwrap();
    plane.kubectl_ok("apply -f -", &scaled.replace("maxReplicas: 10", "maxReplicas: 3")).await.unwrap();
    let deployment = "/apis/apps/v1/namespaces/default/deployments/scaled-collector";
    await_value(&plane, deployment, |deployment| deployment["spec"]["replicas"] == 3).await;
    let too_many = api.merge(&resource("scaled"), &json!({"spec": {"replicas": 9}})).await.unwrap_err();
    assert!(too_many.cause.contains("must not be greater than maxReplicas"), "{too_many}");

    let allocated = collector("allocated", "mode: statefulset, targetAllocator: {enabled: true}")
        .replace("otlp: {protocols: {grpc: {}}}", "prometheus: {}");
    plane.kubectl_ok("apply -f -", &allocated.replace("[otlp]", "[prometheus]")).await.unwrap();
    let policy =
        "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies/allocated-targetallocator-networkpolicy";
    let egress = plane.admin.await_object(policy).await.unwrap()["spec"]["egress"].take();
    assert_eq!(egress, json!([{"ports": [{"port": 443, "protocol": "TCP"}, {"port": 6443, "protocol": "TCP"}]}]));
    let headless = plane.admin.await_object("/api/v1/namespaces/default/services/allocated-collector-headless").await;
    assert!(headless.unwrap()["spec"]["ports"].is_blank());
}

//! Resources that the API server works out before and after admission: a pod's own requests, and its overhead.

use serde_json::json;

use crate::support::{Pod, output};
use crate::*;

fn sidecar_pod(spec: &str) -> String {
    pod("default", "sidecar.opentelemetry.io/inject: sized", "resources: {requests: {cpu: 100m}}")
        .replace("spec: {", &format!("spec: {{{spec}, "))
}

#[tokio::test]
async fn the_webhook_and_inject_agree_on_pod_level_resources_and_overhead() {
    let (plane, _operator) = start("").await;
    let documents = collector("sized", "mode: sidecar, resources: {requests: {cpu: 50m}}")
        + "---\n{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandboxed}, handler: sandboxed,
            overhead: {podFixed: {cpu: 200m}}}
---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.cpu: 320m}}}\n";
    plane.admin.apply_all(&documents, "default").await.unwrap();
    let quota = "/api/v1/namespaces/default/resourcequotas/q";
    await_value(&plane, quota, |quota| quota["status"]["used"].is_object()).await;

    for (spec, status, pod_requests) in [
        ("resources: {limits: {cpu: 4}}", "sidecar=Injected", json!({"cpu": "150m"})),
        ("runtimeClassName: sandboxed", "sidecar=ResourceQuota", json!(null)),
    ] {
        let offline = output("inject -f -", &(documents.clone() + &sidecar_pod(spec)));
        let offline = Pod::last_of(support::objects(&offline)).json.to_string();
        // The operator's cache may not have the quota yet.
        let (online, _) = eventually(30, async || dry_run(&plane, &sidecar_pod(spec)).await).await.unwrap();
        let (offline, _) = dry_run(&plane, &offline).await.unwrap();
        for admitted in [online, offline].map(|pod| Pod::last_of(vec![pod])) {
            assert_eq!(admitted.status(), [status]);
            assert_eq!(admitted.spec()["resources"]["requests"], pod_requests);
        }
    }
}

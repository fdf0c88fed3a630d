//! The chart on a control plane. No pod runs there, so the operator is a process under the chart's account.

use binnacle_daemon::api::Deletion;
use serde_json::json;

use crate::support::{BINARY, Lenient};
use crate::*;

const CONFIGURATION: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/binnacle";
const SETTINGS: &str = "/api/v1/namespaces/binnacle-system/configmaps/binnacle-settings";

async fn helm_upgrade(plane: &ControlPlane, scope: &str) {
    let mut helm = tokio::process::Command::new("helm");
    helm.args(["upgrade", "--install", "binnacle", concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/binnacle")]);
    helm.args(["-n", "binnacle-system", "--create-namespace", "--set", &format!("watchNamespaces={{{scope}}}")]);
    let ran = helm.env("KUBECONFIG", plane.kubeconfig()).env("HOME", plane.folder()).output().await.unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
}

async fn ready_replica(plane: &ControlPlane) -> Operator {
    let args =
        ["--webhook-configuration=binnacle", "--cert-secret=binnacle-webhook-tls", "--watch-namespace=shop,cart"];
    let replica = Operator::launch(plane, BINARY.as_ref(), &args).await.unwrap();
    until("a ready replica", async || replica.records().iter().any(|record| record["message"] == "ready")).await;
    replica
}

/// The webhooks' Service has no endpoints, so a call shows as a failure.
async fn calls_the_webhook(plane: &ControlPlane, namespace: &str) -> bool {
    let path = format!("/apis/opentelemetry.io/v1alpha1/namespaces/{namespace}/instrumentations");
    let created = plane.admin.api.dry_run().create(&path, &support::yaml(INSTRUMENTATION)).await;
    created.inspect_err(|error| assert!(error.cause.contains("failed calling webhook"), "{error}")).is_err()
}

#[tokio::test]
async fn an_upgrade_goes_through_an_edited_selector_and_a_detach_is_not_undone() {
    let plane = ControlPlane::start().await.unwrap();
    for name in ["shop", "cart"] {
        plane.admin.create_namespace(name).await.unwrap();
    }
    helm_upgrade(&plane, "shop").await;

    // A platform adds its rule to each selector, and so owns it whole, along with any list of namespaces that was in it.
    let selector = json!({"matchExpressions": [
        {"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["shop"]},
        {"key": "control-plane", "operator": "DoesNotExist"},
    ]});
    let mut configuration = plane.admin.await_object(CONFIGURATION).await.unwrap();
    assert_eq!(configuration["webhooks"][0]["reinvocationPolicy"], "IfNeeded");
    for webhook in configuration["webhooks"].as_array_mut().unwrap() {
        // The webhook for reviews covers every namespace, so no release has given it such a list.
        let has_no_list = webhook["name"].text().starts_with("instrumentationreviews.");
        let only_the_rule = json!({"matchExpressions": [selector["matchExpressions"][1]]});
        webhook["namespaceSelector"] = if has_no_list { only_the_rule } else { selector.clone() };
    }
    plane.admin.api.as_manager("platform").replace(CONFIGURATION, &configuration).await.unwrap();
    helm_upgrade(&plane, "shop,cart").await;
    let first = ready_replica(&plane).await;
    let configuration = plane.admin.await_object(CONFIGURATION).await.unwrap();
    for webhook in configuration["webhooks"].items() {
        assert_eq!(webhook["namespaceSelector"]["matchExpressions"], json!([selector["matchExpressions"][1]]));
    }
    until("the wider scope", async || calls_the_webhook(&plane, "cart").await).await;
    assert!(calls_the_webhook(&plane, "shop").await && !calls_the_webhook(&plane, "default").await);

    assert!(plane.admin.api.get(SETTINGS).await.unwrap().is_some());
    assert_eq!(binnacle(&plane, "detach --yes", "").await.code, 0);
    first.kill().await.unwrap();
    let _late = ready_replica(&plane).await;
    assert_eq!(plane.admin.api.get(SETTINGS).await.unwrap(), None);

    // The settings come and go with the registration, so they do not outlive a detach that crosses their writing.
    helm_upgrade(&plane, "shop,cart").await;
    plane.admin.await_object(SETTINGS).await.unwrap();
    plane.admin.api.delete(CONFIGURATION, Deletion::default()).await.unwrap();
    plane.admin.await_absence(SETTINGS).await.unwrap();
}

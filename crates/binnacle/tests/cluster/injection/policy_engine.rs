//! A mutating webhook that runs after binnacle's, as those of Gatekeeper, Istio, Kyverno and Linkerd do.

use std::sync::Arc;

use base64::prelude::*;
use binnacle_daemon::server::{self, Handler, Request, Response};
use binnacle_daemon::shutdown::Shutdown;
use binnacle_daemon::tls::{Certificate, Identity, Policy};
use serde_json::json;

use crate::support::{Lenient, Pod};
use crate::*;

const STATUS: &str = "binnacle.dev/status";

/// Annotates every pod, and asks for Java for those with the label `tier: web`.
struct PolicyEngine;

impl Handler for PolicyEngine {
    async fn handle(&self, request: Request) -> Response {
        let request = serde_json::from_slice::<Value>(request.body()).unwrap()["request"].take();
        let metadata = &request["object"]["metadata"];
        let mut annotations = metadata["annotations"].clone();
        annotations["engine"] = "seen".into();
        if metadata["labels"]["tier"] == "web" {
            annotations["instrumentation.opentelemetry.io/inject-java"] = "true".into();
        }
        let patch = BASE64_STANDARD
            .encode(json!([{"op": "add", "path": "/metadata/annotations", "value": annotations}]).to_string());
        let response = json!({"uid": request["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
        server::respond(http::StatusCode::OK, "application/json", review.to_string())
    }
}

/// The engine runs until the result is dropped.
async fn start_engine(plane: &ControlPlane) -> Shutdown {
    let (identity, shutdown) = (Identity::self_signed(&["127.0.0.1"]).unwrap(), Shutdown::default());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let configuration = format!(
        "---\n{{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {{name: policy-engine}},
            webhooks: [{{name: engine.example.com, clientConfig: {{url: 'https://{}', caBundle: {}}}, sideEffects: None,
            admissionReviewVersions: [v1], rules: [{{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [pods]}}]}}]}}",
        listener.local_addr().unwrap(),
        BASE64_STANDARD.encode(&identity.certificate),
    );
    let tls = Certificate::new(&identity).unwrap().server_config(&Policy::default()).unwrap();
    tokio::spawn(server::serve(listener, Some(tls), Arc::new(PolicyEngine), shutdown.handle()));
    plane.admin.apply_all(&configuration, "").await.unwrap();
    let is_called =
        async || dry_run(plane, &pod("default", "", "")).await.unwrap().0["metadata"]["annotations"].is_object();
    until("the engine", is_called).await;
    shutdown
}

#[tokio::test]
async fn an_annotation_from_a_later_webhook_is_heeded_and_each_decision_is_reported_once() {
    let (plane, operator) = start("").await;
    plane.admin.apply_all(INSTRUMENTATION, "default").await.unwrap();
    let _engine = start_engine(&plane).await;
    let decisions = async |injection: &str, outcome: &str, reason: &str| {
        let labels = format!(r#"injection="{injection}",outcome="{outcome}",reason="{reason}""#);
        metric(&operator, &format!("binnacle_injections_total{{{labels}}}")).await
    };

    plane.admin.apply_all(&workload("Deployment", "cart", "", ""), "default").await.unwrap();
    let injected = Pod::last_of(vec![plane.admin.await_pod("default", "app=cart").await.unwrap()]);
    assert_eq!(injected.status(), ["java/app=Injected"]);
    assert_eq!(decisions("java", "injected", "Injected").await, 1);
    let state = async || {
        let report: Value = serde_json::from_str(&binnacle(&plane, "status -n default -o json", "").await.out).unwrap();
        report["workloads"][0]["state"].text().to_owned()
    };
    assert_eq!(state().await, "current");

    // The second pod's manifest has the status that the first was given, as one copied from a running pod has.
    let mut manifest = support::yaml(&pod("default", "I/inject-java: 'true', I/inject-python: absent", ""));
    for pods in [1, 2] {
        manifest["metadata"]["name"] = format!("pod-{pods}").into();
        let (created, warnings) = plane.kubectl_ok("create -o json -f -", &manifest.to_string()).await.unwrap();
        let created = Pod::last_of(vec![serde_json::from_str(&created).unwrap()]);
        assert_eq!(created.status(), ["java/app=Injected", "python=InstrumentationNotFound"]);
        assert!(warnings.lines().count() == 1 && warnings.contains("python refused"), "{warnings}");
        assert_eq!(decisions("python", "refused", "InstrumentationNotFound").await, pods);
        assert_eq!(decisions("java", "injected", "Injected").await, 1 + pods);
        manifest["metadata"]["annotations"][STATUS] = created.json["metadata"]["annotations"][STATUS].clone();
    }
    assert_eq!(decisions("java", "skipped", "AlreadyInjected").await, 0);

    // With nothing injected, the second call comes to the same refusal as the first.
    let mut manifest = support::yaml(&pod("default", "I/inject-nodejs: absent", ""));
    for pods in [1, 2] {
        manifest["metadata"]["name"] = format!("refused-{pods}").into();
        let created = plane.admin.api.create("/api/v1/namespaces/default/pods", &manifest).await.unwrap();
        assert_eq!(decisions("nodejs", "refused", "InstrumentationNotFound").await, pods);
        manifest["metadata"]["annotations"][STATUS] = created["metadata"]["annotations"][STATUS].clone();
    }
    until("the Events", async || metric(&operator, r#"binnacle_events_total{result="written"}"#).await == 4).await;
    assert_eq!(metric(&operator, r#"binnacle_events_total{result="repeated"}"#).await, 0);
    let logged = || operator.records().iter().filter(|record| record["reason"] == "InstrumentationNotFound").count();
    until("four lines in the log", async || logged() == 4).await;
}

//! Resources that were stored before anything checked them.

use binnacle_daemon::api::Deletion;
use serde_json::json;

use crate::support::scenarios::slips::{IN_INSTRUMENTATIONS, IN_SIDECARS, SIDECAR_CONFIG};
use crate::support::{Lenient, Pod, yaml};
use crate::*;

#[tokio::test]
async fn a_slip_is_refused_when_written_and_once_stored_costs_only_the_injection() {
    let (plane, first) = start("").await;
    first.stop().await.unwrap();
    let instrumentations = IN_INSTRUMENTATIONS.iter().map(|slip| {
        let text = format!("{{apiVersion: opentelemetry.io/v1alpha1, kind: Instrumentation, spec: {{{}}}}}", slip.spec);
        (slip, "I/inject-java", yaml(&text))
    });
    let sidecars = IN_SIDECARS.iter().map(|slip| {
        let spec = format!("{{mode: sidecar, {SIDECAR_CONFIG}, {}}}", slip.spec);
        let text = format!("{{apiVersion: opentelemetry.io/v1beta1, kind: OpenTelemetryCollector, spec: {spec}}}");
        (slip, "sidecar.opentelemetry.io/inject", yaml(&text))
    });
    let mut resources: Vec<_> = instrumentations.chain(sidecars).collect();
    for (index, (_, _, resource)) in resources.iter_mut().enumerate() {
        resource["metadata"] = json!({"name": format!("slip-{index}"), "finalizers": ["example.com/hold"]});
        plane.admin.apply(resource, "default").await.unwrap();
    }

    let _operator = operator(&plane, "").await;
    let api = &plane.admin.api;
    for (slip, annotation, resource) in &resources {
        let name = resource["metadata"]["name"].text();
        let asking = yaml(&pod("default", &format!("{annotation}: {name}"), ""));
        let admitted = Pod::last_of(vec![super::admit(&plane, &asking).await.unwrap()]);
        assert!(admitted.status()[0].ends_with("=InvalidResource"), "{}: {:?}", slip.spec, admitted.status());
        assert_eq!(admitted.containers().count(), 1);

        let mut copy = resource.clone();
        copy["metadata"] = json!({"name": "new"});
        let refusal = plane.admin.apply(&copy, "default").await.unwrap_err().to_string();
        assert!(refusal.contains(&format!("spec.{}: ", slip.field)), "{refusal}");

        let path = plane.admin.path(resource, "default").await.unwrap();
        api.merge(&path, &json!({"metadata": {"labels": {"team": "a"}}})).await.unwrap();
        let another = api.merge(&path, &json!({"spec": {"imagePullPolicy": "Rarely"}})).await.unwrap_err();
        assert!(another.cause.contains("spec.imagePullPolicy: \"Rarely\""), "{another}");
        api.delete(&path, Deletion::default()).await.unwrap();
        api.merge(&path, &json!({"metadata": {"finalizers": null}})).await.unwrap();
        plane.admin.await_absence(&path).await.unwrap();
    }
}

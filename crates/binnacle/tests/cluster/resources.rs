//! Defaulting, validation and conversion.

use serde_json::json;

use crate::support::{Lenient, Pod, objects, read};
use crate::*;

const OLD: &str = "/apis/opentelemetry.io/v1alpha1/namespaces/default/opentelemetrycollectors";
const NEW: &str = "/apis/opentelemetry.io/v1beta1/namespaces/default/opentelemetrycollectors";

#[tokio::test]
async fn resources_are_defaulted_checked_and_converted() {
    let (plane, _operator) = start("").await;
    let api = &plane.admin.api;

    let written = objects(&read("crates/binnacle/tests/field-reports/gitops-defaults.yaml"));
    plane.admin.apply(&written[0], "").await.unwrap();
    let stored = plane.admin.apply(&written[1], "").await.unwrap();
    for pointer in ["/spec", "/metadata/labels", "/metadata/annotations"] {
        assert_eq!(stored.pointer(pointer), written[1].pointer(pointer));
    }
    let path = plane.admin.path(&written[1], "").await.unwrap();
    let refusal =
        api.merge(&path, &json!({"spec": {"sampler": {"type": "traceidratio", "argument": "2"}}})).await.unwrap_err();
    assert!(refusal.cause.contains("spec.sampler.argument: \"2\" is not a number from 0 to 1"), "{refusal}");

    let old = |config: &str| json!({"apiVersion": "opentelemetry.io/v1alpha1", "kind": "OpenTelemetryCollector", "metadata": {"name": "c"}, "spec": {"mode": "sidecar", "config": config}});
    assert!(api.create(OLD, &old("receivers: [")).await.unwrap_err().cause.contains("spec.config: is not YAML: line"));
    let config = "{receivers: {zipkin: }, exporters: {debug: }, service: {pipelines: {traces: {receivers: [zipkin], exporters: [debug]}}}}";
    api.create(OLD, &old(config)).await.unwrap();
    let new = api.merge(&format!("{NEW}/c"), &json!({"spec": {"startupProbe": {"periodSeconds": 7}}})).await.unwrap();
    assert_eq!(new["spec"]["config"]["receivers"]["zipkin"]["endpoint"], "0.0.0.0:9411");
    // The operator's write of the status can come between the read and the replacement.
    let edit_as_old = async || {
        let mut as_old = plane.admin.await_object(&format!("{OLD}/c")).await?;
        assert!(as_old["spec"]["config"].text().contains("debug: null"));
        as_old["spec"]["image"] = "edited".into();
        Ok(api.replace(&format!("{OLD}/c"), &as_old).await?)
    };
    eventually(10, edit_as_old).await.unwrap();
    let mut edited = api.get(&format!("{NEW}/c")).await.unwrap().unwrap();
    assert_eq!(edited["spec"].as_object_mut().unwrap().remove("image").unwrap(), "edited");
    assert_eq!((&edited["spec"], &edited["metadata"]["annotations"]), (&new["spec"], &json!(null)));
    assert!(
        api.merge(&format!("{NEW}/c"), &json!({"spec": {"mode": "deployment"}}))
            .await
            .unwrap_err()
            .cause
            .contains("cannot be changed")
    );

    let (admitted, _) = dry_run(&plane, &pod("default", "sidecar.opentelemetry.io/inject: c", "")).await.unwrap();
    assert_eq!(Pod::last_of(vec![admitted]).sidecar_config()["exporters"], json!({"debug": null}));
}

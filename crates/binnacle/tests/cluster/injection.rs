mod holds_and_nodes;
mod policy_engine;

use anyhow::{Context, ensure};
use serde_json::json;

use crate::support::{Lenient, Pod, objects, read, run};
use crate::*;

#[tokio::test]
async fn a_deployment_gets_both_from_another_namespace_and_neither_outside_the_scope() {
    let (plane, operator) = start("--watch-namespace shop,telemetry").await;
    plane.admin.apply_all(&read("examples/shop.yaml"), "").await.unwrap();
    let inside = Pod::last_of(vec![plane.admin.await_pod("shop", "app=cart").await.unwrap()]);
    assert_eq!(inside.names("initContainers"), ["otc-container", "opentelemetry-auto-instrumentation-java"]);
    assert_eq!(inside.status(), ["sidecar=Injected", "java/cart=Injected"]);
    assert_eq!(inside.attributes("cart")["k8s.replicaset.name"], inside.json["metadata"]["ownerReferences"][0]["name"]);
    let deployment = plane.admin.await_object("/apis/apps/v1/namespaces/shop/deployments/cart").await.unwrap();
    assert_eq!(inside.attributes("otc-container")["k8s.deployment.uid"], deployment["metadata"]["uid"]);
    let outside = Pod::last_of(vec![plane.admin.await_pod("sandbox", "app=cart").await.unwrap()]);
    assert_eq!((outside.names("initContainers"), outside.status()), (vec![], vec![]));
    assert!(outside.container("cart")["env"].is_null());

    let explain = |args: &str| run(&format!("explain --kubeconfig {} {args}", plane.kubeconfig().display()), "");
    for (args, expected) in [
        ("deployment/cart -n shop", ["sidecar injected", "java injected", "Instrumentation telemetry/standard"]),
        (
            "deploy cart -n sandbox",
            ["sidecar skipped (OutOfScope)", "java skipped (OutOfScope)", "outside the scope (shop, telemetry)"],
        ),
        (
            &format!("pod/{} -n shop", inside.json["metadata"]["name"].text()),
            ["AlreadyInjected", "earlier:  sidecar injected", "earlier:  java injected"],
        ),
    ] {
        let ran = explain(args);
        assert!(expected.iter().all(|text| ran.out.contains(text)), "{ran:?}");
    }
    assert!(explain("deployment/absent -n shop").errors.contains("namespace shop has no Deployment named absent"));

    assert!(operator.records().iter().any(|record| record["scope"] == "shop, telemetry"));
    let webhooks = plane
        .admin
        .await_object("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/binnacle-local")
        .await
        .unwrap();
    assert_eq!(
        webhooks["webhooks"][0]["namespaceSelector"]["matchExpressions"][0]["values"],
        json!(["shop", "telemetry"])
    );
    let requests = plane.operator_requests().unwrap();
    assert!(requests.contains(&"list replicasets shop/".into()));
    assert!(
        !requests
            .iter()
            .any(|line| line.contains("sandbox") || line.contains("secrets") || line == "list replicasets /"),
        "{requests:?}"
    );
    let stray =
        "{apiVersion: opentelemetry.io/v1alpha1, kind: Instrumentation, metadata: {name: i, namespace: sandbox}}";
    assert!(
        dry_run(&plane, &format!("---\n{stray}")).await.unwrap().1.contains("nothing will act on this Instrumentation")
    );
}

#[tokio::test]
async fn a_refusal_is_heard_four_ways_and_a_dry_run_leaves_no_event() {
    let (plane, operator) = start("").await;
    let (admitted, warnings) =
        dry_run(&plane, &pod("default", "I/inject-python: dry, I/inject-jav: 'true'", "")).await.unwrap();
    assert_eq!(Pod::last_of(vec![admitted]).status(), ["python=InstrumentationNotFound"]);
    assert!(
        warnings.contains("python refused (InstrumentationNotFound)") && warnings.contains("did you mean"),
        "{warnings}"
    );
    let counter = r#"binnacle_injections_total{injection="python",outcome="refused",reason="InstrumentationNotFound"}"#;
    assert_eq!(metric(&operator, counter).await, 1);

    let mut deployment = objects(&read("examples/shop.yaml")).pop().unwrap();
    (deployment["metadata"]["namespace"], deployment["spec"]["replicas"]) = (json!("default"), json!(5));
    let deployment = plane.admin.apply(&deployment, "").await.unwrap();
    let events = eventually(30, async || {
        ensure!(metric(&operator, r#"binnacle_events_total{result="repeated"}"#).await == 8);
        ensure!(metric(&operator, r#"binnacle_events_total{result="written"}"#).await == 2);
        let mut events = plane.admin.api.list("/api/v1/namespaces/default/events", "").await?;
        events.retain(|event| event["source"]["component"] == "binnacle");
        Ok(events)
    });
    let events = events.await.unwrap();
    assert_eq!(events.len(), 2);
    assert!(events.iter().all(|event| event["involvedObject"]["uid"] == deployment["metadata"]["uid"]
        && event["reason"] == "InjectionRefused"));
}

#[tokio::test]
async fn config_maps_are_fetched_once_for_each_version() {
    let (plane, operator) = start("").await;
    let text = read("examples/several-languages.yaml");
    let (resources, pod) = text.rsplit_once("---\n").unwrap();
    plane.admin.apply_all(resources, "default").await.unwrap();
    let options = async || -> anyhow::Result<String> {
        let (admitted, _) = dry_run(&plane, pod).await?;
        ensure!(admitted["status"]["qosClass"] == "Guaranteed");
        let variable =
            admitted["spec"]["containers"][0]["env"].items().iter().find(|each| each["name"] == "JAVA_TOOL_OPTIONS");
        Ok(variable.context("no agent")?["value"].text().into())
    };
    assert!(options().await.unwrap().starts_with("$(JAVA_TOOL_OPTIONS) "));
    // Until the watch has delivered the ConfigMap's version, every pod has to fetch it.
    let needs_no_lookup = async || {
        let before = metric(&operator, "binnacle_api_lookups_total").await;
        options().await?;
        ensure!(metric(&operator, "binnacle_api_lookups_total").await == before, "it is fetched for every pod");
        Ok(())
    };
    eventually(10, needs_no_lookup).await.unwrap();
    let lookups = metric(&operator, "binnacle_api_lookups_total").await;
    options().await.unwrap();
    assert!(lookups > 0);
    assert_eq!(metric(&operator, "binnacle_api_lookups_total").await, lookups);
    plane.admin.api.merge("/api/v1/namespaces/default/configmaps/jvm", &json!({"data": null})).await.unwrap();
    eventually(10, async || options().await?.starts_with(" -javaagent").then_some(()).context("stale")).await.unwrap();
}

#[tokio::test]
async fn a_missing_right_or_a_malformed_resource_costs_only_what_needs_it() {
    let (plane, first) = start("").await;
    first.stop().await.unwrap();
    let mut nested = json!(1);
    (0..200).for_each(|_| nested = json!({"a": nested.take()}));
    let config = json!({"receivers": nested, "exporters": {}, "service": {"pipelines": {}}});
    let deep = json!({"apiVersion": "opentelemetry.io/v1beta1", "kind": "OpenTelemetryCollector", "metadata": {"name": "deep"}, "spec": {"mode": "sidecar", "config": config}});
    plane.kubectl_ok("create -f -", &deep.to_string()).await.unwrap();
    plane
        .admin
        .apply_all(read("examples/several-languages.yaml").rsplit_once("---\n").unwrap().0, "default")
        .await
        .unwrap();
    let _operator = operator(&plane, "").await;
    let path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/binnacle";
    let rules = plane.admin.await_object(path).await.unwrap()["rules"].to_string().replace("configmaps", "nothing");
    plane.admin.api.merge(path, &json!({"rules": support::yaml(&rules)})).await.unwrap();
    let annotations = "sidecar.opentelemetry.io/inject: deep, I/inject-java: 'true'";
    let status = async |container| {
        Pod::last_of(vec![dry_run(&plane, &pod("default", annotations, container)).await.unwrap().0]).status()
    };
    assert_eq!(status("").await, ["sidecar=InvalidResource", "java/app=Injected"]);
    assert_eq!(
        status("envFrom: [{configMapRef: {name: jvm}}]").await,
        ["sidecar=InvalidResource", "java/app=LookupFailed"]
    );
}

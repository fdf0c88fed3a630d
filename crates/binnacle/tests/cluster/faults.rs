//! An API server that stalls or throttles, and objects that come before the caches know of them.

mod load;
mod release;

use anyhow::Context;
use binnacle_harness::Cluster;

use crate::support::{Lenient, Pod, yaml};
use crate::*;

/// The operator's account gets one seat. While a request waits there for a silent webhook, all others are answered with 429.
const THROTTLE: &str = "
{apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, metadata: {name: jail}, spec: {type: Limited,
    limited: {nominalConcurrencyShares: 0, lendablePercent: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}}}
---
{apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, metadata: {name: jail}, spec: {matchingPrecedence: 50,
    priorityLevelConfiguration: {name: jail}, rules: [{subjects: [{kind: ServiceAccount, serviceAccount: {namespace: binnacle-system, name: '*'}}],
    resourceRules: [{verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'], clusterScope: true}]}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: silent}, webhooks: [{name: a.example.com,
    clientConfig: {url: 'https://ADDRESS'}, objectSelector: {matchLabels: {holds: seat}}, timeoutSeconds: 30, sideEffects: None,
    admissionReviewVersions: [v1], rules: [{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [pods]}]}]}";

/// Its ConfigMap is in no cache.
fn needs_a_lookup() -> String {
    pod("default", JAVA, "envFrom: [{configMapRef: {name: unseen, optional: true}}]")
}

async fn is_refused_for_the_lookup(operator: &Operator) -> bool {
    review(operator, &needs_a_lookup()).await["warnings"][0].text().contains("LookupFailed")
}

#[tokio::test]
async fn under_a_stalled_or_throttling_api_server_cached_pods_are_injected_and_others_refused_aloud() {
    let (plane, operator) = start("").await;
    plane.admin.apply_all(INSTRUMENTATION, "default").await.unwrap();
    plane.admin.apply_all(&collector("early", ""), "default").await.unwrap();
    await_rendered(&plane, &collector("early", "")).await;
    let assert_cached_pod_is_injected = async || {
        let answer = review(&operator, &pod("default", JAVA, "")).await;
        assert!(answer["patch"].is_string() && answer["warnings"].is_null(), "{answer}");
    };
    assert!(!is_refused_for_the_lookup(&operator).await);

    plane.signal_api_server("STOP").await.unwrap();
    assert_cached_pod_is_injected().await;
    assert!(is_refused_for_the_lookup(&operator).await);
    until("the loss of the Lease", async || metric(&operator, "binnacle_leader").await == 0).await;
    assert_eq!(Operator::get(operator.health_port, "/readyz").await.unwrap().0, 200);
    plane.signal_api_server("CONT").await.unwrap();
    until("the Lease", async || metric(&operator, "binnacle_leader").await == 1).await;

    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    plane.admin.apply_all(&THROTTLE.replace("ADDRESS", &silent.local_addr().unwrap().to_string()), "").await.unwrap();
    let account =
        Cluster::new(&plane.kubeconfig(), Some("system:serviceaccount:binnacle-system:binnacle")).await.unwrap();
    let holder = yaml(&pod("kube-system", "", "").replace("name: pod,", "name: pod, labels: {holds: seat},"));
    let hold_the_seat = async {
        loop {
            drop(account.api.dry_run().create("/api/v1/namespaces/kube-system/pods", &holder).await);
        }
    };
    let meanwhile = async {
        until("a refusal", async || dry_run(&plane, &needs_a_lookup()).await.unwrap().1.contains("LookupFailed")).await;
        assert_cached_pod_is_injected().await;
        plane.admin.apply_all(&collector("late", ""), "default").await.unwrap();
        let (metrics, _) = plane.kubectl_ok("get --raw /metrics", "").await.unwrap();
        assert!(metrics.contains(r#"apiserver_flowcontrol_rejected_requests_total{flow_schema="jail""#));
    };
    tokio::select! {
        () = hold_the_seat => {}
        () = meanwhile => drop(silent),
    }
    plane.kubectl_ok("delete flowschema jail", "").await.unwrap();

    await_rendered(&plane, &collector("late", "")).await;
    until("lookups to work", async || !is_refused_for_the_lookup(&operator).await).await;
    await_quiet(&plane).await;
    let of = |name: &str| {
        Vec::from_iter(
            audits(&operator).iter().filter(|record| record.contains(name)).map(|record| record.replace(name, "")),
        )
    };
    assert_eq!(of("late"), of("early"));
}

#[tokio::test]
async fn a_pod_made_in_the_same_instant_as_its_namespace_and_instrumentation_is_injected() {
    let (plane, first) = start("").await;
    let create = async |path: String, object: &str| plane.admin.api.create(&path, &yaml(object)).await.context(path);
    let race = async |name: String| {
        let annotations = "instrumentation.opentelemetry.io/inject-java: main";
        create("/api/v1/namespaces".into(), &format!("metadata: {{name: {name}, annotations: {{{annotations}}}}}"))
            .await?;
        create(format!("/api/v1/namespaces/{name}/serviceaccounts"), "metadata: {name: own}").await?;
        create(format!("/apis/opentelemetry.io/v1alpha1/namespaces/{name}/instrumentations"), INSTRUMENTATION).await?;
        create(
            format!("/api/v1/namespaces/{name}/pods"),
            &pod(&name, "", "").replace("spec: {", "spec: {serviceAccountName: own, "),
        )
        .await
    };
    let assert_all_are_injected = async |prefix: &str| {
        let pods =
            futures::future::try_join_all((0..20).map(|number| race(format!("{prefix}-{number}")))).await.unwrap();
        pods.into_iter().for_each(|pod| assert_eq!(Pod::last_of(vec![pod]).status(), ["java/app=Injected"]));
    };
    assert_all_are_injected("watched").await;

    // Without the right to watch, the caches always lose the race.
    first.stop().await.unwrap();
    let path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/binnacle";
    let rules = plane.admin.await_object(path).await.unwrap()["rules"].to_string().replace("watch", "get");
    plane.admin.api.merge(path, &serde_json::json!({"rules": yaml(&rules)})).await.unwrap();
    let blind = operator(&plane, "").await;
    assert_all_are_injected("unwatched").await;
    assert!(
        metric(&blind, "binnacle_api_lookups_total").await >= 40
            && metric(&blind, "binnacle_watch_errors_total").await > 0
    );
}

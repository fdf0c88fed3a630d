//! Installing, uninstalling and installing again, by Helm and by kubectl.

use binnacle_daemon::tls::Identity;
use serde_json::Value;

use crate::cluster::*;
use crate::support::Lenient;

const FINALIZER: &str = "opentelemetrycollector.opentelemetry.io/finalizer";
const OLD_VERSION: &str = "kubectl -n shop get opentelemetrycollectors.v1alpha1.opentelemetry.io main";

fn create_resources() {
    namespaces("shop", "baseline");
    let others = "---\n{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {name: main}, spec: {selector: {}, languages: [java], preview: true}}
---\n{apiVersion: opentelemetry.io/v1alpha1, kind: TargetAllocator, metadata: {name: main, namespace: shop}, spec: {replicas: 0}}
---\n{apiVersion: opentelemetry.io/v1alpha1, kind: OpAMPBridge, metadata: {name: main, namespace: shop}, spec: {replicas: 0, endpoint: 'ws://localhost', capabilities: {ReportsHealth: true}}}\n";
    apply(
        &(collector("shop", "main", "")
            + others
            + &instrumentation("binnacle-system", "main", "http://localhost:4318")),
    );
    until_sh("kubectl -n shop get deployment main-collector");
    await_deployments("shop");
}

/// Each custom resource's UID and spec, and the UIDs of the collector's pods.
fn resources() -> Vec<Value> {
    let listed = json("kubectl get -A otelcol,otelinst,targetallocators,opampbridges,instrumentationpolicies");
    let pods = json("kubectl -n shop get pods -l app.kubernetes.io/name=main-collector");
    assert_eq!((listed["items"].items().len(), pods["items"].items().len()), (5, 1));
    let all = listed["items"].items().iter().chain(pods["items"].items());
    all.flat_map(|each| [each["metadata"]["uid"].clone(), each["spec"].clone()]).collect()
}

fn assert_nothing_outlives_the_operator() {
    let crd = json(&format!("kubectl get {COLLECTOR_CRD}"));
    assert_eq!(crd["spec"]["conversion"], serde_json::json!({"strategy": "None"}));
    assert_eq!(crd["spec"]["versions"][0]["served"], false);
    assert_eq!(sh("kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations -o name"), "");
    until_sh(&format!(
        "test -z \"$({SYSTEM} get pods,services,secrets,configmaps -l app.kubernetes.io/name=binnacle -o name)\""
    ));
}

#[test]
fn resources_survive_an_uninstall_and_stay_deletable() {
    reset();
    install("");
    create_resources();
    assert!(json(OLD_VERSION)["spec"]["config"].is_string());
    apply(&collector("shop", "adopted", "mode: sidecar"));
    sh(&format!(
        r#"kubectl -n shop patch otelcol adopted --type merge -p '{{"metadata": {{"finalizers": ["{FINALIZER}"]}}}}'"#
    ));
    assert!(sh("binnacle detach").contains("would remove the finalizer of collector shop/adopted"));
    sh(QUICK_CHECK);

    uninstall();
    assert_nothing_outlives_the_operator();
    sh("kubectl -n shop delete otelcol adopted --timeout=20s");
    let before = resources();
    install("");
    assert_eq!(resources(), before);
    assert!(until_sh(&format!("{OLD_VERSION} -o jsonpath={{.spec.config}}")).starts_with("receivers:"));
    uninstall();
    sh("kubectl delete ns shop --timeout=90s");
}

#[test]
fn the_plain_manifest_works_and_cannot_delete_resources_by_a_slip() {
    reset();
    sh("kubectl delete ns binnacle-system; kubectl apply --server-side -f $BINNACLE_DIST/install.yaml");
    assert!(until_sh("binnacle check").contains("preload: the only node, node, ran localhost/binnacle:"));
    create_resources();
    let before = resources();

    let slip = try_sh("kubectl delete -f $BINNACLE_DIST/install.yaml", "");
    assert!(slip.errors.contains("binnacle detach"), "{slip:?}");
    sh("binnacle detach --yes");
    assert_nothing_outlives_the_operator();
    assert_eq!(resources(), before);

    // Client-side, the schemas must fit in an annotation.
    sh("kubectl apply -f $BINNACLE_DIST/install.yaml");
    until_sh(QUICK_CHECK);
    sh(
        "binnacle detach --yes; kubectl delete -f $BINNACLE_DIST/install.yaml -l '!binnacle.dev/keep' --ignore-not-found",
    );
    assert_nothing_outlives_the_operator();
    assert_eq!(resources(), before);
}

#[test]
fn a_scoped_installation_with_its_own_certificate_reaches_no_further() {
    reset();
    namespaces("shop other", "baseline");
    let Identity { certificate, key } = Identity::self_signed(&["binnacle-webhook.binnacle-system.svc"]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let [certificate, key] = [("tls.crt", certificate), ("tls.key", key)].map(|(name, text)| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    });
    sh(&format!("{SYSTEM} create secret tls own --cert {certificate} --key {key}"));
    install(&format!(
        r#"--set 'watchNamespaces={{shop}}' --set certificate.source=secret,certificate.secretName=own --set-file certificate.caBundle={certificate} \
           --set-json 'autoAnnotation={{"java": {{"namespaces": ["shop"]}}}}' --set-json 'settings={{"labels-filter": ["x$", "$(y)"]}}'"#
    ));
    apply(&(instrumentation("binnacle-system", "main", "http://localhost:4318") + &collector("shop", "main", "")));
    let asks = "I/inject-java: binnacle-system/main";
    apply(&(sleeper("shop", "app", asks) + &sleeper("other", "app", asks)));
    until_sh("kubectl -n shop get deployment main-collector");
    ["shop", "other"].into_iter().for_each(await_deployments);
    let is_injected = |namespace| {
        json(&format!("kubectl -n {namespace} get pods -l app=app"))["items"][0]["spec"]["initContainers"].is_array()
    };
    assert_eq!(["shop", "other"].map(is_injected), [true, false]);
    assert!(json(OLD_VERSION)["spec"]["config"].is_string());
    until_sh("kubectl get ns shop -o yaml | grep inject-java");
    assert!(sh(&format!("{SYSTEM} get configmap binnacle-settings -o yaml")).contains(r#""$(y)""#));
    assert!(try_sh("kubectl apply -f -", &collector("other", "main", "")).errors.contains("outside binnacle's scope"));

    for denied in [
        "list pods -n other",
        "get configmaps -n other",
        "create deployments -n binnacle-system",
        "get secrets -n shop",
        "get secrets/own -n binnacle-system",
        "patch ns/other",
    ] {
        let answer =
            try_sh(&format!("kubectl auth can-i {denied} --as system:serviceaccount:binnacle-system:binnacle"), "");
        assert_eq!(answer.out.trim(), "no", "{denied}");
    }
    let log = sh(&format!("{SYSTEM} logs -l app.kubernetes.io/component=operator --tail -1"));
    assert!(!log.contains("orbidden"), "{log}");

    // A watched namespace that is deleted takes its Role along, and must stop neither a restart nor the uninstall.
    sh(&format!(
        "kubectl delete ns shop; {SYSTEM} rollout restart deployment/binnacle; {SYSTEM} rollout status deployment/binnacle --timeout=60s"
    ));
    uninstall();
    assert_nothing_outlives_the_operator();
}

//! `binnacle migrate check`. The other operators cannot be installed in CI, so binnacle makes the objects, which the
//! operator cases show to be the same, and a Deployment with no replicas holds the other's command line.

use serde_json::json;

use crate::cluster::*;

fn predecessor(image: &str, args: &str) -> String {
    format!(
        "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: old, namespace: default}}, spec: {{replicas: 0,
            selector: {{matchLabels: {{app: old}}}}, template: {{metadata: {{labels: {{app: old}}}}, spec: {{
            volumes: [{{name: config, configMap: {{name: old}}}}],
            containers: [{{name: manager, image: 'registry.example/{image}:1', args: [--config-file=/etc/old/config.yaml, {args}],
                env: [{{name: WATCH_NAMESPACE, value: shop}}], volumeMounts: [{{name: config, mountPath: /etc/old}}]}}]}}}}}}}}
---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: old, namespace: default}}, data: {{config.yaml: 'enable-go-auto-instrumentation: true'}}}}\n"
    )
}

#[test]
fn a_cluster_that_can_be_taken_over_passes_and_each_difference_is_named() {
    reset();
    // The other operators have no preload library.
    install("--set preload.enabled=false");
    namespaces("shop", "baseline");
    let modes = ["deployment", "daemonset", "statefulset", "sidecar"];
    apply(&modes.map(|mode| collector("shop", mode, &format!("mode: {mode}"))).concat());
    apply(&instrumentation("shop", "main", "http://localhost:4318"));
    apply(
        &(sleeper("shop", "java", "I/inject-java: 'true'")
            + &sleeper("shop", "beside", "sidecar.opentelemetry.io/inject: sidecar")),
    );
    until_sh(
        "kubectl -n shop get deployment/deployment-collector daemonset/daemonset-collector statefulset/statefulset-collector",
    );
    await_deployments("shop");
    uninstall();
    apply(&predecessor("opentelemetry-operator", "--enable-leader-election, --labels-filter, ^argo"));

    let versions =
        || sh("kubectl get -A crd,otelcol,otelinst,configmaps -o jsonpath='{.items[*].metadata.resourceVersion}'");
    let before = versions();
    let healthy = report("migrate check");
    assert_eq!(versions(), before);
    assert_eq!(findings(&healthy, "fault"), [""; 0]);
    assert_has(&findings(&healthy, "ok"), "all 3 workloads would be adopted");
    assert_has(&findings(&healthy, "ok"), "all 2 instrumented workloads");
    let settings = json!({"enable-go-instrumentation": true, "labels-filter": ["^argo"]});
    assert_eq!(healthy["values"], json!({"watchNamespaces": ["shop"], "settings": settings}));
    sh("values=$(mktemp); binnacle migrate check --values-file $values; helm template binnacle $CHART -f $values");

    apply(&predecessor("opentelemetry-operator", "--pprof-addr=:6060, --brand-new"));
    apply(&sleeper("shop", "lost", "I/inject-python: absent"));
    sh(&format!(
        r#"kubectl -n shop set env daemonset/daemonset-collector OLD_DEFAULT=1
           kubectl -n shop patch otelcol sidecar --type merge -p '{{"spec": {{"config": {{"exporters": {{"debug": {{"verbosity": "$(LEVEL)"}}}}}}}}}}'
           kubectl -n shop patch otelinst main --type merge -p '{{"spec": {{"propagators": ["b3"]}}}}'
           kubectl patch crd instrumentations.opentelemetry.io --type json \
             -p '[{{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/php", "value": {{"type": "string"}}}}]'
           kubectl label crd --all app.kubernetes.io/name-
           kubectl patch {COLLECTOR_CRD} --subresource status --type merge -p '{{"status": {{"storedVersions": ["v1alpha1", "v1beta1"]}}}}'"#
    ));
    until_sh(r#"kubectl -n shop patch otelinst main --type merge -p '{"spec": {"php": "on"}}' -o yaml | grep 'php:'"#);
    sh(
        r#"kubectl -n default patch deployment old --type json -p '[{"op": "add", "path": "/spec/template/spec/containers/0/env/-",
        "value": {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}}]'"#,
    );
    let planted = report("migrate check");
    assert_has(&findings(&planted, "warning"), "its variable NODE, which the kubelet fills in");
    for part in [
        "--pprof-addr is not supported",
        "--brand-new is not a flag",
        "may still be stored as v1alpha1",
        "Instrumentation shop/main: spec.php",
        "OpenTelemetryCollector shop/sidecar has $$ or $(VAR)",
        "DaemonSet shop/daemonset-collector would restart, for template.spec.containers[otc-container].env",
        "Deployment shop/java would differ at its next restart: OTEL_PROPAGATORS in app",
        "Deployment shop/lost would be refused",
    ] {
        assert_has(&findings(&planted, "fault"), part);
    }
    assert_has(&findings(&planted, "warning"), "owns the CRDs");

    apply(&predecessor(
        "cloudwatch-agent-operator",
        r#"'--auto-monitor-config={"monitorAllServices": true}', --agent-image=a"#,
    ));
    apply("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: amazoncloudwatchagents.cloudwatch.aws.amazon.com},
        spec: {group: cloudwatch.aws.amazon.com, scope: Namespaced, names: {kind: AmazonCloudWatchAgent, plural: amazoncloudwatchagents},
        versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}");
    until_sh(
        "kubectl apply -f - <<<'{\"apiVersion\": \"cloudwatch.aws.amazon.com/v1alpha1\", \"kind\": \"AmazonCloudWatchAgent\", \"metadata\": {\"name\": \"agent\"}}'",
    );
    let cloudwatch = report("migrate check");
    assert_has(&findings(&cloudwatch, "fault"), "does not act on AmazonCloudWatchAgent default/agent");
    assert_eq!(cloudwatch["values"]["autoMonitor"]["monitorAllServices"], true);
    assert!(cloudwatch["values"]["watchNamespaces"].is_null(), "it ignores a single namespace");
    sh_with("helm template binnacle $CHART -f -", &cloudwatch["values"].to_string());
}

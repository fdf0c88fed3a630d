//! `binnacle check` names each planted fault.

use std::time::{Duration, SystemTime};

use binnacle_daemon::tls::Identity;

use crate::cluster::*;

fn faults() -> Vec<String> {
    findings(&report("check --no-pull"), "fault")
}

fn assert_found(part: &str) {
    until(|| {
        let faults = faults();
        if faults.iter().any(|fault| fault.contains(part)) {
            Ok(())
        } else {
            Err(format!("{part:?} is not in {faults:#?}"))
        }
    });
}

fn rival(name: &str, group: &str, namespace: &str) -> String {
    let webhook = |name: &str, group: &str, resource: &str| {
        format!(
            "{{name: {name}.kb.io, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Ignore,
              clientConfig: {{service: {{namespace: default, name: absent, path: /mutate-v1-pod}}}},
              namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {namespace}}}}},
              rules: [{{apiGroups: ['{group}'], apiVersions: [v1], resources: [{resource}], operations: [CREATE]}}]}}"
        )
    };
    format!(
        "---\n{{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {{name: {name}}}, webhooks: [{}, {}]}}\n",
        webhook("mpod", "", "pods"),
        webhook("own", group, "things")
    )
}

/// `check` takes the image from the published settings, so changing it there spares a rollout for each.
fn assert_the_preload_image_is_really_tried() {
    let ours = concat!("localhost/binnacle:", env!("CARGO_PKG_VERSION"));
    let publish = |old: &str, new: &str| {
        sh(&format!("{SYSTEM} get configmap binnacle-settings -o json | sed 's|{old}|{new}|' | kubectl replace -f -"));
    };
    // Nothing listens on that port, so the node's copy is all there is.
    let cached = "localhost:1/binnacle:copy";
    sh(&format!("ctr -n k8s.io images tag --force {ours} {cached}"));
    namespaces("strict", "restricted");
    for (image, level, finding) in [
        ("localhost/absent:1", "fault", "preload: node node cannot pull localhost/absent:1 for a pod in default: "),
        ("localhost/otelcol:test", "fault", "preload: node node cannot run localhost/otelcol:test"),
        (cached, "warning", "preload: node node has a copy, but cannot pull"),
    ] {
        publish(ours, image);
        assert_has(&findings(&report("check"), level), finding);
        publish(image, ours);
    }

    sh("kubectl cordon node");
    let cordoned = report("check -n strict");
    sh("kubectl uncordon node");
    assert_has(&findings(&cordoned, "warning"), "was not tried: 0/1 nodes are available");
    assert_has(&findings(&report("check -n strict"), "ok"), "for a pod in strict");

    apply(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: no-delete},
        rules: [{apiGroups: ['*'], resources: ['*'], verbs: [get, list, create]}]}",
    );
    sh("kubectl create clusterrolebinding no-delete --clusterrole no-delete --user no-delete");
    assert_has(&findings(&report("check --as no-delete"), "warning"), "cannot delete resource \"pods\"");
    assert_eq!(sh("kubectl get pods -A -l app.kubernetes.io/component=check -o name"), "");
}

#[test]
fn a_healthy_installation_passes_and_each_fault_is_named() {
    reset();
    assert_found("the CRD instrumentations.opentelemetry.io is missing");
    assert_found("no MutatingWebhookConfiguration is binnacle's");
    install("--set rbac.collectorRoles=true");
    let healthy = report("check");
    assert_eq!((findings(&healthy, "ok").len(), findings(&healthy, "warning")), (9, vec![]), "{healthy}");
    assert_the_preload_image_is_really_tried();
    for secret in ["secrets/other -n binnacle-system", "secrets -n default"] {
        let answer =
            try_sh(&format!("kubectl auth can-i get {secret} --as system:serviceaccount:binnacle-system:binnacle"), "");
        assert_eq!(answer.out.trim(), "no");
    }
    assert!(try_sh("kubectl binnacle --as nobody check", "").errors.contains(r#"User "nobody" cannot list"#));

    // The running operator mends a wiped bundle by itself.
    let wipe = r#"kubectl patch mutatingwebhookconfiguration binnacle --type json -p '[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]'"#;
    sh(wipe);
    until_sh(QUICK_CHECK);

    apply(&(rival("balancer", "elbv2.k8s.aws", "default") + &rival("elsewhere", "opentelemetry.io", "absent")));
    assert_eq!(faults(), [""; 0]);
    apply(&(rival("old", "opentelemetry.io", "default") + &rival("aws", "cloudwatch.aws.amazon.com", "kube-public")));
    assert_found("the OpenTelemetry Operator (MutatingWebhookConfiguration old) also injects pods in default");
    assert_found("the CloudWatch agent operator (MutatingWebhookConfiguration aws) also injects pods in kube-public");

    // Without its rights, it can no longer mend what follows.
    sh(&format!("kubectl delete clusterrolebinding binnacle; {SYSTEM} delete rolebinding binnacle"));
    assert_found("create events; get, list, watch limitranges");
    assert_found("may not, in namespace binnacle-system: ");
    for (host, end, fault) in [
        ("binnacle-webhook.binnacle-system.svc", SystemTime::now() - Duration::from_secs(60), "it has expired"),
        (
            "other.svc",
            SystemTime::now() + Duration::from_secs(3600),
            "it is not for binnacle-webhook.binnacle-system.svc",
        ),
        (
            "binnacle-webhook.binnacle-system.svc",
            SystemTime::now() + Duration::from_secs(3600),
            "does not vouch for it",
        ),
    ] {
        let Identity { certificate, key } = Identity::self_signed_until(host, end).unwrap();
        let patch = serde_json::json!({"stringData": {"tls.crt": certificate, "tls.key": key}});
        sh(&format!("{SYSTEM} patch secret binnacle-webhook-tls -p '{patch}'"));
        assert_found(fault);
    }
    // The third webhook is that of Instrumentations. It fails closed, which is how `check` learns the cause.
    sh(&format!("{wipe}; {}", wipe.replace("/0/", "/2/")));
    assert_found("a webhook has no CA bundle");
    assert_found("came back untouched: Internal error occurred: failed calling webhook");
    sh(&format!(
        r#"kubectl annotate {COLLECTOR_CRD} cert-manager.io/inject-ca-from=old/cert
           kubectl patch {COLLECTOR_CRD} --type json -p '[{{"op": "replace", "path": "/spec/conversion/webhook/clientConfig/service/name", "value": "old"}}]'
           kubectl patch crd opampbridges.opentelemetry.io --type json -p '[{{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/headers"}}]'
           kubectl delete crd/targetallocators.opentelemetry.io validatingwebhookconfiguration/binnacle"#
    ));
    let faults = faults();
    for part in [
        "cert-manager is asked to write",
        "is converted by Service binnacle-system/old",
        "opampbridges.opentelemetry.io lacks fields",
        "targetallocators.opentelemetry.io is missing",
        "ValidatingWebhookConfiguration binnacle is missing",
    ] {
        assert_has(&faults, part);
    }
}

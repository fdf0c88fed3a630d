//! `binnacle check` names each planted fault.

use std::time::{Duration, SystemTime};

use binnacle_daemon::tls::Identity;

use crate::cluster::*;

fn faults() -> Vec<String> {
    findings(&report("check"), "fault")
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

#[test]
fn a_healthy_installation_passes_and_each_fault_is_named() {
    reset();
    assert_found("the CRD instrumentations.opentelemetry.io is missing");
    assert_found("no MutatingWebhookConfiguration is binnacle's");
    install("--set rbac.collectorRoles=true");
    let healthy = report("check");
    assert_eq!((findings(&healthy, "ok").len(), findings(&healthy, "warning")), (7, vec![]), "{healthy}");
    for secret in ["secrets/other -n binnacle-system", "secrets -n default"] {
        let answer =
            try_sh(&format!("kubectl auth can-i get {secret} --as system:serviceaccount:binnacle-system:binnacle"), "");
        assert_eq!(answer.out.trim(), "no");
    }
    assert!(try_sh("kubectl binnacle --as nobody check", "").errors.contains(r#"User "nobody" cannot list"#));

    // The running operator mends a wiped bundle by itself.
    let wipe = r#"kubectl patch mutatingwebhookconfiguration binnacle --type json -p '[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]'"#;
    sh(wipe);
    until_sh("binnacle check");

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
    sh(&format!("{wipe}; {}", wipe.replace("/0/", "/1/")));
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

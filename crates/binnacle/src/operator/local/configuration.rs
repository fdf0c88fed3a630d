//! The webhook configurations of a local installation.

use binnacle_api::crds::{GROUP, Kind};
use binnacle_plan::Settings;
use binnacle_plan::annotate::Rules;
use binnacle_plan::pod::facts;
use serde_json::{Value, json};

use super::endpoint::Endpoint;
use crate::cluster::reviewer::REVIEWS;
use crate::operator::webhooks::Phase;
use crate::well_known::{
    NAMESPACE_LABEL, NAMESPACE_PATH, POD_PATH, POLICY_PATH, REVIEW_PATH, WORKLOAD_PATH, fact_resource,
};

/// The name of both configurations.
pub const NAME: &str = "binnacle-local";
/// The label of the ConfigMap whose dry run calls the probe webhooks.
pub const PROBE_LABEL: &str = "binnacle.dev/probe";

/// What sets one webhook apart from the others.
struct Webhook<'a> {
    name: &'a str,
    path: &'a str,
    group: &'a str,
    version: &'a str,
    plural: &'a str,
    operations: &'a [&'a str],
    failure_policy: &'a str,
}

impl<'a> Webhook<'a> {
    /// A webhook for all writes of a core resource, which go through if it fails.
    fn core(plural: &'a str, path: &'a str) -> Self {
        let operations = &["CREATE", "UPDATE"];
        Self { name: plural, path, group: "", version: "v1", plural, operations, failure_policy: "Ignore" }
    }

    fn to_json(&self, endpoint: &Endpoint) -> Value {
        json!({
            "name": format!("{}.binnacle.dev", self.name),
            "admissionReviewVersions": ["v1"],
            "clientConfig": endpoint.client(self.path),
            "rules": [{
                "apiGroups": [self.group],
                "apiVersions": [self.version],
                "resources": [self.plural],
                "operations": self.operations,
            }],
            "failurePolicy": self.failure_policy,
            "sideEffects": "NoneOnDryRun",
            "timeoutSeconds": 5,
        })
    }
}

/// The mutating or the validating configuration, with a webhook for each of `kinds`.
pub fn build(phase: Phase, kinds: &[Kind], settings: &Settings, endpoint: &Endpoint) -> Value {
    let (configuration_kind, mut webhooks) = match phase {
        Phase::Mutate => ("MutatingWebhookConfiguration", injection_webhooks(settings, endpoint)),
        Phase::Validate => ("ValidatingWebhookConfiguration", Vec::new()),
    };
    webhooks.extend(kinds.iter().map(|kind| resource_webhook(phase, *kind, endpoint)));
    webhooks.push(probe_webhook(phase, endpoint));
    webhooks.push(match phase {
        Phase::Mutate => review_webhook(endpoint),
        Phase::Validate => policy_webhook(endpoint),
    });
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": configuration_kind,
        "metadata": {"name": NAME, "labels": {
            "app.kubernetes.io/name": "binnacle",
            NAMESPACE_LABEL: settings.scope.operator_namespace(),
        }},
        "webhooks": webhooks,
    })
}

/// The webhooks for pods and for auto-annotation, which keep to the scope.
fn injection_webhooks(settings: &Settings, endpoint: &Endpoint) -> Vec<Value> {
    let mut pods = Webhook { operations: &["CREATE"], ..Webhook::core("pods", POD_PATH) }.to_json(endpoint);
    // A policy engine that runs after this webhook may add the annotation.
    pods["reinvocationPolicy"] = "IfNeeded".into();
    let mut webhooks = vec![pods];
    if Rules::of(settings).is_some() {
        webhooks.push(Webhook::core("namespaces", NAMESPACE_PATH).to_json(endpoint));
        for plural in ["deployments", "daemonsets", "statefulsets"] {
            webhooks.push(Webhook { group: "apps", ..Webhook::core(plural, WORKLOAD_PATH) }.to_json(endpoint));
        }
    }
    if let Some(names) = settings.scope.watched() {
        let in_scope = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": names});
        for webhook in &mut webhooks {
            webhook["namespaceSelector"] = json!({"matchExpressions": [in_scope]});
        }
    }
    webhooks
}

fn resource_webhook(phase: Phase, kind: Kind, endpoint: &Endpoint) -> Value {
    let path = phase.resource_path(kind);
    let webhook = Webhook {
        group: GROUP,
        version: kind.version(),
        failure_policy: "Fail",
        ..Webhook::core(kind.plural(), &path)
    };
    webhook.to_json(endpoint)
}

/// It covers every namespace and fails closed, so that no review is ever stored.
fn review_webhook(endpoint: &Endpoint) -> Value {
    let webhook = Webhook {
        group: REVIEWS.group(),
        version: "v1alpha1",
        operations: &["CREATE"],
        failure_policy: "Fail",
        ..Webhook::core(REVIEWS.plural, REVIEW_PATH)
    };
    let mut webhook = webhook.to_json(endpoint);
    // A review may wait for its turn.
    webhook["timeoutSeconds"] = 10.into();
    webhook
}

/// It only warns, so a policy can be written while the operator is down.
fn policy_webhook(endpoint: &Endpoint) -> Value {
    let policies = fact_resource(facts::Kind::Policy);
    Webhook { group: policies.group(), version: "v1alpha1", ..Webhook::core(policies.plural, POLICY_PATH) }
        .to_json(endpoint)
}

fn probe_webhook(phase: Phase, endpoint: &Endpoint) -> Value {
    let path = phase.probe_path();
    let mut probe =
        Webhook { name: "probe", operations: &["CREATE"], ..Webhook::core("configmaps", &path) }.to_json(endpoint);
    probe["objectSelector"] = json!({"matchLabels": {PROBE_LABEL: "true"}});
    probe
}

#[cfg(test)]
mod tests {
    use binnacle_api::json::Lenient;

    use super::*;
    use crate::options::tests::values;

    /// A line for each webhook: its path, its rule, its failure policy, and whether it keeps to the scope.
    fn summary(phase: Phase, line: &str) -> Vec<String> {
        let settings = values(line).settings(Settings::default()).unwrap();
        let endpoint = Endpoint::new("127.0.0.1:1".parse().unwrap(), "");
        let describe = |webhook: &Value| {
            let path = webhook["clientConfig"]["url"].text().strip_prefix("https://127.0.0.1:1").unwrap();
            let rule = ["apiGroups", "apiVersions", "resources", "operations"]
                .map(|field| Vec::from_iter(webhook["rules"][0][field].texts()).join("+"));
            let scoped = if webhook["namespaceSelector"].is_null() { "" } else { " scoped" };
            format!("{path} {} {}{scoped}", rule.join("/"), webhook["failurePolicy"].text())
        };
        build(phase, &[Kind::Instrumentation], &settings, &endpoint)["webhooks"].items().iter().map(describe).collect()
    }

    #[test]
    fn only_the_custom_resources_webhooks_block_writes_and_only_injection_keeps_to_the_scope() {
        let line = "--watch-namespace=shop --auto-annotation-config={}";
        let mutating = [
            "/mutate-v1-pod /v1/pods/CREATE Ignore scoped",
            "/mutate-v1-namespace /v1/namespaces/CREATE+UPDATE Ignore scoped",
            "/mutate-v1-workload apps/v1/deployments/CREATE+UPDATE Ignore scoped",
            "/mutate-v1-workload apps/v1/daemonsets/CREATE+UPDATE Ignore scoped",
            "/mutate-v1-workload apps/v1/statefulsets/CREATE+UPDATE Ignore scoped",
            "/mutate-opentelemetry-io-v1alpha1-instrumentation opentelemetry.io/v1alpha1/instrumentations/CREATE+UPDATE Fail",
            "/probe/mutate /v1/configmaps/CREATE Ignore",
            "/mutate-binnacle-dev-v1alpha1-instrumentationreview binnacle.dev/v1alpha1/instrumentationreviews/CREATE Fail",
        ];
        assert_eq!(summary(Phase::Mutate, line), mutating);
        assert_eq!(
            summary(Phase::Mutate, ""),
            ["/mutate-v1-pod /v1/pods/CREATE Ignore", mutating[5], mutating[6], mutating[7]]
        );
        let policies = "/validate-binnacle-dev-v1alpha1-instrumentationpolicy \
            binnacle.dev/v1alpha1/instrumentationpolicies/CREATE+UPDATE Ignore";
        let validating = [mutating[5], mutating[6], policies].map(|webhook| webhook.replace("mutate", "validate"));
        assert_eq!(summary(Phase::Validate, line), validating);
    }
}

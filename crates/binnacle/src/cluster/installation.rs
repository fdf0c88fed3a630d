//! Finds the operators that inject pods in a cluster, binnacle among them, through their webhook configurations.

pub mod conversion;
pub mod scope_condition;

use std::collections::BTreeSet;

use anyhow::ensure;
use binnacle_api::crds::GROUP;
use binnacle_api::json::{self, Lenient};
use binnacle_api::policy::Labels;
use binnacle_api::{Scope, review};
use binnacle_daemon::api::{self, Api};
use serde_json::Value;

use crate::well_known::{AGENT_NAMESPACE_LABEL, DEPLOYMENTS, MUTATING_WEBHOOKS, NAMESPACE_LABEL, POD_PATH, SERVICES};

/// The API group of the CloudWatch agent operator's resources.
const CLOUDWATCH_GROUP: &str = "cloudwatch.aws.amazon.com";

/// Which operator an injector is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maker {
    /// binnacle itself.
    Binnacle,
    /// The OpenTelemetry Operator.
    OpenTelemetry,
    /// The CloudWatch agent operator.
    CloudWatch,
}

impl Maker {
    /// Whose a MutatingWebhookConfiguration is.
    ///
    /// Many operators serve the same path for pods, so the maker is told by the resources that it admits.
    fn of(configuration: &Value) -> Option<Self> {
        let metadata = &configuration["metadata"];
        let admits = |group| configuration["webhooks"].items().iter().any(|each| has_rule(each, "apiGroups", group));
        if metadata["labels"][NAMESPACE_LABEL].is_string() {
            Some(Self::Binnacle)
        } else if admits(CLOUDWATCH_GROUP) {
            Some(Self::CloudWatch)
        } else if admits(GROUP) || metadata["name"].text().contains("opentelemetry-operator") {
            Some(Self::OpenTelemetry)
        } else {
            None
        }
    }
}

impl std::fmt::Display for Maker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Binnacle => "binnacle",
            Self::OpenTelemetry => "the OpenTelemetry Operator",
            Self::CloudWatch => "the CloudWatch agent operator",
        })
    }
}

/// An installed operator that injects pods.
pub struct InstalledOperator {
    /// Which operator it is.
    pub maker: Maker,
    /// Its MutatingWebhookConfiguration.
    pub configuration: Value,
}

impl InstalledOperator {
    /// Lists the cluster's injectors.
    pub async fn all(api: &Api) -> Result<Vec<Self>, api::Error> {
        Self::list(api, "").await
    }

    /// Lists the injectors whose configurations match a label selector.
    async fn list(api: &Api, labels: &str) -> Result<Vec<Self>, api::Error> {
        let configurations = api.list(&MUTATING_WEBHOOKS.path("", ""), labels).await?;
        Ok(configurations.into_iter().filter_map(Self::of).collect())
    }

    /// The injector that a MutatingWebhookConfiguration belongs to, if any.
    pub fn of(configuration: Value) -> Option<Self> {
        let maker = Maker::of(&configuration)?;
        let injector = Self { maker, configuration };
        // binnacle's counts even without its pod webhook, so that `binnacle check` can report that.
        let counts = maker == Maker::Binnacle || !injector.pod_webhook().is_null();
        counts.then_some(injector)
    }

    /// Takes binnacle's injector out of a list: the only one, or the one in a namespace.
    pub fn ours(all: &mut Vec<Self>, namespace: Option<&str>) -> anyhow::Result<Option<Self>> {
        let is_match =
            |each: &Self| each.maker == Maker::Binnacle && namespace.is_none_or(|name| each.namespace() == name);
        let namespaces: BTreeSet<&str> = all.iter().filter(|each| is_match(each)).map(Self::namespace).collect();
        ensure!(
            namespaces.len() < 2,
            "binnacle is installed in {}; choose one with --operator-namespace",
            Vec::from_iter(namespaces).join(" and ")
        );
        let Some(index) = all.iter().position(is_match) else { return Ok(None) };
        Ok(Some(all.remove(index)))
    }

    /// The name of its configuration.
    pub fn name(&self) -> &str {
        self.configuration["metadata"]["name"].text()
    }

    /// The operator's namespace. Empty unless the operator is binnacle.
    pub fn namespace(&self) -> &str {
        self.label(NAMESPACE_LABEL).unwrap_or_default()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.configuration["metadata"]["labels"][key].as_str()
    }

    /// The webhook that injects pods. Null if there is none.
    pub fn pod_webhook(&self) -> &Value {
        self.configuration["webhooks"].items().iter().find(|webhook| is_pod_webhook(webhook)).unwrap_or(&Value::Null)
    }

    /// The webhook that answers InstrumentationReviews, if there is one.
    pub fn review_webhook(&self) -> Option<&Value> {
        self.configuration["webhooks"].items().iter().find(|webhook| has_rule(webhook, "resources", review::PLURAL))
    }

    /// The namespace and name of the pod webhook's Service. `None` for an operator that runs outside the cluster.
    pub fn service(&self) -> Option<(&str, &str)> {
        let service = &self.pod_webhook()["clientConfig"]["service"];
        service["namespace"].as_str().zip(service["name"].as_str())
    }

    /// Whether the API server sends it the pods of a Namespace.
    pub fn covers(&self, namespace: &Value) -> bool {
        let webhook = self.pod_webhook();
        !webhook.is_null()
            && selects(&webhook["namespaceSelector"], namespace)
            && scope_condition::admits(webhook, namespace["metadata"]["name"].text())
    }

    /// The Deployment behind its Service.
    pub async fn deployment(&self, api: &Api) -> Result<Option<Value>, api::Error> {
        let Some((namespace, name)) = self.service() else { return Ok(None) };
        let service = api.get(&SERVICES.path(namespace, name)).await?.unwrap_or_default();
        let selector = &service["spec"]["selector"];
        let is_selected = |deployment: &Value| {
            !selector.is_blank() && json::contains(&deployment["spec"]["template"]["metadata"]["labels"], selector)
        };
        let deployments = api.list(&DEPLOYMENTS.path(namespace, ""), "").await?;
        Ok(deployments.into_iter().find(is_selected))
    }
}

/// The namespaces in which binnacle runs.
pub struct Location {
    /// Where the operator and its published settings are.
    pub operator_namespace: String,
    /// Where the node agents are.
    pub agent_namespace: String,
}

impl Location {
    /// Finds the first installation, for a command that was told no namespace and must work for any user.
    pub async fn guess(api: &Api) -> Self {
        // Few users may list webhook configurations. For the others, the default namespace is the best guess.
        Self::of(&InstalledOperator::list(api, NAMESPACE_LABEL).await.unwrap_or_default())
    }

    fn of(injectors: &[InstalledOperator]) -> Self {
        let first_label = |key| injectors.iter().find_map(|injector| injector.label(key));
        let operator_namespace = first_label(NAMESPACE_LABEL).unwrap_or(Scope::DEFAULT_OPERATOR_NAMESPACE);
        let agent_namespace = first_label(AGENT_NAMESPACE_LABEL).unwrap_or(operator_namespace);
        Self { operator_namespace: operator_namespace.into(), agent_namespace: agent_namespace.into() }
    }
}

/// Whether an object's labels satisfy a LabelSelector. An absent one selects all.
pub fn selects(selector: &Value, object: &Value) -> bool {
    json::read::<Labels>(selector).unwrap_or_default().matches(|key| object["metadata"]["labels"][key].as_str())
}

fn is_pod_webhook(webhook: &Value) -> bool {
    let client = &webhook["clientConfig"];
    let has_pod_path = client["service"]["path"] == POD_PATH || client["url"].text().ends_with(POD_PATH);
    has_pod_path && has_rule(webhook, "resources", "pods")
}

/// Whether one of a webhook's rules lists a value in a field.
fn has_rule(webhook: &Value, field: &str, value: &str) -> bool {
    webhook["rules"].items().iter().any(|rule| rule[field].texts().any(|each| each == value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ours(labels: Value) -> InstalledOperator {
        InstalledOperator::of(json!({"metadata": {"labels": labels}})).unwrap()
    }

    #[test]
    fn an_injector_is_told_by_its_label_its_resources_or_its_name() {
        let pods = json!({"rules": [{"resources": ["pods"]}], "clientConfig": {"service": {"path": POD_PATH}}});
        let admitting = |group: &str| json!({"rules": [{"apiGroups": [group]}]});
        for (metadata, webhooks, expected) in [
            (json!({"labels": {NAMESPACE_LABEL: "a"}}), json!([]), Some(Maker::Binnacle)),
            (json!({}), json!([pods, admitting(GROUP)]), Some(Maker::OpenTelemetry)),
            (json!({"name": "my-opentelemetry-operator"}), json!([pods]), Some(Maker::OpenTelemetry)),
            (json!({}), json!([pods, admitting(GROUP), admitting(CLOUDWATCH_GROUP)]), Some(Maker::CloudWatch)),
            (json!({}), json!([admitting(GROUP)]), None),
            (json!({"name": "mesh"}), json!([pods]), None),
        ] {
            let configuration = json!({"metadata": metadata, "webhooks": webhooks});
            assert_eq!(
                InstalledOperator::of(configuration.clone()).map(|found| found.maker),
                expected,
                "{configuration}"
            );
        }
    }

    #[test]
    fn of_several_installations_one_must_be_named() {
        let mut all = vec![ours(json!({NAMESPACE_LABEL: "a"})), ours(json!({NAMESPACE_LABEL: "b"}))];
        let error = InstalledOperator::ours(&mut all, None).err().unwrap();
        assert_eq!(error.to_string(), "binnacle is installed in a and b; choose one with --operator-namespace");
        assert!(InstalledOperator::ours(&mut all, Some("c")).unwrap().is_none());
        assert_eq!(InstalledOperator::ours(&mut all, Some("b")).unwrap().unwrap().namespace(), "b");
        assert_eq!(InstalledOperator::ours(&mut all, None).unwrap().unwrap().namespace(), "a");
    }

    #[test]
    fn agents_are_with_the_operator_unless_a_label_says_otherwise() {
        for (injectors, expected) in [
            (vec![], ["binnacle-system", "binnacle-system"]),
            (vec![ours(json!({NAMESPACE_LABEL: "a"})), ours(json!({NAMESPACE_LABEL: "b"}))], ["a", "a"]),
            (vec![ours(json!({NAMESPACE_LABEL: "a", AGENT_NAMESPACE_LABEL: "nodes"}))], ["a", "nodes"]),
        ] {
            let location = Location::of(&injectors);
            assert_eq!([location.operator_namespace, location.agent_namespace], expected);
        }
    }
}

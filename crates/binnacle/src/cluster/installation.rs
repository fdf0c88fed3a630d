//! Finds the operators that inject pods in a cluster, binnacle among them, through their webhook configurations.

pub mod conversion;
pub mod scope_condition;

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use binnacle_api::crds::GROUP;
use binnacle_api::json::{self, Lenient};
use binnacle_api::policy::Labels;
use binnacle_daemon::api::{self, Api, Resource};
use serde_json::Value;

use crate::operator::webhooks::POD_PATH;

pub const CRDS: Resource<'_> = Resource("apiextensions.k8s.io/v1", "customresourcedefinitions");
pub const MUTATING_WEBHOOKS: Resource<'_> =
    Resource("admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations");
pub const VALIDATING_WEBHOOKS: Resource<'_> =
    Resource("admissionregistration.k8s.io/v1", "validatingwebhookconfigurations");
pub const SECRETS: Resource<'_> = Resource("v1", "secrets");
pub const SERVICES: Resource<'_> = Resource("v1", "services");
pub const DEPLOYMENTS: Resource<'_> = Resource("apps/v1", "deployments");
/// On the operator's MutatingWebhookConfiguration: where the operator, and so its published settings, are.
pub const NAMESPACE_LABEL: &str = "binnacle.dev/operator-namespace";
pub const SERVICE: &str = "binnacle-webhook";
/// The OpenTelemetry Operator's, so that in one namespace the two never reconcile at once.
pub const LEASE: &str = "9f7554c3.opentelemetry.io";
pub const CLOUDWATCH_GROUP: &str = "cloudwatch.aws.amazon.com";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Maker {
    Binnacle,
    OpenTelemetry,
    CloudWatch,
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

pub struct Injector {
    pub maker: Maker,
    /// Its MutatingWebhookConfiguration.
    pub configuration: Value,
}

/// A Secret's value or a CA bundle. What is not base64 text counts as empty.
pub fn decoded(field: &Value) -> String {
    STANDARD.decode(field.text()).ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default()
}

pub fn encoded(text: &str) -> Value {
    STANDARD.encode(text).into()
}

/// Whether an object's labels satisfy a LabelSelector. An absent one selects all.
pub fn selects(selector: &Value, object: &Value) -> bool {
    json::read::<Labels>(selector).unwrap_or_default().matches(|key| object["metadata"]["labels"][key].as_str())
}

fn has_rule(webhook: &Value, field: &str, value: &str) -> bool {
    webhook["rules"].items().iter().any(|rule| rule[field].texts().any(|each| each == value))
}

impl Injector {
    pub async fn all(api: &Api) -> Result<Vec<Self>, api::Error> {
        Ok(api.list(&MUTATING_WEBHOOKS.path("", ""), "").await?.into_iter().filter_map(Self::of).collect())
    }

    /// Takes binnacle's out of them: the only one, or the one in a namespace.
    pub fn ours(all: &mut Vec<Self>, namespace: Option<&str>) -> anyhow::Result<Option<Self>> {
        let is_asked =
            |each: &Self| each.maker == Maker::Binnacle && namespace.is_none_or(|name| each.namespace() == name);
        let places: BTreeSet<&str> = all.iter().filter(|each| is_asked(each)).map(Self::namespace).collect();
        anyhow::ensure!(
            places.len() < 2,
            "binnacle is installed in {}; choose one with --operator-namespace",
            Vec::from_iter(places).join(" and ")
        );
        Ok(all.iter().position(is_asked).map(|index| all.remove(index)))
    }

    /// Many operators serve the same path for pods, so the maker is told by the resources that it admits.
    pub fn of(configuration: Value) -> Option<Self> {
        let admits = |group| configuration["webhooks"].items().iter().any(|each| has_rule(each, "apiGroups", group));
        let maker = if configuration["metadata"]["labels"][NAMESPACE_LABEL].is_string() {
            Maker::Binnacle
        } else if admits(CLOUDWATCH_GROUP) {
            Maker::CloudWatch
        } else if admits(GROUP) || configuration["metadata"]["name"].text().contains("opentelemetry-operator") {
            Maker::OpenTelemetry
        } else {
            return None;
        };
        let injector = Self { maker, configuration };
        (maker == Maker::Binnacle || !injector.pod_webhook().is_null()).then_some(injector)
    }

    pub fn name(&self) -> &str {
        self.configuration["metadata"]["name"].text()
    }

    /// For binnacle's, the operator's namespace.
    pub fn namespace(&self) -> &str {
        self.configuration["metadata"]["labels"][NAMESPACE_LABEL].text()
    }

    /// Null if there is none.
    pub fn pod_webhook(&self) -> &Value {
        let is_for_pods = |webhook: &&Value| {
            let client = &webhook["clientConfig"];
            has_rule(webhook, "resources", "pods")
                && (client["service"]["path"] == POD_PATH || client["url"].text().ends_with(POD_PATH))
        };
        self.configuration["webhooks"].items().iter().find(is_for_pods).unwrap_or(&Value::Null)
    }

    /// The namespace and name. `None` for an operator that runs outside the cluster.
    pub fn service(&self) -> Option<(&str, &str)> {
        let service = &self.pod_webhook()["clientConfig"]["service"];
        service["namespace"].as_str().zip(service["name"].as_str())
    }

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
        let mut deployments = api.list(&DEPLOYMENTS.path(namespace, ""), "").await?.into_iter();
        Ok(deployments.find(|each| {
            !selector.is_blank() && json::contains(&each["spec"]["template"]["metadata"]["labels"], selector)
        }))
    }
}

//! The webhooks are registered for the scope, answer a dry run, and are alone on their pods.

use anyhow::Result;
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::{Language, keys};
use binnacle_daemon::api::Resource;
use serde_json::{Value, json};

use super::{REINSTALL, Subject, Topic};
use crate::cluster::installation::{Injector, Maker};

const MOST_NAMES: usize = 5;

fn name(object: &Value) -> &str {
    object["metadata"]["name"].text()
}

fn some_of(names: &[&str]) -> String {
    let more = names.len().saturating_sub(MOST_NAMES);
    names[..names.len() - more].join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// It meets restricted Pod Security and a quota. binnacle answers its annotation even with no Instrumentation.
fn probe_pod() -> Value {
    let amounts = json!({"cpu": "100m", "memory": "128Mi"});
    json!({
        "metadata": {"generateName": "binnacle-check-", "annotations": {Language::Sdk.inject_key(): "true"}},
        "spec": {
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [{
                "name": "check",
                "image": "never.invalid/pulled:0",
                "resources": {"requests": amounts, "limits": amounts},
                "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
            }],
        },
    })
}

impl Subject<'_> {
    fn in_scope(&self) -> impl Iterator<Item = &Value> {
        let contains = |namespace: &&Value| match &self.settings {
            Ok(settings) => settings.scope.contains(name(namespace)),
            Err(_) => self.ours.covers(namespace),
        };
        self.namespaces.iter().filter(contains)
    }

    pub(super) fn registration(&self, topic: &mut Topic) -> String {
        let (configuration, webhook) = (self.ours.name(), self.ours.pod_webhook());
        if self.validating.is_null() {
            topic.fault(
                format_args!("ValidatingWebhookConfiguration {configuration} is missing, so resources go unchecked"),
                REINSTALL,
            );
        }
        if webhook.is_null() {
            topic
                .fault(format_args!("MutatingWebhookConfiguration {configuration} has no webhook for pods"), REINSTALL);
            return String::new();
        }
        if webhook["failurePolicy"] != "Ignore" {
            topic.warn(
                "the pod webhook's failurePolicy is Fail, so no pod in scope can start while binnacle is down",
                "set it to Ignore",
            );
        }
        let unselected: Vec<&str> =
            self.in_scope().filter(|namespace| !self.ours.covers(namespace)).map(name).collect();
        if !unselected.is_empty() {
            topic.warn(
                format_args!("the pod webhook's selector leaves out {}, though in scope", some_of(&unselected)),
                "if that is not meant, set the scope through the value watchNamespaces alone",
            );
        }
        let scope = self.settings.as_ref().map_or("its selector".into(), |settings| settings.scope.to_string());
        format!("{configuration} is registered for {scope}")
    }

    pub(super) async fn dry_runs(&self, namespace: Option<&str>, topic: &mut Topic) -> Result<String> {
        let is_usable = |each: &&Value| self.ours.covers(each) && each["status"]["phase"] != "Terminating";
        let preferred = |name: &&str| (*name != self.ours.namespace(), *name != "default", name.starts_with("kube-"));
        let Some(namespace) = namespace.or_else(|| self.in_scope().filter(is_usable).map(name).min_by_key(preferred))
        else {
            topic.fault("no namespace is both in scope and selected", "create one of watchNamespaces");
            return Ok(String::new());
        };
        if !self.in_scope().any(|each| name(each) == namespace) {
            topic.fault(
                format_args!("namespace {namespace} does not exist or is outside the scope"),
                "name another with -n, or add it to watchNamespaces",
            );
            return Ok(String::new());
        }
        let dry_run = async |resource: Resource<'_>, object: Value| {
            self.api.create(&(resource.path(namespace, "") + "?dryRun=All"), &object).await
        };
        // The pod webhook's failures are ignored, and so hidden. This one's come back with their cause.
        let kind = Kind::Instrumentation;
        let resource = json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": {"generateName": "binnacle-check-"}, "spec": {}});
        let cause = dry_run(Resource(kind.api_version(), kind.plural()), resource).await.err();
        let cause = cause.filter(|error| error.cause.contains("failed calling webhook")).map(|error| error.cause);
        let remedy = "mend the faults above; if there are none, let the API server reach the operator's pods on their webhook port";
        match dry_run(Resource("v1", "pods"), probe_pod()).await {
            Err(error) => topic.fault(
                format_args!("a dry-run pod in {namespace} was refused: {}", error.cause),
                "name with -n a namespace in which you may create a pod",
            ),
            Ok(pod) if pod["metadata"]["annotations"][keys::STATUS].is_null() => {
                let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
                topic.fault(format_args!("a dry-run pod in {namespace} came back untouched{cause}"), remedy);
            }
            Ok(_) => cause
                .into_iter()
                .for_each(|cause| topic.fault(format_args!("a dry-run Instrumentation was refused: {cause}"), remedy)),
        }
        Ok(format!("a dry-run pod in {namespace} went through the webhook"))
    }

    pub(super) fn rivals(&self, injectors: &[Injector], topic: &mut Topic) -> String {
        for other in injectors {
            let shared: Vec<&str> =
                self.in_scope().filter(|each| self.ours.covers(each) && other.covers(each)).map(name).collect();
            if !shared.is_empty() {
                let remedy = match other.maker {
                    Maker::Binnacle => "give the two installations separate watchNamespaces",
                    _ => {
                        "stop that operator and delete its webhook configurations, or narrow its namespaceSelector; never delete its CRDs"
                    }
                };
                let (maker, name) = (other.maker, other.name());
                topic.fault(
                    format_args!(
                        "{maker} (MutatingWebhookConfiguration {name}) also injects pods in {}",
                        some_of(&shared)
                    ),
                    remedy,
                );
            }
        }
        "no other operator injects these pods".into()
    }
}

//! The API server reaches the webhooks, as dry runs show.

use binnacle_api::crds::Kind;
use binnacle_api::{Language, keys};
use binnacle_daemon::api::{self, Api, Resource};
use serde_json::{Value, json};

use super::installation::{Installation, name_of};
use super::pod;
use crate::commands::findings::Topic;
use crate::well_known::{PODS, custom_resource};

const UNREACHABLE_REMEDY: &str =
    "mend the faults above; if there are none, let the API server reach the operator's pods on their webhook port";

/// Checks the topic `admission`, in the namespace that the user gave or else in one that suits.
pub async fn check(api: &Api, installation: &Installation, namespace: Option<&str>, topic: &mut Topic) -> String {
    let Some(namespace) = namespace.or_else(|| choose_namespace(installation)) else {
        topic.fault("no namespace is both in scope and selected", "create one of watchNamespaces");
        return String::new();
    };
    if !installation.namespaces_in_scope().any(|each| name_of(each) == namespace) {
        topic.fault(
            format_args!("namespace {namespace} does not exist or is outside the scope"),
            "name another with -n, or add it to watchNamespaces",
        );
        return String::new();
    }
    let call_failure = webhook_call_failure(api, namespace).await;
    match dry_run(api, PODS, namespace, &probe_pod()).await {
        Err(error) => topic.fault(
            format_args!("a dry-run pod in {namespace} was refused: {}", error.cause),
            "name with -n a namespace in which you may create a pod",
        ),
        Ok(pod) if pod["metadata"]["annotations"][keys::STATUS].is_null() => {
            let cause = call_failure.map(|cause| format!(": {cause}")).unwrap_or_default();
            topic.fault(format_args!("a dry-run pod in {namespace} came back untouched{cause}"), UNREACHABLE_REMEDY);
        }
        Ok(_) => {
            if let Some(cause) = call_failure {
                topic.fault(format_args!("a dry-run Instrumentation was refused: {cause}"), UNREACHABLE_REMEDY);
            }
        }
    }
    format!("a dry-run pod in {namespace} went through the webhook")
}

/// A namespace whose pods the webhook should see. The operator's comes first, since it is known to take such a pod.
fn choose_namespace(installation: &Installation) -> Option<&str> {
    installation.injected_namespaces().into_iter().min_by_key(|&name| name != installation.injector.namespace())
}

/// Why the API server cannot call the operator, if it cannot.
///
/// The pod webhook's failures are ignored, and so hidden. Those of an Instrumentation's come back with their cause.
async fn webhook_call_failure(api: &Api, namespace: &str) -> Option<String> {
    let kind = Kind::Instrumentation;
    let object = json!({
        "apiVersion": kind.api_version(),
        "kind": kind.name(),
        "metadata": {"generateName": "binnacle-check-"},
        "spec": {},
    });
    match dry_run(api, custom_resource(kind), namespace, &object).await {
        Err(error) if error.cause.contains("failed calling webhook") => Some(error.cause),
        _ => None,
    }
}

async fn dry_run(api: &Api, resource: Resource<'_>, namespace: &str, object: &Value) -> Result<Value, api::Error> {
    api.dry_run().create(&resource.path(namespace, ""), object).await
}

/// A pod that asks for an injection. binnacle answers its annotation even with no Instrumentation.
fn probe_pod() -> Value {
    let mut probe = pod::restricted(vec![pod::container("check", "never.invalid/pulled:0")]);
    probe["metadata"]["annotations"] = json!({Language::Sdk.inject_key(): "true"});
    probe
}

//! The CA bundles in the webhook configurations, and in the relay's APIService.

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api, Resource};
use serde_json::{Value, json};

use super::names::Names;
use crate::cluster::encoding::{decode, encode};
use crate::cluster::installation::scope_condition;
use crate::well_known::{API_SERVICES, RELAY_API_SERVICE};

/// The bundle that a configuration has for this installation. Empty if it has none that can be read.
pub fn published(names: &Names, configuration: Option<&Value>) -> String {
    let Some(client) = names.first_client(configuration) else { return String::new() };
    decode(&client["caBundle"]).unwrap_or_else(|error| {
        tracing::warn!(name = names.configuration, %error, "the CA bundle cannot be read, and will be replaced");
        String::new()
    })
}

/// Gives this installation's webhooks a bundle, if their configuration exists. Returns it as it then is.
pub async fn update(
    api: &Api,
    names: &Names,
    resource: Resource<'_>,
    configuration: Option<Value>,
    bundle: &str,
) -> Result<Option<Value>> {
    let Some(configuration) = configuration else { return Ok(None) };
    let operations = patch(names, &configuration, bundle);
    if operations.is_empty() {
        return Ok(Some(configuration));
    }
    let updated = api.patch(&resource.path_of(&configuration), &operations.into()).await?;
    tracing::info!(resource = resource.plural, name = names.configuration, "brought the webhooks up to date");
    Ok(Some(updated))
}

/// Gives the relay's APIService a bundle, if it exists and calls this installation.
pub async fn update_api_service(api: &Api, names: &Names, bundle: &str) -> Result<(), api::Error> {
    let path = API_SERVICES.path("", RELAY_API_SERVICE);
    let Some(found) = api.get(&path).await? else { return Ok(()) };
    let bundle = encode(bundle);
    if found["spec"]["service"]["namespace"] == names.namespace && found["spec"]["caBundle"] != bundle {
        let version = &found["metadata"]["resourceVersion"];
        api.merge(&path, &json!({"metadata": {"resourceVersion": version}, "spec": {"caBundle": bundle}})).await?;
        tracing::info!(name = RELAY_API_SERVICE, "brought the APIService up to date");
    }
    Ok(())
}

/// The JSON Patch that sets the bundles and removes leftover selectors. Empty if the configuration is up to date.
fn patch(names: &Names, configuration: &Value, bundle: &str) -> Vec<Value> {
    let bundle = encode(bundle);
    let set = |path: &str, value: &Value| json!({"op": "add", "path": path, "value": value});
    let ours = configuration["webhooks"].items().iter().enumerate().filter(|(_, webhook)| names.is_called_by(webhook));
    let mut operations = Vec::new();
    for (index, webhook) in ours.clone() {
        if webhook["clientConfig"]["caBundle"] != bundle {
            operations.push(set(&format!("/webhooks/{index}/clientConfig/caBundle"), &bundle));
        }
    }
    for (index, webhook) in ours {
        if let Some(pointer) = scope_condition::leftover_selector(webhook) {
            operations.push(json!({"op": "remove", "path": format!("/webhooks/{index}{pointer}")}));
        }
    }
    if !operations.is_empty() {
        operations.push(set("/metadata/resourceVersion", &configuration["metadata"]["resourceVersion"]));
    }
    operations
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_installations_outdated_bundles_are_written_and_against_the_version_read() {
        let webhook = |namespace: &str, bundle: &str| json!({"clientConfig": {"service": {"namespace": namespace, "name": "webhook"}, "caBundle": encode(bundle)}});
        let configuration = |webhooks: &[Value]| json!({"metadata": {"resourceVersion": "7"}, "webhooks": webhooks});
        let names = Names::example();
        let webhooks = [webhook("other", "theirs"), webhook("system", "new"), webhook("system", "old")];

        assert_eq!(published(&names, Some(&configuration(&webhooks))), "new");
        assert!(patch(&names, &configuration(&webhooks[..2]), "new").is_empty());
        let expected = [
            json!({"op": "add", "path": "/webhooks/2/clientConfig/caBundle", "value": encode("new")}),
            json!({"op": "add", "path": "/metadata/resourceVersion", "value": "7"}),
        ];
        assert_eq!(patch(&names, &configuration(&webhooks), "new"), expected);
    }
}

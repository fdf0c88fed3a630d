//! Points the collector's CRD at the operator, and away again.
//!
//! The chart leaves `spec.conversion` to the operator, since the CRD outlives an installation and the webhook must not.

use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api, MANAGER};
use serde_json::{Value, json};

use super::CRDS;
use crate::operator::webhooks::CONVERT_PATH;

/// On the CRD: the Service, as `namespace/name`, of the one installation that may convert.
pub const SERVICE_ANNOTATION: &str = "binnacle.dev/conversion-service";

pub fn crd_path() -> String {
    CRDS.path("", &Kind::Collector.crd_name())
}

/// Null if no webhook converts.
pub fn client(crd: &Value) -> &Value {
    &crd["spec"]["conversion"]["webhook"]["clientConfig"]
}

pub fn points_at(crd: &Value, namespace: &str, service: &str) -> bool {
    client(crd)["service"]["namespace"] == namespace && client(crd)["service"]["name"] == service
}

pub fn is_meant_for(crd: &Value, namespace: &str, service: &str) -> bool {
    match crd["metadata"]["annotations"][SERVICE_ANNOTATION].as_str() {
        Some(named) => named.split_once('/') == Some((namespace, service)),
        None => points_at(crd, namespace, service),
    }
}

/// `client` is the `clientConfig` of one of the admission webhooks. Without one, only the stored version is served.
/// False if the CRD was so already.
pub async fn set(api: &Api, crd: &Value, client: Option<&Value>) -> Result<bool, api::Error> {
    let conversion = client.map_or(json!({"strategy": "None"}), |client| {
        let mut client = client.clone();
        client["service"]["path"] = CONVERT_PATH.into();
        json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}})
    });
    let replace = |path: &str, value: &Value| json!({"op": "add", "path": path, "value": value});
    let versions = crd["spec"]["versions"].items().iter().enumerate();
    let mut operations: Vec<Value> = versions
        .filter(|(_, version)| version["storage"] != true && version["served"] != client.is_some())
        .map(|(index, _)| replace(&format!("/spec/versions/{index}/served"), &client.is_some().into()))
        .collect();
    let changes_versions = !operations.is_empty();
    if !changes_versions && crd["spec"]["conversion"] == conversion {
        return Ok(false);
    }
    operations.push(replace("/spec/conversion", &conversion));
    operations.push(replace("/metadata/resourceVersion", &crd["metadata"]["resourceVersion"]));
    let after = api.patch(&crd_path(), &operations.into()).await?;
    if changes_versions {
        disown(api, &after).await?;
    }
    Ok(true)
}

/// `spec.versions` has one owner as a whole. If that stayed binnacle, the next server-side apply would conflict.
async fn disown(api: &Api, crd: &Value) -> Result<(), api::Error> {
    let entries = crd["metadata"]["managedFields"].items().iter().enumerate();
    for (index, _) in entries.filter(|(_, entry)| entry["manager"] == MANAGER && entry["operation"] == "Update").take(1)
    {
        let entry = format!("/metadata/managedFields/{index}");
        let operations = json!([
            {"op": "test", "path": format!("{entry}/manager"), "value": MANAGER},
            {"op": "remove", "path": entry},
        ]);
        api.patch(&crd_path(), &operations).await?;
    }
    Ok(())
}

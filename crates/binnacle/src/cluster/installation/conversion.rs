//! Points the collector's CRD at the operator, and away again.
//!
//! The chart leaves `spec.conversion` to the operator, since the CRD outlives an installation and the webhook must not.

use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api, MANAGER};
use serde_json::{Value, json};

use crate::well_known::{CONVERT_PATH, CRDS};

/// The annotation on the CRD that names the Service, as `namespace/name`, of the one installation that may convert.
pub const SERVICE_ANNOTATION: &str = "binnacle.dev/conversion-service";

/// The path of the collector's CRD in the API.
pub fn crd_path() -> String {
    CRDS.path("", &Kind::Collector.crd_name())
}

/// The `clientConfig` of a CRD's conversion webhook. Null if no webhook converts.
pub fn client(crd: &Value) -> &Value {
    &crd["spec"]["conversion"]["webhook"]["clientConfig"]
}

/// Whether a Service does the CRD's conversion.
pub fn points_at(crd: &Value, namespace: &str, service: &str) -> bool {
    client(crd)["service"]["namespace"] == namespace && client(crd)["service"]["name"] == service
}

/// Whether the installation behind a Service may set the CRD's conversion.
pub fn is_meant_for(crd: &Value, namespace: &str, service: &str) -> bool {
    match crd["metadata"]["annotations"][SERVICE_ANNOTATION].as_str() {
        Some(named) => named.split_once('/') == Some((namespace, service)),
        None => points_at(crd, namespace, service),
    }
}

/// Sets or removes the CRD's conversion webhook, and returns whether that changed the CRD.
///
/// `client` is the `clientConfig` of one of the admission webhooks. Without one, only the stored version is served.
pub async fn set(api: &Api, crd: &Value, client: Option<&Value>) -> Result<bool, api::Error> {
    let conversion = desired_conversion(client);
    let mut operations = serve_other_versions(crd, client.is_some());
    let changes_versions = !operations.is_empty();
    if !changes_versions && crd["spec"]["conversion"] == conversion {
        return Ok(false);
    }
    operations.push(set_field("/spec/conversion", &conversion));
    operations.push(set_field("/metadata/resourceVersion", &crd["metadata"]["resourceVersion"]));
    let after = api.patch(&crd_path(), &operations.into()).await?;
    if changes_versions {
        release_fields(api, &after).await?;
    }
    Ok(true)
}

fn desired_conversion(client: Option<&Value>) -> Value {
    let Some(client) = client else { return json!({"strategy": "None"}) };
    let mut client = client.clone();
    client["service"]["path"] = CONVERT_PATH.into();
    json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}})
}

/// The JSON Patch operations that start or stop serving every version but the stored one.
fn serve_other_versions(crd: &Value, served: bool) -> Vec<Value> {
    let versions = crd["spec"]["versions"].items().iter().enumerate();
    versions
        .filter(|(_, version)| version["storage"] != true && version["served"] != served)
        .map(|(index, _)| set_field(&format!("/spec/versions/{index}/served"), &served.into()))
        .collect()
}

fn set_field(path: &str, value: &Value) -> Value {
    json!({"op": "add", "path": path, "value": value})
}

/// Removes binnacle from the CRD's field managers.
///
/// `spec.versions` has one owner as a whole. If that stayed binnacle, the next server-side apply would conflict.
async fn release_fields(api: &Api, crd: &Value) -> Result<(), api::Error> {
    let is_ours = |entry: &Value| entry["manager"] == MANAGER && entry["operation"] == "Update";
    let Some(index) = crd["metadata"]["managedFields"].items().iter().position(is_ours) else { return Ok(()) };
    let entry = format!("/metadata/managedFields/{index}");
    let operations = json!([
        {"op": "test", "path": format!("{entry}/manager"), "value": MANAGER},
        {"op": "remove", "path": entry},
    ]);
    api.patch(&crd_path(), &operations).await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_annotation_decides_who_may_convert_and_without_it_the_current_webhook() {
        for (annotation, converter, expected) in [
            (Some("ours/webhook"), "theirs", true),
            (Some("theirs/webhook"), "ours", false),
            (None, "ours", true),
            (None, "theirs", false),
        ] {
            let client = json!({"service": {"namespace": converter, "name": "webhook"}});
            let crd = json!({
                "metadata": {"annotations": {SERVICE_ANNOTATION: annotation}},
                "spec": {"conversion": desired_conversion(Some(&client))},
            });
            assert_eq!(is_meant_for(&crd, "ours", "webhook"), expected, "{crd}");
        }
    }

    #[test]
    fn the_stored_version_is_always_served() {
        let crd =
            json!({"spec": {"versions": [{"served": true, "storage": false}, {"served": true, "storage": true}]}});
        assert!(serve_other_versions(&crd, true).is_empty());
        let stop = json!({"op": "add", "path": "/spec/versions/0/served", "value": false});
        assert_eq!(serve_other_versions(&crd, false), [stop]);
    }
}

//! The running operator's settings, kept in a ConfigMap so that the CLI judges as the operator does.

use anyhow::{Result, anyhow};
use binnacle_api::NoteCode;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api, Resource};
use binnacle_plan::Settings;
use binnacle_plan::pod::Note;
use serde_json::{Value, json};

use crate::cluster::installation::{MUTATING_WEBHOOKS, NAMESPACE_LABEL};
use crate::options::Values;

pub const CONFIG_MAPS: Resource<'_> = Resource("v1", "configmaps");
pub const NAME: &str = "binnacle-settings";
const KEY: &str = "settings.json";

fn path(settings: &Settings) -> String {
    CONFIG_MAPS.path(settings.scope.operator_namespace(), NAME)
}

/// Kubernetes deletes the ConfigMap along with its `owner`.
pub async fn publish(api: &Api, settings: &Settings, owner: Option<&Value>) -> Result<()> {
    let mut config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": NAME, "labels": {"app.kubernetes.io/name": "binnacle"}},
        "data": {KEY: serde_json::to_string_pretty(settings)?},
    });
    if let Some(owner) = owner {
        let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
        config_map["metadata"]["ownerReferences"] =
            json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid}]);
    }
    api.apply(&path(settings), &config_map).await?;
    Ok(())
}

pub async fn withdraw(api: &Api, settings: &Settings) -> Result<bool, api::Error> {
    api.delete(&path(settings), json!({})).await
}

pub async fn read(api: &Api, namespace: &str) -> Result<Settings, String> {
    let found = match api.get(&CONFIG_MAPS.path(namespace, NAME)).await {
        Ok(Some(config_map)) => serde_json::from_str(config_map["data"][KEY].text()).map_err(|error| error.to_string()),
        Ok(None) => Err("it does not exist, so binnacle may not be running".into()),
        Err(error) => Err(error.cause),
    };
    found.map_err(|cause| format!("ConfigMap {namespace}/{NAME} was not read: {cause}"))
}

/// The operator's settings with this command's flags over them. The note says if the operator's could not be read.
pub async fn settings(api: &Api, values: &Values) -> Result<(Settings, Option<Note>)> {
    let mut namespace = values.settings(Settings::default())?.scope.operator_namespace().to_owned();
    if values.text("operator-namespace").is_none() {
        // Few users may list these; the default namespace is the next best guess.
        let webhooks = api.list(&MUTATING_WEBHOOKS.path("", ""), NAMESPACE_LABEL).await.unwrap_or_default();
        namespace =
            webhooks.first().map_or(namespace, |webhook| webhook["metadata"]["labels"][NAMESPACE_LABEL].text().into());
    }
    let found = read(api, &namespace).await;
    let note = found.as_ref().err().map(|cause| {
        let message = format!("this holds only if the operator runs, with this command's settings; {cause}");
        Note::new(NoteCode::OperatorNotSeen, message)
    });
    let mut settings = values.settings(found.unwrap_or_default())?;
    settings.kube_version = api.version().await?.parse().map_err(|error: String| anyhow!(error))?;
    Ok((settings, note))
}

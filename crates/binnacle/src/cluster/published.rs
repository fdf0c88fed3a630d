//! The running operator's settings, kept in a ConfigMap so that the CLI judges as the operator does.

use anyhow::{Result, anyhow};
use binnacle_api::NoteCode;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api, Deletion};
use binnacle_plan::pod::Note;
use binnacle_plan::{KubeVersion, Settings};
use serde_json::{Value, json};

use super::installation::Location;
use crate::options::{Values, setting};
use crate::well_known::{CONFIG_MAPS, SETTINGS_CONFIG_MAP};

/// The key in the ConfigMap.
const KEY: &str = "settings.json";

fn path(namespace: &str) -> String {
    CONFIG_MAPS.path(namespace, SETTINGS_CONFIG_MAP)
}

/// Writes the settings to the ConfigMap. Kubernetes deletes it along with its `owner`.
pub async fn publish(api: &Api, settings: &Settings, owner: Option<&Value>) -> Result<()> {
    let mut config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": SETTINGS_CONFIG_MAP, "labels": {"app.kubernetes.io/name": "binnacle"}},
        "data": {KEY: serde_json::to_string_pretty(settings)?},
    });
    if let Some(owner) = owner {
        let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
        config_map["metadata"]["ownerReferences"] =
            json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid}]);
    }
    api.apply(&path(settings.scope.operator_namespace()), &config_map).await?;
    Ok(())
}

/// Deletes the ConfigMap, and returns whether it existed.
pub async fn withdraw(api: &Api, settings: &Settings) -> Result<bool, api::Error> {
    api.delete(&path(settings.scope.operator_namespace()), Deletion::default()).await
}

/// Reads the settings of the operator in a namespace. The error is a message for the user.
pub async fn read(api: &Api, namespace: &str) -> Result<Settings, String> {
    let found = match api.get(&path(namespace)).await {
        Ok(Some(config_map)) => serde_json::from_str(config_map["data"][KEY].text()).map_err(|error| error.to_string()),
        Ok(None) => Err("it does not exist, so binnacle may not be running".into()),
        Err(error) => Err(error.cause),
    };
    found.map_err(|cause| format!("ConfigMap {namespace}/{SETTINGS_CONFIG_MAP} was not read: {cause}"))
}

/// The operator's settings with this command's flags over them. The note says if the operator's could not be read.
pub async fn settings(api: &Api, values: &Values) -> Result<(Settings, Option<Note>)> {
    // A bad flag is reported before any request is made.
    values.settings(Settings::default())?;
    let namespace = match values.get(setting::OPERATOR_NAMESPACE) {
        Some(namespace) => namespace.to_owned(),
        None => Location::guess(api).await.operator_namespace,
    };
    let (base, note) = match read(api, &namespace).await {
        Ok(published) => (published, None),
        Err(cause) => {
            let message = format!("this holds only if the operator runs, with this command's settings; {cause}");
            (Settings::default(), Some(Note::new(NoteCode::OperatorNotSeen, message)))
        }
    };
    let mut settings = values.settings(base)?;
    settings.kube_version = kube_version(api).await?;
    Ok((settings, note))
}

/// The cluster's release of Kubernetes, which is the one setting that the cluster itself gives.
pub async fn kube_version(api: &Api) -> Result<KubeVersion> {
    api.version().await?.parse().map_err(|error: String| anyhow!(error))
}

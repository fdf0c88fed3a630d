//! Reads what the other operator's container sees: its variables and its mounted files.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use serde_json::{Value, json};

use super::deployment::OperatorDeployment;
use crate::manifests::File;
use crate::options::{self, PROXY};
use crate::well_known::CONFIG_MAPS;

/// The variables of a container, as far as they can be known without reading Secrets.
#[derive(Default)]
pub struct Environment {
    values: BTreeMap<String, String>,
    /// The proxy variables, as items of a container's `env`.
    pub proxy: Vec<Value>,
    /// What could not be read, in words for the user.
    pub unread: Vec<String>,
}

impl Environment {
    /// Reads a container's `envFrom` and then its `env`, which wins.
    pub async fn read(api: &Api, namespace: &str, container: &Value) -> Result<Self> {
        let mut environment = Self::default();
        for source in container["envFrom"].items() {
            environment.read_source(api, namespace, source).await?;
        }
        for variable in container["env"].items() {
            environment.read_variable(api, namespace, variable).await?;
        }
        // A proxy variable from `envFrom` has no item to copy.
        for name in PROXY {
            let has_item = environment.proxy.iter().any(|each| each["name"] == name);
            if !has_item && let Some(value) = environment.values.get(name) {
                environment.proxy.push(json!({"name": name, "value": value}));
            }
        }
        Ok(environment)
    }

    /// The value of a variable.
    pub fn get(&self, name: &str) -> Option<String> {
        self.values.get(name).cloned()
    }

    /// The proxy variables that the operator passes on to collectors.
    pub fn proxy_env(&self) -> Vec<(String, String)> {
        options::proxy_env(|name| self.get(name))
    }

    async fn read_source(&mut self, api: &Api, namespace: &str, source: &Value) -> Result<()> {
        if let Some(name) = source["secretRef"]["name"].as_str() {
            self.unread.push(format!("its variables from Secret {name}"));
            return Ok(());
        }
        let data = config_map_data(api, namespace, source["configMapRef"]["name"].text()).await?;
        let prefix = source["prefix"].text();
        self.values.extend(data.fields().map(|(key, value)| (format!("{prefix}{key}"), value.text().into())));
        Ok(())
    }

    async fn read_variable(&mut self, api: &Api, namespace: &str, variable: &Value) -> Result<()> {
        let name = variable["name"].text();
        if PROXY.contains(&name) {
            self.proxy.push(variable.clone());
        }
        let from = &variable["valueFrom"];
        let value = if let Some(key) = from["configMapKeyRef"]["key"].as_str() {
            let data = config_map_data(api, namespace, from["configMapKeyRef"]["name"].text()).await?;
            data[key].text().into()
        } else if from["fieldRef"]["fieldPath"] == "metadata.namespace" {
            namespace.into()
        } else if from["secretKeyRef"].is_object() {
            self.unread.push(format!("its variable {name}, from a Secret"));
            return Ok(());
        } else if from.is_object() {
            self.unread.push(format!("its variable {name}, which the kubelet fills in"));
            return Ok(());
        } else {
            variable["value"].text().into()
        };
        self.values.insert(name.into(), value);
        Ok(())
    }
}

/// The file at a path in a container, if it is mounted from a ConfigMap.
pub async fn mounted_file(
    api: &Api,
    deployment: &OperatorDeployment,
    container: &Value,
    path: &str,
) -> Result<Option<File>> {
    let volumes = deployment.object["spec"]["template"]["spec"]["volumes"].items();
    for mount in container["volumeMounts"].items() {
        let Ok(below_mount) = Path::new(path).strip_prefix(mount["mountPath"].text()) else { continue };
        let Some(volume) = volumes.iter().find(|volume| volume["name"] == mount["name"]) else { continue };
        let Some(name) = volume["configMap"]["name"].as_str() else { continue };
        let in_volume = Path::new(mount["subPath"].text()).join(below_mount);
        let in_volume = in_volume.to_string_lossy();
        let in_volume = in_volume.trim_end_matches('/');
        let key = match volume["configMap"]["items"].items().iter().find(|item| item["path"] == in_volume) {
            Some(item) => item["key"].text(),
            None => in_volume,
        };
        let data = config_map_data(api, deployment.namespace(), name).await?;
        if let Some(text) = data[key].as_str() {
            return Ok(Some(File { name: format!("ConfigMap {name}, key {key}"), text: text.into(), marked_as: None }));
        }
    }
    Ok(None)
}

/// A ConfigMap's `data`, or null if it does not exist.
async fn config_map_data(api: &Api, namespace: &str, name: &str) -> Result<Value> {
    let mut config_map = api.get(&CONFIG_MAPS.path(namespace, name)).await?.unwrap_or_default();
    Ok(config_map["data"].take())
}

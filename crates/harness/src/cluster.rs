//! Operations on objects of any kind, found through discovery.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use binnacle_daemon::api::{self, Api, Resource};
use serde_json::{Value, json};

use crate::wait::eventually;

/// A client that takes whole objects, and finds their paths by itself.
#[derive(Clone)]
pub struct Cluster {
    /// The client beneath it, for requests by path.
    pub api: Api,
}

/// The objects in YAML text. A List gives its items, and an empty document nothing.
pub fn objects(text: &str) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for document in binnacle_yaml::documents(text)? {
        let mut value = document.value;
        if value["kind"] == "List" {
            if let Value::Array(items) = value["items"].take() {
                objects.extend(items);
            }
        } else if !value.is_null() {
            objects.push(value);
        }
    }
    Ok(objects)
}

impl Cluster {
    /// A client from a kubeconfig, which impersonates `as_user` if that is given.
    pub async fn new(kubeconfig: &Path, as_user: Option<&str>) -> Result<Self> {
        let mut config = api::load_config(Some(kubeconfig), None).await?;
        config.auth_info.impersonate = as_user.map(Into::into);
        Ok(Self { api: Api::new(config)? })
    }

    /// The path of the collection that an object belongs to. `namespace` is for an object that names none.
    pub async fn collection(&self, object: &Value, namespace: &str) -> Result<String> {
        let version = object["apiVersion"].as_str().context("an object has no apiVersion")?;
        let discovery = self.api.get(&Resource::new(version, "").group_path()).await?.unwrap_or_default();
        let mut resources = discovery["resources"].as_array().into_iter().flatten();
        let resource = resources
            .find(|resource| is_main_resource_of(resource, &object["kind"]))
            .with_context(|| format!("{version} has no {}", object["kind"]))?;
        let namespace = if resource["namespaced"] == true {
            object["metadata"]["namespace"].as_str().unwrap_or(namespace)
        } else {
            ""
        };
        let plural = resource["name"].as_str().unwrap_or_default();
        Ok(Resource::new(version, plural).path(namespace, ""))
    }

    /// The path of an object. `namespace` is for an object that names none.
    pub async fn path(&self, object: &Value, namespace: &str) -> Result<String> {
        let name = object["metadata"]["name"].as_str().context("an object has no name")?;
        Ok(format!("{}/{}", self.collection(object, namespace).await?, api::encode(name)))
    }

    /// Creates the object, or merge-patches it if it exists.
    pub async fn apply(&self, object: &Value, namespace: &str) -> Result<Value> {
        let path = self.path(object, namespace).await?;
        let exists = self.api.get(&path).await?.is_some();
        let stored = if exists {
            self.api.merge(&path, object).await?
        } else {
            let collection = self.collection(object, namespace).await?;
            self.api.create(&collection, object).await?
        };
        // After a dry run there is no namespace to wait for.
        if object["kind"] == "Namespace"
            && !self.api.is_dry_run()
            && let Some(name) = object["metadata"]["name"].as_str()
        {
            self.await_namespace(name).await?;
        }
        Ok(stored)
    }

    /// Applies the objects in YAML text, in their order.
    pub async fn apply_all(&self, text: &str, namespace: &str) -> Result<()> {
        for object in objects(text)? {
            self.apply(&object, namespace).await?;
        }
        Ok(())
    }

    /// Creates a namespace unless it exists, and waits until it takes pods.
    pub async fn create_namespace(&self, name: &str) -> Result<()> {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        self.apply(&namespace, "").await?;
        Ok(())
    }

    /// Waits for a namespace's default service account, without which its pods are refused.
    pub(crate) async fn await_namespace(&self, name: &str) -> Result<()> {
        self.await_object(&format!("/api/v1/namespaces/{name}/serviceaccounts/default")).await?;
        Ok(())
    }

    /// Waits until there is something at a path, and gives it.
    pub async fn await_object(&self, path: &str) -> Result<Value> {
        eventually(60, async || self.api.get(path).await?.with_context(|| format!("{path} does not exist"))).await
    }

    /// Waits until there is nothing at a path.
    pub async fn await_absence(&self, path: &str) -> Result<()> {
        let is_absent = async || {
            ensure!(self.api.get(path).await?.is_none(), "{path} still exists");
            Ok(())
        };
        eventually(60, is_absent).await
    }

    /// Waits for a pod with the label `key=value`, and gives it.
    pub async fn await_pod(&self, namespace: &str, label: &str) -> Result<Value> {
        let path = Resource::new("v1", "pods").path(namespace, "");
        let find = async || {
            let mut pods = self.api.list(&path, label).await?;
            pods.pop().with_context(|| format!("{namespace} has no pod with {label}"))
        };
        eventually(30, find).await
    }
}

/// Whether an entry of discovery is the resource of a kind. A subresource, such as `pods/status`, has that kind too.
fn is_main_resource_of(resource: &Value, kind: &Value) -> bool {
    resource["kind"] == *kind && resource["name"].as_str().is_some_and(|name| !name.contains('/'))
}

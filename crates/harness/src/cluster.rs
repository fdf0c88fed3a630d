//! Operations on objects of any kind, found through discovery.

use std::path::Path;

use anyhow::{Context, Result};
use binnacle_daemon::api::{self, Api, Resource};
use serde_json::{Value, json};

use crate::eventually;

#[derive(Clone)]
pub struct Cluster {
    pub api: Api,
}

/// The objects in YAML text, with Lists opened.
pub fn objects(text: &str) -> Result<Vec<Value>> {
    let open = |mut value: Value| match value["kind"] == "List" {
        true => serde_json::from_value(value["items"].take()).unwrap_or_default(),
        false => Vec::from_iter(Some(value).filter(|value| !value.is_null())),
    };
    Ok(binnacle_yaml::documents(text)?.into_iter().flat_map(|document| open(document.value)).collect())
}

impl Cluster {
    pub async fn new(kubeconfig: &Path, as_user: Option<&str>) -> Result<Self> {
        let mut config = api::load_config(Some(kubeconfig), None).await?;
        config.auth_info.impersonate = as_user.map(Into::into);
        Ok(Self { api: Api::new(config)? })
    }

    /// The path of the collection that an object belongs to. `namespace` is for one that names none.
    pub async fn collection(&self, object: &Value, namespace: &str) -> Result<String> {
        let version = object["apiVersion"].as_str().context("an object has no apiVersion")?;
        let served = self.api.get(&Resource(version, "").group_path()).await?.unwrap_or_default();
        let is_it = |each: &&Value| {
            each["kind"] == object["kind"] && each["name"].as_str().is_some_and(|name| !name.contains('/'))
        };
        let found = served["resources"].as_array().into_iter().flatten().find(is_it);
        let found = found.with_context(|| format!("{version} has no {}", object["kind"]))?;
        let namespace = if found["namespaced"] == true {
            object["metadata"]["namespace"].as_str().unwrap_or(namespace)
        } else {
            ""
        };
        Ok(Resource(version, found["name"].as_str().unwrap_or_default()).path(namespace, ""))
    }

    pub async fn path(&self, object: &Value, namespace: &str) -> Result<String> {
        let name = object["metadata"]["name"].as_str().context("an object has no name")?;
        Ok(format!("{}/{}", self.collection(object, namespace).await?, api::encode(name)))
    }

    /// Creates the object, or merge-patches it if it exists. `query` is empty or starts with `?`.
    pub async fn apply(&self, object: &Value, namespace: &str, query: &str) -> Result<Value> {
        let path = self.path(object, namespace).await?;
        let stored = match self.api.get(&path).await? {
            Some(_) => self.api.merge(&(path + query), object).await?,
            None => self.api.create(&(self.collection(object, namespace).await? + query), object).await?,
        };
        if let Some(name) =
            object["metadata"]["name"].as_str().filter(|_| object["kind"] == "Namespace" && query.is_empty())
        {
            self.await_namespace(name).await?;
        }
        Ok(stored)
    }

    pub async fn apply_all(&self, text: &str, namespace: &str) -> Result<()> {
        for object in objects(text)? {
            self.apply(&object, namespace, "").await?;
        }
        Ok(())
    }

    pub async fn create_namespace(&self, name: &str) -> Result<()> {
        self.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}), "", "")
            .await
            .map(drop)
    }

    /// Pods are refused until their namespace has its default account.
    pub(crate) async fn await_namespace(&self, name: &str) -> Result<()> {
        self.await_object(&format!("/api/v1/namespaces/{name}/serviceaccounts/default")).await.map(drop)
    }

    pub async fn await_object(&self, path: &str) -> Result<Value> {
        eventually(60, async || self.api.get(path).await?.with_context(|| format!("{path} does not exist"))).await
    }

    pub async fn await_absence(&self, path: &str) -> Result<()> {
        eventually(60, async || {
            self.api.get(path).await?.is_none().then_some(()).with_context(|| format!("{path} still exists"))
        })
        .await
    }

    /// Waits for a pod with the label `key=value`.
    pub async fn await_pod(&self, namespace: &str, label: &str) -> Result<Value> {
        let path = Resource("v1", "pods").path(namespace, "");
        eventually(30, async || {
            self.api.list(&path, label).await?.pop().with_context(|| format!("{namespace} has no pod with {label}"))
        })
        .await
    }
}

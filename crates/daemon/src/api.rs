//! Requests to the API server, with objects as plain JSON and a bound on each request.

use std::path::Path;
use std::time::Duration;

use http::Method;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

const TIMEOUT: Duration = Duration::from_secs(15);
/// A page is in memory several times over while it is read.
const PAGE: usize = 100;
/// The field manager of all our writes.
pub const MANAGER: &str = "binnacle";

#[derive(Clone, Debug, thiserror::Error)]
#[error("{request}: {cause}")]
pub struct Error {
    pub(crate) request: String,
    pub cause: String,
    /// The HTTP status, if the server answered.
    pub code: Option<u16>,
}

impl Error {
    pub(crate) fn new(request: impl Into<String>, cause: &(dyn std::error::Error + 'static)) -> Self {
        let innermost = std::iter::successors(Some(cause), |cause| cause.source()).last().unwrap_or(cause);
        Self { request: request.into(), cause: innermost.to_string(), code: None }
    }

    pub fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    pub fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }
}

/// A kind of object, by its `apiVersion` and plural.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource<'a>(pub &'a str, pub &'a str);

impl Resource<'_> {
    pub fn group_path(self) -> String {
        format!("/{}/{}", if self.0.contains('/') { "apis" } else { "api" }, self.0)
    }

    /// An empty namespace means all, or a cluster-scoped kind; an empty name means the collection.
    pub fn path(self, namespace: &str, name: &str) -> String {
        let namespace = if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", encode(namespace)) };
        let name = if name.is_empty() { String::new() } else { format!("/{}", encode(name)) };
        format!("{}{namespace}/{}{name}", self.group_path(), self.1)
    }

    /// The path of an object that names itself.
    pub fn path_of(self, object: &Value) -> String {
        let text = |key: &str| object["metadata"][key].as_str().unwrap_or_default();
        self.path(text("namespace"), text("name"))
    }
}

/// Percent-encodes one path segment or query value.
pub fn encode(text: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    text.bytes().map(|byte| if plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    timeout: Duration,
}

/// Finds the cluster as kubectl does, and falls back to a pod's own service account.
pub async fn load_config(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<kube::Config, Error> {
    load_config_with(kubeconfig, &KubeConfigOptions { context: context.map(Into::into), ..Default::default() }).await
}

/// As [`load_config`], with a choice of cluster and user too.
pub async fn load_config_with(kubeconfig: Option<&Path>, options: &KubeConfigOptions) -> Result<kube::Config, Error> {
    const STEP: &str = "reading the kubeconfig";
    let config = match kubeconfig {
        Some(path) => {
            let file = Kubeconfig::read_from(path)
                .map_err(|error| Error::new(format!("reading {}", path.display()), &error))?;
            kube::Config::from_custom_kubeconfig(file, options).await
        }
        None => kube::Config::from_kubeconfig(options).await,
    };
    config.or_else(|error| {
        let in_pod = kube::Config::incluster().ok().filter(|_| kubeconfig.is_none() && options.context.is_none());
        in_pod.ok_or_else(|| Error { request: STEP.into(), cause: error.to_string().replace('"', ""), code: None })
    })
}

impl Api {
    pub fn new(config: kube::Config) -> Result<Self, Error> {
        let client = crate::client::new(config).map_err(|error| Error::new("connecting", &*error))?;
        Ok(Self { client, timeout: TIMEOUT })
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub fn client(&self) -> &kube::Client {
        &self.client
    }

    pub async fn send(&self, method: Method, path: &str, body: Option<(&str, &Value)>) -> Result<Value, Error> {
        self.send_for(method, path, body).await
    }

    async fn send_for<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<T, Error> {
        let name = format!("{method} {}", path.split('?').next().unwrap_or(path));
        let mut request = http::Request::builder().method(method).uri(path);
        if let Some((content_type, _)) = body {
            request = request.header(http::header::CONTENT_TYPE, content_type);
        }
        let bytes = body.map(|(_, body)| body.to_string().into_bytes()).unwrap_or_default();
        let request = request.body(bytes).map_err(|error| Error::new(&name, &error))?;
        match tokio::time::timeout(self.timeout, self.client.request(request)).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(kube::Error::Api(status))) => {
                Err(Error { request: name, cause: status.message, code: Some(status.code) })
            }
            Ok(Err(error)) => Err(Error::new(name, &error)),
            Err(_) => Err(Error {
                request: name,
                cause: format!("no answer in {} s", self.timeout.as_secs_f32()),
                code: None,
            }),
        }
    }

    /// `None` if it does not exist.
    pub async fn get(&self, path: &str) -> Result<Option<Value>, Error> {
        absent_if_not_found(self.send(Method::GET, path, None).await)
    }

    /// As [`Api::get`], but the object stays text.
    pub async fn get_text(&self, path: &str) -> Result<Option<Box<RawValue>>, Error> {
        absent_if_not_found(self.send_for(Method::GET, path, None).await)
    }

    /// All objects of a collection, fetched in pages. A kind that is not installed has none.
    pub async fn list(&self, path: &str, labels: &str) -> Result<Vec<Value>, Error> {
        self.list_of(path, labels).await
    }

    /// As [`Api::list`], but the objects stay text.
    pub async fn list_text(&self, path: &str) -> Result<Vec<Box<RawValue>>, Error> {
        self.list_of(path, "").await
    }

    async fn list_of<T: DeserializeOwned>(&self, path: &str, labels: &str) -> Result<Vec<T>, Error> {
        let (mut items, mut pages) = (Vec::new(), self.select(path.into(), "labelSelector", labels));
        while let Some(mut page) = absent_if_not_found(pages.next_of().await)?.flatten() {
            items.append(&mut page);
        }
        Ok(items)
    }

    /// A collection's objects as text, a page at a time. The field selector may be empty.
    pub fn pages(&self, path: String, fields: &str) -> Pages<'_> {
        self.select(path, "fieldSelector", fields)
    }

    fn select(&self, path: String, parameter: &str, selector: &str) -> Pages<'_> {
        let query = format!("limit={PAGE}&{parameter}={}", encode(selector));
        Pages { api: self, path, query, next: Some(String::new()) }
    }

    pub async fn create(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.send(Method::POST, path, Some(("application/json", object))).await
    }

    pub async fn replace(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.send(Method::PUT, path, Some(("application/json", object))).await
    }

    /// Server-side apply, taking over fields in conflict.
    pub async fn apply(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.apply_with(path, object, "").await
    }

    /// `options` is empty, or further query parameters that each start with `&`.
    pub async fn apply_with(&self, path: &str, object: &Value, options: &str) -> Result<Value, Error> {
        let path = format!("{path}?fieldManager={MANAGER}&force=true{options}");
        self.send(Method::PATCH, &path, Some(("application/apply-patch+yaml", object))).await
    }

    pub async fn merge(&self, path: &str, patch: &Value) -> Result<Value, Error> {
        self.send(Method::PATCH, path, Some(("application/merge-patch+json", patch))).await
    }

    /// Sends a list of JSON Patch operations.
    pub async fn patch(&self, path: &str, operations: &Value) -> Result<Value, Error> {
        let path = format!("{path}?fieldManager={MANAGER}");
        self.send(Method::PATCH, &path, Some(("application/json-patch+json", operations))).await
    }

    /// Deletes an object, if `preconditions` such as its `uid` hold. False if it did not exist.
    pub async fn delete(&self, path: &str, preconditions: Value) -> Result<bool, Error> {
        let options = serde_json::json!({"propagationPolicy": "Background", "preconditions": preconditions});
        let answer = self.send(Method::DELETE, path, Some(("application/json", &options))).await;
        Ok(absent_if_not_found(answer)?.is_some())
    }

    /// Whether a user, given as a `UserInfo`, has an access, given as the attributes of a SubjectAccessReview.
    pub async fn allows(&self, user: &Value, mut access: Value) -> Result<bool, Error> {
        for (key, from) in [("user", "username"), ("uid", "uid"), ("groups", "groups"), ("extra", "extra")] {
            access[key] = user[from].clone();
        }
        let review = serde_json::json!({"spec": access});
        Ok(self.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await?["status"]["allowed"]
            == true)
    }

    /// Those of the namespaces that exist, or that may not be looked at. `None`, for all, gives the one empty name.
    pub async fn existing<'a>(&self, namespaces: Option<Vec<&'a str>>) -> Vec<&'a str> {
        let mut found = Vec::new();
        for name in namespaces.unwrap_or(vec![""]) {
            if name.is_empty() || !matches!(self.get(&Resource("v1", "namespaces").path("", name)).await, Ok(None)) {
                found.push(name);
            }
        }
        found
    }

    /// The server's `gitVersion`.
    pub async fn version(&self) -> Result<String, Error> {
        Ok(self.send(Method::GET, "/version", None).await?["gitVersion"].as_str().unwrap_or_default().into())
    }
}

pub struct Pages<'a> {
    api: &'a Api,
    path: String,
    query: String,
    next: Option<String>,
}

impl Pages<'_> {
    /// Keeps to the objects that a label selector also matches.
    pub fn labelled(mut self, labels: &str) -> Self {
        self.query += &format!("&labelSelector={}", encode(labels));
        self
    }

    pub async fn next(&mut self) -> Result<Option<Vec<Box<RawValue>>>, Error> {
        self.next_of().await
    }

    async fn next_of<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<T>>, Error> {
        #[derive(Deserialize)]
        struct Page<T> {
            metadata: Value,
            items: Option<Vec<T>>,
        }
        let Some(next) = self.next.take() else { return Ok(None) };
        let path = format!("{}?{}&continue={}", self.path, self.query, encode(&next));
        let page: Page<T> = self.api.send_for(Method::GET, &path, None).await?;
        self.next = page.metadata["continue"].as_str().filter(|token| !token.is_empty()).map(Into::into);
        Ok(Some(page.items.unwrap_or_default()))
    }
}

fn absent_if_not_found<T>(answer: Result<T, Error>) -> Result<Option<T>, Error> {
    answer.map(Some).or_else(|error| if error.is_not_found() { Ok(None) } else { Err(error) })
}

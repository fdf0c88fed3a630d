//! Requests to the API server, with objects as plain JSON and a timeout on each request.
//!
//! Requests are addressed by path. [`Resource::path`] builds one, to which a caller may add a subresource or a query.

mod error;
mod kubeconfig;
mod list;
mod pager;
mod queries;
mod resource;

use std::time::Duration;

use http::Method;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub use self::error::Error;
use self::error::none_if_not_found;
pub use self::kubeconfig::{load_config, load_config_with};
pub use self::list::Pages;
pub(crate) use self::pager::Pager;
pub use self::resource::{Resource, encode};

/// The field manager of all our writes.
pub const MANAGER: &str = "binnacle";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

const JSON: &str = "application/json";
const APPLY_PATCH: &str = "application/apply-patch+yaml";
const MERGE_PATCH: &str = "application/merge-patch+json";
const JSON_PATCH: &str = "application/json-patch+json";

/// A client of one API server. Clones share their connections.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    timeout: Duration,
}

impl Api {
    /// Makes a client whose requests time out after 15 seconds. It connects at the first request.
    pub fn new(config: kube::Config) -> Result<Self, Error> {
        let client = crate::client::new(config).map_err(|error| Error::from_source("connecting", &*error))?;
        Ok(Self { client, timeout: DEFAULT_TIMEOUT })
    }

    /// The same client with another timeout for each request.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The underlying kube client, whose requests have no timeout.
    pub fn client(&self) -> &kube::Client {
        &self.client
    }

    /// Reads an object, or returns `None` if it does not exist.
    pub async fn get(&self, path: &str) -> Result<Option<Value>, Error> {
        none_if_not_found(self.send(Method::GET, path, None).await)
    }

    /// Reads an object as [`Api::get`] does, but leaves it as unparsed text.
    pub async fn get_text(&self, path: &str) -> Result<Option<Box<RawValue>>, Error> {
        none_if_not_found(self.send_as(Method::GET, path, None).await)
    }

    /// Creates an object in the collection at `path`.
    pub async fn create(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.send(Method::POST, path, Some((JSON, object))).await
    }

    /// Replaces a whole object.
    pub async fn replace(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.send(Method::PUT, path, Some((JSON, object))).await
    }

    /// Writes an object by server-side apply, taking over any fields that are in conflict.
    pub async fn apply(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.apply_with(path, object, "").await
    }

    /// Writes an object as [`Api::apply`] does. `options` holds further query parameters, each starting with `&`.
    pub async fn apply_with(&self, path: &str, object: &Value, options: &str) -> Result<Value, Error> {
        let path = format!("{path}?fieldManager={MANAGER}&force=true{options}");
        self.send(Method::PATCH, &path, Some((APPLY_PATCH, object))).await
    }

    /// Sends a JSON merge patch.
    pub async fn merge(&self, path: &str, patch: &Value) -> Result<Value, Error> {
        self.send(Method::PATCH, path, Some((MERGE_PATCH, patch))).await
    }

    /// Sends a list of JSON Patch operations.
    pub async fn patch(&self, path: &str, operations: &Value) -> Result<Value, Error> {
        let path = format!("{path}?fieldManager={MANAGER}");
        self.send(Method::PATCH, &path, Some((JSON_PATCH, operations))).await
    }

    /// Deletes an object if `preconditions`, such as its `uid`, hold. Returns whether it existed.
    pub async fn delete(&self, path: &str, preconditions: Value) -> Result<bool, Error> {
        let options = json!({"propagationPolicy": "Background", "preconditions": preconditions});
        let response = self.send(Method::DELETE, path, Some((JSON, &options))).await;
        Ok(none_if_not_found(response)?.is_some())
    }

    /// Sends any request. `body` is a content type and the content.
    pub async fn send(&self, method: Method, path: &str, body: Option<(&str, &Value)>) -> Result<Value, Error> {
        self.send_as(method, path, body).await
    }

    async fn send_as<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<T, Error> {
        let builder = http::Request::builder().method(&method).uri(path);
        let request = match body {
            Some((content_type, content)) => {
                builder.header(http::header::CONTENT_TYPE, content_type).body(content.to_string().into_bytes())
            }
            None => builder.body(Vec::new()),
        };
        let request = request.map_err(|error| Error::from_source(request_name(&method, path), &error))?;
        match tokio::time::timeout(self.timeout, self.client.request(request)).await {
            Ok(response) => response.map_err(|error| Error::from_kube(request_name(&method, path), error)),
            Err(_) => Err(Error::timed_out(request_name(&method, path), self.timeout)),
        }
    }
}

/// How an error names its request: by method and path, without the query.
fn request_name(method: &Method, path: &str) -> String {
    let without_query = path.split('?').next().unwrap_or(path);
    format!("{method} {without_query}")
}

#[cfg(test)]
mod tests;

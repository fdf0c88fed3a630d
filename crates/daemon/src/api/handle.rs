//! The client, and how it reads an object and sends a request.

use std::time::Duration;

use http::Method;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::error::{Error, none_if_not_found};

pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// A client of one API server. Clones share their connections.
#[derive(Clone)]
pub struct Api {
    pub(super) client: kube::Client,
    pub(super) timeout: Duration,
    /// The field manager that writes name. Without one, the API server derives it from the user agent.
    pub(super) manager: Option<&'static str>,
    /// Whether the API server only checks writes, and stores nothing.
    pub(super) is_dry_run: bool,
}

impl Api {
    /// Makes a client whose requests time out after 15 seconds. It connects at the first request.
    pub fn new(config: kube::Config) -> Result<Self, Error> {
        let client = crate::client::new(config).map_err(|error| Error::from_source("connecting", &*error))?;
        Ok(Self { client, timeout: DEFAULT_TIMEOUT, manager: None, is_dry_run: false })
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
        none_if_not_found(self.read(path).await)
    }

    /// Reads an object as [`Api::get`] does, but leaves it as unparsed text.
    pub async fn get_text(&self, path: &str) -> Result<Option<Box<RawValue>>, Error> {
        none_if_not_found(self.read(path).await)
    }

    pub(super) async fn read<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        let request = http::Request::get(path).body(Vec::new());
        self.send(Method::GET, path, request).await
    }

    /// Sends a request, unless building it has failed. `method` and `path` name it in an error.
    pub(super) async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        request: Result<http::Request<Vec<u8>>, impl std::error::Error + 'static>,
    ) -> Result<T, Error> {
        let request = request.map_err(|error| Error::from_source(request_name(&method, path), &error))?;
        match tokio::time::timeout(self.timeout, self.client.request(request)).await {
            Ok(response) => response.map_err(|error| Error::from_kube(request_name(&method, path), error)),
            Err(_) => Err(Error::timed_out(request_name(&method, path), self.timeout)),
        }
    }
}

/// How an error names its request: by method and path, without the query.
pub(super) fn request_name(method: &Method, path: &str) -> String {
    let without_query = path.split('?').next().unwrap_or(path);
    format!("{method} {without_query}")
}

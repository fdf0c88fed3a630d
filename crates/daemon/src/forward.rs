//! One HTTP request to a server behind the API server: on a pod's loopback, or one that extends the API.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Body;
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use serde_json::Value;
use tower::BoxError;

use crate::api::{Api, Error};

const TIMEOUT: Duration = Duration::from_secs(90);

/// A port on a pod's loopback. Each request opens a tunnel of its own.
#[derive(Clone)]
pub struct Forward {
    /// The API server that forwards the port.
    pub api: Api,
    /// The pod's namespace.
    pub namespace: String,
    /// The pod's name.
    pub pod: String,
    /// The port inside the pod.
    pub port: u16,
}

impl Forward {
    /// Sends a POST, and returns the body of a successful response, which may have so many bytes. Any other response is an
    /// error, with its body as the cause.
    pub async fn post(&self, path: &str, body: Vec<u8>, max_bytes: usize) -> Result<Bytes, Error> {
        body_of(format!("pod {}/{}", self.namespace, self.pod), self.exchange(path, body, max_bytes)).await
    }

    async fn exchange(&self, path: &str, body: Vec<u8>, max_bytes: usize) -> Result<http::Response<Bytes>, BoxError> {
        let pods = kube::Api::<Pod>::namespaced(self.api.client().clone(), &self.namespace);
        let mut tunnel = match pods.portforward(&self.pod, &[self.port]).await {
            Err(error) if error.to_string().contains("403") => {
                return Err(format!(
                    "forwarding its ports takes get and create on pods/portforward in {}",
                    self.namespace
                )
                .into());
            }
            tunnel => tunnel?,
        };
        let stream = tunnel.take_stream(self.port).ok_or("the port was not forwarded")?;
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        let request = http::Request::post(path).header("host", "localhost").body(Full::new(Bytes::from(body)))?;
        let response = async move { collect(sender.send_request(request).await?, max_bytes).await };
        // The connection ends once the sender is gone and the body is read.
        let (response, _) = tokio::join!(response, connection);
        tunnel.abort();
        response
    }
}

/// Does as [`Forward::post`], for a path that the API server passes on to another server.
pub async fn post_through(api: &Api, path: &str, body: Vec<u8>, max_bytes: usize) -> Result<Bytes, Error> {
    let exchange = async {
        let request =
            http::Request::post(path).header(http::header::CONTENT_TYPE, "application/json").body(body.into())?;
        collect(api.client().send(request).await?, max_bytes).await
    };
    body_of(format!("POST {path}"), exchange).await
}

async fn collect<B: Body<Error: Into<BoxError>>>(
    response: http::Response<B>,
    max_bytes: usize,
) -> Result<http::Response<Bytes>, BoxError> {
    let (head, body) = response.into_parts();
    match Limited::new(body, max_bytes).collect().await {
        Ok(body) => Ok(http::Response::from_parts(head, body.to_bytes())),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(format!("its answer has more than {} MiB; ask for a shorter time", max_bytes >> 20).into())
        }
        Err(error) => Err(error),
    }
}

/// The body of an exchange's response, if that is a success. `request` names it in an error.
async fn body_of(
    request: String,
    exchange: impl Future<Output = Result<http::Response<Bytes>, BoxError>>,
) -> Result<Bytes, Error> {
    let response = match tokio::time::timeout(TIMEOUT, exchange).await {
        Ok(Ok(response)) => response,
        Ok(Err(error)) => return Err(Error::from_source(request, &*error)),
        Err(_) => return Err(Error::timed_out(request, TIMEOUT)),
    };
    if response.status().is_success() {
        return Ok(response.into_body());
    }
    // The API server's own refusal is a Status.
    let status: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    let text = String::from_utf8_lossy(response.body());
    let cause = status["message"].as_str().unwrap_or(text.trim()).into();
    Err(Error { request, cause, code: Some(response.status().as_u16()) })
}

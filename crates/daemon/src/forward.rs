//! One HTTP request to a port on a pod's loopback, through the API server's port-forward.

use std::time::Duration;

use bytes::Bytes;
use http::Method;
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use tower::BoxError;

use crate::api::{Api, Error};

const TIMEOUT: Duration = Duration::from_secs(90);
const MAX_RESPONSE_BYTES: usize = 256 << 20;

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
    /// Sends a request, and returns the body of a successful response. Any other is an error, with its body as the
    /// cause.
    pub async fn send(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Bytes, Error> {
        let request = format!("pod {}/{}", self.namespace, self.pod);
        let Ok(outcome) = tokio::time::timeout(TIMEOUT, self.exchange(method, path, body)).await else {
            return Err(Error::timed_out(request, TIMEOUT));
        };
        match outcome {
            Ok(response) if response.status().is_success() => Ok(response.into_body()),
            Ok(response) => {
                let cause = String::from_utf8_lossy(response.body()).trim().into();
                Err(Error { request, cause, code: Some(response.status().as_u16()) })
            }
            Err(error) if error.to_string().contains("403") => {
                let cause = format!(
                    "you may not forward its ports; that takes get and create on pods/portforward in {}",
                    self.namespace
                );
                Err(Error { request, cause, code: Some(403) })
            }
            Err(error) => Err(Error::from_source(request, &*error)),
        }
    }

    async fn exchange(&self, method: Method, path: &str, body: Vec<u8>) -> Result<http::Response<Bytes>, BoxError> {
        let pods = kube::Api::<Pod>::namespaced(self.api.client().clone(), &self.namespace);
        let mut tunnel = pods.portforward(&self.pod, &[self.port]).await?;
        let stream = tunnel.take_stream(self.port).ok_or("the port was not forwarded")?;
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("host", "localhost")
            .body(Full::new(Bytes::from(body)))?;
        let response = async move {
            let (head, body) = sender.send_request(request).await?.into_parts();
            let body = Limited::new(body, MAX_RESPONSE_BYTES).collect().await?.to_bytes();
            Ok(http::Response::from_parts(head, body))
        };
        // The connection ends once the sender is gone and the body is read.
        let (response, _) = tokio::join!(response, connection);
        tunnel.abort();
        response
    }
}

//! One HTTP request to a port on a pod's loopback, through the API server's port-forward.

use std::time::Duration;

use bytes::Bytes;
use http::Method;
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;

use crate::api::{Api, Error};

const PATIENCE: Duration = Duration::from_secs(90);
const ANSWER_BYTES: usize = 256 << 20;

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone)]
pub struct Forward {
    pub api: Api,
    pub namespace: String,
    pub pod: String,
    pub port: u16,
}

impl Forward {
    /// The body of a successful answer. Any other is an error, with its body as the cause.
    pub async fn send(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Bytes, Error> {
        let request = format!("pod {}/{}", self.namespace, self.pod);
        let failure = |cause: String, code| Error { request: request.clone(), cause, code };
        match tokio::time::timeout(PATIENCE, self.exchange(method, path, body)).await {
            Ok(Ok((status, body))) if status.is_success() => Ok(body),
            Ok(Ok((status, body))) => Err(failure(String::from_utf8_lossy(&body).trim().into(), Some(status.as_u16()))),
            Ok(Err(error)) if error.to_string().contains("403") => Err(failure(
                format!(
                    "you may not forward its ports; that takes get and create on pods/portforward in {}",
                    self.namespace
                ),
                Some(403),
            )),
            Ok(Err(error)) => Err(Error::new(request, &*error)),
            Err(_) => Err(failure(format!("no answer in {} s", PATIENCE.as_secs()), None)),
        }
    }

    async fn exchange(&self, method: Method, path: &str, body: Vec<u8>) -> Result<(http::StatusCode, Bytes), Failure> {
        let pods = kube::Api::<Pod>::namespaced(self.api.client().clone(), &self.namespace);
        let mut tunnel = pods.portforward(&self.pod, &[self.port]).await?;
        let stream = tunnel.take_stream(self.port).ok_or("the port was not forwarded")?;
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("host", "localhost")
            .body(Full::new(Bytes::from(body)))?;
        let answer = async move {
            let (head, body) = sender.send_request(request).await?.into_parts();
            Ok((head.status, Limited::new(body, ANSWER_BYTES).collect().await?.to_bytes()))
        };
        // The connection ends once the sender is gone and the body is read.
        let (answer, _) = tokio::join!(answer, connection);
        tunnel.abort();
        answer
    }
}

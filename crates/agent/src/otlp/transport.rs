//! One attempt to export a request, over the protocol that the settings name.

use anyhow::{Result, anyhow};
use bytes::Bytes;
use http::StatusCode;
use http_body_util::{BodyExt, Full, Limited};
use opentelemetry_proto::tonic::collector::profiles::v1development::ExportProfilesServiceRequest;
use parking_lot::Mutex;

use super::connections::Connections;
use super::outcome::{Failure, Outcome};
use super::settings::{Protocol, Settings};
use super::{grpc, http_protobuf};

const USER_AGENT: &str = concat!("binnacle-agent/", env!("CARGO_PKG_VERSION"));
const MAX_RESPONSE_BYTES: usize = 1 << 20;

/// A client for one OTLP endpoint.
pub struct Transport {
    connections: Mutex<Connections>,
    settings: Settings,
}

impl Transport {
    /// Makes the client. It fails if the certificates that the settings name cannot be used.
    pub fn new(settings: Settings) -> Result<Self> {
        Ok(Self { connections: Mutex::new(Connections::new(&settings)?), settings })
    }

    /// Encodes and compresses a message into a body for [`Transport::post`].
    pub fn encode_body(&self, message: ExportProfilesServiceRequest) -> Result<Bytes> {
        match self.settings.protocol {
            Protocol::Grpc => grpc::encode_body(&message, self.settings.compression),
            Protocol::HttpProtobuf => http_protobuf::encode_body(&message, self.settings.compression),
        }
    }

    /// Sends a body once. Whatever keeps a whole response from arriving in time is worth a retry.
    pub async fn post(&self, body: Bytes) -> Outcome {
        let timeout = self.settings.timeout;
        let cause = match tokio::time::timeout(timeout, self.exchange(body)).await {
            Ok(Ok(outcome)) => return outcome,
            Ok(Err(error)) => format!("{error:#}"),
            Err(_) => format!("no answer in {} s", timeout.as_secs_f32()),
        };
        Err(Failure::Retryable { cause, retry_after: None })
    }

    /// Sends the request and reads the response. The outer error means that no whole response arrived.
    async fn exchange(&self, body: Bytes) -> Result<Outcome> {
        let request = self.request(body)?;
        let client = self.connections.lock().client(&self.settings);
        let (head, body) = client.request(request).await?.into_parts();
        let body = Limited::new(body, MAX_RESPONSE_BYTES).collect().await.map_err(|error| anyhow!(error))?;

        // A proxy in front of a gRPC server reports its own errors in plain HTTP.
        if self.settings.protocol == Protocol::Grpc && head.status == StatusCode::OK {
            // A gRPC response with no message has its status in the headers.
            let trailers = body.trailers().cloned().unwrap_or(head.headers);
            Ok(grpc::outcome(trailers, body.to_bytes()).await)
        } else {
            Ok(http_protobuf::outcome(head.status, &head.headers, &body.to_bytes()))
        }
    }

    fn request(&self, body: Bytes) -> Result<http::Request<Full<Bytes>>> {
        let settings = &self.settings;
        let request = http::Request::post(&settings.url).header("user-agent", USER_AGENT);
        let request = match settings.protocol {
            Protocol::Grpc => grpc::add_headers(request, settings.compression),
            Protocol::HttpProtobuf => http_protobuf::add_headers(request, settings.compression),
        };
        let mut request = request.body(Full::new(body))?;
        // The user's headers replace ours of the same name.
        request.headers_mut().extend(settings.headers.clone());
        Ok(request)
    }
}

#[cfg(test)]
mod tests;

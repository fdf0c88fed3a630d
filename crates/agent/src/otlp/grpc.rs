//! OTLP/gRPC: a request's body and headers, and what a response means.
//!
//! This uses tonic's decoder and status without its client, which would encode and compress a request anew for each
//! attempt. A request is framed once, when it is queued.

use std::time::Duration;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, request};
use http_body_util::Full;
use opentelemetry_proto::tonic::collector::profiles::v1development::{
    ExportProfilesServiceRequest, ExportProfilesServiceResponse,
};
use prost::Message;
use tonic::{Code, Status, Streaming};
use tonic_prost::ProstDecoder;

use super::http_protobuf;
use super::outcome::{Accepted, Failure, Outcome};
use super::rpc_status::RpcStatus;
use super::settings::Compression;

/// The body of the call that exports `message`.
///
/// tonic's encoder is not used, because its level of gzip is fixed, and takes several times the CPU of the fastest.
pub fn encode_body(message: &ExportProfilesServiceRequest, compression: Compression) -> Result<Bytes> {
    let payload = http_protobuf::encode_body(message, compression)?;
    let is_compressed = matches!(compression, Compression::Gzip);
    let length = u32::try_from(payload.len())?;
    Ok([&[u8::from(is_compressed)][..], &length.to_be_bytes(), &payload].concat().into())
}

/// Adds the headers that describe a body from [`encode_body`].
pub fn add_headers(request: request::Builder, compression: Compression) -> request::Builder {
    let request = request.header("content-type", "application/grpc").header("te", "trailers");
    match compression {
        Compression::None => request,
        Compression::Gzip => request.header("grpc-encoding", "gzip"),
    }
}

/// What a response with the HTTP status 200 means.
pub async fn outcome(mut trailers: HeaderMap, body: Bytes) -> Outcome {
    // tonic panics on details that are not base64.
    if !trailers.get(Status::GRPC_STATUS_DETAILS).is_none_or(is_base64) {
        trailers.remove(Status::GRPC_STATUS_DETAILS);
    }
    let Some(status) = Status::from_header_map(&trailers) else {
        return Err(Failure::Permanent { cause: "the response has no gRPC status".into() });
    };
    // `status.code()` is UNKNOWN whenever the message is not UTF-8, which must not cost a retry.
    let code = trailers.get(Status::GRPC_STATUS).map_or(Code::Unknown, |code| Code::from_bytes(code.as_bytes()));
    if code == Code::Ok {
        return Ok(read_response(body).await);
    }

    let cause = format!("gRPC status {}: {}", i32::from(code), status.message());
    let retry_after = RpcStatus::decode(status.details()).ok().and_then(|details| details.retry_delay());
    if is_retryable(code, retry_after) {
        Err(Failure::Retryable { cause, retry_after })
    } else {
        Err(Failure::Permanent { cause })
    }
}

fn is_base64(value: &HeaderValue) -> bool {
    STANDARD_NO_PAD.decode(value).is_ok() || STANDARD.decode(value).is_ok()
}

/// Reads the body of a call that succeeded. If it is missing or malformed, the whole request counts as accepted.
async fn read_response(body: Bytes) -> Accepted {
    let decoder = ProstDecoder::<ExportProfilesServiceResponse>::default();
    let max_message_size = body.len();
    let mut messages = Streaming::new_response(decoder, Full::new(body), StatusCode::OK, None, Some(max_message_size));
    match messages.message().await {
        Ok(Some(response)) => response.into(),
        Ok(None) | Err(_) => Accepted::default(),
    }
}

/// Whether the OTLP specification allows a retry after this status.
fn is_retryable(code: Code, retry_after: Option<Duration>) -> bool {
    match code {
        Code::Cancelled
        | Code::DeadlineExceeded
        | Code::Aborted
        | Code::OutOfRange
        | Code::Unavailable
        | Code::DataLoss => true,
        // By naming a wait, the endpoint says that it expects to recover.
        Code::ResourceExhausted => retry_after.is_some(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use opentelemetry_proto::tonic::collector::profiles::v1development::ExportProfilesPartialSuccess;
    use opentelemetry_proto::tonic::profiles::v1development::ProfilesDictionary;

    use super::*;

    fn trailers(code: &str, message: &str, details: &str) -> HeaderMap {
        HeaderMap::from_iter([
            (Status::GRPC_STATUS, code.parse().unwrap()),
            (Status::GRPC_MESSAGE, message.parse().unwrap()),
            (Status::GRPC_STATUS_DETAILS, details.parse().unwrap()),
        ])
    }

    fn framed(is_compressed: bool, payload: &[u8]) -> Vec<u8> {
        [&[u8::from(is_compressed)][..], &(payload.len() as u32).to_be_bytes(), payload].concat()
    }

    #[test]
    fn a_body_is_one_framed_message() {
        let dictionary = ProfilesDictionary { string_table: vec!["name".repeat(50_000)], ..Default::default() };
        let message = ExportProfilesServiceRequest { dictionary: Some(dictionary), ..Default::default() };
        let encoded = message.encode_to_vec();
        assert!(encode_body(&message, Compression::None).unwrap() == framed(false, &encoded));

        let compressed = encode_body(&message, Compression::Gzip).unwrap();
        let payload = &compressed[5..];
        assert!(compressed == framed(true, payload));
        // This byte of a gzip header is 4 for the fastest level.
        assert_eq!(payload[8], 4);
        let mut inflated = Vec::new();
        flate2::read::GzDecoder::new(payload).read_to_end(&mut inflated).unwrap();
        assert!(inflated == encoded);
    }

    #[tokio::test]
    async fn only_what_the_specification_names_is_retried() {
        let details = RpcStatus::with_retry_delay(3).encode_to_vec();
        let padded = STANDARD.encode(&details);
        let unpadded = STANDARD_NO_PAD.encode(&details);
        for (code, message, details, wait) in [
            ("14", "", "", Some(0)),
            ("8", "", padded.as_str(), Some(3)),
            ("8", "", unpadded.as_str(), Some(3)),
            ("8", "", "", None),
            ("3", "", padded.as_str(), None),
            ("14", "", "not base64!", Some(0)),
            ("14", "", "QQ=====", Some(0)),
            ("14", "not UTF-8: %E2%82", "", Some(0)),
        ] {
            let found = match outcome(trailers(code, message, details), Bytes::new()).await.unwrap_err() {
                Failure::Retryable { retry_after, .. } => Some(retry_after.unwrap_or_default().as_secs()),
                Failure::Permanent { .. } => None,
            };
            assert_eq!(found, wait, "{code} {message} {details}");
        }
    }

    #[tokio::test]
    async fn a_failure_gives_its_status_and_message() {
        for (trailers, cause) in [
            (trailers("12", "unknown%20service", ""), "gRPC status 12: unknown service"),
            (HeaderMap::new(), "the response has no gRPC status"),
        ] {
            assert_eq!(outcome(trailers, Bytes::new()).await, Err(Failure::Permanent { cause: cause.into() }));
        }
    }

    #[tokio::test]
    async fn a_success_is_whole_unless_its_body_says_otherwise() {
        let partial = ExportProfilesPartialSuccess { rejected_profiles: 2, error_message: "too old".into() };
        let partial = ExportProfilesServiceResponse { partial_success: Some(partial) }.encode_to_vec();
        for (body, accepted) in [
            (framed(false, &partial), Accepted { rejected_profiles: 2, message: "too old".into() }),
            (framed(false, b""), Accepted::default()),
            (framed(false, b"\xff"), Accepted::default()),
            (vec![0, 0xff, 0xff, 0xff, 0xff], Accepted::default()),
            (Vec::new(), Accepted::default()),
        ] {
            assert_eq!(outcome(trailers("0", "", ""), body.into()).await, Ok(accepted));
        }
    }
}

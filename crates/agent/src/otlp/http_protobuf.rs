//! OTLP/HTTP: a request's body and headers, and what a response means.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use flate2::write::GzEncoder;
use http::header::RETRY_AFTER;
use http::{HeaderMap, StatusCode, request};
use k8s_openapi::jiff::Timestamp;
use k8s_openapi::jiff::fmt::rfc2822;
use opentelemetry_proto::tonic::collector::profiles::v1development::{
    ExportProfilesServiceRequest, ExportProfilesServiceResponse,
};
use prost::Message;

use super::outcome::{Failure, Outcome};
use super::rpc_status::RpcStatus;
use super::settings::Compression;

/// How much of an error's body is logged.
const MAX_ERROR_BYTES: usize = 300;
const NOT_FOUND_HINT: &str = "a Collector needs a profiles pipeline and --feature-gates=service.profilesSupport";

/// The body of the request that exports `message`.
pub fn encode_body(message: &ExportProfilesServiceRequest, compression: Compression) -> Result<Bytes> {
    let encoded = message.encode_to_vec();
    match compression {
        Compression::None => Ok(encoded.into()),
        Compression::Gzip => {
            let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&encoded)?;
            Ok(encoder.finish()?.into())
        }
    }
}

/// Adds the headers that describe a body from [`encode_body`].
pub fn add_headers(request: request::Builder, compression: Compression) -> request::Builder {
    let request = request.header("content-type", "application/x-protobuf");
    match compression {
        Compression::None => request,
        Compression::Gzip => request.header("content-encoding", "gzip"),
    }
}

/// What a response means. A success with a malformed body counts as a whole success.
pub fn outcome(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Outcome {
    if status.is_success() {
        return Ok(ExportProfilesServiceResponse::decode(body).unwrap_or_default().into());
    }
    let cause = describe_error(status, body);
    Err(match status {
        StatusCode::TOO_MANY_REQUESTS
        | StatusCode::BAD_GATEWAY
        | StatusCode::SERVICE_UNAVAILABLE
        | StatusCode::GATEWAY_TIMEOUT => {
            Failure::Retryable { cause, retry_after: retry_after(headers, Timestamp::now()) }
        }
        StatusCode::NOT_FOUND => Failure::Permanent { cause: format!("{cause}; {NOT_FOUND_HINT}") },
        _ => Failure::Permanent { cause },
    })
}

/// The status and the start of the explanation, which a Collector gives in protobuf and a proxy as text.
fn describe_error(status: StatusCode, body: &[u8]) -> String {
    let text = match RpcStatus::decode(body) {
        Ok(error) => error.message,
        Err(_) => String::from_utf8_lossy(body).into_owned(),
    };
    let start = &text[..text.floor_char_boundary(MAX_ERROR_BYTES)];
    format!("HTTP {status}: {}", start.trim())
}

/// The wait that the `Retry-After` header asks for, in seconds or as a date. A date in the past means no wait.
fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = rfc2822::parse(text).ok()?.timestamp();
    Some(date.duration_since(now).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asking_for(wait: &str) -> HeaderMap {
        HeaderMap::from_iter([(RETRY_AFTER, wait.parse().unwrap())])
    }

    #[test]
    fn only_what_the_specification_names_is_retried() {
        for (status, headers, wait) in [
            (429, asking_for("7"), Some(7)),
            (502, HeaderMap::new(), Some(0)),
            (503, HeaderMap::new(), Some(0)),
            (504, HeaderMap::new(), Some(0)),
            (500, HeaderMap::new(), None),
            (400, HeaderMap::new(), None),
        ] {
            let found = match outcome(StatusCode::from_u16(status).unwrap(), &headers, b"").unwrap_err() {
                Failure::Retryable { retry_after, .. } => Some(retry_after.unwrap_or_default().as_secs()),
                Failure::Permanent { .. } => None,
            };
            assert_eq!(found, wait, "{status}");
        }
    }

    #[test]
    fn retry_after_is_in_seconds_or_a_date() {
        let now = "2020-01-01T00:00:00Z".parse().unwrap();
        for (text, seconds) in [
            ("7", Some(7)),
            ("Wed, 01 Jan 2020 00:02:00 GMT", Some(120)),
            ("Tue, 31 Dec 2019 00:00:00 GMT", Some(0)),
            ("soon", None),
        ] {
            assert_eq!(retry_after(&asking_for(text), now), seconds.map(Duration::from_secs), "{text}");
        }
    }

    #[test]
    fn an_error_is_read_from_protobuf_or_from_text() {
        for (body, expected) in [
            (b"\x12\x06no way".to_vec(), "no way".to_owned()),
            (b"Bad request\n".to_vec(), "Bad request".to_owned()),
            ("\u{20ac}".repeat(200).into_bytes(), "\u{20ac}".repeat(100)),
        ] {
            assert_eq!(describe_error(StatusCode::BAD_REQUEST, &body), format!("HTTP 400 Bad Request: {expected}"));
        }
    }
}

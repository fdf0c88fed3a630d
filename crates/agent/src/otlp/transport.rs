//! One export over HTTP or gRPC. A unary gRPC call is an HTTP/2 POST with a five-byte prefix and its status in trailers.

use std::io::Write;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, anyhow};
use base64::Engine;
use binnacle_profiler::lock;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use k8s_openapi::jiff::Timestamp;
use k8s_openapi::jiff::fmt::rfc2822;
use opentelemetry_proto::tonic::collector::profiles::v1development::ExportProfilesServiceResponse;
use prost::Message;

use super::Settings;
use super::tls_files::TlsFiles;

const ANSWER_BYTES: usize = 1 << 20;
const GRPC_PREFIX: usize = 5;
/// CANCELLED, DEADLINE_EXCEEDED, ABORTED, OUT_OF_RANGE, UNAVAILABLE and DATA_LOSS.
const GRPC_RETRIED: [&str; 6] = ["1", "4", "10", "11", "14", "15"];
const GRPC_EXHAUSTED: &str = "8";

pub enum Outcome {
    Taken {
        rejected_profiles: i64,
        message: String,
    },
    /// With the wait that the endpoint asked for.
    Retry(String, Option<Duration>),
    Refused(String),
}

/// `google.rpc.Status`, with its details read as if each were a `RetryInfo`.
#[derive(Message)]
struct Status {
    #[prost(string, tag = 2)]
    message: String,
    #[prost(message, repeated, tag = 3)]
    details: Vec<Any>,
}

#[derive(Message)]
struct Any(#[prost(string, tag = 1)] String, #[prost(bytes = "vec", tag = 2)] Vec<u8>);

#[derive(Message)]
struct RetryInfo(#[prost(message, optional, tag = 1)] Option<Delay>);

#[derive(Message)]
struct Delay(#[prost(uint32, tag = 1)] u32, #[prost(uint32, tag = 2)] u32);

type HttpClient = Client<HttpsConnector<HttpConnector>, Full<Bytes>>;

pub struct Transport {
    connections: Mutex<Connections>,
    settings: Settings,
}

/// A pool of connections, and the certificates that they are made with.
struct Connections {
    client: HttpClient,
    files: TlsFiles,
}

impl Connections {
    fn new(files: TlsFiles, settings: &Settings) -> Result<Self> {
        let connector =
            hyper_rustls::HttpsConnectorBuilder::new().with_tls_config(files.client_config(settings)?).https_or_http();
        let connector =
            if settings.is_grpc { connector.enable_http2().build() } else { connector.enable_http1().build() };
        let mut client = Client::builder(TokioExecutor::new());
        // Pings find a connection that died in silence, which would otherwise take every retry. gRPC servers allow few.
        client
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .http2_only(settings.is_grpc)
            .http2_keep_alive_interval(Duration::from_secs(60));
        Ok(Self { client: client.build(connector), files })
    }

    /// Starts a new pool if the files have changed, so that no connection goes on with an old certificate.
    fn reload(&mut self, settings: &Settings) -> Result<()> {
        let files = TlsFiles::read(settings)?;
        if files != self.files {
            *self = Self::new(files, settings)?;
            tracing::info!("using new certificates for the endpoint");
        }
        Ok(())
    }
}

fn field<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn taken(body: &[u8]) -> Outcome {
    let partial =
        ExportProfilesServiceResponse::decode(body).ok().and_then(|answer| answer.partial_success).unwrap_or_default();
    Outcome::Taken { rejected_profiles: partial.rejected_profiles, message: partial.error_message }
}

/// Seconds, or a date.
fn retry_after(text: &str) -> Option<Duration> {
    let until =
        || Some(rfc2822::parse(text).ok()?.timestamp().duration_since(Timestamp::now()).try_into().unwrap_or_default());
    text.parse().ok().map(Duration::from_secs).or_else(until)
}

fn judge_http(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Outcome {
    let text = Status::decode(body).map_or_else(|_| String::from_utf8_lossy(body).into(), |status| status.message);
    let cause = format!("HTTP {status}: {}", text[..text.floor_char_boundary(300)].trim());
    match status.as_u16() {
        200..=299 => taken(body),
        429 | 502..=504 => Outcome::Retry(cause, field(headers, "retry-after").and_then(retry_after)),
        404 => Outcome::Refused(
            cause + "; a Collector needs a profiles pipeline and --feature-gates=service.profilesSupport",
        ),
        _ => Outcome::Refused(cause),
    }
}

fn judge_grpc(trailers: &HeaderMap, body: &[u8]) -> Outcome {
    let delay = || {
        let details = base64::engine::general_purpose::STANDARD_NO_PAD
            .decode(field(trailers, "grpc-status-details-bin")?.trim_end_matches('='))
            .ok()?;
        let info = Status::decode(&details[..])
            .ok()?
            .details
            .into_iter()
            .find(|any| any.0.ends_with("google.rpc.RetryInfo"))?;
        let Delay(seconds, nanoseconds) = RetryInfo::decode(&info.1[..]).ok()?.0?;
        Some(Duration::new(seconds.into(), nanoseconds))
    };
    let code = field(trailers, "grpc-status").unwrap_or("missing");
    let message =
        percent_encoding::percent_decode_str(field(trailers, "grpc-message").unwrap_or_default()).decode_utf8_lossy();
    let cause = format!("gRPC status {code}: {message}");
    match delay() {
        _ if code == "0" => taken(body.get(GRPC_PREFIX..).unwrap_or_default()),
        delay if GRPC_RETRIED.contains(&code) || code == GRPC_EXHAUSTED && delay.is_some() => {
            Outcome::Retry(cause, delay)
        }
        _ => Outcome::Refused(cause),
    }
}

impl Transport {
    pub fn new(settings: Settings) -> Result<Self> {
        let connections = Connections::new(TlsFiles::read(&settings)?, &settings)?;
        Ok(Self { connections: connections.into(), settings })
    }

    /// A client with the certificates that the files hold now. A bad set, as in mid-rotation, leaves the last good one.
    fn client(&self) -> HttpClient {
        let mut connections = lock(&self.connections);
        if let Err(error) = connections.reload(&self.settings) {
            tracing::warn!(cause = format!("{error:#}"), "keeping the last good certificates");
        }
        connections.client.clone()
    }

    /// The body of a request.
    pub fn frame(&self, message: &[u8]) -> std::io::Result<Bytes> {
        let Settings { is_grpc, gzip, .. } = self.settings;
        let mut body = vec![0; if is_grpc { GRPC_PREFIX } else { 0 }];
        if gzip {
            let mut encoder = flate2::write::GzEncoder::new(&mut body, flate2::Compression::fast());
            encoder.write_all(message)?;
            encoder.finish()?;
        } else {
            body.extend(message);
        }
        if let Some((prefix, rest)) = body.split_first_chunk_mut::<GRPC_PREFIX>().filter(|_| is_grpc) {
            prefix[0] = gzip.into();
            prefix[1..].copy_from_slice(&(rest.len() as u32).to_be_bytes());
        }
        Ok(body.into())
    }

    pub async fn post(&self, body: Bytes) -> Outcome {
        let answer = tokio::time::timeout(self.settings.timeout, self.exchange(body)).await;
        let answer = answer.unwrap_or_else(|_| Err(anyhow!("no answer in {} s", self.settings.timeout.as_secs_f32())));
        answer.unwrap_or_else(|error| Outcome::Retry(format!("{error:#}"), None))
    }

    async fn exchange(&self, body: Bytes) -> Result<Outcome> {
        let Settings { url, is_grpc, gzip, headers, .. } = &self.settings;
        let mut request =
            http::Request::post(url).header("user-agent", concat!("binnacle-agent/", env!("CARGO_PKG_VERSION")));
        request = match is_grpc {
            true => request.header("content-type", "application/grpc").header("te", "trailers"),
            false => request.header("content-type", "application/x-protobuf"),
        };
        if *gzip {
            request = request.header(if *is_grpc { "grpc-encoding" } else { "content-encoding" }, "gzip");
        }
        let mut request = request.body(Full::new(body))?;
        request.headers_mut().extend(headers.clone());
        let (head, body) = self.client().request(request).await?.into_parts();
        let body = Limited::new(body, ANSWER_BYTES).collect().await.map_err(|error| anyhow!(error))?;
        // An error with no message comes in the headers.
        let trailers = body.trailers().unwrap_or(&head.headers).clone();
        let body = body.to_bytes();
        Ok(if *is_grpc && head.status == StatusCode::OK {
            judge_grpc(&trailers, &body)
        } else {
            judge_http(head.status, &head.headers, &body)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_specification_names_is_retried() {
        let wait = |outcome| {
            if let Outcome::Retry(_, wait) = outcome { Some(wait.unwrap_or_default().as_secs()) } else { None }
        };
        let headers = |pairs: &[(&'static str, &str)]| {
            pairs.iter().map(|(name, value)| (http::HeaderName::from_static(name), value.parse().unwrap())).collect()
        };
        let http = |status, pairs| wait(judge_http(StatusCode::from_u16(status).unwrap(), &headers(pairs), b""));
        assert_eq!(
            [http(429, &[("retry-after", "7")]), http(502, &[]), http(500, &[]), http(400, &[])],
            [Some(7), Some(0), None, None]
        );
        let info = Any("type.googleapis.com/google.rpc.RetryInfo".into(), RetryInfo(Some(Delay(3, 0))).encode_to_vec());
        let details = base64::engine::general_purpose::STANDARD
            .encode(Status { message: String::new(), details: vec![info] }.encode_to_vec());
        let grpc = |code, details| {
            wait(judge_grpc(&headers(&[("grpc-status", code), ("grpc-status-details-bin", details)]), b""))
        };
        assert_eq!(
            [grpc("14", ""), grpc("8", &details), grpc("8", ""), grpc("3", &details)],
            [Some(0), Some(3), None, None]
        );
    }
}

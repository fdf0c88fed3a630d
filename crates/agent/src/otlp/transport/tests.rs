//! gRPC calls to an HTTP/2 server on loopback, which gives one prepared response.

use std::time::Duration;

use http::{HeaderMap, HeaderName, Response};
use tokio::net::TcpListener;

use super::*;
use crate::otlp::outcome::Accepted;
use crate::otlp::settings::Compression;

/// An empty message with its gRPC prefix.
const EMPTY_MESSAGE: &[u8] = &[0; 5];

type Fields = &'static [(&'static str, &'static str)];

/// How the server answers.
enum Reply {
    /// Headers, a message, and these trailers.
    Trailers(Fields),
    /// This HTTP status and these headers, and nothing else.
    HeadersOnly(u16, Fields),
    /// Headers and a message, and then a reset of the stream.
    Reset,
}

fn header_map(fields: Fields) -> HeaderMap {
    fields.iter().map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap())).collect()
}

async fn serve_once(listener: TcpListener, reply: Reply) {
    let (socket, _) = listener.accept().await.unwrap();
    let mut connection = h2::server::handshake(socket).await.unwrap();
    let (mut request, mut respond) = connection.accept().await.unwrap().unwrap();
    // The connection reads and writes only while it is polled.
    tokio::spawn(async move { connection.accept().await.map(drop) });

    for (name, value) in [("content-type", "application/grpc"), ("te", "trailers"), ("tenant", "shop")] {
        assert_eq!(request.headers()[name], value);
    }
    assert_eq!(request.body_mut().data().await.unwrap().unwrap(), EMPTY_MESSAGE);

    let mut head = Response::new(());
    if let Reply::HeadersOnly(status, fields) = reply {
        *head.status_mut() = StatusCode::from_u16(status).unwrap();
        *head.headers_mut() = header_map(fields);
        respond.send_response(head, true).unwrap();
        return;
    }
    let mut body = respond.send_response(head, false).unwrap();
    body.send_data(Bytes::from_static(EMPTY_MESSAGE), false).unwrap();
    match reply {
        Reply::Trailers(fields) => body.send_trailers(header_map(fields)).unwrap(),
        _ => body.send_reset(h2::Reason::INTERNAL_ERROR),
    }
}

async fn export(reply: Reply) -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let transport = Transport::new(Settings {
        url: format!("http://{}/Export", listener.local_addr().unwrap()).parse().unwrap(),
        protocol: Protocol::Grpc,
        compression: Compression::None,
        headers: header_map(&[("tenant", "shop")]),
        timeout: Duration::from_secs(60),
        authority_file: None,
        client_files: None,
        resource: Default::default(),
    })
    .unwrap();
    let body = transport.encode_body(ExportProfilesServiceRequest::default()).unwrap();
    let (outcome, ()) = tokio::join!(transport.post(body), serve_once(listener, reply));
    outcome
}

#[tokio::test]
async fn the_status_is_in_the_trailers_or_the_headers_or_is_that_of_a_proxy() {
    let retryable = |cause: &str, retry_after| Err(Failure::Retryable { cause: cause.into(), retry_after });
    let permanent = |cause: &str| Err(Failure::Permanent { cause: cause.into() });
    for (reply, expected) in [
        (Reply::Trailers(&[("grpc-status", "0")]), Ok(Accepted::default())),
        (Reply::Trailers(&[("grpc-status", "14"), ("grpc-message", "busy")]), retryable("gRPC status 14: busy", None)),
        (Reply::HeadersOnly(200, &[("grpc-status", "3"), ("grpc-message", "bad")]), permanent("gRPC status 3: bad")),
        (
            Reply::HeadersOnly(503, &[("retry-after", "7")]),
            retryable("HTTP 503 Service Unavailable: ", Some(Duration::from_secs(7))),
        ),
    ] {
        assert_eq!(export(reply).await, expected);
    }
}

#[tokio::test]
async fn a_response_that_is_cut_off_is_retried() {
    let outcome = export(Reply::Reset).await;
    assert!(matches!(outcome, Err(Failure::Retryable { retry_after: None, .. })), "{outcome:?}");
}

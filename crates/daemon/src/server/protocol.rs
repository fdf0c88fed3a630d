//! One connection, from its TLS handshake through its requests to its graceful end.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::body::BodyBudget;
use super::connection::{Connection, IDLE_TIMEOUT};
use super::handler::{Handler, Request, Response};
use super::rejection::Rejection;
use crate::shutdown::Stopping;
use crate::tls::ClientChain;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long requests in progress may take once their connection is closing.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);
/// HTTP/2 can end a connection without losing a request, so an old one is simply closed.
const HTTP2_MAX_AGE: Duration = Duration::from_secs(600);
const HTTP1_BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Protocol {
    Http1,
    Http2,
}

/// What the connections of one port share.
pub struct Server<H> {
    handler: Arc<H>,
    tls: Option<TlsAcceptor>,
    bodies: BodyBudget,
}

impl<H: Handler> Server<H> {
    /// Makes a server with a budget of its own for bodies.
    pub fn new(handler: Arc<H>, tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        Self { handler, tls: tls.map(TlsAcceptor::from), bodies: BodyBudget::new() }
    }

    /// Serves a connection until it ends.
    pub async fn serve_connection(
        self: Arc<Self>,
        stream: TcpStream,
        connection: &Arc<Connection>,
        stopping: Stopping,
    ) {
        drop(stream.set_nodelay(true));
        let Some(tls) = &self.tls else {
            return self.serve_http(stream, Protocol::Http1, None, connection, stopping).await;
        };
        let handshake = timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await;
        match handshake {
            Ok(Ok(stream)) => {
                let (_, session) = stream.get_ref();
                let protocol = if session.alpn_protocol() == Some(b"h2") { Protocol::Http2 } else { Protocol::Http1 };
                let client = session.peer_certificates().map(|chain| ClientChain(chain.into()));
                self.serve_http(stream, protocol, client, connection, stopping).await;
            }
            Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                tracing::warn!(%error, "a TLS handshake failed")
            }
            // Port probes connect and send nothing, which is not worth a warning.
            _ => {}
        }
    }

    /// Answers requests until the client hangs up or the connection is due to close.
    ///
    /// A client keeps using a connection after our endpoint is gone, and closing it then could lose a request, which is
    /// a pod that goes without its agent. So clients are moved away as soon as a shutdown is announced: over HTTP/2 by
    /// a graceful close, and over HTTP/1.1 by a `Connection: close` on the next response.
    async fn serve_http(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        protocol: Protocol,
        client: Option<ClientChain>,
        connection: &Arc<Connection>,
        mut stopping: Stopping,
    ) {
        let is_http2 = protocol == Protocol::Http2;
        let mut builder = auto::Builder::new(TokioExecutor::new());
        builder.http1().timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(HTTP1_BUFFER_BYTES);
        let builder = if is_http2 { builder.http2_only() } else { builder.http1_only() };
        let shutdown = stopping.clone();
        let service = hyper::service::service_fn(|mut request: http::Request<Incoming>| {
            if let Some(client) = &client {
                request.extensions_mut().insert(client.clone());
            }
            let (server, connection) = (self.clone(), connection.clone());
            let is_last_request = !is_http2 && shutdown.is_announced();
            async move {
                let mut response = server.answer(request, &connection).await.unwrap_or_else(Rejection::into_response);
                if is_last_request {
                    response.headers_mut().insert(http::header::CONNECTION, http::HeaderValue::from_static("close"));
                }
                Ok::<_, Infallible>(response)
            }
        });
        // A connection that is made after the announcement would otherwise be closed before its first request.
        let closes_at_announcement = is_http2 && !stopping.is_announced();
        let mut serving = pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = serving.as_mut() => return,
            () = stopping.clone().announced(), if closes_at_announcement => {}
            () = stopping.wait() => {}
            () = sleep(HTTP2_MAX_AGE), if is_http2 => {}
        }
        serving.as_mut().graceful_shutdown();
        drop(timeout(CLOSE_TIMEOUT, serving).await);
    }

    async fn answer(&self, request: http::Request<Incoming>, connection: &Connection) -> Result<Response, Rejection> {
        connection.touch();
        let (head, incoming) = request.into_parts();
        let mut reservation = self.bodies.reservation();
        let mut body = Vec::new();
        if H::TAKES_BODIES {
            body = reservation.read_body(incoming).await?;
        }
        let _handling = connection.handling();
        let response = self.handler.handle(Request::from_parts(head, body)).await;
        drop(reservation);
        self.bodies.charge(response, &connection.evicted)
    }
}

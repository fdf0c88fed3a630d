//! An HTTP server with a bound on connections, on the memory that bodies take, and on how long a client may take.
//!
//! When connections or memory run out, the clients that have kept the server waiting longest make room.

mod connection;
mod pool;

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::StatusCode;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use self::connection::Connection;
use self::pool::{Exhausted, Pool, Share};
use crate::shutdown::Stopping;

const CONNECTIONS: usize = 1024;
/// An admission review holds an object twice, and the API server takes up to 3 MiB for one.
const BODY_BYTES: usize = 8 << 20;
/// The start of each body has a pool apart from the rest, so that large bodies cannot crowd out a pod's.
const BODY_START: usize = 64 << 10;
const STARTS_BYTES: usize = 24 << 20;
const RESTS_BYTES: usize = 40 << 20;
/// What a request takes before any of its body has come. One HTTP/2 connection can open hundreds.
const REQUEST_BYTES: usize = 4 << 10;
const HANDSHAKE: Duration = Duration::from_secs(5);
const BODY: Duration = Duration::from_secs(5);
/// Longer than the 90 s after which Go clients drop an idle connection, so that we never close one as it is reused.
const IDLE: Duration = Duration::from_secs(120);
/// HTTP/2 can end a connection without losing a request, so it is simply renewed.
const HTTP2_AGE: Duration = Duration::from_secs(600);
const CLOSING: Duration = Duration::from_secs(10);

pub type Request = http::Request<Vec<u8>>;
pub type Response = http::Response<Full<Bytes>>;

pub fn respond(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    response.headers_mut().insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static(content_type));
    response
}

pub fn text(status: StatusCode, message: impl std::fmt::Display) -> Response {
    respond(status, "text/plain; charset=utf-8", format!("{message}\n"))
}

pub trait Handler: Send + Sync + 'static {
    /// A handler that reads no bodies spares their memory by saying so.
    const TAKES_BODIES: bool = true;

    fn handle(&self, request: Request) -> impl Future<Output = Response> + Send;
}

struct Server<H> {
    handler: Arc<H>,
    body_starts: Arc<Pool>,
    body_rests: Arc<Pool>,
}

/// Why a request is answered without its handler.
struct Rejection {
    status: StatusCode,
    why: &'static str,
}

const TOO_LARGE: Rejection = Rejection { status: StatusCode::PAYLOAD_TOO_LARGE, why: "the body is larger than 8 MiB" };
const TOO_SLOW: Rejection = Rejection { status: StatusCode::REQUEST_TIMEOUT, why: "the body did not arrive in time" };
const CUT_OFF: Rejection = Rejection { status: StatusCode::BAD_REQUEST, why: "the body was cut off" };
const BUSY: Rejection = Rejection { status: StatusCode::SERVICE_UNAVAILABLE, why: "too many requests at once" };

impl From<Exhausted> for Rejection {
    fn from(_: Exhausted) -> Self {
        BUSY
    }
}

/// Serves until the shutdown, which then waits for the requests in progress.
pub async fn serve<H: Handler>(
    listener: TcpListener,
    tls: Option<Arc<rustls::ServerConfig>>,
    handler: Arc<H>,
    mut stopping: Stopping,
) {
    let server = Arc::new(Server { handler, body_starts: Pool::new(STARTS_BYTES), body_rests: Pool::new(RESTS_BYTES) });
    let (connections, mut refused_at) = (Pool::new(CONNECTIONS), None::<Instant>);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = stopping.wait() => return,
        };
        let stream = match accepted {
            Ok((stream, _)) => stream,
            // Most likely the process is out of descriptors, which is one more way to be full.
            Err(_) if connections.evict_slowest() => {
                sleep(Duration::from_millis(1)).await;
                continue;
            }
            Err(error) => {
                tracing::warn!(%error, "accepting a connection failed");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        // Closing at once lets the caller's failure policy apply without a wait.
        let Ok(connection) = Connection::admit(&connections) else {
            if refused_at.is_none_or(|at| at.elapsed() > CLOSING) {
                refused_at = Some(Instant::now());
                tracing::warn!(
                    port = listener.local_addr().map_or(0, |address| address.port()),
                    "all {CONNECTIONS} connections are in use, so new ones are closed"
                );
            }
            continue;
        };
        let (server, tls, stopping) = (server.clone(), tls.clone(), stopping.clone());
        tokio::spawn(async move {
            tokio::select! {
                () = server.greet(stream, tls, &connection, stopping) => {}
                () = connection.evicted.notified() => {}
                () = connection.unused() => {}
            }
        });
    }
}

impl<H: Handler> Server<H> {
    async fn greet(
        self: Arc<Self>,
        stream: TcpStream,
        tls: Option<Arc<rustls::ServerConfig>>,
        connection: &Arc<Connection>,
        stopping: Stopping,
    ) {
        drop(stream.set_nodelay(true));
        let Some(tls) = tls else { return self.converse(stream, false, connection, stopping).await };
        match timeout(HANDSHAKE, tokio_rustls::TlsAcceptor::from(tls).accept(stream)).await {
            Ok(Ok(stream)) => {
                let http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
                self.converse(stream, http2, connection, stopping).await;
            }
            // Port probes hang up without a word.
            Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                tracing::warn!(%error, "a TLS handshake failed")
            }
            _ => {}
        }
    }

    async fn converse(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        http2: bool,
        connection: &Arc<Connection>,
        mut stopping: Stopping,
    ) {
        let mut builder = auto::Builder::new(TokioExecutor::new());
        builder.http1().timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(64 << 10);
        let builder = if http2 { builder.http2_only() } else { builder.http1_only() };
        let (phase, is_early) = (stopping.clone(), !stopping.is_announced());
        let service = hyper::service::service_fn(|request| {
            // A client keeps using a connection after our endpoint is gone. Closing that under it could lose a request,
            // which is a pod that goes without its agent.
            let (server, is_last, connection) = (self.clone(), !http2 && phase.is_announced(), connection.clone());
            async move {
                let answer = server.answer(request, &connection).await;
                let mut response = answer.unwrap_or_else(|Rejection { status, why }| text(status, why));
                if is_last {
                    response.headers_mut().insert(http::header::CONNECTION, http::HeaderValue::from_static("close"));
                }
                Ok::<_, Infallible>(response)
            }
        });
        let mut conversation = pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = conversation.as_mut() => return,
            () = stopping.clone().announced(), if http2 && is_early => {}
            () = stopping.wait() => {}
            () = sleep(HTTP2_AGE), if http2 => {}
        }
        conversation.as_mut().graceful_shutdown();
        drop(timeout(CLOSING, conversation).await);
    }

    async fn answer(&self, request: http::Request<Incoming>, connection: &Connection) -> Result<Response, Rejection> {
        connection.touch();
        let (head, body) = request.into_parts();
        let evicted = Arc::<Notify>::default();
        let mut memory = BodyMemory { start: self.body_starts.share(&evicted), rest: self.body_rests.share(&evicted) };
        let mut bytes = Vec::new();
        if H::TAKES_BODIES {
            bytes = tokio::select! {
                biased;
                read = timeout(BODY, memory.read(body)) => read.map_err(|_| TOO_SLOW)??,
                () = evicted.notified() => return Err(BUSY),
            };
        }
        let _handling = connection.handling();
        let response = self.handler.handle(Request::from_parts(head, bytes)).await;
        drop(memory);
        self.charge(response, connection)
    }

    /// A large answer counts against the pool until it is sent, since its client may never read it.
    fn charge(&self, response: Response, connection: &Connection) -> Result<Response, Rejection> {
        struct Charged {
            bytes: Bytes,
            _memory: Share,
        }
        impl AsRef<[u8]> for Charged {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }
        let size = usize::try_from(response.body().size_hint().lower()).unwrap_or(usize::MAX).min(RESTS_BYTES / 2);
        if size <= BODY_START {
            return Ok(response);
        }
        let mut memory = self.body_rests.share(&connection.evicted);
        memory.grow(size)?;
        memory.wait_for_client();
        Ok(response.map(|body| {
            Full::new(Bytes::from_owner(Charged { bytes: body.into_inner().unwrap_or_default(), _memory: memory }))
        }))
    }
}

/// What one request's body takes of the two pools.
struct BodyMemory {
    start: Share,
    rest: Share,
}

impl BodyMemory {
    async fn read(&mut self, mut body: Incoming) -> Result<Vec<u8>, Rejection> {
        let announced =
            usize::try_from(body.size_hint().lower()).ok().filter(|size| *size <= BODY_BYTES).ok_or(TOO_LARGE)?;
        self.start.grow(REQUEST_BYTES)?;
        self.start.wait_for_client();
        self.rest.wait_for_client();
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let Ok(data) = frame.map_err(|_| CUT_OFF)?.into_data() else { continue };
            let size = bytes.len() + data.len();
            if size > BODY_BYTES {
                return Err(TOO_LARGE);
            }
            if size > BODY_START { &mut self.rest } else { &mut self.start }.grow(data.len())?;
            if bytes.is_empty() {
                bytes.reserve(announced.min(BODY_START));
            }
            bytes.extend_from_slice(&data);
        }
        self.start.stop_waiting();
        self.rest.stop_waiting();
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;
    use crate::shutdown::Shutdown;

    struct Hello;

    impl Handler for Hello {
        async fn handle(&self, _: Request) -> Response {
            text(StatusCode::OK, "hello")
        }
    }

    #[tokio::test]
    async fn after_an_announcement_a_kept_connection_is_answered_and_then_ended() {
        let (listener, shutdown) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Shutdown::default());
        let mut client = tokio::net::TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        tokio::spawn(serve(listener, None, Arc::new(Hello), shutdown.handle()));
        for is_last in [false, true] {
            client.write_all(b"GET / HTTP/1.1\r\nhost: a\r\n\r\n").await.unwrap();
            let mut answer = Vec::new();
            while !answer.ends_with(b"hello\n") {
                answer.push(client.read_u8().await.unwrap());
            }
            assert_eq!(String::from_utf8(answer).unwrap().contains("connection: close"), is_last);
            shutdown.announce();
        }
    }

    async fn start() -> (std::net::SocketAddr, Shutdown) {
        let (listener, shutdown) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Shutdown::default());
        let address = listener.local_addr().unwrap();
        tokio::spawn(serve(listener, None, Arc::new(Hello), shutdown.handle()));
        (address, shutdown)
    }

    async fn post(address: std::net::SocketAddr, announced: usize, sent: usize) -> TcpStream {
        let mut client = TcpStream::connect(address).await.unwrap();
        let head = format!("POST / HTTP/1.1\r\nhost: a\r\ncontent-length: {announced}\r\n\r\n");
        drop(client.write_all(&[head.into_bytes(), vec![b' '; sent]].concat()).await);
        client
    }

    async fn status_of(client: &mut TcpStream) -> String {
        let mut line = [0; 12];
        client.read_exact(&mut line).await.map_or("reset".into(), |_| String::from_utf8_lossy(&line[9..]).into())
    }

    #[tokio::test]
    async fn the_oldest_unfinished_bodies_make_room() {
        for (count, size) in [(400, BODY_START), (12, 4 << 20)] {
            let (address, _shutdown) = start().await;
            let mut slow = Vec::new();
            for _ in 0..count {
                slow.push(post(address, size, size - 1).await);
            }
            assert_eq!(status_of(&mut post(address, size, size).await).await, "200");
            let newest = slow.last_mut().unwrap();
            newest.write_all(b" ").await.unwrap();
            assert_eq!(status_of(newest).await, "200");
            assert_ne!(status_of(&mut slow[0]).await, "200");
        }
    }
}

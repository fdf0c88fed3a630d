//! An HTTP server with a bound on connections, on the memory that bodies take, and on how long a client may take.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::StatusCode;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};

use crate::shutdown::Stopping;

const CONNECTIONS: usize = 1024;
/// An admission review holds an object twice, and the API server takes up to 3 MiB for one.
const BODY_BYTES: usize = 8 << 20;
/// The start of each body counts against the first pool and its rest against the second, so that large bodies cannot crowd
/// out a pod's.
const BODY_START: usize = 64 << 10;
const POOL_BYTES: [usize; 2] = [24 << 20, 40 << 20];
const HANDSHAKE: Duration = Duration::from_secs(5);
const BODY: Duration = Duration::from_secs(5);
/// Longer than the 90 s after which Go clients drop an idle connection, so that we never close one as it is reused.
const IDLE: Duration = Duration::from_secs(120);
/// HTTP/2 can end a connection without losing a request, so it is simply renewed.
const HTTP2_AGE: Duration = Duration::from_secs(600);
const CLOSING: Duration = Duration::from_secs(10);
/// With so few connections left, those that have had no request for `UNUSED` make room.
const CROWDED: usize = CONNECTIONS / 8;
const UNUSED: Duration = Duration::from_secs(1);
const BUSY: (StatusCode, &str) = (StatusCode::SERVICE_UNAVAILABLE, "too many large requests at once");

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
    pools: [Arc<Semaphore>; 2],
    crowded: Notify,
}

/// Serves until the shutdown, which then waits for the requests in progress.
pub async fn serve<H: Handler>(
    listener: TcpListener,
    tls: Option<Arc<rustls::ServerConfig>>,
    handler: Arc<H>,
    mut stopping: Stopping,
) {
    let server = Arc::new(Server {
        handler,
        pools: POOL_BYTES.map(|bytes| Semaphore::new(bytes).into()),
        crowded: Notify::new(),
    });
    let (connections, mut refused_at) = (Arc::new(Semaphore::new(CONNECTIONS)), None::<Instant>);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = stopping.wait() => return,
        };
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!(%error, "accepting a connection failed");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        if connections.available_permits() < CROWDED {
            server.crowded.notify_waiters();
        }
        // Closing at once lets the caller's failure policy apply without a wait.
        let Ok(permit) = connections.clone().try_acquire_owned() else {
            if refused_at.is_none_or(|at| at.elapsed() > CLOSING) {
                refused_at = Some(Instant::now());
                tracing::warn!(
                    port = listener.local_addr().map_or(0, |address| address.port()),
                    "all {CONNECTIONS} connections are in use, so new ones are closed"
                );
            }
            continue;
        };
        drop(stream.set_nodelay(true));
        let (server, tls, stopping) = (server.clone(), tls.clone(), stopping.clone());
        tokio::spawn(async move {
            let _permit = permit;
            let Some(tls) = tls else { return server.converse(stream, false, stopping).await };
            match timeout(HANDSHAKE, tokio_rustls::TlsAcceptor::from(tls).accept(stream)).await {
                Ok(Ok(stream)) => {
                    let http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
                    server.converse(stream, http2, stopping).await;
                }
                // Port probes hang up without a word.
                Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                    tracing::warn!(%error, "a TLS handshake failed")
                }
                _ => {}
            }
        });
    }
}

impl<H: Handler> Server<H> {
    async fn converse(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        http2: bool,
        mut stopping: Stopping,
    ) {
        let mut builder = auto::Builder::new(TokioExecutor::new());
        builder.http1().timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(64 << 10);
        let builder = if http2 { builder.http2_only() } else { builder.http1_only() };
        let (phase, is_early) = (stopping.clone(), !stopping.is_announced());
        // Each request in progress holds a clone.
        let last_used = Arc::new(Mutex::new(Instant::now()));
        let service = hyper::service::service_fn(|request| {
            // A client keeps using a connection after our endpoint is gone. Closing that under it could lose a request,
            // which is a pod that goes without its agent.
            let (server, is_last, last_used) = (self.clone(), !http2 && phase.is_announced(), last_used.clone());
            async move {
                let mut response = server.answer(request).await;
                *last_used.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
                if is_last {
                    response.headers_mut().insert(http::header::CONNECTION, http::HeaderValue::from_static("close"));
                }
                Ok::<_, Infallible>(response)
            }
        });
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        let is_unused_for =
            |time| Arc::strong_count(&last_used) == 1 && last_used.lock().is_ok_and(|at| at.elapsed() > time);
        // hyper has no deadline for a client that does not read its answer.
        let evicted =
            async { while !is_unused_for(timeout(IDLE, self.crowded.notified()).await.map_or(IDLE, |()| UNUSED)) {} };
        tokio::select! {
            _ = connection.as_mut() => return,
            () = evicted => return,
            () = stopping.clone().announced(), if http2 && is_early => {}
            () = stopping.wait() => {}
            () = sleep(HTTP2_AGE), if http2 => {}
        }
        connection.as_mut().graceful_shutdown();
        drop(timeout(CLOSING, connection).await);
    }

    async fn answer(&self, request: http::Request<Incoming>) -> Response {
        let (head, body) = request.into_parts();
        if !H::TAKES_BODIES {
            return self.handler.handle(Request::from_parts(head, Vec::new())).await;
        }
        match timeout(BODY, self.read(body)).await {
            Ok(Ok((body, _memory))) => self.charge(self.handler.handle(Request::from_parts(head, body)).await),
            Ok(Err((status, why))) => text(status, why),
            Err(_) => text(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time"),
        }
    }

    /// A large answer counts against the pool until it is sent, since its client may never read it.
    fn charge(&self, response: Response) -> Response {
        struct Charged(Bytes, #[expect(dead_code, reason = "it is only held")] OwnedSemaphorePermit);
        impl AsRef<[u8]> for Charged {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        let size = usize::try_from(response.body().size_hint().lower()).unwrap_or(usize::MAX).min(POOL_BYTES[1] / 2);
        if size <= BODY_START {
            return response;
        }
        match self.pools[1].clone().try_acquire_many_owned(size as u32) {
            Ok(memory) => response
                .map(|body| Full::new(Bytes::from_owner(Charged(body.into_inner().unwrap_or_default(), memory)))),
            Err(_) => text(BUSY.0, BUSY.1),
        }
    }

    async fn read(
        &self,
        mut body: Incoming,
    ) -> Result<(Vec<u8>, [SemaphorePermit<'_>; 2]), (StatusCode, &'static str)> {
        const TOO_LARGE: (StatusCode, &str) = (StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than 8 MiB");
        let announced =
            usize::try_from(body.size_hint().lower()).ok().filter(|size| *size <= BODY_BYTES).ok_or(TOO_LARGE)?;
        let mut bytes = Vec::with_capacity(announced.min(BODY_START));
        let take = |pool: usize, size| self.pools[pool].try_acquire_many(size).map_err(|_| BUSY);
        let mut memory = [take(0, 0)?, take(1, 0)?];
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| (StatusCode::BAD_REQUEST, "the body was cut off"))?;
            let Some(data) = frame.data_ref() else { continue };
            let size =
                u32::try_from(data.len()).ok().filter(|_| bytes.len() + data.len() <= BODY_BYTES).ok_or(TOO_LARGE)?;
            let pool = usize::from(bytes.len() + data.len() > BODY_START);
            memory[pool].merge(take(pool, size)?);
            bytes.extend_from_slice(data);
        }
        Ok((bytes, memory))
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
}

//! As few HTTP/2 connections as will carry the open requests.
//!
//! The API server allows about 100 streams on a connection, and a watch holds one for minutes. hyper's pool would queue
//! the rest behind them on a single connection, so this one opens another when all are full.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use h2::client::SendRequest;
use h2::{Ping, PingPong, RecvStream};
use http::{Request, Uri};
use http_body_util::BodyExt;
use hyper::body::Frame;
use hyper_util::client::legacy::connect::Connection as _;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tower::{BoxError, ServiceExt};

use super::types::{Connector, StreamingResponse};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// A connection that is cut silently looks like one whose watches have no events. Only a ping tells them apart.
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(15);
const STREAM_WINDOW: u32 = 1 << 20;
/// So much larger than a stream's that a few responses which are read slowly cannot hold up the others.
const CONNECTION_WINDOW: u32 = 1 << 30;

/// The outcome of one attempt to connect, which all requests that wait for a stream share.
type Dial = Shared<BoxFuture<'static, Result<(), Arc<dyn std::error::Error + Send + Sync>>>>;

/// The connections to one server.
pub struct Pool {
    connector: Connector,
    server: Uri,
    state: Mutex<State>,
}

struct State {
    connections: Vec<Arc<Connection>>,
    /// The attempt to connect that is under way, if any.
    dial: Option<Dial>,
    /// Whether the server may speak HTTP/2. It is cleared when a handshake shows that it does not.
    is_supported: bool,
}

/// One connection. Each open request holds a reference to it, and so does the pool.
struct Connection {
    sender: SendRequest<Bytes>,
}

/// Room for one request on a connection.
pub struct Stream {
    connection: Arc<Connection>,
}

impl Connection {
    fn open_streams(self: &Arc<Self>) -> usize {
        Arc::strong_count(self) - 1
    }

    fn has_room(self: &Arc<Self>) -> bool {
        // A server that allows none for now gets its requests queued, not ever more connections.
        self.open_streams() < self.sender.current_max_send_streams().max(1)
    }

    /// Whether it is closed or closing. One that is closing still carries the requests that it has.
    fn is_ending(&self) -> bool {
        matches!(self.sender.clone().ready().now_or_never(), Some(Err(_)))
    }
}

impl State {
    /// The oldest connections are filled first, so that the newest fall idle when the load drops, and are closed.
    fn take_stream(&mut self) -> Option<Stream> {
        self.connections.retain(|connection| !connection.is_ending());
        let connection = self.connections.iter().find(|connection| connection.has_room())?.clone();
        self.close_idle_connections();
        Some(Stream { connection })
    }

    /// One idle connection is kept, or a load that hovers around a full one would connect again and again.
    fn close_idle_connections(&mut self) {
        let spare = self.connections.iter().find(|connection| connection.open_streams() == 0).map(Arc::as_ptr);
        self.connections.retain(|connection| connection.open_streams() > 0 || Some(Arc::as_ptr(connection)) == spare);
    }
}

impl Pool {
    /// Makes a pool with no connection yet.
    pub fn new(connector: Connector, server: Uri) -> Arc<Self> {
        // Only TLS can tell whether a server speaks HTTP/2.
        let is_supported = server.scheme() == Some(&http::uri::Scheme::HTTPS);
        Arc::new(Self {
            connector,
            server,
            state: Mutex::new(State { connections: Vec::new(), dial: None, is_supported }),
        })
    }

    /// Waits for room on a connection. `None` if the server does not speak HTTP/2.
    pub async fn stream(self: &Arc<Self>) -> Result<Option<Stream>, BoxError> {
        loop {
            let dial = {
                let mut state = self.state.lock();
                if !state.is_supported {
                    return Ok(None);
                }
                if let Some(stream) = state.take_stream() {
                    return Ok(Some(stream));
                }
                state.dial.get_or_insert_with(|| self.clone().dial()).clone()
            };
            dial.await?;
        }
    }

    /// Adds a connection. That is a task of its own, since the request that needed it first may be cancelled.
    fn dial(self: Arc<Self>) -> Dial {
        let task = tokio::spawn(async move {
            let connected = timeout(CONNECT_TIMEOUT, self.connect()).await;
            let mut state = self.state.lock();
            state.dial = None;
            let connected = connected.map_err(|_| format!("no connection in {} s", CONNECT_TIMEOUT.as_secs()))?;
            match connected? {
                Some(connection) => state.connections.push(connection.into()),
                None => state.is_supported = false,
            }
            Ok::<(), BoxError>(())
        });
        let outcome = task.map(|joined| match joined {
            Ok(outcome) => outcome.map_err(Arc::from),
            Err(panicked) => Err(Arc::from(BoxError::from(panicked))),
        });
        outcome.boxed().shared()
    }

    /// Opens a connection. Returns `None` if the server does not speak HTTP/2.
    async fn connect(&self) -> Result<Option<Connection>, BoxError> {
        let tls = self.connector.clone().oneshot(self.server.clone()).await?;
        if !tls.connected().is_negotiated_h2() {
            return Ok(None);
        }
        let mut builder = h2::client::Builder::new();
        builder.initial_window_size(STREAM_WINDOW).initial_connection_window_size(CONNECTION_WINDOW).enable_push(false);
        let (sender, mut connection) = builder.handshake(TokioIo::new(tls)).await?;
        let mut pings = connection.ping_pong().ok_or("the connection takes no pings")?;
        // The server's settings come before its first pong, so afterwards its limit on streams is known.
        let pong = tokio::select! {
            ended = &mut connection => return Err(ended.map_or_else(Into::into, |()| "the server hung up".into())),
            pong = pings.ping(Ping::opaque()) => pong,
        };
        pong?;
        tokio::spawn(async move {
            // Either way the connection is dropped, which fails the requests on it.
            tokio::select! {
                biased;
                _ = connection => {}
                () = until_silent(pings) => tracing::warn!("a connection to the API server is silent, and is given up"),
            }
        });
        Ok(Some(Connection { sender: sender.ready().await? }))
    }
}

/// Pings the server, and returns when a ping gets no answer.
async fn until_silent(mut pings: PingPong) {
    while let Ok(Ok(_)) = timeout(PING_TIMEOUT, pings.ping(Ping::opaque())).await {
        sleep(PING_INTERVAL).await;
    }
}

impl Stream {
    /// Sends a request, and returns as soon as the head of the response has arrived.
    pub async fn send(self, request: Request<Body>) -> Result<StreamingResponse, BoxError> {
        let (mut head, body) = request.into_parts();
        let body = body.collect_bytes().await?;
        if !body.is_empty() {
            head.headers.insert(http::header::CONTENT_LENGTH, body.len().into());
        }
        let mut sender = self.connection.sender.clone().ready().await?;
        let (response, mut upload) = sender.send_request(Request::from_parts(head, ()), body.is_empty())?;
        if !body.is_empty() {
            // This fails only if the stream has ended already, and then the response says why.
            drop(upload.send_data(body, true));
        }
        Ok(response.await?.map(|data| Download { data, _stream: self }.boxed_unsync()))
    }
}

/// The body of a response, which keeps its stream's room until it is dropped.
struct Download {
    data: RecvStream,
    _stream: Stream,
}

impl hyper::body::Body for Download {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Some(data) = ready!(self.data.poll_data(context)).transpose()? else { return Poll::Ready(None) };
        self.data.flow_control().release_capacity(data.len())?;
        Poll::Ready(Some(Ok(Frame::data(data))))
    }
}

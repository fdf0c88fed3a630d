//! An HTTP server with a bound on connections, on the memory that bodies take, and on how long a client may take.
//!
//! When connections or memory run out, the clients that have kept the server waiting longest are evicted to make room.
//! This file accepts connections, `protocol` speaks TLS and HTTP on each, and `body` accounts for memory.

mod body;
mod connection;
mod handler;
mod pool;
mod protocol;
mod rejection;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::net::TcpListener;
use tokio::time::sleep;

use self::connection::Connection;
pub use self::handler::{Handler, Request, Response, respond, text};
use self::pool::Pool;
use self::protocol::Server;
use crate::shutdown::Stopping;

const MAX_CONNECTIONS: usize = 1024;
/// The least time between two warnings that the server is full.
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// Serves until the shutdown, which then waits for the requests in progress. Without `tls` it speaks plain HTTP/1.1.
pub async fn serve<H: Handler>(
    listener: TcpListener,
    tls: Option<Arc<rustls::ServerConfig>>,
    handler: Arc<H>,
    mut stopping: Stopping,
) {
    let server = Arc::new(Server::new(handler, tls));
    let connections = Pool::new(MAX_CONNECTIONS);
    let mut last_warning: Option<Instant> = None;
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = stopping.wait() => return,
        };
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                recover_from_accept_error(&error, &connections).await;
                continue;
            }
        };
        // Closing at once lets the caller's failure policy apply without a wait.
        let Ok(connection) = Connection::admit(&connections) else {
            if last_warning.is_none_or(|at| at.elapsed() > WARNING_INTERVAL) {
                last_warning = Some(Instant::now());
                tracing::warn!(
                    port = listener.local_addr().map_or(0, |address| address.port()),
                    "all {MAX_CONNECTIONS} connections are in use, so new ones are closed"
                );
            }
            continue;
        };
        let (server, stopping) = (server.clone(), stopping.clone());
        tokio::spawn(async move {
            tokio::select! {
                () = server.serve_connection(stream, &connection, stopping) => {}
                () = connection.evicted.notified() => {}
                () = connection.until_idle() => {}
            }
        });
    }
}

/// Most likely the process is out of file descriptors, which is one more way to be full. So a slow client makes room.
async fn recover_from_accept_error(error: &std::io::Error, connections: &Pool) {
    let made_room = connections.evict_slowest();
    if made_room {
        sleep(Duration::from_millis(1)).await;
    } else {
        tracing::warn!(%error, "accepting a connection failed");
        sleep(Duration::from_millis(100)).await;
    }
}

#[cfg(test)]
mod tests;

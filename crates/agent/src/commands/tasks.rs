//! Runs the async part of a command, and the servers beside it.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use binnacle_daemon::server::{self, Handler};
use binnacle_daemon::shutdown::Shutdown;
use tokio::net::TcpListener;

const MAX_BLOCKING_THREADS: usize = 4;

/// Runs `work` on this thread. Tasks that are still running when it ends are not waited for.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(MAX_BLOCKING_THREADS)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}

/// Binds an address, and serves plain HTTP on it in the background until the shutdown. `what` names it in messages.
pub async fn serve(address: SocketAddr, what: &str, handler: Arc<impl Handler>, shutdown: &Shutdown) -> Result<()> {
    let listener = TcpListener::bind(address).await.with_context(|| format!("listening on {address} for {what}"))?;
    tracing::info!(address = %listener.local_addr()?, "serving {what}");
    tokio::spawn(server::serve(listener, None, handler, shutdown.handle()));
    Ok(())
}

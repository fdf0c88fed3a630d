//! The commands, and what they share.

pub mod audit;
pub mod identify;
pub mod profile;
pub mod qos;

use std::io::{IsTerminal, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_api::text::{LogWriter, Text};
use binnacle_daemon::server::{self, Handler};
use binnacle_daemon::shutdown::Shutdown;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Writes to standard output: the bytes of a [`Text`], or a profile. A reader that has had enough, such as `head`, is no error.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error).context("writing the output"),
        _ => Ok(()),
    }
}

/// Writes a line to standard error.
pub fn say(message: impl std::fmt::Display) {
    binnacle_daemon::log::write(Text::line(message).as_bytes());
}

/// To standard error: JSON lines for a daemon whose log is collected, and otherwise plain text.
fn start_logging(is_daemon: bool) {
    binnacle_daemon::log::start();
    let format = tracing_subscriber::fmt::layer()
        .with_writer(|| LogWriter(binnacle_daemon::log::writer()))
        .with_target(false)
        .log_internal_errors(false);
    let is_json = is_daemon && !std::io::stderr().is_terminal();
    let format = if is_json { format.json().flatten_event(true).boxed() } else { format.without_time().boxed() };
    tracing_subscriber::registry()
        .with(format.with_filter(Targets::new().with_target("binnacle", tracing::Level::INFO)))
        .init();
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(4).enable_all().build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}

fn duration(text: &str) -> Result<Duration> {
    let parsed = text.parse().ok().map(Duration::from_secs).or_else(|| binnacle_api::duration::parse(text));
    let year = Duration::from_secs(366 * 24 * 60 * 60);
    parsed.filter(|time| !time.is_zero() && *time <= year).context("it is not a duration such as 30s, 5m or 48h")
}

/// Also takes an IPv6 address without brackets, as a pod's own is given.
fn address(text: &str) -> Result<SocketAddr> {
    let split =
        || text.rsplit_once(':').and_then(|(host, port)| Some(SocketAddr::new(host.parse().ok()?, port.parse().ok()?)));
    text.parse().ok().or_else(split).context("it is not an address such as 127.0.0.1:8080")
}

/// The API has no guard of its own. On loopback, only a port-forward reaches it, and RBAC guards that.
fn loopback(text: &str) -> Result<SocketAddr> {
    let address = address(text)?;
    ensure!(address.ip().is_loopback(), "it must be on loopback, as in 127.0.0.1:7071");
    Ok(address)
}

async fn serve(address: SocketAddr, what: &str, handler: Arc<impl Handler>, shutdown: &Shutdown) -> Result<()> {
    let listener =
        tokio::net::TcpListener::bind(address).await.with_context(|| format!("listening on {address} for {what}"))?;
    tracing::info!(address = %listener.local_addr()?, "serving {what}");
    tokio::spawn(server::serve(listener, None, handler, shutdown.handle()));
    Ok(())
}

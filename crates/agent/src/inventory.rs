//! The inventory: what runs in this node's containers, and whether it sends telemetry.
//!
//! ```text
//! watches --> scanner --> writer --> NodeReports
//!                |
//!                +-- a tracker for each container
//!                       +-- its observer, run by the reader: finding, telemetry
//!                       +-- its entry: what of that is reported
//! ```

mod entry;
pub mod finding;
mod metrics;
mod observer;
mod pod;
mod reader;
mod scanner;
mod schedule;
mod telemetry;
mod tracker;
mod watches;
mod writer;

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use binnacle_daemon::api::Api;
use tokio::time::{sleep, sleep_until};

pub use self::metrics::InventoryMetrics;
use self::scanner::Scanner;
use self::watches::Watches;
use self::writer::{Desired, Writer};

/// How long a changed pod waits, so that a burst of new containers takes one walk of `/proc`.
const DEBOUNCE: Duration = Duration::from_millis(300);

/// Keeps this node's reports up to date, in some namespaces or in all. It returns only if it fails.
pub async fn run(api: Api, node: &str, namespaces: &[String], metrics: InventoryMetrics) -> Result<Infallible> {
    let watches = Watches::start(&api, node, namespaces);
    let writer = Writer::new(api, node, &watches, &metrics);
    writer.check_node().await?;
    tracing::info!(node, "taking inventory");
    tokio::select! {
        failed = scan(&watches, &writer, &metrics) => failed,
        never = writer.run() => match never {},
    }
}

async fn scan(watches: &Watches, writer: &Writer<'_>, metrics: &InventoryMetrics) -> Result<Infallible> {
    let mut scanner = Scanner::new();
    loop {
        let listed = watches.listed();
        scanner.scan(watches, &listed).await?;
        writer.desire(Desired { listed, specs: scanner.specs() });
        metrics.stale.set(watches.are_stale().into());
        tokio::select! {
            () = sleep_until(scanner.due().into()) => {}
            () = watches.pods_changed.notified() => sleep(DEBOUNCE).await,
        }
    }
}

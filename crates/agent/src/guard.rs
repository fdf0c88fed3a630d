//! Runs the guard on a thread of its own, and brings it the cluster or a file.

mod cluster;
mod file;
mod metrics;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use binnacle_api::node_audit::{self, Query};
use binnacle_daemon::server::{Handler, Request, Response, respond, text};
use binnacle_qos::executor::audit;
use binnacle_qos::guard::{Guard, Inputs};
use http::StatusCode;

pub use self::cluster::Cluster;
pub use self::file::ConfigFile;
pub use self::metrics::QosMetrics;

pub enum Source {
    File(ConfigFile),
    Cluster(Cluster),
}

/// Until `signalled`. Then, and after a panic too, it restores. True if nothing is left.
pub async fn run(
    mut guard: Guard,
    mut source: Source,
    tick: Duration,
    metrics: Arc<QosMetrics>,
    signalled: impl Future<Output = ()>,
) -> Result<bool> {
    let (stop, stopping) = channel::<()>();
    let mut thread = tokio::task::spawn_blocking(move || {
        let ticks = catch_unwind(AssertUnwindSafe(|| {
            loop {
                let began = Instant::now();
                let (inputs, is_bad): (Inputs, bool) = match &mut source {
                    Source::File(file) => file.inputs(),
                    Source::Cluster(cluster) => cluster.inputs(),
                };
                metrics.observe(&guard.tick(inputs), is_bad);
                // A reading over a much shorter time would be mostly noise.
                if stopping.recv_timeout(tick.saturating_sub(began.elapsed()).max(tick / 2))
                    != Err(RecvTimeoutError::Timeout)
                {
                    break;
                }
            }
        }));
        let is_restored = guard.stop();
        ensure!(ticks.is_ok(), "the guard failed, and has restored what it could");
        Ok(is_restored)
    });
    tokio::select! {
        ended = &mut thread => return ended?,
        () = signalled => drop(stop),
    }
    thread.await?
}

/// With the state folder.
pub struct AuditApi(pub PathBuf);

impl Handler for AuditApi {
    async fn handle(&self, request: Request) -> Response {
        let query =
            serde_json::from_slice::<Query>(request.body()).ok().filter(|_| request.uri().path() == node_audit::PATH);
        let (Some(query), folder) = (query, self.0.clone()) else {
            return text(
                StatusCode::BAD_REQUEST,
                format_args!("this port takes a POST of a query to {}", node_audit::PATH),
            );
        };
        let page = async {
            anyhow::Ok(serde_json::to_vec(&tokio::task::spawn_blocking(move || audit::read(&folder, &query)).await??)?)
        };
        page.await.map_or_else(
            |error| text(StatusCode::INTERNAL_SERVER_ERROR, error),
            |page| respond(StatusCode::OK, "application/json", page),
        )
    }
}

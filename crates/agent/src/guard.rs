//! Runs the guard on a thread of its own, and brings it the cluster or a file.

mod audit_api;
mod cluster;
mod eviction;
mod file;
mod metrics;
mod policies;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use binnacle_qos::guard::{Guard, Inputs};

pub use self::audit_api::AuditApi;
pub use self::cluster::Cluster;
pub use self::file::ConfigFile;
pub use self::metrics::QosMetrics;

/// Where the guard's inputs come from.
pub enum Source {
    /// A file with a policy, on a machine with no cluster.
    File(ConfigFile),
    /// Watches on a cluster.
    Cluster(Box<Cluster>),
}

impl Source {
    fn inputs(&mut self) -> Inputs {
        match self {
            Self::File(file) => file.inputs(),
            Self::Cluster(cluster) => cluster.inputs(),
        }
    }

    fn has_bad_config(&self) -> bool {
        match self {
            Self::File(file) => file.is_bad(),
            Self::Cluster(cluster) => cluster.has_bad_config(),
        }
    }
}

/// Runs the guard until `signalled`. Then, and after a panic too, it restores every file. True if none is left.
pub async fn run(
    mut guard: Guard,
    mut source: Source,
    tick: Duration,
    metrics: Arc<QosMetrics>,
    signalled: impl Future<Output = ()>,
) -> Result<bool> {
    let (stop, stopping) = channel::<()>();
    let mut thread = tokio::task::spawn_blocking(move || {
        let ticks = catch_unwind(AssertUnwindSafe(|| tick_until(&stopping, &mut guard, &mut source, tick, &metrics)));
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

/// Ticks until the sender of `stopping` is dropped.
fn tick_until(stopping: &Receiver<()>, guard: &mut Guard, source: &mut Source, tick: Duration, metrics: &QosMetrics) {
    loop {
        let began = Instant::now();
        let report = guard.tick(source.inputs());
        metrics.observe(&report, source.has_bad_config());
        // A reading over much less than a tick would be mostly noise.
        let pause = tick.saturating_sub(began.elapsed()).max(tick / 2);
        match stopping.recv_timeout(pause) {
            Err(RecvTimeoutError::Timeout) => {}
            Ok(()) | Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

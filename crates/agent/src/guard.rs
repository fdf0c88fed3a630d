//! Runs the guard on a thread of its own, and brings it the cluster or files, and the measured waits.

mod api;
mod cluster;
mod eviction;
mod file;
mod metrics;
mod policies;
mod rewrites;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use binnacle_qos::guard::{Guard, Inputs};

pub use self::api::GuardApi;
pub use self::cluster::Cluster;
pub use self::file::{Files, read_pods};
pub use self::metrics::QosMetrics;
use crate::waits::Watcher;

/// Where the guard's inputs come from.
pub enum Source {
    /// Files, on a machine with no cluster.
    Files(Files),
    /// Watches on a cluster.
    Cluster(Box<Cluster>),
}

impl Source {
    fn inputs(&mut self) -> Inputs {
        match self {
            Self::Files(files) => files.inputs(),
            Self::Cluster(cluster) => cluster.inputs(),
        }
    }

    fn has_bad_config(&self) -> bool {
        match self {
            Self::Files(files) => files.is_bad(),
            Self::Cluster(cluster) => cluster.has_bad_config(),
        }
    }
}

/// Why the guard's thread is woken between two ticks.
enum Wake {
    /// Someone has written the weight of the Burstable class.
    Rewritten,
    Stop,
}

/// The guard, and all that its ticks need.
pub struct Runner {
    pub guard: Guard,
    pub source: Source,
    pub watcher: Watcher,
    /// The time between two ticks.
    pub tick: Duration,
    pub metrics: Arc<QosMetrics>,
}

impl Runner {
    /// Runs the guard until `signalled`. Then, and after a panic too, it restores every file. True if none is left.
    ///
    /// `kubelets_file` is the weight of the Burstable class, which the kubelet writes each minute.
    pub async fn run(mut self, kubelets_file: &Path, signalled: impl Future<Output = ()>) -> Result<bool> {
        let (wake, wakes) = sync_channel(1);
        let wake_for_rewrite = wake.clone();
        // If the channel is full, the guard is about to look anyway.
        let watching =
            rewrites::watch(kubelets_file, self.tick, move || drop(wake_for_rewrite.try_send(Wake::Rewritten)));
        if let Err(error) = watching {
            tracing::warn!(%error, "the kubelet's writes to {} are noticed only on the next tick", kubelets_file.display());
        }
        let mut thread = tokio::task::spawn_blocking(move || {
            let ticks = catch_unwind(AssertUnwindSafe(|| self.tick_until_stopped(&wakes)));
            let is_restored = self.guard.stop();
            ensure!(ticks.is_ok(), "the guard failed, and has restored what it could");
            Ok(is_restored)
        });
        tokio::select! {
            ended = &mut thread => return ended?,
            () = signalled => drop(wake.send(Wake::Stop)),
        }
        thread.await?
    }

    fn tick_until_stopped(&mut self, wakes: &Receiver<Wake>) {
        loop {
            let began = Instant::now();
            let mut inputs = self.source.inputs();
            inputs.waits = self.watcher.tick(inputs.pods.as_ref()).map(Arc::new);
            let report = self.guard.tick(inputs);
            self.metrics.observe(&report, self.source.has_bad_config());
            // A reading over much less than a tick would be mostly noise.
            let next_tick = (began + self.tick).max(Instant::now() + self.tick / 2);
            loop {
                match wakes.recv_timeout(next_tick.saturating_duration_since(Instant::now())) {
                    Ok(Wake::Rewritten) => self.guard.answer_kubelet(),
                    Err(RecvTimeoutError::Timeout) => break,
                    Ok(Wake::Stop) | Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        }
    }
}

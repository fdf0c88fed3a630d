//! The operator: a process that serves the webhooks and, while it leads, runs the controllers.
//!
//! This file sets up the process and its threads. `lifecycle` starts and stops the parts in order.
//!
//! | Where it runs | Job | Modules |
//! |---|---|---|
//! | Every replica | Settings, log, probes and metrics | `config`, `address`, `logging`, `health`, `metrics` |
//! | Every replica | Admission | `webhooks`, `resource_webhooks`, `rights`, `events` |
//! | Every replica | Being found by the API server and the CLI | `registration` or `local`, `publisher` |
//! | Every replica | Passing teams' requests on to the agents | `relay` |
//! | Every replica | Holding the Lease, and starting the leader's loops | `leader` |
//! | The leader | Collectors, allocators and bridges | `controller` |
//! | The leader | The policies' status, and repair | `policies` |
//! | The leader | Withholding what makes pods fail | `rollback` |
//! | The leader | Recording what the nodes' agents find | `inventory` |
//! | Both | A webhook and a sweep that annotate workloads | `auto_annotation` |
//!
//! `changes` wakes a loop when the objects that it watches change, and `rest` lets it leave out turns while none does.

mod address;
mod auto_annotation;
mod changes;
mod config;
mod controller;
mod events;
mod health;
mod inventory;
mod leader;
mod lifecycle;
mod local;
mod logging;
mod metrics;
mod policies;
mod publisher;
mod registration;
mod relay;
mod resource_webhooks;
mod rest;
mod rights;
mod rollback;
mod webhooks;

use anyhow::Result;
use binnacle_daemon::api::Api;
use binnacle_daemon::shutdown;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::oneshot;

pub use self::config::{Config, Host};
use self::lifecycle::{Operator, StartControllers};
pub use self::local::check_loopback;

/// More threads only cost memory: one admission takes well under a millisecond.
const MAX_THREADS: usize = 4;

/// What a process runs.
#[derive(Clone, Copy)]
pub enum Role {
    /// The webhooks, and the controllers while it leads.
    WebhooksAndControllers,
    /// The webhooks alone.
    WebhooksOnly,
}

/// Runs the operator until a signal stops it, or its start fails.
///
/// `connect` gives the client once the log and the signal handlers are in place. `on_ready` runs when all has started.
pub fn run(
    config: Config,
    role: Role,
    connect: impl Future<Output = Result<Api>>,
    on_ready: impl FnOnce() -> Result<()>,
) -> Result<()> {
    logging::start(&config.log);
    for warning in &config.warnings {
        tracing::warn!("{warning}");
    }
    raise_descriptor_limit();
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    runtime.block_on(async {
        let signalled = shutdown::signalled()?;
        let operator = Operator::new(connect.await?, config);
        let (sender, receiver) = oneshot::channel();
        let start_controllers = match role {
            Role::WebhooksAndControllers => Some(sender),
            Role::WebhooksOnly => None,
        };
        tokio::select! {
            outcome = operator.run_until(signalled, start_controllers, on_ready) => outcome,
            never = run_controllers(receiver) => never,
        }
    })
}

/// Runs the controllers once they are started, and never returns.
///
/// They run on the main thread. So they hold up no admission, and each survey reuses the memory of the last, which the
/// allocator keeps for its thread. They run beside the lifecycle, so that they can release the Lease while it stops.
async fn run_controllers(start: oneshot::Receiver<StartControllers>) -> Result<()> {
    if let Ok(StartControllers { leader, stopping }) = start.await {
        leader.run(stopping).await;
    }
    std::future::pending().await
}

/// Container runtimes may set a soft limit of 1,024, which the connections to one port could use up for all the others.
fn raise_descriptor_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!(%error, "the limit on descriptors was not raised");
    }
}

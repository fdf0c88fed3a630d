//! Holds the Lease, and runs the leader's loops for as long as it does.

use std::sync::Arc;
use std::time::Duration;

use binnacle_daemon::api::Api;
use binnacle_daemon::lease::Lease;
use binnacle_daemon::shutdown::Stopping;
use binnacle_plan::Settings;

use super::auto_annotation::Sweep;
use super::changes::Changes;
use super::controller::Controllers;
use super::inventory::Inventory;
use super::metrics::Metrics;
use super::policies::Surveyor;
use super::rollback::Rollback;
use crate::audit::Journal;
use crate::well_known::LEASE;

/// Everything that only the leader runs: the controllers, the auto-annotation sweep, the survey of pods, rollback
/// and the recorder of findings.
pub struct Leader {
    /// The cluster.
    pub api: Api,
    /// The operator's settings.
    pub settings: Arc<Settings>,
    /// Where to count passes, and to say who leads.
    pub metrics: Arc<Metrics>,
    /// Whether to wait for the Lease. Without it, this replica takes itself to be the only one.
    pub leader_election: bool,
    /// How often the running pods are surveyed.
    pub survey_interval: Duration,
    /// The namespace of the agents' pods, if it is known.
    pub agent_namespace: Option<String>,
}

/// A name for this process in the Lease and the audit. The random part tells it from an earlier one in the same pod.
fn identity() -> String {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "binnacle".into());
    format!("{host}_{:016x}", fastrand::u64(..))
}

impl Leader {
    /// Leads whenever it can until the operator stops, and then releases the Lease.
    pub async fn run(self, mut stopping: Stopping) {
        let identity = identity();
        let namespace = self.settings.scope.operator_namespace();
        let mut lease = self.leader_election.then(|| Lease::new(self.api.clone(), namespace, LEASE, &identity));
        let leading = async {
            match &mut lease {
                Some(lease) => self.lead_while_elected(lease, &identity).await,
                None => self.lead(&identity).await,
            }
        };
        tokio::select! {
            () = leading => {}
            () = stopping.wait() => {}
        }
        let Some(lease) = lease else { return };
        if let Err(error) = lease.release().await {
            tracing::warn!(%error, "the Lease was not released, so a standby waits for it to expire");
        }
    }

    /// Leads for one term each time that it wins the Lease. Never returns.
    async fn lead_while_elected(&self, lease: &mut Lease, identity: &str) {
        let namespace = self.settings.scope.operator_namespace();
        loop {
            tracing::info!(lease = format!("{namespace}/{LEASE}"), "waiting for the Lease");
            lease.acquire().await;
            tokio::select! {
                // The Lease is polled first, so that after a stall no request goes out before its deadline is checked.
                biased;
                () = lease.hold() => tracing::warn!("the Lease is lost, so reconciling stops"),
                () = self.lead(identity) => {}
            }
            self.metrics.leader.set(0);
            self.metrics.workloads.clear();
            self.metrics.workload_telemetry.clear();
            self.metrics.holds.clear();
            self.metrics.watched_pods.set(0);
        }
    }

    /// Runs one term as leader. Never returns: dropping the future ends the watches and workers.
    async fn lead(&self, identity: &str) {
        tracing::info!(identity, "reconciling");
        self.metrics.leader.set(1);
        let (api, settings, metrics, actor) = (&self.api, &self.settings, &*self.metrics, identity);
        let journal = Journal::new(api, settings, actor);
        // This comes before any write of this term, which an earlier leader's note could be taken to mean.
        journal.recover().await;

        let controllers = Controllers { api, settings, metrics };
        let sweep = Sweep { api, settings, actor };
        let (changes, interval) = (Changes::of_spec(), self.survey_interval);
        let surveyor = Surveyor { api, settings, actor, metrics, interval, changes: changes.clone() };
        let rollback = Rollback { api, settings, actor, metrics };
        let agent_namespace = self.agent_namespace.as_deref();
        let inventory =
            Inventory { api, settings, metrics, agent_namespace, survey: changes, survey_interval: interval };
        tokio::join!(controllers.run(journal), sweep.run(), surveyor.run(), rollback.run(), inventory.run());
    }
}

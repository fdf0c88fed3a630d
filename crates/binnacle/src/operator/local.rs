//! `--local`: the operator installs and registers itself with an API server on the same machine.

mod configuration;
mod crds;
mod endpoint;
mod wait;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use binnacle_api::crds::Kind;
use binnacle_daemon::api::{Api, Deletion, Resource};
use binnacle_plan::Settings;
use serde_json::{Value, json};
use tokio::time::sleep;

use self::configuration::{NAME, PROBE_LABEL};
pub use self::endpoint::{Endpoint, check_loopback};
use self::wait::wait_for;
use super::webhooks::{Phase, Probes};
use crate::cluster::published;
use crate::well_known::{CONFIG_MAPS, MUTATING_WEBHOOKS, NAMESPACES, VALIDATING_WEBHOOKS};

const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// How long the API server may still call a webhook whose configuration is gone.
const UNREGISTER_DELAY: Duration = Duration::from_millis(200);

/// An operator that does for itself what the chart would.
pub struct Local {
    api: Api,
    settings: Arc<Settings>,
    /// The OpenTelemetry Operator's kinds that it installs and admits.
    kinds: Vec<Kind>,
    endpoint: Endpoint,
}

/// What a process saw when it last checked the registration.
#[derive(Clone, Copy)]
struct Standing {
    is_leader: bool,
    is_registered: bool,
}

impl Local {
    /// A local installation that has changed nothing yet. With `optional_collectors` it has no collector CRDs.
    pub fn new(api: &Api, settings: &Arc<Settings>, endpoint: Endpoint, optional_collectors: bool) -> Self {
        let is_used = |kind: &Kind| match kind {
            Kind::Instrumentation => settings.inline_instrumentation.is_none(),
            _ => !optional_collectors,
        };
        let kinds = Kind::ALL.into_iter().filter(is_used).collect();
        Self { api: api.clone(), settings: settings.clone(), kinds, endpoint }
    }

    /// Installs the CRDs, and waits until they are served.
    pub async fn install_crds(&self) -> Result<()> {
        crds::install(&self.api, &self.kinds, &self.endpoint).await
    }

    /// Registers the webhooks, and waits until the API server has been seen to call this process.
    pub async fn register(&self, probes: &Probes) -> Result<()> {
        let namespace = self.settings.scope.operator_namespace();
        if self.api.get(&NAMESPACES.path("", namespace)).await?.is_none() {
            self.api.create(&NAMESPACES.path("", ""), &json!({"metadata": {"name": namespace}})).await?;
        }
        self.apply_webhooks().await?;
        let what = "the API server to call the webhooks; it must share this machine's loopback interface";
        wait_for(what, || self.probe(probes)).await
    }

    /// Makes dry runs that succeed only if the API server calls this process for admission and for conversion.
    async fn probe(&self, probes: &Probes) -> Result<()> {
        let metadata = json!({"generateName": "binnacle-probe-", "labels": {PROBE_LABEL: "true"}});
        self.dry_run(CONFIG_MAPS, &json!({"metadata": metadata})).await?;
        ensure!(probes.have_all_arrived(), "no call came");
        if self.kinds.contains(&Kind::Collector) {
            let old_version = "opentelemetry.io/v1alpha1";
            let collector = json!({
                "apiVersion": old_version,
                "kind": Kind::Collector.name(),
                "metadata": metadata,
                "spec": {"mode": "sidecar", "config": "null"},
            });
            self.dry_run(Resource::new(old_version, Kind::Collector.plural()), &collector).await?;
        }
        Ok(())
    }

    async fn dry_run(&self, resource: Resource<'_>, object: &Value) -> Result<()> {
        let path = resource.path(self.settings.scope.operator_namespace(), "");
        self.api.dry_run().create(&path, object).await?;
        Ok(())
    }

    async fn apply_webhooks(&self) -> Result<()> {
        for (resource, phase) in [(MUTATING_WEBHOOKS, Phase::Mutate), (VALIDATING_WEBHOOKS, Phase::Validate)] {
            let configuration = configuration::build(phase, &self.kinds, &self.settings, &self.endpoint);
            self.api.apply(&resource.path("", NAME), &configuration).await?;
        }
        Ok(())
    }

    /// Whether a webhook configuration calls this process.
    fn is_ours(&self, configuration: &Value) -> bool {
        self.endpoint.is_called_by(&configuration["webhooks"][0]["clientConfig"])
    }

    /// Takes the registration back whenever its holder stops, and never returns.
    ///
    /// The newest process has the registration. This one knows that it has stopped by the registration's absence, or by
    /// becoming the leader.
    pub async fn stay_registered(&self, is_leader: impl Fn() -> bool) {
        let mut standing = Standing { is_leader: false, is_registered: true };
        loop {
            sleep(CHECK_INTERVAL).await;
            match self.check_registration(standing, is_leader()).await {
                Ok(current) => standing = current,
                Err(error) => tracing::warn!(%error, "the registration could not be checked"),
            }
        }
    }

    async fn check_registration(&self, before: Standing, is_leader: bool) -> Result<Standing> {
        let found = self.api.get(&MUTATING_WEBHOOKS.path("", NAME)).await?;
        if found.as_ref().is_some_and(|found| self.is_ours(found)) {
            return Ok(Standing { is_leader, is_registered: true });
        }
        let became_leader = is_leader && !before.is_leader;
        if found.is_none() || became_leader {
            self.install_crds().await?;
            self.apply_webhooks().await?;
            published::publish(&self.api, &self.settings, None).await?;
            tracing::info!("registered again");
            return Ok(Standing { is_leader, is_registered: true });
        }
        if before.is_registered {
            tracing::warn!("another `binnacle operator --local` has taken over the webhooks");
        }
        Ok(Standing { is_leader, is_registered: false })
    }

    /// Removes whatever still points at this process. The CRDs, and so the users' resources, stay.
    pub async fn unregister(&self) {
        let (mutating, validating, conversion) = tokio::join!(
            self.remove_configuration(MUTATING_WEBHOOKS),
            self.remove_configuration(VALIDATING_WEBHOOKS),
            crds::remove_conversion(&self.api, &self.endpoint),
        );
        for error in [mutating, validating, conversion].into_iter().filter_map(Result::err) {
            tracing::error!(%error, "a registration is left behind; the next start with --local replaces it");
        }
        sleep(UNREGISTER_DELAY).await;
    }

    async fn remove_configuration(&self, resource: Resource<'_>) -> Result<()> {
        let path = resource.path("", NAME);
        if let Some(found) = self.api.get(&path).await?
            && self.is_ours(&found)
        {
            self.api
                .delete(
                    &path,
                    Deletion { resource_version: found["metadata"]["resourceVersion"].as_str(), ..Deletion::default() },
                )
                .await?;
            published::withdraw(&self.api, &self.settings).await?;
        }
        Ok(())
    }
}

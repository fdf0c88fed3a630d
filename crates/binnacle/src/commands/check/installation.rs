//! What `check` reads of an installation once, for all of its topics.

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use binnacle_plan::Settings;
use serde_json::Value;

use crate::cluster::installation::InstalledOperator;
use crate::cluster::published;
use crate::well_known::{NAMESPACES, VALIDATING_WEBHOOKS};

/// The remedy for a part of the installation that is missing.
pub const REINSTALL: &str = "run `helm upgrade --install`, or apply install.yaml, again";

/// The installation that is being checked.
pub struct Installation {
    /// Its MutatingWebhookConfiguration.
    pub injector: InstalledOperator,
    /// Its ValidatingWebhookConfiguration, or null if that is missing.
    pub validating: Value,
    /// The operator's Deployment. `None` for an operator outside the cluster, or one that is gone.
    pub deployment: Option<Value>,
    /// The settings that the operator has published, or why they could not be read.
    pub settings: Result<Settings, String>,
    /// Every Namespace of the cluster.
    namespaces: Vec<Value>,
}

impl Installation {
    /// Reads the rest of the installation that a webhook configuration belongs to.
    pub async fn read(api: &Api, injector: InstalledOperator) -> Result<Self> {
        Ok(Self {
            validating: api.get(&VALIDATING_WEBHOOKS.path("", injector.name())).await?.unwrap_or_default(),
            deployment: injector.deployment(api).await?,
            settings: published::read(api, injector.namespace()).await,
            namespaces: api.list(&NAMESPACES.path("", ""), "").await?,
            injector,
        })
    }

    /// The spec of the operator's pods, or null if there is no Deployment.
    pub fn pod_spec(&self) -> &Value {
        self.deployment.as_ref().map_or(&Value::Null, |deployment| &deployment["spec"]["template"]["spec"])
    }

    /// The value of a flag that the operator's Deployment gives as `--name=value`.
    pub fn flag(&self, name: &str) -> Option<&str> {
        let mut arguments = self.pod_spec()["containers"][0]["args"].texts();
        arguments.find_map(|argument| argument.strip_prefix("--")?.strip_prefix(name)?.strip_prefix('='))
    }

    /// The command that shows the operator's log, quoted for a remedy.
    pub fn log_command(&self) -> String {
        format!("`kubectl -n {} logs -l app.kubernetes.io/name=binnacle`", self.injector.namespace())
    }

    /// The Namespaces in the operator's scope or, if its settings are unknown, those that its pod webhook selects.
    pub fn namespaces_in_scope(&self) -> impl Iterator<Item = &Value> {
        self.namespaces.iter().filter(|namespace| match &self.settings {
            Ok(settings) => settings.scope.contains(name_of(namespace)),
            Err(_) => self.injector.covers(namespace),
        })
    }

    /// The names of the namespaces whose new pods the webhook sees: `default` first, and those of `kube-*` last.
    pub fn injected_namespaces(&self) -> Vec<&str> {
        let takes_pods =
            |namespace: &&Value| self.injector.covers(namespace) && namespace["status"]["phase"] != "Terminating";
        let mut names: Vec<&str> = self.namespaces_in_scope().filter(takes_pods).map(name_of).collect();
        names.sort_by_key(|&name| (name != "default", name.starts_with("kube-")));
        names
    }
}

/// The name of an object.
pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].text()
}

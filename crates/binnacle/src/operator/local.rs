//! `--local`: the operator installs and registers itself with an API server on the same machine.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use base64::Engine;
use binnacle_api::crds::{GROUP, Kind};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::tls::Identity;
use binnacle_plan::Settings;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::config::Config;
use super::webhooks::{CONVERT_PATH, NAMESPACE_PATH, POD_PATH, PROBE_PATH, WORKLOAD_PATH, resource_path};
use crate::cluster::installation::{CRDS, MUTATING_WEBHOOKS, NAMESPACE_LABEL, VALIDATING_WEBHOOKS};
use crate::cluster::published::{self, CONFIG_MAPS};

const NAME: &str = "binnacle-local";
const INSTALLED_BY: &str = "binnacle.dev/installed-by";
const PROBE_LABEL: &str = "binnacle.dev/probe";
const PATIENCE: Duration = Duration::from_secs(30);

/// The API server takes up a registration a moment after it is stored. These tell when it has.
#[derive(Default)]
pub struct Probes {
    mutate: AtomicBool,
    validate: AtomicBool,
}

impl Probes {
    pub fn arrived(&self, verb: &str) {
        if verb == "mutate" { &self.mutate } else { &self.validate }.store(true, Ordering::Relaxed);
    }
}

/// Webhooks on loopback would be unreachable for any other API server, and would block its custom resources.
pub fn check_loopback(cluster: &kube::Config) -> Result<()> {
    let host = cluster.cluster_url.host().unwrap_or_default();
    let is_loopback =
        host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
    ensure!(is_loopback, "--local needs an API server on loopback, and the kubeconfig names {}", cluster.cluster_url);
    Ok(())
}

pub struct Local {
    api: Api,
    settings: Arc<Settings>,
    kinds: Vec<Kind>,
    address: SocketAddr,
    authority: String,
}

impl Local {
    pub fn new(api: &Api, config: &Config, settings: &Arc<Settings>, address: SocketAddr, identity: &Identity) -> Self {
        let wanted = |kind: &Kind| match kind {
            Kind::Instrumentation => settings.inline_instrumentation.is_none(),
            _ => !config.optional_collectors,
        };
        Self {
            api: api.clone(),
            settings: settings.clone(),
            kinds: Kind::ALL.into_iter().filter(wanted).collect(),
            address,
            authority: base64::engine::general_purpose::STANDARD.encode(&identity.certificate),
        }
    }

    fn client(&self, path: &str) -> Value {
        json!({"url": format!("https://{}{path}", self.address), "caBundle": self.authority})
    }

    async fn apply_crd(&self, mut crd: Value) -> Result<()> {
        crd["metadata"]["annotations"] = json!({INSTALLED_BY: NAME});
        self.api.apply(&CRDS.path_of(&crd), &crd).await?;
        Ok(())
    }

    /// Changes nothing unless every CRD is absent or ours.
    pub async fn install_crds(&self) -> Result<()> {
        let webhook = self.client(CONVERT_PATH);
        let crds: Vec<Value> =
            self.kinds.iter().map(|kind| kind.crd(Some(&webhook))).chain(binnacle_api::crds::own()).collect();
        for name in crds.iter().map(|crd| crd["metadata"]["name"].text()) {
            if let Some(crd) = self.api.get(&CRDS.path("", name)).await? {
                ensure!(
                    crd["metadata"]["annotations"][INSTALLED_BY] == NAME,
                    "the CRD {name} exists and was not installed by `binnacle operator --local`; \
                     another operator may depend on it, so use another cluster or delete it"
                );
            }
        }
        for crd in &crds {
            self.apply_crd(crd.clone()).await?;
        }
        for spec in crds.iter().map(|crd| &crd["spec"]) {
            let plural = &spec["names"]["plural"];
            let stored = spec["versions"].items().last().map_or("", |version| version["name"].text());
            let path = format!("/apis/{}/{stored}", spec["group"].text());
            eventually(&format!("{plural} to be served"), async || {
                let served = self.api.get(&path).await?.unwrap_or_default();
                ensure!(served["resources"].items().iter().any(|each| each["name"] == *plural), "it is not listed");
                Ok(())
            })
            .await?;
        }
        Ok(())
    }

    fn configuration(&self, verb: &str) -> Value {
        let webhook = |name: &str,
                       path: &str,
                       [group, version, plural]: [&str; 3],
                       operations: &[&str],
                       policy: &str| {
            json!({
                "name": format!("{name}.binnacle.dev"),
                "admissionReviewVersions": ["v1"],
                "clientConfig": self.client(path),
                "rules": [{"apiGroups": [group], "apiVersions": [version], "resources": [plural], "operations": operations}],
                "failurePolicy": policy,
                "sideEffects": "NoneOnDryRun",
                "timeoutSeconds": 5,
            })
        };
        let mut webhooks = Vec::new();
        if verb == "mutate" {
            let mut pods = webhook("pods", POD_PATH, ["", "v1", "pods"], &["CREATE"], "Ignore");
            // A policy engine that runs after this webhook may add the annotation.
            pods["reinvocationPolicy"] = "IfNeeded".into();
            webhooks.push(pods);
            if binnacle_plan::annotate::Rules::of(&self.settings).is_some() {
                let writes = ["CREATE", "UPDATE"];
                webhooks.push(webhook("namespaces", NAMESPACE_PATH, ["", "v1", "namespaces"], &writes, "Ignore"));
                let plurals = ["deployments", "daemonsets", "statefulsets"];
                webhooks.extend(
                    plurals.map(|plural| webhook(plural, WORKLOAD_PATH, ["apps", "v1", plural], &writes, "Ignore")),
                );
            }
            if let Some(names) = self.settings.scope.watched() {
                let rule = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": names});
                webhooks.iter_mut().for_each(|each| each["namespaceSelector"] = json!({"matchExpressions": [rule]}));
            }
        }
        webhooks.extend(self.kinds.iter().map(|kind| {
            let rule = [GROUP, kind.version(), kind.plural()];
            webhook(kind.plural(), &resource_path(verb, *kind), rule, &["CREATE", "UPDATE"], "Fail")
        }));
        let mut probe =
            webhook("probe", &format!("{PROBE_PATH}{verb}"), ["", "v1", "configmaps"], &["CREATE"], "Ignore");
        probe["objectSelector"] = json!({"matchLabels": {PROBE_LABEL: "true"}});
        webhooks.push(probe);
        json!({
            "apiVersion": MUTATING_WEBHOOKS.0,
            "kind": if verb == "mutate" { "MutatingWebhookConfiguration" } else { "ValidatingWebhookConfiguration" },
            "metadata": {"name": NAME, "labels": {
                "app.kubernetes.io/name": "binnacle",
                NAMESPACE_LABEL: self.settings.scope.operator_namespace(),
            }},
            "webhooks": webhooks,
        })
    }

    async fn apply_webhooks(&self) -> Result<()> {
        self.api.apply(&MUTATING_WEBHOOKS.path("", NAME), &self.configuration("mutate")).await?;
        self.api.apply(&VALIDATING_WEBHOOKS.path("", NAME), &self.configuration("validate")).await?;
        Ok(())
    }

    fn is_ours(&self, client: &Value) -> bool {
        client["caBundle"] == self.authority.as_str()
    }

    /// The newest process has the registration. This one takes it back when that has stopped, which it knows by the
    /// registration's absence or by becoming the leader.
    pub async fn stay_registered(&self, is_leader: impl Fn() -> bool) {
        let (mut was_leader, mut was_ours) = (false, true);
        loop {
            sleep(Duration::from_secs(1)).await;
            let mut check = async || -> Result<()> {
                let leader = is_leader();
                let found = self.api.get(&MUTATING_WEBHOOKS.path("", NAME)).await?;
                let mut ours = found.as_ref().is_some_and(|found| self.is_ours(&found["webhooks"][0]["clientConfig"]));
                if !ours && (found.is_none() || leader && !was_leader) {
                    self.install_crds().await?;
                    self.apply_webhooks().await?;
                    published::publish(&self.api, &self.settings, None).await?;
                    tracing::info!("registered again");
                    ours = true;
                } else if was_ours && !ours {
                    tracing::warn!("another `binnacle operator --local` has taken over the webhooks");
                }
                (was_leader, was_ours) = (leader, ours);
                Ok(())
            };
            if let Err(error) = check().await {
                tracing::warn!(%error, "the registration could not be checked");
            }
        }
    }

    /// Returns once the API server has been seen to call this process.
    pub async fn register(&self, probes: &Probes) -> Result<()> {
        let namespace = self.settings.scope.operator_namespace();
        let namespaces = Resource("v1", "namespaces");
        if self.api.get(&namespaces.path("", namespace)).await?.is_none() {
            self.api.create(&namespaces.path("", ""), &json!({"metadata": {"name": namespace}})).await?;
        }
        self.apply_webhooks().await?;
        let dry_run = async |resource: Resource<'_>, object: Value| {
            self.api.create(&(resource.path(namespace, "") + "?dryRun=All"), &object).await
        };
        let metadata = json!({"generateName": "binnacle-probe-", "labels": {PROBE_LABEL: "true"}});
        eventually("the API server to call the webhooks; it must share this machine's loopback interface", async || {
            dry_run(CONFIG_MAPS, json!({"metadata": metadata})).await?;
            ensure!(probes.mutate.load(Ordering::Relaxed) && probes.validate.load(Ordering::Relaxed), "no call came");
            if self.kinds.contains(&Kind::Collector) {
                let old = Resource("opentelemetry.io/v1alpha1", Kind::Collector.plural());
                let spec = json!({"mode": "sidecar", "config": "null"});
                dry_run(
                    old,
                    json!({"apiVersion": old.0, "kind": Kind::Collector.name(), "metadata": metadata, "spec": spec}),
                )
                .await?;
            }
            Ok(())
        })
        .await
    }

    /// Removes whatever still points at this process. The CRDs, and so the users' resources, stay.
    pub async fn unregister(&self) {
        let remove = async |resource: Resource<'_>| -> Result<()> {
            let path = resource.path("", NAME);
            if let Some(found) =
                self.api.get(&path).await?.filter(|found| self.is_ours(&found["webhooks"][0]["clientConfig"]))
            {
                self.api.delete(&path, json!({"resourceVersion": found["metadata"]["resourceVersion"]})).await?;
                published::withdraw(&self.api, &self.settings).await?;
            }
            Ok(())
        };
        let stop_converting = async {
            let crd = self.api.get(&CRDS.path("", &Kind::Collector.crd_name())).await?.unwrap_or_default();
            if self.is_ours(&crd["spec"]["conversion"]["webhook"]["clientConfig"]) {
                self.apply_crd(Kind::Collector.crd(None)).await?;
            }
            Ok(())
        };
        let outcomes = tokio::join!(remove(MUTATING_WEBHOOKS), remove(VALIDATING_WEBHOOKS), stop_converting);
        for error in <[Result<()>; 3]>::from(outcomes).into_iter().filter_map(Result::err) {
            tracing::error!(%error, "a registration is left behind; the next start with --local replaces it");
        }
        // Calls that the API server makes before it notices are still answered.
        sleep(Duration::from_millis(200)).await;
    }
}

async fn eventually(what: &str, attempt: impl AsyncFn() -> Result<()>) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    while let Err(error) = attempt().await {
        if Instant::now() > deadline {
            bail!("waited {} s for {what}: {error}", PATIENCE.as_secs());
        }
        sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

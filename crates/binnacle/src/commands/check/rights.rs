//! The operator's service account may do all that its settings call for.

use std::collections::BTreeSet;

use anyhow::Result;
use binnacle_api::crds::{GROUP, Kind};
use binnacle_api::inventory::{report, workload};
use binnacle_api::{Scope, hold, policy};
use binnacle_daemon::api::{Api, api_group};
use binnacle_plan::collector::rights::rule;
use binnacle_plan::pod::facts;
use binnacle_plan::render::kinds;
use binnacle_plan::{Settings, annotate};

use super::installation::{Installation, REINSTALL};
use crate::cluster::access::{Right, account, describe, lacking};
use crate::cluster::installation::conversion;
use crate::commands::findings::Topic;
use crate::well_known::{LEASE, RELAY_API_SERVICE, SETTINGS_CONFIG_MAP};

const READ: &[&str] = &["get", "list", "watch"];
const READ_AND_PATCH: &[&str] = &["get", "list", "watch", "patch"];
/// All that it takes to keep an object by server-side apply.
const APPLY: &[&str] = &["get", "list", "watch", "create", "patch", "delete"];
const WRITE: &[&str] = &["get", "list", "watch", "create", "update", "patch", "delete"];
/// The core API group.
const CORE: &str = "";
/// In place of namespaces: all of them, or none for a cluster-scoped kind.
const CLUSTER_WIDE: &[&str] = &[""];

/// Checks the topic `rights`.
pub async fn check(api: &Api, installation: &Installation, topic: &mut Topic) -> Result<String> {
    if installation.deployment.is_none() {
        topic.warn("not checked, since no Deployment names the operator's account", "see its log for refused requests");
        return Ok(String::new());
    }
    let settings = settings_or_flags(installation)?;
    let mut needs = Needs::default();
    needs.add_admission(&settings);
    needs.add_controllers(&settings);
    needs.add_rollback(&settings);
    needs.add_inventory(&settings, installation.flag("agent-namespace"));
    needs.add_relay(installation);
    needs.add_leadership(&settings);
    needs.add_registration(api, installation).await?;
    let count = needs.0.len();

    let namespace = installation.injector.namespace();
    let name = installation.pod_spec()["serviceAccountName"].as_str().unwrap_or("default");
    let missing = lacking(api, &account(namespace, name), Vec::from_iter(needs.0)).await?;
    for rights in missing.chunk_by(|a, b| a.namespace == b.namespace) {
        let place = match rights[0].namespace.as_str() {
            "" => "cluster-wide".into(),
            name => format!("in namespace {name}"),
        };
        topic.fault(format_args!("account {namespace}/{name} may not, {place}: {}", describe(rights)), REINSTALL);
    }
    Ok(format!("account {namespace}/{name} has all {count} that it needs"))
}

/// The published settings, or else what the flags tell. An operator that lacks a right may never get to publish.
fn settings_or_flags(installation: &Installation) -> Result<Settings> {
    let watched = installation.flag("watch-namespace").unwrap_or_default();
    let scope = Scope::new(watched, installation.injector.namespace())?;
    let rollback = installation.flag("rollback") != Some("false");
    Ok(match &installation.settings {
        Ok(settings) => settings.clone(),
        Err(_) => Settings { scope, create_rbac: false, rollback, ..Settings::default() },
    })
}

/// The rights that the operator needs.
#[derive(Default)]
struct Needs(BTreeSet<Right>);

impl Needs {
    /// Adds verbs on all objects of some resources, whose plurals are separated by spaces.
    fn add(&mut self, namespaces: &[&str], group: &str, resources: &str, verbs: &[&str]) {
        self.add_named(namespaces, group, resources, verbs, "");
    }

    /// As [`Needs::add`], but only on the objects of one name.
    fn add_named(&mut self, namespaces: &[&str], group: &str, resources: &str, verbs: &[&str], name: &str) {
        for right in Right::all_in(&[rule(group, resources, verbs)]) {
            self.0.extend(namespaces.iter().map(|namespace| right.clone().narrowed(namespace, name)));
        }
    }

    /// Adds what the webhooks need.
    fn add_admission(&mut self, settings: &Settings) {
        let watched = settings.scope.watched().unwrap_or(CLUSTER_WIDE.into());
        let referable = settings.scope.referable().unwrap_or(CLUSTER_WIDE.into());
        for kind in facts::Kind::ALL {
            let namespaces: &[&str] = match kind {
                facts::Kind::Inventory if !settings.inventory => continue,
                facts::Kind::Instrumentation | facts::Kind::Collector => &referable,
                _ if kind.is_cluster_scoped() => CLUSTER_WIDE,
                _ => &watched,
            };
            self.add(namespaces, api_group(kind.api_version()), kind.plural(), READ);
        }
        self.add(&watched, CORE, "events", &["create"]);
        self.add(CLUSTER_WIDE, "authorization.k8s.io", "subjectaccessreviews", &["create"]);
    }

    /// Adds what the leader needs to run collectors, survey and repair, and auto-annotate.
    fn add_controllers(&mut self, settings: &Settings) {
        let watched = settings.scope.watched().unwrap_or(CLUSTER_WIDE.into());
        for kind in kinds::ALL.iter().filter(|kind| !kind.is_cluster_scoped()) {
            self.add(&watched, api_group(kind.api_version), kind.plural, WRITE);
        }
        for plural in [Kind::Collector, Kind::Allocator, Kind::Bridge].map(Kind::plural) {
            self.add(&watched, GROUP, plural, READ_AND_PATCH);
            self.add(&watched, GROUP, &format!("{plural} {plural}/status {plural}/finalizers"), &["update"]);
        }
        if settings.create_rbac {
            self.add(CLUSTER_WIDE, "rbac.authorization.k8s.io", "clusterroles clusterrolebindings", APPLY);
        }
        self.add(&watched, CORE, "pods", &["get", "list", "watch", "create"]);
        self.add(CLUSTER_WIDE, api_group(policy::API_VERSION), "instrumentationpolicies/status", &["patch"]);
        if annotate::Rules::of(settings).is_some() {
            for name in watched {
                self.add_named(&[name], CORE, "namespaces", &["patch"], name);
            }
        }
    }

    /// Adds what it takes to keep holds, and to replace failing pods unless that is turned off.
    fn add_rollback(&mut self, settings: &Settings) {
        self.add(CLUSTER_WIDE, api_group(policy::API_VERSION), hold::PLURAL, APPLY);
        if settings.rollback {
            self.add(&settings.scope.watched().unwrap_or(CLUSTER_WIDE.into()), CORE, "pods", &["delete"]);
        }
    }

    /// Adds what it takes to record the nodes' findings, and to notice an agent that has stopped.
    fn add_inventory(&mut self, settings: &Settings, agent_namespace: Option<&str>) {
        if !settings.inventory {
            return;
        }
        let watched = settings.scope.watched().unwrap_or(CLUSTER_WIDE.into());
        let group = api_group(policy::API_VERSION);
        self.add(&watched, group, report::PLURAL, &["list", "watch", "delete"]);
        self.add(&watched, group, workload::PLURAL, &["get", "list", "create", "update", "delete"]);
        self.add(agent_namespace.as_slice(), CORE, "pods", &["list", "watch"]);
    }

    /// Adds what it takes to pass teams' requests on to the agents, if that is turned on.
    fn add_relay(&mut self, installation: &Installation) {
        if installation.flag("relay") != Some("true") {
            return;
        }
        let verbs = if installation.flag("cert-secret").is_some() { READ_AND_PATCH } else { READ };
        self.add_named(CLUSTER_WIDE, "apiregistration.k8s.io", "apiservices", verbs, RELAY_API_SERVICE);
        self.add_named(&["kube-system"], CORE, "configmaps", &["get"], "extension-apiserver-authentication");
        let agent_namespace = installation.flag("agent-namespace");
        self.add(agent_namespace.as_slice(), CORE, "pods", &["list"]);
        self.add(agent_namespace.as_slice(), CORE, "pods/portforward", &["get", "create"]);
    }

    /// Adds what it takes to hold the Lease and to publish the settings.
    fn add_leadership(&mut self, settings: &Settings) {
        let own = [settings.scope.operator_namespace()];
        self.add(&own, "coordination.k8s.io", "leases", &["create"]);
        self.add_named(&own, "coordination.k8s.io", "leases", &["get", "update"], LEASE);
        self.add_named(&own, CORE, "configmaps", &["get", "create", "patch", "delete"], SETTINGS_CONFIG_MAP);
    }

    /// Adds what it takes to keep the webhook configurations, the conversion and the certificate, as the flags ask.
    async fn add_registration(&mut self, api: &Api, installation: &Installation) -> Result<()> {
        let service = installation.injector.service();
        let own_secret = installation.flag("cert-secret");
        if let Some(name) = installation.flag("webhook-configuration") {
            let configurations = "mutatingwebhookconfigurations validatingwebhookconfigurations";
            let mut verbs = if own_secret.is_some() { READ_AND_PATCH } else { READ }.to_vec();
            verbs.push("delete");
            self.add_named(CLUSTER_WIDE, "admissionregistration.k8s.io", configurations, &verbs, name);

            let crd = api.get(&conversion::crd_path()).await?.unwrap_or_default();
            let converts = service.is_some_and(|(namespace, name)| conversion::is_meant_for(&crd, namespace, name));
            let verbs = if converts { READ_AND_PATCH } else { READ };
            let crd_name = Kind::Collector.crd_name();
            self.add_named(CLUSTER_WIDE, "apiextensions.k8s.io", "customresourcedefinitions", verbs, &crd_name);
        }
        if let Some(name) = own_secret {
            let own = [installation.injector.namespace()];
            let (_, service_name) = service.unwrap_or_default();
            self.add_named(&own, CORE, "secrets", APPLY, name);
            self.add_named(&own, CORE, "services", &["get"], service_name);
        }
        Ok(())
    }
}

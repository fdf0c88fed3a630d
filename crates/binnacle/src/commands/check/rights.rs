//! The operator's service account may do all that its settings call for.

use anyhow::Result;
use binnacle_api::crds::{GROUP, Kind};
use binnacle_plan::Settings;
use binnacle_plan::collector::rights::rule;
use binnacle_plan::pod::facts;
use binnacle_plan::render::kinds;

use super::{REINSTALL, Subject, Topic};
use crate::cluster::access::{Right, account, describe, lacking};
use crate::cluster::installation::conversion;

const READ: &[&str] = &["get", "list", "watch"];
const WRITE: &[&str] = &["get", "list", "watch", "create", "update", "patch", "delete"];
const KEEP: &[&str] = &["get", "list", "watch", "patch"];

#[derive(Default)]
struct Needs(Vec<Right>);

impl Needs {
    fn add(&mut self, namespaces: &[&str], api_version: &str, resources: &str, verbs: &[&str], name: &str) {
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        for namespace in namespaces {
            let rights = Right::all_in(&[rule(group, resources, verbs)]);
            self.0.extend(rights.into_iter().map(|right| right.narrowed(namespace, name)));
        }
    }

    fn of(settings: &Settings) -> Self {
        let mut needs = Self::default();
        let scope = &settings.scope;
        let (cluster, own) = (vec![""], [scope.operator_namespace()]);
        let (watched, referable) = (scope.watched().unwrap_or(vec![""]), scope.referable().unwrap_or(vec![""]));
        for kind in facts::Kind::ALL {
            let namespaces = match kind {
                facts::Kind::Instrumentation | facts::Kind::Collector => &referable,
                _ if kind.is_cluster_scoped() => &cluster,
                _ => &watched,
            };
            needs.add(namespaces, kind.names().0, kind.names().2, READ, "");
        }
        for kind in kinds::ALL.iter().filter(|kind| !kind.is_cluster_scoped()) {
            needs.add(&watched, kind.api_version, kind.plural, WRITE, "");
        }
        for plural in [Kind::Collector, Kind::Allocator, Kind::Bridge].map(Kind::plural) {
            needs.add(&watched, &format!("{GROUP}/"), plural, KEEP, "");
            needs.add(
                &watched,
                &format!("{GROUP}/"),
                &format!("{plural} {plural}/status {plural}/finalizers"),
                &["update"],
                "",
            );
        }
        needs.add(&watched, "v1", "pods", &["get", "list", "watch", "create"], "");
        needs.add(&watched, "v1", "events", &["create"], "");
        needs.add(&own, "coordination.k8s.io/v1", "leases", &["create"], "");
        needs.add(&own, "coordination.k8s.io/v1", "leases", &["get", "update"], crate::cluster::installation::LEASE);
        needs.add(&own, "v1", "configmaps", &["get", "create", "patch", "delete"], crate::cluster::published::NAME);
        needs.add(&cluster, binnacle_api::policy::API_VERSION, "instrumentationpolicies/status", &["patch"], "");
        needs.add(&cluster, "authorization.k8s.io/v1", "subjectaccessreviews", &["create"], "");
        if settings.create_rbac {
            let verbs = ["get", "list", "watch", "create", "patch", "delete"];
            needs.add(&cluster, kinds::CLUSTER_ROLE.api_version, "clusterroles clusterrolebindings", &verbs, "");
        }
        if binnacle_plan::annotate::Rules::of(settings).is_some() {
            watched.iter().for_each(|name| needs.add(&[name], "v1", "namespaces", &["patch"], name));
        }
        needs
    }
}

impl Subject<'_> {
    pub(super) async fn rights(&self, topic: &mut Topic) -> Result<String> {
        let Some(deployment) = &self.deployment else {
            topic.warn(
                "not checked, since no Deployment names the operator's account",
                "see its log for refused requests",
            );
            return Ok(String::new());
        };
        let namespace = self.ours.namespace();
        // An operator that lacks a right may never have got as far as publishing its settings.
        let scope = binnacle_api::Scope::new(self.flag("watch-namespace").unwrap_or_default(), namespace)?;
        let mut needs =
            Needs::of(&self.settings.clone().unwrap_or(Settings { scope, create_rbac: false, ..Settings::default() }));
        if let Some(name) = self.flag("webhook-configuration") {
            let configurations = "mutatingwebhookconfigurations validatingwebhookconfigurations";
            let verbs = if self.flag("cert-secret").is_some() { KEEP } else { READ };
            needs.add(
                &[""],
                crate::cluster::installation::MUTATING_WEBHOOKS.0,
                configurations,
                &[verbs, &["delete"]].concat(),
                name,
            );
            let crd = self.api.get(&conversion::crd_path()).await?.unwrap_or_default();
            let converts = self
                .ours
                .service()
                .is_some_and(|(namespace, service)| conversion::is_meant_for(&crd, namespace, service));
            needs.add(
                &[""],
                crate::cluster::installation::CRDS.0,
                "customresourcedefinitions",
                if converts { KEEP } else { READ },
                &Kind::Collector.crd_name(),
            );
        }
        if let Some(name) = self.flag("cert-secret") {
            needs.add(&[namespace], "v1", "secrets", &["get", "list", "watch", "create", "patch", "delete"], name);
            needs.add(&[namespace], "v1", "services", &["get"], self.ours.service().unwrap_or_default().1);
        }
        needs.0.sort();
        needs.0.dedup();
        let name = deployment["spec"]["template"]["spec"]["serviceAccountName"].as_str().unwrap_or("default");
        let count = needs.0.len();
        let missing = lacking(self.api, &account(namespace, name), needs.0).await?;
        for rights in missing.chunk_by(|a, b| a.namespace == b.namespace) {
            let place = if rights[0].namespace.is_empty() {
                "cluster-wide".into()
            } else {
                format!("in namespace {}", rights[0].namespace)
            };
            topic.fault(format_args!("account {namespace}/{name} may not, {place}: {}", describe(rights)), REINSTALL);
        }
        Ok(format!("account {namespace}/{name} has all {count} that it needs"))
    }
}

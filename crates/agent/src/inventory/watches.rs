//! The watches of this node's pods and of its stored reports.

use std::sync::Arc;

use binnacle_api::inventory::report;
use binnacle_api::json::{self, Lenient};
use binnacle_api::policy::API_VERSION;
use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::queue::Queue;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use serde_json::Value;
use tokio::sync::Notify;

use super::pod::Pod;
use crate::pods;

/// The resource of reports.
pub const REPORTS: Resource<'_> = Resource::new(API_VERSION, report::PLURAL);

/// A report as the API server has it.
pub struct StoredReport {
    pub namespace: String,
    /// Missing if it cannot be parsed.
    pub spec: Option<report::Spec>,
    /// The UID of the Node that owns it.
    pub node_uid: Option<String>,
}

/// What the API server says of this node.
pub struct Watches {
    pods: Store<Arc<Pod>>,
    reports: Store<Arc<StoredReport>>,
    node: String,
    scopes: Vec<Scope>,
    /// Told when a pod has changed, or a scope has been listed.
    pub pods_changed: Arc<Notify>,
    /// The namespaces whose stored report may differ from the desired one.
    pub to_write: Arc<Queue<String>>,
}

/// One namespace or all. Each is listed by itself, so that one without rights does not hold up the others.
struct Scope {
    namespace: Option<String>,
    listed: Readiness,
}

impl Watches {
    /// Starts the watches in some namespaces, or in all if none is named.
    pub fn start(api: &Api, node: &str, namespaces: &[String]) -> Self {
        let scope = |namespace| Scope { namespace, listed: Readiness::default() };
        let scopes = match namespaces {
            [] => vec![scope(None)],
            names => names.iter().cloned().map(Some).map(scope).collect(),
        };
        let watches = Self {
            pods: Store::default(),
            reports: Store::default(),
            node: node.into(),
            scopes,
            pods_changed: Arc::default(),
            to_write: Arc::default(),
        };
        watches.scopes.iter().for_each(|scope| watches.start_scope(api, scope));
        watches
    }

    fn start_scope(&self, api: &Api, Scope { namespace, listed }: &Scope) {
        let namespaces = namespace.clone().map(|name| vec![name]);
        let keeper = PodKeeper { changed: self.pods_changed.clone() };
        let pod_watch = Watch { namespaces: namespaces.clone(), ..pods::ALL };
        tokio::spawn(pod_watch.fill_where(Some(pods::on_node(&self.node)), &self.pods, api, listed, keeper));

        // Without the CRD there are no reports, and each write says what is missing.
        let report_watch = Watch { resource: REPORTS, namespaces, labels: None, metadata_only: false, optional: true };
        let named = Some(format!("metadata.name={}", self.node));
        let keeper = ReportKeeper { to_write: self.to_write.clone() };
        tokio::spawn(report_watch.fill_where(named, &self.reports, api, listed, keeper));

        let listed = listed.clone();
        let changed = self.pods_changed.clone();
        tokio::spawn(async move {
            listed.ready().await;
            changed.notify_one();
        });
    }

    /// The namespaces whose pods and reports have both been listed by now.
    pub fn listed(&self) -> Listed {
        Listed(
            self.scopes.iter().filter(|scope| scope.listed.is_ready()).map(|scope| scope.namespace.clone()).collect(),
        )
    }

    /// The pods of the namespaces that have been listed.
    pub fn pods(&self, listed: &Listed) -> Vec<Arc<Pod>> {
        let mut pods = self.pods.all();
        pods.retain(|pod| listed.contains(&pod.namespace));
        pods
    }

    /// This node's stored report in a namespace.
    pub fn report(&self, namespace: &str) -> Option<Arc<StoredReport>> {
        self.reports.get(namespace, &self.node)
    }

    /// This node's stored reports.
    pub fn reports(&self) -> Vec<Arc<StoredReport>> {
        self.reports.all()
    }

    /// Whether changes may be missed at present, as when the API server is down or a right is missing.
    pub fn are_stale(&self) -> bool {
        self.pods.is_stale() || self.reports.is_stale()
    }
}

/// The namespaces whose pods and reports had both been listed at some moment. `None` stands for all.
#[derive(Default, PartialEq, Eq)]
pub struct Listed(Vec<Option<String>>);

impl Listed {
    /// Whether a namespace is among them.
    pub fn contains(&self, namespace: &str) -> bool {
        self.0.iter().any(|listed| listed.as_ref().is_none_or(|name| name == namespace))
    }
}

#[derive(Clone)]
struct PodKeeper {
    changed: Arc<Notify>,
}

impl Keeper for PodKeeper {
    type Kept = Arc<Pod>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, pod: Value) -> Arc<Pod> {
        Pod::new(&pod).into()
    }

    fn changed(&self, old: Option<&Arc<Pod>>, new: Option<&Arc<Pod>>) {
        if old != new {
            self.changed.notify_one();
        }
    }
}

#[derive(Clone)]
struct ReportKeeper {
    to_write: Arc<Queue<String>>,
}

impl Keeper for ReportKeeper {
    type Kept = Arc<StoredReport>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, report: Value) -> Arc<StoredReport> {
        let metadata = &report["metadata"];
        let node = metadata["ownerReferences"].items().iter().find(|owner| owner["kind"] == "Node");
        Arc::new(StoredReport {
            namespace: metadata["namespace"].text().into(),
            spec: json::read(&report["spec"]).ok(),
            node_uid: node.map(|node| node["uid"].text().into()),
        })
    }

    fn changed(&self, old: Option<&Arc<StoredReport>>, new: Option<&Arc<StoredReport>>) {
        if let Some(report) = new.or(old) {
            self.to_write.add(report.namespace.clone());
        }
    }
}

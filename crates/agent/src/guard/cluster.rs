//! The guard's inputs from watches: the policies, this node, and its pods.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_api::json::{self, Lenient};
use binnacle_api::node_policy;
use binnacle_api::quantity::millis;
use binnacle_daemon::api::{self, Api, Resource};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Store, Watch};
use binnacle_qos::config::{self, Labels, Policy};
use binnacle_qos::executor::NotEvicted;
use binnacle_qos::guard::{Evict, Inputs};
use binnacle_qos::pod::{Pod, Pods};
use serde_json::{Value, json};

const PODS: Resource<'_> = Resource("v1", "pods");
const PATIENCE: Duration = Duration::from_secs(30);
/// The tick waits for an eviction.
const EVICTION_TIMEOUT: Duration = Duration::from_secs(3);
/// The chart's admission policy looks up the pod only for an Eviction with this label, and refuses ours without it.
const EVICTION_LABEL: &str = "binnacle.dev/guard";

#[derive(Clone, Default, PartialEq)]
struct ThisNode {
    labels: Labels,
    reserved: f64,
}

pub struct Cluster {
    api: Api,
    node: Store<ThisNode>,
    pods: Store<Arc<Pod>>,
    /// NodePolicies, and Koordinator's ConfigMap.
    configs: [Store<Arc<Value>>; 2],
    /// What `inputs` was made from.
    seen: (Vec<Arc<Value>>, Labels),
    /// By source.
    last_good: BTreeMap<String, Policy>,
    is_bad: bool,
    inputs: Inputs,
}

fn trim_node(node: Value) -> ThisNode {
    let cores = |list: &str| millis(&node["status"][list]["cpu"]).unwrap_or(0) as f64 / 1000.0;
    ThisNode {
        labels: json::read(&node["metadata"]["labels"]).unwrap_or_default(),
        reserved: (cores("capacity") - cores("allocatable")).max(0.0),
    }
}

impl Cluster {
    pub async fn watch(node: &str, koordinator: Option<&str>) -> Result<Self> {
        let mut connection = api::load_config(None, None).await?;
        // A disruption budget refuses with 429, which the client would otherwise retry.
        connection.default_retry = false;
        let (api, listed) = (Api::new(connection)?, Readiness::default());
        let watch = |resource, namespace: Option<&str>, optional| Watch {
            resource,
            namespaces: namespace.map(|name| vec![name.into()]),
            labels: None,
            metadata_only: false,
            optional,
        };
        let named = |name: &str| Some(format!("metadata.name={name}"));
        let config = |kind: &'static str| {
            move |object: Value| {
                Arc::new(
                    json!({"apiVersion": node_policy::API_VERSION, "kind": kind, "metadata": {"name": object["metadata"]["name"]}, "spec": object["spec"], "data": object["data"]}),
                )
            }
        };
        let (this_node, pods, configs) = (Store::default(), Store::default(), [Store::default(), Store::default()]);
        tokio::spawn(watch(Resource("v1", "nodes"), None, false).fill_where(
            named(node),
            &this_node,
            &api,
            &listed,
            trim_node,
        ));
        let on_node = Some(format!("spec.nodeName={node}"));
        tokio::spawn(
            watch(PODS, None, false).fill_where(on_node, &pods, &api, &listed, |pod: Value| Arc::new(Pod::new(&pod))),
        );
        tokio::spawn(watch(Resource(node_policy::API_VERSION, node_policy::PLURAL), None, true).fill(
            &configs[0],
            &api,
            &listed,
            config(node_policy::KIND),
        ));
        if let Some(reference) = koordinator {
            let (namespace, name) = reference.split_once('/').context("--koordinator-config takes namespace/name")?;
            tokio::spawn(watch(Resource("v1", "configmaps"), Some(namespace), false).fill_where(
                named(name),
                &configs[1],
                &api,
                &listed,
                config("ConfigMap"),
            ));
        }
        let waited = tokio::time::timeout(PATIENCE, listed.ready()).await;
        ensure!(waited.is_ok(), "waited {} s for {}", PATIENCE.as_secs(), listed.blockers().join(", "));
        ensure!(!this_node.all().is_empty(), "there is no node {node}");
        let (seen, last_good, inputs) = Default::default();
        Ok(Self { api, node: this_node, pods, configs, seen, last_good, is_bad: false, inputs })
    }

    /// Also says whether some config is bad.
    pub fn inputs(&mut self) -> (Inputs, bool) {
        let ThisNode { labels, reserved } = self.node.all().pop().unwrap_or_default();
        let mut configs: Vec<Arc<Value>> = self.configs.iter().flat_map(Store::all).collect();
        configs.sort_by(|a, b| a["metadata"]["name"].text().cmp(b["metadata"]["name"].text()));
        if (&configs, &labels) != (&self.seen.0, &self.seen.1) {
            self.seen = (configs, labels);
            self.choose();
        }
        let pods = self.pods.all();
        let is_known = |known: &Arc<Pods>| {
            known.len() == pods.len()
                && pods
                    .iter()
                    .all(|pod| known.get(&pod.cgroup_uid).is_some_and(|known| Arc::ptr_eq(known, pod) || known == pod))
        };
        if !self.inputs.pods.as_ref().is_some_and(is_known) {
            self.inputs.pods = Some(Arc::new(pods.into_iter().map(|pod| (pod.cgroup_uid.clone(), pod)).collect()));
        }
        (self.inputs.reserved, self.inputs.are_pods_stale) = (reserved, self.pods.is_stale());
        (self.inputs.clone(), self.is_bad)
    }

    fn choose(&mut self) {
        let ((configs, labels), mut earlier) = (&self.seen, std::mem::take(&mut self.last_good));
        self.is_bad = false;
        for object in configs {
            let policy = config::of_stored(object, labels).map(Some).unwrap_or_else(|(source, finding)| {
                tracing::error!(
                    error = format!("{source}: {finding}"),
                    "keeping its last good version, if there is one"
                );
                self.is_bad = true;
                earlier.remove(&source)
            });
            self.last_good.extend(policy.map(|policy| (policy.source.clone(), policy)));
        }
        self.inputs.policy = config::choose(self.last_good.values().cloned(), labels).map(Arc::new);
    }

    /// To be made on the runtime, and called off it.
    pub fn evictor(&self) -> Evict {
        let (api, runtime) = (self.api.clone().with_timeout(EVICTION_TIMEOUT), tokio::runtime::Handle::current());
        Box::new(move |pod, is_dry_run| {
            // The UID spares a successor of the same name.
            let eviction = json!({
                "apiVersion": "policy/v1", "kind": "Eviction",
                "metadata": {"namespace": pod.namespace, "name": pod.name, "labels": {EVICTION_LABEL: "true"}},
                "deleteOptions": {"preconditions": {"uid": pod.uid}},
            });
            let path = format!(
                "{}/eviction{}",
                PODS.path(&pod.namespace, &pod.name),
                if is_dry_run { "?dryRun=All" } else { "" }
            );
            runtime.block_on(api.create(&path, &eviction)).map(drop).map_err(|error| match error.code {
                // 500 is how the API server refuses a pod that has two disruption budgets.
                Some(..=500) => NotEvicted::Refused(error.cause),
                _ => NotEvicted::InDoubt(error.cause),
            })
        })
    }
}

//! The guard's inputs from watches: the policies, this node, and its pods.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_api::quantity::millis;
use binnacle_api::{json, node_policy};
use binnacle_daemon::api::{self, Api, Resource};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Store, Watch};
use binnacle_qos::config::Labels;
use binnacle_qos::guard::{Evict, Inputs};
use binnacle_qos::pod::{Pod, Pods};
use serde_json::{Value, json};

use super::eviction;
use super::policies::Policies;
use crate::pods;

/// How long the first lists may take.
const LIST_TIMEOUT: Duration = Duration::from_secs(30);

/// What the guard keeps of its Node object.
#[derive(Clone, Default, PartialEq)]
struct ThisNode {
    labels: Labels,
    /// The cores that the kubelet keeps back for the system.
    reserved: f64,
}

/// The watches on a cluster, and the inputs that were last made from them.
pub struct Cluster {
    api: Api,
    node: Store<ThisNode>,
    pods: Store<Arc<Pod>>,
    node_policies: Store<Arc<Value>>,
    koordinator_config: Store<Arc<Value>>,
    policies: Policies,
    known_pods: Arc<Pods>,
}

impl Cluster {
    /// Starts the watches for a node, and waits for their first lists. `koordinator` names a ConfigMap as `namespace/name`.
    pub async fn watch(node: &str, koordinator: Option<&str>) -> Result<Self> {
        let mut connection = api::load_config(None, None).await?;
        // A disruption budget refuses with 429, which the client would otherwise retry.
        connection.default_retry = false;
        let cluster = Self {
            api: Api::new(connection)?,
            node: Store::default(),
            pods: Store::default(),
            node_policies: Store::default(),
            koordinator_config: Store::default(),
            policies: Policies::default(),
            known_pods: Arc::default(),
        };
        let listed = Readiness::default();
        cluster.start_watches(node, koordinator, &listed)?;

        let waited = tokio::time::timeout(LIST_TIMEOUT, listed.ready()).await;
        ensure!(waited.is_ok(), "waited {} s for {}", LIST_TIMEOUT.as_secs(), listed.blockers().join(", "));
        ensure!(!cluster.node.all().is_empty(), "there is no node {node}");
        Ok(cluster)
    }

    fn start_watches(&self, node: &str, koordinator: Option<&str>, listed: &Readiness) -> Result<()> {
        let api = &self.api;
        let all = |resource| Watch { resource, namespaces: None, labels: None, metadata_only: false, optional: false };
        let named = |name: &str| Some(format!("metadata.name={name}"));

        tokio::spawn(all(Resource::new("v1", "nodes")).fill_where(named(node), &self.node, api, listed, trim_node));

        let trim_pod = |pod: Value| Arc::new(Pod::new(&pod));
        tokio::spawn(pods::ALL.fill_where(Some(pods::on_node(node)), &self.pods, api, listed, trim_pod));

        let policies = Watch { optional: true, ..all(Resource::new(node_policy::API_VERSION, node_policy::PLURAL)) };
        let trim_policy = |object: Value| trim_config(node_policy::KIND, &object);
        tokio::spawn(policies.fill(&self.node_policies, api, listed, trim_policy));

        if let Some(reference) = koordinator {
            let (namespace, name) = reference.split_once('/').context("--koordinator-config takes namespace/name")?;
            let config_maps =
                Watch { namespaces: Some(vec![namespace.into()]), ..all(Resource::new("v1", "configmaps")) };
            let trim_map = |object: Value| trim_config("ConfigMap", &object);
            tokio::spawn(config_maps.fill_where(named(name), &self.koordinator_config, api, listed, trim_map));
        }
        Ok(())
    }

    /// What the watches say at present. The policy and the pods keep their `Arc` until they change.
    pub fn inputs(&mut self) -> Inputs {
        let ThisNode { labels, reserved } = self.node.all().pop().unwrap_or_default();
        let mut configs = self.node_policies.all();
        configs.extend(self.koordinator_config.all());
        let policy = self.policies.choose(configs, labels);

        let pods = self.pods.all();
        if !are_same(&self.known_pods, &pods) {
            self.known_pods = Arc::new(pods.into_iter().map(|pod| (pod.cgroup_uid.clone(), pod)).collect());
        }
        Inputs {
            policy,
            pods: Some(self.known_pods.clone()),
            are_pods_stale: self.pods.is_stale(),
            reserved,
            waits: None,
            is_cluster: true,
        }
    }

    /// Whether some NodePolicy, or Koordinator's ConfigMap, is not valid.
    pub fn has_bad_config(&self) -> bool {
        self.policies.has_bad_object()
    }

    /// A function that evicts a pod. It must be made on the async runtime, and called off it.
    pub fn evictor(&self) -> Evict {
        eviction::evictor(&self.api)
    }
}

fn are_same(known: &Pods, listed: &[Arc<Pod>]) -> bool {
    let is_known =
        |pod: &Arc<Pod>| known.get(&pod.cgroup_uid).is_some_and(|known| Arc::ptr_eq(known, pod) || known == pod);
    known.len() == listed.len() && listed.iter().all(is_known)
}

fn trim_node(node: Value) -> ThisNode {
    let cores = |list: &str| millis(&node["status"][list]["cpu"]).unwrap_or(0) as f64 / 1000.0;
    ThisNode {
        labels: json::read(&node["metadata"]["labels"]).unwrap_or_default(),
        reserved: (cores("capacity") - cores("allocatable")).max(0.0),
    }
}

/// Keeps the fields that a policy is read from. It also sets the kind, which the items of a list may lack.
fn trim_config(kind: &str, object: &Value) -> Arc<Value> {
    Arc::new(json!({
        "apiVersion": node_policy::API_VERSION,
        "kind": kind,
        "metadata": {"name": object["metadata"]["name"]},
        "spec": object["spec"],
        "data": object["data"],
    }))
}

//! This node's pods, from a watch.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use binnacle_daemon::api::{self, Api, Resource, encode};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_profile::{Profile, key};
use binnacle_profiler::lock;
use binnacle_profiler::pod::Pod;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use tokio::sync::Notify;

const PODS: Resource<'_> = Resource("v1", "pods");
/// Samples of a deleted pod may still be on their way.
const REMEMBERED: Duration = Duration::from_secs(120);
const MOST_REMEMBERED: usize = 1024;
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(next_help_heading = "In a cluster")]
pub struct PodFlags {
    /// Watch this node's pods, and add their attributes. The cluster is that of $KUBECONFIG, or the pod's own
    #[arg(long, value_name = "NAME")]
    node_name: Option<String>,
    /// Sample only the pods of these namespaces; can be repeated
    #[arg(short, long, value_name = "NAME", value_delimiter = ',', requires = "node_name")]
    namespace: Vec<String>,
    /// Sample only the pods with these labels, as in kubectl's -l
    #[arg(short = 'l', long, value_name = "SELECTOR", requires = "node_name")]
    selector: Option<String>,
    /// An attribute, and the pod label that gives its value; can be repeated
    #[arg(long, value_name = "ATTRIBUTE=LABEL", value_parser = rule, default_value = "app.label.component=app.kubernetes.io/component")]
    label_attribute: Vec<(String, String)>,
}

fn rule(text: &str) -> Result<(String, String)> {
    let (attribute, label) = text
        .split_once('=')
        .filter(|(attribute, label)| !attribute.is_empty() && !label.is_empty())
        .context("it is not ATTRIBUTE=LABEL")?;
    Ok((attribute.into(), label.into()))
}

impl PodFlags {
    pub fn is_filter(&self) -> bool {
        !self.namespace.is_empty() || self.selector.is_some()
    }
}

/// With a filter, only those that pass it.
#[derive(Default)]
pub struct Pods {
    store: Store<Arc<Pod>>,
    deleted: Mutex<VecDeque<(Instant, Arc<Pod>)>>,
    changes: Notify,
    label_rules: Vec<(String, String)>,
}

#[derive(Clone)]
struct Trimmer(Arc<Pods>);

impl Keeper for Trimmer {
    type Kept = Arc<Pod>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, pod: Value) -> Arc<Pod> {
        let created = pod["metadata"]["creationTimestamp"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        Pod::new(&pod, created.map_or(0, |time| time.as_second() / 60), &self.0.label_rules).into()
    }

    fn changed(&self, old: Option<&Arc<Pod>>, new: Option<&Arc<Pod>>) {
        if let (Some(old), None) = (old, new) {
            let mut deleted = lock(&self.0.deleted);
            deleted.truncate(MOST_REMEMBERED - 1);
            deleted.push_front((Instant::now(), old.clone()));
        }
        self.0.changes.notify_one();
    }
}

impl Pods {
    /// `None` without a node's name. A missing right or a bad selector fails; an API server that is down does not.
    pub async fn watch(flags: &PodFlags) -> Result<Option<Arc<Self>>> {
        let Some(node) = &flags.node_name else { return Ok(None) };
        let api = Api::new(api::load_config(None, None).await?)?;
        let (fields, labels) = (format!("spec.nodeName={node}"), flags.selector.clone());
        let query = format!(
            "?limit=1&fieldSelector={}&labelSelector={}",
            encode(&fields),
            encode(labels.as_deref().unwrap_or_default())
        );
        let trial = api.get(&(PODS.path(flags.namespace.first().map_or("", String::as_str), "") + &query)).await;
        if let Err(error) = trial {
            ensure!(!matches!(error.code, Some(400 | 401 | 403)), "listing this node's pods: {}", error.cause);
        }
        let pods = Arc::new(Self { label_rules: flags.label_attribute.clone(), ..Self::default() });
        let namespaces = Some(flags.namespace.clone()).filter(|names| !names.is_empty());
        let (watch, listed) =
            (Watch { resource: PODS, namespaces, labels, metadata_only: false, optional: false }, Readiness::default());
        tokio::spawn(watch.fill_where(Some(fields), &pods.store, &api, &listed, Trimmer(pods.clone())));
        if tokio::time::timeout(PATIENCE, listed.ready()).await.is_err() {
            tracing::warn!(
                "the pods are not listed yet; until they are, none passes a filter and samples lack their attributes"
            );
        }
        Ok(Some(pods))
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<Pod>> {
        self.store.get(namespace, name)
    }

    pub fn cgroup_uids(&self) -> Vec<String> {
        self.store.all().iter().map(|pod| pod.cgroup_uid.clone()).collect()
    }

    pub async fn changed(&self) {
        self.changes.notified().await;
    }

    pub fn enrich(&self, profile: &mut Profile) {
        let mut deleted = lock(&self.deleted);
        deleted.retain(|(time, _)| time.elapsed() < REMEMBERED);
        let all: Vec<Arc<Pod>> = deleted.iter().rev().map(|(_, pod)| pod.clone()).chain(self.store.all()).collect();
        let by_uid: HashMap<&str, &Arc<Pod>> = all.iter().map(|pod| (pod.cgroup_uid.as_str(), pod)).collect();
        for attributes in &mut profile.processes {
            let by_container =
                || attributes.get(key::CONTAINER_ID).and_then(|id| all.iter().rfind(|pod| pod.has_container(id)));
            if let Some(pod) =
                attributes.get(key::POD_UID).and_then(|uid| by_uid.get(uid.as_str()).copied()).or_else(by_container)
            {
                pod.enrich(attributes);
            }
        }
    }
}

//! This node's pods, from a watch.

mod attributes;
mod identity;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use binnacle_api::audience::Audience;
use binnacle_daemon::api::{self, Api, Resource, encode};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_profile::{Attributes, Profile, key};
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

use self::attributes::{LabelRule, Pod};
use self::identity::Identity;

/// The resource of pods.
pub const PODS: Resource<'_> = Resource::new("v1", "pods");
/// A watch of whole pods in all namespaces, which [`on_node`] narrows.
pub const ALL: Watch = Watch { resource: PODS, namespaces: None, labels: None, metadata_only: false, optional: false };
/// A deleted pod is remembered for this long, since its samples may still be on their way.
const REMEMBER_DELETED_FOR: Duration = Duration::from_secs(120);
const MAX_DELETED: usize = 1024;
/// How long the start waits for the first list of pods.
const LIST_TIMEOUT: Duration = Duration::from_secs(10);

/// The UIDs that some pods' cgroups are named for.
pub fn cgroup_uids(pods: &[Arc<KnownPod>]) -> Vec<String> {
    pods.iter().map(|pod| pod.cgroup_uid().into()).collect()
}

/// The field selector for the pods of a node.
pub fn on_node(node: &str) -> String {
    format!("spec.nodeName={node}")
}

// The flags that say which pods to watch. A doc comment here would become the command's help.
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
    #[arg(long, value_name = "ATTRIBUTE=LABEL", value_parser = parse_label_rule, default_value = "app.label.component=app.kubernetes.io/component")]
    label_attribute: Vec<LabelRule>,
}

fn parse_label_rule(text: &str) -> Result<LabelRule> {
    let (attribute, label) = text.split_once('=').unwrap_or_default();
    ensure!(!attribute.is_empty() && !label.is_empty(), "it is not ATTRIBUTE=LABEL");
    Ok(LabelRule { attribute: attribute.into(), label: label.into() })
}

impl PodFlags {
    /// Whether only some of the node's pods are to be sampled.
    pub fn is_filter(&self) -> bool {
        !self.namespace.is_empty() || self.selector.is_some()
    }
}

/// This node's pods. With a filter, only those that pass it.
#[derive(Default)]
pub struct Pods {
    store: Store<Arc<KnownPod>>,
    /// Newest first.
    deleted: Mutex<VecDeque<Deleted>>,
    changes: Notify,
    label_rules: Vec<LabelRule>,
}

/// What is kept of one of them.
pub struct KnownPod {
    pod: Pod,
    identity: Identity,
}

impl KnownPod {
    /// The UID that its cgroup is named for.
    pub fn cgroup_uid(&self) -> &str {
        &self.pod.cgroup_uid
    }

    /// Whether an audience may see its processes.
    ///
    /// A static pod's cgroup is named in an annotation, which any pod can have. So a team could claim another's with it.
    pub fn is_seen_by(&self, audience: Audience<'_>) -> bool {
        let attributes = self.identity.attributes();
        let namespace = attributes.get(key::NAMESPACE).filter(|_| !attributes.contains_key(key::IS_STATIC));
        audience.sees(namespace.map(String::as_str))
    }
}

struct Deleted {
    at: Instant,
    pod: Arc<KnownPod>,
}

#[derive(Clone)]
struct Trimmer {
    pods: Arc<Pods>,
}

impl Keeper for Trimmer {
    type Kept = Arc<KnownPod>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, pod: Value) -> Arc<KnownPod> {
        let created = pod["metadata"]["creationTimestamp"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        let created_minute = created.map_or(0, |time| time.as_second() / 60);
        let identity = Identity::of(&pod, created_minute);
        KnownPod { pod: Pod::new(&pod, created_minute, &self.pods.label_rules), identity }.into()
    }

    fn changed(&self, old: Option<&Arc<KnownPod>>, new: Option<&Arc<KnownPod>>) {
        if let (Some(old), None) = (old, new) {
            let mut deleted = self.pods.deleted.lock();
            deleted.truncate(MAX_DELETED - 1);
            deleted.push_front(Deleted { at: Instant::now(), pod: old.clone() });
        }
        self.pods.changes.notify_one();
    }
}

/// Lists one pod, and fails for a missing right or a bad selector. An API server that is down is no failure.
async fn check_access(api: &Api, flags: &PodFlags, field_selector: &str) -> Result<()> {
    let namespace = flags.namespace.first().map_or("", String::as_str);
    let label_selector = flags.selector.as_deref().unwrap_or_default();
    let query = format!("?limit=1&fieldSelector={}&labelSelector={}", encode(field_selector), encode(label_selector));
    if let Err(error) = api.get(&(PODS.path(namespace, "") + &query)).await {
        ensure!(!matches!(error.code, Some(400 | 401 | 403)), "listing this node's pods: {}", error.cause);
    }
    Ok(())
}

impl Pods {
    /// Starts the watch. `None` if the flags name no node.
    pub async fn watch(flags: &PodFlags) -> Result<Option<Arc<Self>>> {
        let Some(node) = &flags.node_name else { return Ok(None) };
        let api = Api::new(api::load_config(None, None).await?)?;
        let field_selector = on_node(node);
        check_access(&api, flags, &field_selector).await?;

        let pods = Arc::new(Self { label_rules: flags.label_attribute.clone(), ..Self::default() });
        let namespaces = Some(flags.namespace.clone()).filter(|names| !names.is_empty());
        let labels = flags.selector.clone();
        let watch = Watch { namespaces, labels, ..ALL };
        let listed = Readiness::default();
        tokio::spawn(watch.fill_where(
            Some(field_selector),
            &pods.store,
            &api,
            &listed,
            Trimmer { pods: pods.clone() },
        ));
        let in_time = tokio::time::timeout(LIST_TIMEOUT, listed.ready()).await;
        if in_time.is_err() {
            tracing::warn!(
                "the pods are not listed yet; until they are, none passes a filter and samples lack their attributes"
            );
        }
        Ok(Some(pods))
    }

    /// The pod with a name, unless it has been deleted.
    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<KnownPod>> {
        self.store.get(namespace, name)
    }

    /// The pods of one namespace, or of all.
    pub fn list(&self, namespace: Option<&str>) -> Vec<Arc<KnownPod>> {
        namespace.map_or_else(|| self.store.all(), |namespace| self.store.list(namespace))
    }

    /// Returns once a pod has changed since the last call. Only one task may wait here.
    pub async fn changed(&self) {
        self.changes.notified().await;
    }

    /// Gives each process of a profile the attributes of its pod.
    pub fn enrich(&self, profile: &mut Profile) {
        self.for_each_process(profile, |known, process| known.pod.enrich(process));
    }

    /// The same for the history, which also needs each pod's identity.
    pub fn enrich_and_identify(&self, profile: &mut Profile) {
        self.for_each_process(profile, |known, process| {
            known.pod.enrich(process);
            known.identity.impose_on(process);
        });
    }

    /// The attributes of each pod's identity, by the UID that its cgroup is named for.
    pub fn identities(&self) -> HashMap<String, Attributes> {
        self.all().iter().map(|known| (known.cgroup_uid().into(), known.identity.attributes().clone())).collect()
    }

    /// The pods that exist, after those that were deleted lately. Where two match, the later is to win.
    fn all(&self) -> Vec<Arc<KnownPod>> {
        let mut pods = self.recently_deleted();
        pods.extend(self.store.all());
        pods
    }

    fn for_each_process(&self, profile: &mut Profile, change: impl Fn(&KnownPod, &mut Attributes)) {
        let pods = self.all();
        let by_uid: HashMap<&str, &Arc<KnownPod>> = pods.iter().map(|pod| (pod.cgroup_uid(), pod)).collect();
        let find_by_uid = |attributes: &Attributes| by_uid.get(attributes.get(key::POD_UID)?.as_str()).copied();
        let find_by_container = |attributes: &Attributes| {
            let id = attributes.get(key::CONTAINER_ID)?;
            pods.iter().rfind(|known| known.pod.has_container(id))
        };
        for attributes in &mut profile.processes {
            if let Some(pod) = find_by_uid(attributes).or_else(|| find_by_container(attributes)) {
                change(pod, attributes);
            }
        }
    }

    /// The deleted pods that are still remembered, oldest first.
    fn recently_deleted(&self) -> Vec<Arc<KnownPod>> {
        let mut deleted = self.deleted.lock();
        deleted.retain(|each| each.at.elapsed() < REMEMBER_DELETED_FOR);
        deleted.iter().rev().map(|each| each.pod.clone()).collect()
    }
}

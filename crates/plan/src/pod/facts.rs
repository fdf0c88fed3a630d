//! What injection needs to know of the cluster, trimmed to that. Files, caches and requests all yield these.

use std::collections::BTreeMap;
use std::sync::Arc;

use binnacle_api::json::{Lenient, into_map, read};
use binnacle_api::resources::{Collector, Instrumentation, Strings};
use binnacle_api::{Injection, Reason, keys, policy};
use serde_json::{Value, json};

use super::credential::find_credential;
use super::digest::Digest;
use super::input::Owner;
use super::report::{Refusal, refuse};
use super::security::Level;
use super::sidecar::Sidecar;
use super::{Note, attribute_text, select};
use crate::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Namespace,
    Instrumentation,
    Collector,
    ConfigMap,
    Claim,
    LimitRange,
    Quota,
    ReplicaSet,
    Job,
    Policy,
}

impl Kind {
    pub const ALL: [Self; 10] = [
        Self::Namespace,
        Self::Instrumentation,
        Self::Collector,
        Self::ConfigMap,
        Self::Claim,
        Self::LimitRange,
        Self::Quota,
        Self::ReplicaSet,
        Self::Job,
        Self::Policy,
    ];

    /// The `apiVersion`, the kind and the plural.
    pub fn names(self) -> (&'static str, &'static str, &'static str) {
        let custom = |kind: binnacle_api::crds::Kind| (kind.api_version(), kind.name(), kind.plural());
        match self {
            Self::Namespace => ("v1", "Namespace", "namespaces"),
            Self::Instrumentation => custom(binnacle_api::crds::Kind::Instrumentation),
            Self::Collector => custom(binnacle_api::crds::Kind::Collector),
            Self::ConfigMap => ("v1", "ConfigMap", "configmaps"),
            Self::Claim => ("v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
            Self::LimitRange => ("v1", "LimitRange", "limitranges"),
            Self::Quota => ("v1", "ResourceQuota", "resourcequotas"),
            Self::ReplicaSet => ("apps/v1", "ReplicaSet", "replicasets"),
            Self::Job => ("batch/v1", "Job", "jobs"),
            Self::Policy => (policy::API_VERSION, policy::KIND, policy::PLURAL),
        }
    }

    pub fn is_cluster_scoped(self) -> bool {
        matches!(self, Self::Namespace | Self::Policy)
    }

    pub fn name(self) -> &'static str {
        self.names().1
    }
}

/// A question about the cluster.
#[derive(Clone, Copy, Debug)]
pub enum Query<'a> {
    /// One object. A Namespace's own namespace is empty.
    Get(Kind, &'a str, &'a str),
    /// A ConfigMap with its keys, where `Get` may only say that it exists.
    Keys(&'a str, &'a str),
    /// All of a kind in a namespace.
    List(Kind, &'a str),
}

impl<'a> Query<'a> {
    /// The inverse of [`Query::parts`]. Of the two questions about a ConfigMap it gives the one that answers both.
    pub fn of(kind: Kind, namespace: &'a str, name: Option<&'a str>) -> Self {
        match (kind, name) {
            (Kind::ConfigMap, Some(name)) => Self::Keys(namespace, name),
            (_, Some(name)) => Self::Get(kind, namespace, name),
            (_, None) => Self::List(kind, namespace),
        }
    }

    /// The kind, the namespace, and the name unless it is a list.
    pub fn parts(self) -> (Kind, &'a str, Option<&'a str>) {
        match self {
            Self::Get(kind, namespace, name) => (kind, namespace, Some(name)),
            Self::Keys(namespace, name) => (Kind::ConfigMap, namespace, Some(name)),
            Self::List(kind, namespace) => (kind, namespace, None),
        }
    }
}

pub trait Cluster {
    /// The objects that answer the query, or why that cannot be known.
    fn ask(&self, query: Query<'_>) -> Result<Vec<Object>, String>;

    /// What a RuntimeClass adds to a pod's resources. The API server writes that into a pod before admission, so only
    /// a stand-in for the API server needs to tell.
    fn overhead(&self, _runtime_class: &str) -> Value {
        Value::Null
    }
}

/// One object, trimmed. A clone is cheap.
#[derive(Clone, Debug)]
pub enum Object {
    Namespace(Arc<Namespace>),
    Instrumentation(Arc<Referable<Instrumentation>>),
    /// The content is `None` for a collector that is not a sidecar.
    Collector(Arc<Referable<Option<Sidecar>>>),
    Policy(Arc<Referable<policy::Spec>>),
    ConfigMap(Arc<ConfigMap>),
    /// A LimitRange's items.
    LimitRange(Arc<Value>),
    /// A ResourceQuota's spec, with the `used` of its status.
    Quota(Arc<Value>),
    /// A ReplicaSet or Job, of which only the Deployment or CronJob that owns it matters.
    Owned(Option<Arc<Parent>>),
    /// Only its existence matters.
    Present,
}

#[derive(Debug)]
pub struct Parent {
    name: Box<str>,
    uid: Box<str>,
}

#[derive(Debug, Default)]
pub struct Namespace {
    /// Only those that injection reads.
    pub(super) annotations: Strings,
    pub(super) labels: Strings,
    pub(super) level: Level,
    pub(super) notes: Vec<Note>,
}

/// An Instrumentation or collector. One that is malformed fails only the pods that use it.
#[derive(Debug)]
pub struct Referable<T> {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) allowed_namespaces: Option<String>,
    /// The field that holds a literal credential, if one does.
    pub(super) credential: Option<String>,
    pub(super) content: Result<T, String>,
    /// For each injection, a digest of what it takes from the resource and the default images.
    digests: BTreeMap<Injection, Digest>,
}

#[derive(Debug)]
pub struct ConfigMap {
    pub(super) data: BTreeMap<String, ConfigMapValue>,
    pub(super) binary_keys: Vec<String>,
}

/// What is known of one value of a ConfigMap. The value itself is not kept.
#[derive(Debug)]
pub(super) struct ConfigMapValue {
    pub is_empty: bool,
    /// The resource attributes that it names, if it is read as `OTEL_RESOURCE_ATTRIBUTES`.
    pub attributes: Vec<String>,
}

/// The rules for resources in a namespace.
pub(super) struct Limits {
    /// The items of all its LimitRanges.
    pub ranges: Vec<Value>,
    pub quotas: Vec<Value>,
}

impl ConfigMap {
    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        let names = self.data.iter().flat_map(|(key, value)| value.attributes.iter().chain([key]));
        names.chain(&self.binary_keys).map(|name| name.len() + 64).sum()
    }
}

impl Object {
    /// False for a collector that no pod can use.
    pub fn is_usable(&self) -> bool {
        !matches!(self, Self::Collector(collector) if matches!(collector.content, Ok(None)))
    }

    /// Trims an object of the stored version.
    pub fn new(kind: Kind, json: &Value, settings: &Settings) -> Self {
        let metadata = &json["metadata"];
        match kind {
            Kind::Namespace => {
                let annotations = || metadata["annotations"].fields().map(|(key, value)| (key.as_str(), value.text()));
                let read = annotations().filter(|(key, _)| keys::is_pod_key(key));
                Self::Namespace(Arc::new(Namespace {
                    annotations: read.map(|(key, value)| (key.into(), value.into())).collect(),
                    labels: metadata["labels"]
                        .fields()
                        .map(|(key, value)| (key.clone(), value.text().into()))
                        .collect(),
                    level: Level::named(metadata["labels"][keys::POD_SECURITY].text()),
                    notes: select::slips(annotations().map(|(key, _)| key), "namespace").collect(),
                }))
            }
            Kind::Instrumentation => {
                let content = read(json).map(|mut instrumentation: Instrumentation| {
                    instrumentation.metadata.annotations.remove(keys::LAST_APPLIED);
                    instrumentation
                });
                let digests = content
                    .as_ref()
                    .map(|typed| super::digest::of_agents(typed, &json["spec"], settings, |_| true))
                    .unwrap_or_default();
                Self::Instrumentation(Referable::new(json, content, digests))
            }
            Kind::Collector if json["spec"].is_object() && json["spec"]["mode"] != "sidecar" => {
                Self::Collector(Referable::new(&json!({"metadata": metadata}), Ok(None), BTreeMap::new()))
            }
            Kind::Collector => {
                let sidecar = match binnacle_api::convert::config_error(json) {
                    Some(error) => Err(format!("spec.config {error}")),
                    None => read::<Collector>(json).and_then(|collector| Sidecar::new(collector, settings)),
                };
                let digests = sidecar.iter().map(|sidecar| (Injection::Sidecar, Digest::of(sidecar.parts()))).collect();
                Self::Collector(Referable::new(json, sidecar.map(Some), digests))
            }
            Kind::ConfigMap => {
                let describe = |value: &str| {
                    let plausible = value.len() <= 4096 && !value.trim().contains('\n');
                    let pairs = attribute_text::pairs(if plausible { value } else { "" });
                    let attributes = pairs.map(|(key, _)| key.to_owned()).collect();
                    ConfigMapValue { is_empty: value.trim().is_empty(), attributes }
                };
                Self::ConfigMap(Arc::new(ConfigMap {
                    data: json["data"].fields().map(|(key, value)| (key.clone(), describe(value.text()))).collect(),
                    binary_keys: json["binaryData"].fields().map(|(key, _)| key.clone()).collect(),
                }))
            }
            Kind::LimitRange => Self::LimitRange(Arc::new(json["spec"]["limits"].clone())),
            Kind::Quota => {
                let mut quota = into_map(json["spec"].clone());
                quota.insert("used".into(), json["status"]["used"].clone());
                Self::Quota(Arc::new(quota.into()))
            }
            Kind::ReplicaSet | Kind::Job => {
                let wanted = if kind == Kind::Job { "CronJob" } else { "Deployment" };
                let parent = metadata["ownerReferences"].items().iter().find(|owner| owner["kind"] == wanted);
                Self::Owned(
                    parent.map(|owner| {
                        Parent { name: owner["name"].text().into(), uid: owner["uid"].text().into() }.into()
                    }),
                )
            }
            Kind::Claim => Self::Present,
            Kind::Policy => Self::Policy(Referable::new(json, read(&json["spec"]), BTreeMap::new())),
        }
    }
}

impl<T> Referable<T> {
    pub(super) fn new(json: &Value, content: Result<T, String>, digests: BTreeMap<Injection, Digest>) -> Arc<Self> {
        let metadata = &json["metadata"];
        Arc::new(Self {
            namespace: metadata["namespace"].text().into(),
            name: metadata["name"].text().into(),
            allowed_namespaces: metadata["annotations"][keys::ALLOWED_NAMESPACES].as_str().map(Into::into),
            credential: find_credential(&json["spec"]),
            content,
            digests,
        })
    }

    pub(super) fn digest(&self, injection: Injection) -> Option<Digest> {
        self.digests.get(&injection).cloned()
    }

    pub(super) fn id(&self) -> String {
        if self.namespace.is_empty() { self.name.clone() } else { format!("{}/{}", self.namespace, self.name) }
    }
}

/// Typed questions about the pod's namespace, whose failures are refusals.
#[derive(Clone, Copy)]
pub(super) struct Facts<'a> {
    cluster: &'a dyn Cluster,
    namespace: &'a str,
}

impl<'a> Facts<'a> {
    pub fn new(cluster: &'a dyn Cluster, namespace: &'a str) -> Self {
        Self { cluster, namespace }
    }

    pub fn ask(&self, query: Query<'_>) -> Result<Vec<Object>, Refusal> {
        self.cluster.ask(query).or_else(|cause| {
            let what = match query.parts() {
                (kind, _, Some(name)) => format!("{} {name}", kind.name()),
                (kind, "", None) => format!("the {}", kind.names().2),
                (kind, namespace, None) => format!("the {} of {namespace}", kind.names().2),
            };
            refuse(Reason::LookupFailed, format!("{what} could not be read: {cause}"))
        })
    }

    pub fn namespace(&self) -> Result<Option<Arc<Namespace>>, Refusal> {
        let found = self.ask(Query::Get(Kind::Namespace, "", self.namespace))?.pop();
        Ok(if let Some(Object::Namespace(namespace)) = found { Some(namespace) } else { None })
    }

    pub fn exists(&self, kind: Kind, name: &str) -> Result<bool, Refusal> {
        Ok(!self.ask(Query::Get(kind, self.namespace, name))?.is_empty())
    }

    pub fn config_map(&self, name: &str) -> Result<Option<Arc<ConfigMap>>, Refusal> {
        let found = self.ask(Query::Keys(self.namespace, name))?.pop();
        Ok(if let Some(Object::ConfigMap(config_map)) = found { Some(config_map) } else { None })
    }

    /// The namespace's LimitRanges and ResourceQuotas.
    pub fn limits(&self) -> Result<Limits, Refusal> {
        let mut limits = Limits { ranges: Vec::new(), quotas: Vec::new() };
        let [ranges, quotas] = [Kind::LimitRange, Kind::Quota].map(|kind| self.ask(Query::List(kind, self.namespace)));
        for object in ranges?.into_iter().chain(quotas?) {
            match object {
                Object::LimitRange(items) => limits.ranges.extend_from_slice(items.items()),
                Object::Quota(quota) => limits.quotas.push(Value::clone(&quota)),
                _ => {}
            }
        }
        Ok(limits)
    }

    /// As [`Cluster::overhead`].
    pub fn overhead(&self, runtime_class: &str) -> Value {
        self.cluster.overhead(runtime_class)
    }

    /// The Deployment or CronJob above a ReplicaSet or Job; the outer `None` if that object cannot be seen.
    pub fn parent(&self, kind: Kind, name: &str) -> Option<Option<Owner>> {
        let Object::Owned(parent) = self.ask(Query::Get(kind, self.namespace, name)).ok()?.pop()? else { return None };
        Some(parent.map(|parent| Owner {
            api_version: kind.names().0.into(),
            kind: if kind == Kind::Job { "CronJob" } else { "Deployment" }.into(),
            name: parent.name.to_string(),
            uid: parent.uid.to_string(),
        }))
    }
}

//! What injection reads of a Namespace.

use std::sync::{Arc, LazyLock};

use binnacle_api::json::Lenient;
use binnacle_api::keys;
use binnacle_api::resources::Strings;
use serde_json::Value;

use crate::pod::model::{Note, Origin, Refusal, misspelt_keys};

/// A Namespace, trimmed.
#[derive(Debug, Default)]
pub struct Namespace {
    /// The annotations that injection reads.
    pub(crate) annotations: Strings,
    /// All labels, since a policy may select by any.
    pub(crate) labels: Strings,
    /// The Pod Security level that it enforces.
    pub(crate) level: SecurityLevel,
    /// The notes on its misspelt annotations.
    pub(crate) notes: Vec<Note>,
}

impl Namespace {
    /// Trims a Namespace's `metadata`.
    pub(super) fn new(metadata: &Value) -> Self {
        let (annotations, labels) = (&metadata["annotations"], &metadata["labels"]);
        let to_strings = |(key, value): (&String, &Value)| (key.clone(), value.text().to_owned());
        Self {
            annotations: annotations.fields().filter(|(key, _)| keys::is_pod_key(key)).map(to_strings).collect(),
            labels: labels.fields().map(to_strings).collect(),
            level: SecurityLevel::named(labels[keys::POD_SECURITY].text()),
            notes: misspelt_keys(annotations.fields().map(|(key, _)| key.as_str()), Origin::Namespace).collect(),
        }
    }
}

/// The result of asking for the pod's namespace.
pub enum NamespaceLookup {
    /// It was read.
    Found(Arc<Namespace>),
    /// The cluster has none of that name, as when files of manifests leave it out.
    Missing,
    /// It could not be read.
    Failed(Refusal),
}

impl NamespaceLookup {
    /// The namespace, or one with no annotations or labels if it was not found.
    pub fn get(&self) -> &Namespace {
        static EMPTY: LazyLock<Namespace> = LazyLock::new(Namespace::default);
        match self {
            Self::Found(namespace) => namespace,
            Self::Missing | Self::Failed(_) => &EMPTY,
        }
    }

    /// Why it could not be read, if it could not.
    pub fn failure(&self) -> Option<&Refusal> {
        match self {
            Self::Failed(refusal) => Some(refusal),
            Self::Found(_) | Self::Missing => None,
        }
    }
}

/// A level of the Pod Security Standards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SecurityLevel {
    /// Anything is allowed.
    #[default]
    Privileged,
    /// Known ways to gain privileges are forbidden.
    Baseline,
    /// Containers must also be hardened.
    Restricted,
}

impl SecurityLevel {
    /// The level that a label names. As in Kubernetes, one that is not understood means the strictest.
    fn named(label: &str) -> Self {
        match label {
            "" | "privileged" => Self::Privileged,
            "baseline" => Self::Baseline,
            _ => Self::Restricted,
        }
    }
}

//! The CloudWatch agent operator's JSON for choosing workloads.

use std::collections::{BTreeMap, BTreeSet};

use binnacle_api::{Language, is_dns_label};
use serde::{Deserialize, Serialize};

use crate::RolloutKind;
use crate::names::is_object_name;

/// A Namespace, or a workload in one, as the config names it.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// The namespace itself.
    Namespace,
    /// The Deployment of this name.
    Deployment(&'a str),
    /// The DaemonSet of this name.
    DaemonSet(&'a str),
    /// The StatefulSet of this name.
    StatefulSet(&'a str),
}

impl<'a> Target<'a> {
    /// The workload of this kind and name.
    pub fn workload(kind: RolloutKind, name: &'a str) -> Self {
        match kind {
            RolloutKind::Deployment => Self::Deployment(name),
            RolloutKind::DaemonSet => Self::DaemonSet(name),
            RolloutKind::StatefulSet => Self::StatefulSet(name),
        }
    }
}

/// A language that auto-annotation supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Annotatable(pub Language);

impl Annotatable {
    /// Every such language.
    pub const ALL: [Self; 4] =
        [Self(Language::Java), Self(Language::Python), Self(Language::Dotnet), Self(Language::Nodejs)];
}

impl TryFrom<String> for Annotatable {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|language| language.0.name() == name);
        found.ok_or_else(|| format!("{name:?} is not one of the languages java, python, dotnet and nodejs"))
    }
}

impl From<Annotatable> for String {
    fn from(language: Annotatable) -> Self {
        language.0.name().into()
    }
}

/// The name of a namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
struct NamespaceName(String);

impl TryFrom<String> for NamespaceName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if is_dns_label(&text) { Ok(Self(text)) } else { Err(format!("{text:?} is not a namespace name")) }
    }
}

/// A workload's `namespace/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
struct WorkloadName(String);

impl TryFrom<String> for WorkloadName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split_once('/') {
            Some((namespace, name)) if is_dns_label(namespace) && is_object_name(name) => Ok(Self(text)),
            _ => Err(format!("{text:?} is not namespace/name")),
        }
    }
}

/// The objects that are listed for one language. Each list is optional, because Go writes an empty one as null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Names {
    namespaces: Option<BTreeSet<NamespaceName>>,
    deployments: Option<BTreeSet<WorkloadName>>,
    daemonsets: Option<BTreeSet<WorkloadName>>,
    statefulsets: Option<BTreeSet<WorkloadName>>,
}

impl Names {
    fn is_empty(&self) -> bool {
        let workloads = [&self.deployments, &self.daemonsets, &self.statefulsets];
        self.namespaces.iter().all(BTreeSet::is_empty) && workloads.into_iter().flatten().all(BTreeSet::is_empty)
    }

    fn contains(&self, namespace: &str, target: Target<'_>) -> bool {
        let has_workload = |listed: &Option<BTreeSet<WorkloadName>>, name: &str| {
            listed.as_ref().is_some_and(|listed| listed.contains(&WorkloadName(format!("{namespace}/{name}"))))
        };
        match target {
            Target::Namespace => {
                self.namespaces.as_ref().is_some_and(|listed| listed.contains(&NamespaceName(namespace.into())))
            }
            Target::Deployment(name) => has_workload(&self.deployments, name),
            Target::DaemonSet(name) => has_workload(&self.daemonsets, name),
            Target::StatefulSet(name) => has_workload(&self.statefulsets, name),
        }
    }
}

/// Namespaces and workloads by name, for each language.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection(BTreeMap<Annotatable, Option<Names>>);

impl Selection {
    /// Whether it lists nothing.
    pub fn is_empty(&self) -> bool {
        self.0.values().flatten().all(Names::is_empty)
    }

    /// Whether it lists the target for a language. Listing a namespace does not list its workloads.
    pub fn lists(&self, language: Annotatable, namespace: &str, target: Target<'_>) -> bool {
        matches!(self.0.get(&language), Some(Some(names)) if names.contains(namespace, target))
    }
}

/// The rules for annotating the workloads that a Service selects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Monitor {
    /// Whether being selected by a Service is enough to be annotated.
    pub monitor_all_services: bool,
    /// The languages that such a workload gets. None or empty means all.
    pub languages: Option<BTreeSet<Annotatable>>,
    /// Whether pods may be restarted only to change their annotations.
    pub restart_pods: bool,
    /// What is annotated whether or not a Service selects it.
    pub custom_selector: Option<Selection>,
    /// What is never annotated. Here, a namespace stands for its workloads too.
    pub exclude: Option<Selection>,
}

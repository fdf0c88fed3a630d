//! The CloudWatch agent operator's JSON for choosing workloads.

use std::collections::{BTreeMap, BTreeSet};

use binnacle_api::{Language, is_dns_label};
use serde::{Deserialize, Serialize};

use crate::names::is_object_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Annotatable(pub Language);

impl Annotatable {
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

/// A namespace's name, or with `WORKLOAD` a `namespace/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name<const WORKLOAD: bool>(String);

impl<const WORKLOAD: bool> TryFrom<String> for Name<WORKLOAD> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_workload =
            text.split_once('/').is_some_and(|(namespace, name)| is_dns_label(namespace) && is_object_name(name));
        match WORKLOAD {
            true if !is_workload => Err(format!("{text:?} is not namespace/name")),
            false if !is_dns_label(&text) => Err(format!("{text:?} is not a namespace name")),
            _ => Ok(Self(text)),
        }
    }
}

/// Go writes an empty list as null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Names {
    namespaces: Option<BTreeSet<Name<false>>>,
    deployments: Option<BTreeSet<Name<true>>>,
    daemonsets: Option<BTreeSet<Name<true>>>,
    statefulsets: Option<BTreeSet<Name<true>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection(BTreeMap<Annotatable, Option<Names>>);

impl Selection {
    pub fn is_empty(&self) -> bool {
        self.0.values().flatten().all(|names| {
            let workloads = [&names.deployments, &names.daemonsets, &names.statefulsets];
            names.namespaces.iter().all(BTreeSet::is_empty) && workloads.into_iter().flatten().all(BTreeSet::is_empty)
        })
    }

    /// For the kind `Namespace`, only `namespace` counts.
    pub fn names(&self, language: Annotatable, kind: &str, namespace: &str, name: &str) -> bool {
        let Some(Some(names)) = self.0.get(&language) else { return false };
        let workloads = match kind {
            "Deployment" => &names.deployments,
            "DaemonSet" => &names.daemonsets,
            "StatefulSet" => &names.statefulsets,
            _ => return names.namespaces.as_ref().is_some_and(|names| names.contains(&Name(namespace.into()))),
        };
        workloads.as_ref().is_some_and(|names| names.contains(&Name(format!("{namespace}/{name}"))))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Monitor {
    pub monitor_all_services: bool,
    /// None or empty means all.
    pub languages: Option<BTreeSet<Annotatable>>,
    pub restart_pods: bool,
    pub custom_selector: Option<Selection>,
    pub exclude: Option<Selection>,
}

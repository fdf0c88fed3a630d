//! The fields of a pod that injection reads, borrowed from its JSON. Nothing here is ever written back.

use std::rc::Rc;

use binnacle_api::json::Lenient;
use binnacle_api::keys;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::container::Container;
use super::text::{Pairs, Text, or_default};

/// The most that the API server allows for all annotations of one object.
pub const ANNOTATION_BYTES: usize = 256 << 10;

/// The error for JSON that does not have the shape of a pod.
#[derive(Debug, thiserror::Error)]
#[error("the pod cannot be read: {0}")]
pub struct UnreadablePod(#[from] serde_json::Error);

/// A pod of which only the metadata has been read, which is all that most pods need.
#[derive(Debug, Serialize, Deserialize)]
pub struct PodJson<'a> {
    #[serde(borrow, default)]
    pub metadata: Metadata<'a>,
    #[serde(borrow)]
    spec: &'a RawValue,
}

/// A pod's `metadata`. Each field has the meaning that Kubernetes gives it, and is empty if absent.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata<'a> {
    #[serde(borrow)]
    pub name: Text<'a>,
    #[serde(borrow)]
    pub generate_name: Text<'a>,
    #[serde(borrow)]
    pub namespace: Text<'a>,
    #[serde(borrow)]
    pub deletion_timestamp: Text<'a>,
    #[serde(borrow)]
    pub labels: Pairs<'a>,
    #[serde(borrow)]
    pub annotations: Pairs<'a>,
    #[serde(deserialize_with = "or_default")]
    pub owner_references: Vec<Owner>,
}

/// An entry of `ownerReferences`: an object that owns a pod, directly or through another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
}

/// A pod whose spec has been read too.
pub struct Pod<'a> {
    pub metadata: &'a Metadata<'a>,
    pub spec: Spec<'a>,
    /// The size of its spec, labels and annotations.
    pub bytes: usize,
}

/// A pod's `spec`. Each field has the meaning that Kubernetes gives it, and is empty if absent.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    pub init_containers: Vec<Rc<Container<'a>>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub containers: Vec<Rc<Container<'a>>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub volumes: Vec<Volume<'a>>,
    #[serde(borrow)]
    pub node_name: Text<'a>,
    #[serde(borrow)]
    pub restart_policy: Text<'a>,
    #[serde(borrow)]
    pub priority_class_name: Text<'a>,
    #[serde(borrow)]
    pub runtime_class_name: Text<'a>,
    pub active_deadline_seconds: Option<i64>,
    /// What its RuntimeClass adds to its resources. The API server sets it before admission.
    pub overhead: Value,
    #[serde(borrow)]
    node_selector: Pairs<'a>,
    #[serde(borrow)]
    affinity: Option<&'a RawValue>,
    pub os: Value,
    pub security_context: Value,
    pub resources: Value,
    pub resource_claims: Value,
    pub termination_grace_period_seconds: Option<i64>,
    pub share_process_namespace: Option<bool>,
    pub host_network: Option<bool>,
    #[serde(rename = "hostPID")]
    pub host_pid: Option<bool>,
    pub host_users: Option<bool>,
}

impl<'a> Pod<'a> {
    /// Reads the spec of a pod.
    pub fn read(json: &'a PodJson<'a>) -> serde_json::Result<Self> {
        let PodJson { metadata, spec } = json;
        let bytes = spec.get().len() + metadata.labels.bytes() + metadata.annotations.bytes();
        Ok(Self { metadata, spec: serde_json::from_str(spec.get())?, bytes })
    }

    /// The init containers, and then the regular ones.
    pub fn all_containers(&self) -> impl Iterator<Item = &Container<'a>> + Clone {
        self.spec.init_containers.iter().chain(&self.spec.containers).map(Rc::as_ref)
    }

    /// Whether the pod is meant to end, which a container that runs for ever would prevent.
    pub fn runs_to_completion(&self) -> bool {
        matches!(&*self.spec.restart_policy, "Never" | "OnFailure")
    }

    /// Whether the pod says that it runs on Windows, or cannot be scheduled on a Linux node.
    pub fn is_for_windows(&self) -> bool {
        let spec = &self.spec;
        spec.os["name"] == "windows"
            || spec.security_context["windowsOptions"]["hostProcess"] == true
            || self.all_containers().any(|each| each.security_context["windowsOptions"]["hostProcess"] == true)
            || spec.node_selector.get("node.kubernetes.io/windows-build").is_some()
            || self.avoids_nodes(keys::NODE_OS, "linux")
    }

    /// Whether the pod cannot be scheduled on an x86-64 node.
    pub fn avoids_amd64(&self) -> bool {
        self.avoids_architecture("amd64")
    }

    /// Whether the pod cannot be scheduled on a node of this architecture.
    pub fn avoids_architecture(&self, architecture: &str) -> bool {
        self.avoids_nodes(keys::NODE_ARCHITECTURE, architecture)
    }

    /// Whether its selector or affinity rules out all nodes with this value of a label, or of the label's beta form.
    fn avoids_nodes(&self, label: &str, value: &str) -> bool {
        let is_label = |key: &str| key.strip_prefix("beta.").unwrap_or(key) == label;
        if self.spec.node_selector.iter().any(|(key, selected)| is_label(key) && selected != value) {
            return true;
        }
        let rules_out = |rule: &Value| {
            let is_listed = rule["values"].texts().any(|each| each == value);
            let excluding_operator = if is_listed { "NotIn" } else { "In" };
            is_label(rule["key"].text()) && rule["operator"] == excluding_operator
        };
        let affinity = self.affinity_mentioning(label);
        let required = &affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        // A node must match all the rules of any one term.
        let terms = required["nodeSelectorTerms"].items();
        !terms.is_empty() && terms.iter().all(|term| term["matchExpressions"].items().iter().any(rules_out))
    }

    /// Whether a term of its pod affinity or anti-affinity names or selects namespaces.
    pub fn has_affinity_across_namespaces(&self) -> bool {
        let affinity = self.affinity_mentioning("namespace");
        let lists = ["podAffinity", "podAntiAffinity"].into_iter().flat_map(|kind| affinity[kind].fields());
        lists.flat_map(|(_, terms)| terms.items()).any(|term| {
            let term = term.get("podAffinityTerm").unwrap_or(term);
            !term["namespaces"].is_blank() || !term["namespaceSelector"].is_null()
        })
    }

    /// The pod's affinity, or null if it lacks `text` and so is not worth parsing.
    fn affinity_mentioning(&self, text: &str) -> Value {
        let affinity = self.spec.affinity.filter(|affinity| affinity.get().contains(text));
        affinity.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }
}

/// One of the pod's own volumes. Its source stays JSON text, since few injections need it.
pub struct Volume<'a> {
    pub name: Text<'a>,
    pub json: &'a RawValue,
}

impl<'de: 'a, 'a> Deserialize<'de> for Volume<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Named<'a> {
            #[serde(borrow, default)]
            name: Text<'a>,
        }
        let json = <&RawValue>::deserialize(deserializer)?;
        let Named { name } = serde_json::from_str(json.get()).map_err(serde::de::Error::custom)?;
        Ok(Self { name, json })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::pod;

    #[test]
    fn the_platform_is_read_from_the_os_the_selector_and_the_affinity() {
        let affinity = |terms: &[&str]| {
            let terms: Vec<String> = terms.iter().map(|rule| format!("{{matchExpressions: [{{{rule}}}]}}")).collect();
            let required =
                format!("requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{}]}}", terms.join(","));
            format!("affinity: {{nodeAffinity: {{{required}}}}}")
        };
        let arm = "key: kubernetes.io/arch, operator: In, values: [arm64]";
        for (spec, is_for_windows, avoids_amd64) in [
            ("", false, false),
            ("os: {name: windows}", true, false),
            ("nodeSelector: {beta.kubernetes.io/os: windows}", true, false),
            ("nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: arm64}", false, true),
            (&affinity(&["key: kubernetes.io/os, operator: NotIn, values: [linux]"]), true, false),
            (&affinity(&[arm]), false, true),
            (&affinity(&[arm, "key: zone, operator: In, values: [a]"]), false, false),
        ] {
            let text = pod("", spec).to_string();
            let json = serde_json::from_str(&text).unwrap();
            let pod = Pod::read(&json).unwrap();
            assert_eq!((pod.is_for_windows(), pod.avoids_amd64()), (is_for_windows, avoids_amd64), "{spec}");
        }
    }
}

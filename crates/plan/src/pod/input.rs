//! The fields of a pod that injection reads, borrowed from its JSON. Nothing here is ever written back.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

use binnacle_api::json::Lenient;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::container::Container;

/// A pod of which only the metadata has been read, which is all that most pods need.
#[derive(Debug, Deserialize)]
pub struct PodJson<'a> {
    #[serde(borrow, default)]
    pub metadata: Metadata<'a>,
    #[serde(borrow)]
    spec: &'a RawValue,
}

#[derive(Debug, Default, Deserialize)]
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

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
}

impl Metadata<'_> {
    /// The Deployment above this pod's ReplicaSet, going by that one's name.
    pub fn deployment_of<'o>(&self, owner: &'o Owner) -> Option<&'o str> {
        let hash = self.labels.get("pod-template-hash").filter(|_| owner.kind == "ReplicaSet")?;
        owner.name.strip_suffix(hash)?.strip_suffix('-')
    }
}

pub struct Pod<'a> {
    pub metadata: &'a Metadata<'a>,
    pub spec: Spec<'a>,
    /// The size of its spec, labels and annotations.
    pub bytes: usize,
}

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
    pub fn read(json: &'a PodJson<'a>) -> serde_json::Result<Self> {
        let PodJson { metadata, spec } = json;
        let pairs = metadata.labels.iter().chain(metadata.annotations.iter());
        let bytes = spec.get().len() + pairs.map(|(key, value)| key.len() + value.len()).sum::<usize>();
        Ok(Self { metadata, spec: serde_json::from_str(spec.get())?, bytes })
    }

    pub fn all_containers(&self) -> impl Iterator<Item = &Container<'a>> + Clone {
        self.spec.init_containers.iter().chain(&self.spec.containers).map(Rc::as_ref)
    }

    /// Whether the pod is meant to end, which a container that runs for ever would prevent.
    pub fn runs_to_completion(&self) -> bool {
        matches!(&*self.spec.restart_policy, "Never" | "OnFailure")
    }

    pub fn is_for_windows(&self) -> bool {
        let spec = &self.spec;
        spec.os["name"] == "windows"
            || spec.security_context["windowsOptions"]["hostProcess"] == true
            || self.all_containers().any(|each| each.security_context["windowsOptions"]["hostProcess"] == true)
            || spec.node_selector.get("node.kubernetes.io/windows-build").is_some()
            || self.avoids_nodes("kubernetes.io/os", "linux")
    }

    /// Whether the pod cannot be scheduled on an x86-64 node.
    pub fn avoids_amd64(&self) -> bool {
        self.avoids_nodes("kubernetes.io/arch", "amd64")
    }

    /// Whether its selector or affinity rules out all nodes with this value of a label, or of the label's beta form.
    fn avoids_nodes(&self, label: &str, value: &str) -> bool {
        let is_label = |key: &str| key.strip_prefix("beta.").unwrap_or(key) == label;
        let rules_out = |term: &Value| {
            term["matchExpressions"].items().iter().filter(|rule| is_label(rule["key"].text())).any(|rule| {
                let is_listed = rule["values"].texts().any(|each| each == value);
                rule["operator"] == if is_listed { "NotIn" } else { "In" }
            })
        };
        let affinity = self.affinity_mentioning(label);
        let terms =
            affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"].items();
        self.spec.node_selector.iter().any(|(key, selected)| is_label(key) && selected != value)
            || !terms.is_empty() && terms.iter().all(rules_out)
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

/// Reads null as the default, as Kubernetes does.
pub fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// A string that is borrowed unless it has escapes. Null reads as empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(transparent)]
pub struct Text<'a>(Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Text<'_> {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Text<'_> {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);
        Ok(Option::<Borrowed<'de>>::deserialize(deserializer)?.map(|text| Self(text.0)).unwrap_or_default())
    }
}

/// Labels or annotations. A list is faster than a map at the sizes that pods have.
#[derive(Debug, Default)]
pub struct Pairs<'a>(Vec<(Text<'a>, Text<'a>)>);

impl Pairs<'_> {
    /// An empty value counts as none.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|(each, _)| *each == key).map(|(_, value)| value).filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Pairs<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;
        impl<'de> Visitor<'de> for Entries {
            type Value = Pairs<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map of strings")
            }

            fn visit_unit<E>(self) -> Result<Self::Value, E> {
                Ok(Pairs::default())
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut pairs = Vec::new();
                while let Some(key) = map.next_key::<Key<'de>>()? {
                    pairs.push((Text(key.0), map.next_value()?));
                }
                Ok(Pairs(pairs))
            }
        }
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
        deserializer.deserialize_any(Entries)
    }
}

//! The fields of a pod that injection reads, borrowed from its JSON. Nothing here is ever written back.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::container::Container;
use crate::json::Lenient;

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
        Ok(Self { metadata: &json.metadata, spec: serde_json::from_str(json.spec.get())? })
    }

    pub fn all_containers(&self) -> impl Iterator<Item = &Container<'a>> + Clone {
        self.spec.init_containers.iter().chain(&self.spec.containers).map(Rc::as_ref)
    }

    /// Whether the pod is meant to end, which a container that runs for ever would prevent.
    pub fn runs_to_completion(&self) -> bool {
        matches!(&*self.spec.restart_policy, "Never" | "OnFailure")
    }

    pub fn is_for_windows(&self) -> bool {
        const OS_LABELS: [&str; 2] = ["kubernetes.io/os", "beta.kubernetes.io/os"];
        let spec = &self.spec;
        let demands_windows = |term: &Value| {
            term["matchExpressions"].items().iter().any(|rule| {
                OS_LABELS.contains(&rule["key"].text())
                    && match rule["operator"].text() {
                        "In" => rule["values"].texts().all(|os| os == "windows"),
                        "NotIn" => rule["values"].texts().any(|os| os == "linux"),
                        _ => false,
                    }
            })
        };
        let affinity = spec.affinity.filter(|affinity| affinity.get().contains("io/os"));
        let affinity: Value = affinity.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
        let terms =
            affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"].items();
        spec.os["name"] == "windows"
            || spec.security_context["windowsOptions"]["hostProcess"] == true
            || self.all_containers().any(|each| each.security_context["windowsOptions"]["hostProcess"] == true)
            || OS_LABELS.iter().any(|label| spec.node_selector.get(label) == Some("windows"))
            || spec.node_selector.get("node.kubernetes.io/windows-build").is_some()
            || !terms.is_empty() && terms.iter().all(demands_windows)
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Text<'a>(Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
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

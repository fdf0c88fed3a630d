//! A container of the pod, or one that is being added to it.

use binnacle_api::json::{Lenient, into_map};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::text::{Text, or_default};
use super::variable::Variable;

/// The fields of a container that injection reads or changes.
///
/// Those without a comment have the meaning that Kubernetes gives them, and are empty if absent.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container<'a> {
    #[serde(borrow)]
    pub name: Text<'a>,
    #[serde(borrow)]
    pub image: Text<'a>,
    #[serde(borrow)]
    pub image_pull_policy: Text<'a>,
    #[serde(borrow)]
    pub restart_policy: Text<'a>,
    /// The command of one of the pod's own containers. An added container has it in `added`.
    #[serde(borrow, deserialize_with = "or_default")]
    pub command: Vec<Text<'a>>,
    /// The arguments of one of the pod's own containers. An added container has them in `added`.
    #[serde(borrow, deserialize_with = "or_default")]
    pub args: Vec<Text<'a>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub env: Vec<Variable<'a>>,
    pub env_from: Value,
    #[serde(deserialize_with = "or_default")]
    pub volume_mounts: Vec<Value>,
    /// The block devices of one of the pod's own containers. An added container has them in `added`.
    pub volume_devices: Value,
    pub ports: Value,
    pub resources: Value,
    pub security_context: Value,
    /// The other fields of a container that injection adds, or `None` for one of the pod's own.
    #[serde(skip)]
    pub added: Option<Map<String, Value>>,
    /// The keys of resource attributes that the user sets in a ConfigMap, where only the kubelet reads them.
    #[serde(skip)]
    pub indirect_attributes: Vec<String>,
    /// Set once the container has the preload library.
    #[serde(skip)]
    pub preloaded: Option<Preloaded<'a>>,
}

/// What the next language needs to know of a container that has the preload library.
#[derive(Clone, Debug)]
pub struct Preloaded<'a> {
    /// The container's `env` with our variables under their plain names, and without the library's own.
    pub plain_env: Vec<Variable<'a>>,
    /// The container's agents, each as `language=folder`.
    pub agents: Vec<String>,
}

impl Container<'_> {
    /// Makes a container to add.
    pub fn from_json(json: Value) -> Self {
        let mut fields = into_map(json);
        let mut take = |key: &str| fields.shift_remove(key).unwrap_or_default();
        let mut text = |key: &str| Text::from(take(key).text().to_owned());
        let (name, image) = (text("name"), text("image"));
        let (image_pull_policy, restart_policy) = (text("imagePullPolicy"), text("restartPolicy"));
        Self {
            name,
            image,
            image_pull_policy,
            restart_policy,
            command: Vec::new(),
            args: Vec::new(),
            env: take("env").items().iter().map(Variable::from_json).collect(),
            env_from: take("envFrom"),
            volume_mounts: if let Value::Array(mounts) = take("volumeMounts") { mounts } else { Vec::new() },
            volume_devices: Value::Null,
            ports: take("ports"),
            resources: take("resources"),
            security_context: take("securityContext"),
            added: Some(fields),
            indirect_attributes: Vec::new(),
            preloaded: None,
        }
    }

    /// Whether injection adds this container to the pod.
    pub fn is_added(&self) -> bool {
        self.added.is_some()
    }

    /// Whether `env` has an entry of this name, even an empty one.
    pub fn has_variable(&self, name: &str) -> bool {
        self.env.iter().any(|variable| variable.name == name)
    }

    /// Whether this is an init container that keeps running.
    pub fn is_native_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }

    /// An added container as JSON, without its variables, which are most of it.
    pub fn to_json_without_env(&self) -> serde_json::Result<Value> {
        self.write(serde_json::value::Serializer, &[])
    }

    fn write<S: Serializer>(&self, serializer: S, env: &[Variable<'_>]) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let texts = [
            ("name", &self.name),
            ("image", &self.image),
            ("imagePullPolicy", &self.image_pull_policy),
            ("restartPolicy", &self.restart_policy),
        ];
        for (key, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
            map.serialize_entry(key, text)?;
        }
        for (key, value) in self.added.iter().flatten() {
            map.serialize_entry(key, value)?;
        }
        if !env.is_empty() {
            map.serialize_entry("env", env)?;
        }
        let values = [
            ("envFrom", &self.env_from),
            ("ports", &self.ports),
            ("resources", &self.resources),
            ("securityContext", &self.security_context),
        ];
        for (key, value) in values.into_iter().filter(|(_, value)| !value.is_blank()) {
            map.serialize_entry(key, value)?;
        }
        if !self.volume_mounts.is_empty() {
            map.serialize_entry("volumeMounts", &self.volume_mounts)?;
        }
        map.end()
    }
}

/// Writes a container that injection adds. It does not suit the pod's own, which have fields that were not read.
impl Serialize for Container<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.write(serializer, &self.env)
    }
}

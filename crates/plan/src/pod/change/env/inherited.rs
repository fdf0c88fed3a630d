//! What is known of the variables that a container inherits through `envFrom`.

use std::collections::HashSet;
use std::sync::Arc;

use binnacle_api::json::Lenient;
use binnacle_api::{NoteCode, keys};

use crate::pod::facts::{ConfigMap, ConfigMapValue};
use crate::pod::gather::Context;
use crate::pod::model::{Container, Note, Refusal};

/// The sources of one container's `envFrom`.
#[derive(Default)]
pub struct Inherited<'a> {
    config_maps: Vec<ConfigMapSource>,
    /// The names of the ConfigMaps that were not found.
    missing_config_maps: Vec<String>,
    secrets: Vec<SecretSource>,
    /// The variables that those Secrets hold, by the word of the pod's annotation.
    declared: HashSet<&'a str>,
}

struct ConfigMapSource {
    name: String,
    prefix: String,
    keys: Arc<ConfigMap>,
}

struct SecretSource {
    name: String,
    prefix: String,
}

/// The key of a ConfigMap that gives a variable.
pub struct InheritedKey<'k> {
    /// The ConfigMap's name.
    pub config_map: &'k str,
    /// The key, which is the variable's name without the source's prefix.
    pub key: &'k str,
    /// What is known of its value.
    pub value: &'k ConfigMapValue,
}

impl<'a> Inherited<'a> {
    /// Looks up the ConfigMaps of a container's `envFrom`.
    pub fn of(context: &Context<'a>, container: &Container<'_>) -> Result<Self, Refusal> {
        let mut inherited = Self::default();
        let mut failure = None;
        for source in container.env_from.items() {
            let prefix = source["prefix"].text().to_owned();
            if let Some(name) = source["secretRef"]["name"].as_str() {
                inherited.secrets.push(SecretSource { name: name.into(), prefix });
            } else if let Some(name) = source["configMapRef"]["name"].as_str() {
                // Asking for all before failing lets the caller fetch them at once.
                match context.facts.config_map(name) {
                    Ok(Some(keys)) => inherited.config_maps.push(ConfigMapSource { name: name.into(), prefix, keys }),
                    Ok(None) => inherited.missing_config_maps.push(name.into()),
                    Err(refusal) => failure = Some(refusal),
                }
            }
        }
        if let Some(refusal) = failure {
            return Err(refusal);
        }
        // Each entry is `NAME`, or `container/NAME` for one container alone.
        let entries = context.pod.metadata.annotations.get(keys::SECRET_ENV).unwrap_or_default();
        for entry in entries.split(',').map(str::trim) {
            let name = match entry.split_once('/') {
                Some((only, name)) if container.name == only => name,
                Some(_) => continue,
                None => entry,
            };
            if inherited.secrets.iter().any(|secret| name.starts_with(&secret.prefix)) {
                inherited.declared.insert(name);
            }
        }
        Ok(inherited)
    }

    /// The key that gives a variable. Of several sources the last wins.
    pub fn config_map_key<'k>(&'k self, variable: &'k str) -> Option<InheritedKey<'k>> {
        self.config_maps.iter().rev().find_map(|source| {
            let key = variable.strip_prefix(source.prefix.as_str())?;
            Some(InheritedKey { config_map: &source.name, key, value: source.keys.data.get(key)? })
        })
    }

    /// Whether the pod declares that one of the Secrets holds this variable.
    pub fn is_in_secret(&self, variable: &str) -> bool {
        self.declared.contains(variable)
    }

    /// Whether the container is known to inherit this variable, even with an empty value.
    pub fn has(&self, variable: &str) -> bool {
        self.is_in_secret(variable) || self.config_map_key(variable).is_some()
    }

    /// Whether the container is known to inherit this variable, and it is not known to be empty.
    pub fn has_value(&self, variable: &str) -> bool {
        self.is_in_secret(variable) || self.config_map_key(variable).is_some_and(|key| !key.value.is_empty)
    }

    /// Whether any source has keys that are not known.
    pub fn has_unread_sources(&self) -> bool {
        !self.secrets.is_empty() || !self.missing_config_maps.is_empty()
    }

    /// A note for each unread source whose values the `added` variables may shadow.
    pub fn shadowing_notes(&self, added: &[String]) -> Vec<Note> {
        let mut notes = Vec::new();
        if added.is_empty() {
            return notes;
        }
        for SecretSource { name, prefix } in &self.secrets {
            let shadowed: Vec<&str> =
                added.iter().map(String::as_str).filter(|each| each.starts_with(prefix)).collect();
            if !shadowed.is_empty() {
                let message = format!(
                    "Secret {name} is not read; if it holds {}, that value is shadowed unless {} names it",
                    shadowed.join(", "),
                    keys::SECRET_ENV
                );
                notes.push(Note::new(NoteCode::SecretMayShadow, message));
            }
        }
        for name in &self.missing_config_maps {
            let message =
                format!("ConfigMap {name} was not found; if it holds {}, that value is shadowed", added.join(", "));
            notes.push(Note::new(NoteCode::ConfigMapNotSeen, message));
        }
        notes
    }
}

//! Edits to a container's environment in which the user's own values win, wherever they come from.

mod merge;
mod order;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use binnacle_api::json::Lenient;
use binnacle_api::{NoteCode, Reason, keys};
use serde_json::{Value, json};

pub use self::merge::Merge;
pub use self::order::order;
use super::container::Container;
use super::facts::{ConfigMap, ConfigMapValue};
use super::input::Text;
use super::report::{Note, Refusal, refuse};
use super::variable::{Source, Variable};
use super::{Context, guard, validity};

/// Linux's limit for one `NAME=value` with its closing NUL.
const VARIABLE_BYTES: usize = 128 << 10;
/// A `valueFrom` moves to a variable of this prefix, so that its value can be joined with ours.
const HOLDER_PREFIX: &str = "BINNACLE_ORIGINAL_";

/// A container's variables, with what is known of those that it inherits through `envFrom`.
pub struct Env<'e, 'a> {
    context: &'e Context<'a>,
    container: &'e mut Container<'a>,
    config_maps: Vec<InheritedConfigMap>,
    /// What the pod declares that this container's `envFrom` Secrets hold.
    declared: HashSet<&'a str>,
    secrets: Vec<(String, String)>,
    unseen: Vec<String>,
    /// The variables that we set without knowing whether an unread source has them.
    overridden: Vec<String>,
    notes: Vec<Note>,
}

/// One ConfigMap of `envFrom`.
struct InheritedConfigMap {
    name: String,
    prefix: String,
    keys: Arc<ConfigMap>,
}

impl<'e, 'a> Env<'e, 'a> {
    pub fn of(context: &'e Context<'a>, container: &'e mut Container<'a>) -> Result<Self, Refusal> {
        let (mut config_maps, mut secrets, mut unseen, mut failure) = (Vec::new(), Vec::new(), Vec::new(), None);
        for source in container.env_from.items() {
            let prefix = source["prefix"].text().to_owned();
            if let Some(name) = source["secretRef"]["name"].as_str() {
                secrets.push((prefix, name.to_owned()));
            } else if let Some(name) = source["configMapRef"]["name"].as_str() {
                // Asking for all before failing lets the caller fetch them at once.
                match context.facts.config_map(name) {
                    Ok(Some(keys)) => config_maps.push(InheritedConfigMap { name: name.into(), prefix, keys }),
                    Ok(None) => unseen.push(name.to_owned()),
                    Err(refusal) => failure = Some(refusal),
                }
            }
        }
        let entries = context.pod.metadata.annotations.get(keys::SECRET_ENV).unwrap_or_default().split(',');
        let declared = entries.map(str::trim).filter_map(|entry| match entry.split_once('/') {
            Some((only, name)) => (container.name == only).then_some(name),
            None => Some(entry),
        });
        let declared = declared.filter(|name| secrets.iter().any(|(prefix, _)| name.starts_with(prefix))).collect();
        let (overridden, notes) = (Vec::new(), Vec::new());
        failure.map_or(Ok(Self { context, container, config_maps, declared, secrets, unseen, overridden, notes }), Err)
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.container.env.iter().rposition(|variable| variable.name == name)
    }

    /// The `envFrom` ConfigMap that gives a variable: its name, the key, and what is known of the value.
    fn inherited<'n>(&self, name: &'n str) -> Option<(&str, &'n str, &ConfigMapValue)> {
        self.config_maps.iter().rev().find_map(|source| {
            let key = name.strip_prefix(source.prefix.as_str())?;
            Some((source.name.as_str(), key, source.keys.data.get(key)?))
        })
    }

    fn inherits_value(&self, name: &str) -> bool {
        self.declared.contains(name) || self.inherited(name).is_some_and(|(.., value)| !value.is_empty)
    }

    /// Whether an entry of `env` is known to give the empty string.
    fn is_empty(&self, variable: &Variable<'_>) -> bool {
        if let Some(text) = variable.value() {
            return text.trim().is_empty();
        }
        let Some(reference) = variable.value_from().and_then(|from| from.get("configMapKeyRef")) else { return false };
        // A ConfigMap that cannot be read is taken to have a value, which leaves the entry as it is.
        let Ok(Some(config_map)) = self.context.facts.config_map(reference["name"].text()) else { return false };
        config_map.data.get(reference["key"].text()).is_some_and(|value| value.is_empty)
    }

    /// Whether the variable has a value. OpenTelemetry's specification reads an empty one as unset.
    pub fn is_set(&self, name: &str) -> bool {
        match self.position(name) {
            Some(index) => !self.is_empty(&self.container.env[index]),
            None => self.inherits_value(name),
        }
    }

    /// Whether the pod itself gives the variable a value, and not an injection.
    pub fn is_set_by_pod(&self, name: &str) -> bool {
        self.is_set(name) && self.position(name).is_none_or(|index| self.container.env[index].is_own())
    }

    /// The value, if it is written out in the pod and not empty.
    pub fn literal(&self, name: &str) -> Option<&str> {
        self.container.env[self.position(name)?].value().filter(|text| !text.trim().is_empty())
    }

    /// How another container could get the same value, if the variable is set and that is known.
    pub fn source(&self, name: &str) -> Option<Source<'a>> {
        if !self.is_set(name) {
            return None;
        }
        if let Some(index) = self.position(name) {
            return Some(self.container.env[index].source.clone());
        }
        let (config_map, key, _) = self.inherited(name)?;
        Some(Source::From(json!({"configMapKeyRef": {"name": config_map, "key": key, "optional": true}}).into()))
    }

    /// Whether the value comes from a place that admission cannot read.
    pub fn is_opaque(&self, name: &str) -> bool {
        match self.position(name).map(|index| &self.container.env[index]) {
            Some(variable) => {
                variable.value().is_none() && variable.value_from().is_none_or(|from| from["configMapKeyRef"].is_null())
            }
            None => self.declared.contains(name),
        }
    }

    /// The attribute names in a value that comes from a ConfigMap, now or before an earlier merge.
    pub fn indirect_attributes(&mut self, name: &str) -> Result<Vec<String>, Refusal> {
        let found = match self.position(name).map(|index| &self.container.env[index]) {
            None => self.inherited(name).map(|(.., value)| value.attributes.clone()),
            Some(variable) => match variable.value_from().and_then(|from| from.get("configMapKeyRef")) {
                Some(key) => {
                    let config_map = self.context.facts.config_map(key["name"].text())?;
                    config_map.and_then(|map| Some(map.data.get(key["key"].text())?.attributes.clone()))
                }
                None => None,
            },
        };
        self.container.indirect_attributes.extend(found.into_iter().flatten());
        Ok(self.container.indirect_attributes.clone())
    }

    /// Adds a variable at the end.
    fn append(&mut self, variable: Variable<'a>) {
        if !self.secrets.is_empty() || !self.unseen.is_empty() {
            self.overridden.push(variable.name.to_string());
        }
        self.container.env.push(variable);
    }

    /// Sets a variable unless the user does. It takes the place of an empty entry, or else goes at the end.
    pub fn default(&mut self, variable: Variable<'a>) {
        if self.is_set(&variable.name) {
            return;
        }
        match self.position(&variable.name) {
            Some(index) => self.container.env[index] = variable,
            None => self.append(variable),
        }
    }

    /// Sets a variable at the start, where the user's own values can refer to it, unless the user has it.
    pub fn default_in_front(&mut self, variable: Variable<'a>) {
        if self.position(&variable.name).is_some() {
            self.default(variable);
        } else if !self.inherits_value(&variable.name) {
            self.container.env.insert(0, variable);
        }
    }

    /// Adds one of the variables that our own values refer to.
    pub fn require(&mut self, variable: Variable<'a>) {
        if self.position(&variable.name).is_none() {
            self.container.env.push(variable);
        }
    }

    /// Adds an Instrumentation's variables, each unless the user sets it.
    pub fn defaults<V: std::ops::Deref<Target = Value>>(&mut self, variables: &[V]) -> Result<(), Refusal> {
        if variables.is_empty() {
            return Ok(());
        }
        // Both lists can have thousands of entries, so neither is searched.
        let names = self.container.env.iter().map(|variable| variable.name.clone());
        let mut positions: HashMap<Text<'a>, usize> = names.zip(0..).collect();
        for json in variables {
            let name = json["name"].text();
            let position = positions.get(name).copied();
            // To programs other than the SDK, an empty value can mean something, as in `HTTP_PROXY=""`.
            let is_taken = match (position, name.starts_with("OTEL_")) {
                (Some(index), true) => !self.is_empty(&self.container.env[index]),
                (Some(_), false) => true,
                (None, true) => self.inherits_value(name),
                (None, false) => self.declared.contains(name) || self.inherited(name).is_some(),
            };
            if is_taken {
                continue;
            }
            validity::check_variable(json, self.context.settings.kube_version)?;
            self.notes.extend(guard::check_value_from(self.context, &json["valueFrom"])?);
            let variable = Variable::from_json(json);
            match position {
                Some(index) => self.container.env[index] = variable,
                None => {
                    positions.insert(variable.name.clone(), self.container.env.len());
                    self.append(variable);
                }
            }
        }
        Ok(())
    }

    /// Joins our items with the user's value without copying a value that lives elsewhere.
    pub fn merge(&mut self, name: &'static str, merge: &Merge<'_>) {
        if !self.is_set(name) {
            return self.default(Variable::text(name, merge.alone()));
        }
        let reference = format!("$({name})");
        let Some(index) = self.position(name) else {
            return self.container.env.push(Variable::text(name, merge.around(&reference)));
        };
        let is_inherited = self.inherits_value(name);
        let env = &mut self.container.env;
        let source = env[index].source.clone();
        if let Source::Text(own) = &source {
            let joined = merge.around(own);
            if joined != **own {
                env[index].set(joined);
            }
            return;
        }
        let mut holder = format!("{HOLDER_PREFIX}{name}");
        while env.iter().any(|variable| variable.name == holder.as_str()) {
            holder.push('_');
        }
        let optional =
            env[index].value_from().is_some_and(|from| from.fields().any(|(_, key)| key["optional"] == true));
        let has_earlier = is_inherited || env[..index].iter().any(|variable| variable.name == name);
        // The kubelet skips an optional entry that is absent, which would leave our reference literal. An entry of the
        // same name before it is the only way to give it a fallback.
        let fallback = if has_earlier { reference } else { merge.neutral.into() };
        let fallback = optional.then(|| Variable::text(holder.clone(), fallback));
        env[index].set(merge.around(&format!("$({holder})")));
        env.splice(index..index, fallback.into_iter().chain([Variable::new(holder, source)]));
    }

    /// Adds to the notes that [`Self::finish`] gives.
    pub fn note(&mut self, note: Note) {
        self.notes.push(note);
    }

    /// Moves a variable to the end, where all its references resolve.
    pub fn move_last(&mut self, name: &str) {
        if let Some(index) = self.position(name) {
            let mut variable = self.container.env.remove(index);
            variable.keeps_references = false;
            self.container.env.push(variable);
        }
    }

    /// Orders the variables so that references resolve, and says what could not be known.
    pub fn finish(mut self, original: &[Variable<'a>]) -> Result<Vec<Note>, Refusal> {
        check_sizes(self.container)?;
        order(&mut self.container.env, original);
        for (prefix, secret) in &self.secrets {
            let names: Vec<&str> =
                self.overridden.iter().map(String::as_str).filter(|name| name.starts_with(prefix)).collect();
            if !names.is_empty() {
                let message = format!(
                    "Secret {secret} is not read; if it holds {}, that value is shadowed unless {} names it",
                    names.join(", "),
                    keys::SECRET_ENV
                );
                self.notes.push(Note::new(NoteCode::SecretMayShadow, message));
            }
        }
        for name in self.unseen.iter().filter(|_| !self.overridden.is_empty()) {
            let message = format!(
                "ConfigMap {name} was not found; if it holds {}, that value is shadowed",
                self.overridden.join(", ")
            );
            self.notes.push(Note::new(NoteCode::ConfigMapNotSeen, message));
        }
        Ok(self.notes)
    }
}

/// A process with a larger variable cannot be started.
pub fn check_sizes(container: &Container<'_>) -> Result<(), Refusal> {
    for variable in container.env.iter().filter(|variable| !variable.is_untouched()) {
        let value = variable.value().unwrap_or_default();
        let written = variable.name.len() + value.len() + 2;
        let bytes = if written > VARIABLE_BYTES { written - value.matches("$$").count() } else { written };
        if bytes > VARIABLE_BYTES {
            let message =
                format!("{} would take {bytes} bytes; Linux allows {VARIABLE_BYTES} for one variable", variable.name);
            return refuse(Reason::VariableTooLarge, message);
        }
    }
    Ok(())
}

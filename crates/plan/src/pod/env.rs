//! Edits to a container's environment in which the user's own values win, wherever they come from.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_api::{NoteCode, Reason, keys};
use serde_json::Value;

use super::container::Container;
use super::facts::ConfigMap;
use super::report::{Note, Refusal, refuse};
use super::variable::{Source, Variable};
use super::{Context, guard, validity};
use crate::json::Lenient;

/// Linux's limit for one `NAME=value` with its closing NUL.
const VARIABLE_BYTES: usize = 128 << 10;
/// A `valueFrom` moves to a variable of this prefix, so that its value can be joined with ours.
const HOLDER_PREFIX: &str = "BINNACLE_ORIGINAL_";

/// How our text joins the user's value of a variable.
pub struct Merge<'m> {
    pub before: &'m str,
    pub after: &'m str,
    /// The value when the user has none.
    pub alone: &'m str,
    /// Stands in for an optional value that turns out to be absent. An empty item in a path would mean `.`.
    pub neutral: &'m str,
}

pub struct Env<'e, 'a> {
    context: &'e Context<'a>,
    container: &'e mut Container<'a>,
    /// The `envFrom` ConfigMaps, each with its prefix.
    config_maps: Vec<(String, Arc<ConfigMap>)>,
    /// What the pod declares that this container's `envFrom` Secrets hold.
    declared: Vec<&'a str>,
    secrets: Vec<(String, String)>,
    unseen: Vec<String>,
    /// The variables that we set without knowing whether an unread source has them.
    overridden: Vec<String>,
    notes: Vec<Note>,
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
                    Ok(Some(config_map)) => config_maps.push((prefix, config_map)),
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

    fn inherited_attributes(&self, name: &str) -> Option<&[String]> {
        let in_config_map = |(prefix, map): &'_ (String, Arc<ConfigMap>)| {
            map.data.contains_key(name.strip_prefix(prefix.as_str()).unwrap_or(""))
        };
        let (prefix, map) = self.config_maps.iter().rfind(|source| in_config_map(source))?;
        map.data.get(&name[prefix.len()..]).map(Vec::as_slice)
    }

    fn is_inherited(&self, name: &str) -> bool {
        self.declared.contains(&name) || self.inherited_attributes(name).is_some()
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.position(name).is_some() || self.is_inherited(name)
    }

    /// The value, if it is written out in the pod.
    pub fn literal(&self, name: &str) -> Option<&str> {
        self.container.env[self.position(name)?].value()
    }

    /// Whether the value comes from a place that admission cannot read.
    pub fn is_opaque(&self, name: &str) -> bool {
        match self.position(name).map(|index| &self.container.env[index]) {
            Some(variable) => {
                variable.value().is_none() && variable.value_from().is_none_or(|from| from["configMapKeyRef"].is_null())
            }
            None => self.declared.contains(&name),
        }
    }

    /// The attribute names in a value that comes from a ConfigMap, now or before an earlier merge.
    pub fn indirect_attributes(&mut self, name: &str) -> Result<Vec<String>, Refusal> {
        let found = match self.position(name).map(|index| &self.container.env[index]) {
            None => self.inherited_attributes(name).map(<[String]>::to_vec),
            Some(variable) => match variable.value_from().and_then(|from| from.get("configMapKeyRef")) {
                Some(key) => {
                    let config_map = self.context.facts.config_map(key["name"].text())?;
                    config_map.and_then(|map| map.data.get(key["key"].text()).cloned())
                }
                None => None,
            },
        };
        self.container.indirect_attributes.extend(found.into_iter().flatten());
        Ok(self.container.indirect_attributes.clone())
    }

    fn insert(&mut self, index: usize, variable: Variable<'a>) {
        if !self.secrets.is_empty() || !self.unseen.is_empty() {
            self.overridden.push(variable.name.to_string());
        }
        self.container.env.insert(index, variable);
    }

    /// Adds a variable at the end unless the user sets it.
    pub fn default(&mut self, variable: Variable<'a>) {
        if !self.is_set(&variable.name) {
            self.insert(self.container.env.len(), variable);
        }
    }

    pub fn default_in_front(&mut self, variable: Variable<'a>) {
        if !self.is_set(&variable.name) {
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
        for json in variables {
            if !self.is_set(json["name"].text()) {
                validity::check_variable(json, self.context.settings.kube_version)?;
                self.notes.extend(guard::check_value_from(self.context, &json["valueFrom"])?);
                self.insert(self.container.env.len(), Variable::from_json(json));
            }
        }
        Ok(())
    }

    /// Joins our text with the user's value without copying a value that lives elsewhere.
    pub fn merge(&mut self, name: &'static str, merge: &Merge<'_>) {
        let joined = |value: &str| format!("{}{value}{}", merge.before, merge.after);
        let inherited = self.is_inherited(name).then(|| format!("$({name})"));
        let Some(index) = self.position(name) else {
            match inherited {
                Some(reference) => self.container.env.push(Variable::text(name, joined(&reference))),
                None => self.insert(self.container.env.len(), Variable::text(name, merge.alone.to_owned())),
            }
            return;
        };
        let env = &mut self.container.env;
        let source = env[index].source.clone();
        if let Source::Text(value) = &source {
            let ours = merge.after.trim_matches([' ', ':']);
            let has_ours = if merge.after.starts_with(' ') {
                value.contains(ours)
            } else {
                value.split(':').any(|item| item == ours)
            };
            if value.is_empty() {
                env[index].set(merge.alone.into());
            } else if ours.is_empty() || !has_ours {
                env[index].set(joined(value));
            }
            return;
        }
        let mut holder = format!("{HOLDER_PREFIX}{name}");
        while env.iter().any(|variable| variable.name == holder.as_str()) {
            holder.push('_');
        }
        let optional =
            env[index].value_from().is_some_and(|from| from.fields().any(|(_, key)| key["optional"] == true));
        let earlier = env[..index].iter().any(|variable| variable.name == name).then(|| format!("$({name})"));
        // The kubelet skips an optional entry that is absent, which would leave our reference literal. An entry of the
        // same name before it is the only way to give it a fallback.
        let fallback = earlier.or(inherited).unwrap_or_else(|| merge.neutral.into());
        let fallback = optional.then(|| Variable::text(holder.clone(), fallback));
        env[index].set(joined(&format!("$({holder})")));
        env.splice(index..index, fallback.into_iter().chain([Variable::new(holder, source)]));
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

/// The kubelet expands `$(VAR)` from earlier entries only. This moves a definition up to just before a reference of
/// ours, or one of the user's that resolved in the `original` order. Nothing else moves.
pub fn order(env: &mut Vec<Variable<'_>>, original: &[Variable<'_>]) {
    if env.iter().all(|variable| variable.references().next().is_none()) {
        return;
    }
    let mut definitions: HashMap<&str, Vec<usize>> = HashMap::with_capacity(env.len());
    for (index, variable) in env.iter().enumerate() {
        definitions.entry(&variable.name).or_default().push(index);
    }
    let first_places: HashMap<&str, usize> =
        original.iter().enumerate().rev().map(|(at, each)| (&*each.name, at)).collect();
    let resolved_before =
        |user: &Variable<'_>, name: &str| match (first_places.get(name), first_places.get(&*user.name)) {
            (Some(defined), Some(used)) => defined < used,
            _ => false,
        };
    let needs = |index: usize| -> Vec<usize> {
        let user = &env[index];
        let names = user
            .references()
            .filter(|name| user.name != *name && (!user.keeps_references || resolved_before(user, name)));
        let nearest_before =
            |places: &Vec<usize>| places[..places.partition_point(|place| *place < index)].last().copied();
        // A reference means the nearest entry before it, or else the last one; entries of one name keep their order.
        let referred = names
            .filter_map(|name| definitions.get(name))
            .filter_map(|places| nearest_before(places).or(places.last().copied()));
        definitions.get(&*user.name).and_then(nearest_before).into_iter().chain(referred).collect()
    };
    let mut visited = vec![false; env.len()];
    let mut sequence = Vec::with_capacity(env.len());
    let mut pending: Vec<(usize, bool)> = (0..env.len()).rev().map(|index| (index, false)).collect();
    while let Some((index, ready)) = pending.pop() {
        if ready {
            sequence.push(index);
        } else if !std::mem::replace(&mut visited[index], true) {
            pending.push((index, true));
            pending.extend(needs(index).into_iter().rev().filter(|need| !visited[*need]).map(|need| (need, false)));
        }
    }
    if !sequence.is_sorted() {
        *env = sequence.into_iter().map(|index| env[index].clone()).collect();
    }
}

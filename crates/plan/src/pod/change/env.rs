//! Edits to a container's environment in which the user's own values win, wherever they come from.

mod inherited;
mod merge;
mod size;

use std::collections::HashMap;
use std::ops::Deref;

use binnacle_api::json::Lenient;
use serde_json::{Value, json};

use self::inherited::{Inherited, InheritedKey};
pub use self::merge::{Merge, Separator};
pub use self::size::check_sizes;
use super::references;
use crate::pod::gather::Context;
use crate::pod::model::{Container, Note, Refusal, Source, Text, Variable, order_variables};
use crate::pod::validity;

/// A `valueFrom` moves to a variable of this prefix, so that its value can be joined with ours.
const HOLDER_PREFIX: &str = "BINNACLE_ORIGINAL_";

/// A container's variables while they are edited. [`Env::finish`] ends the edit.
pub struct Env<'e, 'a> {
    context: &'e Context<'a>,
    container: &'e mut Container<'a>,
    inherited: Inherited<'a>,
    /// The variables that we set without knowing whether an unread source has them.
    may_shadow: Vec<String>,
    notes: Vec<Note>,
}

impl<'e, 'a> Env<'e, 'a> {
    /// Starts an edit. It refuses if a ConfigMap of the container's `envFrom` cannot be read.
    pub fn of(context: &'e Context<'a>, container: &'e mut Container<'a>) -> Result<Self, Refusal> {
        let inherited = Inherited::of(context, container)?;
        Ok(Self { context, container, inherited, may_shadow: Vec::new(), notes: Vec::new() })
    }

    /// The position in `env` of the entry that decides a variable, which is the last of its name.
    fn position(&self, name: &str) -> Option<usize> {
        self.container.env.iter().rposition(|variable| variable.name == name)
    }

    fn entry(&self, name: &str) -> Option<&Variable<'a>> {
        self.position(name).map(|index| &self.container.env[index])
    }

    /// Whether an entry of `env` is known to give the empty string.
    fn is_empty(&self, variable: &Variable<'_>) -> bool {
        if let Some(text) = variable.value() {
            return text.trim().is_empty();
        }
        let Some(reference) = config_map_reference(variable) else { return false };
        // A ConfigMap that cannot be read is taken to have a value, which leaves the entry as it is.
        let Ok(Some(config_map)) = self.context.facts.config_map(reference["name"].text()) else { return false };
        config_map.data.get(reference["key"].text()).is_some_and(|value| value.is_empty)
    }

    /// Whether the variable has a value. OpenTelemetry's specification reads an empty one as unset.
    pub fn is_set(&self, name: &str) -> bool {
        match self.entry(name) {
            Some(variable) => !self.is_empty(variable),
            None => self.inherited.has_value(name),
        }
    }

    /// Whether the pod itself gives the variable a value, and not an injection.
    pub fn is_set_by_pod(&self, name: &str) -> bool {
        self.is_set(name) && self.entry(name).is_none_or(Variable::is_own)
    }

    /// The value, if it is written out in the pod and not empty.
    pub fn literal(&self, name: &str) -> Option<&str> {
        self.entry(name)?.value().filter(|text| !text.trim().is_empty())
    }

    /// How another container could get the same value, if the variable is set and that is known.
    pub fn source(&self, name: &str) -> Option<Source<'a>> {
        if !self.is_set(name) {
            return None;
        }
        if let Some(variable) = self.entry(name) {
            return Some(variable.source.clone());
        }
        let InheritedKey { config_map, key, .. } = self.inherited.config_map_key(name)?;
        Some(Source::From(json!({"configMapKeyRef": {"name": config_map, "key": key, "optional": true}}).into()))
    }

    /// Whether the value comes from a place that admission cannot read.
    pub fn is_opaque(&self, name: &str) -> bool {
        match self.entry(name) {
            Some(variable) => variable.value().is_none() && config_map_reference(variable).is_none_or(Value::is_null),
            None => self.inherited.is_in_secret(name),
        }
    }

    /// The attribute keys in a value that comes from a ConfigMap.
    ///
    /// The container remembers them, because a merge hides the ConfigMap from the next language.
    pub fn indirect_attributes(&mut self, name: &str) -> Result<Vec<String>, Refusal> {
        let found = self.attributes_in_config_map(name)?;
        self.container.indirect_attributes.extend(found);
        Ok(self.container.indirect_attributes.clone())
    }

    fn attributes_in_config_map(&self, name: &str) -> Result<Vec<String>, Refusal> {
        let Some(variable) = self.entry(name) else {
            return Ok(self.inherited.config_map_key(name).map(|key| key.value.attributes.clone()).unwrap_or_default());
        };
        let Some(reference) = config_map_reference(variable) else { return Ok(Vec::new()) };
        let Some(config_map) = self.context.facts.config_map(reference["name"].text())? else { return Ok(Vec::new()) };
        Ok(config_map.data.get(reference["key"].text()).map(|value| value.attributes.clone()).unwrap_or_default())
    }
}

// The methods above only read the variables, and those below edit them.
impl<'a> Env<'_, 'a> {
    /// Adds a variable at the end.
    fn append(&mut self, variable: Variable<'a>) {
        if self.inherited.has_unread_sources() {
            self.may_shadow.push(variable.name.to_string());
        }
        self.container.env.push(variable);
    }

    /// Sets a variable unless the user does. It takes the place of an empty entry, or else goes at the end.
    pub fn set_default(&mut self, variable: Variable<'a>) {
        if self.is_set(&variable.name) {
            return;
        }
        match self.position(&variable.name) {
            Some(index) => self.container.env[index] = variable,
            None => self.append(variable),
        }
    }

    /// Sets a variable at the start, where the user's own values can refer to it, unless the user has it.
    pub fn set_default_in_front(&mut self, variable: Variable<'a>) {
        if self.position(&variable.name).is_some() {
            self.set_default(variable);
        } else if !self.inherited.has_value(&variable.name) {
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
    pub fn set_defaults<V: Deref<Target = Value>>(&mut self, variables: &[V]) -> Result<(), Refusal> {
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
                (None, true) => self.inherited.has_value(name),
                (None, false) => self.inherited.has(name),
            };
            if is_taken {
                continue;
            }
            validity::check_variable(json, self.context.settings.kube_version)?;
            self.notes.extend(references::check_value_from(self.context, &json["valueFrom"])?);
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
            self.set_default(Variable::text(name, merge.alone()));
            return;
        }
        let Some(index) = self.position(name) else {
            // The value is inherited, and an entry of `env` can refer to that.
            self.container.env.push(Variable::text(name, merge.around(&format!("$({name})"))));
            return;
        };
        let variable = &mut self.container.env[index];
        match variable.value() {
            Some(own) => {
                let joined = merge.around(own);
                if joined != own {
                    variable.set(joined);
                }
            }
            None => self.merge_through_holder(name, index, merge),
        }
    }

    /// Moves the `valueFrom` of the entry at `index` to a new variable, and makes the entry refer to that.
    fn merge_through_holder(&mut self, name: &str, index: usize, merge: &Merge<'_>) {
        let env = &mut self.container.env;
        let mut holder = format!("{HOLDER_PREFIX}{name}");
        while env.iter().any(|variable| variable.name == holder.as_str()) {
            holder.push('_');
        }
        let mut holders = Vec::new();
        // The kubelet skips an optional entry that is absent, which would leave our reference literal. An entry of the
        // same name before it is the only way to give it a fallback.
        let is_optional =
            env[index].value_from().is_some_and(|from| from.fields().any(|(_, key)| key["optional"] == true));
        if is_optional {
            let has_earlier = self.inherited.has_value(name) || env[..index].iter().any(|each| each.name == name);
            let fallback = if has_earlier { format!("$({name})") } else { merge.neutral.into() };
            holders.push(Variable::text(holder.clone(), fallback));
        }
        let joined = merge.around(&format!("$({holder})"));
        holders.push(Variable::new(holder, env[index].source.clone()));
        env[index].set(joined);
        env.splice(index..index, holders);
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

    /// Orders the variables so that references resolve, and gives notes on what could not be known.
    ///
    /// `original` is the container's `env` from before the edit.
    pub fn finish(mut self, original: &[Variable<'a>]) -> Result<Vec<Note>, Refusal> {
        check_sizes(self.container)?;
        order_variables(&mut self.container.env, original);
        self.notes.extend(self.inherited.shadowing_notes(&self.may_shadow));
        Ok(self.notes)
    }
}

fn config_map_reference<'v>(variable: &'v Variable<'_>) -> Option<&'v Value> {
    variable.value_from()?.get("configMapKeyRef")
}

#[cfg(test)]
mod tests {
    use binnacle_api::{NoteCode, Reason};

    use crate::pod::facts::Kind;
    use crate::pod::tests::{Admitted, TestCluster, app_pod};

    fn admit(spec: &str, fields: &str) -> Admitted {
        let data = "data: {NODE_OPTIONS: -x, OTEL_SERVICE_NAME: own, OTEL_PROPAGATORS: '', HTTP_PROXY: ''}";
        let cluster = TestCluster::with_instrumentation(spec).with(Kind::ConfigMap, "shop/settings", data);
        cluster.admit(app_pod("inject-nodejs: 'true', binnacle.dev/env-from-secret: 'app/TOKEN, other/MODE'", fields))
    }

    #[test]
    fn the_user_s_value_wins_wherever_it_comes_from() {
        let spec = "propagators: [b3], env: [{name: HTTP_PROXY, value: ours}, {name: TOKEN, value: ours}, {name: MODE, value: ours}]";
        let (config_map, secret) = ("envFrom: [{configMapRef: {name: settings}}]", "envFrom: [{secretRef: {name: s}}]");
        for (fields, name, expected) in [
            ("env: [{name: OTEL_PROPAGATORS, value: own}]", "OTEL_PROPAGATORS", Some("own")),
            ("env: [{name: OTEL_PROPAGATORS, value: ''}]", "OTEL_PROPAGATORS", Some("b3")),
            ("env: [{name: HTTP_PROXY, value: ''}]", "HTTP_PROXY", Some("")),
            (config_map, "OTEL_SERVICE_NAME", None),
            (config_map, "OTEL_PROPAGATORS", Some("b3")),
            (config_map, "HTTP_PROXY", None),
            ("envFrom: [{prefix: X_, configMapRef: {name: settings}}]", "OTEL_SERVICE_NAME", Some("web")),
            (secret, "TOKEN", None),
            (secret, "MODE", Some("ours")),
        ] {
            assert_eq!(admit(spec, fields).variable(name), expected, "{name} with {fields}");
        }
    }

    #[test]
    fn a_merge_refers_to_a_value_that_lives_elsewhere() {
        let from_secret = |optional| {
            format!(
                "env: [{{name: NODE_OPTIONS, valueFrom: {{secretKeyRef: {{name: s, key: k, optional: {optional}}}}}}}]"
            )
        };
        for (fields, start, holders) in [
            ("", "", 0),
            ("env: [{name: NODE_OPTIONS, value: -x}]", "-x", 0),
            ("envFrom: [{configMapRef: {name: settings}}]", "$(NODE_OPTIONS)", 0),
            (&from_secret(false), "$(BINNACLE_ORIGINAL_NODE_OPTIONS)", 1),
            (&from_secret(true), "$(BINNACLE_ORIGINAL_NODE_OPTIONS)", 2),
        ] {
            let admitted = admit("", fields);
            let expected = format!("{start} --require /otel-auto-instrumentation-nodejs/autoinstrumentation.js");
            assert_eq!(admitted.variable("NODE_OPTIONS"), Some(expected.as_str()));
            let env = admitted.container("app")["env"].as_array().unwrap();
            assert_eq!(env.iter().filter(|each| each["name"] == "BINNACLE_ORIGINAL_NODE_OPTIONS").count(), holders);
        }
    }

    #[test]
    fn an_unread_source_gets_a_note_if_it_may_be_shadowed() {
        for (source, code, is_noted) in [
            ("secretRef: {name: s}", NoteCode::SecretMayShadow, true),
            ("prefix: DB_, secretRef: {name: s}", NoteCode::SecretMayShadow, false),
            ("configMapRef: {name: missing}", NoteCode::ConfigMapNotSeen, true),
            ("configMapRef: {name: settings}", NoteCode::ConfigMapNotSeen, false),
        ] {
            assert_eq!(admit("", &format!("envFrom: [{{{source}}}]")).has_note(code), is_noted, "{source}");
        }
    }

    #[test]
    fn a_variable_may_be_as_large_as_linux_allows() {
        let most = (128 << 10) - "A=\0".len();
        for (length, reason) in [(most, Reason::Injected), (most + 1, Reason::VariableTooLarge)] {
            assert_eq!(admit(&format!("env: [{{name: A, value: {}}}]", "x".repeat(length)), "").reason(), reason);
        }
    }
}

//! Expands `${env:NAME}` in the parts of a config that move to the target allocator, which expands nothing itself.

use std::collections::BTreeSet;

use binnacle_api::json::Lenient;
use binnacle_api::resources::Common;
use serde_json::Value;

/// The most that values may add to one config, which must fit in a ConfigMap.
const MOST_EXPANDED: usize = 1 << 20;

/// Expands references with the plain values of a collector's `spec.env`.
pub struct Expander<'a> {
    common: &'a Common,
    /// The variables whose values only a running pod has. References to them are left as they are.
    pub unknown: BTreeSet<String>,
    /// The length of the values that were asked for. Past the bound, references are left as they are.
    expanded: usize,
}

impl<'a> Expander<'a> {
    pub fn new(common: &'a Common) -> Self {
        Self { common, unknown: BTreeSet::new(), expanded: 0 }
    }

    /// Whether the values were too long together to be put in.
    pub fn is_too_large(&self) -> bool {
        self.expanded > MOST_EXPANDED
    }

    /// Expands every string in a value.
    pub fn expand(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.expand(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.expand(field)),
            Value::String(text) if text.contains("${") => {
                let is_one_reference = text.starts_with("${") && text.find('}') == Some(text.len() - 1);
                let expanded = self.expand_text(text);
                // The collector gives such a value its own type, as a `sample_limit` needs.
                *value = match serde_json::from_str::<Value>(&expanded) {
                    Ok(typed) if is_one_reference && (typed.is_boolean() || typed.is_u64()) => typed,
                    _ => expanded.into(),
                };
            }
            _ => {}
        }
    }

    fn expand_text(&mut self, text: &str) -> String {
        let mut out = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            let Some((reference, after)) = after.split_once('}') else { break };
            // `$$` is a literal dollar sign.
            let is_escaped = before.bytes().rev().take_while(|byte| *byte == b'$').count() % 2 == 1;
            let value = if is_escaped { None } else { self.value_of(reference) };
            out.push_str(before);
            out.push_str(&value.unwrap_or_else(|| format!("${{{reference}}}")));
            rest = after;
        }
        out + rest
    }

    fn value_of(&mut self, reference: &str) -> Option<String> {
        let reference = reference.strip_prefix("env:").unwrap_or(reference);
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        // Prometheus writes `${1}` for a group of a regular expression.
        if name.is_empty() || name.starts_with(|first: char| first.is_ascii_digit()) {
            return None;
        }
        let value = match self.common.env.iter().rfind(|variable| variable["name"] == name) {
            Some(variable) if !variable["valueFrom"].is_blank() || variable["value"].text().contains("$(") => None,
            Some(variable) => Some(variable["value"].text()),
            None if self.common.env_from.is_empty() => default,
            None => None,
        };
        if value.is_none() {
            self.unknown.insert(name.into());
        }
        self.expanded = self.expanded.saturating_add(value?.len());
        value.filter(|_| !self.is_too_large()).map(Into::into)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn many_references_to_a_long_value_stop_at_the_bound() {
        let common: Common =
            binnacle_api::json::read(&json!({"env": [{"name": "A", "value": "x".repeat(50_000)}]})).unwrap();
        let (mut expander, mut jobs) = (Expander::new(&common), json!("${A}".repeat(1000)));
        expander.expand(&mut jobs);
        assert!(expander.is_too_large());
        assert!(jobs.text().len() < MOST_EXPANDED + 4000);
    }
}

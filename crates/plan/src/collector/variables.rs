//! References to environment variables in a collector's config, such as `${env:NAME}` and `${NAME:-default}`.
//!
//! [`expand_address`] guesses what an address will be, so it drops what it does not know. [`Expander`] rewrites config
//! for the target allocator, which expands nothing itself, so it leaves what it does not know as it is.

use std::collections::BTreeSet;

use binnacle_api::json::Lenient;
use binnacle_api::resources::Common;
use serde_json::Value;

/// The most that values may add to one config, which must fit in a ConfigMap.
const MAX_EXPANDED_BYTES: usize = 1 << 20;
/// No address is this long, and without a bound a few large values could fill the memory.
const MAX_ADDRESS_BYTES: usize = 4096;

/// A reference to a variable.
struct Reference<'a> {
    name: &'a str,
    default: Option<&'a str>,
}

impl<'a> Reference<'a> {
    /// Reads the text between `${` and `}`.
    fn parse(text: &'a str) -> Self {
        let text = text.strip_prefix("env:").unwrap_or(text);
        match text.split_once(":-") {
            Some((name, default)) => Self { name, default: Some(default) },
            None => Self { name: text, default: None },
        }
    }

    /// The entry of `spec.env` that sets the variable. The last of a name wins, as in a container.
    fn variable<'c>(&self, common: &'c Common) -> Option<&'c Value> {
        common.env.iter().map(|variable| &variable.0).rfind(|variable| variable["name"] == self.name)
    }
}

/// An address with each reference replaced by its value in `spec.env`, or else its default, or else nothing.
pub fn expand_address(common: &Common, address: &str) -> String {
    let mut parts = address.split("${");
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (reference, rest) = part.split_once('}').unwrap_or((part, ""));
        let reference = Reference::parse(reference);
        expanded.push_str(match reference.variable(common) {
            Some(variable) => variable["value"].text(),
            None => reference.default.unwrap_or_default(),
        });
        expanded.push_str(rest);
        if expanded.len() > MAX_ADDRESS_BYTES {
            return String::new();
        }
    }
    expanded
}

/// Expands references with the plain values of a collector's `spec.env`.
pub struct Expander<'a> {
    common: &'a Common,
    /// The variables whose values only a running pod has. References to them are left as they are.
    pub unknown: BTreeSet<String>,
    /// The length of the values that were asked for. Past the bound, references are left as they are.
    expanded_bytes: usize,
}

impl<'a> Expander<'a> {
    /// An expander for the variables of this spec.
    pub fn new(common: &'a Common) -> Self {
        Self { common, unknown: BTreeSet::new(), expanded_bytes: 0 }
    }

    /// Whether the values were too long together to be put in.
    pub fn is_too_large(&self) -> bool {
        self.expanded_bytes > MAX_EXPANDED_BYTES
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
        let reference = Reference::parse(reference);
        // Prometheus writes `${1}` for a group of a regular expression.
        if reference.name.is_empty() || reference.name.starts_with(|first: char| first.is_ascii_digit()) {
            return None;
        }
        let value = match reference.variable(self.common) {
            Some(variable) if !variable["valueFrom"].is_blank() || variable["value"].text().contains("$(") => None,
            Some(variable) => Some(variable["value"].text()),
            None if self.common.env_from.is_empty() => reference.default,
            // One of the `envFrom` sources may set it.
            None => None,
        };
        let Some(value) = value else {
            self.unknown.insert(reference.name.into());
            return None;
        };
        self.expanded_bytes = self.expanded_bytes.saturating_add(value.len());
        if self.is_too_large() { None } else { Some(value.into()) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unknown_value_is_dropped_from_an_address_and_kept_in_a_job() {
        let env = json!([{"name": "N", "value": "1"}, {"name": "N", "value": "7"}, {"name": "IP", "valueFrom": {"fieldRef": {}}}]);
        let common: Common = binnacle_api::json::read(&json!({"env": env})).unwrap();
        for (text, in_address, in_job) in [
            ("a:${env:N}", "a:7", json!("a:7")),
            ("${N}", "7", json!(7)),
            ("${env:OTHER:-b}:1", "b:1", json!("b:1")),
            ("${env:IP}:1", ":1", json!("${env:IP}:1")),
            ("${1}", "", json!("${1}")),
        ] {
            assert_eq!(expand_address(&common, text), in_address);
            let mut job = json!(text);
            Expander::new(&common).expand(&mut job);
            assert_eq!(job, in_job);
        }
    }

    #[test]
    fn many_references_to_a_long_value_stop_at_the_bound() {
        let common: Common =
            binnacle_api::json::read(&json!({"env": [{"name": "A", "value": "x".repeat(50_000)}]})).unwrap();
        let (mut expander, mut jobs) = (Expander::new(&common), json!("${A}".repeat(1000)));
        expander.expand(&mut jobs);
        assert!(expander.is_too_large());
        assert!(jobs.text().len() < MAX_EXPANDED_BYTES + 4000);
    }
}

//! Another operator's command line, and the chart values that mean the same.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::table::{SETTINGS, Shape};
use super::{OperatorFlags, Values, switch};

/// The chart sets these itself, or has a value of its own for them.
#[rustfmt::skip]
const CHARTS_OWN: [&str; 20] = [
    "config-file", "watch-namespace", "operator-namespace", "create-rbac-permissions", "auto-annotation-config",
    "auto-monitor-config", "disable-auto-annotation", "disable-auto-monitor", "enable-webhooks", "enable-leader-election",
    "webhook-port", "cert-dir", "webhook-configuration", "webhook-service", "cert-secret", "health-probe-addr",
    "metrics-addr", "metrics-secure", "metrics-tls-cert-file", "metrics-tls-key-file",
];
/// Names from the CloudWatch agent operator, and from earlier releases, for what the chart sets itself.
const ALIASES: [&str; 3] = ["leader-elect", "metrics-bind-address", "health-probe-bind-address"];

impl OperatorFlags {
    /// Reads arguments as Go's flag packages do. Also gives the names of the flags that binnacle does not know.
    pub fn of_arguments<'a>(arguments: impl Iterator<Item = &'a str>) -> (Self, Vec<&'a str>) {
        let (mut flags, mut unknown) = (BTreeMap::<_, Vec<String>>::new(), Vec::new());
        let mut arguments = arguments.peekable();
        while let Some(argument) = arguments.next() {
            let Some(flag) = argument.strip_prefix('-').map(|flag| flag.trim_start_matches('-')) else { continue };
            let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            match SETTINGS.iter().find(|setting| setting.flag == name) {
                Some(setting) => {
                    let value =
                        value.or_else(|| if setting.shape == Shape::Switch { Some("true") } else { arguments.next() });
                    flags.entry(setting.flag).or_default().extend(value.map(Into::into));
                }
                None if ALIASES.contains(&name) => {}
                None => unknown.push(name),
            }
        }
        (Self(flags), unknown)
    }
}

impl Values {
    /// Sets what no layer gave.
    pub fn fill(&mut self, flag: &str, value: &str, origin: &str) {
        if let Some(setting) = SETTINGS.iter().find(|setting| setting.flag == flag) {
            self.given.entry(setting.flag).or_insert_with(|| (vec![value.into()], origin.into()));
        }
    }

    pub fn forget(&mut self, flag: &str) {
        self.given.remove(flag);
    }

    /// Lets what `stronger` gave win.
    pub fn overlay(&mut self, stronger: Self) {
        self.given.extend(stronger.given);
        self.inline_instrumentation = stronger.inline_instrumentation.or(self.inline_instrumentation.take());
        self.warnings.extend(stronger.warnings);
    }

    pub fn chart_values(&self) -> Result<Value> {
        let settings = self.settings(binnacle_plan::Settings::default())?;
        let mut flags = Map::new();
        for setting in SETTINGS.iter().filter(|setting| !CHARTS_OWN.contains(&setting.flag)) {
            let Some((items, _)) = self.given.get(setting.flag) else { continue };
            let value = match setting.shape {
                Shape::List if setting.flag == "feature-gates" => {
                    let gates = self.gates().filter(|gate| super::is_supported(*gate));
                    gates.map(|(name, on)| format!("{}{name}", if on { "+" } else { "-" })).collect()
                }
                Shape::List => json!(items),
                Shape::Switch => json!(items.last().and_then(|text| switch(text))),
                Shape::Text => json!(items.last()),
            };
            flags.insert(setting.flag.into(), value);
        }
        let mut values = binnacle_api::json::compact(json!({
            "watchNamespaces": settings.scope.watched(),
            "settings": binnacle_api::json::compact(flags.into()),
            "autoMonitor": settings.auto_monitor,
            "autoAnnotation": settings.auto_annotation.filter(|selection| !selection.is_empty()),
            "inlineInstrumentation": settings.inline_instrumentation,
            "rbac": settings.create_rbac.then(|| json!({"collectorRoles": true})),
        }));
        drop_nulls(&mut values);
        Ok(values)
    }
}

fn drop_nulls(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|_, field| !field.is_null());
        fields.values_mut().for_each(drop_nulls);
    }
}

#[cfg(test)]
mod tests {
    use super::super::table::Reach;
    use super::*;

    #[test]
    fn the_charts_schema_has_each_setting_that_the_chart_does_not_set_itself() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/binnacle/values.schema.json");
        let schema: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
        let free = SETTINGS.iter().filter(|each| each.reach != Reach::Unsupported && !CHARTS_OWN.contains(&each.flag));
        let reference = |shape| match shape {
            Shape::Switch => json!({"type": "boolean"}),
            Shape::Text => json!({"type": "string"}),
            Shape::List => json!({"$ref": "#/definitions/strings"}),
        };
        let expected: Value = free.map(|setting| (setting.flag, reference(setting.shape))).collect();
        assert_eq!(schema["properties"]["settings"]["properties"], expected);
    }

    #[test]
    fn a_command_line_becomes_chart_values() {
        let line = "--enable-go-instrumentation --collector-image a:1 -leader-elect --agent-image=b --labels-filter=x \
                    --labels-filter=y --watch-namespace=b,a --feature-gates=-operand.networkpolicy,other --create-rbac-permissions=false";
        let (flags, unknown) = OperatorFlags::of_arguments(line.split_whitespace());
        assert_eq!(unknown, ["agent-image"]);
        let settings = json!({
            "enable-go-instrumentation": true, "collector-image": "a:1", "labels-filter": ["x", "y"],
            "feature-gates": ["-operand.networkpolicy"],
        });
        let values = flags.resolve_with(None, |_| None).unwrap().chart_values().unwrap();
        assert_eq!(values, json!({"watchNamespaces": ["a", "b"], "settings": settings}));
    }
}

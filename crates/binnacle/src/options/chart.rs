//! The Helm chart's values that mean the same as the settings that were given.

use anyhow::Result;
use binnacle_api::json::compact;
use binnacle_plan::Settings;
use serde_json::{Map, Value, json};

use super::definition::{Definition, Setting, Shape, Single, Switch};
use super::values::Values;
use super::{gates, setting};

/// The settings that the chart sets itself, or has a value of its own for. All others go under its `settings`.
const SET_BY_CHART: &[&Definition] = &[
    setting::CONFIG_FILE.0,
    setting::WATCH_NAMESPACE.0,
    setting::OPERATOR_NAMESPACE.0,
    setting::CREATE_RBAC_PERMISSIONS.0,
    setting::AUTO_ANNOTATION_CONFIG.0,
    setting::AUTO_MONITOR_CONFIG.0,
    setting::DISABLE_AUTO_ANNOTATION.0,
    setting::DISABLE_AUTO_MONITOR.0,
    setting::PRELOAD_IMAGE.0,
    setting::ROLLBACK.0,
    setting::INVENTORY.0,
    setting::RELAY.0,
    setting::AGENT_NAMESPACE.0,
    setting::ENABLE_WEBHOOKS.0,
    setting::ENABLE_LEADER_ELECTION.0,
    setting::WEBHOOK_PORT.0,
    setting::CERT_DIR.0,
    setting::WEBHOOK_CONFIGURATION.0,
    setting::WEBHOOK_SERVICE.0,
    setting::CERT_SECRET.0,
    setting::HEALTH_PROBE_ADDR.0,
    setting::METRICS_ADDR.0,
    setting::METRICS_SECURE.0,
    setting::METRICS_TLS_CERT_FILE.0,
    setting::METRICS_TLS_KEY_FILE.0,
];

impl Values {
    /// The chart's values for an operator with these settings.
    pub fn chart_values(&self) -> Result<Value> {
        let settings = self.settings(Settings::default())?;
        let mut passed_on = Map::new();
        for definition in setting::ALL.iter().filter(|definition| !is_set_by_chart(definition)) {
            if let Some(value) = self.chart_value(definition) {
                passed_on.insert(definition.flag.into(), value);
            }
        }
        let mut values = compact(json!({
            "watchNamespaces": settings.scope.watched(),
            "settings": compact(passed_on.into()),
            "autoMonitor": settings.auto_monitor,
            "autoAnnotation": settings.auto_annotation.filter(|selection| !selection.is_empty()),
            "inlineInstrumentation": settings.inline_instrumentation,
            "rbac": settings.create_rbac.then(|| json!({"collectorRoles": true})),
        }));
        drop_nulls(&mut values);
        Ok(values)
    }

    /// A setting as it is written under the chart's `settings`, if it was given.
    fn chart_value(&self, definition: &Definition) -> Option<Value> {
        let items = self.items(definition)?;
        if definition.is(setting::FEATURE_GATES) {
            return Some(gates::given(self).filter(|gate| gate.is_supported()).map(|gate| gate.to_string()).collect());
        }
        Some(match definition.shape {
            Shape::Switch => json!(Switch::read(items)),
            Shape::Single => json!(Single::read(items)),
            Shape::List => json!(items),
        })
    }
}

fn is_set_by_chart(definition: &Definition) -> bool {
    SET_BY_CHART.iter().any(|each| each.flag == definition.flag)
}

fn drop_nulls(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|_, field| !field.is_null());
        fields.values_mut().for_each(drop_nulls);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::OperatorFlags;
    use crate::options::definition::Reach;

    #[test]
    fn the_charts_schema_has_each_setting_that_the_chart_does_not_set_itself() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/binnacle/values.schema.json");
        let schema: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
        let free = setting::ALL.iter().filter(|each| each.reach != Reach::Unsupported && !is_set_by_chart(each));
        let reference = |shape| match shape {
            Shape::Switch => json!({"type": "boolean"}),
            Shape::Single => json!({"type": "string"}),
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

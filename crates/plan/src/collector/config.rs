//! The collector's own config: which components run, and the text that the collector reads.

use std::collections::BTreeSet;

use binnacle_api::convert::ordered;
use binnacle_api::json::{Lenient, pointer_segment};
use binnacle_yaml::Style;
use serde_json::Value;

/// The sections of a config that define components.
pub const COMPONENT_SECTIONS: [&str; 5] = ["receivers", "exporters", "processors", "connectors", "extensions"];

/// Whether a collector's config can have a section of this name.
pub fn is_section(name: &str) -> bool {
    name == "service" || COMPONENT_SECTIONS.contains(&name)
}

/// The part that a component plays. A connector plays both receiver and exporter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Takes telemetry into a pipeline.
    Receiver,
    /// Sends telemetry out of a pipeline.
    Exporter,
    /// Changes telemetry within a pipeline.
    Processor,
    /// Runs beside the pipelines.
    Extension,
}

impl Role {
    /// Every role.
    pub const ALL: [Self; 4] = [Self::Receiver, Self::Exporter, Self::Processor, Self::Extension];

    /// The section of the config that defines the components of this role.
    pub fn section(self) -> &'static str {
        match self {
            Self::Receiver => "receivers",
            Self::Exporter => "exporters",
            Self::Processor => "processors",
            Self::Extension => "extensions",
        }
    }
}

/// A component that a pipeline or `service.extensions` names.
#[derive(Clone, Copy, Debug)]
pub struct Component<'a> {
    /// The part that it plays.
    pub role: Role,
    /// Its ID, as `type` or `type/name`.
    pub id: &'a str,
    /// Its settings, which are null if it has none or is not defined.
    pub settings: &'a Value,
}

impl<'a> Component<'a> {
    /// The `type` of its ID.
    pub fn kind(&self) -> &'a str {
        self.id.split('/').next().unwrap_or(self.id)
    }

    /// The JSON pointer to its settings in the config.
    pub fn pointer(&self) -> String {
        format!("/{}/{}", self.role.section(), pointer_segment(self.id))
    }

    /// Whether the section of its role has an entry for it, even an empty one.
    pub fn is_defined_in(&self, config: &Value) -> bool {
        config[self.role.section()].get(self.id).is_some()
    }

    /// Whether its ID has a reference to a variable, so that only the running collector knows which it is.
    pub fn has_variable_id(&self) -> bool {
        self.id.contains("${")
    }
}

/// The components that run in a role, sorted by ID.
pub fn enabled(config: &Value, role: Role) -> impl Iterator<Item = Component<'_>> {
    let service = &config["service"];
    let ids: BTreeSet<&str> = match role {
        Role::Extension => service["extensions"].texts().collect(),
        _ => service["pipelines"].fields().flat_map(|(_, pipeline)| pipeline[role.section()].texts()).collect(),
    };
    ids.into_iter().map(move |id| Component { role, id, settings: &config[role.section()][id] })
}

/// The components that run, in the order of [`Role::ALL`].
pub fn all_enabled(config: &Value) -> impl Iterator<Item = Component<'_>> {
    Role::ALL.into_iter().flat_map(|role| enabled(config, role))
}

/// A mistake in a config that is certain to stop the collector as it starts.
#[derive(Debug, PartialEq, Eq)]
pub struct StartupError {
    /// Where it is in the config, with dots between the keys.
    pub path: String,
    /// What is wrong, worded to follow the path or the config's name.
    pub problem: String,
}

/// Finds undefined components and incomplete pipelines.
pub fn startup_errors(config: &Value) -> Vec<StartupError> {
    let mut errors = Vec::new();
    for component in all_enabled(config) {
        let Component { role, id, .. } = component;
        let is_connector = matches!(role, Role::Receiver | Role::Exporter) && config["connectors"].get(id).is_some();
        if !component.is_defined_in(config) && !is_connector && !component.has_variable_id() {
            let problem = format!("names {id}, which is not under {}", role.section());
            errors.push(StartupError { path: "service".into(), problem });
        }
    }
    for (name, pipeline) in config["service"]["pipelines"].fields() {
        let error = |problem: String| StartupError { path: format!("service.pipelines.{name}"), problem };
        if !matches!(name.split('/').next(), Some("traces" | "metrics" | "logs" | "profiles")) {
            errors.push(error("has a pipeline that is not named for traces, metrics, logs or profiles".into()));
        }
        for section in [Role::Receiver.section(), Role::Exporter.section()] {
            if pipeline[section].is_blank() {
                errors.push(error(format!("has a pipeline without {section}")));
            }
        }
    }
    errors
}

/// The config as it is written and hashed: known sections only, in a fixed order, without empty optional lists.
pub fn canonical(config: &Value) -> Value {
    let mut config = ordered(config);
    if let Some(sections) = config.as_object_mut() {
        sections.retain(|name, section| is_section(name) && !section.is_null());
    }
    if let Some(service) = config.get_mut("service").and_then(Value::as_object_mut) {
        service.retain(|name, part| !part.is_null() && (name != "extensions" || !part.is_blank()));
        let pipelines = service.get_mut("pipelines").and_then(Value::as_object_mut).into_iter().flatten();
        for pipeline in pipelines.filter_map(|(_, pipeline)| pipeline.as_object_mut()) {
            pipeline.retain(|name, ids| name != "processors" || !ids.is_blank());
        }
    }
    config
}

/// The config as the YAML that the collector reads.
pub fn text(config: &Value) -> String {
    binnacle_yaml::write(&canonical(config), Style::COLLECTOR)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn undefined_components_and_incomplete_pipelines_stop_a_collector() {
        for (name, receivers, expected) in [
            ("traces/a", json!(["otlp", "count", "${env:R}"]), None),
            ("traces", json!(["zipkin"]), Some("names zipkin, which is not under receivers")),
            ("logs", json!([]), Some("has a pipeline without receivers")),
            ("spans", json!(["otlp"]), Some("has a pipeline that is not named for traces, metrics, logs or profiles")),
        ] {
            let config = json!({
                "receivers": {"otlp": null}, "connectors": {"count": null}, "exporters": {"debug": null},
                "service": {"pipelines": {name: {"receivers": receivers, "exporters": ["debug"]}}},
            });
            let problems = Vec::from_iter(startup_errors(&config).into_iter().map(|error| error.problem));
            assert_eq!(problems, expected.as_slice(), "{name}");
        }
    }

    #[test]
    fn the_canonical_form_is_ordered_and_lacks_what_is_unknown_or_empty() {
        let service = json!({"pipelines": {"logs": {"processors": []}}, "extensions": [], "telemetry": null});
        let config = json!({"service": service, "extra": 1, "processors": null, "receivers": {"b": 1, "a": 2}});
        let expected = r#"{"receivers":{"a":2,"b":1},"service":{"pipelines":{"logs":{}}}}"#;
        assert_eq!(canonical(&config).to_string(), expected);
    }
}

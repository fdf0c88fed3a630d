//! The collector's own config: which components run, their defaults, and the text that the collector reads.

use std::collections::BTreeSet;

use binnacle_api::convert::{ordered, put};
use binnacle_api::json::{Lenient, fill};
use binnacle_api::resources::CollectorSpec;
use binnacle_yaml::Style;
use serde_json::{Value, json};

use super::ports::{self, Listens, Ports};

pub const SECTIONS: [&str; 6] = ["receivers", "exporters", "processors", "connectors", "extensions", "service"];
pub const DEFAULT_METRICS_PORT: u16 = 8888;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Receiver,
    Exporter,
    Processor,
    Extension,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Receiver, Self::Exporter, Self::Processor, Self::Extension];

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
    pub role: Role,
    /// `type` or `type/name`
    pub id: &'a str,
    /// Null if it has no settings or is not defined.
    pub settings: &'a Value,
}

impl<'a> Component<'a> {
    pub fn kind(&self) -> &'a str {
        self.id.split('/').next().unwrap_or(self.id)
    }

    /// Where its settings are in the config.
    pub fn pointer(&self) -> String {
        format!("/{}/{}", self.role.section(), self.id.replace('/', "~1"))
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

/// What is certain to stop a collector as it starts, each with its path in the config.
pub fn faults(config: &Value) -> Vec<(String, String)> {
    let mut faults = Vec::new();
    for Component { role, id, .. } in Role::ALL.into_iter().flat_map(|role| enabled(config, role)) {
        let is_connector = matches!(role, Role::Receiver | Role::Exporter) && config["connectors"].get(id).is_some();
        if config[role.section()].get(id).is_none() && !is_connector && !id.contains("${") {
            faults.push(("service".into(), format!("names {id}, which is not under {}", role.section())));
        }
    }
    for (name, pipeline) in config["service"]["pipelines"].fields() {
        let mut fault =
            |what: &str| faults.push((format!("service.pipelines.{name}"), format!("has a pipeline {what}")));
        if !matches!(name.split('/').next(), Some("traces" | "metrics" | "logs" | "profiles")) {
            fault("that is not named for traces, metrics, logs or profiles");
        }
        for end in ["receivers", "exporters"].into_iter().filter(|end| pipeline[end].is_blank()) {
            fault(&format!("without {end}"));
        }
    }
    faults
}

/// Makes known listeners reachable from other pods, and the collector's own metrics too.
pub fn apply_defaults(config: &mut Value) {
    let mut endpoints = Vec::new();
    let mut health_checks = Vec::new();
    for component in Role::ALL.into_iter().flat_map(|role| enabled(config, role)) {
        if config[component.role.section()].get(component.id).is_none() {
            continue;
        }
        let at = component.pointer();
        match ports::listens(&component) {
            Listens::Protocols(known) => {
                let used = known.iter().filter(|each| component.settings["protocols"].get(each.name).is_some());
                endpoints.extend(used.map(|each| (format!("{at}/protocols/{}/endpoint", each.name), Some(each.port))));
            }
            // An exporter gets its port below, once the others are known.
            Listens::One(_) if component.role == Role::Exporter => endpoints.push((format!("{at}/endpoint"), None)),
            Listens::One(listener) if listener.port != 0 => {
                endpoints.push((format!("{at}/endpoint"), Some(listener.port)));
            }
            Listens::JaegerQuery => {
                endpoints.push((format!("{at}/http/endpoint"), Some(ports::JAEGER_QUERY.port)));
                endpoints.push((format!("{at}/grpc/endpoint"), None));
            }
            _ => {}
        }
        if component.role == Role::Extension && component.kind() == "health_check" {
            health_checks.push(format!("{at}/path"));
        }
    }
    for (at, default_port) in endpoints {
        let endpoint =
            config.pointer(&at).map_or(Some(""), |found| if found.is_null() { Some("") } else { found.as_str() });
        let port = match endpoint {
            Some("") => default_port.map(|port| port.to_string()),
            Some(text) if text.bytes().all(|byte| byte.is_ascii_digit()) => Some(text.into()),
            Some(text) => text.strip_prefix(':').map(Into::into),
            None => None,
        };
        if let Some(port) = port {
            put(config, &at, format!("0.0.0.0:{port}").into());
        }
    }
    for at in health_checks {
        fill(config, &at, "/");
    }
    assign_metrics_ports(config);
}

/// The collector's own metrics and the Prometheus exporters all default to one port. Each gets the first that is free.
fn assign_metrics_ports(config: &mut Value) {
    let spec = CollectorSpec { config: config.clone().into(), ..CollectorSpec::default() };
    let ports = Ports::of(&spec);
    let mut taken: BTreeSet<i32> = ports
        .inferred(&[Role::Receiver, Role::Extension])
        .iter()
        .filter(|port| port.certain)
        .map(|port| port.number)
        .collect();
    let mut without_port = Vec::new();
    for exporter in enabled(&spec.config, Role::Exporter).filter(|each| each.kind() == "prometheus") {
        if !exporter.settings["endpoint"].is_blank() {
            taken.extend(ports.number(exporter.settings["endpoint"].text()));
        } else if spec.config["exporters"].get(exporter.id).is_some() {
            without_port.push(exporter.pointer());
        }
    }
    let metrics = &spec.config["service"]["telemetry"]["metrics"];
    let needs_reader = metrics["address"].is_blank() && metrics["readers"].is_blank();
    let own = ports.metrics();
    if own.certain && !needs_reader {
        taken.insert(own.number);
    }
    let mut free = (i32::from(DEFAULT_METRICS_PORT)..).filter(|port| !taken.contains(port));
    if needs_reader {
        let port = if own.certain { free.next() } else { Some(own.number) };
        let prometheus = json!({"host": "0.0.0.0", "port": port});
        put(config, "/service/telemetry/metrics/readers", json!([{"pull": {"exporter": {"prometheus": prometheus}}}]));
    }
    for (at, port) in without_port.into_iter().zip(free) {
        put(config, &format!("{at}/endpoint"), format!("0.0.0.0:{port}").into());
    }
}

/// The config as it is written and hashed: known sections only, in a fixed order, without empty optional lists.
pub fn canonical(config: &Value) -> Value {
    let mut config = ordered(config);
    if let Some(sections) = config.as_object_mut() {
        sections.retain(|name, section| SECTIONS.contains(&name.as_str()) && !section.is_null());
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

pub fn text(config: &Value) -> String {
    binnacle_yaml::write(&canonical(config), Style::COLLECTOR)
}

/// The OpenTelemetry Operator's hash of a config: SHA-256 of the JSON that Go writes for it.
pub fn hash(config: &Value) -> String {
    fn write(value: &Value, out: &mut String) {
        match value {
            Value::Object(fields) => {
                out.push('{');
                for (index, (key, field)) in fields.iter().enumerate() {
                    out.push_str(&format!("{}{}:", if index > 0 { "," } else { "" }, json!(key)));
                    write(field, out);
                }
                out.push('}');
            }
            Value::Array(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    write(item, out);
                }
                out.push(']');
            }
            Value::Number(number) => out.push_str(&match number.as_f64().unwrap_or_default() {
                large if large.abs() >= 1e21 => format!("{large:e}").replace('e', "e+"),
                small if small != 0.0 && small.abs() < 1e-6 => format!("{small:e}"),
                ordinary => ordinary.to_string(),
            }),
            _ => out.push_str(&value.to_string()),
        }
    }
    let mut text = String::new();
    write(&canonical(config), &mut text);
    let escape = |text: String, character: char| text.replace(character, &format!("\\u{:04x}", u32::from(character)));
    binnacle_api::json::sha256(&['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(text, escape))
}

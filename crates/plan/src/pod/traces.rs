//! What shows that a pod was injected, whether by binnacle or by the OpenTelemetry Operator.

use binnacle_api::{Injection, Language, keys};

use super::attributes::{NODE_NAME, POD_NAME};
use super::input::Pod;
use super::{PodJson, UnreadablePod};
use crate::collector::container::NAME as SIDECAR;

/// An injection, with the name and image of the container that shows it.
pub type Trace = (Injection, Option<(String, String)>);

/// The injection that adds a container of this name.
pub fn injection_of(container: &str) -> Option<Injection> {
    Some(Injection::Agent(match container {
        SIDECAR => return Some(Injection::Sidecar),
        "opentelemetry-auto-instrumentation" => Language::Go,
        "otel-agent-attach-apache" => Language::ApacheHttpd,
        "otel-agent-attach-nginx" => Language::Nginx,
        _ => {
            let name = container.strip_prefix("opentelemetry-auto-instrumentation-")?;
            Language::ALL.into_iter().find(|language| language.name() == name)?
        }
    }))
}

pub fn injected_containers(json: &PodJson<'_>) -> Result<Vec<Trace>, UnreadablePod> {
    let pod = Pod::read(json)?;
    let has_sidecar = pod.metadata.labels.get(keys::SIDECAR_INJECTED).is_some();
    let traces = pod.all_containers().filter_map(|container| {
        let injection = injection_of(&container.name).filter(|each| has_sidecar || *each != Injection::Sidecar)?;
        Some((injection, Some((container.name.to_string(), container.image.to_string()))))
    });
    let mut traces: Vec<Trace> = traces.collect();
    let mut own = pod.all_containers().filter(|container| container.name != SIDECAR);
    if own.any(|container| container.has_variable(NODE_NAME) || container.has_variable(POD_NAME)) {
        traces.push((Injection::Agent(Language::Sdk), None));
    }
    Ok(traces)
}

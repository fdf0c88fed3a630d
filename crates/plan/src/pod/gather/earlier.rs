//! A pod that has agents already, as one does when the API server calls the webhook again. It gets no more.

use std::collections::HashSet;

use binnacle_api::{Injection, Language, NoteCode, Outcome, Reason, keys};

use super::context::Context;
use super::sightings::Sightings;
use crate::pod::model::{Decision, Note, Pod, Request, Status, earlier_injection, has_agent};
use crate::pod::select;

/// The most decisions that are made from a pod's records. A pod that binnacle admitted has fewer.
const MAX_DECISIONS: usize = 512;

/// The decisions on requests for agents, if the pod has any already.
pub fn decisions(context: &Context<'_>, requests: &[&Request<'_>]) -> Option<Vec<Decision>> {
    let pod = context.pod;
    let sign = earlier_injection(pod, || has_recorded_agent(pod))?;
    let mut decisions = Vec::new();
    for request in requests {
        match request.injection {
            Injection::Auto => decisions.extend(auto_decisions(context, request, &sign)),
            _ => decisions.push(already_injected(pod, request, &sign)),
        }
    }
    Some(decisions)
}

fn status(pod: &Pod<'_>) -> Status {
    Status::read(pod.metadata.annotations.get(keys::STATUS))
}

/// Whether the pod's status annotation says that it got an agent.
fn has_recorded_agent(pod: &Pod<'_>) -> bool {
    status(pod).decisions.iter().any(|each| each.injection != Injection::Sidecar && each.outcome == Outcome::Injected)
}

/// One decision for each that the pod records, so that its status annotation stays as it is, and one for each agent
/// that it has with no record.
fn auto_decisions(context: &Context<'_>, request: &Request<'_>, sign: &str) -> Vec<Decision> {
    let pod = context.pod;
    let mut shown = Vec::from_iter(status(pod).decisions.into_iter().map(|each| (each.injection, each.container)));
    let agents = Language::ALL.into_iter().filter(|language| *language != Language::Sdk && has_agent(pod, *language));
    for agent in agents.map(Injection::Agent) {
        if shown.iter().all(|(injection, _)| *injection != agent) {
            shown.push((agent, None));
        }
    }
    // Users can write the annotation, so it may repeat itself or name any container.
    let mut seen = HashSet::new();
    shown.retain(|(injection, container)| {
        *injection != Injection::Sidecar
            && !select::is_opted_out(*injection, pod.metadata, context.namespace)
            && container.as_deref().is_none_or(|name| pod.all_containers().any(|each| each.name == name))
            && seen.insert((*injection, container.clone()))
    });
    if shown.is_empty() {
        return vec![already_injected(pod, request, sign)];
    }
    let sightings = Sightings::gather(context).ok().flatten();
    let decide = |(injection, container): (Injection, Option<String>)| {
        let sighting = sightings.as_ref().zip(container.as_deref()).and_then(|(sightings, name)| sightings.of(name));
        Decision { container, sighting, ..already_injected(pod, &request.with_injection(injection), sign) }
    };
    shown.into_iter().take(MAX_DECISIONS).map(decide).collect()
}

/// The decision for a pod that has agents already, as `sign` shows.
fn already_injected(pod: &Pod<'_>, request: &Request<'_>, sign: &str) -> Decision {
    let message = format!("the pod is instrumented already: it has {sign}");
    let mut decision = request.decide(Reason::AlreadyInjected, message);
    if let Injection::Agent(language) = request.injection
        && !has_agent(pod, language)
    {
        let message =
            format!("{} is not injected, because the pod has {sign} from an earlier injection", language.name());
        decision.notes.push(Note::new(NoteCode::AgentPresent, message));
    }
    decision
}

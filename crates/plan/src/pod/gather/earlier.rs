//! A pod that has agents already, as one does when the API server calls the webhook again. It gets no more.

use binnacle_api::{Injection, Language, NoteCode, Outcome, Reason, keys};

use super::context::Context;
use crate::pod::model::{Decision, Note, Pod, Request, Status, earlier_injection, has_agent};
use crate::pod::select;

/// The decisions on requests for agents, if the pod has any already.
pub fn decisions(context: &Context<'_>, requests: &[&Request<'_>]) -> Option<Vec<Decision>> {
    let pod = context.pod;
    let sign = earlier_injection(pod, || has_recorded_agent(pod))?;
    let mut decisions = Vec::new();
    for request in requests {
        let injections = if request.injection == Injection::Auto { choices(context) } else { vec![request.injection] };
        let decide = |injection| already_injected(pod, &request.with_injection(injection), &sign);
        decisions.extend(injections.into_iter().map(decide));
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

/// What `auto` stands for in such a pod: all that it has or records, so that its status annotation stays as it is.
fn choices(context: &Context<'_>) -> Vec<Injection> {
    let pod = context.pod;
    let recorded = status(pod).decisions;
    let is_shown = |injection: &Injection| match *injection {
        _ if recorded.iter().any(|each| each.injection == *injection) => true,
        Injection::Agent(language) => language != Language::Sdk && has_agent(pod, language),
        Injection::Auto | Injection::Sidecar => false,
    };
    let agents = Language::ALL.map(Injection::Agent).into_iter();
    let wanted = agents.filter(|agent| !select::is_opted_out(*agent, pod.metadata, context.namespace));
    let shown = Vec::from_iter(wanted.chain([Injection::Auto]).filter(is_shown));
    if shown.is_empty() { vec![Injection::Auto] } else { shown }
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

//! Joining each request for a language with its Instrumentation and its containers.

use std::sync::Arc;

use binnacle_api::resources::Instrumentation;
use binnacle_api::{Injection, Language, NoteCode, Outcome, Reason, keys};

use super::context::Context;
use super::resources;
use crate::pod::facts::Referable;
use crate::pod::model::{Decision, Note, Pod, Refusal, Request, Status, earlier_injection, has_agent, refuse};
use crate::pod::select::{ContainerLists, Targets};

/// A request for a language whose Instrumentation was found.
pub struct AgentRequest<'r> {
    /// The request.
    pub request: &'r Request<'r>,
    /// Its language.
    pub language: Language,
    /// Its Instrumentation.
    pub resource: Arc<Referable<Instrumentation>>,
    /// Its containers, or why it has none.
    pub targets: Result<Targets<'r>, Refusal>,
    /// Whether a list names the containers, so that the default one is not used.
    names_containers: bool,
}

/// A pod's requests for languages.
#[derive(Default)]
pub struct Agents<'r> {
    /// Those that go on to be injected.
    pub pending: Vec<AgentRequest<'r>>,
    /// The decisions for the others.
    pub decided: Vec<Decision>,
}

/// Finds what each request for a language needs, and decides those that cannot go on.
pub fn agents<'r>(context: &Context<'r>, requests: &[&'r Request<'r>]) -> Agents<'r> {
    let mut agents = Agents::default();
    let earlier = earlier_injection(context.pod, || has_recorded_agent(context.pod));
    for &request in requests {
        let Injection::Agent(language) = request.injection else { continue };
        if let Some(sign) = &earlier {
            agents.decided.push(already_injected(context.pod, request, language, sign));
            continue;
        }
        match AgentRequest::gather(context, request, language) {
            Ok(agent) => agents.pending.push(agent),
            Err(refusal) => agents.decided.push(request.refuse(&refusal)),
        }
    }
    if context.settings.multi_instrumentation {
        agents.require_container_names();
    }
    agents.mark_nodejs_containers();
    agents
}

impl<'r> AgentRequest<'r> {
    fn gather(context: &Context<'r>, request: &'r Request<'r>, language: Language) -> Result<Self, Refusal> {
        if !context.settings.enabled.contains(&language) {
            return refuse(Reason::LanguageDisabled, format!("--enable-{}-instrumentation is off", language.name()));
        }
        let resource = resources::instrumentation(context, request, language)?;
        let lists = ContainerLists::new(request, language, context.pod.metadata, context.namespace, context.settings);
        Ok(Self {
            request,
            language,
            resource,
            targets: lists.targets(context.pod),
            names_containers: !lists.is_empty(),
        })
    }
}

impl Agents<'_> {
    /// Refuses every language if several want a container to themselves, and one of those does not say which.
    fn require_container_names(&mut self) {
        let exclusive = || self.pending.iter().filter(|agent| !agent.request.shares_container);
        if exclusive().count() < 2 {
            return;
        }
        let Some(first_unnamed) = exclusive().find(|agent| !agent.names_containers).map(|agent| agent.language) else {
            return;
        };
        for agent in self.pending.drain(..) {
            let unnamed = if agent.names_containers { first_unnamed } else { agent.language };
            let message = format!("several languages are asked for, and {} is missing", unnamed.containers_key());
            self.decided.push(agent.resource.named_in(agent.request.decide(Reason::ContainerNamesRequired, message)));
        }
    }

    /// Tells the other languages which of their containers get Node.js too.
    fn mark_nodejs_containers(&mut self) {
        let Some(nodejs) = self.pending.iter().find(|agent| agent.language == Language::Nodejs) else { return };
        let Ok(targets) = &nodejs.targets else { return };
        let names: Vec<&str> = targets.containers.iter().map(|each| each.container).collect();
        for targets in self.pending.iter_mut().filter_map(|agent| agent.targets.as_mut().ok()) {
            for target in &mut targets.containers {
                target.may_run_nodejs |= names.contains(&target.container);
            }
        }
    }
}

/// Whether the pod's status annotation says that it got an agent.
fn has_recorded_agent(pod: &Pod<'_>) -> bool {
    let status = Status::read(pod.metadata.annotations.get(keys::STATUS));
    status.decisions.iter().any(|each| each.injection != Injection::Sidecar && each.outcome == Outcome::Injected)
}

/// The decision for a pod that has agents already, as `sign` shows.
fn already_injected(pod: &Pod<'_>, request: &Request<'_>, language: Language, sign: &str) -> Decision {
    let message = format!("the pod is instrumented already: it has {sign}");
    let mut decision = request.decide(Reason::AlreadyInjected, message);
    if !has_agent(pod, language) {
        let message =
            format!("{} is not injected, because the pod has {sign} from an earlier injection", language.name());
        decision.notes.push(Note::new(NoteCode::AgentPresent, message));
    }
    decision
}

#[cfg(test)]
mod tests {
    use crate::pod::tests::{TestCluster, pod};

    #[test]
    fn several_languages_must_each_name_their_containers() {
        for (annotations, expected) in [
            ("", "java ContainerNamesRequired, python ContainerNamesRequired"),
            ("java-container-names: a", "java ContainerNamesRequired, python ContainerNamesRequired"),
            ("java-container-names: a, python-container-names: b", "java/a Injected, python/b Injected"),
            ("cloudwatch.aws.amazon.com/auto-annotate-java: 'true'", "java/a Injected, python/a Injected"),
        ] {
            let annotations = format!("inject-java: 'true', inject-python: 'true', {annotations}");
            let admitted =
                TestCluster::with_instrumentation("").admit(pod(&annotations, "containers: [{name: a}, {name: b}]"));
            assert_eq!(admitted.summary(), expected, "{annotations}");
        }
    }
}

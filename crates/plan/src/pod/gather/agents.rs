//! Joining each request for a language with its Instrumentation and its containers.

use std::collections::BTreeSet;
use std::sync::Arc;

use binnacle_api::resources::Instrumentation;
use binnacle_api::{Injection, Language, Reason};

use super::context::Context;
use super::sightings::Sightings;
use super::{auto, earlier, mismatch, resources};
use crate::pod::facts::Referable;
use crate::pod::model::{ContainerRequest, Decision, Refusal, Request};
use crate::pod::select::{self, ContainerLists, Targets};

/// A request for a language whose Instrumentation was found.
pub struct AgentRequest<'r> {
    /// The request.
    pub request: Request<'r>,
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
pub fn agents<'r>(context: &Context<'r>, requests: &[&Request<'r>]) -> Agents<'r> {
    let mut agents = Agents::default();
    let requests = Vec::from_iter(requests.iter().copied().filter(|request| request.injection != Injection::Sidecar));
    if requests.is_empty() {
        return agents;
    }
    if let Some(decided) = earlier::decisions(context, &requests) {
        return Agents { decided, ..agents };
    }

    let sightings = Sightings::gather(context);
    for request in requests {
        match request.injection {
            Injection::Agent(language) => agents.add_named(context, request, language),
            _ => agents.add_auto(context, request, sightings.as_ref().map(Option::as_ref)),
        }
    }
    if context.settings.multi_instrumentation {
        agents.require_container_names();
    }
    // A named language does without an inventory that is off or cannot be read.
    if let Ok(Some(sightings)) = &sightings {
        agents.pending.iter_mut().for_each(|agent| agent.add_sightings(sightings));
        agents.drop_mismatches(context);
    }
    agents.mark_nodejs_containers();
    agents
}

impl<'r> AgentRequest<'r> {
    /// The containers that are to get the agent.
    fn containers(&self) -> &[ContainerRequest<'r>] {
        self.targets.as_ref().map_or(&[], |targets| &targets.containers)
    }

    /// Tells each container what the inventory says of it.
    fn add_sightings(&mut self, sightings: &Sightings<'_>) {
        let Ok(Targets { containers, .. }) = &mut self.targets else { return };
        for target in containers.iter_mut() {
            target.sighting = sightings.of(target.container);
            let runtime = target.sighting.as_ref().map(|sighting| &sighting.finding.runtime);
            target.libc = runtime
                .filter(|found| select::agent_for(found.language) == Some(self.language))
                .and_then(|found| found.libc);
        }
        // The containers share one copy of the agent, so one that was not seen, such as an init container, follows.
        let known = containers.iter().find_map(|target| target.libc);
        for target in containers {
            target.libc = target.libc.or(known);
        }
    }
}

impl<'r> Agents<'r> {
    fn add_named(&mut self, context: &Context<'r>, request: &Request<'r>, language: Language) {
        if !context.settings.enabled.contains(&language) {
            let message = format!("--enable-{}-instrumentation is off", language.name());
            return self.decided.push(request.decide(Reason::LanguageDisabled, message));
        }
        let lists = ContainerLists::new(request, language, context.pod.metadata, context.namespace, context.settings);
        self.add(context, request.clone(), language, lists.targets(context.pod), !lists.is_empty());
    }

    fn add_auto(
        &mut self,
        context: &Context<'r>,
        request: &Request<'r>,
        sightings: Result<Option<&Sightings<'_>>, &Refusal>,
    ) {
        let choices = match auto::choose(context, request, sightings) {
            Ok(choices) => choices,
            Err(refusal) => return self.decided.push(request.refuse(&refusal)),
        };
        self.decided.extend(choices.decided);
        for (language, names) in choices.containers {
            let targets = Targets::new(language, names, choices.note.clone());
            self.add(context, request.with_injection(Injection::Agent(language)), language, Ok(targets), true);
        }
    }

    /// Lets a language go on, if its Instrumentation is found.
    fn add(
        &mut self,
        context: &Context<'r>,
        request: Request<'r>,
        language: Language,
        targets: Result<Targets<'r>, Refusal>,
        names_containers: bool,
    ) {
        match resources::instrumentation(context, &request, language) {
            Ok(resource) => self.pending.push(AgentRequest { request, language, resource, targets, names_containers }),
            Err(refusal) => self.decided.push(request.refuse(&refusal)),
        }
    }

    /// Takes each language out of the containers that the inventory has found not to run it.
    fn drop_mismatches(&mut self, context: &Context<'_>) {
        let targets = self.pending.iter().flat_map(AgentRequest::containers);
        let served = targets.filter(|target| target.language != Language::Sdk && mismatch::of(target).is_none());
        let served = BTreeSet::from_iter(served.map(|target| target.container));
        for AgentRequest { request, targets, .. } in &mut self.pending {
            let Ok(targets) = targets else { continue };
            targets.containers.retain(|target| {
                let decision = mismatch::decide(context, request, target, served.contains(target.container));
                let is_kept = decision.is_none();
                self.decided.extend(decision);
                is_kept
            });
        }
        self.pending.retain(|agent| agent.targets.is_err() || !agent.containers().is_empty());
    }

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

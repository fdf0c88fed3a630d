//! `languages: [auto]`: from one request to the language that fits each container, or to why none does.

use std::collections::BTreeMap;

use binnacle_api::inventory::Finding;
use binnacle_api::{Injection, Language, NoteCode, Reason, keys};

use super::context::Context;
use super::sightings::Sightings;
use crate::pod::model::proxy::is_proxy;
use crate::pod::model::{Decision, ENABLE_INVENTORY, Note, Refusal, Request, Sighting, refuse};
use crate::pod::select::{self, ContainerLists};

/// What `auto` comes to for one pod.
#[derive(Default)]
pub struct Choices<'a> {
    /// The containers that get each language.
    pub containers: BTreeMap<Language, Vec<&'a str>>,
    /// How the containers to consider were picked, if that is not plain.
    pub note: Option<Note>,
    /// The decisions for the containers that get none.
    pub decided: Vec<Decision>,
}

/// Picks a language for each container. It refuses if the inventory cannot be asked.
pub fn choose<'a>(
    context: &Context<'a>,
    request: &Request<'_>,
    sightings: Result<Option<&Sightings<'_>>, &Refusal>,
) -> Result<Choices<'a>, Refusal> {
    let candidates = select::auto_candidates(request, context.pod, context.namespace)?;
    let Some(sightings) = sightings.map_err(Refusal::clone)? else {
        let message = format!("the inventory is off, so no container's language is known: {ENABLE_INVENTORY}");
        return refuse(Reason::InventoryDisabled, message);
    };
    let allows_other_agent = context.switch(keys::ALLOW_OTHER_AGENT)? == Some(true);
    let mut choices = Choices { note: candidates.note, ..Choices::default() };
    // Every regular container gets a decision, by which a survey tells that the template has it.
    for container in select::unnamed_containers(context.pod, &candidates.names) {
        let skipped = request.skip(Reason::NotApplicable, "the list of containers does not name it");
        choices.decided.push(skipped.for_container(container, sightings.of(container)));
    }
    for container in candidates.names {
        let sighting = sightings.of(container);
        let language = fitting_language(context, container, sighting.as_deref(), allows_other_agent);
        if let Err(why) = language.and_then(|language| choices.assign(context, request, language, container)) {
            choices.decided.push(request.skip(why.reason, why.message).for_container(container, sighting));
        }
    }
    Ok(choices)
}

/// Completes the decision on a language that `auto` picked, once the injection has been tried.
///
/// An agent that shows in the pod's spec counts as one that the inventory has found, so it refuses nothing.
pub fn complete(request: &Request<'_>, mut decision: Decision) -> Decision {
    if matches!(decision.reason, Reason::OtherAgent | Reason::AgentConflict) {
        let skipped = request.with_injection(Injection::Auto).skip(decision.reason, decision.message);
        return Decision { container: decision.container, sighting: decision.sighting, ..skipped };
    }
    if let Some(agent) = decision.sighting.as_ref().and_then(|sighting| sighting.finding.other_agent.as_ref()) {
        let message = format!("the container was seen with another agent: {agent}");
        decision.notes.push(Note::new(NoteCode::AgentPresent, message));
    }
    decision
}

fn fitting_language(
    context: &Context<'_>,
    container: &str,
    sighting: Option<&Sighting>,
    allows_other_agent: bool,
) -> Result<Language, Refusal> {
    if is_proxy(container) {
        return refuse(Reason::Proxy, "it has the name of a mesh's or a platform's proxy");
    }
    let Some(Sighting { finding, .. }) = sighting else {
        let message = "the inventory has not seen it run, so it starts unchanged; if an agent then fits, the workload \
                       is missed and `binnacle repair` instruments it";
        return refuse(Reason::NotSeen, message);
    };
    if allows_other_agent {
        return select::fit(&Finding { other_agent: None, ..finding.clone() }, context.settings);
    }
    select::fit(finding, context.settings)
}

impl<'a> Choices<'a> {
    /// Gives a language to a container that runs it, unless the pod rules that out.
    fn assign(
        &mut self,
        context: &Context<'_>,
        request: &Request<'_>,
        language: Language,
        container: &'a str,
    ) -> Result<(), Refusal> {
        let (metadata, name) = (context.pod.metadata, language.name());
        if select::is_opted_out(Injection::Agent(language), metadata, context.namespace) {
            return refuse(Reason::OptedOut, format!("it runs {name}, and {} is \"false\"", language.inject_key()));
        }
        if ContainerLists::new(request, language, metadata, context.namespace, context.settings).leaves_out(container) {
            let message = format!("it runs {name}, and {} does not name it", language.containers_key());
            return refuse(Reason::NotApplicable, message);
        }
        let containers = self.containers.entry(language).or_default();
        if let (Language::Go, [first]) = (language, containers.as_slice()) {
            let message = format!("it runs go, and the Go agent traces one container, which is {first}");
            return refuse(Reason::UnsupportedTarget, message);
        }
        containers.push(container);
        Ok(())
    }
}

#[cfg(test)]
mod tests;

//! Making injections one at a time. Each changes a copy of the draft, which is kept only if it passes the checks.

use std::collections::HashSet;

use binnacle_api::resources::Instrumentation;
use binnacle_api::{Injection, Language, Reason};

use super::change::{self, Job};
use super::check::{self, AddedSize, Difference};
use super::gather::{self, AgentRequest, Context, Preload};
use super::model::names::SIDECAR;
use super::model::{Applied, Decision, Draft, Pod, Refusal, Request, refuse};
use super::{select, withholding};

/// Decides a request that says `false`. That takes away a sidecar that came along in a copied manifest.
pub fn opt_out(request: &Request<'_>, pod: &Pod<'_>, draft: &mut Draft<'_>) -> Decision {
    if !select::removes_sidecar(request, pod) {
        return request.decide(Reason::OptedOut, "the annotation is \"false\"");
    }
    if let Err(refusal) = check::removal(pod, SIDECAR) {
        return request.refuse(&refusal);
    }
    change::remove_sidecar(draft);
    request.decide(Reason::SidecarRemoved, format!("the annotation is \"false\", so {SIDECAR} is removed"))
}

/// Makes in `draft` each injection that can be made, the sidecar first, and gives a decision for every one.
pub fn inject<'a>(context: &Context<'a>, requests: &[&Request<'a>], draft: &mut Draft<'a>) -> Vec<Decision> {
    if let Some(why) = select::exemption(context.pod) {
        return requests.iter().map(|request| request.decide(Reason::NotApplicable, why)).collect();
    }
    let mut injector = Injector { context, draft, size: AddedSize::default() };
    let mut decisions = Vec::new();
    if let Some(request) = requests.iter().find(|request| request.injection == Injection::Sidecar) {
        decisions.extend(injector.unless_withheld(|injector| vec![injector.sidecar(request)]));
    }
    let agents = gather::agents(context, requests);
    decisions.extend(agents.decided);
    for agent in &agents.pending {
        decisions.extend(injector.unless_withheld(|injector| {
            let made = injector.agent(agent).unwrap_or_else(|refusal| vec![agent.request.refuse(&refusal)]);
            made.into_iter().map(|decision| agent.resource.named_in(decision)).collect()
        }));
    }
    decisions
}

/// A pod into which injections are being made.
struct Injector<'i, 'a> {
    context: &'i Context<'a>,
    draft: &'i mut Draft<'a>,
    /// The size of what the draft adds to the pod.
    size: AddedSize,
}

impl<'a> Injector<'_, 'a> {
    /// Makes one injection, for all its containers, and takes it out again if a hold covers it.
    ///
    /// Making it first means that a pod which could not have it anyway is told the real reason.
    fn unless_withheld(&mut self, inject: impl FnOnce(&mut Self) -> Vec<Decision>) -> Vec<Decision> {
        let (draft_before, size_before) = (self.draft.clone(), self.size);
        let mut decisions = inject(self);
        let is_withheld = withholding::withhold_if_held(self.context, &mut decisions);
        if is_withheld {
            *self.draft = draft_before;
            self.size = size_before;
        }
        decisions
    }

    fn sidecar(&mut self, request: &Request<'_>) -> Decision {
        let context = self.context;
        if self.draft.find(SIDECAR).is_some() {
            return request.decide(Reason::AlreadyInjected, format!("the pod has a container {SIDECAR} already"));
        }
        let collector = match gather::collector(context, request) {
            Ok(collector) => collector,
            Err(refusal) => return request.refuse(&refusal),
        };
        let decision = self.attempt(request, |draft| {
            let sidecar = collector.sidecar()?;
            require_linux(context.pod)?;
            change::add_sidecar(context, draft, sidecar)
        });
        collector.named_in(decision)
    }

    /// Gives one decision for each of a language's containers, or a refusal that holds for all of them.
    fn agent(&mut self, agent: &AgentRequest<'_>) -> Result<Vec<Decision>, Refusal> {
        let context = self.context;
        let instrumentation = agent.resource.instrumentation()?;
        let targets = agent.targets.as_ref().map_err(Refusal::clone)?;
        if agent.language != Language::Sdk {
            require_linux(context.pod)?;
        }
        // Every target gets the variables, so their size is known before any is built.
        self.size.check(context.pod, targets.containers.len() * variable_bytes(instrumentation, agent.language))?;
        let preload = Preload::of(context, agent.language)?;

        let mut decisions = Vec::new();
        for target in &targets.containers {
            let Some(job) = Job::new(context, target, instrumentation, preload.image(), self.draft) else { continue };
            let decision = self.attempt(&agent.request, |draft| change::add_agent(&job, draft));
            let mut decision = decision.for_container(target.container, target.sighting.clone());
            if agent.request.by.auto {
                decision = gather::complete_auto(&agent.request, decision);
            }
            decision.preload_image = preload.image().map(Into::into);
            if let Preload::Unusable(note) = &preload {
                decision.notes.insert(0, note.clone());
            }
            if let Some(note) = &targets.note {
                decision.notes.insert(0, note.clone());
            }
            decisions.push(decision);
        }
        Ok(decisions)
    }

    /// Runs `change` on a copy of the draft, and keeps the copy if that succeeds and the pod is still valid.
    fn attempt(
        &mut self,
        request: &Request<'_>,
        change: impl FnOnce(&mut Draft<'a>) -> Result<Applied, Refusal>,
    ) -> Decision {
        let mut copy = self.draft.clone();
        let applied = match change(&mut copy) {
            Ok(applied) => applied,
            Err(refusal) => return request.refuse(&refusal),
        };
        self.size = match self.check(&copy) {
            Ok(size) => size,
            Err(refusal) => return request.refuse(&refusal),
        };
        let mut notes = std::mem::take(&mut copy.notes);
        let mut seen = HashSet::new();
        notes.retain(|note| seen.insert(note.clone()));
        *self.draft = copy;
        Decision { notes, made_for: applied.made_for, ..request.decide(applied.reason, applied.message) }
    }

    /// Checks a changed copy of the draft, and gives the size of all that it adds to the pod.
    fn check(&self, copy: &Draft<'a>) -> Result<AddedSize, Refusal> {
        let difference = Difference::between(self.draft, copy);
        let size = self.size.after(&difference);
        size.check(self.context.pod, 0)?;
        check::injection(self.context, copy, &difference)?;
        Ok(size)
    }
}

fn require_linux(pod: &Pod<'_>) -> Result<(), Refusal> {
    if pod.is_for_windows() {
        return refuse(Reason::WindowsPod, "the pod is for Windows, where the Linux image to add cannot start");
    }
    Ok(())
}

/// The size of the variables that an Instrumentation gives to each container of a language.
fn variable_bytes(instrumentation: &Instrumentation, language: Language) -> usize {
    let of_language = instrumentation.spec.agent(language).into_iter().flat_map(|(agent, _)| &agent.env);
    instrumentation.spec.env.iter().chain(of_language).map(|variable| check::json_bytes(&variable.0)).sum()
}

//! Planning one pod: the steps in their order, and the report that comes of them.

use std::cell::LazyCell;

use binnacle_api::{NoteCode, Reason, keys};

use super::facts::{Cluster, Facts, NamespaceLookup};
use super::gather::Context;
use super::model::{Decision, Draft, InjectedContainer, Note, Plan, Pod, Request, Status, Subject, UnreadablePod};
use super::select::{self, Policy, PolicyRoles};
use super::{injector, patch};
use crate::Settings;

/// Decides what a pod gets, and gives the patch that brings it about.
///
/// An injection that cannot be made is a decision in the plan, and not an error.
pub fn plan(subject: &Subject<'_>, settings: &Settings, cluster: &dyn Cluster) -> Result<Plan, UnreadablePod> {
    let facts = Facts::new(cluster, subject.namespace);
    let planner = Planner { subject, settings, facts, namespace: facts.namespace() };
    // Without the namespace's labels and opt-outs, no policy can be known to apply.
    let policies = if planner.namespace.failure().is_some() { Ok(Vec::new()) } else { facts.policies() };
    let matching = match &policies {
        Ok(all) => select::matching_policies(all, subject, planner.namespace.get(), settings, facts),
        Err(refusal) => Err(refusal.clone()),
    };

    let mut plan = planner.plan_with_previews(matching.as_deref().unwrap_or_default())?;
    if let Err(refusal) = &matching {
        plan.notes.push(Note::new(NoteCode::PoliciesNotRead, &refusal.message));
    }
    Ok(plan)
}

/// What the plan for a pod has in common with its previews.
struct Planner<'a> {
    subject: &'a Subject<'a>,
    settings: &'a Settings,
    facts: Facts<'a>,
    namespace: NamespaceLookup,
}

impl Planner<'_> {
    /// Plans with the policies that are enforced, and once more for each one in preview that would decide something.
    fn plan_with_previews(&self, policies: &[Policy<'_>]) -> Result<Plan, UnreadablePod> {
        // Most pods are never read past their metadata, so this waits for a policy that names containers.
        let containers = LazyCell::new(|| select::containers_for_policies(self.subject.pod, self.namespace.get()));
        let has_container = |name: &str| containers.as_ref().is_none_or(|names| names.contains(name));

        let mut enforced = PolicyRoles::default();
        for policy in policies.iter().filter(|policy| !policy.spec.preview) {
            enforced.offer(*policy, has_container);
        }
        let mut plan = self.plan(enforced)?;

        for preview in policies.iter().filter(|policy| policy.spec.preview) {
            let mut if_enforced = enforced;
            if_enforced.offer(*preview, has_container);
            if if_enforced.include(*preview) {
                let is_its_own = |decision: &Decision| decision.requested_by.policy.as_deref() == Some(preview.name);
                plan.previews.extend(self.plan(if_enforced)?.decisions.into_iter().filter(is_its_own));
            }
        }
        Ok(plan)
    }

    /// Selects what is asked for. The pod's spec is read only if that is anything.
    fn plan(&self, policies: PolicyRoles<'_>) -> Result<Plan, UnreadablePod> {
        let (metadata, namespace_name) = (&self.subject.pod.metadata, self.subject.namespace);
        let requests = select::requests(metadata, self.namespace.get(), policies);
        let mut plan = Plan::default();

        let scope = &self.settings.scope;
        if !scope.contains(namespace_name) {
            let message = format!("namespace {namespace_name} is outside the scope ({scope})");
            plan.decisions = requests.iter().map(|request| request.decide(Reason::OutOfScope, &message)).collect();
            return Ok(plan);
        }

        plan.notes = select::annotation_mistakes(metadata, self.namespace.get());
        if requests.is_empty() {
            // The namespace may ask for what the pod does not.
            if let Some(refusal) = self.namespace.failure() {
                plan.notes.push(Note::new(NoteCode::NamespaceNotRead, &refusal.message));
            }
            return Ok(plan);
        }
        if matches!(self.namespace, NamespaceLookup::Missing) {
            let message = format!("namespace {namespace_name} was not seen: no annotations and no Pod Security level");
            plan.notes.push(Note::new(NoteCode::NamespaceAssumed, message));
        }
        self.carry_out(&requests, plan)
    }

    /// Gathers, changes and checks for each request, and completes the plan with the results.
    fn carry_out(&self, requests: &[Request<'_>], mut plan: Plan) -> Result<Plan, UnreadablePod> {
        let mut pod = Pod::read(self.subject.pod)?;
        if pod.spec.overhead.is_null() {
            pod.spec.overhead = self.facts.overhead(&pod.spec.runtime_class_name);
        }
        let mut draft = Draft::of(&pod);

        let (opt_outs, wanted): (Vec<_>, Vec<_>) = requests.iter().partition(|request| request.opts_out());
        for request in opt_outs {
            plan.decisions.push(injector::opt_out(request, &pod, &mut draft));
        }
        if !wanted.is_empty() {
            match Context::gather(self.subject, &pod, &self.namespace, self.settings, self.facts, &mut plan.notes) {
                Ok(context) => {
                    plan.decisions.extend(injector::inject(&context, &wanted, &mut draft));
                    plan.owner = context.owners.last().cloned();
                }
                Err(refusal) => plan.decisions.extend(wanted.iter().map(|request| request.refuse(&refusal))),
            }
        }
        plan.decisions.sort_by_key(|decision| decision.injection);

        for container in draft.all_containers() {
            if container.is_added() {
                plan.added_containers.extend(InjectedContainer::of(container));
            } else {
                plan.containers.push(container.name.to_string());
            }
        }
        let status = Status::annotation(&plan.decisions, pod.metadata.annotations.get(keys::STATUS));
        plan.patch = patch::between(&pod, &draft, status.as_deref())?;
        Ok(plan)
    }
}

//! The injector: from a pod to one JSON patch, with a decision for everything that the pod asked for.
//!
//! Each injection is tried on a copy of the draft, which is kept only if the injection succeeds whole.

mod agents;
mod attribute_text;
mod attributes;
mod container;
mod credential;
mod digest;
mod draft;
mod env;
pub mod facts;
mod guard;
mod input;
mod patch;
mod policy;
mod proxy;
mod report;
mod resources;
mod security;
mod select;
mod sidecar;
mod size;
mod traces;
mod validity;
mod variable;

use std::cell::LazyCell;
use std::collections::HashMap;

use binnacle_api::{Injection, NoteCode, Reason, keys};
use serde_json::value::RawValue;

pub use self::agents::agent_image;
use self::draft::Draft;
use self::facts::{Cluster, Facts, Namespace};
use self::input::Pod;
pub use self::input::{Owner, PodJson};
use self::policy::Deciders;
use self::report::Refusal;
pub use self::report::{Decision, Note, Plan, Recorded, RequestedBy, Status};
use self::resources::Sizing;
use self::select::Request;
pub use self::traces::injected_containers;
pub use self::validity::{check_instrumentation, check_sidecar};
use crate::Settings;

/// The pod to plan for.
pub struct Subject<'a> {
    pub namespace: &'a str,
    pub pod: &'a PodJson<'a>,
    /// For a pod template, the workload that holds it.
    pub template_of: Option<Workload>,
}

pub struct Workload {
    pub owner: Owner,
    /// A StatefulSet's claim templates, which become volumes of its pods.
    pub claim_names: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("the pod cannot be read: {0}")]
pub struct UnreadablePod(#[from] serde_json::Error);

/// What every injection into one pod reads.
struct Context<'a> {
    settings: &'a Settings,
    facts: Facts<'a>,
    namespace_name: &'a str,
    namespace: &'a Namespace,
    pod: &'a Pod<'a>,
    /// The pod's volumes by name. One that a StatefulSet adds for a claim template has no JSON yet.
    volumes: HashMap<&'a str, Option<&'a RawValue>>,
    /// From the direct owner outward.
    owners: Vec<Owner>,
    sizing: Sizing<'a>,
}

pub fn plan(subject: &Subject<'_>, settings: &Settings, cluster: &dyn Cluster) -> Result<Plan, UnreadablePod> {
    let facts = Facts::new(cluster, subject.namespace);
    let found = facts.namespace();
    let unknown = Namespace::default();
    let namespace = found.as_ref().ok().and_then(Option::as_deref).unwrap_or(&unknown);
    // Without the namespace's labels and opt-outs, no policy can be known to apply.
    let policies = match &found {
        Ok(_) => policy::selecting(subject, namespace, settings, facts),
        Err(_) => Ok(Vec::new()),
    };
    let selecting = policies.as_deref().unwrap_or_default();
    let (previews, enforced): (Vec<_>, Vec<_>) = selecting.iter().partition(|each| policy::is_preview(each));
    // Most pods are never read past their metadata, so this waits for a policy that names containers.
    let containers = LazyCell::new(|| select::containers_for_policies(subject.pod, namespace));
    let has_container = |name: &str| containers.as_ref().is_none_or(|names| names.contains(name));
    let deciders = enforced.into_iter().fold(Deciders::default(), |all, each| all.with(each, &has_container));
    let mut plan = plan_under(subject, settings, facts, &found, deciders)?;
    for preview in previews {
        let if_enforced = deciders.with(preview, &has_container);
        if if_enforced.include(preview) {
            let decisions = plan_under(subject, settings, facts, &found, if_enforced)?.decisions.into_iter();
            plan.previews.extend(decisions.filter(|each| each.requested_by.policy.as_ref() == Some(&preview.name)));
        }
    }
    plan.notes.extend(policies.err());
    Ok(plan)
}

fn plan_under(
    subject: &Subject<'_>,
    settings: &Settings,
    facts: Facts<'_>,
    found: &Result<Option<std::sync::Arc<Namespace>>, Refusal>,
    policies: Deciders<'_>,
) -> Result<Plan, UnreadablePod> {
    let metadata = &subject.pod.metadata;
    let mut plan = Plan::default();
    let unknown = Namespace::default();
    let namespace = found.as_ref().ok().and_then(Option::as_deref).unwrap_or(&unknown);
    let mut requests = select::requests(metadata, namespace);
    policies.add_requests(&mut requests);
    if !settings.scope.contains(subject.namespace) {
        let message = format!("namespace {} is outside the scope ({})", subject.namespace, settings.scope);
        plan.decisions = requests.iter().map(|request| request.decide(Reason::OutOfScope, message.clone())).collect();
        return Ok(plan);
    }
    plan.notes = select::misspelt_annotations(metadata, namespace);
    if requests.is_empty() {
        // The namespace may ask for what the pod does not.
        plan.notes.extend(found.as_ref().err().map(|refusal| Note::new(NoteCode::NamespaceNotRead, &refusal.message)));
        return Ok(plan);
    }
    let mut pod = Pod::read(subject.pod)?;
    if pod.spec.overhead.is_null() {
        pod.spec.overhead = facts.overhead(&pod.spec.runtime_class_name);
    }
    if matches!(found, Ok(None)) {
        let message = format!("namespace {} was not seen: no annotations and no Pod Security level", subject.namespace);
        plan.notes.push(Note::new(NoteCode::NamespaceAssumed, message));
    }
    let mut draft = Draft::of(&pod);
    let (wanted, declined): (Vec<&Request>, Vec<&Request>) = requests.iter().partition(|request| !request.opts_out());
    plan.decisions.extend(declined.iter().map(|request| sidecar::opt_out(request, &pod, &mut draft)));
    if !wanted.is_empty() {
        // Without the namespace's rules nothing can be known to be safe.
        match found.as_ref().map_err(Refusal::clone).and_then(|_| facts.limits()) {
            Err(refusal) => plan.decisions.extend(wanted.iter().map(|request| request.refuse(&refusal))),
            Ok(limits) => {
                let workload = subject.template_of.as_ref();
                let own_volumes = pod.spec.volumes.iter().map(|volume| (&*volume.name, Some(volume.json)));
                let claims = workload.iter().flat_map(|workload| &workload.claim_names);
                let context = Context {
                    settings,
                    facts,
                    namespace_name: subject.namespace,
                    namespace,
                    pod: &pod,
                    volumes: own_volumes.chain(claims.map(|name| (name.as_str(), None))).collect(),
                    owners: attributes::owners(metadata, workload, facts, &mut plan.notes),
                    sizing: Sizing::of(&pod, limits),
                };
                plan.decisions.extend(inject(&context, &wanted, &mut draft));
                plan.owner = context.owners.last().cloned();
            }
        }
    }
    plan.decisions.sort_by_key(|decision| decision.injection);
    let status = Status::of(&plan, metadata.annotations.get(keys::STATUS));
    let added = draft.init_containers.iter().chain(&draft.containers).filter(|container| container.added.is_some());
    plan.added = added
        .filter_map(|each| Some((traces::injection_of(&each.name)?, each.name.to_string(), each.image.to_string())))
        .collect();
    plan.containers = draft.own_container_names();
    plan.patch = patch::between(&pod, &draft, status.as_deref())?;
    Ok(plan)
}

fn inject<'a>(context: &Context<'a>, requests: &[&Request], draft: &mut Draft<'a>) -> Vec<Decision> {
    if let Some(why) = select::exemption(context.pod) {
        return requests.iter().map(|request| request.decide(Reason::NotApplicable, why.into())).collect();
    }
    let sidecars = requests.iter().filter(|request| request.injection == Injection::Sidecar);
    let mut decisions: Vec<Decision> = sidecars.map(|request| sidecar::inject(context, request, draft)).collect();
    decisions.extend(agents::inject(context, requests, draft));
    decisions
}

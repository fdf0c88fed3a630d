//! Obeying InstrumentationHolds: which hold covers a decision, and what then becomes of the decision.

use std::sync::Arc;

use binnacle_api::{Injection, Outcome, Reason, hold, keys, text};

use super::facts::Clues;
use super::gather::Context;
use super::model::{Decision, Hold, Owner, Status, application_digest};

/// The most that a message quotes of each text of a hold.
const MAX_QUOTED_BYTES: usize = 300;

/// A workload as holds name it.
#[derive(Clone, Copy, Debug)]
pub struct WorkloadName<'a> {
    /// Its namespace.
    pub namespace: &'a str,
    /// Its kind, such as `Deployment`.
    pub kind: &'a str,
    /// Its name.
    pub name: &'a str,
}

impl WorkloadName<'_> {
    /// Whether an entry of a hold's `exempt`, which has the form `Kind namespace/name`, names this workload.
    fn is_written_as(self, entry: &str) -> bool {
        let Some((kind, path)) = entry.split_once(' ') else { return false };
        kind == self.kind && path.split_once('/') == Some((self.namespace, self.name))
    }
}

/// Whether a hold is about what a decision gives to a workload's pods, or would give them without the hold.
///
/// It does not ask whether the hold is in force.
pub fn hold_covers(hold: &hold::Spec, decision: &Decision, workload: WorkloadName<'_>) -> bool {
    let is_same_injection = hold.injection == decision.injection
        && decision.digest.as_ref().is_some_and(|planned| planned.matches(&hold.digest))
        && (hold.preload_image.is_none() || hold.preload_image == decision.preload_image);
    if !is_same_injection {
        return false;
    }
    match &hold.workload {
        Some(held) => {
            (held.namespace == workload.namespace && held.kind == workload.kind && held.name == workload.name)
                && decision.application.as_ref() == Some(&held.application)
        }
        None => !hold.exempt.iter().any(|entry| workload.is_written_as(entry)),
    }
}

/// Completes the decisions for one injection with the application's digest, and refuses them if a hold covers them.
///
/// It returns whether one does. The caller must then take the injection out of the draft.
pub fn withhold_if_held(context: &Context<'_>, decisions: &mut [Decision]) -> bool {
    let mut injected: Vec<&mut Decision> =
        decisions.iter_mut().filter(|decision| decision.outcome == Outcome::Injected).collect();
    let Some(injection) = injected.first().map(|decision| decision.injection) else { return false };
    let application = recorded_application(context, injection).unwrap_or_else(|| application(context, &injected));
    for decision in &mut injected {
        decision.application = Some(application.clone());
    }
    // All the decisions have the same digests, so the first stands for them.
    let Some(hold) = find_hold(context, injected[0]) else { return false };
    let remedy = remedy(context, &hold.spec);
    for decision in injected {
        *decision = Decision { remedy: Some(remedy.clone().into()), ..withheld(decision, hold) };
    }
    true
}

/// The digest of the images that an injection goes into. For the sidecar, those are of all regular containers.
fn application(context: &Context<'_>, injected: &[&mut Decision]) -> String {
    let pod = context.pod;
    if injected.iter().all(|decision| decision.container.is_none()) {
        return application_digest(pod.spec.containers.iter().map(|container| &*container.image));
    }
    let is_injected = |name: &str| injected.iter().any(|decision| decision.container.as_deref() == Some(name));
    application_digest(pod.all_containers().filter(|each| is_injected(&each.name)).map(|each| &*each.image))
}

/// The application's digest as an earlier call of the webhook saw it, if that call withheld the injection.
///
/// Another webhook may have changed the images or added containers since, and the hold must still be found.
fn recorded_application(context: &Context<'_>, injection: Injection) -> Option<String> {
    let mut records = Status::read(context.pod.metadata.annotations.get(keys::STATUS)).decisions.into_iter();
    records.find(|record| record.injection == injection && record.reason == Reason::Withheld.code())?.application
}

/// The hold that withholds a decision's injection from the pod. One of the pod's own workload comes first.
fn find_hold<'c>(context: &'c Context<'_>, decision: &Decision) -> Option<&'c Arc<Hold>> {
    if context.holds.is_empty() {
        return None;
    }
    let workloads = workloads(context);
    let names = || {
        let namespace = context.namespace_name;
        workloads.iter().map(move |workload| WorkloadName { namespace, kind: &workload.kind, name: &workload.name })
    };
    let own = names().flat_map(|workload| {
        let named = context.holds.iter().flat_map(move |holds| holds.of_workloads_named(workload.name));
        named.filter(move |hold| hold_covers(&hold.spec, decision, workload))
    });
    // A pod is exempt if any of its owners is.
    let for_all = context.holds.iter().flat_map(|holds| holds.for_all());
    let for_all = for_all.filter(|hold| names().all(|workload| hold_covers(&hold.spec, decision, workload)));
    // Caches list in no fixed order, and each replica must give the same message.
    let by_name = |hold: &&'c Arc<Hold>| hold.name.as_str();
    own.min_by_key(by_name).or_else(|| for_all.min_by_key(by_name))
}

/// Each workload by which a hold may name the pod: any of its owners, or the pod itself if it has none.
fn workloads(context: &Context<'_>) -> Vec<Owner> {
    let metadata = context.pod.metadata;
    let clues = Clues::in_labels(|key| metadata.labels.get(key));
    let mut workloads = Vec::new();
    let inner_owners = context.subject.template_of.iter().flat_map(|workload| &workload.inner_owners);
    for owner in inner_owners.chain(&context.owners) {
        workloads.push(Owner { kind: owner.workload_kind().into(), ..owner.clone() });
        // Those who write holds see only the pod, so a hold has the owner that its labels suggest.
        workloads.extend(clues.guess_above(owner));
    }
    if workloads.is_empty() {
        workloads.push(Owner::named("v1", "Pod", &metadata.name));
    }
    workloads
}

/// How to lift a hold for the pod's workload. A hold for all names none, so the outermost owner stands for it.
fn remedy(context: &Context<'_>, spec: &hold::Spec) -> String {
    match workloads(context).last().filter(|outermost| spec.workload.is_none() && !outermost.name.is_empty()) {
        Some(Owner { kind, name, .. }) => spec.remedy_with(&hold::retry_command(context.namespace_name, kind, name)),
        None => spec.remedy(),
    }
}

/// The refusal that takes the place of an injection. It keeps the digests, by which the pod shows what it lacks.
fn withheld(injected: &Decision, hold: &Arc<Hold>) -> Decision {
    let quote = |text: &str| text::escape(&text[..text.floor_char_boundary(MAX_QUOTED_BYTES)]).into_owned();
    let hold::Spec { cause, image, message: seen, workload, .. } = &hold.spec;
    let whose = if workload.is_some() { "this workload's pods" } else { "other workloads" };
    let (image, seen) = (quote(image), quote(seen));
    let mut message = format!("{whose} failed ({cause:?})");
    if !seen.contains(&image) {
        message += &format!(" with image {image}");
    }
    if !seen.is_empty() {
        message += &format!(": {seen}");
    }
    message += &format!("; see {} {}", hold::KIND, hold.name);
    Decision {
        container: injected.container.clone(),
        resource: injected.resource.clone(),
        sighting: injected.sighting.clone(),
        digest: injected.digest.clone(),
        application: injected.application.clone(),
        preload_image: injected.preload_image.clone(),
        hold: Some(hold.clone()),
        ..Decision::new(injected.injection, injected.requested_by.clone(), Reason::Withheld, message)
    }
}

#[cfg(test)]
mod tests;

//! Holds for all: an image or config that has failed in several workloads is kept from those that are yet to get it.
//!
//! Admission matches a hold by its digest. So an image that several resources name takes one hold for each of them.

use std::collections::{BTreeMap, BTreeSet};

use binnacle_api::hold::{Blame, Cause, Spec};

use super::action::{Action, Ending};
use super::hold::Hold;
use super::offer::Offer;
use super::view::View;
use crate::health::{PROVING_TIME, PodHealth, Record, Source};

/// The most holds for all.
pub const MAX_HOLDS_FOR_ALL: usize = 100;
/// In how many workloads an injection must be confirmed to fail.
const MIN_GROUNDS: usize = 2;
/// An injection that runs well in more workloads than this is not at fault. It also bounds the size of a hold.
const MAX_EXEMPT: usize = 1000;

/// The holds for all to create and to delete.
pub fn decide<'a>(view: &View<'a>) -> Vec<Action<'a>> {
    let existing = Vec::from_iter(view.holds.iter().copied().filter(|hold| hold.spec.workload.is_none()));
    let mut actions = Vec::new();
    for hold in existing.iter().filter(|hold| hold.is_in_scope(&view.settings.scope)) {
        // Another operator's config file has the same name as this one's.
        if hold.spec.resource.contains('/') && view.is_outdated(&hold.spec) {
            actions.push(Action::End(hold, Ending::InjectionChanged));
        } else if !has_grounds(view, &hold.spec) {
            actions.push(Action::End(hold, Ending::GroundsGone));
        }
    }

    let mut wanted = wanted(view);
    wanted.retain(|name, _| existing.iter().all(|hold| hold.name != *name));
    let room = MAX_HOLDS_FOR_ALL.saturating_sub(existing.len());
    let mut new = wanted.into_values().filter_map(|hold| with_exemptions(view, hold));
    actions.extend(new.by_ref().take(room).map(Action::Withhold));
    actions.extend(new.next().map(Action::ReportNoRoom));
    actions
}

/// The holds for all that the confirmed holds call for, by their names.
fn wanted(view: &View<'_>) -> BTreeMap<String, Hold> {
    let mut wanted = BTreeMap::new();
    let mut seen_digests = BTreeSet::new();
    let mut seen_images = BTreeSet::new();
    let mut add = |spec| {
        let hold = Hold::new(spec, view.now);
        wanted.entry(hold.name.clone()).or_insert(hold);
    };
    // A hold has its digest and resource from a pod's annotation, in which the pod's owner can write anything.
    let is_offered = |spec: &Spec| !view.is_outdated(spec) && !view.has_lost_resource(spec);
    for hold in confirmed(view).filter(|hold| hold.is_in_scope(&view.settings.scope) && is_offered(&hold.spec)) {
        let spec = &hold.spec;
        if !seen_digests.insert((spec.injection, &spec.digest, &spec.image, spec.cause)) || is_overruled(view, spec) {
            continue;
        }
        let grounds = grounds(view, spec);
        let Some(message) = describe(hold, &grounds) else { continue };
        let for_all = Spec { workload: None, message, ..spec.clone() };
        if is_image_at_fault(spec, &grounds) && seen_images.insert((spec.injection, &spec.image)) {
            for_other_resources(view, &for_all).into_iter().for_each(&mut add);
        }
        add(for_all);
    }
    wanted
}

/// What was seen in a hold's workload, and how a second one failed. `None` if the grounds are of no second one.
fn describe(hold: &Hold, grounds: &[&Hold]) -> Option<String> {
    let first = hold.workload()?;
    let failures = grounds.iter().filter_map(|ground| Some((ground.workload()?, ground.spec.cause)));
    let (second, cause) = failures.filter(|(workload, _)| *workload != first).min()?;
    Some(format!("in {first}, {}; {second} failed too ({})", hold.spec.message, cause.name()))
}

/// The confirmed holds of single workloads that say something about other workloads.
fn confirmed<'a>(view: &View<'a>) -> impl Iterator<Item = &'a Hold> {
    // A Job that fails twice and then succeeds is too common to count against anyone else's injection.
    let is_telling = |hold: &Hold| hold.workload().is_some_and(|id| !id.runs_jobs() || hold.spec.cause != Cause::Crash);
    view.holds.iter().copied().filter(move |hold| hold.spec.blame == Blame::Confirmed && is_telling(hold))
}

/// Whether a stored hold for all still has a reason to be there.
fn has_grounds(view: &View<'_>, spec: &Spec) -> bool {
    if spec.is_in_force() {
        return are_several(&grounds(view, spec));
    }
    // It is the only record that a user has overruled its grounds, so it stays as long as any of them does.
    confirmed(view).any(|hold| supports(&hold.spec, spec))
}

/// What a hold for all rests on: the confirmed holds that support it, and that no user has overruled.
fn grounds<'a>(view: &View<'a>, spec: &Spec) -> Vec<&'a Hold> {
    let lifted = Vec::from_iter(lifted(view));
    let counts = |ground: &Spec| supports(ground, spec) && !lifted.iter().any(|each| is_same_config(each, ground));
    confirmed(view).filter(|hold| counts(&hold.spec)).collect()
}

/// The holds for all that `binnacle retry --for-all` has lifted.
fn lifted<'a>(view: &View<'a>) -> impl Iterator<Item = &'a Spec> {
    view.holds.iter().copied().map(|hold| &hold.spec).filter(|spec| spec.workload.is_none() && !spec.is_in_force())
}

/// Whether a user has lifted the hold for all on a hold's config.
fn is_overruled(view: &View<'_>, spec: &Spec) -> bool {
    lifted(view).any(|each| is_same_config(each, spec))
}

fn supports(ground: &Spec, spec: &Spec) -> bool {
    is_same_config(ground, spec) || is_same_fault_of_image(ground, spec)
}

fn is_same_config(a: &Spec, b: &Spec) -> bool {
    a.injection == b.injection && a.preload_image == b.preload_image && a.digest == b.digest
}

/// Whether one image failed in one way. Unlike failures under two configs point to no common cause.
fn is_same_fault_of_image(a: &Spec, b: &Spec) -> bool {
    let has_same_image = !a.image.is_empty() && a.image == b.image && a.preload_image == b.preload_image;
    a.injection == b.injection && has_same_image && a.cause == b.cause
}

/// Whether holds are of enough workloads, each of which may have two.
fn are_several(grounds: &[&Hold]) -> bool {
    BTreeSet::from_iter(grounds.iter().map(|hold| hold.workload())).len() >= MIN_GROUNDS
}

/// Whether the image fails whatever the config.
fn is_image_at_fault(spec: &Spec, grounds: &[&Hold]) -> bool {
    let is_of_image = spec.cause == Cause::ImagePull || spec.preload_image.is_some();
    let alike = Vec::from_iter(grounds.iter().copied().filter(|ground| is_same_fault_of_image(&ground.spec, spec)));
    are_several(&alike) && (is_of_image || alike.iter().any(|ground| ground.spec.digest != spec.digest))
}

/// The same hold for each resource that uses its image, unless some pod runs that image well.
fn for_other_resources(view: &View<'_>, spec: &Spec) -> Vec<Spec> {
    let Some(offers) = &view.offers else { return Vec::new() };
    let has_image = |source: &Source| source.image == spec.image || source.preload_image.as_ref() == Some(&spec.image);
    if running_well(view, spec, has_image).next().is_some() {
        return Vec::new();
    }
    let mut offers = offers.sorted();
    offers.retain(|offer| offer.injection == spec.injection && !offer.digest.matches(&spec.digest));
    offers.retain(|offer| offer.image == spec.image || spec.preload_image.is_some());
    let for_offer =
        |offer: &Offer| Spec { digest: offer.digest.text.clone(), resource: offer.resource.clone(), ..spec.clone() };
    offers.into_iter().map(for_offer).collect()
}

/// Exempts the workloads that run a hold's injection well. `None` if they show that it is not at fault.
fn with_exemptions(view: &View<'_>, mut hold: Hold) -> Option<Hold> {
    let spec = &hold.spec;
    let current = view.offers.as_ref().and_then(|offers| offers.digest_for(spec));
    let is_same = |source: &Source| {
        let has_digest = source.digest == spec.digest || current.is_some_and(|digest| digest.matches(&source.digest));
        has_digest && (spec.preload_image.is_none() || spec.preload_image == source.preload_image)
    };
    let well = Vec::from_iter(running_well(view, spec, is_same));
    if is_fault_of_one_namespace(view, spec, &well) {
        return None;
    }
    let workloads = BTreeSet::from_iter(well.into_iter().map(PodHealth::workload));
    if workloads.len() > MAX_EXEMPT {
        return None;
    }
    hold.spec.exempt = workloads.into_iter().map(ToString::to_string).collect();
    Some(hold)
}

/// Whether an injection has failed in one namespace only, and has proved itself in another.
///
/// That namespace may lack a pull secret. And whoever may create pods there can make any injection fail.
fn is_fault_of_one_namespace(view: &View<'_>, spec: &Spec, running_well: &[&PodHealth]) -> bool {
    let workloads = grounds(view, spec).into_iter().filter_map(|hold| hold.spec.workload.as_ref());
    let namespaces = BTreeSet::from_iter(workloads.map(|workload| workload.namespace.as_str()));
    let is_proven_elsewhere = |pod: &&PodHealth| {
        !namespaces.contains(pod.workload().namespace.as_str()) && pod.has_served_for(PROVING_TIME, view.now)
    };
    namespaces.len() == 1 && running_well.iter().any(is_proven_elsewhere)
}

/// The pods that serve with an injection from such a source, and do not fail.
fn running_well<'a>(
    view: &View<'a>,
    spec: &Spec,
    is_wanted: impl Fn(&Source) -> bool,
) -> impl Iterator<Item = &'a PodHealth> {
    let has_it = move |record: &Record| {
        !record.is_withheld && record.source.injection == spec.injection && is_wanted(&record.source)
    };
    let serving = view.pods.iter().copied().filter(|pod| pod.serves() && pod.failure(view.now).is_none());
    serving.filter(move |pod| pod.records().iter().any(&has_it))
}

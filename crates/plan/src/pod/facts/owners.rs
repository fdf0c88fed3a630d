//! Who owns a pod, as far as the injector's facts tell.

use binnacle_api::NoteCode;

use super::chain::{ARGO, Chain, Clues, KEDA, Reading, bare_pod, direct_owner};
use super::cluster::Facts;
use crate::pod::model::{Note, Owner, Refusal, Subject};

/// The most direct owners that are looked up. A pod may list any number.
const MAX_LOOKUPS: usize = 6;

/// The pod's direct owners, and the owner of each ReplicaSet or Job among them. Attributes and holds need no others.
///
/// What had to be assumed is added to `notes`.
pub fn owners(subject: &Subject<'_>, facts: Facts<'_>, notes: &mut Vec<Note>) -> Vec<Owner> {
    let direct = direct_owners(subject);
    let mut owners = direct.to_vec();
    for owner in direct.iter().take(MAX_LOOKUPS).filter(|owner| owner.is_generated()) {
        if let Ok(Reading::Seen(parent)) = read(subject, owner, facts) {
            owners.extend(parent);
            continue;
        }
        let message =
            format!("{} {} was not seen, so its owner is guessed from its name or left out", owner.kind, owner.name);
        notes.push(Note::new(NoteCode::OwnersAssumed, message));
        owners.extend(Clues::of(subject.pod).guess_above(owner));
    }
    if let Some(child) = subject.template_of.as_ref().and_then(|workload| generated_by(&workload.owner)) {
        let message = format!("a template does not name its {child}, so attributes that do are left out");
        notes.push(Note::new(NoteCode::OwnersAssumed, message));
    }
    owners
}

/// The pod's workload: its outermost owner that is known, or else the pod itself. The kind is as `status` prints it.
pub fn workload(subject: &Subject<'_>, facts: Facts<'_>) -> Owner {
    let Some(first) = direct_owner(direct_owners(subject)) else { return bare_pod(subject.pod) };
    let outermost = climb(subject, first, facts, &mut None).outermost().clone();
    Owner { kind: outermost.workload_kind().into(), ..outermost }
}

/// The owners by which a selector can name a pod.
pub struct Selectable {
    pub owners: Vec<Owner>,
    /// The lookup that failed, if one did. The pod may then have further owners.
    pub failure: Option<Refusal>,
}

impl Selectable {
    /// Looks up all owners of a pod. One that has none stands for itself.
    pub fn of(subject: &Subject<'_>, facts: Facts<'_>) -> Self {
        let direct = direct_owners(subject);
        let (mut owners, mut failure) = (direct.to_vec(), None);
        for first in direct.iter().take(MAX_LOOKUPS) {
            owners.extend(climb(subject, first, facts, &mut failure).owners().skip(1).cloned());
        }
        // A template must be selected exactly when its pods are. So it has the owners that will stand between them,
        // and the ReplicaSets of a Deployment and the Jobs of a CronJob count for neither.
        owners.extend(subject.template_of.iter().flat_map(|workload| workload.inner_owners.iter().cloned()));
        if owners.iter().any(|owner| !owner.is_custom() && matches!(owner.kind.as_str(), "Deployment" | "CronJob")) {
            owners.retain(|owner| !owner.is_generated());
        }
        if owners.is_empty() {
            owners.push(bare_pod(subject.pod));
        }
        Self { owners, failure }
    }
}

fn direct_owners<'s>(subject: &'s Subject<'_>) -> &'s [Owner] {
    match &subject.template_of {
        Some(workload) => std::slice::from_ref(&workload.owner),
        None => &subject.pod.metadata.owner_references,
    }
}

/// The chain from one direct owner. It goes on past a lookup that fails, by guessing, and puts that in `failure`.
fn climb<'s>(subject: &'s Subject<'_>, first: &Owner, facts: Facts<'_>, failure: &mut Option<Refusal>) -> Chain<'s> {
    let mut chain = Chain::new(first.clone(), Clues::of(subject.pod));
    while let Some(owner) = chain.unread() {
        let reading = read(subject, owner, facts).unwrap_or_else(|refusal| {
            failure.get_or_insert(refusal);
            Reading::Unseen
        });
        chain.climb(reading);
    }
    chain
}

fn read(subject: &Subject<'_>, owner: &Owner, facts: Facts<'_>) -> Result<Reading, Refusal> {
    match &subject.template_of {
        Some(workload) if workload.owner == *owner => Ok(Reading::Seen(workload.parent.clone())),
        _ => facts.read_owner(owner),
    }
}

/// The kind that stands between a workload and its pods, if attributes name that kind.
fn generated_by(workload: &Owner) -> Option<&'static str> {
    if workload.kind == "Deployment" || workload.is(ARGO, "Rollout") {
        Some("ReplicaSet")
    } else if workload.kind == "CronJob" || workload.is(KEDA, "ScaledJob") {
        Some("Job")
    } else {
        None
    }
}

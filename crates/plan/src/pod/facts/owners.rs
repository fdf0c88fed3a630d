//! Who owns a pod: its direct owners, and the Deployment or CronJob above those.

use binnacle_api::NoteCode;

use super::cluster::Facts;
use super::object::{Object, Parent};
use super::query::Kind;
use crate::pod::model::{Note, Owner, Subject};

/// The most direct owners that are looked up. A pod may list any number.
const MAX_LOOKUPS: usize = 6;

/// The pod's owners, from the direct ones outward. What had to be assumed is added to `notes`.
pub fn owners(subject: &Subject<'_>, facts: Facts<'_>, notes: &mut Vec<Note>) -> Vec<Owner> {
    let direct = match &subject.template_of {
        Some(workload) => std::slice::from_ref(&workload.owner),
        None => &subject.pod.metadata.owner_references[..],
    };
    let mut owners = direct.to_vec();
    for owner in direct.iter().take(MAX_LOOKUPS) {
        match owner.kind.as_str() {
            "ReplicaSet" => owners.extend(parent(subject, owner, Kind::ReplicaSet, facts, notes)),
            "Job" => owners.extend(parent(subject, owner, Kind::Job, facts, notes)),
            "Deployment" if subject.template_of.is_some() => notes.push(unnamed_child(Kind::ReplicaSet)),
            "CronJob" if subject.template_of.is_some() => notes.push(unnamed_child(Kind::Job)),
            _ => {}
        }
    }
    owners
}

/// The Deployment or CronJob above `child`, which is a ReplicaSet or Job.
fn parent(subject: &Subject<'_>, child: &Owner, kind: Kind, facts: Facts<'_>, notes: &mut Vec<Note>) -> Option<Owner> {
    let owner = |name: &str, uid: &str| Owner {
        api_version: kind.api_version().into(),
        kind: Parent::kind_above(kind).into(),
        name: name.into(),
        uid: uid.into(),
    };
    if let Ok(Some(Object::Owned(parent))) = facts.get(kind, &child.name) {
        return parent.map(|parent| owner(&parent.name, &parent.uid));
    }
    let message =
        format!("{} {} was not seen, so its owner is guessed from its name or left out", child.kind, child.name);
    notes.push(Note::new(NoteCode::OwnersAssumed, message));
    subject.pod.metadata.deployment_of(child).map(|name| owner(name, ""))
}

fn unnamed_child(kind: Kind) -> Note {
    let message = format!("a template does not name its {}, so attributes that do are left out", kind.name());
    Note::new(NoteCode::OwnersAssumed, message)
}

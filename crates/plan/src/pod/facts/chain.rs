//! The one rule for which workload a pod belongs to: from its direct owner outward, as far as owners can be read.
//!
//! The caller does the reading, so admission, surveys and rollback share the rule although each can read other things.

use std::borrow::Cow;

use binnacle_api::json::Lenient;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::RolloutKind;
use crate::pod::model::{Owner, PodJson};

/// The most owners that a chain has. That of a Knative Service under another controller has six.
const MAX_OWNERS: usize = 10;
/// The longest name of a ReplicaSet. One of this length may hold only a part of its owner's name.
const MAX_NAME_LENGTH: usize = 253;
/// How long after its scheduled time a CronJob's Job may still make pods, in minutes.
const MAX_JOB_MINUTES: i64 = 30 * 24 * 60;

/// The `apiVersion` of Argo Rollouts.
pub const ARGO: &str = "argoproj.io/v1alpha1";
/// The `apiVersion` of KEDA.
pub const KEDA: &str = "keda.sh/v1alpha1";
/// The `apiVersion` of Knative Serving.
pub const KNATIVE: &str = "serving.knative.dev/v1";

impl Owner {
    /// An owner whose UID is not known.
    pub fn named(api_version: &str, kind: &str, name: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), name: name.into(), uid: String::new() }
    }

    /// The owner that an object of this kind belongs to, by the `ownerReferences` in its metadata.
    ///
    /// Apart from a Deployment and a CronJob, only a custom resource counts. Tools name a ConfigMap, a Pod or their own
    /// Deployment as an owner only to have the object deleted along with it.
    pub fn above(kind: &str, metadata: &Value) -> Option<Self> {
        let read = |entry: &Value| Self {
            uid: entry["uid"].text().into(),
            ..Self::named(entry["apiVersion"].text(), entry["kind"].text(), entry["name"].text())
        };
        let is_usual =
            |owner: &Self| matches!((kind, owner.kind.as_str()), ("ReplicaSet", "Deployment") | ("Job", "CronJob"));
        let owners = metadata["ownerReferences"].items().iter().map(|entry| (read(entry), entry["controller"] == true));
        let candidates = owners.filter(|(owner, _)| is_usual(owner) || owner.is_custom());
        candidates.min_by_key(|(owner, is_controller)| (!is_usual(owner), !is_controller)).map(|(owner, _)| owner)
    }

    /// Its API group, which is empty for the core group.
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// Whether it is a custom resource. The group of every CRD has a dot, and that of no built-in workload has.
    pub fn is_custom(&self) -> bool {
        self.group().contains('.')
    }

    /// Whether it is of this kind, in any version of the group of `api_version`.
    pub fn is(&self, api_version: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group_of(api_version)
    }

    /// Whether it is a ReplicaSet or Job, which another workload most often makes and names.
    pub fn is_generated(&self) -> bool {
        !self.is_custom() && matches!(self.kind.as_str(), "ReplicaSet" | "Job")
    }

    /// Its kind as rows and holds have it. Another project's kind that has the name of one which `repair` restarts is
    /// followed by its group.
    pub fn workload_kind(&self) -> Cow<'_, str> {
        let is_namesake = match self.kind.as_str() {
            "Rollout" => !self.is(ARGO, "Rollout"),
            kind => RolloutKind::named(kind).is_some() && self.is_custom(),
        };
        if is_namesake { format!("{}.{}", self.kind, self.group()).into() } else { self.kind.as_str().into() }
    }
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// What a pod itself tells of the owners above its direct one. Most of it is in labels that their controllers set.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clues<'a> {
    pub deployment_hash: Option<&'a str>,
    pub rollout_hash: Option<&'a str>,
    pub scaled_job: Option<&'a str>,
    pub knative_configuration: Option<&'a str>,
    pub knative_service: Option<&'a str>,
    /// When the pod was stored, if it has been.
    pub created: Option<Timestamp>,
}

impl<'a> Clues<'a> {
    /// Reads the labels that `label` looks up.
    pub fn in_labels(label: impl Fn(&str) -> Option<&'a str>) -> Self {
        Self {
            deployment_hash: label("pod-template-hash"),
            rollout_hash: label("rollouts-pod-template-hash"),
            scaled_job: label("scaledjob.keda.sh/name"),
            knative_configuration: label("serving.knative.dev/configuration"),
            knative_service: label("serving.knative.dev/service"),
            created: None,
        }
    }

    /// Reads the labels of a pod or template.
    pub fn of(pod: &'a PodJson<'_>) -> Self {
        Self::in_labels(|key| pod.metadata.labels.get(key))
    }

    /// The likely owner of a ReplicaSet or Job that has not been read.
    pub fn guess_above(&self, child: &Owner) -> Option<Owner> {
        // A Deployment and a Rollout name each ReplicaSet after themselves and the hash of the template.
        let before = |hash: Option<&str>| child.name.strip_suffix(hash?)?.strip_suffix('-');
        match child.kind.as_str() {
            _ if !child.is_generated() => None,
            "ReplicaSet" if child.name.len() >= MAX_NAME_LENGTH => None,
            "ReplicaSet" => (before(self.deployment_hash).map(|name| Owner::named("apps/v1", "Deployment", name)))
                .or_else(|| before(self.rollout_hash).map(|name| Owner::named(ARGO, "Rollout", name))),
            _ => (self.scaled_job.map(|name| Owner::named(KEDA, "ScaledJob", name)))
                .or_else(|| self.cron_job(&child.name).map(|name| Owner::named("batch/v1", "CronJob", name))),
        }
    }

    /// A CronJob names each Job after itself and the scheduled time, in minutes since 1970.
    fn cron_job<'j>(&self, job: &'j str) -> Option<&'j str> {
        let (name, scheduled) = job.rsplit_once('-')?;
        let minutes_late = self.created?.as_second() / 60 - i64::from(scheduled.parse::<u32>().ok()?);
        // The controller's clock may be a little ahead of the API server's.
        (-1..=MAX_JOB_MINUTES).contains(&minutes_late).then_some(name)
    }

    /// The owner of a Knative Revision or Configuration. Knative keeps these labels to itself, so no request is needed.
    fn stated_above(&self, child: &Owner) -> Option<Owner> {
        if child.is(KNATIVE, "Revision") {
            Some(Owner::named(KNATIVE, "Configuration", self.knative_configuration?))
        } else if child.is(KNATIVE, "Configuration") {
            Some(Owner::named(KNATIVE, "Service", self.knative_service?))
        } else {
            None
        }
    }
}

/// What came of reading an owner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reading {
    /// It was read, and this is what [`Owner::above`] found in it.
    Seen(Option<Owner>),
    /// It is gone, may not be read, or was not asked for.
    Unseen,
}

/// A pod's owners, each the owner of the one before. It grows by [`Chain::climb`] until nothing is [`Chain::unread`].
#[derive(Clone, Debug)]
pub struct Chain<'a> {
    inner: Vec<Owner>,
    outermost: Owner,
    clues: Clues<'a>,
    has_ended: bool,
}

impl<'a> Chain<'a> {
    /// A chain that begins with a pod's direct owner, or with the workload of a template.
    pub fn new(first: Owner, clues: Clues<'a>) -> Self {
        // Of the core group, only a ReplicationController makes pods for another.
        let has_ended = first.api_version == "v1" && first.kind != "ReplicationController" && !first.is_generated();
        Self { inner: Vec::new(), outermost: first, clues, has_ended }
    }

    /// The owner that is to be read next, or `None` once the chain is complete.
    pub fn unread(&self) -> Option<&Owner> {
        (!self.has_ended).then_some(&self.outermost)
    }

    /// Goes on with what came of reading the [`Chain::unread`] owner.
    pub fn climb(&mut self, reading: Reading) {
        self.push(match reading {
            Reading::Seen(parent) => parent,
            Reading::Unseen => self.clues.guess_above(&self.outermost),
        });
        while let Some(parent) = self.unread().and_then(|owner| self.clues.stated_above(owner)) {
            self.push(Some(parent));
        }
    }

    /// Anyone may write owner references, so they may run in a circle or go on for ever.
    fn push(&mut self, parent: Option<Owner>) {
        let is_new =
            |new: &Owner| !self.owners().any(|old| old.is(&new.api_version, &new.kind) && old.name == new.name);
        match parent.filter(|parent| is_new(parent) && self.inner.len() + 1 < MAX_OWNERS) {
            Some(parent) => self.inner.push(std::mem::replace(&mut self.outermost, parent)),
            None => self.has_ended = true,
        }
    }

    /// The owners so far, from the inside out.
    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.inner.iter().chain([&self.outermost])
    }

    /// The last owner so far. In a complete chain, it is the pod's workload.
    pub fn outermost(&self) -> &Owner {
        &self.outermost
    }
}

/// The direct owner by which a pod belongs to a workload. A Node owns the mirror of each static pod, and is none.
pub fn direct_owner(references: &[Owner]) -> Option<&Owner> {
    references.first().filter(|owner| owner.kind != "Node")
}

/// What stands for the workload of a pod that has no owner. At admission, such a pod may have no name yet.
pub fn bare_pod(pod: &PodJson<'_>) -> Owner {
    let metadata = &pod.metadata;
    Owner::named("v1", "Pod", if metadata.generate_name.is_empty() { &metadata.name } else { &metadata.generate_name })
}

#[cfg(test)]
mod tests;

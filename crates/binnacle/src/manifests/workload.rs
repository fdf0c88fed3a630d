//! The kinds that have pods, and the pod that one of them would make.

use std::borrow::Cow;

use anyhow::{Result, bail, ensure};
use binnacle_api::json::Lenient;
use binnacle_api::{Injection, NoteCode};
use binnacle_daemon::api::Resource;
use binnacle_plan::RolloutKind;
use binnacle_plan::pod::facts::{ARGO, KEDA, KNATIVE};
use binnacle_plan::pod::{Note, Owner, PodJson, Subject, Workload};
use serde_json::{Value, json};

use super::knative;
use crate::well_known::{DEPLOYMENTS, PODS};

/// A kind that is a pod, or that is known to have a pod template.
pub struct WorkloadKind {
    /// The kind as a manifest states it, such as `Deployment`.
    pub name: &'static str,
    pub resource: Resource<'static>,
    /// kubectl's abbreviation.
    short_name: &'static str,
    /// The JSON pointer to its pod template. It is empty for a Pod.
    pub pod_pointer: &'static str,
}

const fn kind(
    name: &'static str,
    resource: Resource<'static>,
    short_name: &'static str,
    pod_pointer: &'static str,
) -> WorkloadKind {
    WorkloadKind { name, resource, short_name, pod_pointer }
}

const TEMPLATE: &str = "/spec/template";
const DEPLOYMENT: WorkloadKind = kind("Deployment", DEPLOYMENTS, "deploy", TEMPLATE);
const STATEFUL_SET: WorkloadKind = kind("StatefulSet", Resource::new("apps/v1", "statefulsets"), "sts", TEMPLATE);
const DAEMON_SET: WorkloadKind = kind("DaemonSet", Resource::new("apps/v1", "daemonsets"), "ds", TEMPLATE);
const ROLLOUT: WorkloadKind = kind("Rollout", Resource::new(ARGO, "rollouts"), "ro", TEMPLATE);
static KINDS: [WorkloadKind; 12] = [
    kind("Pod", PODS, "po", ""),
    DEPLOYMENT,
    STATEFUL_SET,
    DAEMON_SET,
    kind("ReplicaSet", Resource::new("apps/v1", "replicasets"), "rs", TEMPLATE),
    kind("ReplicationController", Resource::new("v1", "replicationcontrollers"), "rc", TEMPLATE),
    kind("Job", Resource::new("batch/v1", "jobs"), "job", TEMPLATE),
    kind("CronJob", Resource::new("batch/v1", "cronjobs"), "cj", "/spec/jobTemplate/spec/template"),
    ROLLOUT,
    kind("Service", Resource::new(KNATIVE, "services"), "ksvc", TEMPLATE),
    kind("Configuration", Resource::new(KNATIVE, "configurations"), "cfg", TEMPLATE),
    kind("ScaledJob", Resource::new(KEDA, "scaledjobs"), "sj", "/spec/jobTargetRef/template"),
];

impl WorkloadKind {
    /// The kinds that are surveyed by their own templates, and that `repair` restarts.
    pub const RESTARTABLE: [&'static Self; 4] = [&DEPLOYMENT, &DAEMON_SET, &STATEFUL_SET, &ROLLOUT];

    /// The one of those that has exactly this name.
    pub fn restartable(name: &str) -> Option<&'static Self> {
        Self::RESTARTABLE.into_iter().find(|kind| kind.name == name)
    }

    /// The kind with exactly this group and name.
    pub fn of(group: &str, name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name && kind.resource.group() == group)
    }

    /// The kind with exactly this name, as a workload's ID has it. See [`Owner::workload_kind`] for when an ID has a group too.
    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    /// The description of a kind that rolls out.
    pub fn of_rollout(kind: RolloutKind) -> &'static Self {
        match kind {
            RolloutKind::Deployment => &DEPLOYMENT,
            RolloutKind::DaemonSet => &DAEMON_SET,
            RolloutKind::StatefulSet => &STATEFUL_SET,
        }
    }

    /// The kind with any name that kubectl takes, such as `deploy` or `deployments.apps`.
    pub fn called(text: &str) -> Option<&'static Self> {
        let (word, suffix) = text.split_once('.').unwrap_or((text, ""));
        KINDS.iter().find(|kind| {
            let is_its_group = !suffix.contains('.') || suffix.ends_with(kind.resource.group());
            let names = [kind.name, kind.resource.plural, kind.short_name];
            is_its_group && names.iter().any(|name| name.eq_ignore_ascii_case(word))
        })
    }

    /// Parses the arguments `KIND/NAME`, or `KIND NAME`, into the kind and the name.
    pub fn parse_with_name(words: &[String]) -> Result<(&'static Self, String)> {
        let wanted = words.join("/");
        let Some((kind, name)) = Self::split(&wanted) else {
            let kinds = Vec::from_iter(KINDS.iter().map(|kind| kind.name.to_lowercase())).join(", ");
            bail!("{wanted} is not KIND/NAME with a kind that has pods: {kinds}");
        };
        ensure!(binnacle_plan::names::is_object_name(name), "{name:?} is not the name of a {}", kind.name);
        Ok((kind, name.into()))
    }

    /// Splits `KIND/NAME` into the kind and the name, if the kind is known.
    pub fn split(text: &str) -> Option<(&'static Self, &str)> {
        let (kind, name) = text.split_once('/')?;
        Some((Self::called(kind)?, name))
    }

    /// The `apiVersion` of its objects.
    pub fn api_version(&self) -> &'static str {
        self.resource.api_version
    }

    /// Whether it is a custom resource, whose CRD and the right to read which may be missing.
    pub fn is_custom(&self) -> bool {
        self.resource.group().contains('.')
    }

    /// Whether its template is that of Knative's revisions.
    pub fn is_knative(&self) -> bool {
        self.api_version() == KNATIVE
    }

    /// Whether it is the kind Pod, which has no template.
    pub fn is_pod(&self) -> bool {
        self.pod_pointer.is_empty()
    }
}

/// A Pod, or a workload's pod template.
pub struct Template<'a> {
    pub kind: &'static WorkloadKind,
    pub namespace: &'a str,
    /// The whole Pod or workload.
    object: &'a Value,
    /// The Pod, or the template within the workload.
    pub pod: &'a Value,
}

impl<'a> Template<'a> {
    /// The pod of an object. `None` for an object with no pod spec, such as a kustomize patch.
    pub fn of(kind: &'static WorkloadKind, namespace: &'a str, object: &'a Value) -> Option<Self> {
        let pod = object.pointer(kind.pod_pointer).filter(|pod| pod["spec"].is_object())?;
        // A Rollout that refers to another workload's template may have an empty one of its own.
        let is_placeholder = object["spec"]["workloadRef"].is_object() && pod["spec"]["containers"].items().is_empty();
        (!is_placeholder).then_some(Self { kind, namespace, object, pod })
    }

    /// The object's name, or else its `generateName`.
    pub fn name(&self) -> &'a str {
        let metadata = &self.object["metadata"];
        metadata["name"].as_str().unwrap_or_else(|| metadata["generateName"].text())
    }

    /// The pod as JSON. Controllers take only labels and annotations from a template's metadata.
    pub fn pod_text(&self) -> String {
        let metadata = &self.pod["metadata"];
        let inherited = json!({"labels": metadata["labels"], "annotations": metadata["annotations"]});
        let metadata = if self.kind.is_pod() && metadata.is_object() { metadata } else { &inherited };
        let mut spec = Cow::Borrowed(&self.pod["spec"]);
        if self.kind.is_knative() {
            knative::name_containers(spec.to_mut());
        }
        let text = |value: &Value| serde_json::to_string(value).unwrap_or_default();
        [r#"{"metadata":"#, &text(metadata), r#","spec":"#, &text(&spec), "}"].concat()
    }

    /// What the injector plans for. `pod` is what [`Template::pod_text`] parses to.
    pub fn subject<'s>(&self, pod: &'s PodJson<'s>) -> Subject<'s>
    where
        'a: 's,
    {
        let template_of = if self.kind.is_pod() { None } else { Some(self.workload()) };
        Subject { namespace: self.namespace, pod, template_of }
    }

    /// The object, as the owner of its pods.
    pub fn workload(&self) -> Workload {
        let owner = Owner {
            api_version: self.kind.api_version().into(),
            kind: self.kind.name.into(),
            name: self.name().trim_end_matches('-').into(),
            uid: self.object["metadata"]["uid"].text().into(),
        };
        let claims = self.object["spec"]["volumeClaimTemplates"].items().iter();
        Workload {
            parent: Owner::above(self.kind.name, &self.object["metadata"]),
            inner_owners: self.inner_owners(&owner.name),
            owner,
            claim_names: claims.map(|claim| claim["metadata"]["name"].text().into()).collect(),
        }
    }

    /// The owners between a custom resource and its next pods, with as much of their names as is known.
    fn inner_owners(&self, name: &str) -> Vec<Owner> {
        match self.kind.name {
            "Rollout" => {
                let hash = self.object["status"]["currentPodHash"].text();
                vec![Owner::named("apps/v1", "ReplicaSet", &format!("{name}-{hash}"))]
            }
            "ScaledJob" => vec![Owner::named("batch/v1", "Job", &format!("{name}-"))],
            _ if self.kind.is_knative() => knative::inner_owners(name, self.object),
            _ => Vec::new(),
        }
    }

    /// A note for each case of the commonest mistake: the annotation is on the workload, where no pod sees it.
    pub fn misplaced_annotations(&self) -> impl Iterator<Item = Note> {
        let has = |object: &Value, key: &str| object["metadata"]["annotations"].get(key).is_some();
        let misplaced =
            Injection::all().map(Injection::key).filter(move |key| has(self.object, key) && !has(self.pod, key));
        misplaced.map(|key| {
            let template = self.kind.pod_pointer.trim_start_matches('/').replace('/', ".");
            let message =
                format!("{key} has no effect on the {}; move it to {template}.metadata.annotations", self.kind.name);
            Note::new(NoteCode::MisplacedAnnotation, message)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workload_is_named_as_in_kubectl() {
        for (text, expected) in [
            ("deployment/cart", Some(("Deployment", "cart"))),
            ("deployments.apps/cart", Some(("Deployment", "cart"))),
            ("STS/store", Some(("StatefulSet", "store"))),
            ("ksvc/hello", Some(("Service", "hello"))),
            ("rollouts.v1alpha1.argoproj.io/cart", Some(("Rollout", "cart"))),
            ("statefulset.apps.kruise.io/store", None),
            ("svc/cart", None),
            ("cart", None),
        ] {
            assert_eq!(WorkloadKind::split(text).map(|(kind, name)| (kind.name, name)), expected, "{text}");
        }
    }
}

//! The kinds that have pods, and the pod that one of them would make.

use binnacle_api::json::Lenient;
use binnacle_api::{Injection, NoteCode};
use binnacle_daemon::api::Resource;
use binnacle_plan::pod::{Note, Owner, PodJson, Subject, Workload};
use serde_json::{Value, json};

pub struct WorkloadKind {
    pub name: &'static str,
    pub resource: Resource<'static>,
    short_name: &'static str,
    /// A JSON pointer to the pod or its template.
    pub pod: &'static str,
}

const fn kind(
    name: &'static str,
    resource: Resource<'static>,
    short_name: &'static str,
    pod: &'static str,
) -> WorkloadKind {
    WorkloadKind { name, resource, short_name, pod }
}

const TEMPLATE: &str = "/spec/template";
static KINDS: [WorkloadKind; 8] = [
    kind("Pod", Resource("v1", "pods"), "po", ""),
    kind("Deployment", Resource("apps/v1", "deployments"), "deploy", TEMPLATE),
    kind("StatefulSet", Resource("apps/v1", "statefulsets"), "sts", TEMPLATE),
    kind("DaemonSet", Resource("apps/v1", "daemonsets"), "ds", TEMPLATE),
    kind("ReplicaSet", Resource("apps/v1", "replicasets"), "rs", TEMPLATE),
    kind("ReplicationController", Resource("v1", "replicationcontrollers"), "rc", TEMPLATE),
    kind("Job", Resource("batch/v1", "jobs"), "job", TEMPLATE),
    kind("CronJob", Resource("batch/v1", "cronjobs"), "cj", "/spec/jobTemplate/spec/template"),
];

impl WorkloadKind {
    pub fn of(group: &str, name: &str) -> Option<&'static Self> {
        KINDS
            .iter()
            .find(|kind| kind.name == name && kind.resource.0.split_once('/').map_or("", |(group, _)| group) == group)
    }

    /// By any name that kubectl takes, such as `deploy` or `deployments.apps`.
    pub fn called(text: &str) -> Option<&'static Self> {
        let text = text.split('.').next()?;
        KINDS.iter().find(|kind| {
            [kind.name, kind.resource.1, kind.short_name].iter().any(|name| name.eq_ignore_ascii_case(text))
        })
    }

    /// From the words `KIND/NAME`, or `KIND NAME`.
    pub fn with_name(words: &[String]) -> anyhow::Result<(&'static Self, String)> {
        let wanted = words.join("/");
        let Some((Some(kind), name)) = wanted.split_once('/').map(|(kind, name)| (Self::called(kind), name)) else {
            anyhow::bail!("{wanted} is not KIND/NAME with a kind that has pods: {}", Self::names());
        };
        anyhow::ensure!(binnacle_plan::names::is_object_name(name), "{name:?} is not the name of a {}", kind.name);
        Ok((kind, name.into()))
    }

    pub fn names() -> String {
        KINDS.iter().map(|kind| kind.name.to_lowercase()).collect::<Vec<_>>().join(", ")
    }
}

/// A Pod, or a workload's pod template.
pub struct Template<'a> {
    pub kind: &'static WorkloadKind,
    pub namespace: &'a str,
    object: &'a Value,
    pub pod: &'a Value,
}

impl<'a> Template<'a> {
    /// `None` for an object with no pod spec, such as a kustomize patch.
    pub fn of(kind: &'static WorkloadKind, namespace: &'a str, object: &'a Value) -> Option<Self> {
        let pod = object.pointer(kind.pod).filter(|pod| pod["spec"].is_object())?;
        Some(Self { kind, namespace, object, pod })
    }

    pub fn name(&self) -> &'a str {
        let metadata = &self.object["metadata"];
        metadata["name"].as_str().unwrap_or_else(|| metadata["generateName"].text())
    }

    fn is_pod(&self) -> bool {
        self.kind.pod.is_empty()
    }

    /// The pod as JSON. Controllers take only labels and annotations from a template's metadata.
    pub fn pod_text(&self) -> String {
        let metadata = &self.pod["metadata"];
        let own = json!({"labels": metadata["labels"], "annotations": metadata["annotations"]});
        format!(
            r#"{{"metadata":{},"spec":{}}}"#,
            if self.is_pod() && metadata.is_object() { metadata } else { &own },
            self.pod["spec"]
        )
    }

    pub fn subject<'s>(&self, pod: &'s PodJson<'s>) -> Subject<'s>
    where
        'a: 's,
    {
        let owner = Owner {
            api_version: self.kind.resource.0.into(),
            kind: self.kind.name.into(),
            name: self.name().trim_end_matches('-').into(),
            uid: self.object["metadata"]["uid"].text().into(),
        };
        let claims = self.object["spec"]["volumeClaimTemplates"].items().iter();
        let claim_names = claims.map(|claim| claim["metadata"]["name"].text().into()).collect();
        Subject {
            namespace: self.namespace,
            pod,
            template_of: (!self.is_pod()).then_some(Workload { owner, claim_names }),
        }
    }

    /// The commonest slip: the annotation is on the workload, where no pod sees it.
    pub fn misplaced_annotations(&self) -> impl Iterator<Item = Note> {
        let has = |object: &Value, key: &str| object["metadata"]["annotations"].get(key).is_some();
        let misplaced =
            Injection::all().map(Injection::key).filter(move |key| has(self.object, key) && !has(self.pod, key));
        misplaced.map(|key| {
            let template = self.kind.pod[1..].replace('/', ".");
            let message =
                format!("{key} has no effect on the {}; move it to {template}.metadata.annotations", self.kind.name);
            Note::new(NoteCode::MisplacedAnnotation, message)
        })
    }
}

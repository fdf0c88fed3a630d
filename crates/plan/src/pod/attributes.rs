//! Resource attributes: who owns the pod, and what its service is called.

use binnacle_api::resources::InstrumentationSpec;
use binnacle_api::{NoteCode, keys};

use super::attribute_text::Attributes;
use super::container::Container;
use super::facts::{Facts, Kind};
use super::input::{Metadata, Owner};
use super::report::Note;
use super::{Context, Workload};
use crate::names::split_image;

pub const VARIABLE: &str = "OTEL_RESOURCE_ATTRIBUTES";
pub const POD_NAME: &str = "OTEL_RESOURCE_ATTRIBUTES_POD_NAME";
pub const POD_UID: &str = "OTEL_RESOURCE_ATTRIBUTES_POD_UID";
pub const NODE_NAME: &str = "OTEL_RESOURCE_ATTRIBUTES_NODE_NAME";

/// The kinds of owner that are reported, in the order in which they name the service.
const OWNERS: [(&str, &str, &str); 6] = [
    ("Deployment", "k8s.deployment.name", "k8s.deployment.uid"),
    ("ReplicaSet", "k8s.replicaset.name", "k8s.replicaset.uid"),
    ("StatefulSet", "k8s.statefulset.name", "k8s.statefulset.uid"),
    ("DaemonSet", "k8s.daemonset.name", "k8s.daemonset.uid"),
    ("CronJob", "k8s.cronjob.name", "k8s.cronjob.uid"),
    ("Job", "k8s.job.name", "k8s.job.uid"),
];

/// The pod's owners, from the direct one outward.
pub fn owners(pod: &Metadata<'_>, workload: Option<&Workload>, facts: Facts<'_>, notes: &mut Vec<Note>) -> Vec<Owner> {
    let mut owners = workload.map_or_else(|| pod.owner_references.clone(), |workload| vec![workload.owner.clone()]);
    let mut assume = |message: String| notes.push(Note::new(NoteCode::OwnersAssumed, message));
    for owner in owners.clone().iter().take(OWNERS.len()) {
        let kind = match owner.kind.as_str() {
            "ReplicaSet" => Kind::ReplicaSet,
            "Job" => Kind::Job,
            kind @ ("Deployment" | "CronJob") if workload.is_some() => {
                let child = if kind == "CronJob" { "Job" } else { "ReplicaSet" };
                assume(format!("a template does not name its {child}, so attributes that do are left out"));
                continue;
            }
            _ => continue,
        };
        owners.extend(facts.parent(kind, &owner.name).unwrap_or_else(|| {
            assume(format!(
                "{} {} was not seen, so its owner is guessed from its name or left out",
                owner.kind, owner.name
            ));
            let name = pod.deployment_of(owner)?.into();
            Some(Owner { api_version: "apps/v1".into(), kind: "Deployment".into(), name, uid: String::new() })
        }));
    }
    owners
}

fn owner_attributes<'k>(owners: &[Owner], uids: bool) -> impl Iterator<Item = (&'k str, String)> {
    owners.iter().flat_map(move |owner| {
        let keys = OWNERS.iter().find(|(kind, ..)| *kind == owner.kind);
        let pairs =
            keys.into_iter().flat_map(move |(_, name, uid)| [(*name, &owner.name, true), (*uid, &owner.uid, uids)]);
        pairs.filter(|(_, value, wanted)| *wanted && !value.is_empty()).map(|(key, value, _)| (key, value.clone()))
    })
}

fn annotated<'a>(context: &Context<'a>) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let annotations = context.pod.metadata.annotations.iter();
    annotations.filter_map(|(key, value)| Some((key.strip_prefix(keys::RESOURCE_PREFIX)?, value)))
}

fn label<'a>(context: &Context<'a>, spec: &InstrumentationSpec, key: &str) -> Option<&'a str> {
    context.pod.metadata.labels.get(key).filter(|_| spec.defaults.use_labels_for_resource_attributes)
}

pub fn service_name(context: &Context<'_>, spec: &InstrumentationSpec, app: &Container<'_>) -> String {
    let owner = || OWNERS.iter().find_map(|(kind, ..)| context.owners.iter().find(|owner| owner.kind == *kind));
    annotated(context)
        .find_map(|(key, value)| (key == "service.name" && !value.is_empty()).then_some(value))
        .or_else(|| label(context, spec, "app.kubernetes.io/instance"))
        .or_else(|| label(context, spec, "app.kubernetes.io/name"))
        .or_else(|| owner().map(|owner| owner.name.as_str()))
        .or(Some(&*context.pod.metadata.name).filter(|name| !name.is_empty()))
        .unwrap_or(&app.name)
        .into()
}

/// The attributes of an instrumented container. Later sources win.
pub fn of_container<'a: 's, 's>(
    context: &Context<'a>,
    spec: &'s InstrumentationSpec,
    app: &Container<'_>,
) -> Attributes<'s> {
    let namespace = context.namespace_name;
    let mut attributes: Attributes<'s> =
        spec.resource.resource_attributes.iter().map(|(key, value)| (key.as_str(), value.clone())).collect();
    attributes.extend(owner_attributes(&context.owners, spec.resource.add_uids));
    attributes.extend([
        ("k8s.namespace.name", namespace.into()),
        ("k8s.container.name", app.name.to_string()),
        ("k8s.pod.name", format!("$({POD_NAME})")),
        ("service.namespace", namespace.into()),
        ("service.instance.id", format!("{namespace}.$({POD_NAME}).{}", app.name)),
    ]);
    if !context.pod.spec.node_name.is_empty() {
        attributes.insert("k8s.node.name", context.pod.spec.node_name.to_string());
    }
    let from_image = match split_image(&app.image) {
        (_, Some(tag), Some(digest)) => Some(format!("{tag}@{digest}")),
        (_, tag, digest) => tag.or(digest).map(Into::into),
    };
    let version = label(context, spec, "app.kubernetes.io/version").map(Into::into).or(from_image);
    attributes.extend(version.map(|version| ("service.version", version)));
    let annotated = annotated(context).filter(|(key, value)| *key != "service.name" && !value.is_empty());
    attributes.extend(annotated.map(|(key, value)| (key, value.into())));
    attributes
}

pub fn of_sidecar(context: &Context<'_>) -> Attributes<'static> {
    let of_deployments =
        |(key, _): &(&str, String)| key.starts_with("k8s.deployment") || key.starts_with("k8s.replicaset");
    let mut attributes: Attributes<'_> = owner_attributes(&context.owners, true).filter(of_deployments).collect();
    attributes.extend([
        ("k8s.namespace.name", context.namespace_name.into()),
        ("k8s.node.name", format!("$({NODE_NAME})")),
        ("k8s.pod.name", format!("$({POD_NAME})")),
        ("k8s.pod.uid", format!("$({POD_UID})")),
    ]);
    attributes
}

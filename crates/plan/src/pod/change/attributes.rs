//! Resource attributes: where a container runs, who owns its pod, and what its service is called.

use binnacle_api::keys;
use binnacle_api::resources::InstrumentationSpec;

use crate::names::split_image;
use crate::pod::facts::{ARGO, KEDA, KNATIVE};
use crate::pod::gather::Context;
use crate::pod::model::attribute_text::Attributes;
use crate::pod::model::names::{NODE_NAME, POD_NAME, POD_UID};
use crate::pod::model::{Container, Owner};

/// A kind of owner, with the keys of its attributes.
struct OwnerKind {
    kind: &'static str,
    name_key: &'static str,
    uid_key: &'static str,
}

/// The kinds of owner that are reported, in the order in which they name the service.
const OWNER_KINDS: [OwnerKind; 6] = [
    OwnerKind { kind: "Deployment", name_key: "k8s.deployment.name", uid_key: "k8s.deployment.uid" },
    OwnerKind { kind: "ReplicaSet", name_key: "k8s.replicaset.name", uid_key: "k8s.replicaset.uid" },
    OwnerKind { kind: "StatefulSet", name_key: "k8s.statefulset.name", uid_key: "k8s.statefulset.uid" },
    OwnerKind { kind: "DaemonSet", name_key: "k8s.daemonset.name", uid_key: "k8s.daemonset.uid" },
    OwnerKind { kind: "CronJob", name_key: "k8s.cronjob.name", uid_key: "k8s.cronjob.uid" },
    OwnerKind { kind: "Job", name_key: "k8s.job.name", uid_key: "k8s.job.uid" },
];

/// The name of a container's service, from the first of these: an annotation, a label, an owner, the pod, the
/// container.
pub fn service_name(context: &Context<'_>, spec: &InstrumentationSpec, app: &Container<'_>) -> String {
    let stated = annotated(context)
        .find(|(key, _)| *key == "service.name")
        .map(|(_, name)| name)
        .or_else(|| label(context, spec, "app.kubernetes.io/instance"))
        .or_else(|| label(context, spec, "app.kubernetes.io/name"));
    if let Some(name) = stated {
        return name.into();
    }
    if let Some(owner) = namesake(&context.owners) {
        return owner.name.clone();
    }
    let pod_name = &context.pod.metadata.name;
    if pod_name.is_empty() { app.name.to_string() } else { pod_name.to_string() }
}

/// The owner after which a service is named.
fn namesake(owners: &[Owner]) -> Option<&Owner> {
    // The name of a Rollout's ReplicaSet ends in a hash, which changes with each revision.
    let rollout = owners.iter().find(|owner| owner.is(ARGO, "Rollout"));
    let reported = || OWNER_KINDS.iter().find_map(|each| owners.iter().find(|owner| owner.kind == each.kind));
    // Only a template has one of these and no owner of a reported kind.
    let holds_template = |owner: &&Owner| {
        owner.is(KEDA, "ScaledJob") || owner.is(KNATIVE, "Service") || owner.is(KNATIVE, "Configuration")
    };
    rollout.or_else(reported).or_else(|| owners.iter().find(holds_template))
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
    for owner in &context.owners {
        add_owner(&mut attributes, owner, spec.resource.add_uids);
    }
    attributes.extend([
        ("k8s.namespace.name", namespace.into()),
        ("k8s.container.name", app.name.to_string()),
        ("k8s.pod.name", POD_NAME.reference()),
        ("service.namespace", namespace.into()),
        ("service.instance.id", format!("{namespace}.$({}).{}", POD_NAME.variable, app.name)),
    ]);
    if !context.pod.spec.node_name.is_empty() {
        attributes.insert("k8s.node.name", context.pod.spec.node_name.to_string());
    }
    if let Some(version) = service_version(context, spec, app) {
        attributes.insert("service.version", version);
    }
    // The service's name has a variable of its own.
    for (key, value) in annotated(context).filter(|(key, _)| *key != "service.name") {
        attributes.insert(key, value.into());
    }
    attributes
}

/// The attributes of the sidecar. Of the owners, it reports only a Deployment and a ReplicaSet.
pub fn of_sidecar(context: &Context<'_>) -> Attributes<'static> {
    let mut attributes = Attributes::from([
        ("k8s.namespace.name", context.namespace_name.into()),
        ("k8s.node.name", NODE_NAME.reference()),
        ("k8s.pod.name", POD_NAME.reference()),
        ("k8s.pod.uid", POD_UID.reference()),
    ]);
    for owner in context.owners.iter().filter(|owner| matches!(owner.kind.as_str(), "Deployment" | "ReplicaSet")) {
        add_owner(&mut attributes, owner, true);
    }
    attributes
}

fn add_owner(attributes: &mut Attributes<'_>, owner: &Owner, with_uid: bool) {
    let Some(kind) = OWNER_KINDS.iter().find(|each| each.kind == owner.kind) else { return };
    if !owner.name.is_empty() {
        attributes.insert(kind.name_key, owner.name.clone());
    }
    if with_uid && !owner.uid.is_empty() {
        attributes.insert(kind.uid_key, owner.uid.clone());
    }
}

/// The version in the pod's label, or else the tag and digest of the container's image.
fn service_version(context: &Context<'_>, spec: &InstrumentationSpec, app: &Container<'_>) -> Option<String> {
    if let Some(version) = label(context, spec, "app.kubernetes.io/version") {
        return Some(version.into());
    }
    match split_image(&app.image) {
        (_, Some(tag), Some(digest)) => Some(format!("{tag}@{digest}")),
        (_, tag, digest) => tag.or(digest).map(Into::into),
    }
}

/// The key and value of each attribute that an annotation of the pod sets.
fn annotated<'a>(context: &Context<'a>) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let annotations = context.pod.metadata.annotations.iter().filter(|(_, value)| !value.is_empty());
    annotations.filter_map(|(key, value)| Some((key.strip_prefix(keys::RESOURCE_PREFIX)?, value)))
}

/// A label of the pod, if the Instrumentation lets labels set attributes.
fn label<'a>(context: &Context<'a>, spec: &InstrumentationSpec, key: &str) -> Option<&'a str> {
    if spec.defaults.use_labels_for_resource_attributes { context.pod.metadata.labels.get(key) } else { None }
}

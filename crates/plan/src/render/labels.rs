//! The labels and annotations by which rendered objects are recognised.

use binnacle_api::convert::STASH_PREFIX;
use binnacle_api::crds::Kind;
use binnacle_api::keys;
use binnacle_api::resources::{Metadata, Strings};
use serde_json::Value;

use crate::names::shortened;

/// The label with an object's own name.
pub const NAME: &str = "app.kubernetes.io/name";
/// The label with the tag of the image.
pub const VERSION: &str = "app.kubernetes.io/version";
/// The label with the resource that an object belongs to. See [`instance_label`].
pub const INSTANCE: &str = "app.kubernetes.io/instance";
/// The label with the kind of that resource. See [`Kind::component`].
pub const COMPONENT: &str = "app.kubernetes.io/component";
/// The label whose value is always `opentelemetry`.
pub const PART_OF: &str = "app.kubernetes.io/part-of";

/// The annotation that names the collector of a cluster-scoped object, as `namespace/name`. Such an object cannot have
/// an owner reference to it.
pub const OWNER_ANNOTATION: &str = "binnacle.dev/owner";

/// A label selector for the namespaces and pods in Istio's ambient mesh.
pub const AMBIENT_SELECTOR: &str = "istio.io/dataplane-mode=ambient";

/// Whether these labels match [`AMBIENT_SELECTOR`].
pub(super) fn is_ambient(labels: &Value) -> bool {
    labels["istio.io/dataplane-mode"] == "ambient"
}

/// The value of [`INSTANCE`] for a resource.
pub fn instance_label(namespace: &str, name: &str) -> String {
    shortened("{}.{}", &[namespace, name])
}

/// The labels that select the pods of a collector, allocator or bridge.
pub(super) fn selector(kind: Kind, metadata: &Metadata) -> Strings {
    Strings::from([
        (keys::MANAGED_BY.into(), keys::OPERAND_MANAGER.into()),
        (INSTANCE.into(), instance_label(&metadata.namespace, &metadata.name)),
        (PART_OF.into(), "opentelemetry".into()),
        (COMPONENT.into(), kind.component().into()),
    ])
}

/// Whether an annotation is about the resource itself, and so never reaches its objects.
pub(super) fn is_private_annotation(key: &str) -> bool {
    key.starts_with(STASH_PREFIX) || key.starts_with("binnacle.dev/")
}

//! The template of an ephemeral volume's PersistentVolumeClaim.

use binnacle_api::json::Lenient;

use super::field::Field;
use super::formats::{DNS_LABEL, LABEL_KEY, LABEL_VALUE, OBJECT_NAME, is_annotation_key, is_qualified_name};
use super::resources::quantity;
use crate::pod::model::ANNOTATION_BYTES;

const ACCESS_MODES: &[&str] = &["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"];

/// Checks a `volumeClaimTemplate`.
pub fn template(template: Field<'_>) {
    metadata(template.get("metadata"));
    let spec = template.get("spec");
    access_modes(spec.get("accessModes").required());
    size(spec.get("resources"));
    spec.get("selector").check(label_selector);
    spec.get("volumeMode").is_one_of(&["Filesystem", "Block"]);
    spec.get("storageClassName").unless_empty().has_format(&OBJECT_NAME);
    spec.get("volumeAttributesClassName").unless_empty().has_format(&OBJECT_NAME);
    data_sources(spec);
}

fn metadata(metadata: Field<'_>) {
    for (key, field) in metadata.entries() {
        match key {
            "labels" => labels(field),
            "annotations" => annotations(field),
            _ if *field.value == "" => {}
            _ => field.forbid("cannot be set: a claim template takes only labels and annotations"),
        }
    }
}

fn labels(labels: Field<'_>) {
    for (key, value) in labels.entries() {
        if !is_qualified_name(key) {
            value.fail(format!("is not {}", LABEL_KEY.description));
        }
        value.has_format(&LABEL_VALUE);
    }
}

fn annotations(annotations: Field<'_>) {
    for (_, value) in annotations.entries().filter(|(key, _)| !is_annotation_key(key)) {
        value.fail("is not an annotation key such as note or example.com/note");
    }
    let bytes: usize = annotations.entries().map(|(key, value)| key.len() + value.text().len()).sum();
    if bytes > ANNOTATION_BYTES {
        annotations.fail(format!("are larger than {ANNOTATION_BYTES} bytes together"));
    }
}

/// Checks a selector of labels.
pub fn label_selector(selector: Field<'_>) {
    labels(selector.get("matchLabels"));
    for expression in selector.get("matchExpressions").items() {
        let (operator, values) = (expression.get("operator"), expression.get("values"));
        expression.get("key").required().has_format(&LABEL_KEY);
        operator.required().is_one_of(&["In", "NotIn", "Exists", "DoesNotExist"]);
        if matches!(operator.text(), "In" | "NotIn") {
            values.required();
        } else {
            values.unless_empty().forbid("needs the operator In or NotIn");
        }
        values.items().for_each(|value| value.has_format(&LABEL_VALUE));
    }
}

fn access_modes(modes: Field<'_>) {
    modes.items().for_each(|mode| mode.is_one_of(ACCESS_MODES));
    let is_exclusive = |mode: &str| mode == "ReadWriteOncePod";
    if modes.value.texts().any(is_exclusive) && !modes.value.texts().all(is_exclusive) {
        modes.fail("cannot combine ReadWriteOncePod with another mode");
    }
}

fn size(resources: Field<'_>) {
    let (requests, limits) = (resources.get("requests"), resources.get("limits"));
    let storage = requests.get("storage").required();
    if quantity(storage) == Some(0) {
        storage.fail("must be more than zero");
    }
    // The other amounts have no effect, but the API server must be able to read them.
    let other_requests = requests.entries().filter(|(name, _)| *name != "storage");
    for (_, amount) in other_requests.chain(limits.entries()) {
        quantity(amount);
    }
}

fn data_sources(spec: Field<'_>) {
    let (local, general) = (spec.get("dataSource"), spec.get("dataSourceRef"));
    local.check(data_source);
    general.check(data_source);
    let namespace = general.get("namespace").unless_empty();
    namespace.has_format(&DNS_LABEL);
    let differ = ["apiGroup", "kind", "name"].iter().any(|key| local.value[key] != general.value[key]);
    if general.is_set() && (differ || namespace.is_set()) {
        local.forbid("must name the same object as dataSourceRef, in the pod's namespace");
    }
}

fn data_source(source: Field<'_>) {
    source.get("name").required();
    let (group, kind) = (source.get("apiGroup").unless_empty(), source.get("kind").required());
    group.has_format(&OBJECT_NAME);
    if !group.is_set() && kind.text() != "PersistentVolumeClaim" {
        kind.forbid("must be PersistentVolumeClaim when there is no apiGroup");
    }
}

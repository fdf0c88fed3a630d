//! `env`, `envFrom` and the downward API.

use binnacle_api::quantity::nanos;
use serde_json::Value;

use super::field::Field;
use super::formats::{
    DATA_KEY, DIRECT_PATH, DNS_LABEL, Format, OBJECT_NAME, is_annotation_key, is_qualified_name, is_word_byte,
};

const NAME: Format = Format {
    accepts: |name| name.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'='),
    description: "a variable's name: printable ASCII without \"=\"",
};

const NAME_BEFORE_1_32: Format = Format {
    accepts: |name| {
        let starts_well = !name.starts_with(|first: char| first.is_ascii_digit()) && !name.starts_with("..");
        starts_well && name != "." && name.bytes().all(is_word_byte)
    },
    description: "a variable's name before Kubernetes 1.32: letters, digits and -_. with no digit first",
};

/// The fields of a pod that a variable can hold. `spec.host` is an old name of `spec.nodeName`.
const POD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.host",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

/// Checks one entry of `env`.
pub fn variable(variable: Field<'_>) {
    name(variable.get("name").required());
    let from = variable.get("valueFrom");
    if from.is_set() {
        variable.get("value").unless_empty().forbid("cannot be combined with valueFrom");
        value_from(from);
    }
}

fn name(name: Field<'_>) {
    name.has_format(if name.is_before_release(32) { &NAME_BEFORE_1_32 } else { &NAME });
}

fn value_from(from: Field<'_>) {
    from.has_exactly_one(&["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"]);
    from.get("fieldRef").check(|reference| field_ref(reference, POD_FIELDS));
    from.get("resourceFieldRef").check(resource_field_ref);
    from.get("configMapKeyRef").check(key_ref);
    from.get("secretKeyRef").check(key_ref);
    from.get("fileKeyRef").check(file_key_ref);
}

fn key_ref(reference: Field<'_>) {
    reference.get("name").required().has_format(&OBJECT_NAME);
    reference.get("key").required().has_format(&DATA_KEY);
}

fn file_key_ref(reference: Field<'_>) {
    // An older API server drops the field, and then refuses the variable for having no source.
    if reference.is_before_release(35) {
        reference.fail("needs Kubernetes 1.35");
    }
    reference.get("key").required().has_format(&NAME);
    reference.get("volumeName").required().has_format(&DNS_LABEL);
    reference.get("path").required().has_format(&DIRECT_PATH);
}

/// Checks one entry of `envFrom`.
pub fn source(source: Field<'_>) {
    const KINDS: [&str; 2] = ["configMapRef", "secretRef"];
    name(source.get("prefix").unless_empty());
    source.has_exactly_one(&KINDS);
    for kind in KINDS {
        source.get(kind).check(|reference| reference.get("name").required().has_format(&OBJECT_NAME));
    }
}

/// Checks a reference to one of the `offered` fields of the pod, or to one label or annotation.
pub fn field_ref(reference: Field<'_>, offered: &[&str]) {
    reference.get("apiVersion").unless_empty().is_one_of(&["v1"]);
    reference.get("fieldPath").required().check(|path| {
        let keyed = path.text().strip_suffix("']").and_then(|rest| rest.split_once("['"));
        match keyed {
            Some(("metadata.labels", key)) if is_qualified_name(key) => {}
            Some(("metadata.annotations", key)) if is_annotation_key(key) => {}
            Some(_) => path.fail_as_not("a label or annotation with a valid key, as in metadata.labels['app']"),
            None if path.text() == "status.hostIPs" && path.is_before_release(29) => path.fail("needs Kubernetes 1.29"),
            None => path.is_one_of(offered),
        }
    });
}

/// Checks a reference to a container's request or limit.
pub fn resource_field_ref(reference: Field<'_>) {
    let resource = reference.get("resource").required();
    let name = match resource.text().split_once('.') {
        Some(("limits" | "requests", name)) => name,
        _ => "",
    };
    let divisor = reference.get("divisor");
    // Go clients write a divisor that is not set as "0".
    let has_divisor = divisor.is_set() && nanos(divisor.value) != Some(0);
    if name == "cpu" {
        if has_divisor && !is_cpu_unit(divisor.value) {
            divisor.fail_as_not("1 or 1m");
        }
    } else if matches!(name, "memory" | "ephemeral-storage") || name.starts_with("hugepages-") {
        if has_divisor && !is_byte_unit(divisor.value) {
            divisor.fail_as_not("1, or one unit such as 1k, 1M, 1Ki or 1Mi");
        }
    } else if resource.is_set() {
        resource.fail_as_not("a request or limit of cpu, memory, ephemeral-storage or huge pages, as in limits.cpu");
    }
}

/// One whole unit, in the billionths that `nanos` gives.
const ONE: u128 = 1_000_000_000;

fn is_cpu_unit(divisor: &Value) -> bool {
    is_plainly_written(divisor) && nanos(divisor).is_some_and(|amount| amount == ONE || amount == ONE / 1000)
}

/// Whether a divisor is one unit of bytes. Kubernetes compares its shortest form in its own notation, so 1024Ki is
/// 1Mi but 1024 is not 1Ki.
fn is_byte_unit(divisor: &Value) -> bool {
    let base: u128 = if divisor.as_str().is_some_and(|text| text.ends_with('i')) { 1024 } else { 1000 };
    is_plainly_written(divisor) && (0..=6).any(|power| nanos(divisor) == Some(ONE * base.pow(power)))
}

/// Whether a quantity is in its shortest form. Kubernetes keeps `+1`, `01`, `1.` and `1e3` as they are written, so
/// they equal none of its units.
fn is_plainly_written(quantity: &Value) -> bool {
    let Some(text) = quantity.as_str() else { return true };
    let number = text.trim_end_matches(char::is_alphabetic);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    is_digits(whole) && is_digits(fraction) && (whole == "0" || !whole.starts_with('0'))
}

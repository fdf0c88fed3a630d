//! Whose an object is, and whose its fields are.

use binnacle_api::convert::put;
use binnacle_api::keys;
use serde_json::{Value, json};

use crate::json::{Lenient, into_map};
use crate::render::OWNER_ANNOTATION;

pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
pub const COMPONENT_LABEL: &str = "app.kubernetes.io/component";
/// The OpenTelemetry Operator's binary in its image, and as it is built by hand.
const PREDECESSORS: [&str; 2] = ["manager", "opentelemetry-operator"];

pub fn controller(object: &Value) -> Option<&Value> {
    object["metadata"]["ownerReferences"].items().iter().find(|owner| owner["controller"] == true)
}

/// Why an existing object of our name must be left alone. One in our namespace that has no owner is adopted.
pub fn obstacle(desired: &Value, live: &Value) -> Option<String> {
    if !live["metadata"]["deletionTimestamp"].is_null() {
        return Some("it is being deleted".into());
    }
    let Some(owner) = desired["metadata"]["annotations"].get(OWNER_ANNOTATION) else {
        let manager = |object: &Value| object["metadata"]["labels"][keys::MANAGED_BY].text().to_owned();
        let runs_pods = desired["spec"]["template"].is_object();
        if runs_pods && controller(live).is_none() && ![String::new(), manager(desired)].contains(&manager(live)) {
            return Some(format!("it is managed by {}", manager(live)));
        }
        let (ours, theirs) = (controller(desired)?, controller(live)?);
        let is_other = ours["kind"] != theirs["kind"] || ours["name"] != theirs["name"];
        return is_other.then(|| format!("it belongs to {} {}", theirs["kind"].text(), theirs["name"].text()));
    };
    // Two collectors in different namespaces can derive one cluster-wide name, and so can an unrelated role.
    let label = |object: &Value| object["metadata"]["labels"][INSTANCE_LABEL].clone();
    let is_ours = live["metadata"]["annotations"]
        .get(OWNER_ANNOTATION)
        .map_or(label(live) == label(desired), |other| other == owner);
    (!is_ours).then(|| "an object of that name exists and is not this collector's".into())
}

/// The object's `managedFields` with the fields that an earlier operator set handed to `manager`, or `None` if there
/// are none. Otherwise those would stay for ever, since server-side apply removes only what its own manager set.
pub fn inherited_fields(live: &Value, manager: &str) -> Option<Value> {
    fn merge(into: &mut Value, from: &Value) {
        for (key, value) in from.fields() {
            let slot = &mut into[key];
            *slot = into_map(slot.take()).into();
            merge(slot, value);
        }
    }
    let on_object = |entry: &Value| entry["subresource"].is_blank();
    let is_ours = |entry: &Value| on_object(entry) && entry["manager"] == manager && entry["operation"] == "Apply";
    let is_earlier = |entry: &Value| {
        let set_our_label = entry["fieldsV1"]["f:metadata"]["f:labels"].get("f:app.kubernetes.io/managed-by").is_some();
        let name = entry["manager"].text();
        // Many controllers are called `manager`, so that name counts only at adoption.
        let is_predecessor = PREDECESSORS.contains(&name) && !super::drift::is_stamped(live);
        let is_operator = name == manager || is_predecessor || set_our_label && !name.starts_with("kubectl");
        on_object(entry) && entry["operation"] == "Update" && is_operator
    };
    let entries = live["metadata"]["managedFields"].items();
    entries.iter().find(|entry| is_earlier(entry))?;
    let (handed, mut others): (Vec<Value>, Vec<Value>) =
        entries.iter().cloned().partition(|entry| is_ours(entry) || is_earlier(entry));
    let mut fields = json!({});
    handed.iter().for_each(|entry| merge(&mut fields, &entry["fieldsV1"]));
    others.push(json!({"manager": manager, "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": fields}));
    Some(others.into())
}

/// Copies the labels and annotations that `desired` lacks, of the managers that `is_kept` picks, from a live workload.
fn carry_metadata(desired: &mut Value, live: &Value, is_kept: impl Fn(&str) -> bool) {
    let entries = live["metadata"]["managedFields"].items();
    let kept: Vec<&Value> = entries.iter().filter(|entry| is_kept(entry["manager"].text())).collect();
    for path in ["/metadata", "/spec/template/metadata"]
        .iter()
        .flat_map(|at| [format!("{at}/labels"), format!("{at}/annotations")])
    {
        let Some(present) = live.pointer(&path) else { continue };
        let owned = path.replace('/', "/f:");
        let is_owned = |key: &str| {
            kept.iter()
                .filter_map(|entry| entry["fieldsV1"].pointer(&owned))
                .any(|keys| keys.get(format!("f:{key}")).is_some())
        };
        // Turning the scrape annotations off must take effect.
        let is_scrape_hint = |key: &str| {
            present.get(keys::PROMETHEUS_ADDED).is_some()
                && (key == keys::PROMETHEUS_ADDED || keys::PROMETHEUS.contains(&key))
        };
        for (key, value) in
            present.fields().filter(|(key, _)| is_owned(key) && !is_scrape_hint(key) && *key != keys::ALLOCATOR_LINK)
        {
            let at = format!("{path}/{}", key.replace('/', "~1"));
            if desired.pointer(&at).is_none() {
                put(desired, &at, value.clone());
            }
        }
    }
}

/// Keeps the labels and annotations that `manager` set and that are no longer rendered. Removing one from a pod
/// template would restart the pods.
pub fn keep_dropped_metadata(desired: &mut Value, live: &Value, manager: &str) {
    carry_metadata(desired, live, |other| other == manager);
}

/// Keeps other managers' labels, annotations and finalizers, in an object that will replace the live one whole.
pub fn keep_others_metadata(desired: &mut Value, live: &Value, manager: &str) {
    carry_metadata(desired, live, |other| other != manager);
    if let Some(finalizers) = live["metadata"].get("finalizers") {
        put(desired, "/metadata/finalizers", finalizers.clone());
    }
}

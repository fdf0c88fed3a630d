//! Whose an object is, and whose its fields are.

use binnacle_api::convert::put;
use binnacle_api::json::{Lenient, into_map};
use binnacle_api::keys;
use serde_json::{Value, json};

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

/// The keys of the labels or annotations at `path` that the managers which `is_wanted` picks have set.
fn keys_set_by(live: &Value, entries: &Value, path: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let entries = entries.items().iter().filter(|entry| is_wanted(entry["manager"].text()));
    let owned: Vec<&Value> = entries.filter_map(|entry| entry["fieldsV1"].pointer(&path.replace('/', "/f:"))).collect();
    let present = live.pointer(path).into_iter().flat_map(Lenient::fields).map(|(key, _)| key);
    present.filter(|key| owned.iter().any(|keys| keys.get(format!("f:{key}")).is_some())).cloned().collect()
}

/// The keys in a live pod template's `labels` or `annotations` that `manager`, or an operator before it, has set.
pub fn template_keys(live: &Value, manager: &str, map: &str) -> Vec<String> {
    let inherited = inherited_fields(live, manager);
    let entries = inherited.as_ref().unwrap_or(&live["metadata"]["managedFields"]);
    keys_set_by(live, entries, &format!("/spec/template/metadata/{map}"), |other| other == manager)
}

/// Copies the labels and annotations that `rendered` lacks and other managers have set, from a live object to `into`.
pub fn copy_others_metadata(into: &mut Value, rendered: &Value, live: &Value, manager: &str) {
    for metadata in ["/metadata", "/spec/template/metadata"] {
        for path in [format!("{metadata}/labels"), format!("{metadata}/annotations")] {
            for key in keys_set_by(live, &live["metadata"]["managedFields"], &path, |other| other != manager) {
                let at = format!("{path}/{}", key.replace('/', "~1"));
                if let (None, Some(value)) = (rendered.pointer(&at), live.pointer(&at)) {
                    put(into, &at, value.clone());
                }
            }
        }
    }
}

/// Keeps other managers' labels, annotations and finalizers, in an object that will replace the live one whole.
pub fn keep_others_metadata(desired: &mut Value, live: &Value, manager: &str) {
    copy_others_metadata(desired, &desired.clone(), live, manager);
    if let Some(finalizers) = live["metadata"].get("finalizers") {
        put(desired, "/metadata/finalizers", finalizers.clone());
    }
}

//! Whose an object is.

use binnacle_api::json::Lenient;
use binnacle_api::keys;
use serde_json::Value;

use crate::render::labels::{self, OWNER_ANNOTATION};

/// The owner reference to an object's controller, if it has one.
pub fn controller(object: &Value) -> Option<&Value> {
    object["metadata"]["ownerReferences"].items().iter().find(|owner| owner["controller"] == true)
}

/// Whether an object has been deleted, and waits for its finalizers.
pub fn is_being_deleted(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

/// Why an existing object of our name must be left alone. One in our namespace that has no owner is adopted.
pub fn obstacle(desired: &Value, live: &Value) -> Option<String> {
    if is_being_deleted(live) {
        return Some("it is being deleted".into());
    }
    match desired["metadata"]["annotations"].get(OWNER_ANNOTATION) {
        Some(owner) => cluster_scoped_obstacle(owner, desired, live),
        None => namespaced_obstacle(desired, live),
    }
}

fn namespaced_obstacle(desired: &Value, live: &Value) -> Option<String> {
    let Some(theirs) = controller(live) else {
        let manager = label(live, keys::MANAGED_BY).text();
        let has_other_manager = !manager.is_empty() && manager != label(desired, keys::MANAGED_BY).text();
        let runs_pods = desired["spec"]["template"].is_object();
        return (runs_pods && has_other_manager).then(|| format!("it is managed by {manager}"));
    };
    let ours = controller(desired)?;
    let is_other = ours["kind"] != theirs["kind"] || ours["name"] != theirs["name"];
    is_other.then(|| format!("it belongs to {} {}", theirs["kind"].text(), theirs["name"].text()))
}

/// Two collectors in different namespaces can derive one cluster-wide name, and so can an unrelated role.
fn cluster_scoped_obstacle(owner: &Value, desired: &Value, live: &Value) -> Option<String> {
    let is_ours = match live["metadata"]["annotations"].get(OWNER_ANNOTATION) {
        Some(live_owner) => live_owner == owner,
        // The OpenTelemetry Operator's roles have only the label.
        None => label(live, labels::INSTANCE) == label(desired, labels::INSTANCE),
    };
    (!is_ours).then(|| "an object of that name exists and is not this collector's".into())
}

fn label<'a>(object: &'a Value, key: &str) -> &'a Value {
    &object["metadata"]["labels"][key]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_object_that_is_ours_or_nobodys_is_written() {
        let owned_by = |name: &str| json!({"ownerReferences": [{"kind": "K", "name": name, "controller": true}]});
        let service = json!({"metadata": owned_by("main")});
        let workload = json!({"metadata": owned_by("main"), "spec": {"template": {}}});
        let role = json!({"metadata": {"annotations": {OWNER_ANNOTATION: "a/b"}, "labels": {labels::INSTANCE: "a.b"}}});
        let by_helm = json!({"labels": {keys::MANAGED_BY: "Helm"}});
        let foreign_role = Some("an object of that name exists and is not this collector's");
        for (desired, live_metadata, expected) in [
            (&service, json!({}), None),
            (&service, owned_by("main"), None),
            (&service, owned_by("other"), Some("it belongs to K other")),
            (&service, json!({"deletionTimestamp": "t"}), Some("it is being deleted")),
            (&service, by_helm.clone(), None),
            (&workload, by_helm, Some("it is managed by Helm")),
            (&role, json!({"labels": {labels::INSTANCE: "a.b"}}), None),
            (&role, json!({"annotations": {OWNER_ANNOTATION: "a/b"}}), None),
            (
                &role,
                json!({"annotations": {OWNER_ANNOTATION: "c/d"}, "labels": {labels::INSTANCE: "a.b"}}),
                foreign_role,
            ),
            (&role, json!({}), foreign_role),
        ] {
            let live = json!({"metadata": live_metadata});
            assert_eq!(obstacle(desired, &live).as_deref(), expected, "{live}");
        }
    }
}

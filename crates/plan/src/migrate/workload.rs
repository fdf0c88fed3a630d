//! The changes to a live workload that restart its pods.

use binnacle_api::json::Lenient;
use serde_json::Value;

use super::difference::differences;

/// The fields of a live workload that adoption would change and that restart its pods.
pub fn restarting_changes(rendered: &Value, live: &Value) -> Vec<String> {
    let ours = &rendered["spec"];
    let stored = &live["spec"];
    let mut found = differences(&ours["template"]["spec"], &stored["template"]["spec"], "template.spec");
    found.extend(differences(&ours["selector"], &stored["selector"], "selector"));
    found.extend(differences(&ours["serviceName"], &stored["serviceName"], "serviceName"));
    // Labels and annotations that are not rendered stay, at least until the template changes anyway.
    for map in ["labels", "annotations"] {
        for (key, value) in ours["template"]["metadata"][map].fields() {
            if stored["template"]["metadata"][map][key] != *value {
                found.push(format!("template.metadata.{map}[{key}]"));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn server_defaults_restart_nothing_but_a_dropped_field_does() {
        let workload = |container: Value| json!({"spec": {"template": {"spec": {"containers": [container]}}}});
        let ours = workload(json!({"name": "c", "ports": [{"containerPort": 1}], "resources": {"limits": {"cpu": 1}}}));
        let stored = json!({
            "name": "c", "imagePullPolicy": "Always", "securityContext": {},
            "ports": [{"containerPort": 1, "hostPort": 1, "protocol": "TCP"}], "resources": {"limits": {"cpu": "1000m"}},
        });
        assert_eq!(restarting_changes(&ours, &workload(stored.clone())), [""; 0]);
        let mut more = stored;
        more["args"] = json!(["--old"]);
        assert_eq!(restarting_changes(&ours, &workload(more)), ["template.spec.containers[c].args"]);
    }

    #[test]
    fn a_changed_label_restarts_pods_but_an_extra_one_does_not() {
        let workload = |labels: Value| json!({"spec": {"template": {"metadata": {"labels": labels}}}});
        let changes = restarting_changes(&workload(json!({"a": "1"})), &workload(json!({"a": "2", "b": "1"})));
        assert_eq!(changes, ["template.metadata.labels[a]"]);
    }
}

//! Finds the pod templates that ask for an injection in an object of a kind that binnacle does not know.

use binnacle_api::Injection;
use binnacle_api::json::Lenient;
use binnacle_api::schema::Finding;
use serde_json::Value;

/// A warning at each annotation that asks for an injection, in anything that is shaped like a pod template.
pub fn annotated_templates(object: &Value) -> Vec<Finding> {
    let mut found = Vec::new();
    search(object, &mut Vec::new(), &mut found);
    found
}

fn search(value: &Value, path: &mut Vec<String>, found: &mut Vec<Finding>) {
    if is_template(value, path) {
        let annotations = &value["metadata"]["annotations"];
        for key in Injection::all().map(Injection::key).filter(|key| annotations.get(key).is_some()) {
            let field = ["metadata", "annotations", key].map(String::from);
            let problem = "is in a template that binnacle does not know; this kind is left as it is here, \
                although the webhook injects its pods";
            found.push(Finding { path: [&path[..], &field].concat(), problem: problem.into() });
        }
    }
    let items = value.items().iter().enumerate().map(|(index, item)| (index.to_string(), item));
    for (step, child) in value.fields().map(|(key, child)| (key.to_string(), child)).chain(items) {
        path.push(step);
        search(child, path, found);
        path.pop();
    }
}

/// Some controllers write the containers themselves, and take only metadata from a field such as `template.pod`.
fn is_template(value: &Value, path: &[String]) -> bool {
    let has_telling_name = |step: &String| step == "pod" || step.to_lowercase().contains("template");
    value["spec"]["containers"].is_array() || path.last().is_some_and(has_telling_name)
}

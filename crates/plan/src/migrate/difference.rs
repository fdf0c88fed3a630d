//! Compares what we would write with what is stored, which has been through the API server's defaulting.

use std::collections::BTreeSet;

use binnacle_api::json::Lenient;
use binnacle_api::quantity::millis;
use serde_json::Value;

/// What the API server fills in when a pod template leaves it out.
#[rustfmt::skip]
const DEFAULTED: [&str; 18] = [
    "apiVersion", "defaultMode", "divisor", "dnsPolicy", "failureThreshold", "imagePullPolicy", "periodSeconds",
    "protocol", "restartPolicy", "schedulerName", "scheme", "serviceAccount", "successThreshold",
    "terminationGracePeriodSeconds", "terminationMessagePath", "terminationMessagePolicy", "timeoutSeconds", "volumeMode",
];

/// The paths at which writing `ours` would change `stored`. Each starts with `path`.
pub fn differences(ours: &Value, stored: &Value, path: &str) -> Vec<String> {
    let mut found = Vec::new();
    compare(ours, stored, path, &mut found);
    found
}

fn compare(ours: &Value, stored: &Value, path: &str, found: &mut Vec<String>) {
    if ours == stored || (is_zero(ours) && is_zero(stored)) {
        return;
    }
    let field = path.rsplit('.').next().unwrap_or_default();
    match (ours, stored) {
        (Value::Null, _) if DEFAULTED.contains(&field) => {}
        (Value::Object(our_fields), Value::Object(stored_fields)) => {
            let keys: BTreeSet<&String> = our_fields.keys().chain(stored_fields.keys()).collect();
            for key in keys {
                // With the host's network, the API server copies each port to the host.
                let is_copied = key == "hostPort" && ours[key].is_null() && stored[key] == stored["containerPort"];
                if !is_copied {
                    compare(&ours[key], &stored[key], &format!("{path}.{key}"), found);
                }
            }
        }
        (Value::Array(our_items), Value::Array(stored_items)) if our_items.len() == stored_items.len() => {
            for (index, (ours, stored)) in our_items.iter().zip(stored_items).enumerate() {
                let name = ours["name"].as_str().map_or_else(|| index.to_string(), Into::into);
                compare(ours, stored, &format!("{path}[{name}]"), found);
            }
        }
        _ if is_same_quantity(ours, stored, path) => {}
        _ => found.push(path.into()),
    }
}

/// Whether a value says no more than its absence would.
fn is_zero(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(is_zero),
        _ => value.is_blank() || *value == false || *value == 0,
    }
}

/// Whether the path holds a quantity, and the two are spellings of one amount, such as `1` and `1000m`.
fn is_same_quantity(ours: &Value, stored: &Value, path: &str) -> bool {
    let is_quantity = ["resources.", "sizeLimit", "divisor"].iter().any(|part| path.contains(part));
    is_quantity && millis(ours).is_some() && millis(ours) == millis(stored)
}

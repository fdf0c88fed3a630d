//! Restarts a collector when it gains, loses or changes its allocator.
//!
//! The config's hash, which must equal the OpenTelemetry Operator's, does not cover that. Nor can every pod template
//! carry a second one, which would restart adopted pods. So it enters the template with the first such change.

use binnacle_api::convert::put;
use binnacle_api::keys::ALLOCATOR_LINK;
use serde_json::Value;

use super::drift::is_stamped;

pub fn mark_allocator_change(desired: &mut Value, live: &Value) {
    let link =
        |workload: &Value| workload["metadata"]["annotations"][ALLOCATOR_LINK].as_str().unwrap_or("none").to_owned();
    let in_template = format!("/spec/template/metadata/annotations/{}", ALLOCATOR_LINK.replace('/', "~1"));
    let wanted = link(desired);
    if live.pointer(&in_template).is_some() || is_stamped(live) && link(live) != wanted {
        put(desired, &in_template, wanted.into());
    }
}

//! Restarts a collector when it gains, loses or changes its allocator.
//!
//! The config's hash, which must equal the OpenTelemetry Operator's, does not cover that. Nor can every pod template
//! carry a second one, which would restart adopted pods. So it enters the template with the first such change.

use binnacle_api::json::{pointer_segment, put};
use binnacle_api::keys::ALLOCATOR_LINK;
use serde_json::Value;

use super::drift::is_stamped;

/// Copies the digest of a workload's allocator into its pod template, if it has changed now or ever before.
pub fn mark_allocator_change(desired: &mut Value, live: &Value) {
    let in_template = format!("/spec/template/metadata/annotations/{}", pointer_segment(ALLOCATOR_LINK));
    let link = allocator_link(desired).to_owned();
    let has_changed_before = live.pointer(&in_template).is_some();
    let changes_now = is_stamped(live) && allocator_link(live) != link;
    if has_changed_before || changes_now {
        put(desired, &in_template, link.into());
    }
}

fn allocator_link(workload: &Value) -> &str {
    workload["metadata"]["annotations"][ALLOCATOR_LINK].as_str().unwrap_or("none")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::reconcile::drift;

    #[test]
    fn the_link_enters_the_template_with_its_first_change_and_stays() {
        let linked = |link: Option<&str>| json!({"metadata": {"annotations": {ALLOCATOR_LINK: link}}});
        let stamped = |mut workload: Value| {
            drift::stamp(&mut workload);
            workload
        };
        let mut changed_before = linked(Some("a"));
        changed_before["spec"]["template"] = linked(Some("a"));
        for (live, wanted, expected) in [
            (linked(None), Some("a"), None),
            (stamped(linked(Some("a"))), Some("a"), None),
            (stamped(linked(Some("a"))), Some("b"), Some("b")),
            (stamped(linked(Some("a"))), None, Some("none")),
            (stamped(changed_before), Some("a"), Some("a")),
        ] {
            let mut desired = linked(wanted);
            mark_allocator_change(&mut desired, &live);
            assert_eq!(
                desired["spec"]["template"]["metadata"]["annotations"][ALLOCATOR_LINK].as_str(),
                expected,
                "{live}"
            );
        }
    }
}

//! The API server calls the pod webhook again if a later webhook changed the pod. This keeps that call from reporting
//! what the first one did.
//!
//! The two calls may reach different replicas, so the pod itself has to tell. The first call's decisions are in its
//! status annotation. A template can carry a copy of that too, but then `managedFields` says that a client wrote it.

use binnacle_api::{Reason, keys};
use binnacle_plan::pod::{Decision, Plan, PodJson, Recorded, Status};
use serde_json::json;

use crate::cluster::authorship::Authorship;

/// Leaves in the plan only the decisions that are still to be reported. `text` is what `pod` was read from.
pub fn keep_what_is_new(plan: &mut Plan, pod: &PodJson<'_>, text: &str) {
    let Some(status) = pod.metadata.annotations.get(keys::STATUS) else { return };
    let authorship = Authorship::of(text);
    if authorship.admission_added_annotation(keys::STATUS) {
        let first_call = Status::read(Some(status)).decisions;
        plan.decisions.retain(|decision| !first_call.iter().any(|recorded| repeats(decision, recorded)));
        return;
    }
    // This call overwrites the copy, unless it has only opt-outs, which are not recorded. The annotation is then not the
    // client's any more, and a second call must be able to see that.
    if plan.decisions.iter().any(|decision| decision.reason != Reason::OptedOut) {
        for record in authorship.records_of_annotation(keys::STATUS) {
            append(&mut plan.patch, &json!({"op": "remove", "path": record}).to_string());
        }
    }
}

/// Whether a decision says again what the first call recorded, or only finds that call's work.
fn repeats(decision: &Decision, recorded: &Recorded) -> bool {
    let is_the_same = decision.reason.code() == recorded.reason && decision.container == recorded.container;
    decision.injection == recorded.injection && (is_the_same || decision.reason == Reason::AlreadyInjected)
}

/// Adds an operation to the text of a JSON patch.
fn append(patch: &mut Option<Vec<u8>>, operation: &str) {
    match patch {
        Some(list) => {
            // The operation goes before the closing bracket.
            list.pop();
            list.extend(format!(",{operation}]").as_bytes());
        }
        None => *patch = Some(format!("[{operation}]").into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operation_extends_a_patch_or_starts_one() {
        let mut patch = None;
        append(&mut patch, "1");
        append(&mut patch, "2");
        assert_eq!(patch.unwrap(), b"[1,2]");
    }
}

//! What repair knows of an Argo Rollout.
//!
//! A change to its template would start a canary or a preview, with all their steps. So it is restarted by
//! `spec.restartAt`, after which its controller evicts each pod that is older, a few at a time.

use binnacle_api::json::Lenient;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

/// Whether a workload is a Rollout. Unlike a built-in kind, a custom resource states its kind even in a list.
pub(super) fn is_rollout(workload: &Value) -> bool {
    workload["kind"] == "Rollout"
}

/// The time of its last restart, which may be under way or yet to come.
pub(super) fn restart_at(rollout: &Value) -> Option<Timestamp> {
    rollout["spec"]["restartAt"].text().parse().ok()
}

/// Whether its controller has evicted the last pod of the last restart, if it has had one.
pub(super) fn has_restarted(rollout: &Value) -> bool {
    restart_at(rollout).is_none_or(|asked| rollout["status"]["restartedAt"].text().parse().ok() == Some(asked))
}

/// Whether it has a revision that is not promoted yet, or that was aborted.
pub(super) fn is_in_update(rollout: &Value) -> bool {
    let status = &rollout["status"];
    let is_promoted = status["stableRS"].is_null() || status["stableRS"] == status["currentPodHash"];
    !is_promoted || status["abort"] == true || !status["pauseConditions"].items().is_empty()
}

/// The `restartAt` that replaces all of these pods, even if our clock is behind the cluster's.
///
/// It has whole seconds, as the controller's copy in `status.restartedAt` will.
pub(super) fn restart_time(now: Timestamp, pods_created: impl Iterator<Item = Timestamp>) -> Timestamp {
    let second = pods_created.map(|created| created.as_second() + 1).fold(now.as_second(), i64::max);
    Timestamp::from_second(second).unwrap_or(now)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::repair::Blocker;
    use crate::repair::workload::is_rolled_out;

    const EARLY: &str = "2027-01-01T00:00:00Z";
    const LATE: &str = "2027-01-01T00:00:09Z";

    fn rollout(changes: &Value) -> Value {
        let mut rollout = json!({"kind": "Rollout", "metadata": {"generation": 2}, "spec": {}, "status": {
            "observedGeneration": "2", "phase": "Healthy", "stableRS": "a", "currentPodHash": "a", "availableReplicas": 1,
        }});
        for (pointer, value) in changes.fields() {
            binnacle_api::json::put(&mut rollout, pointer, value.clone());
        }
        rollout
    }

    #[test]
    fn a_rollout_is_up_once_it_is_healthy_and_its_restart_is_over() {
        for (changes, expected) in [
            (json!({}), true),
            (json!({"/status/observedGeneration": "1"}), false),
            (json!({"/status/phase": "Progressing"}), false),
            (json!({"/spec/restartAt": LATE}), false),
            (json!({"/spec/restartAt": LATE, "/status/restartedAt": EARLY}), false),
            (json!({"/spec/restartAt": LATE, "/status/restartedAt": LATE}), true),
            (json!({"/status/replicas": 2}), true),
            (json!({"/status": {}}), false),
        ] {
            assert_eq!(is_rolled_out(&rollout(&changes)), expected, "{changes}");
        }
    }

    #[test]
    fn a_rollout_that_is_paused_or_in_an_update_is_left_alone() {
        for (changes, expected) in [
            (json!({}), None),
            (json!({"/spec/paused": true}), Some(Blocker::Paused)),
            (json!({"/status/currentPodHash": "b"}), Some(Blocker::InUpdate)),
            (json!({"/status/abort": true}), Some(Blocker::InUpdate)),
            (json!({"/status/pauseConditions": [{"reason": "CanaryPauseStep"}]}), Some(Blocker::InUpdate)),
        ] {
            assert_eq!(Blocker::of_controller(&rollout(&changes)), expected, "{changes}");
        }
    }

    #[test]
    fn a_restart_is_later_than_every_pod_and_has_whole_seconds() {
        let time = |text: &str| text.parse::<Timestamp>().unwrap();
        let now = time("2027-01-01T00:00:05.7Z");
        assert_eq!(restart_time(now, [time(EARLY)].into_iter()), time("2027-01-01T00:00:05Z"));
        assert_eq!(restart_time(now, [time(LATE)].into_iter()), time("2027-01-01T00:00:10Z"));
    }
}

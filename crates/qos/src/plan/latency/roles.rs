//! Which pods are batch work, and which are services.

use binnacle_api::node_policy::LatencyProtection;
use binnacle_linux::cgroup::Qos;

use crate::pod::{ClassLabel, Essential, Pod, Pods};
use crate::snapshot::Role;

/// The role of the pod whose cgroup is named for `uid` and lies in `class`.
pub fn role_of(uid: &str, class: Qos, pods: Option<&Pods>, policy: &LatencyProtection) -> Role {
    let Some(pods) = pods else { return if class == Qos::BestEffort { Role::Batch } else { Role::Service } };
    match pods.get(uid) {
        // A pod that is not listed yet may turn out to be essential.
        None => Role::Spared,
        Some(pod) if !is_batch(pod, class, policy) => Role::Service,
        Some(pod) if pod.needs_its_weight() => Role::Spared,
        Some(_) => Role::Batch,
    }
}

fn is_batch(pod: &Pod, class: Qos, policy: &LatencyProtection) -> bool {
    if matches!(pod.essential, Some(Essential::Critical | Essential::Static | Essential::Daemon)) {
        return false;
    }
    if let Some(label) = pod.label {
        return label == ClassLabel::BestEffort;
    }
    let label = |key: &str| pod.labels.get(key).map(String::as_str);
    class == Qos::BestEffort || policy.batch_pods.as_ref().is_some_and(|selector| selector.matches(label))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn batch_work_is_named_by_selector_class_or_label_and_is_never_essential() {
        let policy = serde_json::from_value(json!({"batchPods": {"matchLabels": {"tier": "batch"}}})).unwrap();
        let named = json!({"tier": "batch"});
        let resizing = json!([{"type": "PodResizeInProgress", "status": "True"}]);
        let with_init = json!({"phase": "Pending", "initContainerStatuses": [{"containerID": "x://1"}]});
        for (class, pod, expected) in [
            (Qos::Burstable, json!({}), Role::Service),
            (Qos::BestEffort, json!({}), Role::Batch),
            (Qos::Guaranteed, json!({"metadata": {"labels": named}}), Role::Batch),
            (Qos::Burstable, json!({"metadata": {"labels": {"koordinator.sh/qosClass": "BE"}}}), Role::Batch),
            (
                Qos::BestEffort,
                json!({"metadata": {"labels": {"koordinator.sh/qosClass": "LS", "tier": "batch"}}}),
                Role::Service,
            ),
            (
                Qos::Burstable,
                json!({"metadata": {"labels": named, "ownerReferences": [{"kind": "DaemonSet"}]}}),
                Role::Service,
            ),
            (Qos::BestEffort, json!({"spec": {"priority": 2_000_000_000}}), Role::Service),
            (Qos::BestEffort, json!({"metadata": {"deletionTimestamp": "now"}}), Role::Spared),
            (Qos::BestEffort, json!({"status": {"phase": "Running", "conditions": resizing}}), Role::Spared),
            (Qos::BestEffort, json!({"status": {"phase": "Pending"}}), Role::Spared),
            (Qos::BestEffort, json!({"status": with_init}), Role::Batch),
        ] {
            let pods = Pods::from([("uid".into(), Pod::new(&pod).into())]);
            assert_eq!(role_of("uid", class, Some(&pods), &policy), expected, "{pod}");
        }
        assert_eq!(role_of("uid", Qos::BestEffort, Some(&Pods::new()), &policy), Role::Spared);
        assert_eq!(role_of("uid", Qos::BestEffort, None, &policy), Role::Batch);
    }
}

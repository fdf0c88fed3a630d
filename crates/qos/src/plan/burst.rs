//! `cpuBurst`: containers with a CPU limit may spend quota that they saved earlier.

use binnacle_api::node_policy::Spec;

use crate::desired::Plan;
use crate::knob::{Knob, Value};
use crate::pod::{ClassLabel, Pod};
use crate::snapshot::{ServiceQuota, Snapshot};

/// Whether a pod gets no burst, since Koordinator's label gives it CPUs of its own or marks it as batch work.
pub fn is_exempt(pod: &Pod) -> bool {
    matches!(pod.label, Some(ClassLabel::Reserved | ClassLabel::BestEffort))
}

/// Gives each pod and container that has a quota a share of it as its burst.
pub fn plan(spec: &Spec, snapshot: &Snapshot) -> Plan {
    let Some(policy) = &spec.cpu_burst else { return Ok(Vec::new()) };
    let mut desired = Vec::new();
    for reading in &snapshot.survey.service_quotas {
        let pod = snapshot.pod(&reading.pod_uid).map(AsRef::as_ref);
        if pod.is_some_and(is_exempt) {
            continue;
        }
        let quota = coming_quota(reading, pod);
        let burst = Value::Amount(quota * u64::from(policy.percent) / 100);
        let rationale = snapshot.rationale(format_args!("a burst of {}% of the quota, {quota} us", policy.percent));
        let path = snapshot.layout.burst_file(&reading.cgroup);
        desired.push(snapshot.desired(&reading.cgroup, path, Knob::Number, burst, &rationale));
    }
    Ok(desired)
}

/// The cgroup's quota, or the lower one that the pod's spec calls for.
///
/// The kernel refuses a quota under the burst, so a pod that is being resized down needs its burst lowered first.
fn coming_quota(reading: &ServiceQuota, pod: Option<&Pod>) -> u64 {
    let limit = pod.and_then(|pod| pod.cpu_limit_of(&reading.cgroup));
    match (limit, reading.period) {
        (Some(cores), Some(period)) => reading.quota.min((cores * period as f64).round() as u64),
        _ => reading.quota,
    }
}

#[cfg(test)]
mod tests {
    use binnacle_linux::cgroup::Qos;
    use serde_json::json;

    use super::*;
    use crate::pod::Container;
    use crate::testing::{cgroup, describe, pod, snapshot, spec};

    #[test]
    fn the_burst_is_a_share_of_the_quota_or_of_a_lower_limit() {
        // The container `app` has a quota of one core, and its pod has two.
        for (case, label, limits, expected) in [
            ("as specified", None, [Some(1.0), Some(1.0)], Some([50_000, 100_000])),
            ("resized down", None, [Some(0.5), Some(1.0)], Some([25_000, 75_000])),
            ("resized up", None, [Some(3.0), Some(1.0)], Some([50_000, 100_000])),
            ("one has no limit", None, [Some(0.5), None], Some([25_000, 100_000])),
            ("LS", Some(ClassLabel::LatencySensitive), [None, None], Some([50_000, 100_000])),
            ("LSR", Some(ClassLabel::Reserved), [None, None], None),
            ("BE", Some(ClassLabel::BestEffort), [None, None], None),
        ] {
            let id = "c".repeat(64);
            let containers = vec![
                Container { name: "app".into(), id: id.clone(), cpu_limit: limits[0], ..Container::default() },
                Container { cpu_limit: limits[1], ..Container::default() },
            ];
            let pod = Pod { label, containers, ..pod('a', Qos::Burstable) };
            let path = cgroup(&pod).path;
            let reading =
                |cgroup, quota| ServiceQuota { cgroup, pod_uid: pod.uid.clone(), quota, period: Some(100_000) };
            let mut snapshot = snapshot(std::slice::from_ref(&pod));
            snapshot.survey.service_quotas = vec![reading(format!("{path}/{id}"), 100_000), reading(path, 200_000)];

            let desired = plan(&spec(json!({"cpuBurst": {"percent": 50}})), &snapshot).unwrap();
            let expected = expected.map_or(Vec::new(), |[app, pod]| {
                vec![format!("ns/a/app cpu.max.burst={app}"), format!("ns/a cpu.max.burst={pod}")]
            });
            assert_eq!(describe(&desired), expected, "{case}");
            assert!(plan(&Spec::default(), &snapshot).unwrap().is_empty());
        }
    }
}

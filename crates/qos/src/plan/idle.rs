//! `cpuIdle`: BestEffort pods run only when nothing else wants the CPU.

use binnacle_api::node_policy::Spec;

use crate::desired::Plan;
use crate::knob::{Knob, Value};
use crate::node::PodCgroup;
use crate::snapshot::Snapshot;

/// Turns `cpu.idle` on for each BestEffort pod that is not essential.
///
/// It is never set on the class. The kubelet sets the class's weight when it starts, and an idle cgroup refuses that, so
/// the kubelet could not start again.
pub fn plan(spec: &Spec, snapshot: &Snapshot) -> Plan {
    if !spec.makes_best_effort_idle() {
        return Ok(Vec::new());
    }
    let rationale = snapshot.rationale("BestEffort pods run only when nothing else wants the CPU");
    let idle = |pod: &PodCgroup| {
        let path = snapshot.layout.idle_file(&pod.path);
        snapshot.desired(&pod.path, path, Knob::Idle, Value::Amount(1), &rationale)
    };
    let pods = snapshot.survey.best_effort_pods.iter();
    Ok(pods.filter(|pod| !is_spared(pod, snapshot)).map(idle).collect())
}

fn is_spared(cgroup: &PodCgroup, snapshot: &Snapshot) -> bool {
    match snapshot.pod(&cgroup.uid) {
        Some(pod) => pod.essential.is_some() || pod.needs_its_weight(),
        // A pod that the cluster has not listed yet may turn out to be essential.
        None => snapshot.pods.is_some(),
    }
}

#[cfg(test)]
mod tests {
    use binnacle_linux::cgroup::Qos;
    use serde_json::json;

    use super::*;
    use crate::pod::{Essential, Pod};
    use crate::testing::{cgroup, describe, pod, snapshot, spec};

    #[test]
    fn only_pods_that_cannot_be_essential_are_made_idle() {
        let plain = pod('a', Qos::BestEffort);
        let daemon = Pod { essential: Some(Essential::Daemon), ..plain.clone() };
        let by_uid = format!("{} cpu.idle=1", plain.uid);
        for (case, is_on, pods, expected) in [
            ("plain", true, snapshot(std::slice::from_ref(&plain)).pods, vec!["ns/a cpu.idle=1"]),
            ("essential", true, snapshot(&[daemon]).pods, vec![]),
            ("not listed yet", true, snapshot(&[]).pods, vec![]),
            ("no cluster", true, None, vec![by_uid.as_str()]),
            ("off", false, None, vec![]),
        ] {
            let mut snapshot = Snapshot { pods, ..snapshot(&[]) };
            snapshot.survey.best_effort_pods = vec![cgroup(&plain)];
            assert_eq!(describe(&plan(&spec(json!({"cpuIdle": is_on})), &snapshot).unwrap()), expected, "{case}");
        }
    }
}

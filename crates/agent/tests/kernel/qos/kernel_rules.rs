//! What the kernel refuses must stop neither the limit nor a new pod.

use super::*;

/// With the floor at the threshold, the limit does not depend on the machine's load.
const FIFTH: &str = "thresholdPercent: 20, minPercent: 20";

/// Holds the class to a fifth of the CPUs, and checks that a stop undoes exactly that.
fn limit_and_restore(pods: &Pods) {
    let first = pods.files();
    pods.policy(&format!("cpuSuppression: {{{FIFTH}}}"));
    let agent = pods.agent("--tick 100ms");
    until("the limit", || pods.limit() <= 0.21 * pods.cpus);
    pods.stop(agent);
    assert_eq!(pods.files(), first);
    pods.assert_audit_explains(&first);
}

#[test]
fn the_class_is_limited_though_its_pods_have_higher_quotas() {
    let pods = Pods::new();
    pods.set_quota(JOB, pods.cpus as u64 * 75_000);
    pods.set_quota(&format!("{JOB}/app"), pods.cpus as u64 * 75_000);
    limit_and_restore(&pods);
}

#[test]
fn the_class_is_limited_though_it_and_a_container_have_higher_bursts() {
    let pods = Pods::new();
    for cgroup in ["besteffort", &format!("{JOB}/app")] {
        pods.set_quota(cgroup, pods.cpus as u64 * 75_000);
        fs::write(pods.node.layout.burst_file(&pods.cgroup(cgroup)), (pods.cpus as u64 * 50_000).to_string()).unwrap();
    }
    limit_and_restore(&pods);
}

#[test]
fn under_a_cpuset_the_static_policy_can_start_a_container_on_all_shared_cpus() {
    let pods = Pods::new();
    assert!(pods.cpus >= 2.0, "this needs two CPUs");
    let all = pods.node.cpus_of(&pods.node.layout.kubepods).unwrap();
    let shared = binnacle_qos::knob::format_set(&all);
    let state = format!(r#"{{"policyName": "static", "defaultCpuSet": "{shared}"}}"#);
    fs::write(pods.bench.path("cpu_manager_state"), state).unwrap();
    pods.policy(&format!("cpuSuppression: {{policy: cpuset, {FIFTH}}}"));
    let is_narrowed = |container: &str| pods.node.cpus_of(&pods.cgroup(container)).unwrap() != all;
    // With the kubelet's folder, as on the node itself, and without, as in a pod.
    for (number, folder) in [".", "absent"].into_iter().enumerate() {
        let flags = format!("--config policy.yaml --kubelet-dir {folder} --tick 100ms");
        let agent = pods.bench.spawn(&format!("exec {} {flags} 2>> log", pods.command()));
        until("the first container to be narrowed", || is_narrowed(&format!("{JOB}/app")));
        let pod = format!("besteffort/pod{number:032x}");
        let container = format!("{pod}/{}", "c".repeat(64));
        pods.add(&pod);
        pods.add(&container);
        fs::write(pods.file(&container, "cpuset.cpus"), &shared).unwrap();
        until("the new container to be narrowed", || is_narrowed(&container));
        pods.stop(agent);
        assert!(!is_narrowed(&container) && !is_narrowed(&format!("{JOB}/app")));
    }
}

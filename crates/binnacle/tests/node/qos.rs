//! The guard as a DaemonSet, on the kubelet's own cgroups.

use serde_json::Value;

use crate::cluster::*;
use crate::support::Lenient;

const AGENT: &str = "--set agent.namespace=agents,agent.qos.enabled=true,agent.qos.evict=true";

fn pod(name: &str, fields: &str, script: &str, resources: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, namespace: shop, labels: {{app: {name}}}}}, spec: {{terminationGracePeriodSeconds: 0,
            containers: [{{name: app, image: 'localhost/busybox:test', args: [sh, -c, '{script}'], resources: {{{resources}}}}}], {fields}}}}}\n"
    )
}

fn policy(spec: &str) -> String {
    format!("{{apiVersion: binnacle.dev/v1alpha1, kind: NodePolicy, metadata: {{name: test}}, spec: {{{spec}}}}}")
}

fn in_class(names: &str) -> String {
    sh(&format!(
        "cd /sys/fs/cgroup; cd cpu 2>/dev/null || true; cd kubepods/besteffort; cat {names} 2>/dev/null || true"
    ))
}

/// In microseconds of each period. `None` is no limit.
fn quota() -> Option<u64> {
    in_class("cpu.cfs_quota_us cpu.max").split_whitespace().next().unwrap().parse().ok()
}

fn records(flags: &str) -> Vec<Value> {
    sh(&format!("binnacle audit {flags} -o json")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn await_record(flags: &str, field: &str, part: &str) -> Value {
    until(|| {
        let records = records(flags);
        let found = records.iter().find(|record| record[field].text().contains(part));
        found.cloned().ok_or_else(|| format!("no {field} has {part:?}: {}", Value::from(records.clone())))
    })
}

fn await_quota(what: &str, holds: impl Fn(Option<u64>) -> bool) {
    until(|| {
        let quota = quota();
        if holds(quota) { Ok(()) } else { Err(format!("no {what}: the quota is {quota:?}")) }
    });
}

#[test]
fn jobs_are_held_back_and_throttled_for_a_service_told_why_freed_and_evicted_within_their_budget() {
    reset();
    namespaces("agents", "privileged");
    namespaces("shop", "baseline");
    install(AGENT);
    sh("kubectl -n agents rollout status daemonset/binnacle-agent --timeout=120s");
    for (spec, named) in [
        ("cpuSuppression: {thresholdPercent: 101}", "thresholdPercent"),
        ("memoryEviction: {lowerPercent: 80}", "must be below"),
        ("cpuSuppression: {minPercent: 66}", "must not be above"),
        ("cpuEviction: {}", "needs cpuSuppression"),
    ] {
        assert!(try_sh("kubectl apply -f -", &policy(spec)).errors.contains(named), "{spec}");
    }
    crate::neighbours::assert_a_job_is_found_and_held_back();

    let (spin, cpus) = ("while :; do :; done", std::thread::available_parallelism().unwrap().get() as u64);
    apply(&pod("job", "", &format!("kept=$(head -c 9000000 /dev/zero | tr \"\\0\" x); {spin}"), ""));
    sh("kubectl -n shop wait --for=condition=Ready pod/job --timeout=60s");
    assert_eq!(quota(), None, "nothing is on without a policy");
    apply(&policy("cpuSuppression: {policy: cfsQuota, thresholdPercent: 90, holdSeconds: 2}, cpuIdle: true"));
    await_quota("roomy limit", |quota| quota > Some(cpus * 50_000));

    apply(&pod(
        "service",
        "",
        &format!("for each in $(seq {cpus}); do ({spin}) & done; wait"),
        &format!("requests: {{cpu: 100m}}, limits: {{cpu: {}m}}", cpus * 700),
    ));
    await_quota("cut", |quota| quota.is_some_and(|quota| quota < cpus * 25_000));
    let why = await_record("--pod job -n shop --since 10m", "reason", "top consumers: shop/service");
    assert!(why["reason"].text().contains("CPUs x 90%") && why["node"] == "node", "{why}");
    assert!(records("--pod service -n shop").is_empty());
    sh("kubectl -n shop delete pod service");

    // Only a kubelet could bring the agent back, so it has to start on what the killed one left.
    assert_eq!(in_class("cpu.idle pod*/cpu.idle"), "0\n1\n");
    sh("kill -STOP $(pidof kubelet); kill -KILL $(pidof binnacle-agent); touch $BINNACLE_NODE/restart-kubelet");
    until_sh("test ! -e $BINNACLE_NODE/restart-kubelet");
    apply(&pod("after", "", "sleep 1000", "requests: {cpu: 1m}"));
    sh("kubectl -n shop wait --for=condition=Ready pod/after --timeout=90s; kubectl delete nodepolicy test");
    await_quota("lift", |quota| quota.is_none());
    until(|| if in_class("pod*/cpu.idle") == "0\n" { Ok(()) } else { Err("the pod is still idle".into()) });

    // Any node has more than 1% of its memory in use.
    until_sh("binnacle audit");
    apply(
        "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: job, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {app: job}}}}",
    );
    until_sh("kubectl -n shop get pdb job -o jsonpath={.status.currentHealthy} | grep 1");
    apply(&policy("memoryEviction: {thresholdPercent: 1}"));
    assert_eq!(await_record("--pod shop/job", "error", "disruption budget")["outcome"], "failed");
    sh(
        "kubectl -n shop get pod job; kubectl -n shop delete pdb job; kubectl -n shop wait --for=delete pod/job --timeout=60s; kubectl -n shop get pod after",
    );
    let evictions: Vec<Value> = records("--node node")
        .into_iter()
        .filter(|record| record["action"] == "evict")
        .map(|record| record["outcome"].clone())
        .collect();
    assert_eq!(evictions, ["failed", "done"]);

    // With the agent's own token.
    apply(&(pod("elsewhere", "nodeName: other", "true", "") + &policy("").replacen('{', "---\n{", 1)));
    for (name, refusal) in [("elsewhere", "on its own node"), ("after", "best-effort")] {
        let evict = format!(
            r#"agent=$(kubectl -n agents get pods -o jsonpath={{.items[0].metadata.name}})
            token=$(kubectl -n agents create token binnacle-agent --bound-object-kind Pod --bound-object-name $agent)
            kubectl --token $token create --raw /api/v1/namespaces/shop/pods/{name}/eviction -f -"#
        );
        let eviction = format!(
            r#"{{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {{"name": "{name}", "labels": {{"binnacle.dev/guard": "true"}}}}}}"#
        );
        sh(&format!("kubectl -n shop get pod {name}"));
        let answer = try_sh(&evict, &eviction);
        assert!(answer.errors.contains(refusal), "{answer:?}");
    }
    sh("kubectl -n shop delete pod elsewhere --force --ignore-not-found");
}

//! A Burstable Job beside a service, on the kubelet's own cgroups: found, held back, and audited.

use serde_json::Value;

use crate::cluster::*;
use crate::support::Lenient;

/// The service is Guaranteed, so the Burstable class's weight is in play too. It works for a moment after each short sleep.
const WORKLOADS: &str = r#"
{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop}, spec: {terminationGracePeriodSeconds: 0, containers: [
  {name: app, image: 'localhost/busybox:test', args: [sh, -c, 'while :; do usleep 5000; done'],
   resources: {limits: {cpu: 500m, memory: 64Mi}}}]}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: train, namespace: shop}, spec: {template: {metadata: {labels: {tier: batch}},
  spec: {restartPolicy: Never, terminationGracePeriodSeconds: 0, containers: [
    {name: app, image: 'localhost/busybox:test', args: [sh, -c, 'for each in $(seq $(nproc)); do while :; do :; done & done; wait'],
     resources: {requests: {cpu: 700m}}}]}}}}"#;
const POLICY: &str = "{apiVersion: binnacle.dev/v1alpha1, kind: NodePolicy, metadata: {name: protect},
    spec: {latencyProtection: {batchPods: {matchLabels: {tier: batch}}}}}";

/// Needs the guard to be installed, with no policy, and the namespace `shop`. It leaves both as they were.
pub fn assert_a_job_is_found_and_held_back() {
    let selects_all = POLICY.replace("{matchLabels: {tier: batch}}", "{}");
    assert!(try_sh("kubectl apply -f -", &selects_all).errors.contains("must name a label"));
    apply(WORKLOADS);
    let job = until(|| {
        let ran = try_sh("binnacle neighbours pod/cart -n shop -o json", "");
        let answer: Value = serde_json::from_str(&ran.out).unwrap_or_default();
        let culprit = answer["nodes"][0]["victims"][0]["culprits"][0]["pod"].text();
        culprit
            .strip_prefix("shop/")
            .filter(|name| name.starts_with("train-"))
            .map(String::from)
            .ok_or(format!("{ran:?}"))
    });
    let table = sh("binnacle neighbours --node node");
    assert!(table.lines().any(|row| row.contains(" shop/cart ") && row.contains(&job)), "{table}");

    let folder = format!("pod{}", json(&format!("kubectl -n shop get pod {job}"))["metadata"]["uid"].text());
    let (weight, kubelets_weight) = (weight_of(&folder), weight_of("."));
    let is_held_back = || {
        let (idle, class_weight) = (in_class(&format!("{folder}/cpu.idle")), weight_of("."));
        let is_held = idle == 1 && class_weight <= kubelets_weight - weight + 10;
        if is_held { Ok(()) } else { Err(format!("cpu.idle is {idle}, and the class weighs {class_weight}")) }
    };
    apply(POLICY);
    until(is_held_back);
    until_sh(&format!("binnacle audit -n shop --pod {job} | grep 'it protects.* shop/cart (waited '"));

    // A kubelet that starts writes the class's weight, and fails if it cannot.
    sh("touch $BINNACLE_NODE/restart-kubelet");
    until_sh("test ! -e $BINNACLE_NODE/restart-kubelet");
    sh("kubectl -n shop run later --image localhost/busybox:test -- sleep 1000
        kubectl -n shop wait --for=condition=Ready pod/later --timeout=90s");
    until(is_held_back);

    sh("kubectl delete nodepolicy protect");
    until(|| {
        let found = (in_class(&format!("{folder}/cpu.idle")), weight_of(&folder), weight_of("."));
        if found == (0, weight, kubelets_weight) { Ok(()) } else { Err(format!("{found:?} is not restored")) }
    });
    // The restarted kubelet reports the agent as unready until its next probe.
    let records = until_sh("binnacle audit -o json");
    assert!(records.lines().all(|record| record.contains(r#""outcome":"done""#)), "{records}");
    sh("kubectl -n shop delete job/train pod/cart pod/later --cascade=foreground --grace-period=1");
}

/// The number in whichever of some files of the Burstable class exists.
fn in_class(names: &str) -> u64 {
    let line = format!(
        "cd /sys/fs/cgroup; cd cpu 2>/dev/null || true; cd kubepods/burstable; cat {names} 2>/dev/null || true"
    );
    sh(&line).trim().parse().unwrap()
}

fn weight_of(folder: &str) -> u64 {
    in_class(&format!("{folder}/cpu.shares {folder}/cpu.weight"))
}

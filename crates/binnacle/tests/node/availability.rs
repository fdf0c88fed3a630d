//! No pod is missed while binnacle changes, and none is held up while it is down.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use binnacle_daemon::api::{Api, Deletion};
use serde_json::json;

use crate::cluster::*;
use crate::support::Lenient;

/// Creates pods until told to stop. Gives their number, and the times of those that got no agent.
async fn stream(api: Api, stop: &AtomicBool) -> (usize, Vec<String>) {
    // The gate spares the kubelet; admission is the same.
    let pod = json!({
        "metadata": {"generateName": "stream-", "annotations": {"instrumentation.opentelemetry.io/inject-java": "true"}},
        "spec": {"schedulingGates": [{"name": "test"}], "containers": [{"name": "app", "image": "app"}]},
    });
    let (mut count, mut missed) = (0, Vec::new());
    while !stop.load(Ordering::Relaxed) {
        let made = api.create("/api/v1/namespaces/shop/pods", &pod).await.unwrap();
        count += 1;
        if made["spec"]["initContainers"].is_null() {
            missed.push(made["metadata"]["creationTimestamp"].text().into());
        }
        api.delete(&format!("/api/v1/namespaces/shop/pods/{}", made["metadata"]["name"].text()), Deletion::default())
            .await
            .unwrap();
        tokio::time::sleep(Duration::from_millis(30)).await;
    }
    (count, missed)
}

fn upgrade(mark: &str) {
    let pods = || sh(&format!("{SYSTEM} get pods -l app.kubernetes.io/component=operator -o name"));
    let before = pods();
    install(&format!("--set podAnnotations.mark={mark}"));
    until(|| {
        if pods().lines().any(|pod| before.contains(pod)) { Err("an old replica still runs".into()) } else { Ok(()) }
    });
}

#[test]
fn an_upgrade_and_a_forced_rotation_miss_no_pod_and_an_outage_blocks_none() {
    reset();
    install("");
    namespaces("shop", "baseline");
    apply(&instrumentation("shop", "main", "http://localhost:4318"));
    let certificate = || {
        sh(&format!("{SYSTEM} get secret binnacle-webhook-tls --ignore-not-found -o jsonpath='{{.data.tls\\.crt}}'"))
    };
    let (count, missed) = while_observing(stream, || {
        let first = certificate();
        upgrade("one");
        assert_eq!(certificate(), first, "an upgrade keeps the certificate");
        sh(&format!("{SYSTEM} delete secret binnacle-webhook-tls"));
        until_sh(&format!(
            "test $({SYSTEM} logs -l app.kubernetes.io/component=operator --tail -1 | grep -c 'serving a new certificate') = 2"
        ));
        assert!(![first, String::new()].contains(&certificate()));
        // New replicas mean new connections, and so handshakes with the new certificate.
        upgrade("two");
    });
    println!("{count} pods were created");
    assert!(count > 100 && missed.is_empty(), "of {count} pods, missed at {missed:?}");

    sh(&format!(
        "{SYSTEM} scale deployment/binnacle --replicas 0; {SYSTEM} wait --for=delete pods --all --timeout=60s"
    ));
    apply(&sleeper("shop", "late", "I/inject-java: 'true'"));
    await_deployments("shop");
    assert!(json("kubectl -n shop get pods -l app=late")["items"][0]["spec"]["initContainers"].is_null());
    let faults = findings(&report("check --no-pull"), "fault");
    assert_has(&faults, "operator: 0 of 0 replicas");
    assert_has(&faults, "came back untouched");
    sh(&format!("{SYSTEM} scale deployment/binnacle --replicas 2"));
    until_sh(QUICK_CHECK);
    let row = &json("kubectl binnacle -n shop status")["workloads"][0];
    assert_eq!([&row["name"], &row["state"]], ["late", "missed"]);
    sh("binnacle repair -n shop --yes --soak 1s; binnacle status -n shop --strict");
}

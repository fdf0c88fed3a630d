//! The controllers when processes die.

use serde_json::json;

use crate::support::{BINARY, objects, output};
use crate::*;

fn many() -> String {
    (0..20).map(|index| collector(&format!("c{index}"), "replicas: 0")).collect()
}

#[tokio::test]
async fn a_kill_in_mid_reconcile_converges_after_a_restart() {
    // The Lease makes this one admit the resources and not reconcile them.
    let plane = ControlPlane::start().await.unwrap();
    let lease = "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: 9f7554c3.opentelemetry.io},
        spec: {holderIdentity: other, leaseDurationSeconds: 600}}";
    plane.admin.create_namespace("binnacle-system").await.unwrap();
    plane.admin.apply_all(lease, "binnacle-system").await.unwrap();
    let standby = operator(&plane, "").await;
    plane.admin.apply_all(&many(), "default").await.unwrap();
    assert_eq!(writes(&plane), [""; 0]);
    standby.stop().await.unwrap();

    let args = ["--local", "--enable-leader-election=false"];
    let first = Operator::launch(&plane, BINARY.as_ref(), &args).await.unwrap();
    tokio::time::timeout(Duration::from_secs(60), async {
        while audits(&first).is_empty() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    })
    .await
    .unwrap();
    first.kill().await.unwrap();
    let deployments = plane.admin.api.list("/apis/apps/v1/namespaces/default/deployments", "").await.unwrap();
    assert!(deployments.len() < 20, "the kill came too late");

    let _second = operator(&plane, args[1]).await;
    await_rendered(&plane, &many()).await;
    let kinds = "get deployments,services,configmaps,serviceaccounts,poddisruptionbudgets,networkpolicies";
    let (names, _) = plane.kubectl_ok(&format!("{kinds} -l app.kubernetes.io/managed-by -o name"), "").await.unwrap();
    assert_eq!(names.lines().count(), objects(&output("render -f -", &many())).len());
}

#[tokio::test]
async fn a_standby_takes_over_from_a_killed_leader() {
    let (plane, leader) = start("").await;
    plane.admin.apply_all(&collector("main", ""), "default").await.unwrap();
    await_rendered(&plane, &collector("main", "")).await;
    let folder = plane.webhook_certificate().unwrap();
    let args = ["--cert-dir", folder.to_str().unwrap(), "--metrics-secure=false"];
    let standby = Operator::launch(&plane, BINARY.as_ref(), &args).await.unwrap();
    until("the standby", async || standby.log().contains("waiting for the Lease")).await;

    let delete = async || plane.kubectl_ok("delete service main-collector", "").await.unwrap();
    delete().await;
    await_rendered(&plane, &collector("main", "")).await;
    assert_eq!((metric(&leader, "binnacle_leader").await, metric(&standby, "binnacle_leader").await), (1, 0));
    assert_eq!(audits(&standby), [""; 0]);

    leader.kill().await.unwrap();
    delete().await;
    until("the takeover", async || audits(&standby) == ["create Service main-collector Missing"]).await;
    assert_eq!(metric(&standby, "binnacle_leader").await, 1);
}

#[tokio::test]
async fn an_api_server_restart_expires_the_watches_and_loses_nothing() {
    let (mut plane, operator) = start("--zap-log-level=debug").await;
    plane.admin.apply_all(&many(), "default").await.unwrap();
    await_rendered(&plane, &many()).await;

    // Changes that the operator cannot have handled when its watches break.
    operator.signal("STOP").await.unwrap();
    plane.kubectl_ok("delete service c0-collector", "").await.unwrap();
    let edited = "/apis/apps/v1/namespaces/default/deployments/c1-collector";
    plane.admin.api.merge(edited, &json!({"spec": {"replicas": 3}})).await.unwrap();
    plane.restart_api_server().await.unwrap();
    operator.signal("CONT").await.unwrap();

    eventually(60, async || plane.admin.apply_all(&collector("late", ""), "default").await).await.unwrap();
    await_rendered(&plane, &(many() + &collector("late", ""))).await;
    await_value(&plane, edited, |deployment| deployment["spec"]["replicas"] == 0).await;
    assert!(!audits(&operator).iter().any(|record| record.starts_with("delete")));
    assert!(operator.log().contains("a watch expired"));
}

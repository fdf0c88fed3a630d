//! Starting, serving and stopping.

use crate::support::{BINARY, Pod, ROOT, output, read};
use crate::*;

#[tokio::test]
async fn local_leaves_nothing_behind_but_the_resources_and_starts_again_after_a_kill() {
    let (plane, first) = start("").await;
    plane.admin.apply_all(&read("examples/shop.yaml"), "").await.unwrap();
    first.kill().await.unwrap();
    let asks = pod("shop", "sidecar.opentelemetry.io/inject: telemetry/sidecar", "");
    let status = async || Pod::last_of(vec![dry_run(&plane, &asks).await.unwrap().0]).status();
    assert!(status().await.is_empty());
    let second = operator(&plane, "").await;
    assert_eq!(status().await, ["sidecar=Injected"]);
    second.stop().await.unwrap();
    let (left, _) = plane
        .kubectl_ok("get mutatingwebhookconfigurations,validatingwebhookconfigurations -o name", "")
        .await
        .unwrap();
    assert_eq!(left, "");
    plane.kubectl_ok("-n telemetry delete otelcol/sidecar otelinst/standard", "").await.unwrap();
}

#[tokio::test]
async fn local_passes_the_check_and_takes_every_example() {
    let (plane, operator) = start("").await;
    let checked = binnacle(&plane, "check", "").await;
    assert_eq!(checked.code, 0, "{checked:?}");
    plane.kubectl_ok(&format!("apply --validate=strict -f {ROOT}/examples"), "").await.unwrap();
    operator.stop().await.unwrap();
}

#[tokio::test]
async fn with_crds_from_elsewhere_local_refuses_and_the_plain_operator_waits_for_them() {
    let plane = ControlPlane::start().await.unwrap();
    let folder = plane.webhook_certificate().unwrap();
    let plain = Operator::launch(&plane, BINARY.as_ref(), &["--cert-dir", folder.to_str().unwrap()]).await.unwrap();
    let readiness = async |wanted: (u16, &str)| {
        let check = async || {
            let (status, text) = Operator::get(plain.health_port, "/readyz").await?;
            anyhow::ensure!(status == wanted.0 && text.contains(wanted.1), "{status} {text}");
            Ok(())
        };
        eventually(40, check).await.unwrap();
    };
    readiness((503, "the list of instrumentations")).await;
    assert_eq!(Operator::get(plain.health_port, "/healthz").await.unwrap().0, 200);
    plane.kubectl_ok("apply -f -", &output("crds", "")).await.unwrap();
    readiness((200, "ok")).await;

    let scrape = async |token: &str| {
        let request =
            http::Request::get("/metrics").header("authorization", format!("Bearer {token}")).body(Vec::new().into());
        Operator::client("https", plain.metrics_port).unwrap().send(request.unwrap()).await.unwrap().status().as_u16()
    };
    let token = plane.token("default", "default").await.unwrap();
    assert_eq!((scrape("wrong").await, scrape(&token).await), (401, 403));
    plane.kubectl_ok("create clusterrole scrape --verb=get --non-resource-url=/metrics", "").await.unwrap();
    plane
        .kubectl_ok("create clusterrolebinding scrape --clusterrole=scrape --serviceaccount=default:default", "")
        .await
        .unwrap();
    assert_eq!(scrape(&token).await, 200);

    let mut local = Operator::launch(&plane, BINARY.as_ref(), &["--local"]).await.unwrap();
    assert_eq!(local.wait().await.unwrap().code(), Some(2));
    assert!(local.log().contains("was not installed by `binnacle operator --local`"), "{}", local.log());
    plain.stop().await.unwrap();
}

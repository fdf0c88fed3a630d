//! Many namespaces, large resources, an aggregated API that is down, and a log that nobody reads.

use serde_json::json;

use crate::support::{BINARY, Lenient, yaml};
use crate::*;

#[tokio::test]
async fn a_hundred_watched_namespaces_take_few_descriptors() {
    let names: Vec<String> = (1..100).map(|number| format!("team-{number}")).chain(["default".into()]).collect();
    let (plane, operator) = start(&format!("--watch-namespace {}", names.join(","))).await;
    let watches = || plane.operator_requests().unwrap().iter().filter(|line| line.starts_with("watch ")).count();
    plane.admin.apply_all(&(INSTRUMENTATION.to_owned() + "\n" + &collector("main", "")), "default").await.unwrap();
    await_rendered(&plane, &collector("main", "")).await;
    until("the watches", async || watches() > 2000).await;

    assert!(review(&operator, &pod("default", JAVA, "")).await["patch"].is_string());
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", operator.pid())).unwrap().count();
    assert!(descriptors < 200, "{descriptors}");
}

#[tokio::test]
async fn while_the_route_api_is_down_other_objects_are_reconciled() {
    // Its Service has no endpoints, so the API server answers 503 for it.
    let down = "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.route.openshift.io},
        spec: {group: route.openshift.io, version: v1, groupPriorityMinimum: 100, versionPriority: 10,
        insecureSkipTLSVerify: true, service: {namespace: default, name: absent}}}";
    let plane = ControlPlane::start().await.unwrap();
    plane.admin.apply_all(down, "").await.unwrap();
    let asked = async || plane.kubectl("get --raw /apis/route.openshift.io/v1", b"").await.unwrap().stderr;
    until("a 503", async || String::from_utf8(asked().await).unwrap().contains("ServiceUnavailable")).await;

    let operator = operator(&plane, "").await;
    let routed = collector("routed", "ingress: {type: route, hostname: example.com}");
    plane.admin.apply_all(&(collector("plain", "") + &routed), "default").await.unwrap();
    await_rendered(&plane, &collector("plain", "")).await;
    plane.admin.await_object("/apis/apps/v1/namespaces/default/deployments/routed-collector").await.unwrap();
    let path = "/apis/opentelemetry.io/v1beta1/namespaces/default/opentelemetrycollectors/routed";
    await_value(&plane, path, |routed| routed["status"].to_string().contains("Route ")).await;
    let waited_for = |record: &Value| record["waiting_for"].text().contains("routes");
    assert!(!operator.records().iter().any(waited_for), "{}", operator.log());
}

#[tokio::test]
async fn with_a_log_that_nobody_reads_the_operator_works_on_and_stops() {
    let plane = ControlPlane::start().await.unwrap();
    let (_unread, pipe) = std::io::pipe().unwrap();
    let operator = Operator::local_logging_to(&plane, BINARY.as_ref(), pipe.into()).await.unwrap();
    // Each refusal's line has the pod's name.
    let refused = pod("default", JAVA, "").replace("name: pod", &format!("name: {}", "x".repeat(60_000)));
    let work = async {
        while metric(&operator, "binnacle_log_lines_dropped_total").await == 0 {
            assert!(review(&operator, &refused).await["warnings"][0].text().contains("InstrumentationNotFound"));
        }
        plane.admin.apply_all(&collector("main", ""), "default").await.unwrap();
        await_rendered(&plane, &collector("main", "")).await;
    };
    tokio::time::timeout(Duration::from_secs(90), work).await.unwrap();
    operator.stop().await.unwrap();
}

#[tokio::test]
async fn large_resources_are_injected_and_whatever_is_stored_is_converted() {
    let (plane, operator) = start("").await;
    let variables =
        Vec::from_iter((0..20).map(|number| json!({"name": format!("V{number}"), "value": "x".repeat(1000)})));
    let mut sidecar = yaml(&collector("first", "mode: sidecar"));
    sidecar["spec"]["env"] = variables.into();
    plane.admin.apply(&sidecar, "default").await.unwrap();
    let asking = pod("default", "sidecar.opentelemetry.io/inject: 'true'", "");
    assert!(dry_run(&plane, &asking).await.unwrap().0["spec"].to_string().contains("V19"));
    sidecar["metadata"]["name"] = "second".into();
    plane.admin.apply(&sidecar, "default").await.unwrap();
    let is_ambiguous =
        async || dry_run(&plane, &asking).await.unwrap().1.contains("2 sidecar collectors: first, second");
    until("both to be seen", is_ambiguous).await;

    // A collector that was just small enough to be admitted has more values once it has a status.
    sidecar["spec"]["config"]["exporters"]["debug"]["many"] = vec![1; 200_000].into();
    let request = json!({"uid": "u", "desiredAPIVersion": "opentelemetry.io/v1alpha1", "objects": [sidecar]});
    let (status, answer) = post(&operator, "/convert", json!({"request": request}).to_string()).await;
    assert!(status == 200 && answer.contains(r#""apiVersion":"opentelemetry.io/v1alpha1""#), "{status}");
}

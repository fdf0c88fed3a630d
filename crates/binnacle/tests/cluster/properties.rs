//! The API server is the judge: of what it admits, of QoS classes, and of what a file means.

mod draw;
mod each_value;
mod shapes;
mod stored_slips;
mod whole_schemas;

use serde_json::Value;

use crate::support::scenarios::{PRELOAD, injected, scenarios};
use crate::support::{ALL_LANGUAGES, Lenient, Pod, output};
use crate::*;

async fn admit(plane: &ControlPlane, pod: &Value) -> Result<Value, String> {
    let path = format!("/api/v1/namespaces/{}/pods", pod["metadata"]["namespace"].text());
    plane.admin.api.dry_run().create(&path, pod).await.map_err(|error| error.cause)
}

#[tokio::test]
async fn the_webhook_equals_inject_and_never_costs_a_pod_its_admission_or_class() {
    check_scenarios("").await;
}

#[tokio::test]
async fn so_it_is_with_the_preload_library() {
    check_scenarios(PRELOAD).await;
}

async fn check_scenarios(flags: &str) {
    let (plane, first) = start("").await;
    let scenarios = scenarios(250);
    for objects in scenarios.chunks(50) {
        let apply = async |objects: &Vec<Value>| {
            for object in &objects[..objects.len() - 1] {
                plane.admin.apply(object, "").await.unwrap();
            }
        };
        futures::future::join_all(objects.iter().map(apply)).await;
    }
    first.stop().await.unwrap();
    let mut expected = Vec::new();
    for (before, after) in scenarios.iter().zip(injected(&scenarios, flags)) {
        let (pod, offline) = (before.last().unwrap(), after.last().unwrap());
        let Ok(plain) = admit(&plane, pod).await else { continue };
        let offline = admit(&plane, offline).await.unwrap_or_else(|error| panic!("{error}\n{offline}"));
        let warned = Pod::last_of(vec![offline.clone()]).status().concat().contains("QosChanged");
        assert_eq!(offline["status"]["qosClass"] != plain["status"]["qosClass"], warned, "{offline}");
        expected.push((pod, offline));
    }
    assert!(expected.len() > 150, "{}", expected.len());

    let _operator = operator(&plane, &format!("{ALL_LANGUAGES} {flags}")).await;
    for (pod, offline) in expected {
        let [online, offline] = [admit(&plane, pod).await.unwrap(), offline].map(|pod| Pod::last_of(vec![pod]));
        assert_eq!(online.spec(), offline.spec());
        assert_eq!(
            (online.status(), &online.json["metadata"]["labels"]),
            (offline.status(), &offline.json["metadata"]["labels"])
        );
    }
}

#[tokio::test]
async fn files_are_read_and_written_as_kubectl_reads_them() {
    let plane = ControlPlane::start().await.unwrap();
    let text = "apiVersion: example.com/v1\nkind: Probe\nmetadata: {name: p}\nbase: &base {p: 1, q: 1}
scalars: [y, n, yes, No, on, OFF, yEs, true, TRUE, tRue, ~, null, 0644, 0o17, 089, 0x1F, 0b11, -0x1f, 1_000, +1, 1., .5, 1e3, 1.0,
  2.5e-3, 12:30, 1:2:3, 2001-12-14, 2001-12-14T21:59:43Z, 1.2.3, 0x, -, _1, '0644', \"on\", !!str 5, !!int '5', !!binary aGk=, =]
keys: {on: a, n: b, 7: c, 0x10: d, 1.5: e, dup: 1, dup: 2}
merged: {p: 0, <<: *base, q: 2}
folded: >\n  a\n  b\n\n  c\nkept: |+\n  a\n\nlast: |\n  no line end";
    let kubectl = async |text: &str| {
        let (out, _) = plane.kubectl_ok("patch --local --type=merge -p {} -o json -f -", text).await.unwrap();
        serde_json::from_str::<Value>(&out).unwrap()
    };
    let ours = output("inject -o json -f -", text);
    let expected = kubectl(text).await;
    assert_eq!(serde_json::from_str::<Value>(&ours).unwrap(), expected);
    assert_eq!(kubectl(&output("inject -f -", &ours)).await, expected);
}

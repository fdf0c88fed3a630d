//! The inventory beside a real API server, on processes in cgroups of the test's own.

use binnacle_api::inventory::report;
use binnacle_harness::MadeUpNode;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::support::{AGENT, Cgroups};

fn language(report: &Value) -> &Value {
    &report["spec"]["containers"][0]["finding"]["runtime"]["language"]
}

#[tokio::test]
async fn a_report_follows_the_main_program_and_is_written_only_when_it_differs() {
    let cgroups = Cgroups::new(&Cgroups::hierarchies()[0]);
    let node = MadeUpNode::start(&report::crd(), &cgroups.0).await.unwrap();
    let admin = &node.plane.admin;
    for namespace in ["shop", "later"] {
        admin.create_namespace(namespace).await.unwrap();
    }
    let mut agent = node.start_agent(AGENT.as_ref(), &[]).unwrap();

    // Each program runs until it reads a line.
    let script = "export PASSWORD=hush-variable; perl -e '<STDIN>'; exec python3 -c 'input()' hush-argument";
    let mut container = node.run_pod("shop", "cart", script).await.unwrap();
    node.await_report("shop", |report| language(report) == "perl").await.unwrap();
    container.stdin.as_mut().unwrap().write_all(b"\n").await.unwrap();
    let report = node.await_report("shop", |report| language(report) == "python").await.unwrap();
    assert_eq!(report["spec"]["containers"][0]["telemetry"], json!({"state": "not-loaded"}));
    assert_eq!(report["metadata"]["ownerReferences"][0]["kind"], "Node");
    assert!(!report.to_string().contains("hush"), "{report}");

    // A report that is changed or deleted is put right.
    let path = MadeUpNode::report_path("shop");
    admin.api.merge(&path, &json!({"spec": {"containers": [], "omitted": 7}})).await.unwrap();
    node.await_report("shop", |stored| stored["spec"] == report["spec"]).await.unwrap();
    admin.api.delete(&path, Default::default()).await.unwrap();
    node.await_report("shop", |stored| stored["spec"] == report["spec"]).await.unwrap();

    // By the time that a new agent has written and deleted another report, it has looked at this one's pod many times.
    agent.kill().await.unwrap();
    let writes_to_shop = || node.writes().unwrap().iter().filter(|write| write.ends_with(" shop/node")).count();
    let before = writes_to_shop();
    let _agent = node.start_agent(AGENT.as_ref(), &["--namespace=shop,later"]).unwrap();
    let _job = node.run_pod("later", "job", "exec perl -e '<STDIN>'").await.unwrap();
    node.await_report("later", |report| language(report) == "perl").await.unwrap();
    node.plane.kubectl_ok("delete pod job -n later --force", "").await.unwrap();
    node.await_report("later", Value::is_null).await.unwrap();
    assert!(before >= 4);
    assert_eq!(writes_to_shop(), before);
}

use binnacle_api::{Reason, Scope};
use serde_json::{Value, json};

use super::*;
use crate::pod::Plan;
use crate::pod::facts::Kind;
use crate::pod::tests::{TestCluster, app_pod};
use crate::rollback::Hold;

const TEAM: Audience<'_> = Audience::Namespace("shop");

/// The JSON that an audience is sent of a plan, and the plan that its command reads from that.
fn told(audience: Audience<'_>, plan: Plan, cluster: &TestCluster) -> (String, Plan) {
    let text = serde_json::to_string(&audience.plan(plan, &cluster.settings.scope)).unwrap();
    let plan = serde_json::from_str::<SharedPlan>(&text).unwrap().into_plan();
    (text, plan)
}

fn java_plan(cluster: &TestCluster, value: &str) -> Plan {
    cluster.admit(app_pod(&format!("inject-java: '{value}'"), "")).plan
}

fn hold(digest: &str, namespace: Option<&str>) -> Value {
    let workload = namespace.map(|name| json!({"namespace": name, "kind": "Job", "name": "j", "application": "a"}));
    let spec = json!({
        "injection": "java", "digest": digest, "resource": "bank/same", "image": "java:1", "workload": workload,
        "exempt": ["Deployment bank/shop", "Deployment shop/cart"],
        "cause": "Crash", "message": "in Deployment bank/vault, it exited", "blame": "Confirmed",
    });
    json!({"metadata": {"name": namespace.unwrap_or("all")}, "spec": spec})
}

#[test]
fn a_plan_arrives_whole_but_for_its_patch_and_the_values_in_that() {
    let cluster = TestCluster::with_instrumentation("env: [{name: OTEL_TOKEN, value: s3cret}]").with_preload();
    let original = java_plan(&cluster, "true");
    assert!(String::from_utf8_lossy(original.patch.as_ref().unwrap()).contains("s3cret"));
    let (text, arrived) = told(TEAM, java_plan(&cluster, "true"), &cluster);
    assert!(!text.contains("s3cret"), "{text}");
    assert_eq!(format!("{arrived:?}"), format!("{:?}", Plan { patch: None, ..original }));
}

#[test]
fn a_hold_for_all_names_no_other_namespace_to_a_team() {
    let cluster = TestCluster::with_instrumentation("");
    let hold = hold(java_plan(&cluster, "true").decisions[0].digest_text().unwrap(), None);
    let cluster = cluster.with(Kind::Hold, "all", &hold.to_string());
    assert!(told(Audience::Cluster, java_plan(&cluster, "true"), &cluster).0.contains("bank/vault"));

    let (text, plan) = told(TEAM, java_plan(&cluster, "true"), &cluster);
    assert!(!text.contains("bank"), "{text}");
    let decision = &plan.decisions[0];
    assert_eq!(decision.message, "other workloads failed (Crash) with image java:1; see InstrumentationHold all");
    assert_eq!(decision.hold.as_ref().unwrap().spec.exempt, ["Deployment shop/cart"]);
}

#[test]
fn a_team_is_told_only_its_own_holds() {
    let holds = [None, Some("shop"), Some("bank")].map(|namespace| Hold::read(&hold("d", namespace)).unwrap());
    let read = |audience: Audience<'_>| Vec::from_iter(audience.holds(&holds).iter().filter_map(Hold::read));
    assert_eq!(read(TEAM), holds[1..2]);
    assert_eq!(read(Audience::Cluster), holds);
}

#[test]
fn a_team_learns_no_credential_and_no_other_namespace_from_the_settings() {
    let mut cluster = TestCluster::new();
    cluster.settings.scope = Scope::new("shop,bank", "system").unwrap();
    let (text, plan) = told(TEAM, java_plan(&cluster, "elsewhere/main"), &cluster);
    assert!(plan.decisions[0].reason == Reason::ReferenceOutOfScope && !text.contains("bank"), "{text}");

    let settings = Settings {
        proxy_env: vec![("HTTPS_PROXY".into(), "http://me:s3cret@proxy".into())],
        inline_instrumentation: Some(json!({"env": [{"name": "TOKEN", "value": "s3cret"}]})),
        default_instrumentation: Some("bank/main".into()),
        inventory: true,
        ..cluster.settings
    };
    let told = TEAM.settings(&settings);
    let text = serde_json::to_string(&told).unwrap();
    assert!(!text.contains("s3cret") && !text.contains("bank"), "{text}");
    assert_eq!((told.scope, told.inventory), (Scope::new("shop", "system").unwrap(), true));
}

#[test]
fn an_audience_may_ask_only_about_its_namespaces() {
    for (namespace, team, cluster) in [("shop", true, true), ("bank", false, true), ("", false, false)] {
        assert_eq!([TEAM, Audience::Cluster].map(|each| each.may_ask_about(namespace)), [team, cluster], "{namespace}");
    }
}

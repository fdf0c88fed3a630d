//! The README's way into a cluster: install, `discover`, one policy that names no language, `repair`, `status`.

use std::time::Duration;

use serde_json::Value;

use crate::cluster::*;
use crate::gateway::Gateway;
use crate::support::{Lenient, read};

const SHOP: &str = "kubectl -n shop";
const POLICY: &str = "{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {name: everything},
    spec: {selector: {namespaces: [shop]}, languages: [auto], instrumentation: telemetry/standard}}";
/// The workloads that the policy must instrument, and the one whose endpoint is dead.
const INSTRUMENTED: [&str; 3] = ["cart", "front", "lost"];
const LEFT_ALONE: [&str; 2] = ["files", "vendor"];

#[test]
fn one_policy_finds_each_language_and_status_proves_who_sends() {
    reset();
    load_images("java-tuned");
    namespaces("agents", "privileged");
    namespaces("telemetry shop", "baseline");
    apply(&read("crates/binnacle/tests/node/fleet.yaml"));
    install("--set agent.namespace=agents,agent.inventory.enabled=true");
    let gateway = Gateway::start("telemetry");
    apply(&instrumentation("telemetry", "standard", &format!("http://{}:4318", gateway.address)));
    await_deployments("shop");

    assert_discover_names_each_runtime();
    assert_no_value_leaves_a_container();
    assert_an_agent_reports_only_for_its_node();

    let pods_left_alone = LEFT_ALONE.map(|name| pod_of(name)["metadata"]["uid"].clone());
    apply(POLICY);
    INSTRUMENTED.into_iter().for_each(|name| await_row(name, "state", "missed"));
    sh("binnacle repair -n shop --yes --soak 1s");
    assert_eq!(LEFT_ALONE.map(|name| pod_of(name)["metadata"]["uid"].clone()), pods_left_alone);
    assert_eq!(injections("cart"), ["app java"]);
    assert_eq!(injections("front"), ["web nodejs", "api python"]);

    for service in ["cart", "front-web", "front-api"] {
        until(|| gateway.resource_of(service).ok_or_else(|| format!("no span from {service}")));
    }
    await_row("cart", "telemetry", "sending");
    await_row("front", "telemetry", "sending");
    await_row("lost", "telemetryCause", "Refused");
    await_row("lost", "telemetry", "silent");
    LEFT_ALONE.into_iter().for_each(|name| await_row(name, "telemetry", "not-loaded"));
    assert_eq!(gateway.resource_of("lost"), None);
    assert_the_alert_has_its_metric();

    assert_a_team_sees_what_an_administrator_does();
    assert_new_pods_get_what_fits_them();
}

fn assert_discover_names_each_runtime() {
    for (workload, container, language) in [
        ("cart", "app", "java"),
        ("front", "web", "nodejs"),
        ("front", "api", "python"),
        ("lost", "app", "nodejs"),
        ("files", "app", "native"),
        ("vendor", "app", "java"),
    ] {
        let found = until(|| {
            let listing = json("binnacle discover -n shop");
            let is_found = |row: &&Value| {
                row["workload"] == workload && row["container"] == container && row["runtime"]["language"] == language
            };
            listing["containers"].items().iter().find(is_found).cloned().ok_or(listing.to_string())
        });
        assert_eq!(found["runtime"]["version"].is_string(), language != "native", "{found}");
        assert_eq!(found["otherAgent"].as_str(), (workload == "vendor").then_some("Datadog"), "{found}");
        assert_eq!(found["instrumentable"], INSTRUMENTED.contains(&workload), "{found}");
    }
}

fn assert_no_value_leaves_a_container() {
    let stored = sh(&format!("{SHOP} get nodereports,workloadinventories -o json"));
    assert!(stored.contains("/jre/bin/java") && !stored.contains("private"), "{stored}");
}

fn assert_an_agent_reports_only_for_its_node() {
    let agent = sh("kubectl -n agents get pods -o jsonpath={.items[0].metadata.name}");
    let token = sh(&format!(
        "kubectl -n agents create token binnacle-agent --bound-object-kind Pod --bound-object-name {agent}"
    ));
    let create = format!("{} kubectl -n default create --dry-run=server -f -", with_token(&token));
    let report = |metadata: &str| {
        format!("{{apiVersion: binnacle.dev/v1alpha1, kind: NodeReport, metadata: {{{metadata}}}, spec: {{}}}}")
    };
    sh_with(&create, &report("name: node"));
    for (metadata, refusal) in [
        ("name: another", "only the reports of its own node"),
        ("generateName: node", "only the reports of its own node"),
        ("name: node, finalizers: [example.com/stay]", "no finalizer"),
    ] {
        let ran = try_sh(&create, &report(metadata));
        assert!(ran.code != 0 && ran.errors.contains(refusal), "{metadata}: {ran:?}");
    }
}

fn assert_the_alert_has_its_metric() {
    let agent = sh("kubectl -n agents get pods -o jsonpath={.items[0].metadata.name}");
    let metrics = sh(&format!("kubectl get --raw /api/v1/namespaces/agents/pods/{agent}:8082/proxy/metrics"));
    let name = "binnacle_agent_telemetry_silent{";
    assert!(read("charts/binnacle/files/alerts.yaml").contains(name));
    let silent = Vec::from_iter(metrics.lines().filter(|line| line.starts_with(name)));
    let labels = [r#"workload_namespace="shop""#, r#"workload_pod="lost-"#, r#"cause="Refused""#];
    assert!(matches!(silent[..], [line] if labels.iter().all(|label| line.contains(label))), "{metrics}");
}

fn assert_a_team_sees_what_an_administrator_does() {
    sh(&format!(
        "{SHOP} create serviceaccount team; {SHOP} create rolebinding team --clusterrole view --serviceaccount shop:team"
    ));
    let as_team = with_token(&sh(&format!("{SHOP} create token team")));
    for command in ["status -n shop", "discover -n shop", "explain -n shop deployment/front"] {
        until(|| {
            let of_team = try_sh(&format!("{as_team} binnacle {command}"), "");
            let expected = sh(&format!("binnacle {command}"));
            let is_same = of_team.out == expected && of_team.errors.is_empty();
            if is_same { Ok(()) } else { Err(format!("{of_team:?} is not {expected}")) }
        });
    }
}

/// A new tag is instrumented from its first start, and a program that no agent fits stays as it is written.
fn assert_new_pods_get_what_fits_them() {
    sh(&format!(
        "ctr -n k8s.io images tag --force localhost/nodejs-app:test localhost/nodejs-app:next
         {SHOP} set image deployment/lost app=localhost/nodejs-app:next
         {SHOP} rollout restart deployment/files deployment/vendor"
    ));
    for name in ["lost", "files", "vendor"] {
        sh(&format!("{SHOP} rollout status deployment/{name} --timeout=120s"));
    }
    assert_eq!(injections("lost"), ["app nodejs"]);
    for name in LEFT_ALONE {
        let (pod, deployment) = (pod_of(name), json(&format!("{SHOP} get deployment {name}")));
        let template = &deployment["spec"]["template"]["spec"];
        assert_eq!(pod["spec"]["initContainers"], Value::Null, "{pod}");
        assert_eq!(pod["spec"]["containers"][0]["env"], template["containers"][0]["env"], "{pod}");
    }
    sh("binnacle status -n shop --strict");
}

/// The start of a line of shell whose command knows only this token.
fn with_token(token: &str) -> String {
    let config = sh("config=$(mktemp); kubectl config view --raw --minify >$config; printf $config");
    sh(&format!(
        "export KUBECONFIG={config}; kubectl config unset users
         kubectl config set-credentials bearer --token {}; kubectl config set-context --current --user bearer",
        token.trim()
    ));
    format!("KUBECONFIG={config}")
}

/// The one pod of a Deployment that is not being deleted.
fn pod_of(name: &str) -> Value {
    let pods = json(&format!("{SHOP} get pods -l app={name}"));
    let staying = pods["items"].items().iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
    let [pod] = Vec::from_iter(staying)[..] else { panic!("{pods}") };
    pod.clone()
}

/// What a Deployment's pod was given, each as `container language`.
fn injections(name: &str) -> Vec<String> {
    let status: Value =
        serde_json::from_str(pod_of(name)["metadata"]["annotations"]["binnacle.dev/status"].text()).unwrap();
    let injected = status["decisions"].items().iter().filter(|decision| decision["outcome"] == "injected");
    injected.map(|decision| format!("{} {}", decision["container"].text(), decision["injection"].text())).collect()
}

#[track_caller]
fn await_row(name: &str, field: &str, expected: &str) {
    // That is the time in which a change of telemetry is promised to be known.
    within(Duration::from_secs(120), || {
        let status = json("binnacle status -n shop");
        let row = status["workloads"].items().iter().find(|row| row["name"] == name).unwrap();
        if row[field] == expected { Ok(()) } else { Err(format!("{field} is not {expected}: {row}")) }
    });
}

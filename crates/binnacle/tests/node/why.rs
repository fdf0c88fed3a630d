//! Four planted incidents, each explained after it has ended, and what a team may see of them.

use std::thread::sleep;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::cluster::*;
use crate::support::Lenient;

const AGENTS: &str = "--set agent.namespace=agents,agent.qos.enabled=true,agent.profile.enabled=true \
    --set agent.profile.history.enabled=true,agent.profile.frequency=49 --set 'watchNamespaces={shop,bank}'";
/// How long each incident lasts, and the calm before the first. The history stores a reading every five seconds.
const PHASE: Duration = Duration::from_secs(12);

fn deployment(namespace: &str, name: &str, trouble: &str, replicas: usize, resources: Value) -> String {
    let container = json!({
        "name": "app", "image": "localhost/python-app:test", "resources": resources,
        "args": ["python3", "-c", include_str!("apps/incidents.py"), trouble],
    });
    let pod = json!({"metadata": {"labels": {"app": name}}, "spec": {"terminationGracePeriodSeconds": 0, "containers": [container]}});
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": pod});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": namespace, "name": name}, "spec": spec}).to_string()
}

fn toggle_trouble(names: &[&str]) {
    for name in names {
        sh(&format!(
            "kubectl -n shop exec deployment/{name} -- python3 -c 'import os, signal; os.kill(1, signal.SIGUSR1)'"
        ));
    }
}

/// Lets an incident run its time, and gives the flags for that time.
fn during(begin: impl FnOnce(), end: impl FnOnce()) -> String {
    begin();
    let since = Timestamp::now();
    sleep(PHASE);
    let flags = format!("--since {since} --until {}", Timestamp::now());
    end();
    flags
}

/// The report on a workload, once it has a cause of some kind first.
#[track_caller]
fn explained(name: &str, flags: &str, kind: &str) -> Value {
    within(Duration::from_secs(20), || {
        let ran = try_sh(&format!("binnacle why deployment/{name} -n shop {flags} -o json"), "");
        let report: Value = serde_json::from_str(&ran.out).unwrap_or_default();
        if report["causes"][0]["kind"] == kind { Ok(report) } else { Err(format!("{}{}", ran.out, ran.errors)) }
    })
}

#[test]
fn each_incident_is_explained_afterwards_and_a_team_sees_nothing_of_another() {
    reset();
    namespaces("agents", "privileged");
    namespaces("shop bank", "baseline");
    install(AGENTS);
    let [large, small] = ["200m", "2m"].map(|cpu| json!({"requests": {"cpu": cpu}}));
    apply(&deployment("shop", "cart", "none", 1, large.clone()));
    apply(&deployment("shop", "ledger", "convoy", 1, large.clone()));
    apply(&deployment("shop", "search", "load", 1, json!({"requests": {"cpu": "150m"}, "limits": {"cpu": "150m"}})));
    await_deployments("shop");
    sh("kubectl -n agents rollout status daemonset/binnacle-agent --timeout=120s");
    sleep(PHASE);

    // These three need little CPU, so they can happen at once.
    let first = during(
        || {
            apply(&deployment("shop", "cart", "release", 1, large));
            sh("kubectl -n shop rollout status deployment/cart");
            toggle_trouble(&["ledger", "search"]);
        },
        || drop(sh("kubectl -n shop delete deployment cart ledger search")),
    );
    apply(&deployment("shop", "front", "release", 1, small));
    await_deployments("shop");
    let hogs = std::thread::available_parallelism().unwrap().get();
    let second = during(
        || {
            apply(&deployment("bank", "secret", "hog", hogs, json!({"requests": {"cpu": "500m"}})));
            await_deployments("bank");
        },
        || drop(sh("kubectl -n bank delete deployment secret")),
    );

    let noisy = explained("front", &second, "NoisyNeighbour");
    assert!(noisy["causes"][0]["pod"].text().starts_with("bank/secret-"), "{noisy:#}");
    assert_eq!(noisy["causes"][0]["function"], "train_model", "{noisy:#}");
    assert_eq!(explained("cart", &first, "SlowerRelease")["causes"][0]["function"], "compute_tax");
    assert_eq!(explained("ledger", &first, "LockContention")["causes"][0]["function"], "post_to_ledger");
    assert!(explained("search", &first, "CpuLimit")["time"]["throttledByOwnLimit"].as_f64() > Some(3.0));
    for (name, flags) in [("cart", &first), ("ledger", &first), ("search", &first), ("front", &second)] {
        let text = sh(&format!("binnacle why deployment/{name} -n shop {flags}"));
        assert!(text.contains("\nCause: ") && text.contains("\nNot known:"), "{text}");
        println!("{text}");
    }
    let table = sh("binnacle profile deployment/cart -n shop --since 5m --base-revision previous");
    assert!(table.lines().any(|row| row.contains(" compute_tax ") && row.contains("  0.0%")), "{table}");
    assert!(sh("binnacle profile node/node --since 5m --format folded").contains(";train_model"));

    assert_a_team_sees_only_its_own(&second);
}

fn assert_a_team_sees_only_its_own(flags: &str) {
    // The right to ask is in both namespaces, and that to read pods in one.
    sh("kubectl -n shop create rolebinding dev --clusterrole view --user dev
        kubectl -n bank create rolebinding dev --clusterrole binnacle-team --user dev
        kubectl create clusterrolebinding platform --clusterrole binnacle-reader --user platform");
    apply(&deployment("bank", "secret", "hog", 1, json!({})));
    await_deployments("bank");
    let own = explained("front", &format!("{flags} --as dev"), "NoisyNeighbour");
    assert_eq!(own["causes"][0]["pod"], "a pod in another namespace");
    assert_eq!(
        explained("front", &format!("{flags} --as platform"), "NoisyNeighbour")["causes"][0]["function"],
        "train_model"
    );

    for (command, sign) in [
        (format!("why deployment/front {flags}"), "another namespace"),
        ("profile node/node --since 5m --format folded".into(), ";compute_tax"),
        ("profile node/node -d 2s --format folded".into(), ";compute_tax"),
        ("profile deployment/front -d 1s --event wall --format folded".into(), ";serve"),
        ("neighbours".into(), "another namespace"),
        // The node's audit outlives the tests that ran before this one, which has by now lasted three phases.
        (format!("audit --since {}s", 3 * PHASE.as_secs()), "no such record"),
    ] {
        let said = sh(&format!("binnacle {command} -n shop --as dev 2>&1"));
        assert!(
            said.contains(sign) && !["bank", "secret", "train_model"].iter().any(|word| said.contains(word)),
            "{command}: {said}"
        );
    }
    for command in [
        "why deployment/secret -n bank",
        "profile node/node --since 5m",
        "profile node/node -n bank -d 1s",
        "neighbours",
        "audit",
    ] {
        let ran = try_sh(&format!("binnacle {command} --as dev"), "");
        assert!(ran.code == 2 && ran.out.is_empty() && ran.errors.contains("you need `view`"), "{command}: {ran:?}");
    }

    // A request through the path of one namespace gets nothing of another, whatever its body asks for.
    let relay = "/apis/agents.binnacle.dev/v1alpha1/namespaces/shop/nodeagents/node/profile/v1";
    for (path, body) in [
        ("history", json!({"untilMillis": u32::MAX, "namespace": "bank"})),
        ("history", json!({"untilMillis": u32::MAX})),
        ("profiles", json!({"namespace": "", "pods": [], "seconds": 1, "frequency": 9})),
    ] {
        let ran = try_sh(&format!("kubectl --as dev create --raw {relay}/{path} -f -"), &body.to_string());
        assert!(ran.errors.contains("your own namespace"), "{ran:?}");
    }
    // Whoever reaches the operator's port without the API server cannot claim to be a user.
    let forged = format!(
        "import ssl, urllib.request as web
request = web.Request('https://{}{relay}/history', b'{{}}', {{'X-Remote-User': 'platform'}})
web.urlopen(request, context=ssl._create_unverified_context())",
        sh(&format!("{SYSTEM} get service binnacle-webhook -o jsonpath={{.spec.clusterIP}}"))
    );
    let ran = try_sh("kubectl -n shop exec -i deployment/front -- python3", &forged);
    assert!(ran.errors.contains("HTTP Error 401"), "{ran:?}");
    // Listing all pods, as many controllers may, opens no namespace in which one may not ask.
    sh(
        "kubectl create clusterrole lister --verb list --resource pods; kubectl create clusterrolebinding lister --clusterrole lister --user dev",
    );
    let of_bank = json!({"untilMillis": u32::MAX, "namespace": "bank"}).to_string();
    assert!(
        try_sh(&format!("kubectl --as dev create --raw {relay}/history -f -"), &of_bank)
            .errors
            .contains("your own namespace")
    );
    assert_eq!(try_sh("kubectl auth can-i --as dev -n agents create pods --subresource portforward", "").out, "no\n");
    sh("kubectl delete clusterrolebinding platform lister; kubectl delete clusterrole lister");
}

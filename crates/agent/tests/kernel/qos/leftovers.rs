//! No limit stays behind without an agent to raise it.

use std::net::TcpListener;

use super::*;

fn limiting_agent(pods: &Pods) -> Background {
    pods.policy("cpuSuppression: {thresholdPercent: 0}");
    let agent = pods.agent("--tick 100ms");
    until("the limit", || pods.limit() < pods.cpus);
    agent
}

#[test]
fn a_dry_run_restores_what_a_killed_agent_left_and_spares_a_running_one() {
    let pods = Pods::new();
    let (first, agent) = (pods.files(), limiting_agent(&pods));
    pods.stop(pods.agent("--dry-run"));
    assert!(pods.limit() < pods.cpus && pods.bench.read("log").contains("another run's changes stay in place"));

    drop(agent);
    let _dry_run = pods.agent("--dry-run");
    assert_eq!(pods.files(), first);
    pods.assert_audit_explains(&first);
}

#[test]
fn leftovers_are_restored_and_a_signal_is_heeded_while_the_api_server_is_silent() {
    let pods = Pods::new();
    let first = pods.files();
    drop(limiting_agent(&pods));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let kubeconfig = serde_json::json!({
        "clusters": [{"name": "a", "cluster": {"server": format!("http://{}", silent.local_addr().unwrap())}}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "current-context": "a",
    });
    fs::write(pods.bench.path("kubeconfig"), kubeconfig.to_string()).unwrap();
    let agent = pods.bench.spawn(&format!("KUBECONFIG=kubeconfig exec {} --node-name node 2>> log", pods.command()));
    silent.set_nonblocking(true).unwrap();
    until("the first request", || silent.accept().is_ok());
    assert_eq!(pods.files(), first);
    // An agent that sat out its wait for the API server would end with an error.
    pods.stop(agent);
}

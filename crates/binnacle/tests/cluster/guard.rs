//! What the API server lets the guard do: its policies, and the chart's rules for its evictions.

use binnacle_api::node_policy;
use binnacle_daemon::api::{self, Api};
use binnacle_harness::{Cluster, ControlPlane, eventually};
use serde_json::{Value, json};

use crate::dry_run;
use crate::observe::until;
use crate::support::ROOT;

/// Applies the chart's admission policies and the agent's rights. The agent's namespace is `default`.
async fn install_eviction_rules(plane: &ControlPlane) {
    let mut helm = std::process::Command::new("helm");
    helm.current_dir(ROOT).args(["template", "binnacle", "charts/binnacle", "--namespace=binnacle-system"]);
    helm.arg("--set=agent.namespace=default,agent.qos.enabled=true,agent.qos.evict=true");
    helm.args(["-s", "templates/agent-eviction.yaml", "-s", "templates/agent-rbac.yaml"]);
    let output = helm.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    for object in crate::support::objects(&String::from_utf8(output.stdout).unwrap()) {
        plane.admin.apply(&object, "default").await.unwrap();
    }
}

/// A client with the token that an agent's pod gets on `node`.
async fn agent_on(plane: &ControlPlane, node: &str) -> Api {
    let bound = format!("create token binnacle-agent --bound-object-kind=Node --bound-object-name={node}");
    let (token, _) = plane.kubectl_ok(&bound, "").await.unwrap();
    let mut config = api::load_config(Some(&plane.kubeconfig()), None).await.unwrap();
    config.auth_info.token = Some(token.trim().to_owned().into());
    Api::new(config).unwrap()
}

/// Asks for an eviction as a dry run, and gives the refusal, or nothing.
async fn refusal(client: &Api, pod: &str, labels: Value) -> String {
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod, "labels": labels}});
    let answer = client.dry_run().create(&format!("/api/v1/namespaces/shop/pods/{pod}/eviction"), &eviction).await;
    answer.err().map(|error| error.cause).unwrap_or_default()
}

async fn add_pod(admin: &Cluster, name: &str, node: &str, requests: Value) {
    let container = json!({"name": "app", "image": "app", "resources": {"requests": requests}});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"nodeName": node, "containers": [container]}});
    admin.apply(&pod, "shop").await.unwrap();
}

#[tokio::test]
async fn an_agent_evicts_only_its_nodes_best_effort_pods_and_others_pay_nothing_for_each_pod() {
    let plane = ControlPlane::start().await.unwrap();
    let admin = &plane.admin;
    admin.create_namespace("shop").await.unwrap();
    admin.await_object("/api/v1/namespaces/shop/serviceaccounts/default").await.unwrap();
    for node in ["here", "there"] {
        admin.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}}), "").await.unwrap();
    }
    add_pod(admin, "job", "here", json!({})).await;
    add_pod(admin, "service", "here", json!({"cpu": 1})).await;
    add_pod(admin, "elsewhere", "there", json!({})).await;
    install_eviction_rules(&plane).await;

    let (agent, labelled) = (agent_on(&plane, "here").await, json!({"binnacle.dev/guard": "true"}));
    until("the policy", async || refusal(&agent, "elsewhere", labelled.clone()).await.contains("its own node")).await;
    until("the label's policy", async || refusal(&agent, "job", json!({})).await.contains("must have the label")).await;
    assert!(refusal(&agent, "service", labelled.clone()).await.contains("only best-effort pods"));
    assert_eq!(refusal(&agent, "job", labelled).await, "");

    // The API server counts how often it tests a policy's conditions, which is once for each parameter that it tries.
    let evaluations = async || {
        let (metrics, _) = plane.kubectl_ok("get --raw /metrics", "").await.unwrap();
        let lines = metrics
            .lines()
            .filter(|line| line.starts_with("apiserver_admission_match_condition_evaluation_seconds_count"));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u32>().unwrap()).sum::<u32>()
    };
    let before = evaluations().await;
    assert_eq!(refusal(&admin.api, "elsewhere", json!({})).await, "");
    assert_eq!(evaluations().await - before, 1);
}

#[tokio::test]
async fn a_floor_above_the_threshold_is_refused() {
    let plane = ControlPlane::start().await.unwrap();
    plane.admin.apply(&node_policy::crd(), "").await.unwrap();
    let policy = |suppression: &str| {
        format!(
            "---\n{{apiVersion: binnacle.dev/v1alpha1, kind: NodePolicy, metadata: {{name: p}}, spec: {{cpuSuppression: {{{suppression}}}}}}}"
        )
    };
    eventually(60, async || dry_run(&plane, &policy("thresholdPercent: 20, minPercent: 20")).await).await.unwrap();
    for suppression in ["thresholdPercent: 20, minPercent: 21", "minPercent: 66"] {
        let error = dry_run(&plane, &policy(suppression)).await.unwrap_err();
        assert!(error.to_string().contains("minPercent must not be above the threshold"), "{error}");
    }
}

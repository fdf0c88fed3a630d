//! Finds the node agents, for the commands that talk to them.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use binnacle_daemon::forward::Forward;
use futures::{StreamExt, stream};
use serde_json::Value;

use crate::cluster::installation::Location;
use crate::output::report;
use crate::well_known::{AGENT_SELECTOR, PODS};

/// How many agents a command talks to at a time.
pub const NODES_AT_ONCE: usize = 16;

/// The flag that says where the agents are.
#[derive(clap::Args)]
pub struct AgentFlags {
    /// The namespace of the agents [default: the installation's, or binnacle-system]
    #[arg(long, value_name = "NAME")]
    agent_namespace: Option<String>,
}

/// The agents that run one container, by the names of their nodes.
pub struct Agents(BTreeMap<String, Agent>);

enum Agent {
    Ready(Forward),
    /// With the command that shows its log.
    NotReady {
        log_command: String,
    },
}

impl AgentFlags {
    /// Finds the agents that have a container, and fails if none has.
    ///
    /// The chart names the containers, and the value that turns each on, after the agent's commands.
    pub async fn find(&self, api: &Api, container: &str) -> Result<Agents> {
        let namespace = match &self.agent_namespace {
            Some(name) => name.clone(),
            None => Location::guess(api).await.agent_namespace,
        };
        let mut found = BTreeMap::new();
        for pod in api.list(&PODS.path(&namespace, ""), AGENT_SELECTOR).await? {
            let (Some(node), Some(port)) = (pod["spec"]["nodeName"].as_str(), listening_port(&pod, container)) else {
                continue;
            };
            let name = pod["metadata"]["name"].text();
            // During a rollout a node may have two pods, of which the ready one wins.
            if named(&pod["status"]["containerStatuses"], container)["ready"] == true {
                let forward = Forward { api: api.clone(), namespace: namespace.clone(), pod: name.into(), port };
                found.insert(node.to_owned(), Agent::Ready(forward));
            } else {
                let log_command = format!("kubectl -n {namespace} logs {name} -c {container}");
                found.entry(node.to_owned()).or_insert(Agent::NotReady { log_command });
            }
        }
        ensure!(
            !found.is_empty(),
            "no agent in namespace {namespace} runs `{container}`; set the chart's agent.{container}.enabled, or name another with --agent-namespace. \
             If it is set, `kubectl -n {namespace} describe daemonsets` says why no pod runs"
        );
        Ok(Agents(found))
    }
}

impl Agents {
    /// The names of the nodes that have an agent, ready or not, in order.
    pub fn nodes(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// The API of the agent on a node, or why it cannot answer.
    pub fn on(&self, node: &str) -> Result<&Forward> {
        match self.0.get(node) {
            Some(Agent::Ready(forward)) => Ok(forward),
            Some(Agent::NotReady { log_command }) => bail!("its agent is not ready; see `{log_command}`"),
            None => bail!("it has no agent"),
        }
    }
}

/// Takes one step on each node, several at a time. A node on which it fails is left out, with a warning.
pub async fn on_each_node<In, Out>(
    inputs: BTreeMap<String, In>,
    step: impl AsyncFn(&str, In) -> Result<Out>,
) -> BTreeMap<String, Out> {
    let on_node = async |(node, input): (String, In)| {
        let result = step(&node, input).await;
        (node, result)
    };
    let mut results = stream::iter(inputs).map(on_node).buffer_unordered(NODES_AT_ONCE);
    let mut outputs = BTreeMap::new();
    while let Some((node, result)) = results.next().await {
        match result {
            Ok(output) => drop(outputs.insert(node, output)),
            Err(error) => report("warning", format_args!("node {node} is left out: {error:#}")),
        }
    }
    outputs
}

/// The port in a container's `--listen=HOST:PORT`.
fn listening_port(pod: &Value, container: &str) -> Option<u16> {
    let arguments = named(&pod["spec"]["containers"], container)["args"].texts();
    let mut addresses = arguments.filter_map(|argument| argument.strip_prefix("--listen="));
    addresses.find_map(|address| address.rsplit(':').next()?.parse().ok())
}

/// The item of a list that has a name, or null.
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.items().iter().find(|each| each["name"] == name).unwrap_or(&Value::Null)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_port_is_that_of_the_named_container() {
        let pod = json!({"spec": {"containers": [
            {"name": "profile", "args": ["profile", "--listen=127.0.0.1:7071"]},
            {"name": "qos", "args": ["--listen=[::1]:7072"]},
            {"name": "silent", "args": ["qos"]},
        ]}});
        for (container, port) in [("profile", Some(7071)), ("qos", Some(7072)), ("silent", None), ("absent", None)] {
            assert_eq!(listening_port(&pod, container), port, "{container}");
        }
    }
}

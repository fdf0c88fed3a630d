//! Finds the pods of the node agents, and the ports of their APIs.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api};
use binnacle_daemon::forward::Forward;
use serde_json::Value;

use crate::well_known::{AGENT_SELECTOR, PODS};

/// The agents that run one container, by the names of their nodes.
pub struct AgentPods(BTreeMap<String, AgentPod>);

enum AgentPod {
    Ready(Forward),
    /// With the command that shows its log.
    NotReady {
        log_command: String,
    },
}

impl AgentPods {
    /// Lists the agents in a namespace that have a container: on one node, or on all.
    pub async fn list(api: &Api, namespace: &str, container: &str, node: Option<&str>) -> Result<Self, api::Error> {
        let on_node = node.map_or(String::new(), |node| format!("spec.nodeName={node}"));
        let mut pages = api.pages(PODS.path(namespace, ""), &on_node).labelled(AGENT_SELECTOR);
        let mut found = Self(BTreeMap::new());
        while let Some(page) = pages.next().await? {
            for text in page {
                found.add(&serde_json::from_str(text.get()).unwrap_or_default(), container, api);
            }
        }
        Ok(found)
    }

    fn add(&mut self, pod: &Value, container: &str, api: &Api) {
        let (Some(node), Some(port)) = (pod["spec"]["nodeName"].as_str(), listening_port(pod, container)) else {
            return;
        };
        let (namespace, name) = (pod["metadata"]["namespace"].text(), pod["metadata"]["name"].text());
        // During a rollout a node may have two pods, of which the ready one wins.
        if named(&pod["status"]["containerStatuses"], container)["ready"] == true {
            let forward = Forward { api: api.clone(), namespace: namespace.into(), pod: name.into(), port };
            self.0.insert(node.to_owned(), AgentPod::Ready(forward));
        } else {
            let log_command = format!("kubectl -n {namespace} logs {name} -c {container}");
            self.0.entry(node.to_owned()).or_insert(AgentPod::NotReady { log_command });
        }
    }

    /// The names of the nodes that have an agent, ready or not, in order.
    pub fn nodes(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// The API of the agent on a node, or why it cannot answer.
    pub fn on(&self, node: &str) -> Result<&Forward> {
        match self.0.get(node) {
            Some(AgentPod::Ready(forward)) => Ok(forward),
            Some(AgentPod::NotReady { log_command }) => bail!("its agent is not ready; see `{log_command}`"),
            None => bail!("it has no agent, or there is no such node"),
        }
    }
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

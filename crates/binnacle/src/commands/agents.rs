//! Finds the agents' pods.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use binnacle_api::Scope;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::forward::Forward;

use crate::cluster::installation::{MUTATING_WEBHOOKS, NAMESPACE_LABEL};

/// On the operator's MutatingWebhookConfiguration.
const AGENT_NAMESPACE_LABEL: &str = "binnacle.dev/agent-namespace";
/// The chart names the containers, and the value that turns each on, after the agent's commands.
const LABELS: &str = "app.kubernetes.io/name=binnacle,app.kubernetes.io/component=agent";

#[derive(clap::Args)]
pub struct Agents {
    /// The namespace of the agents [default: the installation's, or binnacle-system]
    #[arg(long, value_name = "NAME")]
    agent_namespace: Option<String>,
}

impl Agents {
    /// By node, the API of each agent that has this container. `Err` says why one cannot answer.
    pub async fn with(&self, api: &Api, container: &str) -> Result<BTreeMap<String, Result<Forward, String>>> {
        let mut namespace = self.agent_namespace.clone();
        if namespace.is_none() {
            // Few users may list these; the default namespace is the next best guess.
            let webhooks = api.list(&MUTATING_WEBHOOKS.path("", ""), NAMESPACE_LABEL).await.unwrap_or_default();
            let labelled = |key| webhooks.iter().find_map(|each| each["metadata"]["labels"][key].as_str());
            namespace = labelled(AGENT_NAMESPACE_LABEL).or(labelled(NAMESPACE_LABEL)).map(Into::into);
        }
        let namespace = namespace.unwrap_or(Scope::DEFAULT_OPERATOR_NAMESPACE.into());
        let mut found = BTreeMap::new();
        for pod in api.list(&Resource("v1", "pods").path(&namespace, ""), LABELS).await? {
            let named = |list: &'_ serde_json::Value| {
                list.items().iter().find(|each| each["name"] == container).cloned().unwrap_or_default()
            };
            let listen = named(&pod["spec"]["containers"])["args"]
                .texts()
                .find_map(|arg| arg.strip_prefix("--listen=")?.rsplit(':').next()?.parse().ok());
            let (Some(port), Some(node)) = (listen, pod["spec"]["nodeName"].as_str()) else { continue };
            let name = pod["metadata"]["name"].text();
            let agent = match named(&pod["status"]["containerStatuses"])["ready"] == true {
                true => Ok(Forward { api: api.clone(), namespace: namespace.clone(), pod: name.into(), port }),
                false => {
                    Err(format!("its agent is not ready; see `kubectl -n {namespace} logs {name} -c {container}`"))
                }
            };
            if agent.is_ok() || !found.contains_key(node) {
                found.insert(node.to_owned(), agent);
            }
        }
        ensure!(
            !found.is_empty(),
            "no agent in namespace {namespace} runs `{container}`; set the chart's agent.{container}.enabled, or name another with --agent-namespace. \
             If it is set, `kubectl -n {namespace} describe daemonsets` says why no pod runs"
        );
        Ok(found)
    }
}

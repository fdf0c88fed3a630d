//! How the commands reach the node agents: by port-forward if the user may, and otherwise through the operator's relay.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use backon::{ExponentialBuilder, Retryable};
use binnacle_daemon::api::{self, Api};
use binnacle_daemon::forward::post_through;
use futures::{StreamExt, stream};
use serde::Serialize;
use serde_json::json;

use crate::cluster::access::{may_not, may_not_list};
use crate::cluster::agents::AgentPods;
use crate::cluster::installation::Location;
use crate::output::report;
use crate::well_known::{NODE_AGENTS, PODS};

/// How many agents a command talks to at a time.
pub const NODES_AT_ONCE: usize = 16;
/// The chart names the containers, and the value that turns each on, after the agent's commands.
pub const PROFILER: &str = "profile";
pub const GUARD: &str = "qos";

const MAX_ANSWER_BYTES: usize = 256 << 20;

/// The flag that says where the agents are.
#[derive(clap::Args)]
pub struct AgentFlags {
    /// The namespace of the agents [default: the installation's, or binnacle-system]
    #[arg(long, value_name = "NAME")]
    agent_namespace: Option<String>,
}

/// The agents that run one container.
pub struct Agents {
    /// The names of their nodes, in order. Not each agent need be ready.
    pub nodes: Vec<String>,
    way: Way,
}

enum Way {
    Direct(AgentPods),
    /// `path` is that of the relay's resource, in the namespace that the command is about.
    Relayed {
        api: Api,
        path: String,
        container: &'static str,
    },
}

impl AgentFlags {
    /// Finds the agents that have a container, and fails if none has. `about` is the namespace that they will be asked
    /// about, if it is only one.
    pub async fn find(&self, api: &Api, container: &'static str, about: Option<&str>) -> Result<Agents> {
        let agents = self.find_any(api, container, about).await?;
        ensure!(
            !agents.nodes.is_empty(),
            "no agent runs `{container}`; set the chart's agent.{container}.enabled, or name the agents' namespace with --agent-namespace. \
             If it is set, `kubectl describe daemonset binnacle-agent` in that namespace says why no pod runs"
        );
        Ok(agents)
    }

    /// The same, but there may be none.
    pub async fn find_any(&self, api: &Api, container: &'static str, about: Option<&str>) -> Result<Agents> {
        let namespace = match &self.agent_namespace {
            Some(name) => name.clone(),
            None => Location::guess(api).await.agent_namespace,
        };
        // The direct way works while the operator is down, and spares it the traffic.
        let forwarding =
            json!({"namespace": namespace, "verb": "create", "resource": PODS.plural, "subresource": "portforward"});
        if !may_not(api, forwarding).await && !may_not_list(api, PODS, &namespace).await {
            let pods = AgentPods::list(api, &namespace, container, None).await?;
            return Ok(Agents { nodes: pods.nodes().cloned().collect(), way: Way::Direct(pods) });
        }
        let path = NODE_AGENTS.path(about.unwrap_or_default(), "");
        let nodes = post_through(api, &path, container.into(), MAX_ANSWER_BYTES)
            .await
            .map_err(|error| explain(&error, about))?;
        let nodes = serde_json::from_slice(&nodes).context("the relay's answer is not a list of nodes")?;
        Ok(Agents { nodes, way: Way::Relayed { api: api.clone(), path, container } })
    }
}

/// Why the relay has not even listed the nodes, and what to do.
fn explain(error: &api::Error, about: Option<&str>) -> anyhow::Error {
    let advice = match (error.code, about) {
        (Some(403), Some(namespace)) => format!("to see what the agents know of namespace {namespace}, you need `view` there"),
        (Some(403), None) => "to see what the agents know of all namespaces, you need `view` in all; name your own with -n".into(),
        (Some(404), _) => "the operator has no relay to the agents; the chart has one if the profiler or the guard is on, and agent.relay.enabled".into(),
        _ => "the operator's relay to the agents does not answer".into(),
    };
    anyhow!("{advice} ({})", error.cause)
}

impl Agents {
    /// Sends a question to a path of the agent on a node, and gives its answer.
    pub async fn ask(&self, node: &str, path: &str, question: &impl Serialize) -> Result<Vec<u8>> {
        let body = serde_json::to_vec(question)?;
        let answer = match &self.way {
            Way::Direct(pods) => pods.on(node)?.post(path, body, MAX_ANSWER_BYTES).await?,
            Way::Relayed { api, path: resource, container } => {
                let path = format!("{resource}/{}/{container}{path}", api::encode(node));
                // All teams share the relay. When it is busy it has passed nothing on, so even a last request can be repeated.
                let post = || post_through(api, &path, body.clone(), MAX_ANSWER_BYTES);
                post.retry(ExponentialBuilder::default())
                    .when(|error| error.code == Some(429))
                    .await
                    .map_err(|error| anyhow!(error.cause))?
            }
        };
        Ok(answer.into())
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

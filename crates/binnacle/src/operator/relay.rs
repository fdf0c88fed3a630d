//! Passes a user's request on to an agent, for those who may not forward the agents' ports themselves.
//!
//! ```text
//! command --> API server --> relay ------------------------------------> agent
//!             who is it?     whose pods may they read?   (port-forward)  answers for that audience alone
//! ```
//!
//! It extends the API, and is not a webhook like the teams' reviews, because anyone can call a webhook and claim to be
//! any user. Here the API server proves with a certificate that it has checked the user.

mod front_proxy;
mod route;

use std::time::Duration;

use binnacle_api::audience::Audience;
use binnacle_daemon::api::{self, Api};
use binnacle_daemon::server::{Request, Response, respond, text};
use http::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use self::front_proxy::FrontProxy;
use self::route::{Route, Target};
use crate::cluster::agents::AgentPods;
use crate::well_known::{NODE_AGENTS, PODS, RELAY_API_VERSION};

/// So many requests are with an agent at once, and each answer may be so large. The server bounds those that wait to be read.
const MAX_FORWARDS: usize = 3;
const MAX_ANSWER_BYTES: usize = 16 << 20;
/// So many may be waiting as well, and for so long. A command asks 16 nodes at a time.
const MAX_REQUESTS: usize = 64;
const TURN_TIMEOUT: Duration = Duration::from_secs(40);
const MAX_QUESTION_BYTES: usize = 64 << 10;

/// The server behind the APIService.
pub struct Relay {
    api: Api,
    agent_namespace: String,
    front_proxy: FrontProxy,
    requests: Semaphore,
    forwards: Semaphore,
}

impl Relay {
    /// A relay to the agents in a namespace.
    pub fn new(api: Api, agent_namespace: String) -> Self {
        let (requests, forwards) = (Semaphore::new(MAX_REQUESTS), Semaphore::new(MAX_FORWARDS));
        Self { front_proxy: FrontProxy::new(api.clone()), api, agent_namespace, requests, forwards }
    }

    /// Whether a path is the relay's.
    pub fn serves(path: &str) -> bool {
        path.starts_with("/apis/")
    }

    /// Answers a request for such a path.
    pub async fn answer(&self, request: Request) -> Response {
        // The cluster's controllers stall if this fails, so it needs no certificate and no turn.
        if request.uri().path().strip_prefix("/apis/") == Some(RELAY_API_VERSION) {
            return discovery();
        }
        let Some(route) = Route::of(request.uri().path()).filter(|_| request.method() == Method::POST) else {
            return text(
                StatusCode::NOT_FOUND,
                "the relay has no such path; use the `binnacle` command of the operator's release",
            );
        };
        let user = match self.front_proxy.user_of(&request).await {
            Ok(user) => user,
            Err(cause) => return text(StatusCode::UNAUTHORIZED, cause),
        };
        if request.body().len() > MAX_QUESTION_BYTES {
            return text(StatusCode::PAYLOAD_TOO_LARGE, "the request is too large");
        }
        let Ok(_slot) = self.requests.try_acquire() else { return busy() };
        self.answer_user(&user, &route, request.body()).await.unwrap_or_else(|error| {
            let status = error.code.and_then(|code| StatusCode::from_u16(code).ok());
            text(status.unwrap_or(StatusCode::BAD_GATEWAY), error.cause)
        })
    }

    async fn answer_user(&self, user: &Value, route: &Route<'_>, body: &[u8]) -> Result<Response, api::Error> {
        let Some(audience) = self.audience_of(user, route.namespace).await? else {
            let place = route.namespace.map_or("all namespaces".into(), |name| format!("namespace {name}"));
            return Ok(text(StatusCode::FORBIDDEN, format_args!("you may not list the pods of {place}")));
        };
        let (node, container, path) = match route.target {
            Target::Nodes => {
                let container = String::from_utf8_lossy(body);
                let agents = AgentPods::list(&self.api, &self.agent_namespace, &container, None).await?;
                return Ok(respond(
                    StatusCode::OK,
                    "application/json",
                    json!(Vec::from_iter(agents.nodes())).to_string(),
                ));
            }
            Target::Agent { node, container, path } => (node, container, path),
        };
        let agents = AgentPods::list(&self.api, &self.agent_namespace, container, Some(node)).await?;
        let agent = match agents.on(node) {
            Ok(agent) => agent,
            Err(cause) => return Ok(text(StatusCode::BAD_GATEWAY, cause)),
        };
        let Ok(_turn) = timeout(TURN_TIMEOUT, self.forwards.acquire()).await else { return Ok(busy()) };
        let answer = agent.post(&(audience.prefix() + path), body.into(), MAX_ANSWER_BYTES).await?;
        Ok(respond(StatusCode::OK, "application/octet-stream", answer))
    }

    /// What a user may see, if they may list the pods that they ask about.
    async fn audience_of<'a>(
        &self,
        user: &Value,
        namespace: Option<&'a str>,
    ) -> Result<Option<Audience<'a>>, api::Error> {
        let may = async |right: Value| self.api.allows(user, json!({"resourceAttributes": right})).await;
        let list_pods = |namespace: &str| json!({"verb": "list", "resource": PODS.plural, "namespace": namespace});
        // The API server has checked the right to ask only in the path's namespace.
        let ask_anywhere = json!({"verb": "create", "group": NODE_AGENTS.group(), "resource": NODE_AGENTS.plural});
        Ok(match namespace {
            _ if may(list_pods("")).await? && may(ask_anywhere).await? => Some(Audience::Cluster),
            Some(namespace) if may(list_pods(namespace)).await? => Some(Audience::Namespace(namespace)),
            _ => None,
        })
    }
}

/// With no verb but `create`, no controller tries to list or delete the resource.
fn discovery() -> Response {
    let resource = json!({"name": NODE_AGENTS.plural, "singularName": "nodeagent", "kind": "NodeAgent", "namespaced": true, "verbs": ["create"]});
    let list = json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": RELAY_API_VERSION, "resources": [resource]});
    respond(StatusCode::OK, "application/json", list.to_string())
}

fn busy() -> Response {
    text(StatusCode::TOO_MANY_REQUESTS, "the operator is relaying too many requests; try again later")
}

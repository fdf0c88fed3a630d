//! Serves `/metrics`.

use std::sync::Arc;

use binnacle_daemon::api::{self, Api};
use binnacle_daemon::server::{Handler, Request, Response, respond, text};
use http::StatusCode;
use serde_json::json;
use tokio::sync::Semaphore;

use super::registry::Metrics;

const PATH: &str = "/metrics";
const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// Bounds what callers can make us ask of the API server.
const REVIEWS_AT_ONCE: usize = 4;

/// The handler of the metrics port.
pub struct Endpoint {
    metrics: Arc<Metrics>,
    reviewer: Option<Api>,
    review_slots: Semaphore,
}

/// What the API server says of a caller.
enum Access {
    Allowed,
    Unauthenticated,
    Forbidden,
}

impl Endpoint {
    /// An endpoint for these metrics. With a `reviewer`, callers need a token that RBAC allows to get `/metrics`.
    pub fn new(metrics: Arc<Metrics>, reviewer: Option<Api>) -> Self {
        Self { metrics, reviewer, review_slots: Semaphore::new(REVIEWS_AT_ONCE) }
    }

    /// The response to a caller who may not read the metrics. `None` for one who may.
    async fn refusal(&self, request: &Request) -> Option<Response> {
        let api = self.reviewer.as_ref()?;
        let Ok(_slot) = self.review_slots.try_acquire() else {
            return Some(text(StatusCode::TOO_MANY_REQUESTS, "try again"));
        };
        let status = match review(api, request).await {
            Ok(Access::Allowed) => return None,
            Ok(Access::Unauthenticated) => StatusCode::UNAUTHORIZED,
            Ok(Access::Forbidden) => StatusCode::FORBIDDEN,
            Err(error) => {
                tracing::warn!(%error, "a caller of /metrics could not be checked");
                return Some(text(StatusCode::INTERNAL_SERVER_ERROR, "the token could not be checked"));
            }
        };
        Some(text(status, "this needs a bearer token with the right to get the URL /metrics"))
    }
}

impl Handler for Endpoint {
    const TAKES_BODIES: bool = false;

    async fn handle(&self, request: Request) -> Response {
        if request.uri().path() != PATH {
            return text(StatusCode::NOT_FOUND, "this port serves /metrics");
        }
        if let Some(refusal) = self.refusal(&request).await {
            return refusal;
        }
        match self.metrics.text() {
            Ok(body) => respond(StatusCode::OK, CONTENT_TYPE, body),
            Err(error) => text(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}

/// Asks the API server who a caller is, and whether they may read the metrics.
async fn review(api: &Api, request: &Request) -> Result<Access, api::Error> {
    let Some(token) = bearer_token(request) else { return Ok(Access::Unauthenticated) };
    let review = api.create("/apis/authentication.k8s.io/v1/tokenreviews", &json!({"spec": {"token": token}})).await?;
    if review["status"]["authenticated"] != true {
        return Ok(Access::Unauthenticated);
    }
    let access = json!({"nonResourceAttributes": {"path": PATH, "verb": "get"}});
    let is_allowed = api.allows(&review["status"]["user"], access).await?;
    Ok(if is_allowed { Access::Allowed } else { Access::Forbidden })
}

fn bearer_token(request: &Request) -> Option<&str> {
    request.headers().get(http::header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")
}

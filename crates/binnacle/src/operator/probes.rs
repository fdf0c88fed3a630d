//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;

use anyhow::Result;
use binnacle_daemon::api::{self, Api};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::server::{self, Handler, Request, Response, text};
use binnacle_daemon::shutdown::Shutdown;
use binnacle_daemon::tls::{Certificate, Identity};
use http::StatusCode;
use serde_json::json;
use tokio::sync::Semaphore;

use super::config::Config;
use super::listen;
use super::metrics::Metrics;

/// Bounds what callers of `/metrics` can make us ask of the API server.
const REVIEWS_AT_ONCE: usize = 4;

pub async fn start(
    config: &Config,
    api: &Api,
    readiness: [&Readiness; 2],
    metrics: &Arc<Metrics>,
    shutdown: &Shutdown,
) -> Result<()> {
    if let Some(address) = &config.health_address {
        let health = Arc::new(Health(readiness.map(Readiness::clone)));
        tokio::spawn(server::serve(listen(address, "health probes").await?, None, health, shutdown.handle()));
    }
    if let Some(address) = &config.metrics_address {
        let certificate = match config.metrics_certificate.clone() {
            _ if !config.metrics_secure => None,
            Some((certificate, key)) => Some(Certificate::from_files(certificate, key)?),
            None => Some(Certificate::new(&Identity::self_signed(&["localhost"])?)?),
        };
        let tls = certificate.map(|certificate| certificate.server_config(&config.tls)).transpose()?;
        let guard = config.metrics_secure.then(|| api.clone());
        let scrape = Arc::new(Scrape { metrics: metrics.clone(), guard, reviews: Semaphore::new(REVIEWS_AT_ONCE) });
        tokio::spawn(server::serve(listen(address, "metrics").await?, tls, scrape, shutdown.handle()));
    }
    Ok(())
}

/// The caches' readiness, and the rest of the process's.
struct Health([Readiness; 2]);

impl Handler for Health {
    const TAKES_BODIES: bool = false;

    async fn handle(&self, request: Request) -> Response {
        let blockers: Vec<String> = self.0.iter().flat_map(Readiness::blockers).collect();
        match request.uri().path() {
            "/readyz" if !blockers.is_empty() => {
                text(StatusCode::SERVICE_UNAVAILABLE, format!("waiting for {}", blockers.join(", ")))
            }
            "/healthz" | "/readyz" => text(StatusCode::OK, "ok"),
            _ => text(StatusCode::NOT_FOUND, "this port serves /healthz and /readyz"),
        }
    }
}

struct Scrape {
    metrics: Arc<Metrics>,
    /// With it, callers need a token that RBAC allows to get `/metrics`.
    guard: Option<Api>,
    reviews: Semaphore,
}

impl Handler for Scrape {
    const TAKES_BODIES: bool = false;

    async fn handle(&self, request: Request) -> Response {
        if request.uri().path() != "/metrics" {
            return text(StatusCode::NOT_FOUND, "this port serves /metrics");
        }
        if let Some(api) = &self.guard {
            let Ok(_turn) = self.reviews.try_acquire() else { return text(StatusCode::TOO_MANY_REQUESTS, "try again") };
            match authorize(api, &request).await {
                Ok(StatusCode::OK) => {}
                Ok(refusal) => {
                    return text(refusal, "this needs a bearer token with the right to get the URL /metrics");
                }
                Err(error) => {
                    tracing::warn!(%error, "a caller of /metrics could not be checked");
                    return text(StatusCode::INTERNAL_SERVER_ERROR, "the token could not be checked");
                }
            }
        }
        match self.metrics.text() {
            Ok(body) => {
                server::respond(StatusCode::OK, "application/openmetrics-text; version=1.0.0; charset=utf-8", body)
            }
            Err(error) => text(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}

async fn authorize(api: &Api, request: &Request) -> Result<StatusCode, api::Error> {
    let header = request.headers().get(http::header::AUTHORIZATION).and_then(|header| header.to_str().ok());
    let Some(token) = header.and_then(|header| header.strip_prefix("Bearer ")) else {
        return Ok(StatusCode::UNAUTHORIZED);
    };
    let review = api.create("/apis/authentication.k8s.io/v1/tokenreviews", &json!({"spec": {"token": token}})).await?;
    if review["status"]["authenticated"] != true {
        return Ok(StatusCode::UNAUTHORIZED);
    }
    let access = json!({"nonResourceAttributes": {"path": "/metrics", "verb": "get"}});
    Ok(if api.allows(&review["status"]["user"], access).await? { StatusCode::OK } else { StatusCode::FORBIDDEN })
}

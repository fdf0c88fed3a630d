//! Serves `/healthz` and `/readyz`.

use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::server::{Handler, Request, Response, text};
use http::StatusCode;

/// The handler of the health port.
pub struct Health {
    /// Whether admission's caches have been listed.
    pub caches: Readiness,
    /// Whether the rest of the process is ready.
    pub process: Readiness,
}

impl Handler for Health {
    const TAKES_BODIES: bool = false;

    async fn handle(&self, request: Request) -> Response {
        let blockers = [self.caches.blockers(), self.process.blockers()].concat();
        match request.uri().path() {
            "/readyz" if !blockers.is_empty() => {
                text(StatusCode::SERVICE_UNAVAILABLE, format!("waiting for {}", blockers.join(", ")))
            }
            "/healthz" | "/readyz" => text(StatusCode::OK, "ok"),
            _ => text(StatusCode::NOT_FOUND, "this port serves /healthz and /readyz"),
        }
    }
}

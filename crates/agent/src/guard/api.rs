//! The API through which `binnacle audit` reads a node's records, and `binnacle neighbours` its waits.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use binnacle_api::audience::Audience;
use binnacle_api::neighbours;
use binnacle_api::node_audit::{self, Query};
use binnacle_daemon::server::{Handler, Request, Response, respond, text};
use binnacle_qos::executor::audit;
use http::StatusCode;
use parking_lot::Mutex;

use crate::waits::Seen;

/// Answers the commands.
pub struct GuardApi {
    /// The node's name.
    pub node: String,
    /// The folder with the audit's database.
    pub state_dir: PathBuf,
    /// The waits that have been measured.
    pub seen: Arc<Mutex<Seen>>,
}

impl GuardApi {
    async fn page_as_json(&self, mut query: Query, audience: Audience<'_>) -> Result<Vec<u8>> {
        if let Audience::Namespace(namespace) = audience {
            query.namespace = Some(namespace.into());
        }
        let folder = self.state_dir.clone();
        let mut page = tokio::task::spawn_blocking(move || audit::read(&folder, &query)).await??;
        page.records.iter_mut().for_each(|record| audience.narrow_record(record));
        Ok(serde_json::to_vec(&page)?)
    }

    fn waits_as_json(&self, audience: Audience<'_>) -> Result<Vec<u8>> {
        let mut report = self.seen.lock().report(&self.node);
        audience.narrow_waits(&mut report);
        Ok(serde_json::to_vec(&report)?)
    }
}

impl Handler for GuardApi {
    async fn handle(&self, request: Request) -> Response {
        let (audience, path) = Audience::of_path(request.uri().path());
        let answer = match (path, serde_json::from_slice::<Query>(request.body())) {
            (neighbours::PATH, _) => self.waits_as_json(audience),
            (node_audit::PATH, Ok(query)) => self.page_as_json(query, audience).await,
            _ => {
                let (audit, waits) = (node_audit::PATH, neighbours::PATH);
                let usage = format!("this port takes a POST of a query to {audit}, or a GET of {waits}");
                return text(StatusCode::BAD_REQUEST, usage);
            }
        };
        match answer {
            Ok(json) => respond(StatusCode::OK, "application/json", json),
            Err(error) => text(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}

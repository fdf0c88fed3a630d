//! The API through which `binnacle audit` reads a node's records, and `binnacle neighbours` its waits.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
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
    async fn page_as_json(&self, query: Query) -> Result<Vec<u8>> {
        let folder = self.state_dir.clone();
        let page = tokio::task::spawn_blocking(move || audit::read(&folder, &query)).await??;
        Ok(serde_json::to_vec(&page)?)
    }

    fn waits_as_json(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(&self.seen.lock().report(&self.node))?)
    }
}

impl Handler for GuardApi {
    async fn handle(&self, request: Request) -> Response {
        let answer = match (request.uri().path(), serde_json::from_slice::<Query>(request.body())) {
            (neighbours::PATH, _) => self.waits_as_json(),
            (node_audit::PATH, Ok(query)) => self.page_as_json(query).await,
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

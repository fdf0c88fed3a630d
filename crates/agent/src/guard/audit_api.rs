//! The API through which `binnacle audit` reads a node's records.

use std::path::PathBuf;

use anyhow::Result;
use binnacle_api::node_audit::{PATH, Query};
use binnacle_daemon::server::{Handler, Request, Response, respond, text};
use binnacle_qos::executor::audit;
use http::StatusCode;

/// Answers a query with a page of records.
pub struct AuditApi {
    /// The folder with the audit's database.
    pub state_dir: PathBuf,
}

impl AuditApi {
    async fn page_as_json(&self, query: Query) -> Result<Vec<u8>> {
        let folder = self.state_dir.clone();
        let page = tokio::task::spawn_blocking(move || audit::read(&folder, &query)).await??;
        Ok(serde_json::to_vec(&page)?)
    }
}

impl Handler for AuditApi {
    async fn handle(&self, request: Request) -> Response {
        let query = match serde_json::from_slice::<Query>(request.body()) {
            Ok(query) if request.uri().path() == PATH => query,
            _ => return text(StatusCode::BAD_REQUEST, format_args!("this port takes a POST of a query to {PATH}")),
        };
        match self.page_as_json(query).await {
            Ok(page) => respond(StatusCode::OK, "application/json", page),
            Err(error) => text(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}

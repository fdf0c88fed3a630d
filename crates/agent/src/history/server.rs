//! Answers `binnacle profile --since` and `binnacle why` from the history's folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use binnacle_api::audience::Audience;
use binnacle_daemon::server::{Response, respond, text};
use binnacle_profile::history::{self, Query};
use binnacle_profile::key;
use http::StatusCode;
use tokio::sync::Mutex;
use tokio::time::timeout;

/// The memory for the stacks of one answer. Queries are answered one at a time.
const MAX_ANSWER_BYTES: usize = 96 << 20;
const TURN_TIMEOUT: Duration = Duration::from_secs(30);

/// The handler for [`history::PATH`].
pub struct HistoryApi {
    /// `None` if the agent keeps no history.
    folder: Option<PathBuf>,
    turn: Arc<Mutex<()>>,
}

impl HistoryApi {
    /// A handler for the history in a folder, if there is one.
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, turn: Arc::default() }
    }

    /// Answers the query in a request's body.
    pub async fn answer(&self, audience: Audience<'_>, body: &[u8]) -> Result<Response> {
        let Some(folder) = self.folder.clone() else {
            return Ok(text(
                StatusCode::NOT_FOUND,
                "it keeps no history; set the chart's agent.profile.history.enabled",
            ));
        };
        let mut query: Query = match serde_json::from_slice(body) {
            Ok(query) => query,
            Err(error) => return Ok(text(StatusCode::BAD_REQUEST, error)),
        };
        if !audience.sees(query.namespace.as_deref()) {
            return Ok(text(StatusCode::FORBIDDEN, "you may ask only about your own namespace"));
        }
        let Ok(turn) = timeout(TURN_TIMEOUT, self.turn.clone().lock_owned()).await else {
            return Ok(text(StatusCode::TOO_MANY_REQUESTS, "it is busy with other queries; try again later"));
        };
        let sees_all = audience == Audience::Cluster;
        query.hides_static_pods = !sees_all;
        let read = move || {
            // The turn lasts as long as the work, even if the caller hangs up.
            let _turn = turn;
            let answer = encoded_answer(&folder, &query, sees_all);
            binnacle_linux::heap::release_free_memory();
            answer
        };
        Ok(respond(StatusCode::OK, "application/gzip", tokio::task::spawn_blocking(read).await??))
    }
}

fn encoded_answer(folder: &Path, query: &Query, sees_all: bool) -> std::io::Result<Vec<u8>> {
    let mut answer = history::read(folder, query, MAX_ANSWER_BYTES)?;
    // The query has selected the processes and the victims. Only a culprit can be of another namespace.
    if !sees_all {
        answer.hide_culprits(|pod| pod.get(key::NAMESPACE) != query.namespace.as_ref());
    }
    history::encode(answer)
}

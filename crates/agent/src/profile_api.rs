//! The API of `binnacle-agent profile`, on the pod's loopback: profiles on request, and the history.

use binnacle_api::audience::Audience;
use binnacle_daemon::server::{Handler, Request, Response, text};
use binnacle_profile::{history, session};
use http::{Method, StatusCode};

use crate::history::HistoryApi;
use crate::sessions::Sessions;

/// Gives each request to the part that answers it.
pub struct ProfileApi {
    pub sessions: Sessions,
    pub history: HistoryApi,
}

impl Handler for ProfileApi {
    async fn handle(&self, request: Request) -> Response {
        let (audience, path) = Audience::of_path(request.uri().path());
        let answer = match (request.method(), path.strip_prefix(session::PATH)) {
            (&Method::POST, Some("")) => self.sessions.start(audience, request.body()).await,
            (&Method::POST, Some(id)) => self.sessions.finish(audience, id.trim_start_matches('/')).await,
            (&Method::POST, None) if path == history::PATH => self.history.answer(audience, request.body()).await,
            _ => Ok(text(
                StatusCode::NOT_FOUND,
                format_args!("this port takes POST {} and {}", session::PATH, history::PATH),
            )),
        };
        answer.unwrap_or_else(|error| text(StatusCode::INTERNAL_SERVER_ERROR, format_args!("{error:#}")))
    }
}

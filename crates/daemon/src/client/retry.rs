//! Which requests are sent again. Every other failure goes to the caller at once, who knows what it means.

use std::time::Duration;

use http::{Request, Response, StatusCode};
use kube::client::Body;
use tokio::time::{Sleep, sleep};
use tower::BoxError;
use tower::retry::Policy;

const MAX_RETRIES: u32 = 10;
const MAX_DELAY: Duration = Duration::from_secs(10);

/// How many more times one request may be sent.
#[derive(Clone)]
pub struct Retries {
    left: u32,
    honours_retry_after: bool,
}

impl Retries {
    /// Makes the policy for a fresh request. A request that the server never processed is always retried.
    pub fn new(honours_retry_after: bool) -> Self {
        Self { left: MAX_RETRIES, honours_retry_after }
    }
}

/// The delay after which a busy server asks to be tried again. An aggregated API that is down asks for none.
fn retry_after<B>(response: &Response<B>) -> Option<Duration> {
    if response.status() != StatusCode::TOO_MANY_REQUESTS && !response.status().is_server_error() {
        return None;
    }
    let seconds = response.headers().get(http::header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds).min(MAX_DELAY))
}

/// Whether the server says that it never looked at the request, as when it sheds a connection to balance its load.
fn was_not_processed(error: &BoxError) -> bool {
    error.downcast_ref::<h2::Error>().is_some_and(|error| {
        error.is_remote() && (error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM))
    })
}

impl<B> Policy<Request<Body>, Response<B>, BoxError> for Retries {
    type Future = Sleep;

    fn retry(&mut self, _: &mut Request<Body>, outcome: &mut Result<Response<B>, BoxError>) -> Option<Sleep> {
        let delay = match outcome {
            Ok(response) if self.honours_retry_after => retry_after(response)?,
            Err(error) if was_not_processed(error) => Duration::ZERO,
            _ => return None,
        };
        self.left = self.left.checked_sub(1)?;
        Some(sleep(delay))
    }

    fn clone_request(&mut self, request: &Request<Body>) -> Option<Request<Body>> {
        let mut copy = Request::new(request.body().try_clone()?);
        *copy.method_mut() = request.method().clone();
        *copy.uri_mut() = request.uri().clone();
        *copy.headers_mut() = request.headers().clone();
        *copy.extensions_mut() = request.extensions().clone();
        Some(copy)
    }
}

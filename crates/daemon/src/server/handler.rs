//! What a user of the server implements, and helpers for its responses.

use bytes::Bytes;
use http::StatusCode;
use http_body_util::Full;

/// A request whose body has been read in full.
pub type Request = http::Request<Vec<u8>>;
/// A response whose body is in memory.
pub type Response = http::Response<Full<Bytes>>;

/// Answers the requests of one port.
pub trait Handler: Send + Sync + 'static {
    /// Whether requests' bodies are read. A handler that needs none saves their memory by setting this to false.
    const TAKES_BODIES: bool = true;

    /// Answers one request.
    fn handle(&self, request: Request) -> impl Future<Output = Response> + Send;
}

/// Makes a response with any content type.
pub fn respond(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    response.headers_mut().insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static(content_type));
    response
}

/// Makes a response of plain text, which ends with a line feed.
pub fn text(status: StatusCode, message: impl std::fmt::Display) -> Response {
    respond(status, "text/plain; charset=utf-8", format!("{message}\n"))
}

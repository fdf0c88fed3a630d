//! The responses that the server gives by itself.

use http::StatusCode;

use super::handler::{Response, text};
use super::pool::Exhausted;

/// Why a request does not get its handler's response.
pub enum Rejection {
    TooLarge,
    TooSlow,
    CutOff,
    Busy,
}

impl Rejection {
    /// The status and message that the client gets.
    pub fn into_response(self) -> Response {
        match self {
            Self::TooLarge => text(StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than 8 MiB"),
            Self::TooSlow => text(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time"),
            Self::CutOff => text(StatusCode::BAD_REQUEST, "the body was cut off"),
            Self::Busy => text(StatusCode::SERVICE_UNAVAILABLE, "too many requests at once"),
        }
    }
}

impl From<Exhausted> for Rejection {
    fn from(_: Exhausted) -> Self {
        Self::Busy
    }
}

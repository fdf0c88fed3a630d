//! Why a request failed.

use std::time::Duration;

/// A failed request, or a failure to set up the client.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{request}: {cause}")]
pub struct Error {
    /// What was being done, such as `GET /version`.
    pub(crate) request: String,
    /// What went wrong. If the server answered, this is its message.
    pub cause: String,
    /// The HTTP status, if the server answered.
    pub code: Option<u16>,
}

impl Error {
    /// Reports the root of a chain of errors, since the outer ones only name the libraries that it passed through.
    pub(crate) fn from_source(request: impl Into<String>, error: &(dyn std::error::Error + 'static)) -> Self {
        let mut root = error;
        while let Some(source) = root.source() {
            root = source;
        }
        Self { request: request.into(), cause: root.to_string(), code: None }
    }

    pub(crate) fn from_kube(request: String, error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self { request, cause: status.message, code: Some(status.code) },
            other => Self::from_source(request, &other),
        }
    }

    pub(crate) fn timed_out(request: String, timeout: Duration) -> Self {
        Self { request, cause: format!("no answer in {} s", timeout.as_secs_f32()), code: None }
    }

    /// Whether the server answered 404: there is no such object, or its kind is not installed.
    pub fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    /// Whether the server answered with a status below 500, so that a write was certainly not made.
    pub fn is_refusal(&self) -> bool {
        self.code.is_some_and(|code| code < 500)
    }

    /// Whether the server answered 409: the object exists already, or has changed since it was read.
    pub fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }
}

/// Turns a 404 into `Ok(None)`.
pub(super) fn none_if_not_found<T>(response: Result<T, Error>) -> Result<Option<T>, Error> {
    match response {
        Ok(found) => Ok(Some(found)),
        Err(error) if error.is_not_found() => Ok(None),
        Err(error) => Err(error),
    }
}

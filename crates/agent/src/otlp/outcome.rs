//! How one attempt to export a request ended, in terms that fit both protocols.

use std::time::Duration;

use opentelemetry_proto::tonic::collector::profiles::v1development::ExportProfilesServiceResponse;

/// The end of one attempt.
pub type Outcome = Result<Accepted, Failure>;

/// The endpoint took the request, or a part of it. It must not be sent again.
#[derive(Debug, Default, PartialEq)]
pub struct Accepted {
    /// How many of the request's profiles the endpoint dropped.
    pub rejected_profiles: i64,
    /// Why it dropped them, or a warning if it dropped none. Usually empty.
    pub message: String,
}

/// The endpoint did not take the request.
#[derive(Debug, PartialEq)]
pub enum Failure {
    /// A later attempt may succeed.
    Retryable {
        cause: String,
        /// The wait that the endpoint asked for.
        retry_after: Option<Duration>,
    },
    /// The specification forbids sending the request again.
    Permanent { cause: String },
}

impl From<ExportProfilesServiceResponse> for Accepted {
    fn from(response: ExportProfilesServiceResponse) -> Self {
        let partial = response.partial_success.unwrap_or_default();
        Self { rejected_profiles: partial.rejected_profiles, message: partial.error_message }
    }
}

impl Failure {
    /// What went wrong, for the log.
    pub fn cause(&self) -> &str {
        match self {
            Self::Retryable { cause, .. } | Self::Permanent { cause } => cause,
        }
    }
}

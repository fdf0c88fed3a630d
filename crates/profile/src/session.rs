//! How `binnacle profile` asks an agent for a profile, over a port-forward to the agent's loopback.
//!
//! `POST /v1/profiles` with a [`Request`] starts one and gives its ID. `POST /v1/profiles/ID` ends it and gives the
//! [`crate::Profile`]. No connection has to stay open in between.

use serde::{Deserialize, Serialize};

/// The path at which sessions are started.
pub const PATH: &str = "/v1/profiles";
/// The most that [`Request::seconds`] may be.
pub const MAX_SECONDS: u64 = 600;
/// The most that [`Request::frequency`] may be.
pub const HIGHEST_FREQUENCY: u32 = 1000;

/// A request to sample some of the pods on the agent's node.
#[derive(Serialize, Deserialize)]
pub struct Request {
    /// The pods' namespace.
    pub namespace: String,
    /// The pods' names.
    pub pods: Vec<String>,
    /// The time after which sampling stops by itself.
    pub seconds: u64,
    /// The samples to take each second on each CPU.
    pub frequency: u32,
}

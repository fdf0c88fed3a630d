//! How `binnacle profile` asks an agent for a profile, over a port-forward to the agent's loopback.
//!
//! `POST /v1/profiles` with a [`Request`] starts one and gives its ID. `POST /v1/profiles/ID` ends it and gives the
//! [`crate::Profile`]. No connection has to stay open in between.

use serde::{Deserialize, Serialize};

pub const PATH: &str = "/v1/profiles";
pub const LONGEST_SECONDS: u64 = 600;
pub const HIGHEST_FREQUENCY: u32 = 1000;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub namespace: String,
    pub pods: Vec<String>,
    /// Sampling stops by itself after this.
    pub seconds: u64,
    pub frequency: u32,
}

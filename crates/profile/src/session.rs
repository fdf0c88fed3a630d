//! How `binnacle profile` asks an agent for a profile.
//!
//! `POST /v1/profiles` with a [`Request`] starts one and gives its ID. `POST /v1/profiles/ID` ends it and gives the
//! [`Profile`]. No connection has to stay open in between.

use std::io;

use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::gzip;
use crate::model::Profile;

/// The path at which sessions are started.
pub const PATH: &str = "/v1/profiles";
/// The most that [`Request::seconds`] may be.
pub const MAX_SECONDS: u64 = 600;
/// The most that [`Request::frequency`] may be.
pub const HIGHEST_FREQUENCY: u32 = 1000;

/// A request to sample some of the pods on the agent's node.
#[derive(Serialize, Deserialize)]
pub struct Request {
    /// The pods' namespace. If it is empty, all that the agent may sample is wanted.
    pub namespace: String,
    /// The pods' names. With none, all of the namespace's are wanted.
    pub pods: Vec<String>,
    /// The time after which sampling stops by itself.
    pub seconds: u64,
    /// The samples to take each second on each CPU.
    pub frequency: u32,
    /// Which time to measure.
    #[serde(default)]
    pub event: Event,
}

/// A profile as an agent sends it, which is gzipped JSON.
pub fn encode(profile: &Profile) -> io::Result<Vec<u8>> {
    gzip::to_json(profile)
}

/// The profile in an agent's answer, which may be anything.
pub fn decode(answer: &[u8]) -> io::Result<Profile> {
    let profile = gzip::from_json(answer).ok().filter(Profile::is_sound);
    profile
        .ok_or_else(|| io::Error::other("its agent's answer is not a profile; use the command of the agents' release"))
}

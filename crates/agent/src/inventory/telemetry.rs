//! The interface of the watcher that tells whether a container sends. It reads nothing yet.

use std::time::{Duration, Instant};

use binnacle_api::inventory::Telemetry;

pub const INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone)]
#[expect(dead_code)]
pub struct Surroundings {
    pub container: String,
    pub has_host_network: bool,
    pub has_mesh_proxy: bool,
}

pub struct Watcher;

impl Watcher {
    pub fn new(_pid: u32, _surroundings: Surroundings, _now: Instant) -> Self {
        Self
    }

    pub fn look(&mut self, _now: Instant) -> Telemetry {
        Telemetry::default()
    }
}

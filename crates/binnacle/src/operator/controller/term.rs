//! What the workers share during one term as leader.

use std::sync::Arc;

use anyhow::Result;
use binnacle_daemon::api::{self, Api};
use binnacle_plan::Settings;
use serde_json::Value;

use super::caches::Caches;
use super::discovery::Discovery;
use super::mesh::Mesh;
use crate::audit::Journal;

/// One term as leader. Each step of a pass adds its methods in a file of its own.
pub struct Term<'a> {
    /// The cluster.
    pub api: &'a Api,
    /// The operator's settings.
    pub settings: &'a Settings,
    /// Audits each write, even across a crash.
    pub journal: Journal,
    /// The namespaces in the ambient mesh.
    pub mesh: Mesh,
    /// The resources, their objects and their pods.
    pub caches: Arc<Caches>,
    /// The cluster's optional APIs.
    pub discovery: Discovery,
}

/// Ignores a write to a resource that failed because the cache was behind. The event that updates the cache starts
/// another pass.
pub fn ignore_outdated(written: Result<Value, api::Error>) -> Result<()> {
    match written {
        Err(error) if !error.is_conflict() && !error.is_not_found() => Err(error.into()),
        _ => Ok(()),
    }
}

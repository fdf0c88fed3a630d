//! Reads the nodes' reports and the workloads' inventories.

mod cursor;
mod reports;

use binnacle_api::inventory::{report, workload};
use binnacle_api::policy::API_VERSION;
use binnacle_daemon::api::Resource;
use serde::{Deserialize, Serialize};

pub use self::cursor::Cursor;
pub use self::reports::{Reports, list_reports};

/// NodeReports.
pub const REPORTS: Resource<'_> = Resource::new(API_VERSION, report::PLURAL);
/// WorkloadInventories.
pub const INVENTORIES: Resource<'_> = Resource::new(API_VERSION, workload::PLURAL);

/// A WorkloadInventory as it is stored.
#[derive(Serialize, Deserialize)]
pub struct Stored {
    pub metadata: Version,
    pub spec: workload::Spec,
}

/// Names one version of an object.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub name: String,
    pub resource_version: String,
}

//! The planners. Each says what some files should hold, and why.
//!
//! A planner reads no file and no clock. Its answer depends only on the policy, the snapshot and, for suppression,
//! latency and eviction, on the earlier snapshots that it was given.

pub mod burst;
mod classes;
pub mod cpuset;
pub mod eviction;
pub mod idle;
pub mod latency;
pub mod limit;
pub mod memory;
pub mod quota;
pub mod resctrl;
pub mod suppression;
pub mod sysctl;

use binnacle_api::node_audit::Control;
use binnacle_api::node_policy::Spec;

use crate::desired::Plan;
use crate::snapshot::Snapshot;

/// A planner that a survey runs. It remembers nothing, and asks for no file while its control is off.
pub type SurveyPlanner = fn(&Spec, &Snapshot) -> Plan;

/// The planners that a survey runs, in the order in which their plans are carried out.
pub const SURVEY: [(Control, SurveyPlanner); 6] = [
    (Control::CpuIdle, idle::plan),
    (Control::CpuBurst, burst::plan),
    (Control::MemoryProtection, memory::plan),
    (Control::Sysctl, sysctl::plan),
    // This runs twice, since a new group's files exist only once the first run has made the group.
    (Control::Resctrl, resctrl::plan),
    (Control::Resctrl, resctrl::plan),
];

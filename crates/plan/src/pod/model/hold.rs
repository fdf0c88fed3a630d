//! An InstrumentationHold, as admission keeps it.

use binnacle_api::hold;

/// A hold that is in force.
#[derive(Debug)]
pub struct Hold {
    /// The name of its object.
    pub name: String,
    /// What it withholds, from which workloads, and why.
    pub spec: hold::Spec,
}

//! Fills in a snapshot from the node's files.
//!
//! Each function reads only what its planner will use, and asks the planner's own rules which pods those are.

pub mod eviction;
pub mod pool;
pub mod suppression;
pub mod survey;

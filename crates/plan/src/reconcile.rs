//! Decisions about objects that exist: whether one needs a write, what that write is, what goes, and the status.

pub mod deferral;
pub mod drift;
pub mod grant;
pub mod managed_fields;
pub mod ownership;
pub mod pod_problem;
pub mod prune;
pub mod restart;
pub mod status;

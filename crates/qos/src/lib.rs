//! The guard: keeps batch pods from delaying services, and audits each change.
//!
//! ```text
//! config ---> a policy ----+
//!                          +--> plan --> desired values --> executor --> files, or systemd
//! observe --> a snapshot --+                                   |-------> saved originals
//!                                                              +-------> audit
//! ```
//!
//! A planner is a plain function of a policy and a [`snapshot::Snapshot`], and says what some files should hold. The
//! executor writes those that differ, and restores any file that no planner asks for any more. [`guard::Guard`] runs
//! one tick of all that. Nothing here is async or talks to the API server.

pub mod config;
pub mod desired;
pub mod executor;
pub mod guard;
pub mod knob;
pub mod layout;
pub mod node;
mod observe;
pub mod plan;
pub mod pod;
pub mod snapshot;
#[cfg(test)]
mod testing;
pub mod waits;

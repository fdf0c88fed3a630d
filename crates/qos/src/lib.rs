//! Limits best-effort pods to what the other pods leave, and audits each change.
//!
//! ```text
//! config --> a policy --+
//! node ----> readings --+--> plan --> wishes --> executor --> files, or systemd
//! pods -----------------+                           |-------> saved originals
//!                                                   +-------> audit
//! ```
//!
//! A planner says what files should hold, and never writes one. The executor restores whatever is no longer wished for.
//! [`guard::Guard`] runs one tick of all that. Nothing here is async or talks to the API server.

pub mod config;
pub mod executor;
pub mod guard;
pub mod knob;
pub mod node;
pub mod plan;
pub mod pod;
pub mod pool;

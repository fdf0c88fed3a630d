//! Measures how long this node's pods wait for a CPU: with BPF, or else from the kernel's totals.

mod bpf;
mod metrics;
mod names;
mod watcher;

pub use self::metrics::WaitMetrics;
pub use self::watcher::{Seen, Watcher};

//! Reads the node for a tick, and so fills in the snapshot.
//!
//! Each function reads only what its planner will use, and asks the planner's own rules which pods those are. The
//! executor reads the node too, to check the files that it writes.
//!
//! - [`pool`]: which CPUs the pods share.
//! - [`usage`]: the counters of CPU time, on every tick.
//! - [`suppression`]: the quotas or cpusets to limit, the pods to name in a reason, and the limit in force.
//! - [`survey`]: the files of every pod, and the list of cgroups that shows when those are due to be read again.
//! - [`latency`]: the pods to protect or hold back, their weights and their CPUs.
//! - [`eviction`]: the node's memory, and what each candidate uses.

pub mod eviction;
pub mod latency;
pub mod pool;
pub mod suppression;
pub mod survey;
pub mod usage;

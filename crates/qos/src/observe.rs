//! Reads the node for a tick, and so fills in the snapshot.
//!
//! Each function reads only what its planner will use, and asks the planner's own rules which pods those are. Apart
//! from this module, only the executor reads the node during a tick, to check the files that it writes.
//!
//! - [`pool`]: which CPUs the pods share.
//! - [`usage`]: the counters of CPU time, on every tick.
//! - [`suppression`]: the quotas or cpusets to limit, the pods to name in a reason, and the limit in force.
//! - [`survey`]: the files of every pod, and the list of cgroups that shows when those are due to be read again.
//! - [`eviction`]: the node's memory, and what each candidate uses.

pub mod eviction;
pub mod latency;
pub mod pool;
pub mod suppression;
pub mod survey;
pub mod usage;

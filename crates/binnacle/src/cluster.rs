//! What the commands and the operator both need from a cluster.
//!
//! | Job | Modules |
//! |---|---|
//! | Plan one pod with the cluster's facts | `lookup` |
//! | Compare all workloads with their plans, and restart them | `survey` |
//! | Have the operator plan for a user who may not read those facts | `vantage`, `reviewer` |
//! | Read the nodes' reports and the inventories, and join them with the pods | `inventory`, `census` |
//! | Find the workload that a user names, the owners above it, and Argo's Rollouts | `named`, `parents`, `rollouts` |
//! | Reach the nodes' agents | `agents` |
//! | Read and write holds | `holds` |
//! | Tell what admission added to a running pod | `authorship` |
//! | Find the installed operators, and binnacle's settings | `installation`, `published` |
//! | Ask what validation cannot tell from a resource alone | `access`, `limit_ranges` |
//! | Write Events, and read and write base64 fields | `events`, `encoding` |

pub mod access;
pub mod agents;
pub mod authorship;
pub mod census;
pub mod encoding;
pub mod events;
pub mod holds;
pub mod installation;
pub mod inventory;
pub mod limit_ranges;
pub mod lookup;
pub mod named;
pub mod parents;
pub mod published;
pub mod reviewer;
pub mod rollouts;
pub mod survey;
pub mod vantage;

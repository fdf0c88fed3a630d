//! The commands, one to a module, each with its `Args` and its `run`.

pub mod audit;
pub mod history;
pub mod identify;
pub mod inventory;
pub mod neighbours;
mod parse;
mod pod_cgroups;
pub mod profile;
pub mod qos;
mod tasks;

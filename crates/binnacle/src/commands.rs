//! The commands. Each public module is one of them, with its `Args` and its `run`.

mod agents;
pub mod audit;
mod audit_pages;
pub mod check;
pub mod completions;
mod connection;
pub mod crds;
pub mod detach;
pub mod diff;
pub mod discover;
pub mod explain;
mod findings;
mod format;
pub mod inject;
mod input;
pub mod migrate;
pub mod neighbours;
pub mod operator;
mod past;
mod process;
pub mod profile;
pub mod render;
pub mod repair;
pub mod retry;
pub mod status;
mod survey_flags;
pub mod why;
mod workload_pods;

pub use self::connection::Connection;
pub use self::input::Input;
pub use self::process::{block_on, exit_code};

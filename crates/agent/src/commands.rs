//! The commands, one to a module, each with its `Args` and its `run`.

pub mod audit;
pub mod identify;
mod parse;
pub mod profile;
pub mod qos;
mod tasks;

// SHIM: commands::{address, duration, loopback} -> commands::parse::{address, duration, loopback}
use self::parse::{address, duration, loopback};
// SHIM: commands::{block_on, serve} -> commands::tasks::{block_on, serve}
use self::tasks::{block_on, serve};
// SHIM: commands::{print, say, start_logging} -> console::{print, say, start_logging}
pub use crate::console::{print, say, start_logging};

//! The rules of the library and the helper program, in real processes. A small C program stands in for each runtime.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::panic)]

mod defaults;
mod fixtures;
mod helper;
mod languages;
mod processes;
#[path = "../support/mod.rs"]
mod support;

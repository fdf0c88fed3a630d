//! What the agent knows of a Linux node. It is synchronous, loads no BPF, and talks to no server.
//!
//! ```text
//! ring buffer --> sample --> process::Table --> unwind, python --> profile::Aggregate --> profile::Namer --> a Profile
//!                            (reads /proc once)  (binary::Binary)                          (symbols, perf maps, DWARF)
//! ```
//!
//! The files and memory of other processes are untrusted. They are read with bounds and never mapped, since a file that
//! shrinks under a mapping kills its reader.

pub mod allowance;
pub mod arch;
pub mod binary;
pub mod host;
pub mod in_use;
pub mod pod;
pub mod process;
pub mod profile;
pub mod python;
pub mod sample;
pub mod unwind;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Whatever a panic left half-done here is only a cache.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The text before the first zero.
fn c_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned()
}

/// `N` bytes at an offset.
fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

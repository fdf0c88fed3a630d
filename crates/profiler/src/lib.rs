//! Turns raw samples into named stacks. It is synchronous, loads no BPF, and talks to no server.
//!
//! ```text
//! ring buffer --> record --> process::Table --> profile::Trace --------> profile::Recording --> a Profile
//!                 (abi)      (reads /proc once)  (unwind, interpreter)    (counts stacks, then names them from
//!                                                                          symbols, perf maps and DWARF)
//! ```
//!
//! What depends on the processor is in [`arch`], and each language runtime has a folder in [`interpreter`].
//!
//! The files and memory of other processes are untrusted. They are read with bounds and never mapped, since a file that
//! shrinks under a mapping kills its reader.

pub mod abi;
pub mod arch;
pub mod binary;
mod bytes;
pub mod in_use;
pub mod interpreter;
pub mod process;
pub mod profile;
pub mod record;
pub mod sample;
pub mod time_budget;
pub mod unwind;

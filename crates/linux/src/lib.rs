//! Reads what Linux says of cgroups and processes. It is synchronous, loads no BPF, and talks to no server.
//!
//! A process's files and memory are untrusted, and the process may end at any moment. So reads are bounded, and most
//! functions give `None` in place of an error.

pub mod cgroup;
pub mod confinement;
pub mod host;
pub mod kernel;
pub mod maps;
pub mod memory;
pub mod process;
pub mod root;
pub mod runtime;

//! Reads what Linux says of cgroups and processes. It is synchronous, loads no BPF, and talks to no server.
//!
//! A process's files and memory are untrusted, and the process may end at any moment. So reads are bounded, and most
//! functions give `None` in place of an error.
//!
//! - The node: [`host`] has its name and IDs, and [`kernel`] its release and the names of its functions.
//! - Cgroups: [`cgroup`] finds the hierarchies, and tells a container and a pod from a path. [`containers`] finds a
//!   container's processes.
//! - Another process: [`process`] reads `/proc/PID`, [`maps`] its executable mappings, [`memory`] its memory,
//!   [`descriptors`] what it has open, [`family`] its children, and [`root`] the files that it sees. [`runtime`] finds
//!   its main program and tells the language.
//! - Its traffic: [`socket`] reads its TCP connections, and [`network`] the counters of its network namespace.
//! - This process: [`confinement`] says what restricts its use of BPF and perf events, and [`heap`] looks after its allocator.

pub mod cgroup;
pub mod confinement;
pub mod containers;
pub mod descriptors;
pub mod family;
pub mod heap;
pub mod host;
pub mod kernel;
pub mod maps;
pub mod memory;
pub mod network;
pub mod process;
pub mod root;
pub mod runtime;
pub mod socket;

//! Reads what Linux says of cgroups and processes. It is synchronous, loads no BPF, and talks to no server.

pub mod cgroup;

//! What the loaders of the BPF programs share.

pub mod kernel_types;

use anyhow::{Context, Result};
use aya::Ebpf;
use aya::maps::{Map, MapError};
use aya::programs::{Program, ProgramError};
use rustix::process::{Resource, Rlimit, setrlimit};

/// Lifts the limit on locked memory, which BPF maps count as before Linux 5.11. A refusal shows when they are made.
pub fn allow_locked_memory() {
    let _ = setrlimit(Resource::Memlock, Rlimit { current: None, maximum: None });
}

/// Takes a map out of a loaded object.
pub fn take_map<T: TryFrom<Map, Error = MapError>>(ebpf: &mut Ebpf, name: &str) -> Result<T> {
    Ok(ebpf.take_map(name).with_context(|| format!("the BPF program has no map {name}"))?.try_into()?)
}

/// Borrows a map of a loaded object.
pub fn map<'a, T: TryFrom<&'a mut Map, Error = MapError>>(ebpf: &'a mut Ebpf, name: &str) -> Result<T> {
    Ok(ebpf.map_mut(name).with_context(|| format!("the BPF program has no map {name}"))?.try_into()?)
}

/// Borrows a program of a loaded object, as its kind.
pub fn program<'a, Kind>(ebpf: &'a mut Ebpf, name: &str) -> Result<&'a mut Kind>
where
    &'a mut Kind: TryFrom<&'a mut Program, Error = ProgramError>,
{
    Ok(ebpf.program_mut(name).with_context(|| format!("the BPF program {name} is missing"))?.try_into()?)
}

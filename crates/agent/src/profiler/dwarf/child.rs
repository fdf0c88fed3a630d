//! The child's side: the file is its standard input, and it writes a line of JSON for each address.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use binnacle_profile::Line;
use binnacle_profiler::binary::demangle;
use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

/// The name of the hidden command that runs the child.
pub const COMMAND: &str = "read-dwarf";
const MAX_INLINING_DEPTH: usize = 32;
const MAX_PATH_BYTES: usize = 512;

// The child's limit on memory, and the addresses to look up. A doc comment here would become the command's help.
#[derive(clap::Args)]
pub struct Args {
    bytes: u64,
    addresses: Vec<u64>,
}

/// Runs the child.
pub fn serve(args: &Args) -> Result<ExitCode> {
    limit(Resource::Data, args.bytes)?;
    limit(Resource::Core, 0)?;
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    set_no_new_privs(true)?;
    let loader = addr2line::Loader::new("/proc/self/fd/0").map_err(|error| anyhow!("{error}"))?;
    // Debug information can name further files, at paths of its author's choice.
    limit(Resource::Nofile, 0)?;
    let mut out = std::io::stdout().lock();
    for address in &args.addresses {
        writeln!(out, "{}", serde_json::to_string(&lines_at(&loader, *address))?)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn limit(resource: Resource, value: u64) -> rustix::io::Result<()> {
    setrlimit(resource, Rlimit { current: Some(value), maximum: Some(value) })
}

/// The functions at an address, inlined ones first.
fn lines_at(loader: &addr2line::Loader, address: u64) -> Vec<Line> {
    let Ok(mut frames) = loader.find_frames(address) else { return Vec::new() };
    let mut lines = Vec::new();
    while let Ok(Some(frame)) = frames.next() {
        let symbol = frame.function.as_ref().and_then(|function| function.raw_name().ok()).unwrap_or_default();
        let file = frame.location.as_ref().and_then(|location| location.file).unwrap_or_default();
        // The last one is the real function, so past the bound each one replaces the one before.
        lines.truncate(MAX_INLINING_DEPTH);
        lines.push(Line {
            function: demangle(&symbol),
            file: file[..file.floor_char_boundary(MAX_PATH_BYTES)].into(),
            line: frame.location.as_ref().and_then(|location| location.line).unwrap_or(0),
        });
    }
    lines
}

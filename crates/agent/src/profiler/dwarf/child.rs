//! The child's side: the file is its standard input, and it writes a line of JSON for each address.

use std::fs::File;
use std::io::Write;
use std::process::ExitCode;

use addr2line::gimli::Reader;
use addr2line::{Frame, FrameIter};
use anyhow::{Result, anyhow};
use binnacle_profile::Line;
use binnacle_profiler::binary::demangle;
use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

use super::compressed::Compressed;

/// The name of the hidden command that runs the child.
pub const COMMAND: &str = "read-dwarf";
const INPUT: &str = "/proc/self/fd/0";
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
    match Compressed::open(&File::open(INPUT)?) {
        Ok(compressed) => answer_from_compressed(compressed, &args.addresses)?,
        Err(_) => answer_from_mapped_file(&args.addresses)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Answers from the first units for as long as those are enough, and then from all.
fn answer_from_compressed(mut compressed: Compressed, mut addresses: &[u64]) -> Result<()> {
    forbid_opening_files()?;
    if compressed.inflate_units_for(addresses).is_ok()
        && let Ok(context) = compressed.context()
    {
        while let [address, rest @ ..] = addresses {
            let found = Found::in_frames(context.find_frames(*address).skip_all_loads().ok());
            if !found.is_complete || found.lines.is_empty() {
                break;
            }
            found.print()?;
            addresses = rest;
        }
    }
    if addresses.is_empty() {
        return Ok(());
    }
    compressed.inflate_all_units()?;
    let context = compressed.context()?;
    addresses
        .iter()
        .try_for_each(|address| Found::in_frames(context.find_frames(*address).skip_all_loads().ok()).print())
}

/// Answers from a file in any format. What is not compressed is only mapped, and does not count against the limit on memory.
fn answer_from_mapped_file(addresses: &[u64]) -> Result<()> {
    let loader = addr2line::Loader::new(INPUT).map_err(|error| anyhow!("{error}"))?;
    forbid_opening_files()?;
    addresses.iter().try_for_each(|address| Found::in_frames(loader.find_frames(*address).ok()).print())
}

/// Debug information can name further files, at paths of its author's choice.
fn forbid_opening_files() -> rustix::io::Result<()> {
    limit(Resource::Nofile, 0)
}

fn limit(resource: Resource, value: u64) -> rustix::io::Result<()> {
    setrlimit(resource, Rlimit { current: Some(value), maximum: Some(value) })
}

/// What the debug information has for one address.
struct Found {
    /// The functions at the address, inlined ones first.
    lines: Vec<Line>,
    /// False if an error cut the lookup short.
    is_complete: bool,
}

impl Found {
    fn in_frames(frames: Option<FrameIter<'_, impl Reader>>) -> Self {
        let mut lines = Vec::new();
        let Some(mut frames) = frames else { return Self { lines, is_complete: false } };
        loop {
            match frames.next() {
                Ok(Some(frame)) => {
                    // The last one is the real function, so past the bound each one replaces the one before.
                    lines.truncate(MAX_INLINING_DEPTH);
                    lines.push(line_of(&frame));
                }
                end => return Self { lines, is_complete: end.is_ok() },
            }
        }
    }

    fn print(&self) -> Result<()> {
        Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(&self.lines)?)?)
    }
}

fn line_of(frame: &Frame<'_, impl Reader>) -> Line {
    let symbol = frame.function.as_ref().and_then(|function| function.raw_name().ok()).unwrap_or_default();
    let file = frame.location.as_ref().and_then(|location| location.file).unwrap_or_default();
    Line {
        function: demangle(&symbol),
        file: file[..file.floor_char_boundary(MAX_PATH_BYTES)].into(),
        line: frame.location.as_ref().and_then(|location| location.line).unwrap_or(0),
    }
}

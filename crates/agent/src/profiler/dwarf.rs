//! Reads debug information in a child process, under limits on memory and time and with no capabilities.
//!
//! A broken or enormous file then costs its own lines and nothing else, and the memory goes back at once.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use binnacle_profile::Line;
use binnacle_profiler::allowance::Allowance;
use binnacle_profiler::binary::demangle;
use binnacle_profiler::profile::Dwarf;
use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

pub const COMMAND: &str = "read-dwarf";
const DEEPEST_INLINING: usize = 32;
const LONGEST_PATH: usize = 512;
const ANSWER_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy)]
pub struct Budget {
    bytes: u64,
    /// The most time that can be saved up, and so the longest that one file may take.
    burst: Duration,
    /// A second of it is earned in this many.
    earned_in: u32,
}

impl Budget {
    pub const CONTINUOUS: Self = Self { bytes: 128 << 20, burst: Duration::from_secs(1), earned_in: 1000 };
    pub const ON_REQUEST: Self = Self { burst: Duration::from_secs(8), ..Self::CONTINUOUS };
    pub const ONE_OFF: Self = Self { bytes: 4 << 30, burst: Duration::from_secs(60), earned_in: 1 };
}

pub struct Helper {
    budget: Budget,
    allowance: Allowance,
}

impl Helper {
    pub fn new(budget: Budget) -> Self {
        Self { budget, allowance: Allowance::new(budget.burst, budget.earned_in) }
    }

    /// What came before the child ended, or was ended.
    fn ask(&self, file: &File, addresses: &[u64]) -> Result<Vec<Vec<Line>>> {
        let mut command = Command::new("/proc/self/exe");
        command.args([COMMAND, &self.budget.bytes.to_string()]).args(addresses.iter().map(u64::to_string)).env_clear();
        let mut child = command.stdin(file.try_clone()?).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = child.stdout.take().context("no pipe")?;
        let ((done, waiting), burst) = (channel::<()>(), self.budget.burst);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                if waiting.recv_timeout(burst) == Err(RecvTimeoutError::Timeout) {
                    tracing::warn!("a file's debug information took too long to read, so only its symbols are used");
                }
                drop(child.kill());
                drop(child.wait());
            });
            let lines = BufReader::new(output.take(ANSWER_BYTES)).lines();
            let answers = lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()).collect();
            drop(done);
            Ok(answers)
        })
    }
}

impl Dwarf for Helper {
    fn lines(&mut self, file: &File, addresses: &[u64]) -> Vec<Vec<Line>> {
        if self.allowance.is_spent() {
            return Vec::new();
        }
        let began = Instant::now();
        let mut answers = self.ask(file, addresses).unwrap_or_else(|error| {
            tracing::warn!(%error, "debug information could not be read");
            Vec::new()
        });
        // What failed once is not tried again.
        answers.resize(addresses.len(), Vec::new());
        self.allowance.spend(began.elapsed());
        answers
    }
}

#[derive(clap::Args)]
pub struct Args {
    bytes: u64,
    addresses: Vec<u64>,
}

/// The child: the file is its standard input, and it writes a line of JSON for each address.
pub fn serve(args: &Args) -> Result<ExitCode> {
    let limit = |resource, most| setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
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
        let mut frames = loader.find_frames(*address).ok();
        let line = |frame: addr2line::Frame<'_, _>| Line {
            function: frame
                .function
                .as_ref()
                .and_then(|function| function.raw_name().ok())
                .map(|name| demangle(&name))
                .unwrap_or_default(),
            file: frame
                .location
                .as_ref()
                .and_then(|place| place.file)
                .map_or("", |file| &file[..file.floor_char_boundary(LONGEST_PATH)])
                .into(),
            line: frame.location.and_then(|place| place.line).unwrap_or(0),
        };
        let mut lines: Vec<Line> = std::iter::from_fn(|| frames.as_mut()?.next().ok()?).map(line).collect();
        // The outermost is the real function, so the cut is in the middle.
        lines.drain(lines.len().saturating_sub(1).min(DEEPEST_INLINING)..lines.len().saturating_sub(1));
        writeln!(out, "{}", serde_json::to_string(&lines)?)?;
    }
    Ok(ExitCode::SUCCESS)
}

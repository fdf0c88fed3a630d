//! Reads debug information in a child process, under limits on memory and time and with no capabilities.
//!
//! A broken or enormous file then costs its own lines and nothing else, and the memory goes back at once.

mod child;
mod compressed;
mod inflater;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use binnacle_profile::Line;
use binnacle_profiler::profile::Dwarf;
use binnacle_profiler::time_budget::TimeBudget;

pub use self::child::{Args, COMMAND, serve};

const MAX_ANSWER_BYTES: u64 = 16 << 20;

/// What reading debug information may use.
#[derive(Clone, Copy)]
pub struct DwarfLimits {
    /// The child's memory.
    bytes: u64,
    /// The most time that can be saved up, and so the longest that one file may take.
    burst: Duration,
    /// A second of that time is gained in this many.
    refill_ratio: u32,
}

impl DwarfLimits {
    /// The limits of a daemon that profiles all the time.
    pub const CONTINUOUS: Self = Self { bytes: 128 << 20, burst: Duration::from_secs(1), refill_ratio: 1000 };
    /// The limits for one profile that a daemon is asked for.
    pub const ON_REQUEST: Self = Self { burst: Duration::from_secs(8), ..Self::CONTINUOUS };
    /// The limits of a command that writes one profile.
    pub const ONE_OFF: Self = Self { bytes: 4 << 30, burst: Duration::from_secs(60), refill_ratio: 1 };
}

/// A reader of debug information that starts a child for each file.
pub struct Helper {
    limits: DwarfLimits,
    time_left: TimeBudget,
}

impl Helper {
    /// A reader that has used none of its time.
    pub fn new(limits: DwarfLimits) -> Self {
        Self { limits, time_left: TimeBudget::new(limits.burst, limits.refill_ratio) }
    }

    /// The answers that came before the child ended, or was killed.
    fn ask(&self, file: &File, addresses: &[u64]) -> Result<Vec<Vec<Line>>> {
        let mut command = Command::new("/proc/self/exe");
        command.args([COMMAND, &self.limits.bytes.to_string()]).args(addresses.iter().map(u64::to_string)).env_clear();
        let mut child = command.stdin(file.try_clone()?).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = child.stdout.take().context("no pipe")?;
        let timeout = self.limits.burst;
        let (reading, done) = channel();
        std::thread::scope(|scope| {
            scope.spawn(move || kill_when_done(child, &done, timeout));
            let lines = BufReader::new(output.take(MAX_ANSWER_BYTES)).lines();
            let answers = lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()).collect();
            drop(reading);
            Ok(answers)
        })
    }
}

/// Kills and reaps the child once the channel is closed, or after the timeout.
fn kill_when_done(mut child: Child, done: &Receiver<()>, timeout: Duration) {
    if let Err(RecvTimeoutError::Timeout) = done.recv_timeout(timeout) {
        tracing::warn!("a file's debug information took too long to read, so only its symbols are used");
    }
    // It may have ended by itself.
    drop(child.kill());
    drop(child.wait());
}

impl Dwarf for Helper {
    fn time_limit(&self) -> Duration {
        self.limits.burst
    }

    fn lines(&mut self, file: &File, addresses: &[u64]) -> Vec<Vec<Line>> {
        if self.time_left.is_spent() {
            return Vec::new();
        }
        let began = Instant::now();
        let mut answers = self.ask(file, addresses).unwrap_or_else(|error| {
            tracing::warn!(%error, "debug information could not be read");
            Vec::new()
        });
        // An empty answer keeps what failed once from being tried again.
        answers.resize(addresses.len(), Vec::new());
        self.time_left.spend(began.elapsed());
        answers
    }
}

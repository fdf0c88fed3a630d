//! The processes that were named: a command to run, some PIDs, or none.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use binnacle_daemon::shutdown::Signals;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use crate::commands::say;
use crate::profiler::Profiler;

/// For a command that is still running when the profile has been written.
const PATIENCE: Duration = Duration::from_secs(5);
/// A process that never stops forking has new children at every scan.
const MOST_SCANS: usize = 4;

pub struct Target {
    command: Vec<String>,
    pids: Vec<u32>,
    title: String,
    child: Option<Child>,
    /// The profile goes to standard output, so the command's own goes to standard error.
    diverts_output: bool,
}

/// How a run ended.
pub enum Ending {
    /// With the command's exit status, or success if there is no command.
    Finished(ExitCode),
    /// With the exit status for the signal.
    Signalled(ExitCode),
}

fn status_field(pid: u32, name: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    String::from_utf8_lossy(&status).lines().find_map(|line| Some(line.strip_prefix(name)?.trim().into()))
}

/// A first thread that has ended is a zombie while the others run on.
fn is_running(pid: u32) -> bool {
    status_field(pid, "State:")
        .is_some_and(|state| !state.starts_with('Z') || status_field(pid, "Threads:").is_some_and(|count| count != "1"))
}

impl Target {
    pub fn new(command: &[String], pids: &[u32], diverts_output: bool) -> Result<Self> {
        let of_thread = |pid: &u32| {
            status_field(*pid, "Tgid:")
                .and_then(|id| id.parse().ok())
                .with_context(|| format!("--pid: there is no process {pid}"))
        };
        let pids: Vec<u32> = pids.iter().map(of_thread).collect::<Result<_>>()?;
        let title = match (command.first(), &pids[..]) {
            // Arguments can hold secrets, and a flame graph gets passed around.
            (Some(program), _) => program.clone(),
            (None, []) => "the processes that pass the filters".into(),
            (None, pids) => format!("process {}", Vec::from_iter(pids.iter().map(u32::to_string)).join(", ")),
        };
        Ok(Self { command: command.into(), pids, title, child: None, diverts_output })
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    /// Each process whose new children are to be sampled, and whether it is itself.
    pub fn roots(&self) -> Vec<(u32, bool)> {
        if !self.command.is_empty() {
            return vec![(std::process::id(), false)];
        }
        self.family().into_iter().map(|pid| (pid, true)).collect()
    }

    /// The kernel follows forks only once the profiler runs, so this finds the children forked since `roots`.
    pub fn catch_up(&self, roots: &[(u32, bool)], profiler: &Profiler) -> Result<()> {
        let mut known: HashSet<u32> = roots.iter().map(|(pid, _)| *pid).collect();
        // A late child can itself fork before it is added.
        for _ in 0..MOST_SCANS {
            let late = Vec::from_iter(self.family().into_iter().filter(|pid| known.insert(*pid)));
            if late.is_empty() {
                break;
            }
            profiler.add_roots(&late)?;
        }
        Ok(())
    }

    /// The named PIDs and their present descendants.
    fn family(&self) -> Vec<u32> {
        if self.pids.is_empty() {
            return Vec::new();
        }
        let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
        let all = fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        for pid in all.filter(|pid| *pid != std::process::id()) {
            children
                .entry(status_field(pid, "PPid:").and_then(|parent| parent.parse().ok()).unwrap_or(0))
                .or_default()
                .push(pid);
        }
        let (mut pending, mut family) = (self.pids.clone(), Vec::new());
        while let Some(pid) = pending.pop() {
            family.push(pid);
            pending.extend(children.remove(&pid).unwrap_or_default());
        }
        family
    }

    /// Returns when the command, or all of the processes, have ended.
    pub async fn run(&mut self) -> Result<()> {
        if let Some((program, args)) = self.command.split_first() {
            let output = if self.diverts_output { std::io::stderr().into() } else { Stdio::inherit() };
            let child = Command::new(program)
                .args(args)
                .stdout(output)
                .spawn()
                .with_context(|| format!("running {program}"))?;
            self.child.insert(child).wait().await?;
        } else {
            while self.pids.is_empty() || self.pids.iter().copied().any(is_running) {
                sleep(if self.pids.is_empty() { Duration::MAX } else { Duration::from_millis(200) }).await;
            }
        }
        Ok(())
    }

    /// Waits for a command to end. `signal` is the one that ended the sampling, if one did.
    pub async fn finish(mut self, signal: Option<ExitCode>, signals: &mut Signals) -> Result<Ending> {
        // One may also have come while the profile was being written.
        let signal = match signal.or(signals.pending().await) {
            Some(signal) => signal,
            None => tokio::select! {
                status = self.wait() => return Ok(Ending::Finished(status?)),
                signal = signals.next() => signal,
            },
        };
        self.stop().await;
        Ok(Ending::Signalled(signal))
    }

    /// Gives the command's exit status as a shell would.
    async fn wait(&mut self) -> Result<ExitCode> {
        let Some(child) = &mut self.child else { return Ok(ExitCode::SUCCESS) };
        if child.id().is_some() {
            say(format_args!("Waiting for {} to end.", self.title));
        }
        let status = child.wait().await?;
        Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
    }

    /// Asks the command to stop, unless it does so by itself.
    async fn stop(&mut self) {
        let Some(child) = &mut self.child else { return };
        // Ctrl-C reaches the command too.
        if timeout(PATIENCE / 2, child.wait()).await.is_err()
            && let Some(pid) = child.id().and_then(|pid| Pid::from_raw(pid.cast_signed()))
        {
            // It may have ended since.
            let _ = kill_process(pid, Signal::TERM);
        }
        if timeout(PATIENCE, child.wait()).await.is_err() {
            say(format_args!("warning: {} still runs, as process {}", self.title, child.id().unwrap_or(0)));
        }
    }
}

//! The processes that were named: a command to run, some PIDs, or none.

use std::collections::HashSet;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use binnacle_daemon::shutdown::Signals;
use binnacle_linux::process;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use crate::console::say;
use crate::profiler::{Root, Subscription};

/// After a signal, a command has this long to end by itself before it gets SIGTERM, and then this long again.
const GRACE_BEFORE_TERM: Duration = Duration::from_millis(2500);
const GRACE_AFTER_TERM: Duration = Duration::from_secs(5);
/// How often named processes are checked for their end.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// A process that never stops forking has new children at every scan.
const MAX_SCANS: usize = 4;

/// What the user asked to profile.
pub struct Target {
    title: String,
    processes: Processes,
    /// The command's process, once it has started.
    child: Option<Child>,
}

enum Processes {
    /// Whatever passes the other filters.
    Any,
    /// Processes that are running already.
    Running { pids: Vec<u32> },
    /// A command to run. If the profile goes to standard output, the command's own output goes to standard error.
    Command { program: String, args: Vec<String>, diverts_output: bool },
}

/// How a run ended.
pub enum Ending {
    /// By itself, with the command's exit status, or success if there is no command.
    Finished(ExitCode),
    /// By a signal, with the exit status for that signal.
    Signalled(ExitCode),
}

impl Target {
    /// The target for a command or some PIDs, which may both be empty. A thread's ID stands for its process.
    pub fn new(command: &[String], pids: &[u32], diverts_output: bool) -> Result<Self> {
        let process_of = |id: &u32| process::of_thread(*id).with_context(|| format!("--pid: there is no process {id}"));
        let pids: Vec<u32> = pids.iter().map(process_of).collect::<Result<_>>()?;
        let processes = match command.split_first() {
            Some((program, args)) => Processes::Command { program: program.clone(), args: args.into(), diverts_output },
            None if pids.is_empty() => Processes::Any,
            None => Processes::Running { pids },
        };
        let title = match &processes {
            Processes::Any => "the processes that pass the filters".into(),
            Processes::Running { pids } => {
                format!("process {}", Vec::from_iter(pids.iter().map(u32::to_string)).join(", "))
            }
            // Arguments can hold secrets, and a flame graph gets passed around.
            Processes::Command { program, .. } => program.clone(),
        };
        Ok(Self { title, processes, child: None })
    }

    /// What messages and the flame graph call it.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The processes for the filter to follow.
    pub fn roots(&self) -> Vec<Root> {
        match &self.processes {
            Processes::Any => Vec::new(),
            Processes::Running { pids } => process::with_descendants(pids).into_iter().map(Root::Process).collect(),
            Processes::Command { .. } => vec![Root::NextChildOf(std::process::id())],
        }
    }

    /// Adds the children that were forked since `roots`, as the kernel follows forks only once the sampling has begun.
    pub fn add_late_children(&self, roots: &[Root], subscription: &Subscription) -> Result<()> {
        let Processes::Running { pids } = &self.processes else { return Ok(()) };
        let mut known: HashSet<u32> = roots.iter().map(|root| root.pid()).collect();
        // A late child can itself fork before it is added.
        for _ in 0..MAX_SCANS {
            let late = Vec::from_iter(process::with_descendants(pids).into_iter().filter(|pid| !known.contains(pid)));
            if late.is_empty() {
                break;
            }
            subscription.add_roots(&late)?;
            known.extend(late);
        }
        Ok(())
    }

    /// Starts the command if there is one. This returns when it, or all of the named processes, have ended.
    pub async fn run(&mut self) -> Result<()> {
        match &self.processes {
            Processes::Any => std::future::pending().await,
            Processes::Running { pids } => {
                while pids.iter().copied().any(process::is_running) {
                    sleep(POLL_INTERVAL).await;
                }
            }
            Processes::Command { program, args, diverts_output } => {
                let output = if *diverts_output { std::io::stderr().into() } else { Stdio::inherit() };
                let spawned = Command::new(program).args(args).stdout(output).spawn();
                let child = self.child.insert(spawned.with_context(|| format!("running {program}"))?);
                child.wait().await?;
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
        let code = match (status.code(), status.signal()) {
            (Some(code), _) => code,
            (None, Some(signal)) => 128 + signal,
            (None, None) => 1,
        };
        Ok(ExitCode::from(code as u8))
    }

    /// Asks the command to stop, unless it does so by itself.
    async fn stop(&mut self) {
        let Some(child) = &mut self.child else { return };
        // Ctrl-C reaches the command too.
        let by_itself = timeout(GRACE_BEFORE_TERM, child.wait()).await;
        if by_itself.is_ok() {
            return;
        }
        if let Some(pid) = child.id().and_then(|pid| Pid::from_raw(pid.cast_signed())) {
            // It may have ended since.
            let _ = kill_process(pid, Signal::TERM);
        }
        let when_asked = timeout(GRACE_AFTER_TERM, child.wait()).await;
        if when_asked.is_err() {
            say(format_args!("warning: {} still runs, as process {}", self.title, child.id().unwrap_or(0)));
        }
    }
}

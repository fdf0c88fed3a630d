//! The folder in which the profiler's benchmarks run their shell lines.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use tokio::process::Command;

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../agent/tests/programs");

/// A temporary folder with the program `work`, which burns CPU in known ways.
///
/// In its shell, `$AGENT` is the agent, and `$PROGRAMS` and `$RUNTIMES` are the folders of the tests' programs and runtimes.
pub struct Workspace {
    agent: PathBuf,
    runtimes: PathBuf,
    folder: TempDir,
    /// How many CPUs there are to keep busy.
    pub cpus: usize,
}

impl Workspace {
    /// Makes the folder, compiles `work`, and brings up the sandbox's loopback.
    pub async fn new(agent: &Path, runtimes: &Path) -> Result<Self> {
        let workspace = Self {
            agent: agent.canonicalize()?,
            runtimes: runtimes.canonicalize()?,
            folder: tempfile::tempdir()?,
            cpus: std::thread::available_parallelism()?.get(),
        };
        workspace.run("ip link set lo up; cc -O2 -g -fomit-frame-pointer $PROGRAMS/work.c -o work").await?;
        Ok(workspace)
    }

    /// Writes a file in the folder.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.folder.path().join(name), text)?)
    }

    /// A command that runs a line of bash in the folder. Dropping its child kills the shell.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new("bash");
        command.args(["-ec", line]).current_dir(self.folder.path()).env("AGENT", &self.agent);
        command
            .env("PROGRAMS", PROGRAMS)
            .env("RUNTIMES", &self.runtimes)
            .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// Runs a line, which must succeed, and gives its standard output followed by its standard error.
    pub async fn run(&self, line: &str) -> Result<String> {
        let output = self.command(line).output().await?;
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        ensure!(output.status.success(), "{line}: {printed}");
        Ok(printed)
    }
}

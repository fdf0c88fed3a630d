//! Starts and signals the programs that a test runs beside it.

use std::collections::BTreeSet;
use std::fs::File;
use std::net::TcpListener;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use tokio::process::{Child, Command};

/// A port on loopback that is free. None is given twice, since the program that got it may not have bound it yet.
pub fn free_port() -> Result<u16> {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut given = GIVEN.lock();
    for _ in 0..1000 {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let is_new = given.insert(port);
        if is_new {
            return Ok(port);
        }
    }
    bail!("no unused port was found on loopback")
}

/// Starts a program in the folder, with its log there. `args` is split at white space. Dropping the child kills it.
pub fn spawn(folder: &Path, program: &str, args: &str) -> Result<Child> {
    let log = File::options().create(true).append(true).open(folder.join(format!("{program}.log")))?;
    let mut command = Command::new(program);
    command.args(args.split_whitespace()).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    command.kill_on_drop(true).spawn().with_context(|| format!("starting {program}, which must be on PATH"))
}

/// Runs a program to its end. If it fails, the error holds its standard error.
pub async fn run<'a>(program: &str, args: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let output = Command::new(program).args(args).output().await.with_context(|| format!("running {program}"))?;
    ensure!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// Sends a child the signal of this name, such as `TERM`.
pub async fn signal(child: &Child, name: &str) -> Result<()> {
    let pid = child.id().context("the process has ended")?;
    let status = Command::new("sh").args(["-c", &format!("kill -s {name} {pid}")]).status().await?;
    ensure!(status.success(), "process {pid} could not be signalled");
    Ok(())
}

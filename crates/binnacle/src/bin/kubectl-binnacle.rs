//! The name under which kubectl finds a plugin. It hands over to the `binnacle` installed beside it.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let program = installed_beside().unwrap_or_else(|| "binnacle".into());
    // This returns only if it fails.
    let error = Command::new(&program).args(std::env::args_os().skip(1)).exec();
    eprintln!("error: running {}: {error}", program.display());
    ExitCode::from(2)
}

/// The `binnacle` in the folder where this program really is, if there is one.
fn installed_beside() -> Option<PathBuf> {
    let own = std::env::current_exe().ok()?.canonicalize().ok()?;
    let beside = own.with_file_name("binnacle");
    beside.exists().then_some(beside)
}

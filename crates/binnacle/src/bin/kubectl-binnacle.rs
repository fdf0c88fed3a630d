//! The name under which kubectl finds a plugin. It hands over to the `binnacle` installed beside it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let beside = std::env::current_exe().and_then(|own| own.canonicalize()).map(|own| own.with_file_name("binnacle"));
    let program = beside.ok().filter(|path| path.exists()).unwrap_or_else(|| "binnacle".into());
    let error = Command::new(&program).args(std::env::args_os().skip(1)).exec();
    eprintln!("error: running {}: {error}", program.display());
    ExitCode::from(2)
}

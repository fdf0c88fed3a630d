//! `binnacle completions`: prints a shell's completion script.

use std::process::ExitCode;

use anyhow::Result;
use binnacle_api::text::Text;

use crate::output::print;

/// The flags of `binnacle completions`.
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

/// Prints the script for `command`, which is the whole program's.
pub fn run(args: &Args, mut command: clap::Command) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "binnacle", &mut script);
    print(Text::verbatim(String::from_utf8(script)?))?;
    Ok(ExitCode::SUCCESS)
}

//! `binnacle completions`

use std::process::ExitCode;

use anyhow::Result;
use binnacle_api::text::Text;

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, mut command: clap::Command) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "binnacle", &mut script);
    super::print(Text::verbatim(String::from_utf8(script)?))?;
    Ok(ExitCode::SUCCESS)
}

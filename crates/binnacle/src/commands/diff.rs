//! `binnacle diff`: the difference between two profiles' files. It needs no cluster.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use binnacle_profile::{Event, Format, Output, Subject, read_file};

use crate::output::report;

/// The flags of `binnacle diff`.
#[derive(clap::Args)]
pub struct Args {
    /// The earlier profile, as pprof or folded stacks
    base: PathBuf,
    /// The later one
    profile: PathBuf,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[arg(long, value_parser = Format::NAMES, help = Format::HELP)]
    format: Option<String>,
}

/// Writes the difference.
pub fn run(args: &Args) -> Result<ExitCode> {
    let output = Output::open(args.output.as_deref(), args.format.as_deref())?;
    let (base, profile) = (read_file(&args.base)?, read_file(&args.profile)?);
    for (path, each) in [(&args.base, &base), (&args.profile, &profile)] {
        ensure!(each.total() > 0, "{} has no samples, so there is nothing to compare", path.display());
    }
    ensure!(
        (base.event == Event::Cpu) == (profile.event == Event::Cpu),
        "only one of the two is a profile of the CPU alone"
    );
    ensure!(
        base.is_from_folded_stacks() == profile.is_from_folded_stacks(),
        "folded stacks name no source files, so their functions would not match those of pprof; give both in one format"
    );
    let title = format!("{}, against {}", args.profile.display(), args.base.display());
    report("wrote", output.write(Subject { title: &title, profile: &profile, base: Some(&base) })?);
    Ok(ExitCode::SUCCESS)
}

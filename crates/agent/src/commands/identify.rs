//! `binnacle-agent identify`

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use binnacle_api::text::Text;
use binnacle_linux::cgroup::Identity;

const LARGEST_FILE: u64 = 1 << 20;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    /// A running process
    #[arg(long, value_name = "N")]
    pid: Option<u32>,
    /// A copy of /proc/PID/cgroup, or - for standard input
    #[arg(long, value_name = "FILE")]
    cgroup_file: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let path = args.cgroup_file.clone().unwrap_or_else(|| format!("/proc/{}/cgroup", args.pid.unwrap_or(0)).into());
    let name = path.display();
    let mut bytes = Vec::new();
    let read = match path.as_os_str() == "-" {
        true => std::io::stdin().take(LARGEST_FILE).read_to_end(&mut bytes),
        false => std::fs::File::open(&path).and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut bytes)),
    };
    read.with_context(|| format!("reading {name}"))?;
    let text = if args.pid.is_some() {
        // To the kernel, a cgroup's name is any bytes.
        String::from_utf8_lossy(&bytes).into_owned()
    } else {
        binnacle_yaml::decode(bytes).map_err(|error| anyhow!("{name}:{}: {}", error.line, error.cause))?
    };
    let paths: Result<Vec<&str>, usize> = Identity::paths_in(&text).collect();
    let paths =
        paths.map_err(|line| anyhow!("{name}:{line}: this is not a line of /proc/PID/cgroup, as in 0::/path"))?;
    super::print(Text::line(serde_json::to_string(&Identity::of_paths(paths).0)?).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

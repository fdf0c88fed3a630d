//! `binnacle-agent identify`: prints the container, pod and QoS class that a process's cgroups name, and its runtime.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use binnacle_api::text::Text;
use binnacle_linux::cgroup::{self, Identity, MalformedLine};
use binnacle_linux::runtime::{self, FileCache};
use serde_json::{Value, json};

use crate::console;
use crate::inventory::finding;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// The flags of `identify`, of which exactly one is given.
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

/// Prints the identity as one line of JSON.
pub fn run(args: &Args) -> Result<ExitCode> {
    let path = match &args.cgroup_file {
        Some(path) => path.clone(),
        None => format!("/proc/{}/cgroup", args.pid.unwrap_or(0)).into(),
    };
    let name = path.display();
    let bytes = read(&path).with_context(|| format!("reading {name}"))?;
    let text = if args.pid.is_some() {
        // To the kernel, a cgroup's name is any bytes.
        String::from_utf8_lossy(&bytes).into_owned()
    } else {
        binnacle_yaml::decode(bytes).map_err(|error| anyhow!("{name}:{}: {}", error.line, error.cause))?
    };
    let paths = cgroup::paths_in(&text).collect::<Result<Vec<_>, _>>().map_err(|MalformedLine { number }| {
        anyhow!("{name}:{number}: this is not a line of /proc/PID/cgroup, as in 0::/path")
    })?;

    let mut identity = serde_json::to_value(Identity::of_path(cgroup::most_specific_path(paths)))?;
    if let Some(pid) = args.pid {
        identity["runtime"] = runtime_of(pid);
    }
    console::print(Text::line(identity).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// The runtime of the main program at or below a process, with null for what is unknown.
fn runtime_of(pid: u32) -> Value {
    let Some(program) = runtime::identify(pid, &mut FileCache::default()) else {
        console::say(format_args!(
            "warning: the runtime of process {pid} is unknown: it runs no program, or only root may read that program"
        ));
        return Value::Null;
    };
    let runtime = finding::runtime_of(&program);
    json!({"language": runtime.language, "version": runtime.version, "libc": runtime.libc})
}

/// Reads the start of a file, or of standard input for `-`.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if path.as_os_str() == "-" {
        io::stdin().take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    } else {
        File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

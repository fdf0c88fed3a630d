//! What a process has used, from `/proc`.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

pub struct Usage {
    /// Its own, and that of children that it has waited for.
    pub cpu_seconds: f64,
    pub resident_mb: f64,
    pub peak_mb: f64,
    pub bpf_mb: f64,
    pub threads: u64,
    pub descriptors: usize,
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

impl Usage {
    pub fn of(pid: u32) -> Result<Self> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
        let ticks = stat
            .rsplit(')')
            .next()
            .unwrap_or_default()
            .split_whitespace()
            .skip(11)
            .take(4)
            .filter_map(|ticks| ticks.parse::<f64>().ok());
        let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
        let megabytes =
            |name| field(&status, name).map(|kib| kib as f64 * 1024.0 / 1e6).context("the process has ended");
        let infos: Vec<String> = fs::read_dir(format!("/proc/{pid}/fdinfo"))?
            .filter_map(|entry| fs::read_to_string(entry.ok()?.path()).ok())
            .collect();
        let maps: BTreeMap<u64, u64> =
            infos.iter().filter_map(|info| field(info, "map_id:").zip(field(info, "memlock:"))).collect();
        Ok(Self {
            cpu_seconds: ticks.sum::<f64>() / 100.0,
            resident_mb: megabytes("VmRSS:")?,
            peak_mb: megabytes("VmHWM:")?,
            threads: field(&status, "Threads:").unwrap_or(0),
            bpf_mb: maps.values().sum::<u64>() as f64 / 1e6,
            descriptors: infos.len(),
        })
    }
}

/// Of its living threads, and far finer than [`Usage::cpu_seconds`].
pub fn cpu_time(pid: u32) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for task in fs::read_dir(format!("/proc/{pid}/task"))? {
        let statistics = fs::read_to_string(task?.path().join("schedstat")).unwrap_or_default();
        total += Duration::from_nanos(field(&statistics, "").unwrap_or(0));
    }
    Ok(total)
}

/// Seconds, the peak of resident memory in MB, and the output. The peak is read every few milliseconds until the exit.
pub async fn run_measured(command: &mut Command) -> Result<(f64, f64, String)> {
    let (output, started, mut peak) = (tempfile::NamedTempFile::new()?, Instant::now(), 0.0);
    let mut child = command.stdout(output.reopen()?).kill_on_drop(true).spawn()?;
    let pid = child.id().context("it has ended")?;
    while child.try_wait()?.is_none() {
        peak = Usage::of(pid).map_or(peak, |usage| usage.peak_mb);
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    ensure!(child.wait().await?.success(), "{command:?} failed");
    Ok((started.elapsed().as_secs_f64(), peak, fs::read_to_string(output)?))
}

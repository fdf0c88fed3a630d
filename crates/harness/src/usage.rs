//! What a process has used, from `/proc`.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use procfs_core::FromRead;
use procfs_core::process::Stat;
use tokio::process::Command;

const PEAK_POLL_INTERVAL: Duration = Duration::from_millis(5);

/// What a process has used so far, and holds at one moment. A megabyte is a million bytes.
pub struct Usage {
    /// Its own CPU time, and that of the children that it has waited for.
    pub cpu_seconds: f64,
    /// Its resident memory.
    pub resident_mb: f64,
    /// The most resident memory that it has had.
    pub peak_mb: f64,
    /// The memory of the BPF maps that it has open.
    pub bpf_mb: f64,
    /// The number of its threads.
    pub threads: u64,
    /// The number of its open descriptors.
    pub descriptors: usize,
}

impl Usage {
    /// Reads the usage of a process, which must not have ended.
    pub fn of(pid: u32) -> Result<Self> {
        let stat = Stat::from_file(format!("/proc/{pid}/stat"))?;
        let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
        let megabytes = |name| {
            let kibibytes = number_after(name, &status).context("the process has ended")?;
            anyhow::Ok(kibibytes as f64 * 1024.0 / 1e6)
        };
        let descriptors = descriptor_infos(pid)?;
        Ok(Self {
            cpu_seconds: cpu_seconds(&stat, rustix::param::clock_ticks_per_second()),
            resident_mb: megabytes("VmRSS:")?,
            peak_mb: megabytes("VmHWM:")?,
            bpf_mb: bpf_map_bytes(&descriptors) as f64 / 1e6,
            threads: number_after("Threads:", &status).unwrap_or(0),
            descriptors: descriptors.len(),
        })
    }
}

fn cpu_seconds(stat: &Stat, ticks_per_second: u64) -> f64 {
    let own = (stat.utime + stat.stime) as f64;
    let of_children = (stat.cutime + stat.cstime) as f64;
    (own + of_children) / ticks_per_second as f64
}

/// The texts in `/proc/PID/fdinfo`. A descriptor that is closed meanwhile is left out.
fn descriptor_infos(pid: u32) -> Result<Vec<String>> {
    let entries = fs::read_dir(format!("/proc/{pid}/fdinfo"))?;
    Ok(entries.filter_map(|entry| fs::read_to_string(entry.ok()?.path()).ok()).collect())
}

/// The size of the BPF maps among some descriptors. A map that is open twice counts once.
fn bpf_map_bytes(descriptor_infos: &[String]) -> u64 {
    let mut bytes_by_map = BTreeMap::new();
    for info in descriptor_infos {
        if let (Some(id), Some(bytes)) = (number_after("map_id:", info), number_after("memlock:", info)) {
            bytes_by_map.insert(id, bytes);
        }
    }
    bytes_by_map.values().sum()
}

/// The first number on the line that starts with `name`.
fn number_after(name: &str, text: &str) -> Option<u64> {
    text.lines().find_map(|line| first_number(line.strip_prefix(name)?))
}

fn first_number(text: &str) -> Option<u64> {
    text.split_whitespace().next()?.parse().ok()
}

/// The CPU time of a process's living threads. It is far finer than [`Usage::cpu_seconds`].
pub fn cpu_time(pid: u32) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for task in fs::read_dir(format!("/proc/{pid}/task"))? {
        let statistics = fs::read_to_string(task?.path().join("schedstat")).unwrap_or_default();
        total += Duration::from_nanos(first_number(&statistics).unwrap_or(0));
    }
    Ok(total)
}

/// What one run of a command took, and printed.
pub struct MeasuredRun {
    /// The time from its start to its end.
    pub seconds: f64,
    /// Its CPU time.
    pub cpu_seconds: f64,
    /// Its peak of resident memory, as last read before it ended.
    pub peak_mb: f64,
    /// Its standard output.
    pub output: String,
}

/// Runs a command, which must succeed, and reads its peak of memory every few milliseconds.
pub async fn run_measured(command: &mut Command) -> Result<MeasuredRun> {
    let output = tempfile::NamedTempFile::new()?;
    let (started, cpu_before) = (Instant::now(), cpu_seconds_of_children()?);
    let mut child = command.stdout(output.reopen()?).kill_on_drop(true).spawn()?;
    let pid = child.id().context("it has ended")?;
    let mut peak_mb = 0.0;
    while child.try_wait()?.is_none() {
        if let Ok(usage) = Usage::of(pid) {
            peak_mb = usage.peak_mb;
        }
        tokio::time::sleep(PEAK_POLL_INTERVAL).await;
    }
    let status = child.wait().await?;
    ensure!(status.success(), "{command:?} failed");
    let (seconds, cpu_seconds) = (started.elapsed().as_secs_f64(), cpu_seconds_of_children()? - cpu_before);
    Ok(MeasuredRun { seconds, cpu_seconds, peak_mb, output: fs::read_to_string(output)? })
}

/// The CPU time of all children that this process has waited for.
fn cpu_seconds_of_children() -> Result<f64> {
    let stat = Stat::from_file("/proc/self/stat")?;
    Ok((stat.cutime + stat.cstime) as f64 / rustix::param::clock_ticks_per_second() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_time_counts_children_and_is_in_the_given_ticks() {
        let line = format!("7 (a) b) S 1 7 7 0 -1 0 9 9 9 9 100 200 300 400{}", " 0".repeat(35));
        let stat = Stat::from_read(line.as_bytes()).unwrap();
        assert_eq!([cpu_seconds(&stat, 100), cpu_seconds(&stat, 250)], [10.0, 4.0]);
    }

    #[test]
    fn a_bpf_map_counts_once_and_a_program_not_at_all() {
        let infos = [
            "memlock:\t4096\nmap_id:\t1\n",
            "memlock:\t4096\nmap_id:\t1\n",
            "memlock:\t100\nmap_id:\t2\n",
            "memlock:\t7\nprog_id:\t3\n",
        ];
        assert_eq!(bpf_map_bytes(&infos.map(String::from)), 4196);
    }
}

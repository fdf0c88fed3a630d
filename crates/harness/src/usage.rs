//! What a process has used, from `/proc`.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};

pub struct Usage {
    /// Its own, and that of children that it has waited for.
    pub cpu_seconds: f64,
    pub resident_mb: f64,
    pub bpf_mb: f64,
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
        let resident =
            field(&fs::read_to_string(format!("/proc/{pid}/status"))?, "VmRSS:").context("the process has ended")?;
        let infos: Vec<String> = fs::read_dir(format!("/proc/{pid}/fdinfo"))?
            .filter_map(|entry| fs::read_to_string(entry.ok()?.path()).ok())
            .collect();
        let maps: BTreeMap<u64, u64> =
            infos.iter().filter_map(|info| field(info, "map_id:").zip(field(info, "memlock:"))).collect();
        Ok(Self {
            cpu_seconds: ticks.sum::<f64>() / 100.0,
            resident_mb: resident as f64 * 1024.0 / 1e6,
            bpf_mb: maps.values().sum::<u64>() as f64 / 1e6,
            descriptors: infos.len(),
        })
    }
}

//! The flags that make `binnacle-agent profile` keep a history.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use binnacle_linux::cgroup::Mounts;
use binnacle_profile::history::Limits;
use binnacle_qos::layout::Roots;
use binnacle_qos::node::Node;

use crate::commands::parse::{duration, size};
use crate::history::Recorder;
use crate::profiler::ProfileMetrics;

/// A kill loses what has not been stored, which is to stay under 15 seconds.
const MAX_INTERVAL: Duration = Duration::from_secs(10);

// A doc comment here would become the command's help.
#[derive(clap::Args)]
#[command(next_help_heading = "History")]
pub struct HistoryFlags {
    /// Keep the continuous profile and the pods' waits in this folder, for `binnacle-agent history` and `binnacle why`
    #[arg(long, value_name = "DIR", conflicts_with_all = ["output", "format"])]
    pub history_dir: Option<PathBuf>,
    /// The most that it may take of the disk
    #[arg(long, value_name = "SIZE", default_value = "512Mi", value_parser = size, requires = "history_dir")]
    history_max_size: u64,
    /// How long it is kept
    #[arg(long, value_name = "DURATION", default_value = "48h", value_parser = duration, requires = "history_dir")]
    history_max_age: Duration,
    /// The pods' cgroup, as in /proc/PID/cgroup, for their waits [default: detected]
    #[arg(long, value_name = "PATH", requires = "history_dir")]
    kubepods_cgroup: Option<String>,
}

impl HistoryFlags {
    /// Opens the history, if one is asked for. It is given a profile at each interval.
    pub fn open(&self, interval: Duration, metrics: &Arc<ProfileMetrics>) -> Result<Option<Recorder>> {
        let Some(folder) = &self.history_dir else { return Ok(None) };
        ensure!(interval <= MAX_INTERVAL, "with --history-dir, --export-interval may be at most {MAX_INTERVAL:?}");
        let kubepods = self.kubepods_cgroup.as_deref();
        let node = Node::find(Roots { proc: "/proc".into(), ..Roots::default() }, Mounts::read()?, kubepods);
        if node.is_none() {
            ensure!(
                kubepods.is_none(),
                "--kubepods-cgroup: the cpu controller has no such cgroup; give it as in /proc/PID/cgroup"
            );
            tracing::warn!(
                "the pods' cgroup is in none of the usual places, so the history will have no waits of pods"
            );
        }
        let limits = Limits { max_bytes: self.history_max_size, max_age: self.history_max_age };
        Recorder::open(folder, limits, node, metrics).map(Some)
    }
}

//! Samples now, on each node at once.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use binnacle_daemon::api::Api;
use binnacle_daemon::shutdown::Signals;
use binnacle_profile::session::{self, HIGHEST_FREQUENCY, MAX_SECONDS};
use binnacle_profile::{Event, Merger, Profile};

use super::scope::Scope;
use crate::commands::agents::{Agents, on_each_node};
use crate::commands::workload_pods::running_pods_by_node;
use crate::output::report;

// A doc comment here would become the command's help.
#[derive(clap::Args)]
#[command(next_help_heading = "Now")]
pub struct LiveFlags {
    /// How long to sample, up to 10m; Ctrl-C ends it sooner
    #[arg(short, long, default_value = "30s", value_parser = crate::options::duration, conflicts_with = "since")]
    duration: Duration,
    /// Samples a second on each CPU
    #[arg(short = 'F', long, value_name = "HZ", default_value_t = 99, conflicts_with = "since", value_parser = clap::value_parser!(u32).range(1..=i64::from(HIGHEST_FREQUENCY)))]
    frequency: u32,
}

/// The merged profile, and how the sampling went.
pub struct Sampled {
    pub profile: Profile,
    pub lacks_nodes: bool,
    /// The exit status for the signal that cut the sampling short, if one did.
    pub signal: Option<ExitCode>,
    pub signals: Signals,
}

impl LiveFlags {
    /// Fails for flags that no agent would take.
    pub fn check(&self) -> Result<()> {
        ensure!(self.duration.as_secs() <= MAX_SECONDS, "--duration may be at most {MAX_SECONDS}s");
        Ok(())
    }

    /// Starts a session on each node, waits, and merges their profiles.
    pub async fn sample(&self, scope: &Scope, event: Event, agents: &Agents, api: &Api) -> Result<Sampled> {
        let pods_by_node = match scope {
            Scope::Workload { kind, namespace, name } => running_pods_by_node(api, kind, namespace, name).await?,
            Scope::Node { name, .. } => BTreeMap::from([(name.clone(), Vec::new())]),
        };
        let node_count = pods_by_node.len();
        let mut signals = Signals::listen()?;

        let seconds = self.duration.as_secs().max(1);
        let start = async |node: &str, pods| {
            let namespace = scope.namespace().unwrap_or_default().into();
            let request = session::Request { namespace, pods, seconds, frequency: self.frequency, event };
            Ok(str::from_utf8(&agents.ask(node, session::PATH, &request).await?)?.trim().parse::<u64>()?)
        };
        let sessions = on_each_node(pods_by_node, start).await;
        ensure!(!sessions.is_empty(), "no node could be profiled");
        report(
            "sampling",
            format_args!(
                "{} of {node_count} nodes for {seconds} s; Ctrl-C stops and writes the profile",
                sessions.len()
            ),
        );
        let signal = tokio::select! {
            () = count_down(seconds) => None,
            signal = signals.next() => Some(signal),
        };

        let finish = async |node: &str, id| {
            Ok(session::decode(&agents.ask(node, &format!("{}/{id}", session::PATH), &()).await?)?)
        };
        let profiles = on_each_node(sessions, finish).await;
        ensure!(!profiles.is_empty(), "no node gave a profile");
        let lacks_nodes = profiles.len() < node_count;
        let mut merger = Merger::default();
        profiles.into_values().for_each(|profile| merger.add(&profile));
        Ok(Sampled { profile: merger.finish(), lacks_nodes, signal, signals })
    }
}

/// Waits, and shows the time that is left if a person is watching.
async fn count_down(seconds: u64) {
    for left in (1..=seconds).rev() {
        if std::io::stderr().is_terminal() {
            drop(write!(std::io::stderr(), "{left} s left \r"));
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

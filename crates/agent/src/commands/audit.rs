//! `binnacle-agent audit`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use binnacle_api::node_audit::Query;
use binnacle_qos::executor::audit;

use super::qos::State;
use super::{duration, print};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    state: State,
    /// The format: json gives one record a line
    #[arg(short, long, default_value = "text", value_parser = ["text", "json"])]
    output: String,
    /// Only what concerns this pod: its name, namespace/name or, without a cluster, its UID
    #[arg(long)]
    pod: Option<String>,
    /// Only what is newer than this
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    since: Option<Duration>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let now = k8s_openapi::jiff::Timestamp::now().as_millisecond();
    let mut query = Query {
        since_millis: args.since.map_or(0, |since| now - since.as_millis() as i64),
        pod: args.pod.clone(),
        ..Query::default()
    };
    loop {
        let page = audit::read(&args.state.state_dir, &query)?;
        for record in &page.records {
            print(
                (if args.output == "json" { serde_json::to_string(record)? } else { record.to_string() } + "\n")
                    .as_bytes(),
            )?;
        }
        if !page.has_more {
            return Ok(ExitCode::SUCCESS);
        }
        query.after = page.next;
    }
}

//! `binnacle-agent audit`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use binnacle_api::node_audit::Query;
use binnacle_api::text::Text;
use binnacle_qos::executor::audit;

use super::qos::State;
use super::{duration, print, say};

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
    let (folder, mut is_empty) = (&args.state.state_dir, true);
    ensure!(
        folder.join("audit.db").exists(),
        "{} has no audit; name the agent's folder with --state-dir",
        folder.display()
    );
    loop {
        let page = audit::read(folder, &query)?;
        is_empty &= page.records.is_empty();
        for record in &page.records {
            let text = if args.output == "json" { Text::line(serde_json::to_string(record)?) } else { record.text() };
            print(text.as_bytes())?;
        }
        if page.damaged > 0 {
            say(format_args!("warning: {} damaged records are left out", page.damaged));
        }
        if !page.has_more {
            if is_empty {
                say("No record matches.");
            }
            return Ok(ExitCode::SUCCESS);
        }
        query.after = page.next;
    }
}

//! `binnacle-agent audit`: prints the records in a state folder.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use binnacle_api::node_audit::Query;
use binnacle_api::text::Text;
use binnacle_qos::executor::audit;

use super::parse::{Format, duration};
use super::qos::State;
use crate::console::{print, say};

// The flags of `binnacle-agent audit`. A doc comment here would become part of the help.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    state: State,
    /// The format: json gives one record a line
    #[arg(short, long, default_value = "text")]
    output: Format,
    /// Only what concerns this pod: its name, namespace/name or, if the guard did not know those, its UID
    #[arg(long)]
    pod: Option<String>,
    /// Only what is newer than this
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    since: Option<Duration>,
}

/// Runs the command.
pub fn run(args: &Args) -> Result<ExitCode> {
    let folder = &args.state.state_dir;
    ensure!(
        folder.join(audit::FILE).exists(),
        "{} has no audit; name the agent's folder with --state-dir",
        folder.display()
    );
    let now = k8s_openapi::jiff::Timestamp::now().as_millisecond();
    let mut query = Query {
        since_millis: args.since.map_or(0, |since| now - since.as_millis() as i64),
        pod: args.pod.clone(),
        ..Query::default()
    };
    let mut printed = 0;
    loop {
        let page = audit::read(folder, &query)?;
        for record in &page.records {
            let text = match args.output {
                Format::Text => record.text(),
                Format::Json => Text::line(serde_json::to_string(record)?),
            };
            print(text.as_bytes())?;
            printed += 1;
        }
        if page.damaged > 0 {
            say(format_args!("warning: {} damaged records are left out", page.damaged));
        }
        if !page.has_more {
            break;
        }
        query.after = page.next;
    }
    if printed == 0 {
        say("No record matches.");
    }
    Ok(ExitCode::SUCCESS)
}

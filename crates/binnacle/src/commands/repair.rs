//! `binnacle repair`

use std::cell::Cell;
use std::collections::HashSet;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use binnacle_api::text::Text;
use futures::StreamExt;

use super::status::Range;
use super::{block_on, exit_code, print, report};
use crate::cluster::survey::repair::{ROLLOUT_PATIENCE, Repair, Repaired};
use crate::cluster::survey::{Id, Row};
use crate::manifests::workload::WorkloadKind;

#[derive(clap::Args)]
pub struct Args {
    /// Only these, even if their strategy is Recreate or an earlier restart did not cure them
    #[arg(value_name = "KIND/NAME", conflicts_with = "all_namespaces")]
    workloads: Vec<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Only show the plan
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// How many workloads to restart at a time, after the first has succeeded alone
    #[arg(long, default_value_t = 3, value_name = "COUNT", value_parser = clap::value_parser!(u8).range(1..=50))]
    parallel: u8,
    /// How long to wait for each rollout, such as 90s [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = crate::options::duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    range: Range,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    block_on(repair(args))
}

/// The workload that `wanted` names, among the sorted rows of one namespace.
fn find<'r>(rows: &'r [Row], wanted: &str) -> Result<&'r Id> {
    let (kind, name) = wanted
        .split_once('/')
        .and_then(|(kind, name)| Some((WorkloadKind::called(kind)?, name)))
        .with_context(|| format!("{wanted} is not KIND/NAME, as in deployment/cart"))?;
    let found = rows.binary_search_by_key(&(kind.name, name), |row| (&row.id.kind, &row.id.name));
    found.map(|index| &rows[index].id).map_err(|_| anyhow!("the namespace has no {} named {name}", kind.name))
}

async fn repair(args: &Args) -> Result<ExitCode> {
    let (survey, rows) = args.range.survey().await?;
    let named = !args.workloads.is_empty();
    let chosen: HashSet<&Id> = args.workloads.iter().map(|wanted| find(&rows, wanted)).collect::<Result<_>>()?;
    let mut planned = Vec::new();
    for row in rows.iter().filter(|row| row.state.needs_restart() && (!named || chosen.contains(&row.id))) {
        let about = format!("{} ({}: {})", row.id, row.state.name(), row.detail);
        match row.restart.obstacles[usize::from(named)] {
            Some(obstacle) => print(Text::line(format_args!("leave    {about}: {obstacle}")))?,
            None => {
                print(Text::line(format_args!("restart  {about}")))?;
                planned.push(row);
            }
        }
    }
    if planned.is_empty() {
        print("Nothing to restart.\n")?;
    }
    if planned.is_empty() || args.dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    if !args.yes {
        print(Text::verbatim(format!("Restart {} of these? [y/N] ", planned.len())))?;
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer).context("reading the answer")?;
        print(if answer.is_empty() { "\n" } else { "" })?;
        ensure!(
            matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
            "nothing was restarted; --yes skips the question"
        );
    }
    let repair =
        Repair { survey: &survey, actor: "binnacle repair", patience: args.timeout.unwrap_or(ROLLOUT_PATIENCE) };
    let (stopped, started, cured) = (Cell::new(false), Cell::new(0), Cell::new(0));
    // Rollouts under way are waited for even after a failure, and a closed output does not abandon them.
    let one = async |row: &Row| {
        if stopped.get() {
            return;
        }
        started.set(started.get() + 1);
        let progress = format!("[{}/{}] {}", started.get(), planned.len(), row.id);
        drop(print(Text::line(format_args!("{progress}: restarting"))));
        let outcome = match repair.restart(row, named).await {
            Ok(Repaired::Cured) => {
                cured.set(cured.get() + 1);
                "repaired".into()
            }
            Ok(Repaired::LeftAlone(why)) => format!("left alone: {why}"),
            Ok(Repaired::NotCured(why)) => format!("restarted, but {why}"),
            Err(error) => {
                stopped.set(true);
                return report("error", format_args!("{error:#}"));
            }
        };
        drop(print(Text::line(format_args!("{progress}: {outcome}"))));
    };
    let mut waiting = planned.iter().copied();
    while let Some(row) = waiting.next().filter(|_| !stopped.get()) {
        one(row).await;
        if cured.get() > 0 {
            break;
        }
    }
    futures::stream::iter(waiting).for_each_concurrent(usize::from(args.parallel), &one).await;
    let ending = if stopped.get() { "; stopped" } else { "" };
    print(Text::line(format_args!("{} of {} repaired{ending}.", cured.get(), planned.len())))?;
    Ok(exit_code(cured.get() < planned.len()))
}

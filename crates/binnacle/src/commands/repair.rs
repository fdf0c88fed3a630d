//! `binnacle repair`: shows which workloads need a restart, asks, and restarts them.

use std::collections::HashSet;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use binnacle_api::text::Text;
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::repair::{Batch, DEFAULT_TIMEOUT, Outcome, Selection};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use super::survey_flags::SurveyFlags;
use super::{block_on, exit_code};
use crate::cluster::survey::Row;
use crate::cluster::survey::repair::Repair;
use crate::manifests::workload::WorkloadKind;
use crate::output::{print, report};

/// The flags of `binnacle repair`.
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
    survey: SurveyFlags,
}

/// Repairs the workloads. The exit status is 1 if a planned restart did not succeed.
pub fn run(args: &Args) -> Result<ExitCode> {
    block_on(repair(args))
}

async fn repair(args: &Args) -> Result<ExitCode> {
    let (survey, mut rows) = args.survey.survey().await?;
    let selection = if args.workloads.is_empty() { Selection::InBulk } else { Selection::ByName };
    if selection == Selection::ByName {
        let named = args.workloads.iter().map(|wanted| find(&rows, wanted)).collect::<Result<HashSet<_>>>()?;
        rows.retain(|row| named.contains(&row.id));
    }
    let planned = show_plan(&rows, selection)?;
    if planned.is_empty() || args.dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    if !args.yes {
        ensure!(user_agrees(planned.len())?, "nothing was restarted; --yes skips the question");
    }
    let timeout = args.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let repair = Repair { survey: &survey, actor: "binnacle repair", selection, timeout };
    let batch = restart_all(&repair, &planned, args.parallel.into()).await;
    let ending = if batch.is_stopped() { "; stopped" } else { "" };
    print(Text::line(format_args!("{} of {} repaired{ending}.", batch.fixed(), planned.len())))?;
    Ok(exit_code(batch.fixed() < planned.len()))
}

/// The workload that `wanted` names, among the sorted rows of one namespace.
fn find(rows: &[Row], wanted: &str) -> Result<WorkloadId> {
    let Some((kind, name)) = WorkloadKind::split(wanted) else {
        bail!("{wanted} is not KIND/NAME, as in deployment/cart");
    };
    match rows.binary_search_by_key(&(kind.name, name), |row| (&row.id.kind, &row.id.name)) {
        Ok(index) => Ok(rows[index].id.clone()),
        Err(_) => bail!("the namespace has no {} named {name}", kind.name),
    }
}

/// Prints a line for each workload that needs a restart, and returns those that may have one.
fn show_plan(rows: &[Row], selection: Selection) -> Result<Vec<&Row>> {
    let mut planned = Vec::new();
    for row in rows.iter().filter(|row| row.state.needs_restart()) {
        let about = format!("{} ({}: {})", row.id, row.state.name(), row.detail);
        match row.repair.blockers.when(selection) {
            Some(blocker) => print(Text::line(format_args!("leave    {about}: {blocker}")))?,
            None => {
                print(Text::line(format_args!("restart  {about}")))?;
                planned.push(row);
            }
        }
    }
    if planned.is_empty() {
        print("Nothing to restart.\n")?;
    }
    Ok(planned)
}

fn user_agrees(count: usize) -> Result<bool> {
    print(Text::verbatim(format!("Restart {count} of these? [y/N] ")))?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).context("reading the answer")?;
    // At the end of the input, no typed line break has ended the question's line.
    if answer.is_empty() {
        print("\n")?;
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Restarts the workloads as a [`Batch`] allows. Rollouts that are under way are waited for even after a failure.
async fn restart_all(repair: &Repair<'_>, planned: &[&Row], parallel: usize) -> Batch {
    let mut batch = Batch::for_user(planned.len(), parallel);
    let mut running = FuturesUnordered::new();
    loop {
        while let Some(index) = batch.start_next() {
            let row = planned[index];
            running.push(restart(repair, row, format!("[{}/{}] {}", index + 1, planned.len(), row.id)));
        }
        let Some(outcome) = running.next().await else { return batch };
        batch.finish(&outcome);
        // A failure that came at the same time must count before the next restart begins.
        while let Some(outcome) = running.next().now_or_never().flatten() {
            batch.finish(&outcome);
        }
    }
}

/// Restarts one workload, and shows its progress in lines that start with `label`.
async fn restart(repair: &Repair<'_>, row: &Row, label: String) -> Outcome {
    // A failure to print must not abandon a rollout.
    let show = |progress: &str| drop(print(Text::line(format_args!("{label}: {progress}"))));
    show("restarting");
    let outcome = repair.restart(row).await;
    match &outcome {
        Outcome::Fixed => show("repaired"),
        Outcome::LeftAlone(reason) => show(&format!("left alone: {reason}")),
        Outcome::NotFixed(problem) => show(&format!("restarted, but {problem}")),
        Outcome::Failed(failure) => report("error", failure),
    }
    outcome
}

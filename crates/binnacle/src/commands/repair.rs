//! `binnacle repair`: shows which workloads need a restart, asks, and restarts them in waves.

mod run;

use std::collections::{BTreeSet, HashSet};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use binnacle_api::text::Text;
use binnacle_plan::fleet::State;
use binnacle_plan::pod::facts;
use binnacle_plan::repair::{Blocker, DEFAULT_PARALLEL, Limits, Selection, Target, Waves};

use self::run::Run;
use super::survey_flags::SurveyFlags;
use super::{block_on, exit_code};
use crate::cluster::named::Named;
use crate::cluster::survey::repair::Repair;
use crate::cluster::survey::{Row, Survey};
use crate::output::{print, report};
use crate::well_known::fact_resource;

/// The exit status after SIGINT, as shells give it.
const INTERRUPTED: u8 = 130;

/// The flags of `binnacle repair`.
#[derive(clap::Args)]
pub struct Args {
    /// Only these, even if they are unready, a restart means downtime or an earlier restart did not cure them
    #[arg(value_name = "KIND/NAME", conflicts_with = "all_namespaces")]
    workloads: Vec<String>,
    /// Only the workloads whose own labels match, such as tier=web,env!=prod
    #[arg(short = 'l', long, value_name = "LABELS")]
    selector: Option<String>,
    /// Only the workloads that this InstrumentationPolicy selects, or once injected
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// Restart no more than this many workloads
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    max: Option<u32>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Only show the plan
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// How many workloads a wave has, once one has stayed up with the change alone
    #[arg(long, default_value_t = DEFAULT_PARALLEL, value_name = "COUNT", value_parser = clap::value_parser!(u8).range(1..=50))]
    parallel: u8,
    /// How long to wait for each rollout, such as 90s [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = crate::options::duration)]
    timeout: Option<Duration>,
    /// How long each wave must stay up, with no restarts, before the next starts [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = soak)]
    soak: Option<Duration>,
    #[command(flatten)]
    survey: SurveyFlags,
}

/// What the command is going to do.
#[derive(Default)]
struct Agenda {
    targets: Vec<Target>,
    /// Whether a workload is left alone because its change has failed elsewhere.
    has_stopped_change: bool,
}

/// Repairs the workloads. The exit status is 1 if a planned restart did not succeed, or a change is stopped.
pub fn run(args: &Args) -> Result<ExitCode> {
    block_on(repair(args))
}

async fn repair(args: &Args) -> Result<ExitCode> {
    let (survey, rows) = args.survey.survey_unaided().await?;
    let mut rows = Vec::from_iter(rows.into_iter().flat_map(Row::into_templates));
    let repair = survey.repair("binnacle repair");
    let selection = if args.workloads.is_empty() { Selection::InBulk } else { Selection::ByName };
    check_holds_are_known(&survey, &rows, selection).await?;
    narrow(&mut rows, args, &repair).await?;
    let Agenda { targets, has_stopped_change } = show_plan(&mut rows, selection, args.max)?;
    drop(rows);
    if args.dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    if targets.is_empty() {
        return Ok(exit_code(has_stopped_change));
    }
    if !args.yes {
        ensure!(user_agrees(targets.len())?, "nothing was restarted; --yes skips the question");
    }
    let default = Limits::default();
    let limits = Limits { timeout: args.timeout.unwrap_or(default.timeout), soak: args.soak.unwrap_or(default.soak) };
    let run = Run { repair: &repair, selection, limits, total: targets.len() };
    tokio::select! {
        is_all_repaired = run.restart_all(Waves::for_user(targets, args.parallel)) => {
            Ok(exit_code(!is_all_repaired? || has_stopped_change))
        }
        Ok(()) = tokio::signal::ctrl_c() => {
            report("note", "interrupted; the rollouts that have begun go on, and the operator or a rerun sees them to their end");
            Ok(ExitCode::from(INTERRUPTED))
        }
    }
}

/// Unlike other durations, a soak may be zero.
fn soak(text: &str) -> Result<Duration> {
    binnacle_api::duration::parse(text).with_context(|| format!("{text:?} is not a duration such as 90s or 5m"))
}

/// A user who may not read holds cannot know which changes are stopped, so must not restart in bulk beside one.
async fn check_holds_are_known(survey: &Survey, rows: &[Row], selection: Selection) -> Result<()> {
    if selection == Selection::InBulk
        && survey.holds().await.is_none()
        && let Some(row) = rows.iter().find(|row| row.state == State::Withheld)
    {
        bail!(
            "an injection is withheld from {}, and without reading InstrumentationHolds it is unknown which changes \
             are stopped; name the workloads to restart",
            row.id
        );
    }
    Ok(())
}

/// Keeps the rows that the names, `--selector` and `--policy` all choose.
async fn narrow(rows: &mut Vec<Row>, args: &Args, repair: &Repair) -> Result<()> {
    let had_any = !rows.is_empty();
    if !args.workloads.is_empty() {
        let named = args.workloads.iter().map(|wanted| Named::parse(wanted)).collect::<Result<Vec<_>>>()?;
        if let Some(absent) = named.iter().find(|wanted| !rows.iter().any(|row| is_named(row, wanted))) {
            bail!("the namespace has no {absent}");
        }
        rows.retain(|row| named.iter().any(|wanted| is_named(row, wanted)));
    }
    if let Some(labels) = &args.selector {
        // The API server reads the selector, so it means just what it does to kubectl.
        let mut matching = HashSet::new();
        for namespace in BTreeSet::from_iter(rows.iter().map(|row| &row.id.namespace)) {
            let listed = repair.for_each_labelled(namespace, labels, |id, _| matching.extend([id])).await;
            listed.map_err(|error| anyhow::anyhow!("--selector {labels:?}: {}", error.cause))?;
        }
        rows.retain(|row| matching.contains(&row.id));
    }
    if let Some(policy) = &args.policy {
        rows.retain(|row| row.coverage.belongs_to(policy));
        // The pods of a deleted policy still name it.
        let path = fact_resource(facts::Kind::Policy).path("", policy);
        ensure!(!rows.is_empty() || repair.api().get(&path).await?.is_some(), "there is no policy named {policy}");
    }
    if had_any && rows.is_empty() {
        report("note", "no workload matches");
    }
    Ok(())
}

/// Whether a user has named a row, or the workload of which it is a part.
fn is_named(row: &Row, wanted: &Named) -> bool {
    wanted.is_id(&row.id) || row.part_of.as_ref().is_some_and(|whole| wanted.is_id(whole))
}

/// Prints a line for each workload that needs a restart or has an unfinished one.
fn show_plan(rows: &mut [Row], selection: Selection, max: Option<u32>) -> Result<Agenda> {
    // Those with a mark go first, so `--max` must count them first.
    rows.sort_by_key(|row| row.repair.earlier.is_none());
    let mut agenda = Agenda::default();
    let mut room = max.unwrap_or(u32::MAX);
    for row in rows {
        let colon = if row.detail.is_empty() { "" } else { ": " };
        let about = format!("{} ({}{colon}{})", row.title(), row.state.name(), row.detail);
        let line = if row.repair.is_unfinished() {
            agenda.targets.push(row.repair.target(&row.id));
            format!("resume   {}: it was restarted, and has not been seen to stay up", row.id)
        } else if let Some(blocker) = row.repair.blocker(selection) {
            agenda.has_stopped_change |= matches!(blocker, Blocker::Stopped(_));
            format!("leave    {about}: {blocker}")
        } else if matches!(row.state, State::Withheld | State::Failing | State::StoodDown) {
            format!("leave    {about}: a restart would not help")
        } else if !row.repair.is_due(selection) {
            if selection == Selection::InBulk {
                continue;
            }
            format!("leave    {about}: it needs no restart")
        } else if room == 0 {
            format!("leave    {about}: it is over --max")
        } else {
            room -= 1;
            agenda.targets.push(row.repair.target(&row.id));
            format!("restart  {about}")
        };
        print(Text::line(line))?;
    }
    if agenda.targets.is_empty() {
        print("Nothing to restart.\n")?;
    }
    Ok(agenda)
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

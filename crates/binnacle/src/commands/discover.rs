//! `binnacle discover`: lists what the cluster's containers run, and whether each can be instrumented.

mod row;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use binnacle_api::table::table;
use binnacle_api::text::Text;
use binnacle_plan::Settings;
use binnacle_plan::inventory::Variant;
use binnacle_plan::pod::facts::{Inventory, WorkloadFindings};
use serde::Serialize;

use self::row::{HEADINGS, Row};
use super::block_on;
use super::format::ReportFormat;
use super::survey_flags::SurveyFlags;
use crate::cluster::census::{Census, Namespace};
use crate::output::{print, report};

/// The flags of `binnacle discover`.
#[derive(clap::Args)]
pub struct Args {
    /// The format of the output
    #[arg(short, long, default_value = "text")]
    output: ReportFormat,
    #[command(flatten)]
    survey: SurveyFlags,
}

/// The output of `-o json`.
#[derive(Serialize)]
struct Report<'a> {
    containers: &'a [Row],
    totals: Totals,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Totals {
    instrumentable: usize,
    not_instrumentable: usize,
    not_seen: usize,
}

/// Lists the running containers with their findings.
pub fn run(args: &Args) -> Result<ExitCode> {
    let rows = block_on(discover(&args.survey))?;
    let count = |answer| rows.iter().filter(|row| row.instrumentable == answer).count();
    let totals =
        Totals { instrumentable: count(Some(true)), not_instrumentable: count(Some(false)), not_seen: count(None) };
    print(match args.output {
        ReportFormat::Text => {
            let Totals { instrumentable, not_instrumentable, not_seen } = totals;
            let mut text = table(HEADINGS, rows.iter().map(Row::cells));
            text.push("");
            text.push(format_args!(
                "{instrumentable} can be instrumented, {not_instrumentable} cannot, {not_seen} not seen yet"
            ));
            text
        }
        ReportFormat::Json => Text::json(&Report { containers: &rows, totals })?,
    })?;
    Ok(ExitCode::SUCCESS)
}

async fn discover(flags: &SurveyFlags) -> Result<Vec<Row>> {
    let opened = flags.open().await?;
    opened.require_inventory()?;
    opened.report_doubts();
    let namespaces = match &opened.namespace {
        Some(name) => vec![name.as_str()],
        None => opened.api.existing(opened.settings.scope.watched()).await,
    };
    let mut rows = Vec::new();
    for name in namespaces {
        let mut census = Census::new(&opened.api, name).without_reports();
        while let Some(namespace) = census.next().await? {
            rows.extend(rows_of(&namespace, &opened.settings)?);
        }
    }
    // The sort is stable, so workloads and containers keep their order.
    rows.sort_by(|a, b| a.namespace.cmp(&b.namespace));
    if let (Some(name), true) = (&opened.namespace, rows.is_empty()) {
        report("note", format_args!("nothing runs in namespace {name}; -A looks in all"));
    }
    Ok(rows)
}

/// Looks up each running container as admission would.
fn rows_of(namespace: &Namespace, settings: &Settings) -> Result<Vec<Row>> {
    let mut inventory = Inventory::default();
    for stored in &namespace.inventories {
        inventory.insert(&Arc::new(WorkloadFindings::read(&serde_json::to_value(stored)?)));
    }
    let runs = |variant: &&Variant| variant.is_lasting && variant.is_active();
    let mut rows = Vec::new();
    for (workload, observed) in &namespace.workloads {
        let row = |variant| Row::new(&namespace.name, workload, variant, &inventory, settings);
        rows.extend(observed.variants().iter().filter(runs).map(row));
    }
    Ok(rows)
}

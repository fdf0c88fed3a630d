//! `binnacle status`: lists the cluster's workloads with their states.

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use binnacle_api::inventory::TelemetryState;
use binnacle_api::table::table;
use binnacle_api::text::Text;
use binnacle_plan::fleet::Totals;
use serde::Serialize;

use super::format::ReportFormat;
use super::survey_flags::SurveyFlags;
use super::{block_on, exit_code};
use crate::cluster::survey::Row;
use crate::output::print;

const HEADINGS: [&str; 7] = ["NAMESPACE", "WORKLOAD", "STATE", "PODS", "WANTED", "TELEMETRY", "DETAIL"];

/// The flags of `binnacle status`.
#[derive(clap::Args)]
pub struct Args {
    /// The format of the output
    #[arg(short, long, default_value = "text")]
    output: ReportFormat,
    /// Exit with 1 if any workload is neither current nor unselected
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    survey: SurveyFlags,
}

/// The output of `-o json`.
#[derive(Serialize)]
struct Report<'a> {
    workloads: &'a [Row],
    totals: BTreeMap<&'static str, u32>,
}

/// Surveys the workloads and prints them.
pub fn run(args: &Args) -> Result<ExitCode> {
    let (_, rows) = block_on(args.survey.survey())?;
    let mut totals = Totals::default();
    for row in &rows {
        totals.add(row.state);
    }
    let totals = totals.iter().map(|(state, count)| (state.name(), count));
    print(match args.output {
        ReportFormat::Text => {
            let mut text = table(HEADINGS, rows.iter().map(cells));
            text.push("");
            text.push(Vec::from_iter(totals.map(|(state, count)| format!("{count} {state}"))).join(", "));
            let silent = rows.iter().filter(|row| row.telemetry.state == TelemetryState::Silent).count();
            if silent > 0 {
                text.push(format_args!("{silent} silent"));
            }
            text
        }
        ReportFormat::Json => Text::json(&Report { workloads: &rows, totals: totals.collect() })?,
    })?;
    Ok(exit_code(args.strict && rows.iter().any(|row| row.state.is_problem())))
}

fn cells(row: &Row) -> [String; HEADINGS.len()] {
    let injections = Vec::from_iter(row.injections.iter().copied()).join(",");
    [
        row.id.namespace.as_str().into(),
        row.id.kubectl_name(),
        row.state.name().into(),
        row.pods.to_string(),
        if injections.is_empty() { "-".into() } else { injections },
        row.telemetry.state.name().into(),
        detail(row),
    ]
}

/// Why the workload is in its state, why it sends nothing, and what each policy in preview would do to it.
fn detail(row: &Row) -> String {
    let mut parts = Vec::new();
    if !row.detail.is_empty() {
        parts.push(row.detail.clone());
    }
    if row.telemetry.is_notable() {
        parts.push(row.telemetry.detail.clone());
    }
    for (name, verdict) in &row.coverage.previews {
        let effect = if verdict.refused { "be refused" } else { "inject" };
        parts.push(format!("policy {name}, in preview, would {effect}"));
    }
    parts.join("; ")
}

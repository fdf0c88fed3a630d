//! `binnacle status`: lists the cluster's workloads with their states.

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use binnacle_api::text::{Text, escape};
use binnacle_plan::fleet::Totals;
use serde::Serialize;

use super::format::ReportFormat;
use super::survey_flags::SurveyFlags;
use super::{block_on, exit_code};
use crate::cluster::survey::Row;
use crate::output::print;

const HEADINGS: [&str; 6] = ["NAMESPACE", "WORKLOAD", "STATE", "PODS", "WANTED", "DETAIL"];
/// The number of spaces between two columns.
const GAP: usize = 2;

/// One line of the table.
type Cells = [String; HEADINGS.len()];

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
            let mut text = table(&rows);
            text.push("");
            text.push(Vec::from_iter(totals.map(|(state, count)| format!("{count} {state}"))).join(", "));
            text
        }
        ReportFormat::Json => Text::json(&Report { workloads: &rows, totals: totals.collect() })?,
    })?;
    Ok(exit_code(args.strict && rows.iter().any(|row| row.state.is_problem())))
}

fn table(rows: &[Row]) -> Text {
    let mut lines = vec![HEADINGS.map(String::from)];
    lines.extend(rows.iter().map(cells));
    let mut widths = [0; HEADINGS.len()];
    for line in &lines {
        for (width, cell) in widths.iter_mut().zip(line) {
            *width = cell.chars().count().max(*width);
        }
    }
    lines.iter().map(|line| aligned(line, &widths)).collect()
}

/// Joins the cells of a line, each but the last padded to the width of its column.
fn aligned([padded @ .., last]: &Cells, widths: &[usize]) -> String {
    let mut line = String::new();
    // A format's width cannot do this, since it is limited to 16 bits and others choose the names.
    for (cell, width) in padded.iter().zip(widths) {
        line += cell;
        line += &" ".repeat(width + GAP - cell.chars().count());
    }
    line += last;
    line.trim_end().into()
}

/// The cells of a row. They are escaped here, so that the columns are measured as they are printed.
fn cells(row: &Row) -> Cells {
    let injections = Vec::from_iter(row.injections.iter().copied()).join(",");
    let cells = [
        row.id.namespace.clone(),
        row.id.kubectl_name(),
        row.state.name().into(),
        row.pods.to_string(),
        if injections.is_empty() { "-".into() } else { injections },
        detail(row),
    ];
    cells.map(|cell| escape(&cell).into_owned())
}

/// Why the workload is in its state, and what each policy in preview would do to it.
fn detail(row: &Row) -> String {
    let mut parts = Vec::new();
    if !row.detail.is_empty() {
        parts.push(row.detail.clone());
    }
    for (name, verdict) in &row.coverage.previews {
        let effect = if verdict.refused { "be refused" } else { "inject" };
        parts.push(format!("policy {name}, in preview, would {effect}"));
    }
    parts.join("; ")
}

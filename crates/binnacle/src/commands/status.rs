//! `binnacle status`

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use binnacle_api::text::{Text, escape};
use binnacle_daemon::api::Resource;
use serde_json::json;

use super::explain::Format;
use super::{Connection, block_on, exit_code, print, report};
use crate::cluster::published;
use crate::cluster::survey::{self, Row, Survey};
use crate::options::PlanFlags;

#[derive(clap::Args)]
pub struct Args {
    /// The format of the output
    #[arg(short, long, default_value = "text")]
    output: Format,
    /// Exit with 1 if any workload is missed, stale, unwanted or refused
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    range: Range,
}

/// Which workloads to survey, and by which settings.
#[derive(clap::Args)]
pub struct Range {
    /// The namespace [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Every namespace in the operator's scope
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    pub all_namespaces: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    flags: PlanFlags,
}

impl Range {
    pub async fn survey(&self) -> Result<(Survey, Vec<Row>)> {
        let (api, default_namespace) = self.connection.connect().await?;
        let namespace = self.namespace.clone().unwrap_or(default_namespace);
        let namespace = Some(namespace.as_str()).filter(|_| !self.all_namespaces);
        let values = self.flags.resolve()?;
        let (settings, note) = published::settings(&api, &values).await?;
        note.into_iter()
            .map(|note| note.to_string())
            .chain(values.warnings)
            .for_each(|warning| report("warning", warning));
        if let Some(name) = namespace {
            ensure!(
                settings.scope.contains(name),
                "namespace {name} is outside the operator's scope ({})",
                settings.scope
            );
            let is_absent = matches!(api.get(&Resource("v1", "namespaces").path("", name)).await, Ok(None));
            ensure!(!is_absent, "there is no namespace {name}");
        }
        let survey = Survey::new(&api, &Arc::new(settings));
        let rows = survey.rows(namespace).await?;
        if let Some(name) = namespace.filter(|_| rows.is_empty()) {
            report("note", format_args!("namespace {name} has no workloads; -A looks in all"));
        }
        if rows.iter().any(|row| row.detail.contains("is forbidden")) {
            report(
                "warning",
                "you may not read all that injection depends on, so `LookupFailed` here is about your rights and not the operator's",
            );
        }
        Ok((survey, rows))
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (_, rows) = block_on(args.range.survey())?;
    let totals = survey::totals(&rows).map(|(state, count)| (state.name(), count));
    print(match args.output {
        Format::Text => {
            let mut text = table(&rows);
            text.push("");
            text.push(totals.map(|(state, count)| format!("{count} {state}")).join(", "));
            text
        }
        Format::Json => {
            #[derive(serde::Serialize)]
            struct Report<'a> {
                workloads: &'a [Row],
                totals: serde_json::Value,
            }
            let totals = json!(std::collections::BTreeMap::from(totals));
            Text::json(&Report { workloads: &rows, totals })?
        }
    })?;
    Ok(exit_code(args.strict && rows.iter().any(|row| row.state > binnacle_plan::fleet::State::Current)))
}

fn table(rows: &[Row]) -> Text {
    let cells = |row: &Row| {
        let previews = row.previews.iter().map(|(name, verdict)| {
            format!("policy {name}, in preview, would {}", if verdict.refused { "be refused" } else { "inject" })
        });
        let details: Vec<String> =
            [row.detail.clone()].into_iter().chain(previews).filter(|text| !text.is_empty()).collect();
        let injections = row.injections.iter().copied().collect::<Vec<_>>().join(",");
        [
            row.id.namespace.clone(),
            format!("{}/{}", row.id.kind.to_lowercase(), row.id.name),
            row.state.name().into(),
            row.pods.to_string(),
            if injections.is_empty() { "-".into() } else { injections },
            details.join("; "),
        ]
        // Before the columns are measured.
        .map(|cell: String| escape(&cell).into_owned())
    };
    let heading = ["NAMESPACE", "WORKLOAD", "STATE", "PODS", "WANTED", "DETAIL"].map(String::from);
    let lines: Vec<[String; 6]> = [heading].into_iter().chain(rows.iter().map(cells)).collect();
    let widths: [usize; 6] =
        std::array::from_fn(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0));
    let line = |cells: &[String; 6]| {
        let padded: Vec<String> = cells[..5]
            .iter()
            .zip(widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.chars().count()))
            .collect();
        (padded.concat() + &cells[5]).trim_end().to_owned()
    };
    lines.iter().map(line).collect()
}

//! `binnacle migrate check`: what would differ if binnacle took over this cluster. It only reads.

mod predecessor;
mod resources;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use binnacle_api::text::Text;
use binnacle_daemon::api::Api;
use binnacle_plan::Settings;
use binnacle_plan::fleet::State;
use binnacle_yaml::Style;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use self::predecessor::Predecessor;
use self::resources::Resources;
use super::explain::Format;
use super::findings::{Findings, Topic};
use super::{Connection, block_on, print};
use crate::cluster::survey::Survey;
use crate::options::PlanFlags;

const COMPARISONS_AT_ONCE: usize = 16;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List what would differ under binnacle, and print the matching chart values; it changes nothing
    Check(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// The other operator's Deployment [default: the one behind its pod webhook]
    #[arg(long, value_name = "NAMESPACE/NAME")]
    operator: Option<String>,
    /// Also write the chart values to this file
    #[arg(long, value_name = "FILE")]
    values_file: Option<std::path::PathBuf>,
    /// The format of the output
    #[arg(short, long, default_value = "text")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    flags: PlanFlags,
}

pub fn run(Command::Check(args): &Command) -> Result<ExitCode> {
    let (findings, values) = block_on(compare(args))?;
    let yaml = binnacle_yaml::write(&values, Style::MANIFEST);
    if let Some(path) = &args.values_file {
        std::fs::write(path, &yaml).map_err(|error| anyhow!("writing {}: {error}", path.display()))?;
    }
    match args.output {
        Format::Text => {
            print(findings.text())?;
            print(Text::verbatim(format!("\n# Chart values\n{yaml}")))?;
        }
        Format::Json => print(Text::json(&json!({"findings": findings, "values": values}))?)?,
    }
    Ok(findings.exit_code())
}

async fn compare(args: &Args) -> Result<(Findings, Value)> {
    let (api, _) = args.connection.connect().await?;
    let mut predecessor = Predecessor::find(&api, args.operator.as_deref()).await?;
    let mut findings = Findings::default();
    findings.on("settings", async |topic| Ok(predecessor.report(topic))).await;
    predecessor.values.overlay(args.flags.resolve()?);
    let resources = Resources::read(&api, &predecessor.values.settings(Settings::default())?.scope).await?;
    resources.pin_defaults(&api, &mut predecessor.values).await?;
    let kube_version = api.version().await?.parse().map_err(|error: String| anyhow!(error))?;
    let base = Settings { kube_version, proxy_env: predecessor.proxy_env(), ..Settings::default() };
    let settings = Arc::new(predecessor.values.settings(base)?);
    findings.on("crds", async |topic| resources::crds(&api, topic).await).await;
    findings.on("other resources", async |topic| resources::foreign(&api, topic).await).await;
    findings.on("fields", async |topic| resources.fields(&api, &settings, topic).await).await;
    findings.on("sidecar configs", async |topic| Ok(resources.expansion(topic))).await;
    findings.on("collectors", async |topic| resources.restarts(&api, &settings, topic).await).await;
    findings.on("pods", async |topic| pods(&api, &settings, topic).await).await;
    let mut values = predecessor.values.chart_values()?;
    if !predecessor.proxy.is_empty() {
        values["env"] = predecessor.proxy.into();
    }
    Ok((findings, values))
}

async fn pods(api: &Api, settings: &Arc<Settings>, topic: &mut Topic) -> Result<String> {
    let survey = Survey::new(api, settings);
    let mut rows = survey.rows(None).await?;
    rows.retain(|row| row.state != State::Unselected);
    let changes = stream::iter(&rows).map(|row| survey.changes(row)).buffered(COMPARISONS_AT_ONCE);
    for (row, changes) in rows.iter().zip(changes.try_collect::<Vec<_>>().await?) {
        let (id, changes) = (&row.id, changes.unwrap_or_default());
        let explain = format!("`binnacle explain {}/{} -n {}`", id.kind.to_lowercase(), id.name, id.namespace);
        let listed = changes.behaviour.join("; ");
        match row.state {
            State::Refused => {
                topic.fault(format_args!("{id} would be refused: {}", row.detail), format_args!("see {explain}"))
            }
            _ if !listed.is_empty() => topic.fault(
                format_args!("{id} would differ at its next restart: {listed}"),
                format_args!("see {explain}; if its pods predate a change, restart it and check again"),
            ),
            State::Current => {}
            _ => topic.fault(
                format_args!("{id} would differ at its next restart: {}", row.detail),
                format_args!("see {explain}"),
            ),
        }
        if !changes.sizing.is_empty() {
            topic.warn(
                format_args!("{id} would get other {}", changes.sizing.join("; ")),
                "nothing, if the pod is to keep its QoS class and Pod Security level; otherwise set them on the Instrumentation or collector",
            );
        }
    }
    Ok(format!("all {} instrumented workloads would get the same", rows.len()))
}

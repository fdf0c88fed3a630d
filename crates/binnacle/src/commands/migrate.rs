//! `binnacle migrate check`: what would differ if binnacle took over this cluster. It only reads.

mod adoption;
mod crds;
mod fields;
mod pods;
mod predecessor;
mod resources;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use binnacle_api::text::Text;
use binnacle_plan::Settings;
use binnacle_yaml::Style;
use serde_json::{Value, json};

use self::predecessor::Predecessor;
use self::resources::Resources;
use super::findings::Findings;
use super::format::ReportFormat;
use super::{Connection, block_on};
use crate::cluster::published;
use crate::options::PlanFlags;
use crate::output::print;

/// The subcommands of `binnacle migrate`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List what would differ under binnacle, and print the matching chart values; it changes nothing
    Check(Args),
}

/// The flags of `binnacle migrate check`.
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
    output: ReportFormat,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    flags: PlanFlags,
}

/// Runs the command.
pub fn run(Command::Check(args): &Command) -> Result<ExitCode> {
    let (findings, values) = block_on(compare(args))?;
    let yaml = binnacle_yaml::write(&values, Style::MANIFEST);
    if let Some(path) = &args.values_file {
        std::fs::write(path, &yaml).map_err(|error| anyhow!("writing {}: {error}", path.display()))?;
    }
    match args.output {
        ReportFormat::Text => {
            print(findings.text())?;
            print(Text::verbatim(format!("\n# Chart values\n{yaml}")))?;
        }
        ReportFormat::Json => print(Text::json(&json!({"findings": findings, "values": values}))?)?,
    }
    Ok(findings.exit_code())
}

/// Checks each topic, and returns the findings and the chart values that match the other operator's settings.
async fn compare(args: &Args) -> Result<(Findings, Value)> {
    let (api, _) = args.connection.connect().await?;
    let mut predecessor = Predecessor::find(&api, args.operator.as_deref()).await?;
    let mut findings = Findings::default();
    findings.on("settings", async |topic| Ok(predecessor.report(topic))).await;
    predecessor.values.overlay(args.flags.resolve_and_warn()?);
    let scope = predecessor.values.settings(Settings::default())?.scope;
    let resources = Resources::read(&api, &scope).await?;
    resources.pin_defaults(&api, &mut predecessor.values).await?;
    let kube_version = published::kube_version(&api).await?;
    let base = Settings { kube_version, proxy_env: predecessor.environment.proxy_env(), ..Settings::default() };
    let settings = Arc::new(predecessor.values.settings(base)?);

    findings.on("crds", async |topic| crds::check_handover(&api, topic).await).await;
    findings.on("other resources", async |topic| crds::check_foreign_kinds(&api, topic).await).await;
    findings.on("fields", async |topic| fields::check(&api, &resources, &settings, topic).await).await;
    findings.on("sidecar configs", async |topic| Ok(fields::check_expansion(&resources, topic))).await;
    findings.on("collectors", async |topic| adoption::check(&api, &resources, &settings, topic).await).await;
    findings.on("pods", async |topic| pods::check(&api, &settings, topic).await).await;

    let mut values = predecessor.values.chart_values()?;
    if !predecessor.environment.proxy.is_empty() {
        values["env"] = predecessor.environment.proxy.into();
    }
    Ok((findings, values))
}

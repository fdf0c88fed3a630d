//! `binnacle check`: reads an installation and makes dry runs. All that it writes is one short-lived pod.
//!
//! Each topic has a file, whose `check` adds problems to the [`Topic`] and returns what to say if there are none.

mod admission;
mod certificate;
mod crds;
mod holds;
mod injectors;
mod installation;
mod operator;
mod pod;
mod preload;
mod registration;
mod rights;

use std::process::ExitCode;

use anyhow::Result;
use binnacle_api::text::Text;
use serde_json::json;

use self::installation::Installation;
use super::findings::{Findings, Topic};
use super::format::ReportFormat;
use super::{Connection, block_on};
use crate::cluster::installation::InstalledOperator;
use crate::output::print;

/// The flags of `binnacle check`.
#[derive(clap::Args)]
pub struct Args {
    /// The namespace for the dry-run pod, and for the pod that tries the preload image [default: one in the operator's scope]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The operator's namespace, if the cluster has several installations
    #[arg(long, value_name = "NAME")]
    operator_namespace: Option<String>,
    /// Do not try the preload image, and so create no pod
    #[arg(long)]
    no_pull: bool,
    /// The format of the output
    #[arg(short, long, default_value = "text")]
    output: ReportFormat,
    #[command(flatten)]
    connection: Connection,
}

/// Checks each topic and prints the findings. The exit status is 1 if there is a fault.
pub fn run(args: &Args) -> Result<ExitCode> {
    let findings = block_on(examine(args))?;
    print(match args.output {
        ReportFormat::Text => findings.text(),
        ReportFormat::Json => Text::json(&json!({"findings": findings}))?,
    })?;
    Ok(findings.exit_code())
}

async fn examine(args: &Args) -> Result<Findings> {
    let (api, _) = args.connection.connect().await?;
    let mut others = InstalledOperator::all(&api).await?;
    let mut findings = Findings::default();
    let Some(ours) = InstalledOperator::ours(&mut others, args.operator_namespace.as_deref())? else {
        findings.on("crds", async |topic| crds::check(&api, None, topic).await).await;
        findings.on("registration", async |topic| Ok(report_not_installed(topic))).await;
        return Ok(findings);
    };
    let installation = &Installation::read(&api, ours).await?;
    let namespace = args.namespace.as_deref();
    findings.on("crds", async |topic| crds::check(&api, Some(installation), topic).await).await;
    findings.on("operator", async |topic| Ok(operator::check(installation, topic))).await;
    findings.on("registration", async |topic| Ok(registration::check(installation, topic))).await;
    findings.on("certificate", async |topic| Ok(certificate::check(&api, installation, topic).await)).await;
    findings.on("admission", async |topic| Ok(admission::check(&api, installation, namespace, topic).await)).await;
    findings.on("rights", async |topic| rights::check(&api, installation, topic).await).await;
    findings.on("other injectors", async |topic| Ok(injectors::check(installation, &others, topic))).await;
    findings.on("holds", async |topic| holds::check(&api, installation, topic).await).await;
    if !args.no_pull {
        findings.on("preload", async |topic| preload::check(&api, installation, namespace, topic).await).await;
    }
    Ok(findings)
}

fn report_not_installed(topic: &mut Topic) -> String {
    topic.fault(
        "no MutatingWebhookConfiguration is binnacle's, so no pod is injected and nothing else can be checked",
        "install the chart or install.yaml; if it is installed, upgrade or apply it again",
    );
    String::new()
}

//! `binnacle explain`: says what is injected or refused, and why, for files or for a workload in the cluster.

mod explanation;
mod live;
mod observed;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use binnacle_api::NoteCode;
use binnacle_api::text::Text;
use binnacle_plan::pod::Note;

use self::explanation::{Explanation, Workload};
use self::live::Live;
use super::format::ReportFormat;
use super::{Connection, Input, block_on, exit_code};
use crate::cluster::named::Named;
use crate::cluster::reviewer::Reviewer;
use crate::cluster::survey::Survey;
use crate::cluster::vantage::Vantage;
use crate::manifests::{self, Manifests, Planned};
use crate::output::{print, report};

/// The flags of `binnacle explain`.
#[derive(clap::Args)]
pub struct Args {
    /// A workload in the cluster, as in deployment/cart or deployment cart
    #[arg(value_name = "KIND/NAME", conflicts_with = "files", num_args = 1..=2)]
    workload: Vec<String>,
    /// The format of the output
    #[arg(short, long, default_value = "text")]
    output: ReportFormat,
    /// Exit with 1 if anything is refused or withheld, a pod is failing, or an agent stood down
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    input: Input,
}

/// Plans the files or the workload, and prints the decisions.
pub fn run(args: &Args) -> Result<ExitCode> {
    let explanation = if args.workload.is_empty() { from_files(&args.input)? } else { block_on(from_cluster(args))? };
    print(match args.output {
        ReportFormat::Text => explanation.text(),
        ReportFormat::Json => Text::json(&explanation)?,
    })?;
    Ok(exit_code(args.strict && explanation.has_problem()))
}

fn from_files(input: &Input) -> Result<Explanation> {
    ensure!(
        !input.sources.files.is_empty(),
        "name manifests with -f FILE, or a workload in the cluster such as deployment/cart"
    );
    let settings = input.offline_settings()?;
    let files = manifests::read(&input.sources)?;
    let mut explanation = Explanation::default();
    Manifests::gather(&files, &input.sources, &settings)?.for_each(|_, objects| {
        for Planned { entry, plan } in objects {
            if let (Some(template), Some(plan)) = (entry.template(), plan) {
                explanation.workloads.push(Workload::new(&template, Some(entry.place(&[])), plan));
            }
        }
        Ok(())
    })?;
    if input.kube_version.is_none() {
        let message = format!("the cluster runs Kubernetes {}; --kube-version names another", settings.kube_version);
        explanation.notes.push(Note::new(NoteCode::KubeVersionAssumed, message));
    }
    let message = format!("the operator has this command's settings, and its scope is {}", settings.scope);
    explanation.notes.push(Note::new(NoteCode::SettingsAssumed, message));
    Ok(explanation)
}

async fn from_cluster(args: &Args) -> Result<Explanation> {
    let wanted = Named::parse(&args.workload.join("/"))?;
    let (api, default_namespace) = args.connection.connect().await?;
    let namespace = args.input.sources.namespace.clone().unwrap_or(default_namespace);
    let object = live::read(&api, &namespace, &wanted).await?;

    let reviewer = Reviewer::new(&api, &namespace, false);
    let vantage = Arc::new(Vantage::find(&api, &args.input.values()?, args.input.kube_version, reviewer).await?);
    let survey = Survey::new(&api, &vantage.settings).thorough().seen_from(vantage.clone());
    let workloads = Live { api: &api, survey: &survey, namespace: &namespace }.explain(&wanted, object).await?;
    for warning in vantage.warning.iter().chain(&survey.unread_logs()) {
        report("warning", warning);
    }
    Ok(Explanation { workloads, notes: Vec::from_iter(vantage.note.clone()) })
}

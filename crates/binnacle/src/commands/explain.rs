//! `binnacle explain`: says what is injected or refused, and why, for files or for a workload in the cluster.

mod explanation;
mod observed;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use binnacle_api::text::Text;
use binnacle_api::{NoteCode, Outcome};
use binnacle_plan::RolloutKind;
use binnacle_plan::pod::{Note, Plan};
use binnacle_plan::rollback::Hold;
use serde_json::Value;

use self::explanation::{Explanation, Workload};
use self::observed::Observed;
use super::format::ReportFormat;
use super::{Connection, Input, block_on, exit_code};
use crate::cluster::reviewer::Reviewer;
use crate::cluster::survey::Survey;
use crate::cluster::vantage::Vantage;
use crate::manifests::workload::{Template, WorkloadKind};
use crate::manifests::{self, Manifests};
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
    let manifests = Manifests::parse(&files, &input.sources, &settings)?;
    let mut explanation = Explanation::default();
    for (entry, plan) in manifests.plans(&settings)? {
        if let Some(template) = entry.template() {
            explanation.workloads.push(Workload::new(&template, Some(manifests.place(entry, &[])), plan));
        }
    }
    if input.kube_version.is_none() {
        let message = format!("the cluster runs Kubernetes {}; --kube-version names another", settings.kube_version);
        explanation.notes.push(Note::new(NoteCode::KubeVersionAssumed, message));
    }
    let message = format!("the operator has this command's settings, and its scope is {}", settings.scope);
    explanation.notes.push(Note::new(NoteCode::SettingsAssumed, message));
    Ok(explanation)
}

async fn from_cluster(args: &Args) -> Result<Explanation> {
    let (kind, name) = &WorkloadKind::parse_with_name(&args.workload)?;
    let (api, default_namespace) = args.connection.connect().await?;
    let namespace = args.input.sources.namespace.clone().unwrap_or(default_namespace);
    let object = api.get(&kind.resource.path(&namespace, name)).await?;
    let object = object.with_context(|| format!("namespace {namespace} has no {} named {name}", kind.name))?;

    let reviewer = Reviewer::new(&api, &namespace, false);
    let vantage = Arc::new(Vantage::find(&api, &args.input.values()?, args.input.kube_version, reviewer).await?);
    let template = Template::of(kind, &namespace, &object).with_context(|| format!("{name} has no pod template"))?;
    let pod = template.pod_text();
    let pod = serde_json::from_str(&pod)?;
    let survey = Survey::new(&api, &vantage.settings).thorough().seen_from(vantage.clone());
    let mut plan = survey.plan(&template.subject(&pod)).await?;
    if let Some(warning) = &vantage.warning {
        report("warning", warning);
    }
    plan.notes.extend(template.misplaced_annotations());
    if kind.is_pod() && plan.decisions.iter().any(|decision| decision.outcome == Outcome::Injected) {
        let message = "this pod was created without what is shown as injected; only a new pod gets it";
        plan.notes.push(Note::new(NoteCode::NotInjected, message));
    }
    let observed = observe(&survey, kind, &object, &plan).await;
    let workload = Workload::new(&template, None, plan).with_observed(observed);
    Ok(Explanation { workloads: vec![workload], notes: Vec::from_iter(vantage.note.clone()) })
}

/// Looks at an object's pods and holds. What cannot be read is a warning, since the plan is worth showing without it.
async fn observe(survey: &Survey, kind: &'static WorkloadKind, object: &Value, plan: &Plan) -> Observed {
    let rows = survey.rows_of(kind, object).await.unwrap_or_else(|error| {
        report("warning", format_args!("its pods were not read: {error:#}"));
        Vec::new()
    });
    if let Some(warning) = survey.unread_logs() {
        report("warning", warning);
    }
    // A team learns of a hold for all only from its plan.
    let obeyed = plan.decisions.iter().filter_map(|decision| decision.hold.as_ref());
    let mut holds = BTreeMap::from_iter(obeyed.map(|hold| (&hold.name, &hold.spec)));
    let is_of_rows = |hold: &&Hold| rows.iter().any(|row| row.holds.contains(&hold.name));
    holds.extend(
        survey.holds().await.unwrap_or_default().iter().filter(is_of_rows).map(|hold| (&hold.name, &hold.spec)),
    );

    let mut observed = Observed::default();
    for (name, spec) in holds {
        observed.add_hold(name, spec, plan);
    }
    for row in rows {
        observed.add_row(row, RolloutKind::named(kind.name).is_some());
    }
    observed
}

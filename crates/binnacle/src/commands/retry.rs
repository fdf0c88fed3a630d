//! `binnacle retry`: lifts holds, so that new pods get their injections again.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use binnacle_api::audit::Cause;
use binnacle_api::hold::Blame;
use binnacle_api::text::Text;
use binnacle_daemon::api::Api;
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::health::PodHealth;
use binnacle_plan::pod::Owner;
use binnacle_plan::pod::facts::{Chain, Clues};
use binnacle_plan::rollback::Hold;
use binnacle_plan::rollback::retry::{self, Step, Target};

use super::{Connection, block_on};
use crate::cluster::holds::{self, Writer};
use crate::cluster::named::Named;
use crate::cluster::parents::Parents;
use crate::cluster::published;
use crate::manifests::workload::WorkloadKind;
use crate::options::PlanFlags;
use crate::output::{print, report};
use crate::well_known::{NAMESPACES, PODS};

/// The flags of `binnacle retry`.
#[derive(clap::Args)]
pub struct Args {
    /// Only these [default: every workload of the namespace]
    #[arg(value_name = "KIND/NAME", conflicts_with_all = ["all_namespaces", "for_all"])]
    workloads: Vec<String>,
    /// The namespace [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Lift every hold in the operator's scope
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Lift only the holds for all workloads, and keep those of the workloads that failed
    #[arg(long, conflicts_with_all = ["namespace", "all_namespaces"])]
    for_all: bool,
    /// Only show what would be lifted
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    flags: PlanFlags,
}

/// Lifts the holds. It restarts nothing.
pub fn run(args: &Args) -> Result<ExitCode> {
    block_on(retry(args))
}

async fn retry(args: &Args) -> Result<ExitCode> {
    let (api, default_namespace) = args.connection.connect().await?;
    let (settings, note) = published::settings(&api, &args.flags.resolve()?).await?;
    if let Some(note) = note {
        report("warning", note);
    }
    let holds = holds::list(&api).await.context("listing the holds")?;
    let namespace = args.namespace.as_deref().unwrap_or(&default_namespace);
    let (target, repair_flags) = if args.all_namespaces {
        (Target::Everything, "-A".into())
    } else if args.for_all {
        (Target::HoldsForAll, "-A".into())
    } else {
        let scope = &settings.scope;
        ensure!(scope.contains(namespace), "namespace {namespace} is outside the operator's scope ({scope})");
        (Target::Workloads(workloads(&api, namespace, &args.workloads, &holds).await?), format!("-n {namespace}"))
    };

    let steps = retry::steps(&holds, &target, &settings.scope);
    let writer = Writer { api: &api, settings: &settings, actor: "binnacle retry" };
    for (hold, step) in &steps {
        if !args.dry_run {
            take(&writer, hold, step).await.with_context(|| format!("lifting the hold {}", hold.name))?;
        }
        print(Text::line(describe(hold, step)))?;
    }
    let next = match (steps.is_empty(), args.dry_run) {
        (true, _) => format!("Nothing is withheld {}.", place(args, namespace)),
        (false, true) => "Nothing was changed, because of --dry-run.".into(),
        (false, false) => format!(
            "New pods get the injection again, and it is withheld again if they fail. \
             To restart the pods that run without it: binnacle repair {repair_flags}"
        ),
    };
    print(Text::line(next))?;
    if steps.is_empty() && holds.iter().any(|hold| hold.spec.is_in_force() && hold.is_in_scope(&settings.scope)) {
        report("note", "other holds are in force; `binnacle retry -A --dry-run` lists them");
    }
    Ok(ExitCode::SUCCESS)
}

/// Where the command looked, as words that follow "withheld".
fn place(args: &Args, namespace: &str) -> String {
    if args.all_namespaces {
        "in any namespace".into()
    } else if args.for_all {
        "by a hold for all".into()
    } else if args.workloads.is_empty() {
        format!("in namespace {namespace}")
    } else {
        format!("from {} in namespace {namespace}", args.workloads.join(", "))
    }
}

/// The workloads that are named, or else those of the namespace from which something is withheld.
async fn workloads(api: &Api, namespace: &str, names: &[String], holds: &[Hold]) -> Result<BTreeSet<WorkloadId>> {
    let held = BTreeSet::from_iter(holds.iter().filter_map(Hold::workload).filter(|id| id.namespace == namespace));
    if names.is_empty() {
        let is_absent = held.is_empty() && matches!(api.get(&NAMESPACES.path("", namespace)).await, Ok(None));
        ensure!(!is_absent, "there is no namespace {namespace}");
        return Ok(&held | &with_withheld_pods(api, namespace).await?);
    }
    let candidates = &held | &with_withheld_pods(api, namespace).await.unwrap_or_default();
    let parents = Parents::new(api.clone());
    let mut named = BTreeSet::new();
    for name in names {
        let wanted = Named::parse(name)?;
        let mut found = owned_by(&parents, &wanted, &candidates).await;
        // A hold for all can exempt a workload that it has not reached yet.
        if found.is_empty() {
            let Some(kind) = wanted.kind else { bail!("nothing is withheld from a {wanted} in namespace {namespace}") };
            let exists = api.get(&kind.resource.path(namespace, &wanted.name)).await?.is_some();
            ensure!(exists, "namespace {namespace} has no {wanted}");
            found.push(WorkloadId { namespace: namespace.into(), kind: kind.name.into(), name: wanted.name });
        }
        named.extend(found);
    }
    Ok(named)
}

/// Only their pods tell which workloads a hold for all has reached.
async fn with_withheld_pods(api: &Api, namespace: &str) -> Result<BTreeSet<WorkloadId>> {
    let mut workloads = BTreeSet::new();
    let mut pages = api.pages(PODS.path(namespace, ""), "");
    while let Some(page) = pages.next().await? {
        for pod in page.iter().map(|text| PodHealth::read(text.get())) {
            if pod.records().iter().any(|record| record.is_withheld) {
                workloads.insert(pod.workload().clone());
            }
        }
    }
    Ok(workloads)
}

/// Those of the candidates that `wanted` is or owns. One that has a hold may be of any kind, and may have been deleted.
async fn owned_by(parents: &Parents, wanted: &Named, candidates: &BTreeSet<WorkloadId>) -> Vec<WorkloadId> {
    let mut owned = Vec::new();
    for id in candidates {
        let api_version = WorkloadKind::named(&id.kind).map_or("", WorkloadKind::api_version);
        let mut chain = Chain::new(Owner::named(api_version, &id.kind, &id.name), Clues::default());
        // What has been read may be enough, and otherwise the user hears that nothing is withheld.
        drop(parents.complete(&id.namespace, &mut chain).await);
        if wanted.is_id(id) || chain.owners().any(|owner| wanted.is_owner(owner)) {
            owned.push(id.clone());
        }
    }
    owned
}

async fn take(writer: &Writer<'_>, hold: &Hold, step: &Step) -> Result<()> {
    match step {
        Step::Delete => writer.delete(hold, Cause::Retried).await?,
        Step::Clear => writer.update(hold, Cause::Retried, |spec| spec.blame = Blame::Cleared).await?,
        Step::Exempt(names) => writer.update(hold, Cause::Retried, |spec| spec.exempt.extend_from_slice(names)).await?,
    };
    Ok(())
}

fn describe(hold: &Hold, step: &Step) -> String {
    let whom = match (step, hold.workload()) {
        (Step::Exempt(names), _) => format!("{}, as an exception to the hold for all", names.join(", ")),
        (_, Some(workload)) => workload.to_string(),
        (_, None) => format!("all workloads that use {}", hold.spec.resource),
    };
    format!("retry  {} for {whom} ({}: {})", hold.spec.injection, hold.spec.cause.name(), hold.spec.message)
}

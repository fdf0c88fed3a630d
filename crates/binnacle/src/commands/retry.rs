//! `binnacle retry`: lifts holds, so that new pods get their injections again.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use binnacle_api::audit::Cause;
use binnacle_api::hold::Blame;
use binnacle_api::text::Text;
use binnacle_daemon::api::Api;
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::health::PodHealth;
use binnacle_plan::pod::facts::{Chain, Clues, direct_owner};
use binnacle_plan::pod::{Owner, PodJson};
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
    let (settings, note) = published::settings(&api, &args.flags.resolve_and_warn()?).await?;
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
        return Ok(&held | &SeenInPods::read(api, namespace).await?.withheld);
    }
    let seen = SeenInPods::read(api, namespace).await.unwrap_or_default();
    let parents = Parents::new(api.clone());
    let mut chains = BTreeMap::new();
    for id in held.union(&seen.withheld) {
        chains.insert(id, parents.complete(namespace, Chain::new(seen.owner(id), Clues::default())).await);
    }
    let mut named = BTreeSet::new();
    for name in names {
        let wanted = Named::parse(name)?;
        let owned = chains.iter().filter(|(id, chain)| wanted.is_id(id) || wanted.is_in(chain));
        let mut found = Vec::from_iter(owned.map(|(id, _)| (*id).clone()));
        // A hold for all can exempt a workload that it has not reached yet, but only by the name that a hold would have.
        if found.is_empty() {
            let kind = wanted.kind.filter(|kind| !kind.is_knative());
            let Some(kind) = kind else { bail!("nothing is withheld from a {wanted} in namespace {namespace}") };
            let exists = api.get(&kind.resource.path(namespace, &wanted.name)).await?.is_some();
            ensure!(exists, "namespace {namespace} has no {wanted}");
            found.push(WorkloadId { namespace: namespace.into(), kind: kind.name.into(), name: wanted.name.into() });
        }
        named.extend(found);
    }
    Ok(named)
}

/// What only the pods of a namespace tell of their workloads.
#[derive(Default)]
struct SeenInPods {
    /// The workloads that a hold has reached. A hold for all does not name them.
    withheld: BTreeSet<WorkloadId>,
    /// The custom resources that make pods themselves. A hold has their kind, but not the API that serves it.
    custom_owners: BTreeMap<WorkloadId, Owner>,
}

impl SeenInPods {
    async fn read(api: &Api, namespace: &str) -> Result<Self> {
        let mut seen = Self::default();
        let mut pages = api.pages(PODS.path(namespace, ""), "");
        while let Some(page) = pages.next().await? {
            for text in &page {
                let health = PodHealth::read(text.get());
                if health.records().iter().any(|record| record.is_withheld) {
                    seen.withheld.insert(health.workload().clone());
                }
                let pod: PodJson<'_> = serde_json::from_str(text.get())?;
                if let Some(owner) = direct_owner(&pod.metadata.owner_references).filter(|owner| owner.is_custom()) {
                    seen.custom_owners.insert(WorkloadId::of_owner(namespace, owner), owner.clone());
                }
            }
        }
        Ok(seen)
    }

    /// A workload as the first owner of a chain.
    fn owner(&self, id: &WorkloadId) -> Owner {
        let api_version = WorkloadKind::named(&id.kind).map_or("", WorkloadKind::api_version);
        self.custom_owners.get(id).cloned().unwrap_or_else(|| Owner::named(api_version, &id.kind, &id.name))
    }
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

//! Explains a workload in the cluster: by its own template, or else by each of those that it owns.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use binnacle_api::{NoteCode, Outcome};
use binnacle_daemon::api::Api;
use binnacle_plan::pod::{Note, Plan};
use binnacle_plan::rollback::Hold;
use serde_json::Value;

use super::explanation::Workload;
use super::observed::Observed;
use crate::cluster::named::Named;
use crate::cluster::parents::unless_unavailable;
use crate::cluster::rollouts;
use crate::cluster::survey::{Row, Survey};
use crate::manifests::workload::{Template, WorkloadKind};
use crate::output::report;
use crate::well_known::PODS;

/// Reads what a user names. `None` if its kind is unknown, or is a custom resource that cannot be read.
pub async fn read(api: &Api, namespace: &str, wanted: &Named) -> Result<Option<Value>> {
    let Some(kind) = wanted.kind else { return Ok(None) };
    let answer = api.get(&kind.resource.path(namespace, &wanted.name)).await;
    if !kind.is_custom() {
        return answer?.with_context(|| format!("namespace {namespace} has no {wanted}")).map(Some);
    }
    match unless_unavailable(answer)?.flatten() {
        Some(object) => Ok(Some(rollouts::completed(api, object).await?)),
        None => Ok(None),
    }
}

/// One namespace of the cluster.
pub struct Live<'a> {
    pub api: &'a Api,
    pub survey: &'a Survey,
    pub namespace: &'a str,
}

impl Live<'_> {
    /// Explains what a user names. `object` is what [`read`] gave.
    pub async fn explain(&self, wanted: &Named, object: Option<Value>) -> Result<Vec<Workload>> {
        let known = wanted.kind.zip(object.as_ref());
        let template = known.and_then(|(kind, object)| Template::of(kind, self.namespace, object));
        let (Some(template), Some(object)) = (template, &object) else { return self.explain_parts(wanted).await };

        let plan = self.plan(&template).await?;
        let kind = template.kind;
        let is_restartable = WorkloadKind::restartable(kind.name).is_some();
        let has_parts = !is_restartable && (kind.is_custom() || kind.name == "CronJob");
        let rows = if has_parts {
            self.survey.row_under(self.namespace, wanted).await.map(Vec::from_iter)
        } else {
            self.survey.rows_of(kind, object).await
        };
        // The plan is worth showing even without the pods.
        let rows = rows.unwrap_or_else(|error| {
            report("warning", format_args!("its pods were not read: {error:#}"));
            Vec::new()
        });
        let observed = self.observe(rows, is_restartable || has_parts, &plan).await;
        Ok(vec![Workload::new(&template, None, plan).with_observed(observed)])
    }

    /// Explains each part of an owner that has no template to read.
    async fn explain_parts(&self, wanted: &Named) -> Result<Vec<Workload>> {
        let namespace = self.namespace;
        let row = self.survey.row_under(namespace, wanted).await?.with_context(|| {
            format!("namespace {namespace} has no {wanted} that has pods; `binnacle status` lists the workloads")
        })?;
        let whole = row.id.clone();
        let mut explained = Vec::new();
        for part in row.into_templates() {
            let Some((kind, object)) = self.nearest_object(&part).await? else { continue };
            let Some(template) = Template::of(kind, namespace, &object) else { continue };
            let plan = self.plan(&template).await?;
            let observed = self.observe(vec![part], true, &plan).await;
            explained.push(Workload::new(&template, None, plan).with_observed(observed).shown_as_part_of(&whole));
        }
        Ok(explained)
    }

    /// The built-in object that has a part's template, or else one of its pods. `None` if that has gone meanwhile.
    async fn nearest_object(&self, part: &Row) -> Result<Option<(&'static WorkloadKind, Value)>> {
        let own = WorkloadKind::named(&part.id.kind).map(|kind| (kind, part.id.name.as_str()));
        let direct = part.sample.owner.as_ref();
        let direct =
            direct.and_then(|owner| Some((WorkloadKind::of(owner.group(), &owner.kind)?, owner.name.as_str())));
        for (kind, name) in own.into_iter().chain(direct).filter(|(kind, _)| !kind.is_custom() && !kind.is_pod()) {
            if let Some(object) = self.api.get(&kind.resource.path(self.namespace, name)).await? {
                return Ok(Some((kind, object)));
            }
        }
        Ok(WorkloadKind::named("Pod").zip(self.api.get(&PODS.path(self.namespace, &part.sample.name)).await?))
    }

    async fn plan(&self, template: &Template<'_>) -> Result<Plan> {
        let pod = template.pod_text();
        let mut plan = self.survey.plan(&template.subject(&serde_json::from_str(&pod)?)).await?;
        plan.notes.extend(template.misplaced_annotations());
        if template.kind.is_pod() && plan.decisions.iter().any(|decision| decision.outcome == Outcome::Injected) {
            let message = "this pod was created without what is shown as injected; only a new pod gets it";
            plan.notes.push(Note::new(NoteCode::NotInjected, message));
        }
        Ok(plan)
    }

    /// Puts rows together with their holds. `are_own` tells whether they are the object's, and not its owner's.
    async fn observe(&self, rows: Vec<Row>, are_own: bool, plan: &Plan) -> Observed {
        // A team learns of a hold for all only from its plan.
        let obeyed = plan.decisions.iter().filter_map(|decision| decision.hold.as_ref());
        let mut holds = BTreeMap::from_iter(obeyed.map(|hold| (&hold.name, &hold.spec)));
        let is_of_rows = |hold: &&Hold| rows.iter().any(|row| row.holds.contains(&hold.name));
        holds.extend(
            self.survey
                .holds()
                .await
                .unwrap_or_default()
                .iter()
                .filter(is_of_rows)
                .map(|hold| (&hold.name, &hold.spec)),
        );

        let mut observed = Observed::default();
        for (name, spec) in holds {
            observed.add_hold(name, spec, plan);
        }
        for row in rows {
            observed.add_row(row, are_own);
        }
        observed
    }
}

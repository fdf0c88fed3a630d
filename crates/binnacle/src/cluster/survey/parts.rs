//! Makes the row of one template's pods, and finds the workload of which they are a part.
//!
//! A part is what one restart would replace, such as a Deployment. Its whole is its outermost owner, which most often is
//! the part itself. `wholes` joins the parts of each whole into the row that people see.

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_api::{Reason, keys};
use binnacle_plan::fleet::{self, Evidence, State, WorkloadId};
use binnacle_plan::pod::facts::{Chain, Clues, KNATIVE, Reading, direct_owner};
use binnacle_plan::pod::{Owner, Plan, PodJson};
use serde_json::Value;

use super::owners::kind_with_template;
use super::pods::Pods;
use super::wholes::Part;
use super::{CloserLook, Row, Survey};
use crate::cluster::authorship::Authorship;
use crate::cluster::named::Named;
use crate::cluster::parents::unless_unavailable;
use crate::cluster::rollouts;
use crate::manifests::workload::{Template, WorkloadKind};
use crate::well_known::PODS;

impl Survey {
    /// The part that a listed workload is. `None` if `only` is set and names none of its owners.
    pub(super) async fn listed_part(
        &self,
        kind: &'static WorkloadKind,
        workload: Value,
        pods: Pods,
        only: Option<&Named>,
    ) -> Result<Option<Part>> {
        let id = WorkloadId::of(kind.name, &workload);
        let workload = rollouts::completed(&self.api, workload).await?;
        let Some(template) = Template::of(kind, &id.namespace, &workload) else {
            return self.remaining_part(id, pods, only).await;
        };
        let chain = self.chain_of(&template).await;
        if only.is_some_and(|wanted| !wanted.is_in(&chain)) {
            return Ok(None);
        }
        let whole = WorkloadId::of_owner(&id.namespace, chain.outermost());
        let is_revision = chain.owners().any(|owner| owner.is(KNATIVE, "Revision"));
        let revision_created = is_revision.then(|| workload["metadata"]["creationTimestamp"].text().into());
        let row = self.row_with_template(id.clone(), kind, &workload, pods).await?;
        Ok(Some(Part { whole, revision_created, row }))
    }

    /// The part of pods whose workload was not listed. It is planned by the template of their direct owner, or else by
    /// one of them. `None` also if that pod has gone meanwhile.
    pub(super) async fn remaining_part(
        &self,
        id: WorkloadId,
        mut pods: Pods,
        only: Option<&Named>,
    ) -> Result<Option<Part>> {
        if pods.running.count == 0 {
            return Ok(None);
        }
        let namespace = &id.namespace.clone();
        let direct = direct_owner(pods.sample.owner.as_slice()).cloned();
        let holder = self.template_holder(namespace, direct.as_ref()).await?;
        let template = holder.as_ref().and_then(|(kind, object)| Template::of(kind, namespace, object));
        let chain = match &template {
            Some(template) => self.chain_of(template).await,
            None => {
                let first = direct.unwrap_or_else(|| Owner::named("v1", "Pod", &id.name));
                self.parents.complete(namespace, Chain::new(first, Clues::default())).await
            }
        };
        if only.is_some_and(|wanted| !wanted.is_in(&chain)) {
            return Ok(None);
        }
        // A chain that is cut short at a ReplicaSet knows less than the guess that gave the ID.
        let is_cut_short = chain.outermost().kind == "ReplicaSet";
        let whole = if is_cut_short { id.clone() } else { WorkloadId::of_owner(namespace, chain.outermost()) };
        let row = match (&holder, pods.plan.take()) {
            (Some((kind, object)), _) => self.row_with_template(id, kind, object, pods).await?,
            (None, Some(mut plan)) => self.row(id, None, &mut plan, pods).await,
            (None, None) => {
                let Some(pod) = self.api.get_text(&PODS.path(namespace, &pods.sample.name)).await? else {
                    return Ok(None);
                };
                let mut plan = self.plan_running(&serde_json::from_str(pod.get())?, pod.get()).await?;
                self.row(id, None, &mut plan, pods).await
            }
        };
        Ok(Some(Part { whole, revision_created: None, row }))
    }

    /// The direct owner of some pods, if it has a template and can be read.
    async fn template_holder(
        &self,
        namespace: &str,
        direct: Option<&Owner>,
    ) -> Result<Option<(&'static WorkloadKind, Value)>> {
        let Some((kind, owner)) = direct.and_then(|owner| Some((kind_with_template(owner)?, owner))) else {
            return Ok(None);
        };
        let object = unless_unavailable(self.api.get(&kind.resource.path(namespace, &owner.name)).await)?;
        Ok(object.flatten().map(|object| (kind, object)))
    }

    /// The owners of a template's pods, from the object that holds it outward.
    async fn chain_of<'t>(&self, template: &Template<'t>) -> Chain<'t> {
        let labels = &template.pod["metadata"]["labels"];
        let workload = template.workload();
        let mut chain = Chain::new(workload.owner, Clues::in_labels(|key| labels[key].as_str()));
        chain.climb(Reading::Seen(workload.parent));
        self.parents.complete(template.namespace, chain).await
    }

    /// The row of pods that are planned by the template in `object`, which is their workload or their direct owner.
    pub(super) async fn row_with_template(
        &self,
        id: WorkloadId,
        kind: &'static WorkloadKind,
        object: &Value,
        pods: Pods,
    ) -> Result<Row> {
        let next = pods.sample.additions.added_to(object);
        let mut plan = self.plan_template(kind, &next).await?;
        let restartable = WorkloadKind::restartable(kind.name).map(|_| object);
        let mut row = self.row(id, restartable, &mut plan, pods).await;
        if let Some(CloserLook { variables, .. }) = &self.closer_look
            && row.state == State::Stale
            && let Some(template) = Template::of(kind, &row.id.namespace, &next)
            && let Some(difference) = variables.difference(&row, &template, &plan, self.vantage.as_deref()).await
        {
            row.detail = format!("{}; {difference}", row.detail);
        }
        Ok(row)
    }

    async fn row(&self, id: WorkloadId, workload: Option<&Value>, plan: &mut Plan, mut pods: Pods) -> Row {
        if let (Some(CloserLook { logs, .. }), Some(pod)) = (&self.closer_look, &pods.to_read) {
            logs.read(&id.namespace, pod, &mut pods.running.verdicts).await;
        }
        let holds = self.holds().await;
        let held_as = pods.held_as.map_or_else(|| id.clone(), |other| *other);
        fleet::obey_recorded_holds(plan, &held_as, &pods.running.evidence, holds);
        Row { id, ..Row::new(held_as, workload, plan, &pods.running, holds.unwrap_or_default(), pods.sample) }
    }

    /// Plans a running pod in place of a template. `text` is what `pod` was read from.
    pub(super) async fn plan_running(&self, pod: &PodJson<'_>, text: &str) -> Result<Plan> {
        let namespace = &pod.metadata.namespace;
        let mut plan = self.plan_pod(namespace, pod).await?;
        // The patch is large, and a survey does not read it.
        plan.patch = None;
        // Only a controller makes the pod again, and only what admission gave it may then be different.
        if pod.metadata.owner_references.first().is_some_and(Owner::is_custom)
            && plan.decisions.iter().any(|decision| decision.reason == Reason::AlreadyInjected)
            && Authorship::of(text).admission_added_annotation(keys::STATUS)
        {
            let evidence = Evidence::of(pod)?;
            let plain = fleet::without_injections(serde_json::from_str(text)?, &evidence).to_string();
            let fresh = self.plan_pod(namespace, &serde_json::from_str(&plain)?).await?;
            fleet::adopt_fresh_injections(&mut plan, &fresh, &evidence);
        }
        Ok(plan)
    }
}

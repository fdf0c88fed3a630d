//! A survey of one Pod or workload.

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Resource;
use binnacle_plan::RolloutKind;
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::pod::PodJson;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::owners::{Owners, label_selector};
use super::{Row, Survey, UNFINISHED};
use crate::manifests::workload::WorkloadKind;
use crate::well_known::PODS;

const JOBS: Resource<'_> = Resource::new("batch/v1", "jobs");

impl Survey {
    /// The rows of the workloads to which an object's pods belong, going by those pods alone.
    ///
    /// There is one, except that a CronJob has one for each running Job, and other kinds that do not roll out have
    /// none without pods.
    pub async fn rows_of(&self, kind: &'static WorkloadKind, object: &Value) -> Result<Vec<Row>> {
        let mut owners = Owners::new(&self.api);
        let mut found = self.no_pods(object["metadata"]["namespace"].text()).await;
        let id = WorkloadId::of(kind.name, object);
        let rolls_out = RolloutKind::named(kind.name).is_some();
        if kind.is_pod() {
            self.add_pods(vec![to_raw_value(object)?], &mut owners, &mut found).await?;
        } else {
            let uids = self.owner_uids(kind, object).await?;
            let mut pages = self.api.pages(PODS.path(&id.namespace, ""), UNFINISHED).labelled(&label_selector(object));
            while let Some(mut page) = pages.next().await? {
                if !rolls_out {
                    page.retain(|pod| is_owned_by(pod, &uids));
                }
                self.add_pods(page, &mut owners, &mut found).await?;
            }
        }
        if rolls_out {
            let pods = found.take(&id);
            return Ok(vec![self.row_with_template(id, kind, object, pods).await?]);
        }
        let mut rows = Vec::new();
        for (id, pods) in found.take_outside(None) {
            rows.extend(self.row_without_template(id, pods).await?);
        }
        rows.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(rows)
    }

    /// The UIDs by which an object's pods name their owner: its own, or for a CronJob those of its Jobs.
    async fn owner_uids(&self, kind: &WorkloadKind, object: &Value) -> Result<Vec<String>> {
        let (namespace, uid) = (object["metadata"]["namespace"].text(), &object["metadata"]["uid"]);
        if kind.name != "CronJob" {
            return Ok(vec![uid.text().into()]);
        }
        let mut jobs = self.api.list(&JOBS.path(namespace, ""), "").await?;
        jobs.retain(|job| job["metadata"]["ownerReferences"].items().iter().any(|owner| owner["uid"] == *uid));
        Ok(jobs.iter().map(|job| job["metadata"]["uid"].text().into()).collect())
    }
}

fn is_owned_by(pod: &RawValue, uids: &[String]) -> bool {
    let pod = serde_json::from_str::<PodJson<'_>>(pod.get());
    pod.is_ok_and(|pod| pod.metadata.owner_references.iter().any(|owner| uids.contains(&owner.uid)))
}

//! A survey of one Pod or workload.

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_plan::RolloutKind;
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::pod::PodJson;
use serde_json::Value;
use serde_json::value::to_raw_value;

use super::listing::Page;
use super::owners::{Owners, label_selector};
use super::{Row, Survey, UNFINISHED};
use crate::manifests::workload::WorkloadKind;
use crate::well_known::PODS;

impl Survey {
    /// The rows of the workloads to which an object's pods belong, going by those pods alone.
    ///
    /// There is one, except that a CronJob has one for each running Job, and other kinds that do not roll out have
    /// none without pods.
    pub async fn rows_of(&self, kind: &'static WorkloadKind, object: &Value) -> Result<Vec<Row>> {
        let mut owners = Owners::new(&self.api);
        let mut found = self.no_pods().await;
        let id = WorkloadId::of(kind.name, object);
        let rolls_out = RolloutKind::named(kind.name).is_some();
        if kind.is_pod() {
            self.add_pods(vec![to_raw_value(object)?], &mut owners, &mut found).await?;
        } else {
            let mut pages = self.api.pages(PODS.path(&id.namespace, ""), UNFINISHED).labelled(&label_selector(object));
            while let Some(mut page) = pages.next().await? {
                if !rolls_out {
                    retain_owned(&mut page, object);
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
}

/// Keeps the pods that belong to an object itself, or to one of the Jobs that it runs.
fn retain_owned(page: &mut Page, object: &Value) {
    let jobs = object["status"]["active"].items().iter();
    let uids = Vec::from_iter(jobs.chain([&object["metadata"]]).map(|each| each["uid"].text()));
    page.retain(|text| {
        let pod = serde_json::from_str::<PodJson<'_>>(text.get());
        pod.is_ok_and(|pod| pod.metadata.owner_references.iter().any(|owner| uids.contains(&owner.uid.as_str())))
    });
}

//! A survey of one Pod or workload.

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::pod::PodJson;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::owners::{Owners, label_selector};
use super::{Row, Survey, UNFINISHED};
use crate::manifests::workload::WorkloadKind;
use crate::well_known::PODS;

impl Survey {
    /// The rows of the pods that an object makes itself or through ReplicaSets, going by those pods alone.
    ///
    /// There is one, except that a kind that `repair` does not restart has none without pods.
    pub async fn rows_of(&self, kind: &'static WorkloadKind, object: &Value) -> Result<Vec<Row>> {
        let mut owners = Owners::new(&self.api);
        let mut found = self.no_pods(object["metadata"]["namespace"].text()).await;
        let id = WorkloadId::of(kind.name, object);
        let rolls_out = WorkloadKind::restartable(kind.name).is_some();
        if kind.is_pod() {
            self.add_pods(vec![to_raw_value(object)?], &mut owners, &mut found, true).await?;
        } else {
            let mut pages = self.api.pages(PODS.path(&id.namespace, ""), UNFINISHED).labelled(&label_selector(object));
            while let Some(mut page) = pages.next().await? {
                if !rolls_out {
                    page.retain(|pod| is_owned_by(pod, object["metadata"]["uid"].text()));
                }
                self.add_pods(page, &mut owners, &mut found, true).await?;
            }
        }
        if rolls_out {
            let pods = found.take(&id);
            return Ok(vec![self.row_with_template(id, kind, object, pods).await?]);
        }
        let mut rows = Vec::new();
        for (id, pods) in found.take_outside(None) {
            rows.extend(self.remaining_part(id, pods, None).await?.map(|part| part.row));
        }
        rows.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(rows)
    }
}

fn is_owned_by(pod: &RawValue, uid: &str) -> bool {
    let pod = serde_json::from_str::<PodJson<'_>>(pod.get());
    pod.is_ok_and(|pod| pod.metadata.owner_references.iter().any(|owner| owner.uid == uid))
}

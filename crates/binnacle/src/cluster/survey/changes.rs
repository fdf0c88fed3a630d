//! Compares a running pod with the one that its workload would make next.

use anyhow::Result;
use binnacle_plan::RolloutKind;
use binnacle_plan::migrate::{self, PodChanges};
use binnacle_plan::repair::next_pod;

use super::{Row, Survey};
use crate::cluster::parents::unless_unavailable;
use crate::cluster::rollouts;
use crate::manifests::workload::{Template, WorkloadKind};
use crate::well_known::PODS;

impl Survey {
    /// How the next pod would differ from one that runs. `None` for a row with no pod or no template.
    pub async fn changes(&self, row: &Row) -> Result<Option<PodChanges>> {
        let Row { id, sample, .. } = row;
        let (Some(kind), Some(owner)) = (WorkloadKind::named(&id.kind), &sample.owner) else { return Ok(None) };
        let workload = unless_unavailable(self.api.get(&kind.resource.path(&id.namespace, &id.name)).await)?.flatten();
        let running = self.api.get(&PODS.path(&id.namespace, &sample.name)).await?;
        let (Some(workload), Some(running)) = (workload, running) else { return Ok(None) };
        let workload = rollouts::completed(&self.api, workload).await?;
        if Template::of(kind, &id.namespace, &workload).is_none() {
            return Ok(None);
        }

        let mut plain = next_pod(&workload, Some(owner));
        // Only these pods have their names at admission.
        if RolloutKind::named(kind.name) == Some(RolloutKind::StatefulSet) {
            plain["metadata"]["name"] = sample.name.as_str().into();
        }
        let plan = self.plan_pod(&id.namespace, &serde_json::from_str(&plain.to_string())?).await?;
        let mut injected = plain.clone();
        if let Some(patch) = plan.patch {
            json_patch::patch(&mut injected, &serde_json::from_slice::<json_patch::Patch>(&patch)?)?;
        }
        Ok(Some(migrate::pod_changes(&plain, &injected, &running)))
    }
}

//! The pod that a workload would make next.

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_plan::migrate::{self, PodChanges};
use binnacle_plan::pod::Owner;
use serde_json::{Value, json};

use super::{PODS, Row, Survey};
use crate::manifests::workload::WorkloadKind;

/// As its controller would send it to the API server.
pub(super) fn next_pod(workload: &Value, owner: Option<&Owner>) -> Value {
    let template = &workload["spec"]["template"];
    let mut spec = template["spec"].clone();
    let claim = |claim: &Value| {
        let name = &claim["metadata"]["name"];
        json!({"name": name, "persistentVolumeClaim": {"claimName": name}})
    };
    let claims = workload["spec"]["volumeClaimTemplates"].items();
    let is_claimed = |volume: &&Value| claims.iter().any(|claim| claim["metadata"]["name"] == volume["name"]);
    spec["volumes"] = spec["volumes"]
        .items()
        .iter()
        .filter(|each| !is_claimed(each))
        .cloned()
        .chain(claims.iter().map(claim))
        .collect();
    let metadata = json!({
        "generateName": "binnacle-dry-run-",
        "labels": template["metadata"]["labels"],
        "annotations": template["metadata"]["annotations"],
        "ownerReferences": Vec::from_iter(owner),
    });
    json!({"metadata": metadata, "spec": spec})
}

impl Survey {
    /// How the next pod would differ from one that runs. `None` for a row with no pod or no template.
    pub async fn changes(&self, row: &Row) -> Result<Option<PodChanges>> {
        let Row { id, sample, restart, .. } = row;
        let has_template = restart.owner.is_some() && !sample.is_empty();
        let Some(kind) = WorkloadKind::called(&id.kind).filter(|kind| has_template && kind.name == id.kind) else {
            return Ok(None);
        };
        let workload = self.api.get(&kind.resource.path(&id.namespace, &id.name)).await?;
        let Some((workload, running)) = workload.zip(self.api.get(&PODS.path(&id.namespace, sample)).await?) else {
            return Ok(None);
        };
        let mut plain = next_pod(&workload, restart.owner.as_ref());
        // Only these pods have their names at admission.
        if kind.name == "StatefulSet" {
            plain["metadata"]["name"] = sample.as_str().into();
        }
        let plan = self.plan_pod(&id.namespace, &serde_json::from_str(&plain.to_string())?).await?;
        let mut injected = plain.clone();
        if let Some(patch) = plan.patch {
            json_patch::patch(&mut injected, &serde_json::from_slice::<json_patch::Patch>(&patch)?)?;
        }
        Ok(Some(migrate::pod_changes(&plain, &injected, &running)))
    }
}

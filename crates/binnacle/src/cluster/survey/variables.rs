//! Names the variables by which a stale workload's pods differ from its next one.

use std::sync::atomic::{AtomicUsize, Ordering};

use binnacle_daemon::api::Api;
use binnacle_plan::fleet;
use binnacle_plan::pod::Plan;
use serde_json::Value;

use super::row::Row;
use crate::cluster::vantage::Vantage;
use crate::manifests::workload::Template;
use crate::well_known::PODS;

/// The most pods that one survey reads again. It keeps no pod's variables, since that would take too much memory.
const MAX_PODS: usize = 500;
/// The most variables that a detail names.
const MAX_NAMES: usize = 8;

/// The comparisons of one survey.
pub struct Variables {
    api: Api,
    pods_read: AtomicUsize,
}

impl Variables {
    /// A comparer that has read no pod yet.
    pub fn new(api: &Api) -> Self {
        Self { api: api.clone(), pods_read: AtomicUsize::new(0) }
    }

    /// A sentence that names the variables that differ. `None` if none does, or if that cannot be told.
    pub async fn difference(
        &self,
        row: &Row,
        template: &Template<'_>,
        plan: &Plan,
        vantage: Option<&Vantage>,
    ) -> Option<String> {
        if self.pods_read.fetch_add(1, Ordering::Relaxed) >= MAX_PODS {
            return None;
        }
        let names = if plan.patch.is_some() {
            let running = self.api.get(&PODS.path(&row.id.namespace, &row.sample.name)).await.ok()??;
            changed_variables(&running, template.pod.clone(), plan)?
        } else {
            // The operator keeps the patch to itself, so only it can compare.
            let pod = template.pod_text();
            vantage?.changed_variables(&template.subject(&serde_json::from_str(&pod).ok()?), &row.sample.name).await?
        };
        (!names.is_empty()).then(|| format!("these variables differ: {}", names.join(", ")))
    }
}

/// The first few variables by which a running pod differs from a template with its plan's patch. `None` without one.
pub fn changed_variables(running: &Value, mut template: Value, plan: &Plan) -> Option<Vec<String>> {
    // Only the spec is compared, and a template may lack the metadata that the rest of the patch edits.
    let json_patch::Patch(mut edits) = serde_json::from_slice(plan.patch.as_ref()?).ok()?;
    edits.retain(|edit| edit.path().as_str().starts_with("/spec/"));
    json_patch::patch(&mut template, &edits).ok()?;

    let mut names = Vec::from_iter(fleet::changed_variables(running, &template).into_iter().map(String::from));
    if names.len() > MAX_NAMES {
        names.truncate(MAX_NAMES);
        names.push("and more".into());
    }
    Some(names)
}

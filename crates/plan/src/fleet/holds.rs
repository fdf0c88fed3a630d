//! Which holds concern a workload, beyond those that the plan for its template has found.

use std::collections::BTreeSet;
use std::sync::Arc;

use binnacle_api::{Outcome, Reason, hold};

use super::evidence::{Evidence, Record};
use super::id::WorkloadId;
use crate::pod::{self, Decision, Plan, WorkloadName, hold_covers};
use crate::rollback::Hold;

/// Withholds in a plan what admission withheld from a workload's pods, and would withhold from the next one.
///
/// A plan misses a hold in two cases. The user may not read holds, and `holds` is then `None`. Or a webhook rewrites
/// images before binnacle sees them, so that the hold is for other images than the template's.
pub fn obey_recorded_holds(plan: &mut Plan, id: &WorkloadId, pods: &[Arc<Evidence>], holds: Option<&[Hold]>) {
    for decision in plan.decisions.iter_mut().filter(|decision| decision.outcome == Outcome::Injected) {
        let records = pods.iter().filter_map(|pod| pod.withheld(decision.injection));
        let records = Vec::from_iter(records.filter(|record| record.is_of(decision)));
        if records.is_empty() {
            continue;
        }
        let Some(holds) = holds else {
            withhold(decision, "it was withheld from the pods, and holds cannot be read to see if it still is".into());
            continue;
        };
        if let Some(hold) = holds.iter().find(|hold| records.iter().any(|record| covers(hold, decision, record, id))) {
            withhold(decision, format!("{}; see {} {}", hold.summary(), hold::KIND, hold.name));
            decision.remedy = Some(hold.spec.remedy().into());
            decision.hold = Some(Arc::new(pod::Hold { name: hold.name.clone(), spec: hold.spec.clone() }));
        }
    }
}

/// The names of the holds that withhold something in a plan, and of the workload's own, in force or not.
pub fn hold_names(plan: &Plan, id: &WorkloadId, holds: &[Hold]) -> BTreeSet<String> {
    let is_own = |hold: &&Hold| {
        let workload = hold.spec.workload.as_ref();
        workload.is_some_and(|held| held.name == id.name && held.namespace == id.namespace && held.kind == id.kind)
    };
    let obeyed = plan.decisions.iter().filter_map(|decision| decision.hold.as_ref()).map(|hold| &hold.name);
    obeyed.chain(holds.iter().filter(is_own).map(|hold| &hold.name)).cloned().collect()
}

/// Whether a hold would cover a decision for a pod that has the images of a record.
fn covers(hold: &Hold, decision: &Decision, record: &Record, id: &WorkloadId) -> bool {
    let workload = WorkloadName { namespace: &id.namespace, kind: &id.kind, name: &id.name };
    let is_for_images =
        hold.spec.workload.as_ref().is_some_and(|held| record.application.as_ref() == Some(&held.application));
    is_for_images
        && hold.spec.is_in_force()
        && hold_covers(&hold.spec, &Decision { application: record.application.clone(), ..decision.clone() }, workload)
}

fn withhold(decision: &mut Decision, message: String) {
    let Decision { outcome, reason, message, remedy, .. } =
        Decision::new(decision.injection, decision.requested_by.clone(), Reason::Withheld, message);
    *decision = Decision { outcome, reason, message, remedy, ..decision.clone() };
}

//! The record of a restart, which stays on its workload until that is up again.
//!
//! Its main parts are labels, so that marked workloads can be listed, and because `kubectl rollout undo` replaces a
//! Deployment's annotations.

use std::time::Duration;

use binnacle_api::json::Lenient;
use binnacle_api::{Injection, keys};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::argo;
use super::change::Change;
use crate::pod::Plan;

/// With an injection's name after it, the label whose value is the digest that the workload is the trial of.
const TRIAL_PREFIX: &str = "trial.binnacle.dev/";
/// The annotation that holds the [`Terms`], as JSON. Its name ends in the version of that format.
const TERMS: &str = "binnacle.dev/repair-terms.v1";
/// The value of the label [`keys::REPAIRING`] in a mark that has no intent.
const NO_INTENT: &str = "waiting";

/// A workload's mark.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    /// What the restart is meant to bring about. `None` before the restart, and once the plan has become another.
    pub(super) intent: Option<String>,
    /// The changes that no other workload may try meanwhile.
    pub(super) trial: Vec<Change>,
}

/// What someone else needs to know to watch a restart as its author would.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Terms {
    pub changes: Vec<Change>,
    #[serde(flatten)]
    pub limits: Limits,
    /// Why the workload needed the restart.
    pub reason: String,
}

/// The times that a restart is judged by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// How long the rollout may take.
    pub timeout: Duration,
    /// How long the new pods must then stay up.
    pub soak: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(600), soak: Duration::from_secs(60) }
    }
}

impl Mark {
    /// Reads a workload's mark, if it has one. The annotation alone is a mark too.
    pub fn of(workload: &Value) -> Option<Self> {
        let (labels, annotations) = (&workload["metadata"]["labels"], &workload["metadata"]["annotations"]);
        let intent = labels[keys::REPAIRING].as_str().or(annotations[keys::REPAIRING].as_str())?;
        let on_trial = |injection| Some(Change { injection, digest: labels[trial_key(injection)].as_str()?.into() });
        Some(Self {
            intent: (intent != NO_INTENT).then(|| intent.into()),
            trial: Injection::all().filter_map(on_trial).collect(),
        })
    }

    /// The same mark, of a workload that is no trial.
    pub(super) fn without_trial(self) -> Self {
        Self { trial: Vec::new(), ..self }
    }

    /// The merge patch that gives a workload this mark. Like all here, it conflicts if the workload has changed.
    ///
    /// It writes only labels. An annotation would make a Deployment's controller write too, and the next patch conflict.
    pub(super) fn patch(&self, workload: &Value) -> Value {
        let mut labels = no_labels();
        labels.insert(keys::REPAIRING.into(), self.intent.as_deref().unwrap_or(NO_INTENT).into());
        labels.extend(self.trial.iter().map(|change| (trial_key(change.injection), change.digest.as_str().into())));
        json!({"metadata": {"resourceVersion": workload["metadata"]["resourceVersion"], "labels": labels}})
    }

    /// The merge patch that restarts a workload and gives it this mark.
    pub(super) fn restart_patch(&self, workload: &Value, terms: &Terms, timestamp: &str) -> Value {
        let mut patch = self.patch(workload);
        patch["metadata"]["annotations"] = json!({keys::REPAIRING: self.intent, TERMS: json!(terms).to_string()});
        patch["spec"] = if argo::is_rollout(workload) {
            json!({"restartAt": timestamp})
        } else {
            json!({"template": {"metadata": {"annotations": {keys::RESTARTED_AT: timestamp}}}})
        };
        patch
    }

    /// The merge patch that takes any mark off a workload.
    pub(super) fn removal_patch(workload: &Value) -> Value {
        json!({"metadata": {
            "resourceVersion": workload["metadata"]["resourceVersion"],
            "labels": no_labels(),
            "annotations": {keys::REPAIRING: null, TERMS: null},
        }})
    }
}

impl Terms {
    /// Reads the terms of a workload's restart. If it has none, all that the plan gives counts as changed.
    pub fn of(workload: &Value, plan: &Plan) -> Self {
        serde_json::from_str(workload["metadata"]["annotations"][TERMS].text()).unwrap_or_else(|_| Self {
            changes: Change::all_in(plan),
            limits: Limits::default(),
            reason: "its pods were outdated".into(),
        })
    }
}

fn trial_key(injection: Injection) -> String {
    format!("{TRIAL_PREFIX}{injection}")
}

/// Each label that a mark can have, as a merge patch removes it.
fn no_labels() -> Map<String, Value> {
    Injection::all().map(trial_key).chain([keys::REPAIRING.into()]).map(|key| (key, Value::Null)).collect()
}

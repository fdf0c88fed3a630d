//! A plan as it travels in a review. It has no place for the patch, which holds the variables' values.

use std::sync::Arc;

use binnacle_api::hold;
use serde::{Deserialize, Serialize};

use crate::pod::{Decision, Digest, Hold, InjectedContainer, Note, Plan};

/// All of a [`Plan`] but its patch, and the owner, which only admission needs. Only an [`Audience`](super::Audience) makes one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SharedPlan {
    decisions: Vec<SharedDecision>,
    previews: Vec<SharedDecision>,
    added_containers: Vec<InjectedContainer>,
    notes: Vec<Note>,
    containers: Vec<String>,
}

/// A decision as `explain` prints it, with the fields that it leaves out and a survey needs.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SharedDecision {
    printed: Decision,
    digest: Option<SharedDigest>,
    application: Option<String>,
    preload_image: Option<String>,
    hold: Option<SharedHold>,
}

#[derive(Serialize, Deserialize)]
struct SharedDigest {
    text: String,
    equivalents: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct SharedHold {
    name: String,
    spec: hold::Spec,
}

impl SharedPlan {
    pub(super) fn of(plan: Plan) -> Self {
        let Plan { decisions, previews, added_containers, notes, containers, owner: _, patch: _ } = plan;
        let [decisions, previews] = [decisions, previews].map(|all| all.into_iter().map(SharedDecision::of).collect());
        Self { decisions, previews, added_containers, notes, containers }
    }

    /// The plan, with no patch.
    pub fn into_plan(self) -> Plan {
        let Self { decisions, previews, added_containers, notes, containers } = self;
        let [decisions, previews] =
            [decisions, previews].map(|all| all.into_iter().map(SharedDecision::into_decision).collect());
        Plan { decisions, previews, added_containers, notes, containers, owner: None, patch: None }
    }
}

impl SharedDecision {
    fn of(mut decision: Decision) -> Self {
        let digest = |digest: Digest| SharedDigest { equivalents: digest.equivalents().into(), text: digest.text };
        Self {
            digest: decision.digest.take().map(digest),
            application: decision.application.take(),
            preload_image: decision.preload_image.take(),
            hold: decision.hold.take().map(|hold| SharedHold { name: hold.name.clone(), spec: hold.spec.clone() }),
            printed: decision,
        }
    }

    fn into_decision(self) -> Decision {
        let Self { mut printed, digest, application, preload_image, hold } = self;
        // A static string cannot be read from JSON.
        printed.requested_by.annotation = printed.injection.key();
        Decision {
            digest: digest.map(|SharedDigest { text, equivalents }| Digest::known(text, equivalents)),
            application,
            preload_image,
            hold: hold.map(|SharedHold { name, spec }| Arc::new(Hold { name, spec })),
            ..printed
        }
    }
}

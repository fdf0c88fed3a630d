//! Who a review is answered for, and what is kept from them.

use std::sync::Arc;

use binnacle_api::{Reason, Scope, hold, is_dns_label, text};
use serde_json::Value;

use super::shared_plan::SharedPlan;
use crate::pod::{self, Decision, Plan};
use crate::{Settings, rollback};

/// Those who may read an answer.
#[derive(Clone, Copy, Debug)]
pub enum Audience<'a> {
    /// Whoever may create reviews in this namespace.
    Namespace(&'a str),
    /// Whoever may create reviews in every namespace.
    Cluster,
}

/// The settings that hold no credential and name no workload or resource. All others have their defaults.
///
/// It lists what is kept, so that a new setting is private until it is added here.
fn harmless_settings(settings: &Settings) -> Settings {
    Settings {
        scope: settings.scope.clone(),
        kube_version: settings.kube_version,
        enabled: settings.enabled.clone(),
        multi_instrumentation: settings.multi_instrumentation,
        agent_images: settings.agent_images.clone(),
        preload_image: settings.preload_image.clone(),
        preload_architectures: settings.preload_architectures.clone(),
        rollback: settings.rollback,
        inventory: settings.inventory,
        collector_image: settings.collector_image.clone(),
        ..Settings::default()
    }
}

impl Audience<'_> {
    /// Whether it may ask about the pods of a namespace.
    pub fn may_ask_about(self, namespace: &str) -> bool {
        match self {
            Self::Namespace(own) => namespace == own,
            // An empty name would stand for all namespaces in a lookup.
            Self::Cluster => is_dns_label(namespace),
        }
    }

    /// The settings that it is told. To a team, the scope has only its own namespace.
    pub fn settings(self, settings: &Settings) -> Settings {
        let mut told = harmless_settings(settings);
        if let Self::Namespace(own) = self {
            told.scope = Scope::new(own, settings.scope.operator_namespace()).unwrap_or_default();
        }
        told
    }

    /// The holds that it is told, as objects. A team learns of a hold for all only from a plan that obeys it.
    pub fn holds(self, holds: &[rollback::Hold]) -> Vec<Value> {
        let is_told = |hold: &&rollback::Hold| match self {
            Self::Namespace(own) => hold.spec.workload.as_ref().is_some_and(|workload| workload.namespace == own),
            Self::Cluster => true,
        };
        let object = |hold: &rollback::Hold| {
            let mut object = hold.object();
            object["metadata"]["creationTimestamp"] = hold.created.to_string().into();
            object
        };
        holds.iter().filter(is_told).map(object).collect()
    }

    /// What it is told of a plan that an operator with this scope has made.
    pub fn plan(self, mut plan: Plan, scope: &Scope) -> SharedPlan {
        if let Self::Namespace(own) = self {
            for decision in plan.decisions.iter_mut().chain(&mut plan.previews) {
                hide_other_workloads(decision, own);
                if decision.reason == Reason::ReferenceOutOfScope {
                    decision.message = decision.message.replace(&format!(" ({scope})"), "");
                }
            }
        }
        SharedPlan::of(plan)
    }
}

/// Takes other namespaces out of a decision that obeys a hold for all, which tells where and how the injection failed.
fn hide_other_workloads(decision: &mut Decision, own: &str) {
    let Some(held) = decision.hold.take_if(|held| held.spec.workload.is_none()) else { return };
    let is_own = |entry: &&String| entry.split([' ', '/']).nth(1) == Some(own);
    let spec = hold::Spec {
        // A hold goes by the digest, so it may have been made for an equal resource of another team.
        resource: decision.resource.clone().unwrap_or_default(),
        exempt: held.spec.exempt.iter().filter(is_own).cloned().collect(),
        message: "it failed in several workloads".into(),
        ..held.spec.clone()
    };
    let (cause, image) = (spec.cause.name(), text::escape(&spec.image));
    decision.message = format!("other workloads failed ({cause}) with image {image}; see {} {}", hold::KIND, held.name);
    decision.hold = Some(Arc::new(pod::Hold { name: held.name.clone(), spec }));
}

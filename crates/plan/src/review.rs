//! What a command asks the operator in an InstrumentationReview, and what its user may be told.
//!
//! A plan needs policies, holds, nodes, settings and other namespaces' resources, which a team may not read. The operator
//! plans in its place. An [`Audience`] takes out of each answer the patch, all credentials and other teams' names.

mod audience;
mod shared_plan;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::audience::Audience;
pub use self::shared_plan::SharedPlan;
use crate::Settings;
use crate::pod::{Subject, Workload};

/// The version of the format of questions and answers.
pub const VERSION: u32 = 1;
/// The most pods that one review asks about.
pub const MAX_PODS: usize = 16;

/// The `spec` of a review.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    /// The [`VERSION`] that the command speaks.
    pub version: u32,
    /// Whether it is about every namespace, and not only the review's own. That takes the right to review all.
    #[serde(default)]
    pub all_namespaces: bool,
    /// The pods to plan. With none, the question is for the [`Context`].
    #[serde(default)]
    pub pods: Vec<PodQuestion>,
}

/// A [`Subject`] to plan for.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PodQuestion {
    /// The name of its namespace.
    pub namespace: String,
    /// The pod or template as JSON text, which the API server passes on without reading it.
    pub pod: String,
    /// The workload that holds it, if it is a template.
    pub template_of: Option<Workload>,
    /// The name of a running pod of the namespace, to compare variables with. The user must have the right to get it.
    ///
    /// The operator reads that pod itself. Given values to compare with, it would confirm guesses at secret ones.
    pub compare_with: Option<String>,
}

impl PodQuestion {
    /// The question for a subject's plan.
    pub fn of(subject: &Subject<'_>) -> serde_json::Result<Self> {
        Ok(Self {
            namespace: subject.namespace.into(),
            pod: serde_json::to_string(subject.pod)?,
            template_of: subject.template_of.clone(),
            compare_with: None,
        })
    }
}

/// The `status` of a review.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    /// The review's namespace is outside the scope of each operator that saw it.
    OutOfScope {},
    /// The answer to a question with no pods.
    Context(Box<Context>),
    /// An answer for each pod, in the order of the question.
    Pods(Vec<PodAnswer>),
}

/// What a command needs once, before it asks for plans.
#[derive(Serialize, Deserialize)]
pub struct Context {
    /// The harmless part of the operator's settings.
    pub settings: Settings,
    /// The InstrumentationHolds that the user may see.
    pub holds: Vec<Value>,
}

/// The answer to a [`PodQuestion`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PodAnswer {
    /// What a new pod would get.
    pub plan: SharedPlan,
    /// The names of the variables by which it would differ from the pod to compare with.
    pub changed_variables: Vec<String>,
}

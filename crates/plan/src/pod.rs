//! The injector: from a pod to one JSON patch, with a decision for everything that the pod asked for.
//!
//! A pod goes one way. Each step imports only the steps before it:
//!
//! | Step | Question | Result |
//! |---|---|---|
//! | `select` | What do annotations and policies ask for? | `Request` |
//! | `gather` | For which containers, with which resources, within which limits? | `ContainerRequest`, `AgentRequest`, `Context` |
//! | `change` | What must be added to the pod? | A changed copy of the `Draft` |
//! | `check` | Would the API server admit that copy, and would the kubelet start it? | The copy is kept or dropped |
//!
//! The rules that pick containers, and the agent that fits a finding of the inventory, are in `select`, and `gather`
//! calls them. Not every fact is gathered ahead: `select` asks `Facts` for a pod's owners, and `change` for the
//! ConfigMaps and claims that an injection refers to.
//!
//! `planner` runs the steps for a pod, and `injector` runs the last two once for each injection, so an injection is
//! made whole or not at all. It takes an injection out again if `withholding` finds a hold for it. `patch` then writes
//! the difference between the pod and the draft.
//!
//! Three modules lie below the steps, and import none of them:
//!
//! - `model` has the types that the steps share: the pod, requests, the draft and the report.
//! - [`facts`] has the questions that the injector asks of a cluster, and the objects that answer them.
//! - `validity` has Kubernetes' own rules for one container, variable or volume.

mod change;
mod check;
pub mod facts;
mod gather;
mod injector;
mod model;
mod patch;
mod planner;
mod select;
#[cfg(test)]
pub(crate) mod tests;
mod validity;
mod withholding;

pub(crate) use self::gather::is_loaded_by_library;
pub(crate) use self::model::instrumentation::{is_claim_template_set, section};
pub(crate) use self::model::names as container_names;
pub(crate) use self::model::sighting::is_launcher;
pub use self::model::{
    AgentImage, Basis, Decision, Digest, ENABLE_INVENTORY, Hold, InjectedContainer, InjectionSigns, Note, Origin,
    Owner, Plan, PodJson, Recorded, Refusal, RequestedBy, Sighting, Status, Subject, UnreadablePod, Workload,
};
pub use self::planner::plan;
pub use self::select::fit;
pub use self::validity::{check_instrumentation, check_sidecar};
pub use self::withholding::{WorkloadName, hold_covers};

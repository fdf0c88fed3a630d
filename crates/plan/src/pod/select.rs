//! Step 1: what annotations and policies ask for, and for which containers.

mod annotations;
mod containers;
mod exemptions;
mod fit;
mod policies;
mod roles;

use binnacle_api::Injection;

pub use self::annotations::{annotation, annotation_mistakes, is_opted_out};
pub use self::containers::{ContainerLists, Targets, auto_candidates, containers_for_policies, unnamed_containers};
pub use self::exemptions::{exemption, removes_sidecar};
pub use self::fit::{agent_for, fit, may_run};
pub use self::policies::{Policy, matching_policies};
pub use self::roles::PolicyRoles;
use super::facts::Namespace;
use super::model::{Metadata, Request};

/// The requests for a pod, in the order of injection. Policies ask only for what no annotation speaks of.
pub fn requests<'a>(pod: &'a Metadata<'a>, namespace: &'a Namespace, policies: PolicyRoles<'a>) -> Vec<Request<'a>> {
    let mut requests: Vec<Request<'a>> =
        Injection::all().filter_map(|injection| annotations::request(injection, pod, namespace)).collect();

    // An annotation that asks for any agent keeps policies from adding others beside it.
    let has_agents = requests.iter().any(|request| request.injection != Injection::Sidecar && !request.opts_out());
    let agents = if has_agents { None } else { policies.agents() };
    let sidecar_request = policies.sidecar().map(Policy::sidecar_request);
    for request in sidecar_request.into_iter().chain(agents.into_iter().flat_map(Policy::agent_requests)) {
        if requests.iter().all(|earlier| earlier.injection != request.injection) {
            requests.push(request);
        }
    }
    requests.sort_by_key(|request| request.injection);
    requests
}

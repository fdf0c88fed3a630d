//! Which of the policies that select a pod decide for it. One decides its agents, and one its sidecar.

use super::policies::Policy;

/// The policies that decide a pod's injections.
#[derive(Clone, Copy, Default)]
pub struct PolicyRoles<'p> {
    sidecar: Option<Policy<'p>>,
    agents: Option<Policy<'p>>,
    /// The strongest whose `containers` the pod lacks.
    unmatched: Option<Policy<'p>>,
}

impl<'p> PolicyRoles<'p> {
    /// Gives a policy each role that no stronger one has. `has_container` tells which containers the pod has.
    pub fn offer(&mut self, policy: Policy<'p>, has_container: impl Fn(&str) -> bool) {
        let spec = policy.spec;
        if !spec.sidecar.is_empty() {
            keep_stronger(&mut self.sidecar, policy);
        }
        if spec.languages.is_empty() {
            return;
        }
        if spec.containers.is_empty() || spec.containers.iter().any(|name| has_container(name)) {
            keep_stronger(&mut self.agents, policy);
        } else {
            keep_stronger(&mut self.unmatched, policy);
        }
    }

    /// The policy that decides the sidecar.
    pub fn sidecar(&self) -> Option<Policy<'p>> {
        self.sidecar
    }

    /// The policy that decides the agents.
    ///
    /// One whose containers the pod lacks decides only if no other does, so that the pod learns why it has no agent.
    pub fn agents(&self) -> Option<Policy<'p>> {
        self.agents.or(self.unmatched)
    }

    /// Whether this policy has any role.
    pub fn include(&self, policy: Policy<'_>) -> bool {
        [self.sidecar(), self.agents()].into_iter().flatten().any(|each| each.name == policy.name)
    }
}

fn keep_stronger<'p>(role: &mut Option<Policy<'p>>, policy: Policy<'p>) {
    if role.is_none_or(|holder| policy.rank() < holder.rank()) {
        *role = Some(policy);
    }
}

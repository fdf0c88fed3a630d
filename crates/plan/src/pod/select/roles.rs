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

#[cfg(test)]
mod tests {
    use crate::pod::facts::Kind;
    use crate::pod::tests::{TestCluster, app_pod};

    fn cluster(first: &str, second: &str) -> TestCluster {
        TestCluster::with_instrumentation("")
            .with(Kind::Policy, "a", &format!("spec: {{languages: [java], {first}}}"))
            .with(Kind::Policy, "b", &format!("spec: {{languages: [python], {second}}}"))
    }

    #[test]
    fn the_strongest_policy_that_fits_asks_for_what_no_annotation_speaks_of() {
        for (annotations, first, second, expected) in [
            ("", "", "", "java/app Injected"),
            ("", "", "priority: 1", "python/app Injected"),
            ("", "containers: [other]", "", "python/app Injected"),
            ("", "containers: [other]", "containers: [another]", "java NotApplicable"),
            ("container-names: app", "containers: [other]", "", "java/app Injected"),
            ("", "", "sidecar: main", "sidecar CollectorNotFound, java/app Injected"),
            ("inject-nodejs: 'true'", "", "", "nodejs/app Injected"),
            ("inject-nodejs: 'false'", "", "", "java/app Injected, nodejs OptedOut"),
            ("inject-java: 'false'", "", "", "java OptedOut"),
        ] {
            let admitted = cluster(first, second).admit(app_pod(annotations, ""));
            assert_eq!(admitted.summary(), expected, "{annotations} | {first} | {second}");
        }
    }

    #[test]
    fn a_preview_changes_nothing_and_reports_only_if_it_would_win() {
        for (second, previews) in [("preview: true", 0), ("preview: true, priority: 1", 1)] {
            let admitted = cluster("", second).admit(app_pod("", ""));
            assert_eq!(admitted.summary(), "java/app Injected");
            assert_eq!(admitted.plan.previews.len(), previews);
        }
    }
}

//! The policies that select a pod, and the requests that each makes.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::sync::Arc;

use binnacle_api::policy::{Selector, Spec, Workload};
use binnacle_api::{Injection, keys};

use crate::pod::facts::{Facts, Namespace, Referable, Selectable};
use crate::pod::model::{Choice, Origin, Owner, Refusal, Request, RequestedBy, Subject};
use crate::{Settings, names};

/// A well-formed InstrumentationPolicy.
#[derive(Clone, Copy)]
pub struct Policy<'p> {
    /// Its name.
    pub name: &'p str,
    /// Its spec.
    pub spec: &'p Spec,
}

impl<'p> Policy<'p> {
    /// A key that sorts the strongest policy first: by priority, and then by name.
    pub fn rank(self) -> impl Ord {
        (Reverse(self.spec.priority), self.name)
    }

    /// Its request for a sidecar.
    pub fn sidecar_request(self) -> Request<'p> {
        self.request(Injection::Sidecar, &self.spec.sidecar, &[])
    }

    /// Its request for each language, or for `auto`.
    pub fn agent_requests(self) -> impl Iterator<Item = Request<'p>> {
        let Spec { languages, instrumentation, containers, .. } = self.spec;
        languages.iter().map(move |language| self.request(language.injection(), instrumentation, containers))
    }

    fn request(self, injection: Injection, resource: &'p str, containers: &'p [String]) -> Request<'p> {
        let (choice, shown) =
            if resource.is_empty() { (Choice::Unnamed, "true") } else { (Choice::parse(resource), resource) };
        let by = RequestedBy {
            on: Origin::Policy,
            annotation: injection.key(),
            value: shown.into(),
            policy: Some(self.name.into()),
            auto: injection == Injection::Auto,
        };
        Request { injection, choice, containers, shares_container: true, is_trusted: true, by }
    }
}

/// Those of `all` policies that select the pod, strongest first.
///
/// It refuses if that depends on an owner which could not be read, so that an exclusion does not fail open.
pub fn matching_policies<'p>(
    all: &'p [Arc<Referable<Spec>>],
    subject: &Subject<'_>,
    namespace: &Namespace,
    settings: &Settings,
    facts: Facts<'_>,
) -> Result<Vec<Policy<'p>>, Refusal> {
    if all.is_empty() || subject.pod.metadata.labels.get(keys::MANAGED_BY) == Some(keys::OPERAND_MANAGER) {
        return Ok(Vec::new());
    }
    let is_in_system_namespace = ["kube-", "openshift-"].iter().any(|prefix| subject.namespace.starts_with(prefix))
        || subject.namespace == settings.scope.operator_namespace();
    let candidate = Candidate { subject, namespace, is_in_system_namespace, facts, owners: OnceCell::new() };

    let well_formed =
        all.iter().filter_map(|each| Some(Policy { name: &each.name, spec: each.content.as_ref().ok()? }));
    let mut matching = Vec::new();
    for policy in well_formed {
        match candidate.is_selected_by(policy.spec) {
            Ok(true) => matching.push(policy),
            // A policy in preview changes nothing, so it must not keep the others from the pod.
            Err(refusal) if !policy.spec.preview => return Err(refusal.clone()),
            Ok(false) | Err(_) => {}
        }
    }
    matching.sort_by_key(|policy| policy.rank());
    Ok(matching)
}

/// A pod as selectors see it.
struct Candidate<'a> {
    subject: &'a Subject<'a>,
    namespace: &'a Namespace,
    is_in_system_namespace: bool,
    facts: Facts<'a>,
    /// The owners are looked up only if a selector names workloads.
    owners: OnceCell<Selectable>,
}

impl Candidate<'_> {
    fn is_selected_by(&self, spec: &Spec) -> Result<bool, &Refusal> {
        if self.is_in_system_namespace && !self.is_in_named_namespace(&spec.selector) {
            return Ok(false);
        }
        let mut verdict = self.matches(&spec.selector);
        if matches!(verdict, Ok(false)) {
            return verdict;
        }
        for exclusion in &spec.exclude {
            match self.matches(exclusion) {
                Ok(true) => return Ok(false),
                Ok(false) => {}
                unknown @ Err(_) => verdict = unknown,
            }
        }
        verdict
    }

    fn matches(&self, selector: &Selector) -> Result<bool, &Refusal> {
        let matches_but_for_owners = (selector.namespaces.is_empty() || self.is_in_named_namespace(selector))
            && selector.namespace_selector.matches(|key| self.namespace_label(key))
            && selector.pod_selector.matches(|key| self.pod_label(key));
        if !matches_but_for_owners || selector.workloads.is_empty() {
            return Ok(matches_but_for_owners);
        }
        let Selectable { owners, failure } = self.owners.get_or_init(|| Selectable::of(self.subject, self.facts));
        if selector.workloads.iter().any(|workload| owners.iter().any(|owner| names_owner(workload, owner))) {
            return Ok(true);
        }
        failure.as_ref().map_or(Ok(false), Err)
    }

    fn is_in_named_namespace(&self, selector: &Selector) -> bool {
        selector.namespaces.iter().any(|name| name == self.subject.namespace)
    }

    fn namespace_label(&self, key: &str) -> Option<&str> {
        // The API server gives every namespace this label, and files seldom do.
        if key == "kubernetes.io/metadata.name" {
            return Some(self.subject.namespace);
        }
        self.namespace.labels.get(key).map(String::as_str)
    }

    /// A label of the pod. To a selector, one with an empty value exists.
    fn pod_label(&self, key: &str) -> Option<&str> {
        self.subject.pod.metadata.labels.iter().find(|(each, _)| *each == key).map(|(_, value)| value)
    }
}

/// Whether a selector's pattern fits an owner. The kind may be followed by its group.
fn names_owner(workload: &Workload, owner: &Owner) -> bool {
    let (kind, group) = workload.kind.split_once('.').unwrap_or((&workload.kind, owner.group()));
    (workload.kind.is_empty() || (kind.eq_ignore_ascii_case(&owner.kind) && group == owner.group()))
        && (workload.name.is_empty() || names::matches(&workload.name, &owner.name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::pod::facts::Kind;
    use crate::pod::tests::{TestCluster, app_pod};

    #[test]
    fn a_policy_selects_a_pod_that_matches_every_field_and_no_exclusion() {
        for (fields, is_selected) in [
            ("selector: {}", true),
            ("selector: {namespaces: [other]}", false),
            ("selector: {namespaceSelector: {matchLabels: {team: a, kubernetes.io/metadata.name: shop}}}", true),
            ("selector: {podSelector: {matchExpressions: [{key: empty, operator: Exists}]}}", true),
            ("selector: {namespaces: [shop], podSelector: {matchLabels: {app: other}}}", false),
            ("selector: {workloads: [{kind: deployment, name: 'we*'}]}", true),
            ("selector: {workloads: [{kind: ReplicaSet}]}", false),
            ("selector: {}, exclude: [{workloads: [{name: web}]}]", false),
        ] {
            let cluster = TestCluster::new().with_namespace("", "team: a");
            let cluster = cluster.with(Kind::Policy, "all", &format!("spec: {{languages: [java], {fields}}}"));
            let mut pod = app_pod("", "");
            pod["metadata"]["labels"] = json!({"empty": "", "pod-template-hash": "abc"});
            pod["metadata"]["ownerReferences"] = json!([{"kind": "ReplicaSet", "name": "web-abc"}]);
            assert_eq!(!cluster.admit(pod).plan.decisions.is_empty(), is_selected, "{fields}");
        }
    }

    #[test]
    fn an_exclusion_does_not_fail_open_when_an_owner_cannot_be_read() {
        for (exclusion, decisions, is_noted) in [
            ("{workloads: [{kind: Database}]}", 0, true),
            ("{workloads: [{name: web}]}", 0, false),
            ("{workloads: [{kind: Database}], namespaces: [other]}", 1, false),
        ] {
            let spec = format!("spec: {{languages: [java], selector: {{}}, exclude: [{exclusion}]}}");
            let mut cluster = TestCluster::with_instrumentation("").with(Kind::Policy, "all", &spec);
            cluster.unreadable = Some(Kind::StatefulSet);
            let mut pod = app_pod("", "");
            pod["metadata"]["ownerReferences"] =
                json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web"}]);
            let plan = cluster.admit(pod).plan;
            let has_note = plan.notes.iter().any(|note| note.code == binnacle_api::NoteCode::PoliciesNotRead);
            assert_eq!((plan.decisions.len(), has_note), (decisions, is_noted), "{exclusion}");
        }
    }

    #[test]
    fn a_policy_s_request_has_its_resource_and_containers() {
        let spec = json!({"languages": ["java"], "instrumentation": "ops/main", "containers": ["a", "b"]});
        let spec = binnacle_api::json::read(&spec).unwrap();
        let request = Policy { name: "all", spec: &spec }.agent_requests().next().unwrap();
        assert_eq!(request.choice, Choice::parse("ops/main"));
        assert_eq!(request.containers, ["a", "b"]);
        let annotation = "instrumentation.opentelemetry.io/inject-java";
        assert_eq!(
            json!(request.by),
            json!({"on": "policy", "annotation": annotation, "value": "ops/main", "policy": "all"})
        );
    }
}

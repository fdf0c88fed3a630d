//! Policies ask for what no annotation speaks of. One decides a pod's agents, and one its sidecar.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::sync::Arc;

use binnacle_api::policy::{Selector, Spec};
use binnacle_api::{Injection, NoteCode, keys};

use super::facts::{Facts, Kind, Namespace, Object, Query, Referable};
use super::report::{Note, RequestedBy};
use super::select::Request;
use super::{Owner, Subject, attributes};
use crate::Settings;

pub type Policy = Arc<Referable<Spec>>;

/// The policies that select the pod, strongest first.
pub fn selecting(
    subject: &Subject<'_>,
    namespace: &Namespace,
    settings: &Settings,
    facts: Facts<'_>,
) -> Result<Vec<Policy>, Note> {
    let metadata = &subject.pod.metadata;
    let all = facts
        .ask(Query::List(Kind::Policy, ""))
        .map_err(|refusal| Note::new(NoteCode::PoliciesNotRead, refusal.message))?;
    if all.is_empty() || metadata.labels.get(keys::MANAGED_BY) == Some(keys::OPERAND_MANAGER) {
        return Ok(Vec::new());
    }
    let owners = LazyCell::new(|| {
        let mut owners = attributes::owners(metadata, subject.template_of.as_ref(), facts, &mut Vec::new());
        // A template has no ReplicaSet or Job yet, and must be selected exactly when its pods are.
        if owners.iter().any(|owner| matches!(owner.kind.as_str(), "Deployment" | "CronJob")) {
            owners.retain(|owner| !matches!(owner.kind.as_str(), "ReplicaSet" | "Job"));
        }
        let name = if metadata.generate_name.is_empty() { &metadata.name } else { &metadata.generate_name };
        let itself = || Owner { kind: "Pod".into(), name: name.to_string(), ..Owner::default() };
        if owners.is_empty() { vec![itself()] } else { owners }
    });
    let is_named = |selector: &Selector| selector.namespaces.iter().any(|name| name == subject.namespace);
    let matches = |selector: &Selector| {
        let is_owner = |kind: &str, name: &str| {
            owners.iter().any(|owner| {
                (kind.is_empty() || kind.eq_ignore_ascii_case(&owner.kind))
                    && (name.is_empty() || crate::names::matches(name, &owner.name))
            })
        };
        // The API server gives every namespace this label, and files seldom do.
        let of_namespace = |key: &str| match key {
            "kubernetes.io/metadata.name" => Some(subject.namespace),
            _ => namespace.labels.get(key).map(String::as_str),
        };
        (selector.namespaces.is_empty() || is_named(selector))
            && selector.namespace_selector.matches(of_namespace)
            && selector.pod_selector.matches(|key| metadata.labels.iter().find(|pair| pair.0 == key).map(|pair| pair.1))
            && (selector.workloads.is_empty() || selector.workloads.iter().any(|each| is_owner(&each.kind, &each.name)))
    };
    let is_system = ["kube-", "openshift-"].iter().any(|prefix| subject.namespace.starts_with(prefix))
        || subject.namespace == settings.scope.operator_namespace();
    let selects = |spec: &Spec| {
        (!is_system || is_named(&spec.selector)) && matches(&spec.selector) && !spec.exclude.iter().any(matches)
    };
    let policies =
        all.into_iter().filter_map(|object| if let Object::Policy(policy) = object { Some(policy) } else { None });
    let mut found: Vec<Policy> = policies.filter(|policy| policy.content.as_ref().is_ok_and(selects)).collect();
    found.sort_by(|a, b| rank(a).cmp(&rank(b)));
    Ok(found)
}

/// Sorts the strongest policy first: by priority, and then by name.
fn rank(policy: &Policy) -> (Reverse<i64>, &str) {
    (Reverse(policy.content.as_ref().map_or(0, |spec| spec.priority.into())), &policy.name)
}

pub fn is_preview(policy: &Policy) -> bool {
    policy.content.as_ref().is_ok_and(|spec| spec.preview)
}

/// The policies that decide a pod's injections.
#[derive(Clone, Copy, Default)]
pub struct Deciders<'p> {
    sidecar: Option<&'p Policy>,
    agents: Option<&'p Policy>,
    /// The strongest whose `containers` the pod lacks. It asks only if no other does, so that the pod learns why it
    /// has no agent.
    unmatched: Option<&'p Policy>,
}

impl<'p> Deciders<'p> {
    /// Gives a policy each role that no stronger one has. `has_container` tells which containers the pod has.
    pub fn with(mut self, policy: &'p Policy, has_container: &impl Fn(&str) -> bool) -> Self {
        let Ok(spec) = &policy.content else { return self };
        let take = |role: &mut Option<&'p Policy>| {
            if role.is_none_or(|holder| rank(policy) < rank(holder)) {
                *role = Some(policy);
            }
        };
        if !spec.sidecar.is_empty() {
            take(&mut self.sidecar);
        }
        if !spec.languages.is_empty() {
            let applies = spec.containers.is_empty() || spec.containers.iter().any(|name| has_container(name));
            take(if applies { &mut self.agents } else { &mut self.unmatched });
        }
        self
    }

    /// Whether this policy has any role.
    pub fn include(&self, policy: &Policy) -> bool {
        [self.sidecar, self.agents.or(self.unmatched)].into_iter().flatten().any(|each| each.name == policy.name)
    }

    /// Adds to the requests of annotations. One that asks for any agent keeps policies from adding others beside it.
    pub fn add_requests(&self, requests: &mut Vec<Request>) {
        let has_agents = requests.iter().any(|request| request.injection != Injection::Sidecar && !request.opts_out());
        let mut add = |injection: Injection, policy: &str, value: &str, containers: &[String]| {
            let by = |annotation, value: &str| RequestedBy {
                on: "policy",
                annotation,
                value: value.into(),
                policy: Some(policy.into()),
            };
            if requests.iter().all(|request| request.injection != injection) {
                requests.push(Request {
                    injection,
                    by: by(injection.key(), if value.is_empty() { "true" } else { value }),
                    containers: (!containers.is_empty()).then(|| by(keys::CONTAINER_NAMES, &containers.join(","))),
                    shares_container: true,
                    is_trusted: true,
                });
            }
        };
        if let Some(policy) = self.sidecar
            && let Ok(spec) = &policy.content
        {
            add(Injection::Sidecar, &policy.name, &spec.sidecar, &[]);
        }
        if !has_agents
            && let Some(policy) = self.agents.or(self.unmatched)
            && let Ok(spec) = &policy.content
        {
            for language in &spec.languages {
                add(Injection::Agent(*language), &policy.name, &spec.instrumentation, &spec.containers);
            }
        }
        requests.sort_by_key(|request| request.injection);
    }
}

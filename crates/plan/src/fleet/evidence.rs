//! What a running pod shows of its injections.

use std::collections::BTreeSet;

use binnacle_api::{Injection, Language, Outcome, Reason, keys};

use crate::pod::{Decision, InjectedContainer, InjectionSigns, Plan, PodJson, Recorded, Status, UnreadablePod};

const SDK: Injection = Injection::Agent(Language::Sdk);

/// What one pod was given. The pods of a workload mostly have equal evidence, so a survey keeps little.
///
/// The lists are sorted slices, since even the smallest set takes the room of eleven items.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Evidence {
    injections: BTreeSet<Injection>,
    /// The containers that injections added.
    added: Box<[InjectedContainer]>,
    /// What binnacle recorded of each injection. The OpenTelemetry Operator records nothing.
    injected: Box<[Record]>,
    /// What a hold kept from the pod.
    withheld: Box<[Record]>,
    /// The named languages that the inventory kept from its containers.
    mismatches: Box<[Mismatch]>,
    /// Whether a pod without records has the SDK's variables. Users and agents set these too, so they can satisfy a
    /// request for the SDK but never make it unwanted.
    has_sdk_variables: bool,
    policies: BTreeSet<String>,
}

/// The inputs of one injection into one container, or into the whole pod.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Record {
    pub injection: Injection,
    pub container: Option<String>,
    pub digest: String,
    /// The Instrumentation or collector, as `namespace/name`.
    pub resource: Option<String>,
    /// The digest of the application's images. It is kept only if the injection was withheld, since evidence that
    /// has it cannot be shared between workloads.
    pub application: Option<String>,
    /// The C library or the Go program that it is made for, if the inventory supplied that.
    pub made_for: Option<String>,
}

/// A named language that a container did not get, because the inventory had found another there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mismatch {
    injection: Injection,
    container: Option<String>,
    /// It is not if the container got another language instead.
    pub is_refused: bool,
}

impl Evidence {
    /// Reads a pod's status annotation and its containers.
    pub fn of(pod: &PodJson<'_>) -> Result<Self, UnreadablePod> {
        let mut injections = BTreeSet::new();
        let mut policies = BTreeSet::new();
        let (mut injected, mut withheld, mut mismatches) = (Vec::new(), Vec::new(), Vec::new());
        for recorded in Status::read(pod.metadata.annotations.get(keys::STATUS)).decisions {
            if recorded.outcome == Outcome::Injected {
                injections.insert(recorded.injection);
                policies.extend(recorded.policy.clone());
                injected.extend(Record::of(Recorded { application: None, ..recorded }));
            } else if recorded.reason == Reason::Withheld.code() {
                withheld.extend(Record::of(recorded));
            } else if recorded.reason == Reason::LanguageMismatch.code() {
                let Recorded { injection, container, outcome, .. } = recorded;
                mismatches.push(Mismatch { injection, container, is_refused: outcome == Outcome::Refused });
            }
        }
        let signs = InjectionSigns::of(pod)?;
        if injected.is_empty() {
            injections.extend(signs.containers.iter().map(|container| container.injection));
        }
        Ok(Self {
            injections,
            has_sdk_variables: injected.is_empty() && signs.has_sdk_variables,
            added: sorted(signs.containers),
            injected: sorted(injected),
            withheld: sorted(withheld),
            mismatches: sorted(mismatches),
            policies,
        })
    }

    /// Each injection that the pod has or that was withheld from it, with the Instrumentation or collector recorded for it.
    pub fn resources(&self) -> impl Iterator<Item = (Injection, &str)> {
        let records = self.injected.iter().chain(&self.withheld);
        records.filter_map(|record| Some((record.injection, record.resource.as_deref()?)))
    }

    /// The names of the policies under which the pod was injected.
    pub(super) fn policies(&self) -> &BTreeSet<String> {
        &self.policies
    }

    /// The injections that the pod certainly has.
    pub(super) fn injections(&self) -> impl Iterator<Item = Injection> {
        self.injections.iter().copied()
    }

    /// The container of this name, if an injection added it.
    pub(super) fn added(&self, name: &str) -> Option<&InjectedContainer> {
        self.added.iter().find(|container| container.name == name)
    }

    /// What the pod records of an injection that it has.
    pub(super) fn records(&self, injection: Injection) -> impl Iterator<Item = &Record> {
        self.injected.iter().filter(move |record| record.injection == injection)
    }

    /// What the pod records of an injection that a hold kept from it.
    pub(super) fn withheld(&self, injection: Injection) -> Option<&Record> {
        self.withheld.iter().find(|record| record.injection == injection)
    }

    /// Whether the pod satisfies a request for an injection.
    pub(crate) fn has(&self, injection: Injection) -> bool {
        self.injections.contains(&injection) || (injection == SDK && self.has_sdk_variables)
    }

    /// Whether a new pod would get an injection from another config or image than this one did.
    pub(crate) fn is_stale(&self, injection: Injection, plan: &Plan) -> bool {
        // Without records, only images can be compared.
        if self.injected.is_empty() {
            return planned_containers(plan, injection).any(|container| !self.added.contains(container));
        }
        let is_recorded = |decision: &Decision| {
            self.record_for(decision)
                .is_some_and(|record| record.is_of(decision) && !record.is_made_for_other(decision))
        };
        // An agent in a container of another language does nothing, and is not worth a restart.
        let is_accounted_for = |record: &Record| {
            let mut decisions =
                plan.decisions.iter().filter(|each| each.injection == injection && each.container == record.container);
            decisions.any(|each| each.outcome == Outcome::Injected || each.reason == Reason::LanguageMismatch)
                || record.is_outside_template(plan)
        };
        !self.expected(plan, injection).all(is_recorded) || !self.records(injection).all(is_accounted_for)
    }

    /// Whether the pod has an injection only in containers that its template lacks.
    pub(super) fn has_only_outside_template(&self, injection: Injection, plan: &Plan) -> bool {
        let mut records = self.records(injection).peekable();
        records.peek().is_some() && records.all(|record| record.is_outside_template(plan))
    }

    /// The decisions of a plan by which this pod should have an injection.
    pub(super) fn expected<'p>(&self, plan: &'p Plan, injection: Injection) -> impl Iterator<Item = &'p Decision> {
        planned_decisions(plan, injection).filter(|decision| self.mismatch_unknown_to(decision).is_none())
    }

    /// What the inventory held against a decision when the pod was made, if the decision had no finding to go by.
    pub(super) fn mismatch_unknown_to(&self, decision: &Decision) -> Option<&Mismatch> {
        if decision.requested_by.auto || decision.sighting.as_ref().is_some_and(|sighting| sighting.is_conclusive()) {
            return None;
        }
        self.mismatches.iter().find(|each| each.injection == decision.injection && each.container == decision.container)
    }

    /// What the pod records of a decision's injection into that container.
    pub(super) fn record_for(&self, decision: &Decision) -> Option<&Record> {
        self.records(decision.injection).find(|record| record.container == decision.container)
    }

    /// Whether a container may have an injection. Without records, any may.
    pub(super) fn may_have_in(&self, injection: Injection, container: Option<&str>) -> bool {
        let is_there = |record: &Record| container.is_none() || record.container.as_deref() == container;
        self.has(injection) && (self.injected.is_empty() || self.records(injection).any(is_there))
    }
}

impl Record {
    fn of(recorded: Recorded) -> Option<Self> {
        let Recorded { injection, container, digest, resource, application, made_for, .. } = recorded;
        Some(Self { injection, container, digest: digest?, resource, application, made_for })
    }

    /// Whether it is for a container that the template lacks, as when another webhook adds that. A new pod would have
    /// the injection again. Only `auto` reaches such a container unasked, and it decides for each of the template's.
    fn is_outside_template(&self, plan: &Plan) -> bool {
        let of_auto = plan.decisions.iter().filter(|each| each.requested_by.auto);
        let in_template = Vec::from_iter(of_auto.filter_map(|each| each.container.as_ref()));
        !in_template.is_empty() && self.container.as_ref().is_some_and(|name| !in_template.contains(&name))
    }

    /// Whether the inventory has supplied another C library or Go program since.
    pub fn is_made_for_other(&self, decision: &Decision) -> bool {
        self.made_for.is_some() && decision.made_for.is_some() && self.made_for != decision.made_for
    }

    /// Whether a decision has the same config and image.
    pub fn is_of(&self, decision: &Decision) -> bool {
        decision.digest.as_ref().is_some_and(|planned| planned.matches(&self.digest))
    }
}

/// The decisions by which a new pod would get an injection.
pub(super) fn planned_decisions(plan: &Plan, injection: Injection) -> impl Iterator<Item = &Decision> {
    plan.decisions.iter().filter(move |each| each.injection == injection && each.outcome == Outcome::Injected)
}

/// The containers that an injection would add to a new pod.
pub(super) fn planned_containers(plan: &Plan, injection: Injection) -> impl Iterator<Item = &InjectedContainer> {
    plan.added_containers.iter().filter(move |container| container.injection == injection)
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Box<[T]> {
    items.sort();
    items.dedup();
    items.into()
}

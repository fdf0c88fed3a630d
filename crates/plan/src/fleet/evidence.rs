//! What a running pod shows of its injections.

use std::collections::BTreeSet;

use binnacle_api::{Injection, Language, Outcome, keys};

use crate::pod::{Decision, InjectedContainer, InjectionSigns, Plan, PodJson, Status, UnreadablePod};

const SDK: Injection = Injection::Agent(Language::Sdk);

/// What one pod was given. The pods of a workload mostly have equal evidence, so a survey keeps little.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Evidence {
    injections: BTreeSet<Injection>,
    provenance: Provenance,
    policies: BTreeSet<String>,
}

/// What is known of the inputs of a pod's injections.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Provenance {
    /// The OpenTelemetry Operator records nothing, so only images can be compared.
    Images {
        images: BTreeSet<InjectedContainer>,
        /// Users and agents set these too, so they can satisfy a request for the SDK but never make it unwanted.
        has_sdk_variables: bool,
    },
    /// binnacle records a digest of each injection's inputs.
    Digests(BTreeSet<RecordedDigest>),
}

/// The digest of one injection into one container, or into the whole pod.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct RecordedDigest {
    injection: Injection,
    container: Option<String>,
    digest: String,
}

impl Evidence {
    /// Reads a pod's status annotation or, if that has no digests, its containers.
    pub fn of(pod: &PodJson<'_>) -> Result<Self, UnreadablePod> {
        let mut injections = BTreeSet::new();
        let mut digests = BTreeSet::new();
        let mut policies = BTreeSet::new();
        let status = Status::read(pod.metadata.annotations.get(keys::STATUS));
        for recorded in status.decisions.into_iter().filter(|each| each.outcome == Outcome::Injected) {
            injections.insert(recorded.injection);
            policies.extend(recorded.policy);
            if let Some(digest) = recorded.digest {
                digests.insert(RecordedDigest { injection: recorded.injection, container: recorded.container, digest });
            }
        }
        if !digests.is_empty() {
            return Ok(Self { injections, provenance: Provenance::Digests(digests), policies });
        }

        let InjectionSigns { containers, has_sdk_variables } = InjectionSigns::of(pod)?;
        injections.extend(containers.iter().map(|container| container.injection));
        let images = containers.into_iter().collect();
        Ok(Self { injections, provenance: Provenance::Images { images, has_sdk_variables }, policies })
    }

    /// The names of the policies under which the pod was injected.
    pub(super) fn policies(&self) -> &BTreeSet<String> {
        &self.policies
    }

    /// The injections that the pod certainly has.
    pub(super) fn injections(&self) -> impl Iterator<Item = Injection> {
        self.injections.iter().copied()
    }

    /// Whether the pod satisfies a request for an injection.
    pub(super) fn has(&self, injection: Injection) -> bool {
        let has_sdk_variables = matches!(self.provenance, Provenance::Images { has_sdk_variables: true, .. });
        self.injections.contains(&injection) || (injection == SDK && has_sdk_variables)
    }

    /// Whether a new pod would get an injection from another config or image than this one did.
    pub(super) fn is_stale(&self, injection: Injection, plan: &Plan) -> bool {
        match &self.provenance {
            Provenance::Images { images, .. } => !has_planned_images(images, injection, plan),
            Provenance::Digests(digests) => !has_planned_digests(digests, injection, plan),
        }
    }
}

fn has_planned_images(running: &BTreeSet<InjectedContainer>, injection: Injection, plan: &Plan) -> bool {
    let mut planned = plan.added_containers.iter().filter(|container| container.injection == injection);
    planned.all(|container| running.contains(container))
}

fn has_planned_digests(digests: &BTreeSet<RecordedDigest>, injection: Injection, plan: &Plan) -> bool {
    let recorded = || digests.iter().filter(|each| each.injection == injection);
    let planned =
        || plan.decisions.iter().filter(|each| each.injection == injection && each.outcome == Outcome::Injected);
    planned().count() == recorded().count() && planned().all(|decision| recorded().any(|each| each.matches(decision)))
}

impl RecordedDigest {
    fn matches(&self, decision: &Decision) -> bool {
        self.container == decision.container
            && decision.digest.as_ref().is_some_and(|planned| planned.matches(&self.digest))
    }
}

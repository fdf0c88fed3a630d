//! Which webhook has which path.

use binnacle_api::crds::Kind;

use crate::well_known::{CONVERT_PATH, NAMESPACE_PATH, POD_PATH, POLICY_PATH, REVIEW_PATH, WORKLOAD_PATH};

const PROBE_PREFIX: &str = "/probe/";

/// One of the two phases of admission, each of which has its own webhook configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Webhooks may change the object.
    Mutate,
    /// Webhooks may only refuse it.
    Validate,
}

impl Phase {
    /// The path of a custom resource's webhook in this phase.
    pub fn resource_path(self, kind: Kind) -> String {
        format!("/{}-opentelemetry-io-{}-{}", self.verb(), kind.version(), kind.name().to_lowercase())
    }

    /// The path of the probe webhook in this phase.
    pub fn probe_path(self) -> String {
        format!("{PROBE_PREFIX}{}", self.verb())
    }

    fn verb(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

/// What a request is for.
#[derive(Debug, PartialEq, Eq)]
pub enum Route {
    /// An AdmissionReview for this webhook.
    Admission(Webhook),
    /// A ConversionReview.
    Conversion,
}

/// An admission webhook.
#[derive(Debug, PartialEq, Eq)]
pub enum Webhook {
    /// Injects a pod.
    Pod,
    /// Annotates a workload or a namespace.
    AutoAnnotation,
    /// Defaults or validates a custom resource.
    Resource(Phase, Kind),
    /// Warns of an InstrumentationPolicy that cannot work.
    Policy,
    /// Answers an InstrumentationReview.
    Teams,
    /// Only records that it was called.
    Probe(Phase),
}

impl Route {
    /// The route of a path, if it has one.
    pub fn of(path: &str) -> Option<Self> {
        let webhook = match path {
            CONVERT_PATH => return Some(Self::Conversion),
            POD_PATH => Webhook::Pod,
            POLICY_PATH => Webhook::Policy,
            REVIEW_PATH => Webhook::Teams,
            WORKLOAD_PATH | NAMESPACE_PATH => Webhook::AutoAnnotation,
            _ => match path.strip_prefix(PROBE_PREFIX) {
                Some(verb) if verb == Phase::Mutate.verb() => Webhook::Probe(Phase::Mutate),
                Some(_) => Webhook::Probe(Phase::Validate),
                None => resource_webhook(path)?,
            },
        };
        Some(Self::Admission(webhook))
    }
}

fn resource_webhook(path: &str) -> Option<Webhook> {
    // The OpenTelemetry Operator's manifests name a version of TargetAllocator that does not exist.
    let path = path.replace("v1beta1-targetallocator", "v1alpha1-targetallocator");
    for phase in [Phase::Mutate, Phase::Validate] {
        if let Some(kind) = Kind::ALL.into_iter().find(|kind| phase.resource_path(*kind) == path) {
            return Some(Webhook::Resource(phase, kind));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_path_has_its_webhook() {
        for (path, webhook) in [
            ("/mutate-v1-pod", Webhook::Pod),
            ("/mutate-v1-workload", Webhook::AutoAnnotation),
            ("/mutate-v1-namespace", Webhook::AutoAnnotation),
            (
                "/mutate-opentelemetry-io-v1beta1-opentelemetrycollector",
                Webhook::Resource(Phase::Mutate, Kind::Collector),
            ),
            (
                "/validate-opentelemetry-io-v1alpha1-targetallocator",
                Webhook::Resource(Phase::Validate, Kind::Allocator),
            ),
            ("/validate-opentelemetry-io-v1beta1-targetallocator", Webhook::Resource(Phase::Validate, Kind::Allocator)),
            ("/mutate-binnacle-dev-v1alpha1-instrumentationreview", Webhook::Teams),
            ("/probe/mutate", Webhook::Probe(Phase::Mutate)),
            ("/probe/validate", Webhook::Probe(Phase::Validate)),
        ] {
            assert_eq!(Route::of(path), Some(Route::Admission(webhook)), "{path}");
        }
        assert_eq!(Route::of("/convert"), Some(Route::Conversion));
        assert_eq!(Route::of("/validate-v1-pod"), None);
    }
}

//! The kinds of `opentelemetry.io`, and their names.

/// The API group that binnacle shares with the OpenTelemetry Operator.
pub const GROUP: &str = "opentelemetry.io";

/// A kind of custom resource in [`GROUP`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// Says how to instrument pods.
    Instrumentation,
    /// Runs an OpenTelemetry Collector, or describes a sidecar.
    Collector,
    /// Runs a target allocator.
    Allocator,
    /// Runs an OpAMP bridge.
    Bridge,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Instrumentation, Self::Collector, Self::Allocator, Self::Bridge];

    /// Finds the kind for an object's `kind` field.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// The `kind` field of its objects.
    pub fn name(self) -> &'static str {
        match self {
            Self::Instrumentation => "Instrumentation",
            Self::Collector => "OpenTelemetryCollector",
            Self::Allocator => "TargetAllocator",
            Self::Bridge => "OpAMPBridge",
        }
    }

    /// Its name in paths and in RBAC rules.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Instrumentation => "instrumentations",
            Self::Collector => "opentelemetrycollectors",
            Self::Allocator => "targetallocators",
            Self::Bridge => "opampbridges",
        }
    }

    /// The version that is stored, and that binnacle reads.
    pub fn version(self) -> &'static str {
        if self == Self::Collector { "v1beta1" } else { "v1alpha1" }
    }

    /// The group and the stored version, as in an `apiVersion` field.
    pub fn api_version(self) -> &'static str {
        if self == Self::Collector { "opentelemetry.io/v1beta1" } else { "opentelemetry.io/v1alpha1" }
    }

    /// The label `app.kubernetes.io/component` of the pods that it runs.
    pub fn component(self) -> &'static str {
        match self {
            Self::Instrumentation => "",
            Self::Collector => "opentelemetry-collector",
            Self::Allocator => "opentelemetry-targetallocator",
            Self::Bridge => "opentelemetry-opamp-bridge",
        }
    }

    /// The name of its CustomResourceDefinition.
    pub fn crd_name(self) -> String {
        format!("{}.{GROUP}", self.plural())
    }
}

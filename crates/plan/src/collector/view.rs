//! Typed access to the fields of our own resources that decisions depend on.
//!
//! The types in [`binnacle_api::resources`] reject a whole resource for one mistyped field. A resource that is being
//! defaulted, validated or reported on may have such a field, so these views read each field on its own.

use binnacle_api::json::{Lenient, read};
use binnacle_api::resources::{Allocation, CollectorSpec, Mode};
use serde_json::Value;

/// The label by which a collector names the TargetAllocator, in its namespace, that it uses.
pub const ALLOCATOR_LABEL: &str = "opentelemetry.io/target-allocator";

const DEFAULT_CONFIG_VERSIONS: usize = 3;

/// A collector, allocator or bridge as JSON. A field that is missing or mistyped reads as its default.
#[derive(Clone, Copy, Debug)]
pub struct ResourceView<'a>(pub &'a Value);

impl<'a> ResourceView<'a> {
    /// `metadata.name`
    pub fn name(self) -> &'a str {
        self.0["metadata"]["name"].text()
    }

    /// `metadata.namespace`
    pub fn namespace(self) -> &'a str {
        self.0["metadata"]["namespace"].text()
    }

    /// The value of one of its annotations.
    pub fn annotation(self, key: &str) -> Option<&'a str> {
        self.0["metadata"]["annotations"][key].as_str()
    }

    /// The TargetAllocator that a collector names in [`ALLOCATOR_LABEL`].
    pub fn attached_allocator(self) -> Option<&'a str> {
        self.0["metadata"]["labels"][ALLOCATOR_LABEL].as_str()
    }

    /// The whole `spec`.
    pub fn spec(self) -> &'a Value {
        &self.0["spec"]
    }

    /// A collector's `spec.config`.
    pub fn config(self) -> &'a Value {
        &self.spec()["config"]
    }

    /// A collector's `spec.mode`.
    pub fn mode(self) -> Mode {
        read(&self.spec()["mode"]).unwrap_or_default()
    }

    /// Whether it is a collector that is injected into pods, and has no workload of its own.
    pub fn is_sidecar(self) -> bool {
        self.spec()["mode"] == "sidecar"
    }

    /// Whether the operator must leave its objects as they are.
    pub fn is_unmanaged(self) -> bool {
        self.spec()["managementState"] == "unmanaged"
    }

    /// Whether the operator may migrate its spec to a newer release.
    pub fn allows_upgrades(self) -> bool {
        self.spec()["upgradeStrategy"] != "none"
    }

    /// Whether it leaves the choice of image to the operator.
    pub fn uses_default_image(self) -> bool {
        self.spec()["image"].is_blank()
    }

    /// The existing ServiceAccount that it names, if any.
    pub fn service_account(self) -> Option<&'a str> {
        self.spec()["serviceAccount"].as_str().filter(|name| !name.is_empty())
    }

    /// A collector's own allocator if it enables one. Otherwise its whole spec, as that of a TargetAllocator.
    pub fn allocator(self) -> AllocatorView<'a> {
        let embedded = AllocatorView(&self.spec()["targetAllocator"]);
        if embedded.is_enabled() { embedded } else { AllocatorView(self.spec()) }
    }

    /// How many of a collector's earlier ConfigMaps are kept.
    pub fn config_versions(self) -> usize {
        let count = self.spec()["configVersions"].as_u64();
        count.and_then(|count| usize::try_from(count).ok()).unwrap_or(DEFAULT_CONFIG_VERSIONS)
    }

    /// The release in its status, or an empty string.
    pub fn status_version(self) -> &'a str {
        self.0["status"]["version"].text()
    }

    /// The image in its status, if it has run one.
    pub fn status_image(self) -> Option<&'a str> {
        self.0["status"]["image"].as_str().filter(|image| !image.is_empty())
    }
}

/// A collector's `spec.targetAllocator`, or a TargetAllocator's `spec`.
#[derive(Clone, Copy, Debug)]
pub struct AllocatorView<'a>(pub &'a Value);

impl<'a> AllocatorView<'a> {
    /// The view of a collector's own allocator.
    pub fn of(spec: &'a CollectorSpec) -> Self {
        Self(&spec.target_allocator)
    }

    /// Whether the collector gets a TargetAllocator of its own.
    pub fn is_enabled(self) -> bool {
        self.0["enabled"] == true
    }

    /// The existing ServiceAccount that it names, if any.
    pub fn service_account(self) -> Option<&'a str> {
        self.0["serviceAccount"].as_str().filter(|name| !name.is_empty())
    }

    /// Whether it finds targets through the Prometheus Operator's resources.
    pub fn reads_prometheus_resources(self) -> bool {
        self.0["prometheusCR"]["enabled"] == true
    }

    /// How often the collector asks for its targets, if that is set.
    pub fn reload_interval(self) -> Option<&'a str> {
        self.0["collectorTargetReloadInterval"].as_str()
    }
}

/// The values of `spec.ingress.type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IngressType {
    /// A Kubernetes Ingress.
    Ingress,
    /// OpenShift Routes.
    Route,
}

impl IngressType {
    /// Reads the field's text. An empty or unknown one gives `None`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "ingress" => Some(Self::Ingress),
            "route" => Some(Self::Route),
            _ => None,
        }
    }

    /// The type that a collector asks for.
    pub fn of(spec: &CollectorSpec) -> Option<Self> {
        Self::named(&spec.ingress.kind)
    }
}

/// The values of `spec.ingress.ruleType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IngressRule {
    /// One host, with a path for each port.
    Path,
    /// A host for each port.
    Subdomain,
}

impl IngressRule {
    /// The rule that a collector asks for.
    pub fn of(spec: &CollectorSpec) -> Self {
        if spec.ingress.rule_type == "subdomain" { Self::Subdomain } else { Self::Path }
    }
}

/// The values of an allocator's `allocationStrategy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// A target goes to the collector that its hash picks.
    ConsistentHashing,
    /// A target goes to the collector that has the fewest.
    LeastWeighted,
    /// A target goes to the collector on its node.
    PerNode,
}

impl Strategy {
    /// Reads the field's text. An empty or unknown one gives the default.
    pub fn named(name: &str) -> Self {
        match name {
            "least-weighted" => Self::LeastWeighted,
            "per-node" => Self::PerNode,
            _ => Self::ConsistentHashing,
        }
    }

    /// The strategy that an allocator asks for.
    pub fn of(allocation: &Allocation) -> Self {
        Self::named(&allocation.allocation_strategy)
    }
}

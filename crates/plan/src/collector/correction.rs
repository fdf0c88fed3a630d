//! The ways in which binnacle's pod templates differ from the OpenTelemetry Operator's.
//!
//! A new workload gets every one. One that runs already goes without those that would restart it, until its template
//! changes anyway: see [`crate::reconcile::deferral`]. So whatever changes a template must be listed here, and ask
//! [`CorrectionSet::contains`].

use serde::{Deserialize, Serialize};

/// One difference from the OpenTelemetry Operator's pod template. Its name is stored on workloads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Correction {
    /// Addresses with IPv6 literals and variables are understood, and remote ones give no port.
    Ports,
    /// A health check on loopback is not probed, and one with TLS is probed over HTTPS.
    Probes,
    /// The version label is the tag of the image that runs.
    VersionLabel,
    /// Fields of the spec that the OpenTelemetry Operator ignores take effect.
    IgnoredFields,
    /// Enabled components get their default settings.
    ConfigDefaults,
    /// Nested listeners give ports, and each port has its transport.
    Listeners,
    /// Probes ask any health extension that the kubelet can reach.
    HealthChecks,
    /// Variables are expanded in the scrape jobs that move to an allocator.
    JobVariables,
}

impl Correction {
    /// Every correction. Each comes after those that it builds on.
    pub const ALL: [Self; 8] = [
        Self::Ports,
        Self::Probes,
        Self::VersionLabel,
        Self::IgnoredFields,
        Self::ConfigDefaults,
        Self::Listeners,
        Self::HealthChecks,
        Self::JobVariables,
    ];

    /// Its name and what it does, as users are told.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Ports => "ports (the pods declare and annotate the ports that are really opened)",
            Self::Probes => "probes (a health_check on loopback is not probed, and one with TLS is probed over HTTPS)",
            Self::VersionLabel => "version-label (the pods' app.kubernetes.io/version is the image's tag)",
            Self::IgnoredFields => "ignored-fields (fields of the spec that the pods lack take effect)",
            Self::ConfigDefaults => "config-defaults (enabled components get their default settings)",
            Self::Listeners => "listeners (the pods declare nested listeners' ports, each with its transport)",
            Self::HealthChecks => "health-checks (the probes ask whichever health extension the kubelet can reach)",
            Self::JobVariables => "job-variables (scrape jobs get the values of the collector's variables)",
        }
    }
}

/// The corrections that a pod template gets.
#[derive(Clone, Copy, Debug)]
pub struct CorrectionSet<'a> {
    omitted: &'a [Correction],
}

impl<'a> CorrectionSet<'a> {
    /// Every correction, as a new workload gets.
    pub const FULL: Self = Self::without(&[]);

    /// Every correction but these.
    pub const fn without(omitted: &'a [Correction]) -> Self {
        Self { omitted }
    }

    /// Whether the template gets this correction.
    pub fn contains(self, correction: Correction) -> bool {
        !self.omitted.contains(&correction)
    }
}

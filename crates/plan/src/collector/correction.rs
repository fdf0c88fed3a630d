//! The ways in which binnacle's pod templates differ from the OpenTelemetry Operator's.
//!
//! A new workload gets every one. One that runs already goes without those that would restart it, until its template
//! changes anyway: see [`crate::reconcile::deferral`]. So whatever changes a template must be listed here, and ask
//! [`Deferred::applies`].

use serde::{Deserialize, Serialize};

/// One difference. Its name is stored on workloads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Correction {
    Ports,
    Probes,
    VersionLabel,
    IgnoredFields,
    ConfigDefaults,
    Listeners,
    HealthChecks,
    JobVariables,
}

impl Correction {
    /// Each comes after those that it builds on.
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

    /// Its name, and what it does.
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

/// The corrections that a pod template goes without.
#[derive(Clone, Copy, Debug)]
pub struct Deferred<'a>(pub &'a [Correction]);

impl Deferred<'_> {
    pub const NONE: Deferred<'static> = Deferred(&[]);

    /// Whether the template gets this correction.
    pub fn applies(self, correction: Correction) -> bool {
        !self.0.contains(&correction)
    }
}

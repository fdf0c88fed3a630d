//! The control plane and operator that a case needs.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::options::Options;
use super::stand_in::StandIn;
use crate::cluster::objects;
use crate::control_plane::ControlPlane;
use crate::operator::Operator;

/// The other projects' resources that cases use.
const THIRD_PARTY: [StandIn<'_>; 10] = [
    StandIn { group: "monitoring.coreos.com", version: "v1", kind: "ServiceMonitor" },
    StandIn { group: "monitoring.coreos.com", version: "v1", kind: "PodMonitor" },
    StandIn { group: "monitoring.coreos.com", version: "v1", kind: "Probe" },
    StandIn { group: "monitoring.coreos.com", version: "v1alpha1", kind: "ScrapeConfig" },
    StandIn { group: "cert-manager.io", version: "v1", kind: "Certificate" },
    StandIn { group: "cert-manager.io", version: "v1", kind: "Issuer" },
    StandIn { group: "route.openshift.io", version: "v1", kind: "Route" },
    StandIn { group: "gateway.networking.k8s.io", version: "v1", kind: "HTTPRoute" },
    StandIn { group: "gateway.networking.k8s.io", version: "v1", kind: "Gateway" },
    StandIn { group: "gateway.networking.k8s.io", version: "v1", kind: "GatewayClass" },
];

/// Where Routes exist, the OpenTelemetry Operator expects OpenShift, and exits unless this exists too.
const CLUSTER_SERVICE_VERSION: StandIn<'_> =
    StandIn { group: "operators.coreos.com", version: "v1alpha1", kind: "ClusterServiceVersion" };

/// How the operator must run for a case. Cases with equal set-ups share a control plane.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Setup {
    flags: Vec<&'static str>,
    /// The text of its configuration file.
    config: Option<String>,
}

impl Setup {
    /// The set-up of the case in a folder.
    pub fn of(case: &Path) -> Result<Self> {
        let mut flags = vec!["--enable-go-instrumentation", "--enable-nginx-instrumentation"];
        if case.parent().is_some_and(|suite| suite.ends_with("e2e-metadata-filters")) {
            flags.extend([
                "--annotations-filter=.*filter.out",
                "--annotations-filter=config.*.gke.io.*",
                "--labels-filter=.*filter.out",
            ]);
        }
        Ok(Self { flags, config: operator_config(case)? })
    }

    /// Starts a control plane with the CRDs that cases need, and the operator to test.
    pub async fn start(&self, options: &Options) -> Result<(ControlPlane, Operator)> {
        let plane = ControlPlane::start().await?;
        plane.admin.apply_all(include_str!("../../../../deploy/rbac-collector-roles.yaml"), "").await?;
        for file in &options.crds {
            let crds = fs::read_to_string(file).with_context(|| file.display().to_string())?;
            plane.admin.apply_all(&crds, "").await?;
        }
        for stand_in in THIRD_PARTY {
            stand_in.install(&plane).await?;
        }

        let mut flags = self.flags.clone();
        let config_file = plane.folder().join("config.yaml");
        let config_flag = format!("--config-file={}", config_file.display());
        if let Some(config) = &self.config {
            fs::write(&config_file, config)?;
            flags.push(&config_flag);
        }
        let operator = match &options.peer_source {
            Some(source) => {
                CLUSTER_SERVICE_VERSION.install(&plane).await?;
                Operator::peer(&plane, &options.binary, Some(source), &flags).await?
            }
            None => Operator::local(&plane, &options.binary, &flags).await?,
        };
        Ok((plane, operator))
    }
}

/// The operator's configuration, from the ConfigMap in a case's `operator-config.yaml`.
fn operator_config(case: &Path) -> Result<Option<String>> {
    let file = case.join("operator-config.yaml");
    if !file.exists() {
        return Ok(None);
    }
    let config_map = objects(&fs::read_to_string(file)?)?.pop().unwrap_or_default();
    let config = config_map["data"]["config.yaml"].as_str();
    Ok(config.map(|text| text.replace("${INSTRUMENTATION_JAVA_IMG}", "registry.example/java-agent:1")))
}

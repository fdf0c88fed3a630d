//! The flags that `inject`, `explain` and `render` share.

use anyhow::Result;
use binnacle_plan::{KubeVersion, Settings};

use crate::manifests::Sources;
use crate::options::{PlanFlags, Values};

/// Flags of the commands that plan as the operator would.
#[derive(clap::Args)]
pub struct Input {
    #[command(flatten)]
    pub sources: Sources,
    /// The Kubernetes version to plan for [default: 1.34, or the cluster's]
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<KubeVersion>,
    #[command(flatten)]
    pub flags: PlanFlags,
}

impl Input {
    /// The settings that flags, variables and the config file give. It reports their warnings.
    pub fn values(&self) -> Result<Values> {
        self.flags.resolve_and_warn()
    }

    /// The settings for planning from files alone.
    pub fn offline_settings(&self) -> Result<Settings> {
        let mut settings = self.values()?.settings(Settings::default())?;
        settings.kube_version = self.kube_version.unwrap_or(settings.kube_version);
        Ok(settings)
    }
}

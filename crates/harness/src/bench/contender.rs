//! The operators that a benchmark compares.

use anyhow::{Context, Result};

use super::fleet::PRELOAD_FLAG;
use super::options::Options;
use crate::control_plane::ControlPlane;
use crate::operator::Operator;

/// An operator that is measured.
#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    Binnacle,
    /// The OpenTelemetry Operator.
    Peer,
}

impl Contender {
    /// Those whose binaries are given, in the order of their turns.
    pub fn all(options: &Options) -> Vec<Self> {
        if options.peer.is_some() { vec![Self::Binnacle, Self::Peer] } else { vec![Self::Binnacle] }
    }

    /// Starts it with the flags that its chart gives it, and no webhook registered. It is not waited for.
    pub async fn launch(self, plane: &ControlPlane, options: &Options) -> Result<Operator> {
        self.launch_with(plane, options, &[]).await
    }

    /// Starts it as [`Contender::launch`] does. If it is binnacle, it gets more flags.
    pub async fn launch_with(self, plane: &ControlPlane, options: &Options, more: &[&str]) -> Result<Operator> {
        match self {
            Self::Binnacle => {
                let certificates = format!("--cert-dir={}", plane.webhook_certificate()?.display());
                let flags =
                    [certificates.as_str(), "--metrics-secure=false", "--create-rbac-permissions=false", PRELOAD_FLAG];
                Operator::launch(plane, &options.binary, &[&flags, more].concat()).await
            }
            Self::Peer => {
                let binary = options.peer.as_ref().context("no peer is given")?;
                Operator::launch_peer(plane, binary, false, &[]).await
            }
        }
    }
}

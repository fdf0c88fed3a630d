//! What the inventory says of one container, and how it came by that.

use std::fmt;

use binnacle_api::inventory::{Finding, Libc, ProgramKind, Runtime};
use serde::{Deserialize, Serialize};

/// A finding that is taken to hold for a container. `explain -o json` prints it: add fields, never rename them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    /// Why it is taken to hold for this container.
    pub basis: Basis,
    /// What was found.
    #[serde(flatten)]
    pub finding: Finding,
    /// The image in which it was found.
    pub image: String,
    /// The workload that ran that image, as `Kind/name`.
    pub workload: String,
    /// The node on which it was found.
    pub node: String,
}

/// Why a finding is taken to hold for a container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// Its workload has run this image with this command.
    Exact,
    /// Another workload of the namespace has.
    OtherWorkload,
    /// Its workload has run another image or command in a container of this name.
    Presumed,
}

impl Sighting {
    /// Whether it is of the container's own image and command, and of more than a launcher.
    pub fn is_conclusive(&self) -> bool {
        self.basis != Basis::Presumed && !is_launcher(&self.finding)
    }
}

/// Whether only a shell or the like was found, which says nothing of the application.
pub fn is_launcher(finding: &Finding) -> bool {
    finding.known_as.as_ref().is_some_and(|known| known.kind == ProgramKind::Launcher)
}

/// A runtime's language with its version, as in `java 21.0.4`.
pub fn runtime_name(runtime: &Runtime) -> String {
    match &runtime.version {
        Some(version) => format!("{} {version}", runtime.language.name()),
        None => runtime.language.name().into(),
    }
}

/// The usual name of a C library.
pub fn libc_name(libc: Libc) -> &'static str {
    match libc {
        Libc::Glibc => "glibc",
        Libc::Musl => "musl",
    }
}

impl fmt::Display for Sighting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { basis, finding, image, workload, node } = self;
        write!(f, "{}", runtime_name(&finding.runtime))?;
        if let Some(libc) = finding.runtime.libc {
            write!(f, " with {}", libc_name(libc))?;
        }
        write!(f, " ({}), ", finding.executable)?;
        match basis {
            Basis::Exact => write!(f, "seen in image {image} on node {node}"),
            Basis::OtherWorkload => write!(f, "seen in image {image} of {workload} on node {node}"),
            Basis::Presumed => write!(f, "presumed from an earlier run, of image {image} on node {node}"),
        }
    }
}

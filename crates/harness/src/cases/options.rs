//! The command line of `cases`.

use std::path::PathBuf;

/// The flags of `cases`.
#[derive(clap::Args)]
pub struct Options {
    /// Folders to search for cases
    #[arg(required = true)]
    pub(super) folders: Vec<PathBuf>,
    /// The operator to test
    #[arg(long)]
    pub(super) binary: PathBuf,
    /// The binary is the OpenTelemetry Operator, and this is its checkout, for its CRDs and webhook rules
    #[arg(long, value_name = "FOLDER")]
    pub(super) peer_source: Option<PathBuf>,
    /// Check only asserts of this kind, and count the others
    #[arg(long, value_name = "KIND")]
    pub(super) only_kind: Option<String>,
    /// A file of CRDs to install in place of a schemaless stand-in; can be repeated
    #[arg(long, value_name = "FILE")]
    pub(super) crds: Vec<PathBuf>,
    /// After each assert, save the cluster's objects in this folder
    #[arg(long, value_name = "FOLDER")]
    pub(super) dump: Option<PathBuf>,
}

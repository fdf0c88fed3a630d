//! The values of `--output`. A doc comment on a variant would become part of the help.

/// The formats of a command that reports: for people, or for programs.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}

/// The formats of a command that prints Kubernetes objects.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ManifestFormat {
    Yaml,
    Json,
}

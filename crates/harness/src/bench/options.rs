//! The command line of `bench`.

use std::path::PathBuf;

/// One of the benchmarks of the operator.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Measure {
    /// CPU and latency of one admission
    Admission,
    /// Memory and start-up on a large cluster
    Scale,
    /// API requests to bring collectors up, and at rest
    Collectors,
    /// `inject` beside kubectl, and on files of the largest size
    Inject,
    /// Planning with ten times the variables, volumes or policies; fails if the cost grows much faster
    Growth,
    /// 2,000 pods at once; fails if one is missed
    Burst,
    /// Lasting churn; fails if memory, tasks or descriptors grow
    Soak,
}

/// The flags of `bench`.
#[derive(clap::Args)]
pub struct Options {
    /// A release build of binnacle
    #[arg(long)]
    pub(super) binary: PathBuf,
    /// The OpenTelemetry Operator's binary
    #[arg(long)]
    pub(super) peer: Option<PathBuf>,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    pub(super) rounds: u8,
    /// The sizes for `scale` and `inject`, from the smallest
    #[arg(long, value_delimiter = ',', default_values_t = [1000, 10_000])]
    pub(super) workloads: Vec<usize>,
    /// The length of `soak`
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u8).range(3..))]
    pub(super) minutes: u8,
    #[arg(default_values = ["admission", "scale", "collectors", "inject"])]
    pub(super) measures: Vec<Measure>,
}

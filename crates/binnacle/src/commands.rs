//! The commands that run once and end.

mod agents;
pub mod audit;
pub mod check;
pub mod completions;
mod connection;
pub mod crds;
pub mod detach;
pub mod explain;
mod findings;
pub mod inject;
pub mod migrate;
pub mod profile;
pub mod render;
pub mod repair;
pub mod status;

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use binnacle_api::text::Text;
use binnacle_plan::{KubeVersion, Settings};

pub use self::connection::Connection;
use crate::options::{PlanFlags, Values};

/// Flags of the commands that plan as the operator would.
#[derive(clap::Args)]
pub struct Input {
    /// A file, a folder of .yaml, .yml and .json files, or - for standard input; can be repeated
    #[arg(short, long = "filename", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Also read the folders inside a folder
    #[arg(short = 'R', long)]
    pub recursive: bool,
    /// The namespace of objects that name none [default: default]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The Kubernetes version to plan for [default: 1.34, or the cluster's]
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<KubeVersion>,
    #[command(flatten)]
    pub flags: PlanFlags,
}

impl Input {
    pub fn values(&self) -> Result<Values> {
        let values = self.flags.resolve()?;
        values.warnings.iter().for_each(|warning| report("warning", warning));
        Ok(values)
    }

    /// The settings for planning from files alone.
    pub fn offline_settings(&self) -> Result<Settings> {
        let mut settings = self.values()?.settings(Settings::default())?;
        settings.kube_version = self.kube_version.unwrap_or(settings.kube_version);
        Ok(settings)
    }
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

/// Writes to standard output. A reader that has had enough, such as `head`, is no error.
pub fn print(text: impl Into<Text>) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.into().as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error).context("writing the output"),
        _ => Ok(()),
    }
}

/// Writes a line to standard error.
pub fn report(level: &str, message: impl Display) {
    binnacle_daemon::log::write(Text::line(format_args!("{level}: {message}")).as_bytes());
}

pub fn exit_code(refused: bool) -> ExitCode {
    ExitCode::from(u8::from(refused))
}

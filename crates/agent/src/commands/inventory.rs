//! `binnacle-agent inventory`: reports what runs in this node's containers, and whether it sends telemetry.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use binnacle_daemon::api::{self, Api};
use binnacle_daemon::shutdown::{self, Shutdown};
use binnacle_linux::process;
use clap::builder::NonEmptyStringValueParser;

use super::parse::address;
use super::tasks::{block_on, serve};
use crate::console::start_logging;
use crate::inventory::{self, InventoryMetrics};

// The flags of `binnacle-agent inventory`. A doc comment here would become part of the help.
#[derive(clap::Args)]
pub struct Args {
    /// The node that this runs on. The cluster is that of $KUBECONFIG, or the pod's own
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    node_name: String,
    /// Look only at the pods of these namespaces; can be repeated
    #[arg(short, long, value_name = "NAME", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    namespace: Vec<String>,
    /// Serve /metrics and /healthz here
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    metrics_addr: Option<SocketAddr>,
}

/// Runs until a signal comes. The reports stay, so that the next agent has nothing to write.
pub fn run(args: &Args) -> Result<ExitCode> {
    start_logging(true);
    ensure!(process::is_proc_of_own_namespace(), "/proc is not that of this PID namespace");
    block_on(async {
        tokio::select! {
            () = shutdown::signalled()? => Ok(ExitCode::SUCCESS),
            failed = serve_and_report(args) => match failed? {},
        }
    })
}

async fn serve_and_report(args: &Args) -> Result<Infallible> {
    let shutdown = Shutdown::default();
    let metrics = InventoryMetrics::new();
    if let Some(address) = args.metrics_addr {
        serve(address, "metrics", metrics.server.clone(), &shutdown).await?;
    }
    let api = Api::new(api::load_config(None, None).await?)?;
    inventory::run(api, &args.node_name, &args.namespace, metrics).await
}

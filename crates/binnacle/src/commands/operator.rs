//! `binnacle operator` and `binnacle webhook-server`.

use std::process::ExitCode;

use anyhow::Result;

use super::Connection;
use crate::operator::{self, Config, Host, Role};
use crate::options::OperatorFlags;
use crate::output::print;

/// The flags of both commands.
#[derive(clap::Args)]
pub struct Args {
    /// Run beside an API server on loopback: install the CRDs, make a certificate, and register until exit
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    flags: OperatorFlags,
}

/// Runs the operator until a signal stops it.
pub fn run(args: &Args, role: Role) -> Result<ExitCode> {
    let config = Config::new(&args.flags.resolve()?, args.local, &Host::read())?;
    let connect = async {
        let cluster = args.connection.config().await?;
        if args.local {
            operator::check_loopback(&cluster.cluster_url)?;
        }
        args.connection.api(cluster)
    };
    // A script that starts the operator with `--local` waits for this line.
    let on_ready = || if args.local { print("ready\n") } else { Ok(()) };
    operator::run(config, role, connect, on_ready)?;
    Ok(ExitCode::SUCCESS)
}

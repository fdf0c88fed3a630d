//! A tour on a throwaway control plane.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::control_plane::ControlPlane;
use crate::operator::Operator;
use crate::ready::ReadyMarker;

/// The flags of `demo`.
#[derive(clap::Args)]
pub struct Options {
    /// The binnacle binary
    #[arg(long)]
    binary: PathBuf,
    /// Keep the cluster afterwards, until interrupted
    #[arg(long)]
    keep: bool,
}

const WAIT: &str = "kubectl wait --for=condition=Available --timeout=60s -A deployment --all";

/// A heading, and the commands that are shown and run below it.
struct Section {
    title: &'static str,
    commands: &'static [&'static str],
}

const TOUR: [Section; 5] = [
    Section {
        title: "A Deployment that asks for Java and a sidecar, and some requests that cannot be met",
        commands: &["kubectl apply -f examples/shop.yaml -f examples/refusals.yaml", WAIT],
    },
    Section { title: "What each workload has", commands: &["binnacle status -A"] },
    Section { title: "Why", commands: &["binnacle explain deployment/cart -n shop"] },
    Section {
        title: "A policy picks further workloads. Its file also changes the Instrumentation, so cart is stale",
        commands: &[
            "kubectl apply -f examples/policy.yaml",
            WAIT,
            "binnacle status -A",
            "binnacle repair -A --yes --soak 2s",
        ],
    },
    Section {
        title: "Collectors",
        commands: &[
            "kubectl apply -f examples/collectors.yaml",
            "kubectl wait --for=condition=Ready --timeout=60s -A otelcol --all",
            "kubectl get otelcol -A",
        ],
    },
];

/// Starts a control plane and the operator, and runs the tour. The current folder must be the repository's root.
pub async fn run(options: &Options) -> Result<()> {
    println!("Starting a control plane and the operator. There is no kubelet: pods are only marked Ready.");
    let plane = ControlPlane::start().await?;
    let _operator = Operator::local(&plane, &options.binary, &[]).await?;
    let _ready = ReadyMarker::start(&plane.admin, "");
    for section in TOUR {
        print!("\n# {}", section.title);
        for line in section.commands {
            println!("\n$ {line}");
            run_line(&plane, &options.binary, line).await?;
        }
    }
    if options.keep {
        println!("\nUntil Ctrl-C, in another terminal:\nexport KUBECONFIG={}", plane.kubeconfig().display());
        std::future::pending::<()>().await;
    }
    Ok(())
}

/// Runs a line that starts with `binnacle` or `kubectl`.
async fn run_line(plane: &ControlPlane, binnacle: &Path, line: &str) -> Result<()> {
    let mut words = line.split(' ');
    let program = match words.next() {
        Some("binnacle") => binnacle,
        _ => Path::new("kubectl"),
    };
    let status = plane.admin_command(program).args(words).status().await?;
    ensure!(status.success(), "`{line}` failed");
    Ok(())
}

//! A tour on a throwaway control plane.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::{ControlPlane, Operator, ReadyMarker};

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

#[rustfmt::skip]
const TOUR: [(&str, &str); 11] = [
    ("A Deployment that asks for Java and a sidecar, and some requests that cannot be met", "kubectl apply -f examples/shop.yaml -f examples/refusals.yaml"),
    ("", WAIT),
    ("What each workload has", "binnacle status -A"),
    ("Why", "binnacle explain deployment/cart -n shop"),
    ("A policy picks further workloads. Its file also changes the Instrumentation, so cart is stale", "kubectl apply -f examples/policy.yaml"),
    ("", WAIT),
    ("", "binnacle status -A"),
    ("", "binnacle repair -A --yes"),
    ("Collectors", "kubectl apply -f examples/collectors.yaml"),
    ("", "kubectl wait --for=condition=Ready --timeout=60s -A otelcol --all"),
    ("", "kubectl get otelcol -A"),
];

pub async fn run(options: &Options) -> Result<()> {
    println!("Starting a control plane and the operator. There is no kubelet: pods are only marked Ready.");
    let plane = ControlPlane::start().await?;
    let _operator = Operator::local(&plane, &options.binary, &[]).await?;
    let _ready = ReadyMarker::start(&plane.admin, "");
    for (title, line) in TOUR {
        println!("{}\n$ {line}", if title.is_empty() { String::new() } else { format!("\n# {title}") });
        let mut words = line.split(' ');
        let mut command = Command::new(if words.next() == Some("binnacle") {
            &options.binary
        } else {
            std::path::Path::new("kubectl")
        });
        command.args(words).env("KUBECONFIG", plane.kubeconfig()).env("KUBECACHEDIR", plane.folder().join("cache"));
        ensure!(command.status().await?.success(), "`{line}` failed");
    }
    if options.keep {
        println!("\nUntil Ctrl-C, in another terminal:\nexport KUBECONFIG={}", plane.kubeconfig().display());
        std::future::pending::<()>().await;
    }
    Ok(())
}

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

const TOUR: [(&str, &str); 11] = [
    (
        "A Deployment that asks for Java and a sidecar, and a policy that picks others",
        "kubectl apply -f examples/shop.yaml -f examples/policy.yaml",
    ),
    ("Collectors", "kubectl apply -f examples/collectors.yaml"),
    ("Requests that cannot be met", "kubectl apply -f examples/refusals.yaml"),
    ("", "kubectl wait --for=condition=Available --timeout=60s -A deployment --all"),
    ("What each workload has", "binnacle status -A"),
    ("Why", "binnacle explain deployment/cart -n shop"),
    ("", "binnacle explain deployment/ledger -n billing"),
    (
        "A changed Instrumentation leaves running pods stale",
        r#"kubectl -n telemetry patch instrumentation standard --type=merge -p {"spec":{"propagators":["b3"]}}"#,
    ),
    ("", "binnacle repair -A --dry-run"),
    ("The collectors", "kubectl get otelcol -A"),
    ("The installation", "binnacle check"),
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

//! One real node: containerd, a kubelet, the scheduler and kube-proxy beside a control plane. It has no registry or DNS.

mod config;
mod network;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_daemon::api::Resource;
use serde_json::json;
use tokio::process::Child;

use self::network::{ADDRESS, PODS};
use crate::control_plane::ControlPlane;
use crate::process;
use crate::wait::eventually;

const KUBECONFIG_FLAG: &str = "--kubeconfig=admin.kubeconfig";

/// The flags of `node`.
#[derive(clap::Args)]
pub struct Options {
    /// A folder whose .tar files are imported as images; one must be localhost/pause:test. Can be repeated
    #[arg(long)]
    images: Vec<PathBuf>,
    /// The folder with the CNI plugins
    #[arg(long, env = "CNI_PATH", default_value = "/usr/lib/cni")]
    cni_path: PathBuf,
    /// The kubelet's cgroup driver
    #[arg(long, default_value = "cgroupfs", value_parser = ["cgroupfs", "systemd"])]
    cgroup_driver: String,
    /// What to run. It gets KUBECONFIG, and the logs' folder in BINNACLE_NODE
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

/// The node's programs, which are killed when this is dropped.
struct Node {
    kubelet: Child,
    _others: Vec<Child>,
}

/// Starts the node and runs the command beside it. Gives whether the command succeeded.
pub async fn run(options: &Options) -> Result<bool> {
    ensure!(
        std::env::var_os("BINNACLE_SANDBOX").is_some(),
        "a kubelet changes its machine; run this through scripts/sandbox.sh"
    );
    ensure!(options.cni_path.join("bridge").exists(), "{} has no CNI plugins", options.cni_path.display());
    let (program, args) = options.command.split_first().context("no command is given")?;
    network::set_up().await?;
    let plane = ControlPlane::start_at(ADDRESS).await?;
    let mut node = Node::start(&plane, options).await?;

    let mut command = plane.admin_command(program);
    command.args(args).env("BINNACLE_NODE", plane.folder()).env("HELM_CACHE_HOME", plane.folder().join("cache"));
    tokio::select! {
        status = command.kill_on_drop(true).status() => {
            Ok(status.with_context(|| format!("running {program}"))?.success())
        }
        failure = node.restart_kubelet_on_request(plane.folder()) => failure,
    }
}

impl Node {
    async fn start(plane: &ControlPlane, options: &Options) -> Result<Self> {
        let folder = plane.folder();
        let oom_score = fs::read_to_string("/proc/self/oom_score_adj")?.trim().parse()?;
        config::write_cni(folder)?;
        config::write_containerd(folder, &options.cni_path, &options.cgroup_driver)?;
        config::write_kubelet(folder, &options.cgroup_driver, oom_score)?;

        let containerd = start_containerd(plane).await?;
        for images in &options.images {
            import_images(images).await?;
        }
        let kubelet = spawn_kubelet(folder)?;
        let scheduler_args = format!("{KUBECONFIG_FLAG} --secure-port=0 --leader-elect=false");
        let scheduler = process::spawn(folder, "kube-scheduler", &scheduler_args)?;
        await_ready(plane).await?;
        // No controller here lifts the taint that a new node has.
        plane.admin.api.merge("/api/v1/nodes/node", &json!({"spec": {"taints": null}})).await?;
        let proxy = spawn_proxy(folder, oom_score)?;
        Ok(Self { kubelet, _others: vec![containerd, scheduler, proxy] })
    }

    /// Restarts the kubelet whenever a file `restart-kubelet` appears in the folder, and then removes the file.
    ///
    /// It returns only with an error.
    async fn restart_kubelet_on_request(&mut self, folder: &Path) -> Result<bool> {
        let request = folder.join("restart-kubelet");
        loop {
            tokio::time::sleep(Duration::from_millis(50)).await;
            if request.exists() {
                self.kubelet.kill().await?;
                self.kubelet = spawn_kubelet(folder)?;
                fs::remove_file(&request)?;
            }
        }
    }
}

async fn start_containerd(plane: &ControlPlane) -> Result<Child> {
    let containerd = process::spawn(plane.folder(), "containerd", "--config containerd.toml")?;
    let answers = async || process::run("ctr", ["version"]).await;
    eventually(60, answers).await.with_context(|| plane.log_tail("containerd"))?;
    Ok(containerd)
}

async fn import_images(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder).with_context(|| format!("reading {}", folder.display()))? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "tar") {
            process::run("ctr", ["-n", "k8s.io", "images", "import", &path.to_string_lossy()]).await?;
        }
    }
    Ok(())
}

fn spawn_kubelet(folder: &Path) -> Result<Child> {
    let args = format!("{KUBECONFIG_FLAG} --config=kubelet.json --node-ip={ADDRESS} --hostname-override=node");
    process::spawn(folder, "kubelet", &args)
}

fn spawn_proxy(folder: &Path, oom_score: i32) -> Result<Child> {
    // With any other conntrack maximum, kube-proxy resizes a table of the whole kernel.
    let args = format!(
        "{KUBECONFIG_FLAG} --hostname-override=node --proxy-mode=iptables --cluster-cidr={PODS}
         --conntrack-max-per-core=0 --oom-score-adj={oom_score} --healthz-bind-address=127.0.0.1:10256"
    );
    process::spawn(folder, "kube-proxy", &args)
}

async fn await_ready(plane: &ControlPlane) -> Result<()> {
    let is_ready = async || {
        let node = plane.admin.api.get(&Resource::new("v1", "nodes").path("", "node")).await?.unwrap_or_default();
        let mut conditions = node["status"]["conditions"].as_array().into_iter().flatten();
        let has_ready = conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True");
        ensure!(has_ready, "the node is not Ready");
        Ok(())
    };
    eventually(300, is_ready).await.with_context(|| plane.log_tail("kubelet"))
}

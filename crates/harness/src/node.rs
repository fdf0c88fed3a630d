//! One real node: containerd, a kubelet, the scheduler and kube-proxy beside a control plane. It has no registry or DNS.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use binnacle_daemon::api::Resource;
use serde_json::json;
use tokio::process::{Child, Command};

use crate::control_plane::spawn;
use crate::{ControlPlane, eventually};

const ADDRESS: &str = "10.244.0.1";
const PODS: &str = "10.244.0.0/24";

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

async fn call(program: &str, args: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> Result<()> {
    let output = Command::new(program).args(args).output().await.with_context(|| format!("running {program}"))?;
    ensure!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

pub async fn run(options: &Options) -> Result<bool> {
    ensure!(
        std::env::var_os("BINNACLE_SANDBOX").is_some(),
        "a kubelet changes its machine; run this through scripts/sandbox.sh"
    );
    ensure!(options.cni_path.join("bridge").exists(), "{} has no CNI plugins", options.cni_path.display());
    connect().await?;
    let plane = ControlPlane::start_at(ADDRESS).await?;
    let (kubelet, _others) = start(&plane, options).await?;
    let mut command = Command::new(&options.command[0]);
    command.args(&options.command[1..]).env("KUBECONFIG", plane.kubeconfig()).env("BINNACLE_NODE", plane.folder());
    command.envs(["KUBECACHEDIR", "HELM_CACHE_HOME"].map(|name| (name, plane.folder().join("cache"))));
    tokio::select! {
        status = command.kill_on_drop(true).status() => Ok(status.with_context(|| format!("running {}", options.command[0]))?.success()),
        failure = restart_on_request(kubelet, plane.folder()) => failure,
    }
}

fn start_kubelet(folder: &Path) -> Result<Child> {
    spawn(
        folder,
        "kubelet",
        &format!("--kubeconfig=admin.kubeconfig --config=kubelet.json --node-ip={ADDRESS} --hostname-override=node"),
    )
}

/// The request is a file `restart-kubelet` in the folder, which goes once the new kubelet has been started.
async fn restart_on_request(mut kubelet: Child, folder: &Path) -> Result<bool> {
    let request = folder.join("restart-kubelet");
    loop {
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        if request.exists() {
            kubelet.kill().await?;
            kubelet = start_kubelet(folder)?;
            fs::remove_file(&request)?;
        }
    }
}

async fn connect() -> Result<()> {
    for args in [
        "link set lo up",
        "link add cni0 address 02:00:00:00:00:01 type bridge",
        &format!("address add {ADDRESS}/24 dev cni0"),
        "link set cni0 up",
        // iptables sees only packets that have a route.
        "route add 10.96.0.0/16 dev cni0",
    ] {
        call("ip", args.split(' ')).await?;
    }
    // These belong to the network namespace.
    for setting in ["ipv4/ip_forward", "bridge/bridge-nf-call-iptables"] {
        fs::write(Path::new("/proc/sys/net").join(setting), "1")
            .with_context(|| format!("setting {setting}; is br_netfilter loaded?"))?;
    }
    Ok(())
}

fn write_configs(folder: &Path, options: &Options, oom_score: i32) -> Result<()> {
    let bridge = json!({
        "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
        "ipam": {"type": "host-local", "subnet": PODS},
    });
    fs::create_dir(folder.join("cni"))?;
    fs::write(
        folder.join("cni/10-pods.conflist"),
        json!({"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]}).to_string(),
    )?;
    let (plugins, configs, is_systemd) =
        (json!(options.cni_path), json!(folder.join("cni")), options.cgroup_driver == "systemd");
    let containerd = format!(
        r#"version = 2
        disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "localhost/pause:test"
        restrict_oom_score_adj = true
        disable_apparmor = true
        cni = {{ bin_dir = {plugins}, conf_dir = {configs} }}
        [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
        runtime_type = "io.containerd.runc.v2"
        options = {{ SystemdCgroup = {is_systemd} }}"#
    );
    fs::write(folder.join("containerd.toml"), containerd)?;
    let kubelet = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": ADDRESS,
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "cgroupDriver": options.cgroup_driver,
        "failCgroupV1": false,
        "failSwapOn": false,
        // Neither may be lowered without a capability that containers often lack.
        "oomScoreAdj": oom_score,
        "maxOpenFiles": open_files_limit()?,
        "resolvConf": "",
        "volumePluginDir": "/var/lib/kubelet/flex",
        "evictionHard": {"memory.available": "1Mi"},
        // Nothing could pull a collected image again.
        "imageGCHighThresholdPercent": 100,
    });
    Ok(fs::write(folder.join("kubelet.json"), kubelet.to_string())?)
}

fn open_files_limit() -> Result<u64> {
    let limits = fs::read_to_string("/proc/self/limits")?;
    let hard = limits.lines().find_map(|line| line.strip_prefix("Max open files")?.split_whitespace().nth(1));
    Ok(hard.context("no limit on open files is listed")?.parse()?)
}

/// Gives the kubelet, and the other programs.
async fn start(plane: &ControlPlane, options: &Options) -> Result<(Child, Vec<Child>)> {
    let folder = plane.folder();
    let oom_score = fs::read_to_string("/proc/self/oom_score_adj")?.trim().parse()?;
    write_configs(folder, options, oom_score)?;
    let mut programs = vec![spawn(folder, "containerd", "--config containerd.toml")?];
    eventually(60, async || call("ctr", ["version"]).await).await.with_context(|| plane.log_tail("containerd"))?;
    for images in &options.images {
        for entry in fs::read_dir(images).with_context(|| format!("reading {}", images.display()))? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "tar") {
                call("ctr", ["-n", "k8s.io", "images", "import", &path.to_string_lossy()]).await?;
            }
        }
    }
    let kubeconfig = "--kubeconfig=admin.kubeconfig";
    let kubelet = start_kubelet(folder)?;
    programs.push(spawn(folder, "kube-scheduler", &format!("{kubeconfig} --secure-port=0 --leader-elect=false"))?);
    let is_ready = async || {
        let node = plane.admin.api.get(&Resource("v1", "nodes").path("", "node")).await?.unwrap_or_default();
        let mut conditions = node["status"]["conditions"].as_array().into_iter().flatten();
        ensure!(conditions.any(|each| each["type"] == "Ready" && each["status"] == "True"), "the node is not Ready");
        Ok(())
    };
    eventually(300, is_ready).await.with_context(|| plane.log_tail("kubelet"))?;
    // No controller lifts this taint here.
    plane.admin.api.merge("/api/v1/nodes/node", &json!({"spec": {"taints": null}})).await?;
    // With any other conntrack maximum, kube-proxy resizes a table of the whole kernel.
    let proxy = format!(
        "{kubeconfig} --hostname-override=node --proxy-mode=iptables --cluster-cidr={PODS} --conntrack-max-per-core=0
         --oom-score-adj={oom_score} --healthz-bind-address=127.0.0.1:10256"
    );
    programs.push(spawn(folder, "kube-proxy", &proxy)?);
    Ok((kubelet, programs))
}

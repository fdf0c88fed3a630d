//! The configuration files of the node's programs.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use rustix::process::{Resource, getrlimit};
use serde_json::json;

use super::network::{ADDRESS, PODS};

/// Writes the folder `cni`, with the pods' network.
pub fn write_cni(folder: &Path) -> Result<()> {
    let bridge = json!({
        "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
        "ipam": {"type": "host-local", "subnet": PODS},
    });
    let network = json!({"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]});
    fs::create_dir(folder.join("cni"))?;
    Ok(fs::write(folder.join("cni/10-pods.conflist"), network.to_string())?)
}

/// Writes `containerd.toml`.
pub fn write_containerd(folder: &Path, cni_plugins: &Path, cgroup_driver: &str) -> Result<()> {
    // A string in JSON is also one in TOML.
    let plugins = json!(cni_plugins);
    let configs = json!(folder.join("cni"));
    let is_systemd = cgroup_driver == "systemd";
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
    Ok(fs::write(folder.join("containerd.toml"), containerd)?)
}

/// Writes `kubelet.json`. `oom_score` is that of this process.
pub fn write_kubelet(folder: &Path, cgroup_driver: &str, oom_score: i32) -> Result<()> {
    let max_open_files = getrlimit(Resource::Nofile).maximum.context("no limit on open files is listed")?;
    let kubelet = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": ADDRESS,
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "cgroupDriver": cgroup_driver,
        "failCgroupV1": false,
        "failSwapOn": false,
        // Neither may be lowered without a capability that containers often lack.
        "oomScoreAdj": oom_score,
        "maxOpenFiles": max_open_files,
        "resolvConf": "",
        "volumePluginDir": "/var/lib/kubelet/flex",
        "evictionHard": {"memory.available": "1Mi"},
        // Nothing could pull a collected image again.
        "imageGCHighThresholdPercent": 100,
    });
    Ok(fs::write(folder.join("kubelet.json"), kubelet.to_string())?)
}

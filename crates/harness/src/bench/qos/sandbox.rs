//! A tree of pods' cgroups in the sandbox, and the processes that run in it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use binnacle_linux::cgroup::Mounts;
use binnacle_qos::knob::Knob;
use binnacle_qos::layout::{Controller, Layout, Roots};
use binnacle_qos::node::{Node, PodCgroup, period_beside};
use serde_json::json;
use tokio::process::{Child, Command};

/// The cgroup of the BestEffort batch work.
pub const JOB: &str = "/kubepods/besteffort/pod00000000000000000000000000000001";
/// The cgroup of the Burstable service.
pub const SERVICE: &str = "/kubepods/burstable/pod00000000000000000000000000000002";
/// The cgroup of the batch work that has a request.
pub const BURSTABLE_JOB: &str = "/kubepods/burstable/pod00000000000000000000000000000003";
/// The cgroup of the Guaranteed service.
pub const GUARANTEED_SERVICE: &str = "/kubepods/pod00000000000000000000000000000004";
/// The policy that makes both kinds of batch work yield.
pub const PROTECTION: &str = "latencyProtection: {batchPods: {matchLabels: {tier: batch}}}";
const BEST_EFFORT: &str = "/kubepods/besteffort";
const BURSTABLE: &str = "/kubepods/burstable";
/// Where this process is while it is no service's client.
const OUTSIDE: &str = "/harness";
const CONTROLLERS: [Controller; 3] = [Controller::Cpu, Controller::Cpuacct, Controller::Cpuset];
/// The period of the quotas that are set here, in microseconds.
pub const PERIOD: f64 = 100_000.0;

/// The cgroup of a further Burstable pod. The numbers below 16 are taken.
pub fn burstable_pod(number: u32) -> String {
    format!("{BURSTABLE}/pod{number:032x}")
}

/// The UID of the pod with a cgroup.
pub fn uid_of(cgroup: &str) -> &str {
    cgroup.rsplit("/pod").next().unwrap_or_default()
}

/// The cgroups and the working folder of one run.
pub struct Sandbox {
    agent: PathBuf,
    folder: tempfile::TempDir,
    /// A reader of the cgroups.
    pub node: Node,
    /// The number of CPUs.
    pub cpus: usize,
}

impl Sandbox {
    /// Makes the classes' cgroups as a kubelet would, and builds `load.c`. `agent` is the agent's binary.
    pub async fn new(agent: &Path) -> Result<Self> {
        ensure!(std::env::var_os("BINNACLE_SANDBOX").is_some(), "run this through scripts/sandbox.sh");
        let loopback = Command::new("ip").args(["link", "set", "lo", "up"]).status().await?;
        ensure!(loopback.success(), "there is no loopback");
        let roots = Roots { proc: "/proc".into(), ..Roots::default() };
        let layout = Layout { roots, mounts: Mounts::read()?, kubepods: "/kubepods".into() };
        ensure!(layout.folder(Controller::Cpu, "/").is_dir(), "there are no cgroups");
        let sandbox = Self {
            agent: agent.canonicalize()?,
            folder: tempfile::tempdir()?,
            node: Node { layout: layout.into() },
            cpus: std::thread::available_parallelism()?.get(),
        };

        for cgroup in [OUTSIDE, "/kubepods", BEST_EFFORT, BURSTABLE] {
            sandbox.make_cgroup(cgroup)?;
        }
        sandbox.set_request("/kubepods", 1000 * sandbox.cpus as u64)?;
        sandbox.set_request(BEST_EFFORT, 0)?;
        fs::write(sandbox.folder().join("load.c"), include_str!("load.c"))?;
        sandbox.output("cc -O2 -pthread load.c -lm -o load").await?;
        Ok(sandbox)
    }

    /// Replaces the pods, which must have ended. A service asks for one CPU, and batch work with a request for 700m.
    pub fn set_pods(&self, cgroups: &[&str]) -> Result<()> {
        self.enter(OUTSIDE)?;
        for pod in self.node.pods() {
            self.remove_cgroup(&pod.path)?;
        }
        let mut burstable_requests = 0;
        for &cgroup in cgroups {
            let request = match cgroup {
                JOB => 0,
                BURSTABLE_JOB => 700,
                _ => 1000,
            };
            self.make_cgroup(cgroup)?;
            self.set_request(cgroup, request)?;
            if cgroup.starts_with(BURSTABLE) {
                burstable_requests += request;
            }
        }
        self.set_request(BURSTABLE, burstable_requests)
    }

    /// Gives a cgroup the weight that the kubelet gives to a request in millicores.
    pub fn set_request(&self, cgroup: &str, millicores: u64) -> Result<()> {
        let shares = (millicores * 1024 / 1000).max(2);
        let weight = if self.node.layout.is_v1(Controller::Cpu) { shares } else { 1 + (shares - 2) * 9999 / 262_142 };
        Ok(fs::write(self.node.layout.weight_file(cgroup), weight.to_string())?)
    }

    /// Moves this process into a cgroup.
    pub fn enter(&self, cgroup: &str) -> Result<()> {
        for controller in CONTROLLERS {
            fs::write(
                self.node.layout.folder(controller, cgroup).join("cgroup.procs"),
                std::process::id().to_string(),
            )?;
        }
        Ok(())
    }

    /// Removes a cgroup and those below it. Their processes may have been killed only just.
    fn remove_cgroup(&self, cgroup: &str) -> Result<()> {
        let folders = CONTROLLERS.map(|controller| self.node.layout.folder(controller, cgroup).display().to_string());
        let script = r#"for folder; do for try in $(seq 50); do
            [ -d "$folder" ] || continue 2; find "$folder" -depth -type d -delete 2>/dev/null || sleep 0.1; done; exit 1; done"#;
        let removed = std::process::Command::new("sh").args(["-c", script, "sh"]).args(folders).status()?;
        ensure!(removed.success(), "{cgroup} cannot be removed");
        Ok(())
    }

    /// The folder in which processes start.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Makes a cgroup under each controller.
    pub fn make_cgroup(&self, cgroup: &str) -> Result<()> {
        for controller in CONTROLLERS {
            let folder = self.node.layout.folder(controller, cgroup);
            let subtree_control = folder.with_file_name("cgroup.subtree_control");
            if subtree_control.exists() {
                fs::write(subtree_control, "+cpu +cpuset")?;
            }
            fs::create_dir_all(&folder)?;
            // On v1 a new cpuset is empty, and takes no process.
            if self.node.layout.is_v1(Controller::Cpuset) {
                for file in ["cpuset.cpus", "cpuset.mems"] {
                    if let Ok(inherited) = fs::read(folder.with_file_name(file)) {
                        fs::write(folder.join(file), inherited)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Gives a cgroup a quota, in microseconds.
    pub fn set_quota(&self, cgroup: &str, quota: u64) -> Result<()> {
        Ok(fs::write(self.node.layout.quota_file(cgroup), quota.to_string())?)
    }

    /// Takes a cgroup's quota away.
    pub fn lift_quota(&self, cgroup: &str) -> Result<()> {
        let unlimited = if self.node.layout.is_v1(Controller::Cpu) { "-1" } else { "max" };
        Ok(fs::write(self.node.layout.quota_file(cgroup), unlimited)?)
    }

    /// The quota of the BestEffort class, in cores.
    pub fn limit(&self) -> Result<f64> {
        let file = self.node.layout.quota_file(BEST_EFFORT);
        Ok(Knob::Quota.read(&file)?.value.amount().unwrap_or(0) as f64 / period_beside(&file) as f64)
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(self.folder()).kill_on_drop(true);
        command
    }

    /// Starts a shell script, which is killed when the child is dropped.
    fn spawn(&self, script: &str) -> Result<Child> {
        Ok(self.shell(script).spawn()?)
    }

    /// Runs a shell script to its end, and gives what it has printed.
    async fn output(&self, script: &str) -> Result<String> {
        let output = self.shell(script).output().await?;
        ensure!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    /// A script that enters a cgroup first.
    fn within(&self, cgroup: &str, script: &str) -> String {
        let enter =
            |controller| format!("echo $$ > {}/cgroup.procs; ", self.node.layout.folder(controller, cgroup).display());
        CONTROLLERS.map(enter).concat() + script
    }

    /// Starts a shell script in a cgroup.
    pub fn spawn_in(&self, cgroup: &str, script: &str) -> Result<Child> {
        self.spawn(&self.within(cgroup, script))
    }

    /// Starts `load.c` in a cgroup.
    pub fn start_load(&self, cgroup: &str, arguments: &str) -> Result<Child> {
        self.spawn_in(cgroup, &format!("exec ./load {arguments}"))
    }

    /// Runs `load.c` in a cgroup, and gives the number that it prints.
    pub async fn number_from_load(&self, cgroup: &str, arguments: &str) -> Result<f64> {
        Ok(self.output(&self.within(cgroup, &format!("exec ./load {arguments}"))).await?.trim().parse()?)
    }

    /// Runs one of the agent's commands to its end, and gives what it has printed.
    pub async fn agent_output(&self, arguments: &str) -> Result<String> {
        self.output(&format!("exec {} {arguments}", self.agent.display())).await
    }

    /// Starts a busy loop for each CPU in a cgroup.
    pub fn start_hogs(&self, cgroup: &str) -> Result<Vec<Child>> {
        (0..self.cpus).map(|_| self.spawn_in(cgroup, "while :; do :; done")).collect()
    }

    /// Starts the guard, with the fields of a NodePolicy's spec in YAML.
    pub fn start_guard(&self, spec: &str) -> Result<Child> {
        let policy = format!("{{apiVersion: binnacle.dev/v1alpha1, kind: NodePolicy, spec: {{{spec}}}}}");
        fs::write(self.folder().join("policy.yaml"), policy)?;
        let describe = |pod: PodCgroup| {
            let tier = if pod.path == BURSTABLE_JOB { "batch" } else { "other" };
            let class = if pod.parent == BEST_EFFORT { "BestEffort" } else { "Burstable" };
            let metadata = json!({"name": format!("pod-{}", pod.uid), "uid": pod.uid, "labels": {"tier": tier}});
            json!({"kind": "Pod", "metadata": metadata, "status": {"phase": "Running", "qosClass": class}})
        };
        let pods = json!({"kind": "List", "items": Vec::from_iter(self.node.pods().into_iter().map(describe))});
        fs::write(self.folder().join("pods.json"), pods.to_string())?;
        // The guard starts outside the pods, even while this process is in one.
        let agent = self.agent.display();
        self.spawn_in(
            OUTSIDE,
            &format!("exec {agent} qos --config policy.yaml --pods pods.json --state-dir state 2> log"),
        )
    }

    /// Asks a process to end, and checks that it ends well.
    pub async fn stop(&self, mut child: Child) -> Result<()> {
        self.spawn(&format!("kill {}", child.id().context("it has ended")?))?.wait().await?;
        ensure!(child.wait().await?.success(), "{}", fs::read_to_string(self.folder().join("log"))?);
        Ok(())
    }
}

//! A tree of pods' cgroups in the sandbox, and the processes that run in it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use binnacle_linux::cgroup::Mounts;
use binnacle_qos::knob::Knob;
use binnacle_qos::layout::{Controller, Layout, Roots};
use binnacle_qos::node::Node;
use tokio::process::{Child, Command};

/// The cgroup of the batch work.
pub const JOB: &str = "/kubepods/besteffort/pod00000000000000000000000000000001";
/// The cgroup of the service.
pub const SERVICE: &str = "/kubepods/burstable/pod00000000000000000000000000000002";
/// The cgroup of this process, whose threads are the service's clients.
const CLIENT: &str = "/kubepods/burstable/pod00000000000000000000000000000003";
const BEST_EFFORT: &str = "/kubepods/besteffort";
const CONTROLLERS: [Controller; 3] = [Controller::Cpu, Controller::Cpuacct, Controller::Cpuset];
/// The period of every quota here, in microseconds.
pub const PERIOD: f64 = 100_000.0;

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
    /// Makes the cgroups as a kubelet would, and moves this process into one. `agent` is the agent's binary.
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

        for cgroup in ["/kubepods", BEST_EFFORT, "/kubepods/burstable", JOB, SERVICE, CLIENT] {
            sandbox.make_cgroup(cgroup)?;
        }
        let layout = &sandbox.node.layout;
        let (file, least_weight) =
            if layout.is_v1(Controller::Cpu) { ("cpu.shares", "2") } else { ("cpu.weight", "1") };
        for cgroup in [BEST_EFFORT, JOB] {
            fs::write(layout.folder(Controller::Cpu, cgroup).join(file), least_weight)?;
        }
        // Outside the pods' tree, the clients would queue with the hog as its equals, and their wait
        // would count as the server's.
        for controller in CONTROLLERS {
            fs::write(layout.folder(controller, CLIENT).join("cgroup.procs"), std::process::id().to_string())?;
        }
        Ok(sandbox)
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
        let quota = Knob::Quota.read(&self.node.layout.quota_file(BEST_EFFORT))?.value;
        Ok(quota.amount().unwrap_or(0) as f64 / PERIOD)
    }

    /// Starts a shell script, which is killed when the child is dropped.
    fn spawn(&self, script: &str) -> Result<Child> {
        Ok(Command::new("sh").args(["-ec", script]).current_dir(self.folder()).kill_on_drop(true).spawn()?)
    }

    /// Starts a shell script in a cgroup.
    pub fn spawn_in(&self, cgroup: &str, script: &str) -> Result<Child> {
        let enter =
            |controller| format!("echo $$ > {}/cgroup.procs; ", self.node.layout.folder(controller, cgroup).display());
        self.spawn(&(CONTROLLERS.map(enter).concat() + script))
    }

    /// Starts a busy loop for each CPU in a cgroup.
    pub fn start_hogs(&self, cgroup: &str) -> Result<Vec<Child>> {
        (0..self.cpus).map(|_| self.spawn_in(cgroup, "while :; do :; done")).collect()
    }

    /// Starts the guard, with the fields of a NodePolicy's spec in YAML.
    pub fn start_guard(&self, spec: &str) -> Result<Child> {
        let policy = format!("{{apiVersion: binnacle.dev/v1alpha1, kind: NodePolicy, spec: {{{spec}}}}}");
        fs::write(self.folder().join("policy.yaml"), policy)?;
        self.spawn(&format!("exec {} qos --config policy.yaml --state-dir state 2> log", self.agent.display()))
    }

    /// Asks a process to end, and checks that it ends well.
    pub async fn stop(&self, mut child: Child) -> Result<()> {
        self.spawn(&format!("kill {}", child.id().context("it has ended")?))?.wait().await?;
        ensure!(child.wait().await?.success(), "{}", fs::read_to_string(self.folder().join("log"))?);
        Ok(())
    }
}

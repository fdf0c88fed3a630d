//! The flags that `qos` and `neighbours` share: where the pods' cgroups are, and how their waits are measured.

use anyhow::{Context, Result, ensure};
use binnacle_linux::cgroup::Mounts;
use binnacle_qos::layout::{Controller, Roots};
use binnacle_qos::node::Node;

// A doc comment here would become part of the help.
#[derive(clap::Args)]
pub struct PodCgroups {
    /// The pods' cgroup, as in /proc/PID/cgroup [default: detected]
    #[arg(long, value_name = "PATH")]
    kubepods_cgroup: Option<String>,
    /// Load no BPF program. The pods' waits for a CPU are then only totals, with no culprits
    #[arg(long)]
    pub no_bpf: bool,
}

impl PodCgroups {
    /// Finds the pods' cgroups.
    pub fn find(&self, roots: Roots) -> Result<Node> {
        let kubepods = self.kubepods_cgroup.as_deref();
        let node = Node::find(roots, Mounts::read()?, kubepods).with_context(|| match kubepods {
            Some(path) => {
                format!("--kubepods-cgroup: the cpu controller has no cgroup {path}; give it as in /proc/PID/cgroup")
            }
            None => "the pods' cgroup is in none of the usual places; name it with --kubepods-cgroup".into(),
        })?;
        let class = node.layout.folder(Controller::Cpu, &node.layout.best_effort());
        ensure!(
            class.is_dir(),
            "there is no {}; --kubepods-cgroup names the parent of the QoS classes",
            class.display()
        );
        Ok(node)
    }
}

//! Who a process is: its program, its container, and what enrichers add.

use binnacle_linux::cgroup::Identity;
use binnacle_profile::{Attributes, key};

use crate::sample::ProcessKey;

/// One process, while it runs one program.
#[derive(Debug, Default)]
pub struct Process {
    /// Which process it is.
    pub key: ProcessKey,
    /// A number that changes with each exec.
    pub exec_id: u64,
    /// The path of its executable. Empty if the process was gone before it could be read.
    pub executable: String,
    /// The name of its executable, or else of its first thread.
    pub name: String,
    /// The path of its cgroup, from the root of the node's hierarchy.
    pub cgroup: String,
    /// Its container, pod and QoS class.
    pub identity: Identity,
    /// What enrichers add. These go on every sample of the process, and win over the built-in ones.
    pub attributes: Attributes,
}

/// The hook for further metadata.
///
/// Enrichers run in order, at first sight, on exec, and when a new subscription finds the process in another cgroup.
/// They run on the thread that drains the kernel's buffer, so they must be quick, and the process may be gone.
pub trait Enricher: Send + Sync {
    /// Adds to what is known of a process.
    fn enrich(&self, process: &mut Process);
}

/// The enricher that reads the container, pod and QoS class off the cgroup's path.
pub struct ContainerEnricher;

impl Enricher for ContainerEnricher {
    fn enrich(&self, process: &mut Process) {
        process.identity = Identity::of_path(&process.cgroup);
    }
}

impl Process {
    /// The built-in attributes that have a value, and those of the enrichers.
    pub fn all_attributes(&self) -> Attributes {
        let Identity { container_id, pod_uid, qos } = self.identity.clone();
        let built_in = [
            (key::PID, self.key.pid.to_string()),
            (key::PROCESS_NAME, self.name.clone()),
            (key::EXECUTABLE, self.executable.clone()),
            (key::CONTAINER_ID, container_id.unwrap_or_default()),
            (key::POD_UID, pod_uid.unwrap_or_default()),
            (key::QOS, qos.map(|qos| format!("{qos:?}")).unwrap_or_default()),
        ];
        let known = built_in.into_iter().filter(|(_, value)| !value.is_empty());
        known.map(|(key, value)| (key.into(), value)).chain(self.attributes.clone()).collect()
    }
}

//! What is saved of one changed file.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use binnacle_api::node_audit::{Control, Record, Target};
use serde::{Deserialize, Serialize};

use crate::knob::{Knob, Value};

/// Where an agent in a pod has the node's files.
const HOST: &str = "/host";

/// One changed file, with its values as the file spelled them. The fields are stored, so never rename one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// The control that has changed it.
    pub control: Control,
    /// The kind of file.
    pub knob: Knob,
    /// Whose file it is.
    pub target: Target,
    /// The pods that the last write affected, for the record of the restore.
    pub affected: Vec<String>,
    /// The inode of its folder. A cgroup that is made again under the same name has another.
    identity: Option<u64>,
    /// What it held before the first write.
    pub original: String,
    /// What it held after the last write.
    pub ours: String,
    /// What was written to get `ours`, which differs where the kernel rounds.
    pub asked: String,
    /// A write that may or may not have happened.
    pub intent: Option<Record>,
}

fn identity(path: &Path) -> Option<u64> {
    Some(fs::metadata(path.parent()?).ok()?.ino())
}

impl Entry {
    /// An entry for a file that the write in `intent` changes.
    pub fn new(path: &Path, knob: Knob, intent: &Record, original: &str, ours: &str) -> Self {
        Self {
            control: intent.control.clone(),
            knob,
            target: intent.target.clone(),
            affected: Vec::new(),
            identity: identity(path),
            original: original.into(),
            ours: ours.into(),
            asked: ours.into(),
            intent: None,
        }
    }

    /// An entry with the same values, for another cgroup's file.
    pub fn copy_for(&self, path: &Path, target: Target) -> Self {
        Self { identity: identity(path), target, affected: Vec::new(), intent: None, ..self.clone() }
    }

    /// Whether the last write left the file with this value.
    pub fn is_ours(&self, value: &Value) -> bool {
        self.knob.parse(&self.ours).as_ref() == Some(value)
    }

    /// Whether the last write asked for this value.
    pub fn was_asked(&self, value: &Value) -> bool {
        self.knob.parse(&self.asked).as_ref() == Some(value)
    }

    /// Whether the file at `path` is the one that was changed.
    pub fn is_same_file(&self, path: &Path) -> bool {
        // A sysctl's inode changes with each mount, and it lasts as long as the boot anyway.
        if self.knob.is_sysctl(&self.target) && path.exists() {
            return true;
        }
        identity(path) == self.identity
    }

    /// The file's path as this process sees it. An agent in a pod may have saved it for one on the node, or the reverse.
    pub fn locate(&self, saved_path: PathBuf) -> PathBuf {
        let relative = saved_path.strip_prefix(HOST).or(saved_path.strip_prefix("/")).unwrap_or(&saved_path);
        let places = [HOST, "/"].map(|root| Path::new(root).join(relative));
        places.into_iter().find(|place| self.is_same_file(place)).unwrap_or(saved_path)
    }
}

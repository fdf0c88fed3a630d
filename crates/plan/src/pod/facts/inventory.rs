//! The findings of one namespace, indexed so that a pod looks at only the few that may concern it.
//!
//! The operator holds those of every workload. So a finding stays text until a pod needs it, and the index has hashes
//! in place of names. Only a namespace's own tenant could make two of them collide.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use binnacle_api::inventory::workload::{Entry, MAX_ENTRIES};
use binnacle_api::json::Lenient;
use binnacle_api::text;
use compact_str::CompactString;
use serde::Deserialize;
use serde_json::Value;

use crate::Pool;
use crate::inventory::validity::is_valid;
use crate::pod::model::sighting::is_launcher;
use crate::pod::model::{Basis, Sighting};

/// The longest image, or name of a node or workload, that is believed.
const MAX_NAME_BYTES: usize = 512;
/// The most inventories that are searched under one key. Thousands of workloads may run the same image.
const MAX_CANDIDATES: usize = 16;

/// What the workloads of one namespace were found to run.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// Each WorkloadInventory under its workload, and under each of its programs.
    index: BTreeMap<Slot, Arc<WorkloadFindings>>,
}

/// A place in the index. The order is the same in every process, so all replicas pick the same finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    key: u64,
    /// The hash of the WorkloadInventory's name.
    object: u64,
}

/// One WorkloadInventory, trimmed.
#[derive(Debug)]
pub struct WorkloadFindings {
    /// The object's `namespace/name`.
    id: Box<str>,
    /// Its workload's `Kind/name`.
    workload: CompactString,
    entries: Box<[PackedEntry]>,
}

#[derive(Debug)]
struct PackedEntry {
    /// The hash of the container's name.
    container: u64,
    /// The hash of the image and the command.
    program: u64,
    is_launcher: bool,
    /// The image and the node, as a JSON array.
    seen_in: Box<str>,
    /// The finding as JSON. Many workloads have the same.
    finding: Arc<str>,
}

/// A container whose finding is looked for.
#[derive(Clone, Copy)]
pub struct Sought<'a> {
    /// The kind of its pod's workload.
    pub workload_kind: &'a str,
    /// The name of that workload.
    pub workload_name: &'a str,
    /// Its own name.
    pub container: &'a str,
    /// Its image.
    pub image: &'a str,
    /// The digest of its command and arguments.
    pub command: &'a str,
}

impl Inventory {
    /// Adds a WorkloadInventory. An earlier version of it must have been removed.
    pub fn insert(&mut self, findings: &Arc<WorkloadFindings>) {
        self.index.extend(findings.slots().map(|slot| (slot, findings.clone())));
    }

    /// Takes out a WorkloadInventory.
    pub fn remove(&mut self, findings: &WorkloadFindings) {
        for slot in findings.slots() {
            self.index.remove(&slot);
        }
    }

    /// The number of its places in the index, with which its memory grows.
    pub fn size(&self) -> usize {
        self.index.len()
    }

    /// The best finding for a container, in the order of [`Basis`]. That of a launcher counts only if there is no other.
    pub fn find(&self, sought: &Sought<'_>) -> Option<Sighting> {
        let workload = hash(format!("{}/{}", sought.workload_kind, sought.workload_name).as_str());
        let (container, program) = (hash(sought.container), hash((sought.image, sought.command)));
        let search = |key: u64, basis: Basis, is_it: &dyn Fn(&PackedEntry) -> bool| {
            let under_key = self.index.range(Slot { key, object: 0 }..=Slot { key, object: u64::MAX });
            under_key.take(MAX_CANDIDATES).find_map(|(_, findings)| {
                findings.entries.iter().find(|entry| is_it(entry))?.unpack(basis, &findings.workload)
            })
        };
        let is_same_program = |entry: &PackedEntry| entry.program == program && !entry.is_launcher;
        // Two containers of a pod can run one image and command, and differ by their variables.
        search(workload, Basis::Exact, &|entry| is_same_program(entry) && entry.container == container)
            .or_else(|| search(workload, Basis::Exact, &is_same_program))
            .or_else(|| search(program, Basis::OtherWorkload, &is_same_program))
            .or_else(|| search(workload, Basis::Presumed, &|entry| entry.container == container && !entry.is_launcher))
            .or_else(|| search(workload, Basis::Exact, &|entry| entry.program == program))
    }
}

impl WorkloadFindings {
    /// Trims a WorkloadInventory. It leaves out the entries that are malformed, or have text that no node would report.
    pub fn read(object: &Value) -> Self {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let workload = format!("{}/{}", spec["workload"]["kind"].text(), spec["workload"]["name"].text());
        let entries = if is_plain(&workload) { spec["entries"].items() } else { &[] };
        Self {
            id: format!("{}/{}", metadata["namespace"].text(), metadata["name"].text()).into(),
            workload: workload.into(),
            entries: entries.iter().take(MAX_ENTRIES).filter_map(PackedEntry::read).collect(),
        }
    }

    /// Lets it share its findings with the other inventories of a cache.
    pub fn share(&mut self, findings: &mut Pool<str>) {
        for entry in &mut self.entries {
            findings.share(&mut entry.finding);
        }
    }

    /// The object's namespace and name.
    pub fn id(&self) -> (&str, &str) {
        self.id.split_once('/').unwrap_or_default()
    }

    fn slots(&self) -> impl Iterator<Item = Slot> {
        let (_, name) = self.id();
        let object = hash(name);
        let programs = self.entries.iter().filter(|entry| !entry.is_launcher).map(|entry| entry.program);
        programs.chain([hash(self.workload.as_str())]).map(move |key| Slot { key, object })
    }
}

impl PackedEntry {
    fn read(entry: &Value) -> Option<Self> {
        let Entry { container, image, command, finding, node, .. } = Entry::deserialize(entry).ok()?;
        if !is_plain(&image) || !is_plain(&node) || !is_valid(&finding) {
            return None;
        }
        Some(Self {
            container: hash(container.as_str()),
            program: hash((image.as_str(), command.as_str())),
            is_launcher: is_launcher(&finding),
            seen_in: serde_json::to_string(&(image, node)).ok()?.as_str().into(),
            finding: serde_json::to_string(&finding).ok()?.into(),
        })
    }

    fn unpack(&self, basis: Basis, workload: &str) -> Option<Sighting> {
        let (image, node) = serde_json::from_str(&self.seen_in).ok()?;
        let finding = serde_json::from_str(&self.finding).ok()?;
        Some(Sighting { basis, finding, image, workload: workload.into(), node })
    }
}

fn is_plain(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES && text::escape(name) == name
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

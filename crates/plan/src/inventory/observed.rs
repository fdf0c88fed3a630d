//! What the pods of one workload run, and what their nodes found in them.

use std::collections::BTreeSet;

use binnacle_api::inventory::Finding;
use binnacle_api::inventory::workload::Entry;

use super::claims::Believed;
use super::pod::{ListedContainer, ListedPod};
use crate::pod::is_launcher;

/// The containers of a workload's pods, but for those that injection added. It does not grow with equal replicas.
#[derive(Debug, Default)]
pub struct Observed {
    variants: Vec<Variant>,
}

/// One container with one image and command. A workload has two of a container during a rollout.
#[derive(Debug)]
pub struct Variant {
    pub container: String,
    pub image: String,
    /// The digest of the command and args.
    pub command: String,
    /// Whether it is no ordinary init container.
    pub is_lasting: bool,
    /// When its oldest pod was created.
    pub(super) oldest: String,
    /// When the newest of its active pods was created, if it has any.
    pub(super) newest_active: Option<String>,
    votes: Vec<Vote>,
}

/// A finding, and the nodes that report it. A node counts once, however many replicas it has.
#[derive(Debug)]
pub(super) struct Vote {
    pub finding: Finding,
    pub nodes: BTreeSet<String>,
}

impl Observed {
    /// Adds a pod, with what is believed of it.
    pub fn add(&mut self, pod: &ListedPod, believed: &Believed) {
        for container in pod.containers.iter().filter(|container| !container.is_added) {
            let finding = believed.of(&container.name).and_then(|entry| entry.finding.as_ref());
            match self.variants.iter_mut().find(|variant| variant.is_of(container)) {
                Some(variant) => variant.add(pod, finding),
                None => self.variants.push(Variant::new(container, pod, finding)),
            }
        }
    }

    /// The variants, in the order in which they were met.
    pub fn variants(&self) -> &[Variant] {
        &self.variants
    }

    /// Whether the workload has an active pod, or one on which a node still reports.
    pub fn is_alive(&self) -> bool {
        self.variants.iter().any(|variant| variant.is_active() || !variant.votes.is_empty())
    }

    /// The variant that an entry is about.
    pub(super) fn variant_of(&self, entry: &Entry) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.has_entry(entry))
    }
}

impl Variant {
    fn new(container: &ListedContainer, pod: &ListedPod, finding: Option<&Finding>) -> Self {
        let mut variant = Self {
            container: container.name.clone(),
            image: container.image.clone(),
            command: container.command.clone(),
            is_lasting: container.is_lasting,
            oldest: pod.created.clone(),
            newest_active: None,
            votes: Vec::new(),
        };
        variant.add(pod, finding);
        variant
    }

    fn add(&mut self, pod: &ListedPod, finding: Option<&Finding>) {
        if pod.created < self.oldest {
            self.oldest.clone_from(&pod.created);
        }
        if pod.is_active {
            self.newest_active = self.newest_active.take().max(Some(pod.created.clone()));
        }
        let Some(finding) = finding else { return };
        match self.votes.iter_mut().find(|vote| vote.finding == *finding) {
            Some(vote) => drop(vote.nodes.insert(pod.node.clone())),
            None => self.votes.push(Vote { finding: finding.clone(), nodes: [pod.node.clone()].into() }),
        }
    }

    fn is_of(&self, container: &ListedContainer) -> bool {
        self.container == container.name && self.image == container.image && self.command == container.command
    }

    /// Whether a pod that is neither finished nor terminating has it.
    pub fn is_active(&self) -> bool {
        self.newest_active.is_some()
    }

    /// Whether an entry is about this variant.
    pub(super) fn has_entry(&self, entry: &Entry) -> bool {
        self.container == entry.container && self.image == entry.image && self.command == entry.command
    }

    /// The finding that the most nodes report. Any application comes before a launcher.
    pub(super) fn leading_vote(&self) -> Option<&Vote> {
        self.votes.iter().max_by_key(|vote| (!is_launcher(&vote.finding), vote.nodes.len()))
    }

    /// The number of nodes that report a finding.
    pub(super) fn support(&self, finding: &Finding) -> usize {
        self.votes.iter().find(|vote| vote.finding == *finding).map_or(0, |vote| vote.nodes.len())
    }

    /// Whether a node reports another application than this.
    pub(super) fn contradicts(&self, finding: &Finding) -> bool {
        self.votes.iter().any(|vote| vote.finding != *finding && !is_launcher(&vote.finding))
    }
}

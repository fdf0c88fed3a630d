//! Checks what nodes report against the pods. Whoever is root on a node can write anything in its reports.

use std::collections::{BTreeMap, HashMap};

use binnacle_api::inventory::report::Container;

use super::pod::ListedPod;
use super::report::Report;
use super::validity::is_valid;

/// The entries of a namespace's reports that no pod has been matched with yet.
#[derive(Debug, Default)]
pub struct Claims {
    entries: HashMap<PodOnNode, Vec<Container>>,
    /// How many entries were not believed.
    rejected: BTreeMap<Rejection, usize>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct PodOnNode {
    node: String,
    uid: String,
}

/// Which node was not believed, and why.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rejection {
    pub node: String,
    pub doubt: Doubt,
}

/// Why an entry is not believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Doubt {
    /// It does not have the form of an entry.
    Unreadable,
    /// No pod of that name and UID is on the node. An honest report has this for a moment after a pod is deleted.
    NoSuchPod,
    /// The pod has no container of that name and image.
    NoSuchContainer,
    /// A text in the finding does not have its form.
    InvalidFinding,
}

/// The entries about one pod that are believed.
#[derive(Debug, Default)]
pub struct Believed(Vec<Container>);

impl Claims {
    /// Adds the entries of a report.
    pub fn add(&mut self, report: Report) {
        self.reject(&report.node, Doubt::Unreadable, report.unreadable);
        for entry in report.entries {
            let key = PodOnNode { node: report.node.clone(), uid: entry.pod_uid.clone() };
            self.entries.entry(key).or_insert_with(|| Vec::with_capacity(1)).push(entry);
        }
    }

    /// Takes what a pod's own node says of it, and returns the part that the pod bears out.
    pub fn believe(&mut self, pod: &ListedPod) -> Believed {
        let key = PodOnNode { node: pod.node.clone(), uid: pod.uid.clone() };
        let mut believed = Vec::new();
        for entry in self.entries.remove(&key).unwrap_or_default() {
            match doubt(&entry, pod) {
                Some(doubt) => self.reject(&pod.node, doubt, 1),
                None => believed.push(entry),
            }
        }
        Believed(believed)
    }

    /// Counts the entries that were not believed, once every pod has had its turn.
    pub fn finish(mut self) -> BTreeMap<Rejection, usize> {
        for (pod, entries) in std::mem::take(&mut self.entries) {
            self.reject(&pod.node, Doubt::NoSuchPod, entries.len());
        }
        self.rejected
    }

    fn reject(&mut self, node: &str, doubt: Doubt, count: usize) {
        if count > 0 {
            *self.rejected.entry(Rejection { node: node.into(), doubt }).or_default() += count;
        }
    }
}

fn doubt(entry: &Container, pod: &ListedPod) -> Option<Doubt> {
    if entry.pod != pod.name {
        return Some(Doubt::NoSuchPod);
    }
    if !pod.containers.iter().any(|each| each.name == entry.name && each.image == entry.image) {
        return Some(Doubt::NoSuchContainer);
    }
    entry.finding.as_ref().is_some_and(|finding| !is_valid(finding)).then_some(Doubt::InvalidFinding)
}

impl Believed {
    /// The entry about a container.
    pub fn of(&self, container: &str) -> Option<&Container> {
        self.0.iter().find(|entry| entry.name == container)
    }

    /// Whether nothing is known of the pod.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Doubt {
    /// The name in metrics and in the log.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unreadable => "Unreadable",
            Self::NoSuchPod => "NoSuchPod",
            Self::NoSuchContainer => "NoSuchContainer",
            Self::InvalidFinding => "InvalidFinding",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inventory::fixtures::{entry, pod};

    #[test]
    fn an_entry_is_believed_only_if_the_pod_bears_it_out() {
        let pod = pod("n1", "cart:1");
        let honest = || entry(&pod, "go");
        let mut forged = honest();
        forged.finding.as_mut().unwrap().executable = "../sh".into();
        for (node, entry, expected) in [
            ("n1", honest(), None),
            ("n1", Container { finding: None, ..honest() }, None),
            ("n2", honest(), Some(Doubt::NoSuchPod)),
            ("n1", Container { pod_uid: "2".into(), ..honest() }, Some(Doubt::NoSuchPod)),
            ("n1", Container { pod: "other".into(), ..honest() }, Some(Doubt::NoSuchPod)),
            ("n1", Container { name: "other".into(), ..honest() }, Some(Doubt::NoSuchContainer)),
            ("n1", Container { image: "cart:2".into(), ..honest() }, Some(Doubt::NoSuchContainer)),
            ("n1", forged, Some(Doubt::InvalidFinding)),
        ] {
            let mut claims = Claims::default();
            claims.add(Report { node: node.into(), entries: vec![entry.clone()], ..Report::default() });
            assert_eq!(claims.believe(&pod).is_empty(), expected.is_some(), "{entry:?}");
            let rejected = expected.map(|doubt| (Rejection { node: node.into(), doubt }, 1));
            assert_eq!(claims.finish(), BTreeMap::from_iter(rejected), "{entry:?}");
        }
    }
}

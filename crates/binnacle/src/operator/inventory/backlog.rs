//! The recorder's pending work. It is bounded, and no node can take another's turn.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use binnacle_plan::inventory::Report;

/// The most entries that wait for one node. A rescan reads what does not fit.
const MAX_ENTRIES_OF_NODE: usize = 500;
/// The most that wait for all nodes together.
const MAX_ENTRIES: usize = 4000;
/// The most reports of one node that are checked in one round.
const REPORTS_IN_ROUND: usize = 8;
/// With more namespaces waiting than this, as at the first start of the agents, one rescan of all is faster.
const MAX_SINGLE_RESCANS: usize = 32;

/// What is to be checked or rescanned.
#[derive(Default)]
pub struct Backlog {
    /// For each node, its reports in the order of their arrival, cut down to their new entries.
    news: BTreeMap<String, VecDeque<Report>>,
    entry_count: usize,
    /// The namespaces to rescan, in the order of their turns.
    rescans: VecDeque<String>,
    /// The namespaces in which replicas disagreed at the last rescan.
    disputed: BTreeSet<String>,
}

impl Backlog {
    /// Queues the new entries of a report.
    pub fn add(&mut self, news: Report) {
        let of_node: usize = self.news.get(&news.node).into_iter().flatten().map(size).sum();
        if of_node + size(&news) > MAX_ENTRIES_OF_NODE || self.entry_count + size(&news) > MAX_ENTRIES {
            return self.ask_for_rescan(&news.namespace);
        }
        self.entry_count += size(&news);
        self.news.entry(news.node.clone()).or_default().push_back(news);
    }

    /// Takes a few reports of each node.
    pub fn take_round(&mut self) -> Vec<Report> {
        let mut round = Vec::new();
        self.news.retain(|_, reports| {
            round.extend(reports.drain(..reports.len().min(REPORTS_IN_ROUND)));
            !reports.is_empty()
        });
        self.entry_count -= round.iter().map(size).sum::<usize>();
        round
    }

    /// Queues a namespace for a rescan, unless it waits for one already.
    pub fn ask_for_rescan(&mut self, namespace: &str) {
        if !self.awaits_rescan(namespace) {
            self.rescans.push_back(namespace.into());
        }
    }

    /// Whether a namespace is queued for a rescan.
    pub fn awaits_rescan(&self, namespace: &str) -> bool {
        self.rescans.iter().any(|waiting| waiting == namespace)
    }

    /// Takes the namespace that has waited longest. It counts as disputed, so that a change during its rescan is not lost.
    pub fn take_rescan(&mut self) -> Option<String> {
        let namespace = self.rescans.pop_front()?;
        self.set_disputed(&namespace, true);
        Some(namespace)
    }

    /// Whether so many namespaces wait that all should be rescanned at once.
    pub fn needs_rescan_of_all(&self) -> bool {
        self.rescans.len() > MAX_SINGLE_RESCANS
    }

    /// Forgets what a rescan of all namespaces is about to find out again.
    pub fn clear_rescans(&mut self) {
        self.rescans.clear();
        self.disputed.clear();
    }

    /// Records whether a namespace has replicas that disagree.
    pub fn set_disputed(&mut self, namespace: &str, is_disputed: bool) {
        if is_disputed {
            self.disputed.insert(namespace.into());
        } else {
            self.disputed.remove(namespace);
        }
    }

    /// Notes that findings have come or gone in a namespace, which may decide a dispute there.
    pub fn reopen_dispute(&mut self, namespace: &str) {
        if self.disputed.remove(namespace) {
            self.ask_for_rescan(namespace);
        }
    }

    /// Whether there is nothing to do.
    pub fn is_empty(&self) -> bool {
        self.news.is_empty() && self.rescans.is_empty()
    }
}

/// A report with nothing readable in it takes room too.
fn size(report: &Report) -> usize {
    report.entries.len().max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn news(node: &str, namespace: &str) -> Report {
        Report { node: node.into(), namespace: namespace.into(), unreadable: 1, ..Report::default() }
    }

    #[test]
    fn a_node_that_floods_gets_its_share_and_holds_up_no_other() {
        let mut backlog = Backlog::default();
        (0..MAX_ENTRIES).for_each(|_| backlog.add(news("loud", "a")));
        backlog.add(news("quiet", "b"));
        assert_eq!(backlog.entry_count, MAX_ENTRIES_OF_NODE + 1);
        let round = backlog.take_round();
        assert_eq!((round.len(), round[REPORTS_IN_ROUND].node.as_str()), (REPORTS_IN_ROUND + 1, "quiet"));
        assert_eq!([backlog.take_rescan(), backlog.take_rescan()], [Some("a".into()), None]);
        while !backlog.take_round().is_empty() {}
        assert!(backlog.is_empty() && backlog.entry_count == 0);
    }

    #[test]
    fn a_dispute_is_rescanned_again_only_after_a_change() {
        let mut backlog = Backlog::default();
        backlog.set_disputed("a", true);
        backlog.reopen_dispute("b");
        assert!(backlog.is_empty());
        backlog.reopen_dispute("a");
        assert_eq!(backlog.take_rescan(), Some("a".into()));
        backlog.reopen_dispute("a");
        assert!(backlog.awaits_rescan("a"), "a change during the rescan is lost");
    }
}

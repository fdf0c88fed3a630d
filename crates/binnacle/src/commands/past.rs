//! Asks the agents for their histories, for `profile --since` and `why`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use binnacle_api::moment::Window;
use binnacle_profile::history::{self, History, Joiner, Query};
use binnacle_profile::units::NANOS_PER_SECOND;
use binnacle_profile::{Attributes, Event, Merger, Profile, key};

use super::agents::{Agents, on_each_node};
use crate::output::some_of;

/// A revision counts as running at the end if it had a sample this shortly before. A quiet pod has few.
const STILL_RUNNING_NANOS: u64 = 60 * NANOS_PER_SECOND;

/// What some nodes remember of one time.
pub struct Past {
    /// The histories of the nodes that had anything to tell, joined.
    pub history: History,
    /// Those nodes.
    pub nodes: Vec<String>,
    /// What it lacks, as sentences.
    pub gaps: Vec<String>,
    /// Whether some node could not be asked.
    pub lacks_nodes: bool,
}

impl Past {
    /// Asks some nodes, and fails if none answers. Pods that are gone may have run on any node.
    pub async fn fetch(agents: &Agents, nodes: &[String], query: &Query) -> Result<Self> {
        let asked = BTreeMap::from_iter(nodes.iter().map(|node| (node.clone(), ())));
        let ask = async |node: &str, ()| Ok(history::decode(&agents.ask(node, history::PATH, query).await?)?);
        let answers = on_each_node(asked, ask).await;
        ensure!(!answers.is_empty(), "no node's history could be read");

        let mut joiner = Joiner::new(Merger::default());
        let (mut telling, mut doubtful, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
        for (node, history) in &answers {
            if !history.profile.samples.is_empty() || !history.waits.is_empty() {
                joiner.add(history);
                telling.push(node.clone());
                gaps.extend(history.gaps(query).into_iter().map(|gap| format!("on node {node}, {gap}")));
            } else if !history.gaps(query).is_empty() {
                doubtful.push(node.as_str());
            }
        }
        if !doubtful.is_empty() {
            gaps.push(format!(
                "these nodes lack some of that time, and may have had pods of it then: {}",
                some_of(&doubtful)
            ));
        }
        let unread = Vec::from_iter(nodes.iter().filter(|node| !answers.contains_key(*node)).map(String::as_str));
        if !unread.is_empty() {
            gaps.push(format!("these nodes could not be asked: {}", some_of(&unread)));
        }
        Ok(Self { history: joiner.finish(), nodes: telling, gaps, lacks_nodes: !unread.is_empty() })
    }
}

/// The query for an event's stacks in some time, without the waits. A workload is as in `Deployment/cart`.
pub fn query(window: Window, namespace: Option<&str>, workload: Option<&str>, event: Event) -> Query {
    let Window { since_millis, until_millis } = window;
    let (namespace, workload) = (namespace.map(Into::into), workload.map(Into::into));
    Query { since_millis, until_millis, namespace, workload, event, ..Query::default() }
}

/// The revisions in some profiles, the newest first.
///
/// Those that still ran at the end are the newest, as after a rollback. Among them it is the one whose first pod came last,
/// as a canary does.
pub fn revisions<'a>(profiles: impl IntoIterator<Item = &'a Profile>) -> Vec<String> {
    let mut seen: BTreeMap<&String, Seen<'_>> = BTreeMap::new();
    for profile in profiles {
        for sample in &profile.samples {
            let process = &profile.processes[sample.process];
            let Some(revision) = process.get(key::REVISION) else { continue };
            let first_pod = process.get(key::POD_START);
            let last_nanos = sample.times.iter().max().map_or(0, |time| time.saturating_add(profile.time_step_nanos));
            let known = seen.entry(revision).or_insert(Seen { first_pod, last_nanos });
            *known = Seen { first_pod: first_pod.min(known.first_pod), last_nanos: last_nanos.max(known.last_nanos) };
        }
    }
    let end_nanos = seen.values().map(|each| each.last_nanos).max().unwrap_or(0);
    let mut all = Vec::from_iter(seen);
    all.sort_by_key(|(_, each)| Reverse((end_nanos - each.last_nanos < STILL_RUNNING_NANOS, each.first_pod)));
    all.into_iter().map(|(revision, _)| revision.clone()).collect()
}

/// When a revision's first pod was created, and when the last was sampled.
struct Seen<'a> {
    first_pod: Option<&'a String>,
    last_nanos: u64,
}

/// Whether a profile has a sample of some revision.
pub fn has_revision(profile: &Profile, revision: &str) -> bool {
    profile.samples.iter().any(|sample| is_of_revision(&profile.processes[sample.process], revision))
}

/// A profile with only the samples of one revision.
pub fn only_revision(profile: &Profile, revision: &str) -> Profile {
    let mut selected = profile.clone();
    selected.samples.retain(|sample| is_of_revision(&profile.processes[sample.process], revision));
    // The merger leaves out what no sample refers to.
    let mut merger = Merger::default();
    merger.add(&selected);
    merger.finish()
}

fn is_of_revision(process: &Attributes, revision: &str) -> bool {
    process.get(key::REVISION).is_some_and(|each| each == revision)
}

//! What a node's agent records, and how it is asked for that. Records are stored and parsed: add fields, never rename them.

use serde::{Deserialize, Serialize};

use crate::text::Text;

/// Takes a POST of a [`Query`], and gives a [`Page`].
pub const PATH: &str = "/v1/audit";

/// Text and not enums, so that an earlier release reads a later one's records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub id: String,
    /// RFC 3339, in UTC.
    pub time: String,
    pub node: String,
    pub control: String,
    /// One of [`action`].
    pub action: String,
    /// One of [`outcome`].
    pub outcome: String,
    pub target: Target,
    /// The whole path. Empty for an eviction.
    pub file: String,
    /// As the file had them.
    pub before: String,
    pub after: String,
    pub reason: String,
    pub error: Option<String>,
    /// For a change to a whole class, its pods at the time, as `namespace/name`.
    pub affected: Vec<String>,
}

pub mod action {
    pub const SET: &str = "set";
    /// Someone else had changed the file.
    pub const MEND: &str = "mend";
    pub const RESTORE: &str = "restore";
    pub const EVICT: &str = "evict";
}

pub mod outcome {
    pub const DONE: &str = "done";
    pub const FAILED: &str = "failed";
    /// Someone else keeps changing the file, so it is left to them.
    pub const YIELDED: &str = "yielded";
    /// The agent was killed in the act, and nothing shows any more whether it happened.
    pub const UNKNOWN: &str = "unknown";
    /// Only ever in the log.
    pub const DRY_RUN: &str = "dry-run";
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    /// As in `/proc/PID/cgroup`.
    pub cgroup: Option<String>,
    /// As `namespace/name`, or its UID if that is not known.
    pub pod: Option<String>,
    pub container: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Query {
    /// The `next` of an earlier page.
    pub after: i64,
    /// Since the epoch.
    pub since_millis: i64,
    /// A name, or `namespace/name`.
    pub pod: Option<String>,
    /// The pod is BestEffort and on this node, so the limits that were set before it came concern it too.
    pub shares_limit: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Page {
    /// Oldest first.
    pub records: Vec<Record>,
    pub next: i64,
    pub has_more: bool,
    /// How many records were left out because they cannot be read.
    pub damaged: u64,
}

impl Query {
    pub fn selects_pod_of(&self, record: &Record) -> bool {
        let Some(wanted) = &self.pod else { return true };
        let is_it = |pod: &String| pod == wanted || pod.split_once('/').is_some_and(|(_, name)| name == wanted);
        record.target.pod.iter().chain(&record.affected).any(is_it)
            || self.shares_limit && record.control == "cpuSuppression" && record.target.pod.is_none()
    }
}

impl Record {
    /// For people: what was done, then why, then the error if there was one.
    pub fn text(&self) -> Text {
        let Self { time, node, action, outcome, target, before, after, reason, .. } = self;
        let mut what = format!("{}Z {node} {action}", time.split(['.', 'Z']).next().unwrap_or_default());
        if outcome != outcome::DONE {
            what += &format!(" ({outcome})");
        }
        let file = self.file.rsplit('/').next().filter(|file| !file.is_empty());
        for part in [target.pod.as_deref().or(target.cgroup.as_deref()), target.container.as_deref(), file]
            .into_iter()
            .flatten()
        {
            what += &format!(" {part}");
        }
        if file.is_some() {
            what += &format!(": {before:?} -> {after:?}");
        }
        let error = self.error.as_ref().map(|error| format!("    error: {error}"));
        [what, format!("    {reason}")].into_iter().chain(error).collect()
    }
}

//! What a node's agent records, and how it is asked for that. Records are stored and parsed: add fields, never rename them.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

use crate::text::Text;

/// The path of the audit's API, which takes a POST of a [`Query`] and gives a [`Page`].
pub const PATH: &str = "/v1/audit";

/// One thing that an agent has done, or has tried to do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// A random ID, by which a record is never stored twice.
    pub id: String,
    /// When it was made, as RFC 3339 in UTC.
    pub time: String,
    /// The node's name.
    pub node: String,
    /// The part of the policy that called for it.
    pub control: Control,
    /// What was done.
    pub action: Action,
    /// How it ended.
    pub outcome: Outcome,
    /// What it was done to.
    pub target: Target,
    /// The file's whole path. Empty for an eviction.
    pub file: String,
    /// The file's text before.
    pub before: String,
    /// The file's text after.
    pub after: String,
    /// Why it was done.
    pub reason: String,
    /// Why it failed, if it did.
    pub error: Option<String>,
    /// For a change to a whole class, its pods at the time, as `namespace/name`.
    pub affected: Vec<String>,
    /// The services that a batch pod was made to yield to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub protects: Vec<Protected>,
}

/// A service that a change was made for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Protected {
    /// The pod as `namespace/name`, or its UID if that is not known.
    pub pod: String,
    /// How long its threads had waited for the batch work that was changed. Without BPF, it is their whole wait.
    pub wait_seconds: f64,
    /// The time in which that was measured, just before the change.
    pub seconds: f64,
}

impl Protected {
    /// A pod that has `waited` so long `within` some time.
    pub fn new(pod: &str, waited: Duration, within: Duration) -> Self {
        Self { pod: pod.into(), wait_seconds: waited.as_secs_f64(), seconds: within.as_secs_f64() }
    }
}

/// Defines an enum that is stored as a word. An unknown word is kept, so that later releases' records stay readable.
macro_rules! stored_words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
        #[serde(from = "String")]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
            /// A word that this release does not know. The default, for a missing field, is the empty one.
            Other(String),
        }

        impl $name {
            /// The word that is stored and shown.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $word,)+
                    Self::Other(word) => word,
                }
            }
        }

        impl From<String> for $name {
            fn from(word: String) -> Self {
                match word.as_str() {
                    $($word => Self::$variant,)+
                    _ => Self::Other(word),
                }
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::Other(String::new())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.as_str())
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }
    };
}

stored_words! {
    /// A part of a NodePolicy that changes files or evicts pods.
    Control {
        /// Batch pods' priority, and the steps beyond it.
        LatencyProtection = "latencyProtection",
        /// The limit on the BestEffort class.
        CpuSuppression = "cpuSuppression",
        /// `cpu.idle` on BestEffort pods.
        CpuIdle = "cpuIdle",
        /// Bursts for containers with a CPU limit.
        CpuBurst = "cpuBurst",
        /// `memory.min`, `memory.low` and `memory.high`.
        MemoryProtection = "memoryProtection",
        /// `minFreeKbytesFactor` and `watermarkScaleFactor`.
        Sysctl = "sysctl",
        /// Shares of cache and memory bandwidth.
        Resctrl = "resctrl",
        /// Eviction for lack of memory.
        MemoryEviction = "memoryEviction",
        /// Eviction for lack of CPU.
        CpuEviction = "cpuEviction",
    }
}

stored_words! {
    /// What an agent did.
    Action {
        /// It wrote a desired value.
        Set = "set",
        /// It wrote a desired value again, since someone else had changed the file.
        Reapply = "mend",
        /// It wrote a file's original value back.
        Restore = "restore",
        /// It evicted a pod.
        Evict = "evict",
    }
}

stored_words! {
    /// How an action ended.
    Outcome {
        /// It worked.
        Done = "done",
        /// It was refused, or could not be tried.
        Failed = "failed",
        /// Someone else keeps changing the file, so it is left to them.
        Yielded = "yielded",
        /// Nothing shows whether it happened: the agent was killed in the act, or an eviction got no answer.
        Unknown = "unknown",
        /// It would have been done, but for a dry run. This is only ever in the log.
        DryRun = "dry-run",
    }
}

/// The cgroup, pod and container that a record is about. A sysctl has none of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    /// The cgroup, as in `/proc/PID/cgroup`.
    pub cgroup: Option<String>,
    /// The pod as `namespace/name`, or its UID if that is not known.
    pub pod: Option<String>,
    /// The container's name, or its ID if that is not known.
    pub container: Option<String>,
}

/// A request for one page of records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Query {
    /// Where to start: 0, or the `next` of an earlier page.
    pub after: i64,
    /// The time of the oldest record to give, in milliseconds since the epoch.
    pub since_millis: i64,
    /// The pod that the records must concern, by name or as `namespace/name`.
    pub pod: Option<String>,
    /// The namespace of which they must concern a pod.
    pub namespace: Option<String>,
    /// Whether that pod is BestEffort and on this node, so that the limits that were set before it came concern it too.
    pub shares_limit: bool,
}

/// The answer to a [`Query`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Page {
    /// The records, oldest first.
    pub records: Vec<Record>,
    /// The `after` with which to ask for the next page.
    pub next: i64,
    /// Whether there is a next page already.
    pub has_more: bool,
    /// How many records were left out because they cannot be read.
    pub damaged: u64,
}

impl Query {
    /// Whether a record concerns the pod or namespace that the query names. With neither, every record does.
    pub fn selects_pod_of(&self, record: &Record) -> bool {
        if self.pod.is_none() && self.namespace.is_none() {
            return true;
        }
        let is_wanted = |pod: &String| {
            let (namespace, name) = pod.split_once('/').unwrap_or(("", pod));
            self.namespace.as_ref().is_none_or(|wanted| wanted == namespace)
                && self.pod.as_ref().is_none_or(|wanted| wanted == pod || wanted == name)
        };
        let protected = record.protects.iter().map(|service| &service.pod);
        let names_it = record.target.pod.iter().chain(&record.affected).chain(protected).any(is_wanted);
        let is_class_limit = record.control == Control::CpuSuppression && record.target.pod.is_none();
        names_it || (self.shares_limit && is_class_limit)
    }
}

impl Record {
    /// The record for people to read: what was done, then why, then the error if there was one.
    pub fn text(&self) -> Text {
        let mut lines = vec![self.headline(), format!("    {}", self.reason)];
        if let Some(error) = &self.error {
            lines.push(format!("    error: {error}"));
        }
        lines.into_iter().collect()
    }

    fn headline(&self) -> String {
        let Self { node, action, outcome, target, before, after, .. } = self;
        let whole_seconds = self.time.split(['.', 'Z']).next().unwrap_or_default();
        let mut line = format!("{whole_seconds}Z {node} {action}");
        if *outcome != Outcome::Done {
            line += &format!(" ({outcome})");
        }
        if let Some(owner) = target.pod.as_ref().or(target.cgroup.as_ref()) {
            line += &format!(" {owner}");
        }
        if let Some(container) = &target.container {
            line += &format!(" {container}");
        }
        let file_name = self.file.rsplit('/').next().unwrap_or_default();
        if !file_name.is_empty() {
            line += &format!(" {file_name}: {before:?} -> {after:?}");
        }
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_and_unknown_words_are_written_back_as_they_were_read() {
        for (control, action, outcome, expected) in [
            ("cpuIdle", "mend", "dry-run", (Control::CpuIdle, Action::Reapply, Outcome::DryRun)),
            ("a", "Set", "", (Control::Other("a".into()), Action::Other("Set".into()), Outcome::default())),
        ] {
            let stored = format!(
                r#"{{"id":"1","time":"","node":"n","control":"{control}","action":"{action}","outcome":"{outcome}","target":{{"cgroup":null,"pod":null,"container":null}},"file":"","before":"","after":"","reason":"","error":null,"affected":[]}}"#
            );
            let record: Record = serde_json::from_str(&stored).unwrap();
            assert_eq!(serde_json::to_string(&record).unwrap(), stored);
            assert_eq!((record.control, record.action, record.outcome), expected);
        }
    }

    #[test]
    fn the_headline_has_what_the_record_has() {
        for (json, expected) in [
            (
                r#"{"action": "set", "outcome": "done", "target": {"cgroup": "/c"}, "file": "/c/f", "before": "1", "after": "2"}"#,
                r#"set /c f: "1" -> "2""#,
            ),
            (
                r#"{"action": "later", "outcome": "failed", "target": {"cgroup": "/c", "pod": "ns/a", "container": "app"}}"#,
                "later (failed) ns/a app",
            ),
        ] {
            let (time, node) = ("2026-01-01T00:00:00.123Z".into(), "n".into());
            let record = Record { time, node, ..serde_json::from_str(json).unwrap() };
            assert_eq!(record.headline(), format!("2026-01-01T00:00:00Z n {expected}"));
        }
    }
}

//! What `binnacle profile` is asked about.

use std::fmt;

use anyhow::{Result, ensure};
use binnacle_plan::names::is_object_name;

use crate::manifests::workload::WorkloadKind;

/// The names by which kubectl knows the kind Node.
const NODE_WORDS: [&str; 3] = ["node", "nodes", "no"];

/// Whose processes a profile has.
pub enum Scope {
    /// Those of a workload's pods, on any node.
    Workload { kind: &'static WorkloadKind, namespace: String, name: String },
    /// Those on one node: all, or only those of a namespace's pods.
    Node { name: String, namespace: Option<String> },
}

impl Scope {
    /// Parses the arguments `KIND/NAME`, or `KIND NAME`.
    pub fn parse(words: &[String], namespace: Option<&str>, default_namespace: &str) -> Result<Self> {
        let wanted = words.join("/");
        if let Some((kind, name)) = wanted.split_once('/')
            && NODE_WORDS.iter().any(|word| word.eq_ignore_ascii_case(kind))
        {
            ensure!(is_object_name(name), "{name:?} is not the name of a node");
            return Ok(Self::Node { name: name.into(), namespace: namespace.map(Into::into) });
        }
        let (kind, name) = WorkloadKind::parse_with_name(words)?;
        Ok(Self::Workload { kind, namespace: namespace.unwrap_or(default_namespace).into(), name })
    }

    /// Its namespace, if it has only one.
    pub fn namespace(&self) -> Option<&str> {
        match self {
            Self::Workload { namespace, .. } => Some(namespace),
            Self::Node { namespace, .. } => namespace.as_deref(),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Workload { kind, namespace, name } => write!(out, "{} {namespace}/{name}", kind.name),
            Self::Node { name, namespace: None } => write!(out, "Node {name}"),
            Self::Node { name, namespace: Some(namespace) } => write!(out, "Namespace {namespace} on node {name}"),
        }
    }
}

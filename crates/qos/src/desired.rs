//! What the planners hand to the executor, and what it answers of an eviction.

use std::path::PathBuf;
use std::sync::Arc;

use binnacle_api::node_audit::{Protected, Target};

use crate::knob::{Knob, Value};

/// The value that one file should hold.
#[derive(Clone, Debug)]
pub struct Desired {
    /// The file.
    pub path: PathBuf,
    /// The kind of file, which says how it is read and written.
    pub knob: Knob,
    /// The value.
    pub value: Value,
    /// Whose file it is, for the audit.
    pub target: Target,
    /// Why it should hold that value. Many files can share one rationale.
    pub rationale: Arc<Rationale>,
}

/// The explanation of a change, for the audit.
#[derive(Clone, Debug, Default)]
pub struct Rationale {
    /// The reason in words, with the arithmetic behind it.
    pub reason: String,
    /// The pods that a change to a whole class affects.
    pub affected: Vec<String>,
    /// The services that the change is made for.
    pub protects: Vec<Protected>,
}

impl Rationale {
    /// A rationale that lists no affected pods.
    pub fn new(reason: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { reason: reason.into(), ..Self::default() })
    }
}

/// Why a control cannot work on this node.
#[derive(Debug, PartialEq, Eq)]
pub struct Unsupported(pub String);

/// A planner's answer: the desired values of all the files that its control needs.
pub type Plan = Result<Vec<Desired>, Unsupported>;

/// What became of a pod whose eviction was asked for. The executor finds that out, and the planner remembers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvictionOutcome {
    /// The pod counts as going: the eviction was accepted, if only as a dry run, or no answer came.
    Going,
    /// The API server has refused, so the pod stays.
    Refused,
}

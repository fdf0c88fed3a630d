//! InstrumentationHold: an injection that binnacle withholds, because pods failed with it.
//!
//! A doc comment on a type with a schema becomes a description in the CRD. Plain comments stay out of it.

mod remedy;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::remedy::retry_command;
use crate::crd_parts::{Column, cluster_scoped_crd};
use crate::{Injection, schema};

/// The kind of a hold.
pub const KIND: &str = "InstrumentationHold";
/// The name of holds in API paths and in RBAC rules.
pub const PLURAL: &str = "instrumentationholds";

/// One injection that is withheld. binnacle writes it, and `binnacle retry` deletes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// A language, or `sidecar`.
    #[schemars(with = "String")]
    pub injection: Injection,
    /// The digest of the config and image that failed, as the pods' status annotation has it.
    pub digest: String,
    /// The Instrumentation or collector, as `namespace/name`.
    #[serde(default)]
    pub resource: String,
    /// The image that failed: the agent's, the collector's or the preload library's.
    #[serde(default)]
    pub image: String,
    /// Set if the preload library's image failed. The hold then ends when the operator is given another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preload_image: Option<String>,
    /// The workload from which it is withheld. If there is none, it is withheld from all but those in `exempt`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workload: Option<Workload>,
    /// The workloads that ran the injection well before it was withheld from all, each as `Kind namespace/name`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exempt: Vec<String>,
    /// The kind of failure.
    pub cause: Cause,
    /// What was seen, for a person to read.
    #[serde(default)]
    pub message: String,
    /// `Suspected` until a pod has run without the injection. Then `Confirmed`, or `Cleared` if that pod failed too.
    pub blame: Blame,
}

// The workload of a hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Workload {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    /// The digest of the application's images, as the pods' status annotation has it. Other images end the hold.
    pub application: String,
}

// How a pod failed. A doc comment on a variant would change the schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Cause {
    // An image that binnacle added cannot be pulled.
    ImagePull,
    // A container that binnacle added fails.
    AddedContainerFailed,
    // The application exits again and again.
    Crash,
    // The application is killed for memory.
    OutOfMemory,
    // The application runs, and does not get ready.
    NeverReady,
}

// Whether the injection is what made the pods fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Blame {
    // No pod has run without it for long enough to tell.
    Suspected,
    // A pod runs well without it.
    Confirmed,
    // A pod fails without it too. Nothing is withheld, and the record keeps binnacle from trying the same again.
    Cleared,
}

impl Cause {
    /// Every cause.
    pub const ALL: [Self; 5] =
        [Self::ImagePull, Self::AddedContainerFailed, Self::Crash, Self::OutOfMemory, Self::NeverReady];

    /// The name, as holds and metrics spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::ImagePull => "ImagePull",
            Self::AddedContainerFailed => "AddedContainerFailed",
            Self::Crash => "Crash",
            Self::OutOfMemory => "OutOfMemory",
            Self::NeverReady => "NeverReady",
        }
    }

    /// Whether what fails is a container that the injection added, so that a pod without it cannot fail in that way.
    pub fn is_in_added_container(self) -> bool {
        matches!(self, Self::ImagePull | Self::AddedContainerFailed)
    }
}

impl Spec {
    /// Whether the hold withholds anything.
    pub fn is_in_force(&self) -> bool {
        self.blame != Blame::Cleared
    }
}

/// The CustomResourceDefinition of holds.
pub fn crd() -> Value {
    let names = json!({"kind": KIND, "plural": PLURAL, "singular": KIND.to_lowercase(), "shortNames": ["insthold"]});
    let columns = [
        Column { name: "Namespace", data_type: "string", path: ".spec.workload.namespace" },
        Column { name: "Workload", data_type: "string", path: ".spec.workload.name" },
        Column { name: "Injection", data_type: "string", path: ".spec.injection" },
        Column { name: "Cause", data_type: "string", path: ".spec.cause" },
        Column { name: "Blame", data_type: "string", path: ".spec.blame" },
    ];
    cluster_scoped_crd(names, &columns, &schema::of::<Spec>(), None)
}

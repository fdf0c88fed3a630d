//! What was decided, and why.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use binnacle_api::{Injection, NoteCode, Outcome, Reason};
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::hold::Hold;
use super::input::Owner;
use super::remedy::remedy;
use super::sighting::Sighting;
use super::signs::InjectedContainer;

/// All that the injector has to say about one pod.
#[derive(Debug, Default)]
pub struct Plan {
    /// The outcome of each request, in the order of injection.
    pub decisions: Vec<Decision>,
    /// What policies in preview would decide.
    pub previews: Vec<Decision>,
    /// The added containers by which the injections can be recognized.
    pub added_containers: Vec<InjectedContainer>,
    /// Notes on the pod as a whole.
    pub notes: Vec<Note>,
    /// The names of the pod's own containers, if it asked for anything.
    pub containers: Vec<String>,
    /// The owner of its ReplicaSet or Job if that is known, or else its direct owner.
    pub owner: Option<Owner>,
    /// A JSON patch, or `None` if the pod stays as it is.
    pub patch: Option<Vec<u8>>,
}

impl Plan {
    /// The decisions for what was asked for and cannot be given.
    pub fn refusals(&self) -> impl Iterator<Item = &Decision> {
        self.decisions.iter().filter(|decision| decision.outcome == Outcome::Refused)
    }

    /// One line for each thing that whoever creates the pod should hear of.
    pub fn warnings(&self) -> Vec<String> {
        let notes = self.notes.iter().chain(self.decisions.iter().flat_map(|decision| &decision.notes));
        let notes = notes.filter(|note| note.code.is_warning()).map(Note::to_string);
        let unseen = self.decisions.iter().filter(|decision| decision.reason == Reason::NotSeen);
        self.refusals().chain(unseen).map(Decision::to_string).chain(notes).collect()
    }
}

/// The outcome of one request, for one container or for the whole pod.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    /// What was asked for.
    pub injection: Injection,
    /// The container, or `None` if the decision holds for the whole pod.
    pub container: Option<String>,
    /// Whether it was injected, skipped or refused.
    pub outcome: Outcome,
    /// The stable code for why.
    pub reason: Reason,
    /// What was done or what is in the way, for a person to read.
    pub message: String,
    /// What the user can do about it.
    pub remedy: Option<Cow<'static, str>>,
    /// Who asked for it.
    pub requested_by: RequestedBy,
    /// The Instrumentation or collector, as `namespace/name`.
    pub resource: Option<String>,
    /// What the inventory says of the container, if anything.
    #[serde(rename = "evidence")]
    pub sighting: Option<Arc<Sighting>>,
    /// The C library or the Go program that the injection is made for, if the inventory supplied that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made_for: Option<String>,
    /// The digest of what the injection takes from that resource.
    #[serde(skip)]
    pub digest: Option<Digest>,
    /// The digest of the application's own images that the injection goes into.
    #[serde(skip)]
    pub application: Option<String>,
    /// The image of the preload library, if the injection uses that.
    #[serde(skip)]
    pub preload_image: Option<String>,
    /// The hold that withholds the injection, if one does.
    #[serde(skip)]
    pub hold: Option<Arc<Hold>>,
    /// What was assumed or adjusted on the way.
    pub notes: Vec<Note>,
}

impl Decision {
    /// Makes a decision for the whole pod, with the outcome and the remedy that its reason implies.
    pub(crate) fn new(injection: Injection, requested_by: RequestedBy, reason: Reason, message: String) -> Self {
        Self {
            injection,
            container: None,
            outcome: reason.outcome(),
            reason,
            message,
            remedy: remedy(reason).map(Cow::Borrowed),
            requested_by,
            resource: None,
            sighting: None,
            made_for: None,
            digest: None,
            application: None,
            preload_image: None,
            hold: None,
            notes: Vec::new(),
        }
    }

    /// Narrows a decision to one container, of which the inventory says this.
    pub(crate) fn for_container(self, container: &str, sighting: Option<Arc<Sighting>>) -> Self {
        Self { container: Some(container.into()), sighting, ..self }
    }

    /// The digest that a pod with this injection records.
    pub fn digest_text(&self) -> Option<&str> {
        self.digest.as_ref().map(|digest| digest.text.as_str())
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.injection, self.outcome.name())?;
        if let Some(container) = &self.container {
            write!(f, " for container {container}")?;
        }
        write!(f, " ({}): {}", self.reason, self.message)
    }
}

/// Who asked for an injection, as reports show it. Nothing is decided from its texts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestedBy {
    /// Where the request is written.
    pub on: Origin,
    /// The annotation's key. For a policy, it is the annotation that would ask for the same, if any would.
    #[serde(skip_deserializing)]
    pub annotation: &'static str,
    /// That annotation's value.
    pub value: String,
    /// The policy's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// Whether the policy says `auto`, so that the language is the inventory's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub auto: bool,
}

/// Where a request is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// In an annotation of the pod.
    Pod,
    /// In an annotation of its namespace.
    Namespace,
    /// In an InstrumentationPolicy.
    Policy,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pod => "pod",
            Self::Namespace => "namespace",
            Self::Policy => "policy",
        })
    }
}

/// Something that was assumed, or that deserves a look, although nothing was refused.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Note {
    /// The stable code for its kind.
    pub code: NoteCode,
    /// The details, for a person to read.
    pub message: String,
}

impl Note {
    /// Makes a note.
    pub fn new(code: NoteCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.code)
    }
}

/// What one injection did to the draft.
pub struct Applied {
    /// A reason whose outcome is "injected".
    pub reason: Reason,
    /// What was done, for a person to read.
    pub message: String,
    /// See [`Decision::made_for`].
    pub made_for: Option<String>,
}

impl Applied {
    /// Describes an injection that was made in full.
    pub fn injected(message: impl Into<String>) -> Self {
        Self { reason: Reason::Injected, message: message.into(), made_for: None }
    }
}

/// Why one injection stops.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The stable code.
    pub reason: Reason,
    /// What is in the way, for a person to read.
    pub message: String,
}

/// Stops an injection, as in `return refuse(reason, message)`.
pub fn refuse<T>(reason: Reason, message: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal { reason, message: message.into() })
}

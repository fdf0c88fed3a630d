//! What was decided, and why.

use std::fmt;

use binnacle_api::{Injection, NoteCode, Outcome, Reason};
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::input::Owner;

#[derive(Debug, Default)]
pub struct Plan {
    pub decisions: Vec<Decision>,
    /// What policies in preview would decide.
    pub previews: Vec<Decision>,
    /// The name and image of each container that shows an injection.
    pub added: Vec<(Injection, String, String)>,
    /// Notes on the pod as a whole.
    pub notes: Vec<Note>,
    /// The pod's own containers, if it asked for anything.
    pub containers: Vec<String>,
    /// The outermost owner that is known.
    pub owner: Option<Owner>,
    /// A JSON patch, or `None` if the pod stays as it is.
    pub patch: Option<Vec<u8>>,
}

impl Plan {
    pub fn refusals(&self) -> impl Iterator<Item = &Decision> {
        self.decisions.iter().filter(|decision| decision.outcome == Outcome::Refused)
    }

    /// One line for each thing that whoever creates the pod should hear of.
    pub fn warnings(&self) -> Vec<String> {
        let notes = self.notes.iter().chain(self.decisions.iter().flat_map(|decision| &decision.notes));
        let notes = notes.filter(|note| note.code.is_warning()).map(Note::to_string);
        self.refusals().map(Decision::to_string).chain(notes).collect()
    }
}

/// The outcome of one request, for one container or for the whole pod.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub injection: Injection,
    pub container: Option<String>,
    pub outcome: Outcome,
    pub reason: Reason,
    pub message: String,
    pub remedy: Option<&'static str>,
    pub requested_by: RequestedBy,
    /// The Instrumentation or collector, as `namespace/name`.
    pub resource: Option<String>,
    #[serde(skip)]
    pub digest: Option<Digest>,
    pub notes: Vec<Note>,
}

impl Decision {
    pub(super) fn new(injection: Injection, requested_by: RequestedBy, reason: Reason, message: String) -> Self {
        let (outcome, remedy) = (reason.outcome(), remedy(reason));
        let (container, resource, notes) = (None, None, Vec::new());
        Self { injection, container, outcome, reason, message, remedy, requested_by, resource, digest: None, notes }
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

#[derive(Clone, Debug, Serialize)]
pub struct RequestedBy {
    /// `pod`, `namespace` or `policy`. A policy speaks as the annotation that it stands for.
    pub on: &'static str,
    pub annotation: &'static str,
    pub value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Note {
    pub code: NoteCode,
    pub message: String,
}

impl Note {
    pub fn new(code: NoteCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.code)
    }
}

/// Why one injection stops.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub reason: Reason,
    pub message: String,
}

pub fn refuse<T>(reason: Reason, message: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal { reason, message: message.into() })
}

/// The value of the annotation `binnacle.dev/status`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Status {
    pub decisions: Vec<Recorded>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recorded {
    pub injection: Injection,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
    pub outcome: Outcome,
    /// Text, so that a code from a later release can be read.
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// Of the config and image that were injected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Status {
    /// Anything unreadable counts as empty: users can write the annotation too.
    pub fn read(annotation: Option<&str>) -> Self {
        annotation.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// The annotation for a plan. What an earlier pass recorded stays for what that pass injected.
    pub(super) fn of(plan: &Plan, earlier: Option<&str>) -> Option<String> {
        let earlier = Self::read(earlier);
        let mut decisions = Vec::new();
        for decision in &plan.decisions {
            let mut kept = earlier.decisions.iter().filter(|each| each.injection == decision.injection).peekable();
            if decision.reason == Reason::AlreadyInjected && kept.peek().is_some() {
                decisions.extend(kept.cloned());
            } else if decision.reason == Reason::OptedOut {
                decisions.extend(kept.filter(|each| each.reason == Reason::SidecarRemoved.code()).cloned());
            } else {
                let mut notes: Vec<NoteCode> = decision.notes.iter().map(|note| note.code).collect();
                notes.sort();
                notes.dedup();
                decisions.push(Recorded {
                    injection: decision.injection,
                    container: decision.container.clone(),
                    outcome: decision.outcome,
                    reason: decision.reason.code().into(),
                    resource: decision.resource.clone(),
                    policy: decision.requested_by.policy.clone(),
                    digest: decision.digest_text().filter(|_| decision.outcome == Outcome::Injected).map(Into::into),
                    notes: notes.iter().filter(|code| code.is_recorded()).map(NoteCode::to_string).collect(),
                });
            }
        }
        if decisions.is_empty() {
            return None;
        }
        serde_json::to_string(&Self { decisions }).ok()
    }
}

fn remedy(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::Injected | Reason::AlreadyInjected | Reason::OptedOut | Reason::SidecarRemoved => return None,
        Reason::NotApplicable => return None,
        Reason::SdkOnly => "run each web server in a pod of its own",
        Reason::OutOfScope => "add the namespace to the operator's --watch-namespace",
        Reason::LanguageDisabled => "start binnacle with the flag that enables the language",
        Reason::InstrumentationNotFound => "create the Instrumentation, or name an existing one as namespace/name",
        Reason::CollectorNotFound => "create a collector with mode: sidecar, or name an existing one as namespace/name",
        Reason::InstrumentationAmbiguous | Reason::CollectorAmbiguous => "put one of the names in place of \"true\"",
        Reason::CollectorNotSidecar => "name a collector with mode: sidecar",
        Reason::ReferenceOutOfScope => "move the resource to a watched namespace or the operator's own",
        Reason::ReferenceNotAllowed => "ask its owner to add this namespace to binnacle.dev/allowed-namespaces",
        Reason::InvalidAnnotation => "correct the annotation's value",
        Reason::InvalidResource => "correct the Instrumentation or collector",
        Reason::ContainerNotFound => "correct the names in the annotation",
        Reason::ContainerNamesRequired => "give each language its containers, as in java-container-names",
        Reason::UnsupportedTarget => "name one regular container for this language",
        Reason::WindowsPod => "build the agent into the image and use inject-sdk, or opt out with \"false\"",
        Reason::PodSecurity => "change the resource so that it meets the level, or use a namespace that allows it",
        Reason::LimitRange => "set resources on the Instrumentation or collector that fit, or raise the bound",
        Reason::ResourceQuota => "raise the quota, or set smaller resources on the Instrumentation or collector",
        Reason::ConfigMapMissing => "create it in the pod's namespace, or mark the reference optional",
        Reason::ClaimMissing => "create the claim in the pod's namespace",
        Reason::VolumeMissing => "define the volume in the collector or in the pod",
        Reason::VariableTooLarge => "shorten the value, or run the collector as a deployment",
        Reason::PodTooLarge => "move large values to a ConfigMap, or instrument fewer containers",
        Reason::ProtocolMismatch => "give this language the collector's OTLP/HTTP endpoint, usually on port 4318",
        Reason::UnsupportedPlatform => {
            "run a glibc image on x86-64, or use an agent image built for the pod, or opt out with \"false\""
        }
        Reason::UnsupportedSetting => "give the web server an Instrumentation of its own, without that setting",
        Reason::SecretNotConfirmed => {
            "once the Secret exists, name it in binnacle.dev/tls-secret on the pod or namespace"
        }
        Reason::NameConflict => "rename one of the two containers",
        Reason::MountConflict => "move the container's own mount, or leave the container out",
        Reason::PortConflict => "move the collector's listener, or its metrics reader, to another port",
        Reason::PodConflict => "change that setting in the pod, or in the Instrumentation or collector",
        Reason::AgentConflict => "remove the variable, or use inject-sdk to keep the agent that is there",
        Reason::GoTargetMissing => "set instrumentation.opentelemetry.io/otel-go-auto-target-exe to the program's path",
        Reason::ProcessNamespace => "remove that setting from the pod",
        Reason::LookupFailed => "check the operator's rights and the API server, then recreate the pod",
        Reason::InternalError => "see the operator's log, then recreate the pod",
    })
}

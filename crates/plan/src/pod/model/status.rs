//! The annotation `binnacle.dev/status`, in which a pod keeps the decisions that were made for it.

use binnacle_api::{Injection, NoteCode, Outcome, Reason};
use serde::{Deserialize, Serialize};

use super::report::Decision;

/// The value of the annotation `binnacle.dev/status`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Status {
    /// The decisions, apart from opt-outs.
    pub decisions: Vec<Recorded>,
}

/// A [`Decision`] as a pod records it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recorded {
    /// What was asked for.
    pub injection: Injection,
    /// The container, or `None` if the decision holds for the whole pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
    /// Whether it was injected, skipped or refused.
    pub outcome: Outcome,
    /// The reason's code. It is text, so that a code from a later release can be read.
    pub reason: String,
    /// The Instrumentation or collector, as `namespace/name`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    /// The policy that asked for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// The digest of the config and image that were injected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// The digest of the application's own images, as admission saw them. Holds are for one such digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub application: Option<String>,
    /// The image of the preload library, as admission named it, if the injection uses that.
    #[serde(default, rename = "preloadImage", skip_serializing_if = "Option::is_none")]
    pub preload_image: Option<String>,
    /// The C library or the Go program that the injection is made for, if the inventory supplied that.
    #[serde(default, rename = "madeFor", skip_serializing_if = "Option::is_none")]
    pub made_for: Option<String>,
    /// The codes of the notes that are worth keeping.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Status {
    /// Reads the annotation. Anything unreadable counts as empty, since users can write it too.
    pub fn read(annotation: Option<&str>) -> Self {
        annotation.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// The annotation's text for these decisions, or `None` if there is nothing to record.
    ///
    /// A pod may be admitted twice. What the `earlier` annotation says of an injection or a removal stays, because
    /// the second pass can only see that there is nothing left to do.
    pub(crate) fn annotation(decisions: &[Decision], earlier: Option<&str>) -> Option<String> {
        let earlier = Self::read(earlier);
        let mut status = Self::default();
        for decision in decisions {
            let is_covered = |record: &&Recorded| {
                record.injection == decision.injection
                    && (decision.container.is_none() || record.container == decision.container)
            };
            let records = || earlier.decisions.iter().filter(is_covered);
            match decision.reason {
                Reason::AlreadyInjected if records().next().is_some() => status.decisions.extend(records().cloned()),
                Reason::OptedOut => {
                    let removals = records().filter(|each| each.reason == Reason::SidecarRemoved.code());
                    status.decisions.extend(removals.cloned());
                }
                _ => status.decisions.push(Recorded::of(decision)),
            }
        }
        if status.decisions.is_empty() {
            return None;
        }
        serde_json::to_string(&status).ok()
    }
}

impl Recorded {
    fn of(decision: &Decision) -> Self {
        let mut notes: Vec<NoteCode> = decision.notes.iter().map(|note| note.code).collect();
        notes.retain(|code| code.is_recorded());
        notes.sort();
        notes.dedup();
        // A pod from which an injection is withheld shows whether that injection was to blame.
        let has_digests = decision.outcome == Outcome::Injected || decision.reason == Reason::Withheld;
        Self {
            injection: decision.injection,
            container: decision.container.clone(),
            outcome: decision.outcome,
            reason: decision.reason.code().into(),
            resource: decision.resource.clone(),
            policy: decision.requested_by.policy.clone(),
            digest: decision.digest_text().filter(|_| has_digests).map(Into::into),
            application: decision.application.clone().filter(|_| has_digests),
            preload_image: decision.preload_image.clone().filter(|_| has_digests),
            made_for: decision.made_for.clone().filter(|_| has_digests),
            notes: notes.iter().map(NoteCode::to_string).collect(),
        }
    }
}

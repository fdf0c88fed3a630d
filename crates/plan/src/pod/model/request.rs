//! What a pod is to get. Annotations and policies both become these.
//!
//! Later steps still read the annotations that say how to inject, such as the Go agent's target.

use std::fmt;
use std::sync::Arc;

use binnacle_api::inventory::Libc;
use binnacle_api::{Injection, Language, Outcome, Reason};

use super::report::{Decision, Refusal, RequestedBy};
use super::sighting::Sighting;

/// One injection that is asked for, or opted out of. A pod has at most one request for each.
#[derive(Clone)]
pub struct Request<'a> {
    /// The sidecar, a language, or the one that fits each container.
    pub injection: Injection,
    /// Whether to inject it, and from which resource.
    pub choice: Choice<'a>,
    /// The containers that it is for, unless an annotation names others. With none, it is for the default container.
    pub containers: &'a [String],
    /// Whether other languages may go into the same container. Policies and auto-annotation allow that, since they
    /// cannot know which language a container runs.
    pub shares_container: bool,
    /// Whether an administrator chose the resource, and not whoever may annotate a pod.
    pub is_trusted: bool,
    /// Who asked, for the report.
    pub by: RequestedBy,
}

impl Request<'_> {
    /// Whether it says not to inject.
    pub fn opts_out(&self) -> bool {
        self.choice == Choice::OptOut
    }

    /// Makes a decision on this request.
    pub fn decide(&self, reason: Reason, message: impl Into<String>) -> Decision {
        Decision::new(self.injection, self.by.clone(), reason, message.into())
    }

    /// Makes the decision that a refusal stands for.
    pub fn refuse(&self, refusal: &Refusal) -> Decision {
        self.decide(refusal.reason, &refusal.message)
    }

    /// Makes a decision that nothing is done and nothing is wrong, whichever outcome the reason has elsewhere.
    pub fn skip(&self, reason: Reason, message: impl Into<String>) -> Decision {
        Decision { outcome: Outcome::Skipped, ..self.decide(reason, message) }
    }

    /// The same request for another injection, as when `auto` has picked a language.
    pub fn with_injection(&self, injection: Injection) -> Self {
        Self { injection, by: RequestedBy { annotation: injection.key(), ..self.by.clone() }, ..self.clone() }
    }
}

/// One language's agent for one container.
pub struct ContainerRequest<'a> {
    /// The agent's language.
    pub language: Language,
    /// The name of one of the pod's own containers.
    pub container: &'a str,
    /// Whether a Node.js SDK may read the container's variables, whichever language sets them.
    pub may_run_nodejs: bool,
    /// What the inventory says of the container, if anything.
    pub sighting: Option<Arc<Sighting>>,
    /// The C library of the language's runtime, if the inventory knows it.
    pub libc: Option<Libc>,
}

/// Whether to inject, and from which Instrumentation or collector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice<'a> {
    /// Do not inject.
    OptOut,
    /// Use the only one in the pod's namespace.
    Unnamed,
    /// Use this one.
    Named(Reference<'a>),
}

impl<'a> Choice<'a> {
    /// Reads `false` or `true` in any case, or else a reference.
    pub fn parse(text: &'a str) -> Self {
        if text.eq_ignore_ascii_case("false") {
            Self::OptOut
        } else if text.eq_ignore_ascii_case("true") {
            Self::Unnamed
        } else {
            Self::Named(Reference::parse(text))
        }
    }

    /// The resource, if one is named.
    pub fn reference(self) -> Option<Reference<'a>> {
        match self {
            Self::Named(reference) => Some(reference),
            Self::OptOut | Self::Unnamed => None,
        }
    }
}

/// A resource as a user names it. The parts are not yet known to be valid names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    /// Its namespace, or `None` for the pod's.
    pub namespace: Option<&'a str>,
    /// Its name.
    pub name: &'a str,
}

impl<'a> Reference<'a> {
    /// Reads `name` or `namespace/name`.
    pub fn parse(text: &'a str) -> Self {
        match text.split_once('/') {
            Some((namespace, name)) => Self { namespace: Some(namespace), name },
            None => Self { namespace: None, name: text },
        }
    }
}

impl fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace {
            Some(namespace) => write!(f, "{namespace}/{}", self.name),
            None => f.write_str(self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_is_a_switch_or_a_reference() {
        let named = |namespace, name| Choice::Named(Reference { namespace, name });
        for (text, choice) in [
            ("False", Choice::OptOut),
            ("TRUE", Choice::Unnamed),
            ("main", named(None, "main")),
            ("ops/true", named(Some("ops"), "true")),
            ("a/b/c", named(Some("a"), "b/c")),
        ] {
            assert_eq!(Choice::parse(text), choice);
            assert_eq!(Reference::parse(text).to_string(), text);
        }
    }
}

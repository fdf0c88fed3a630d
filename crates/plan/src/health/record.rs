//! What admission gave a pod or withheld from it, and which of its containers that added.

use std::sync::Arc;

use binnacle_api::{Injection, Language, Outcome, Reason, preload};
use compact_str::CompactString;
use serde::Deserialize;

use super::input::Pod;
use crate::pod::container_names::{AGENT, APACHE_ATTACHER, CONFIG_COPIER, NGINX_ATTACHER, POD_NAME, SIDECAR};
use crate::pod::is_loaded_by_library;

/// No real name, digest or image is longer. Users can write the annotation too.
const MAX_TEXT_BYTES: usize = 512;

/// One injection that a pod has, or that was withheld from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Where it comes from.
    pub source: Arc<Source>,
    /// The digest of the application's images. It is empty if admission recorded none, and then no hold can match.
    pub application: CompactString,
    /// Whether a hold kept it from the pod.
    pub is_withheld: bool,
}

impl Record {
    /// Whether the injection came with the pod's template, as `binnacle inject` leaves it. No hold can take that out.
    pub(super) fn was_in_template(&self, pod: &Pod<'_>) -> bool {
        let added = match self.source.injection {
            Injection::Agent(Language::Sdk) => POD_NAME.variable.into(),
            injection => main_container(injection),
        };
        pod.creator_wrote(&added) == Some(true)
    }
}

/// The part of a [`Record`] that many workloads have in common.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// What was asked for.
    pub injection: Injection,
    /// The digest of its config and image.
    pub digest: String,
    /// The Instrumentation or collector, as `namespace/name`.
    pub resource: String,
    /// The agent's or collector's image. It is empty if the pod has no container for it.
    pub image: String,
    /// The image of the preload library, if the injection uses that.
    pub preload_image: Option<String>,
}

/// The decisions in a pod's status annotation that injected or withheld something.
#[derive(Default, Deserialize)]
pub struct Decisions {
    decisions: Vec<Decision>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Decision {
    injection: Injection,
    outcome: Outcome,
    reason: String,
    container: Option<String>,
    resource: Option<String>,
    digest: Option<String>,
    application: Option<String>,
    preload_image: Option<String>,
}

/// Whose a container is.
#[derive(Debug, PartialEq, Eq)]
pub enum Role {
    /// These injections added it, and it runs an image of theirs.
    Added(Vec<Injection>),
    /// These injections added it, and it runs the application's image.
    Borrowed(Vec<Injection>),
    /// It is the application's, and these injections may affect it.
    Own(Vec<Injection>),
}

impl Decisions {
    /// Reads a pod's annotation. Anything unreadable counts as empty.
    pub fn of(pod: &Pod<'_>) -> Self {
        let mut read: Self = serde_json::from_str(&pod.metadata.annotations.status).unwrap_or_default();
        read.decisions.retain(|each| each.outcome == Outcome::Injected || each.reason == Reason::Withheld.code());
        read
    }

    /// One record for each injection.
    pub fn records(&self, pod: &Pod<'_>) -> Vec<Record> {
        let first = |injection| self.decisions.iter().find(|decision| decision.injection == injection);
        Injection::all().filter_map(first).map(|decision| decision.record(pod)).collect()
    }

    /// Whose the container of this name is.
    pub fn role(&self, container: &str) -> Role {
        let added = self.adding(container);
        if added.is_empty() {
            let agents = self.injected(|decision| decision.container.as_deref() == Some(container));
            // A sidecar seldom harms its neighbours, so it is suspected only once no agent is left to suspect.
            return Role::Own(if agents.is_empty() { self.sidecar() } else { agents });
        }
        let is_borrowed = [CONFIG_COPIER, preload::INSPECTOR_PREFIX].iter().any(|prefix| container.starts_with(prefix));
        if is_borrowed { Role::Borrowed(added) } else { Role::Added(added) }
    }

    /// The sidecar, if the pod has it.
    pub fn sidecar(&self) -> Vec<Injection> {
        self.injected(|decision| decision.injection == Injection::Sidecar)
    }

    /// Those of the pod's injections that add a container or a volume of this name.
    pub fn adding(&self, name: &str) -> Vec<Injection> {
        self.injected(|decision| adds(decision.injection, name))
    }

    fn injected(&self, is_wanted: impl Fn(&Decision) -> bool) -> Vec<Injection> {
        let wanted = || self.decisions.iter().filter(|each| each.outcome == Outcome::Injected && is_wanted(each));
        Injection::all().filter(|injection| wanted().any(|each| each.injection == *injection)).collect()
    }
}

impl Decision {
    fn record(&self, pod: &Pod<'_>) -> Record {
        let image_of = |name: &str| pod.containers().find(|each| each.name == name).map(|each| bounded(&each.image));
        let text = |field: &Option<String>| bounded(field.as_deref().unwrap_or_default());
        // A later webhook may have rewritten the container's image, and admission compares the one that it wrote.
        let preload_image = self.preload_image.as_deref().map(bounded).or_else(|| image_of(preload::NAME));
        let source = Source {
            injection: self.injection,
            digest: text(&self.digest),
            resource: text(&self.resource),
            image: image_of(&main_container(self.injection)).unwrap_or_default(),
            preload_image: preload_image.filter(|_| adds(self.injection, preload::NAME)),
        };
        Record {
            source: source.into(),
            application: text(&self.application).into(),
            is_withheld: self.outcome != Outcome::Injected,
        }
    }
}

/// As much of a pod's text as is kept.
pub fn bounded(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].into()
}

/// Whether a container or volume of this name belongs to the preload library.
pub fn is_for_preload(name: &str) -> bool {
    name == preload::NAME || name.starts_with(preload::INSPECTOR_PREFIX)
}

/// The name of the container that runs an injection's own image.
fn main_container(injection: Injection) -> String {
    match injection {
        Injection::Sidecar => SIDECAR.into(),
        Injection::Auto => String::new(),
        Injection::Agent(Language::Go) => AGENT.into(),
        Injection::Agent(Language::ApacheHttpd) => APACHE_ATTACHER.into(),
        Injection::Agent(Language::Nginx) => NGINX_ATTACHER.into(),
        Injection::Agent(language) => format!("{AGENT}-{}", language.name()),
    }
}

/// Whether an injection adds a container or a volume of this name.
fn adds(injection: Injection, name: &str) -> bool {
    let is_copier_for = |server: &str| match name.strip_prefix(CONFIG_COPIER) {
        Some(suffix) => suffix.is_empty() || suffix.strip_prefix('-') == Some(server),
        None => false,
    };
    let is_helper = match injection {
        Injection::Sidecar | Injection::Auto => false,
        Injection::Agent(language) if is_for_preload(name) => is_loaded_by_library(language),
        Injection::Agent(Language::Java) => {
            name.strip_prefix(AGENT).is_some_and(|rest| rest.starts_with("-extension-"))
        }
        Injection::Agent(Language::ApacheHttpd) => is_copier_for("apache") || name.starts_with("otel-apache-"),
        Injection::Agent(Language::Nginx) => is_copier_for("nginx") || name.starts_with("otel-nginx-"),
        Injection::Agent(_) => false,
    };
    is_helper || name == main_container(injection)
}

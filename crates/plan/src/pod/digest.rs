//! Digests of what went into an injection, by which a stale pod is known.
//!
//! They are stored on pods. Changing what they cover makes every pod stale.

use std::collections::BTreeMap;

use binnacle_api::json::{compact, into_map, sha256};
use binnacle_api::resources::Instrumentation;
use binnacle_api::{Injection, Language};
use serde_json::{Map, Value, json};

use super::agent_image;
use crate::Settings;

/// The digest of an injection's inputs.
#[derive(Clone, Debug)]
pub struct Digest {
    /// What a new pod records.
    pub text: String,
    /// Those of other ways to write the resource that give the same pod.
    equivalents: Vec<String>,
}

impl Digest {
    pub(super) fn of(parts: Value) -> Self {
        Self { text: hash(parts), equivalents: Vec::new() }
    }

    /// Whether a pod that recorded this digest has what a new pod would get.
    pub fn matches(&self, recorded: &str) -> bool {
        self.text == recorded || self.equivalents.iter().any(|each| each == recorded)
    }
}

fn hash(mut parts: Value) -> String {
    parts.sort_all_objects();
    sha256(&parts.to_string())[..12].into()
}

fn section(language: Language) -> &'static str {
    if language == Language::ApacheHttpd { "apacheHttpd" } else { language.name() }
}

/// The digest of each language that is needed. Each leaves out the sections of the others.
pub fn of_agents(
    instrumentation: &Instrumentation,
    spec: &Value,
    settings: &Settings,
    is_needed: impl Fn(Language) -> bool,
) -> BTreeMap<Injection, Digest> {
    let one = |language| {
        let mut own = into_map(compact(spec.clone()));
        own.retain(|key, _| Language::ALL.into_iter().all(|other| other == language || section(other) != key));
        let image = agent_image(instrumentation, language, settings).0;
        let mut digest = Digest::of(json!([own, image]));
        if language != Language::Sdk {
            // The same image may be pinned, left out, left empty, or stand behind a default that the OpenTelemetry
            // Operator wrote in.
            let written_default = instrumentation.metadata.annotation(&language.default_image_key());
            let spellings = [Some(image), None, Some("")].into_iter().chain(written_default.map(Some));
            digest.equivalents = spellings.map(|each| hash(json!([with_image(&own, language, each), image]))).collect();
        }
        (Injection::Agent(language), digest)
    };
    Language::ALL.into_iter().filter(|language| is_needed(*language)).map(one).collect()
}

/// A spec with another `image` for one language, or with none.
fn with_image(spec: &Map<String, Value>, language: Language, image: Option<&str>) -> Value {
    let mut spec = spec.clone();
    let mut agent = into_map(spec.remove(section(language)).unwrap_or_default());
    agent.remove("image");
    agent.extend(image.map(|image| ("image".into(), image.into())));
    spec.insert(section(language).into(), agent.into());
    compact(spec.into())
}

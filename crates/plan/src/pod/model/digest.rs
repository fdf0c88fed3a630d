//! Digests of what went into an injection, by which a stale pod is known.
//!
//! They are stored on pods. Changing what they cover makes every pod stale.

use std::sync::{Arc, OnceLock};

use binnacle_api::Language;
use binnacle_api::json::{compact, into_map, sha256};
use binnacle_api::resources::Instrumentation;
use serde_json::{Map, Value, json};

use super::instrumentation::{AgentImage, section};
use crate::Settings;

/// The digest of an injection's inputs.
#[derive(Clone, Debug)]
pub struct Digest {
    /// What a new pod records.
    pub text: String,
    equivalents: Equivalents,
}

/// The digests of other ways to write a resource that give the same pod.
#[derive(Clone, Debug)]
enum Equivalents {
    /// They were computed beforehand.
    Known(Arc<[String]>),
    /// They are computed when a running pod or a hold is compared, which admission seldom does.
    OnDemand(Arc<Deferred>),
}

/// Inputs, with their equivalent digests once those have been needed.
#[derive(Debug)]
struct Deferred {
    inputs: AgentInputs,
    digests: OnceLock<Vec<String>>,
}

impl Digest {
    /// The digest of inputs that can be written in only one way.
    pub(crate) fn of(inputs: Value) -> Self {
        Self { text: hash(inputs), equivalents: Equivalents::Known(Arc::default()) }
    }

    /// A digest that was computed elsewhere, with its [`Digest::equivalents`].
    pub(crate) fn known(text: String, equivalents: Vec<String>) -> Self {
        Self { text, equivalents: Equivalents::Known(equivalents.into()) }
    }

    /// Whether a pod that recorded this digest has what a new pod would get.
    pub fn matches(&self, recorded: &str) -> bool {
        self.text == recorded || self.equivalents().iter().any(|each| each == recorded)
    }

    /// The other digests that it matches.
    pub(crate) fn equivalents(&self) -> &[String] {
        match &self.equivalents {
            Equivalents::Known(digests) => digests,
            Equivalents::OnDemand(deferred) => deferred.digests.get_or_init(|| deferred.inputs.equivalents()),
        }
    }
}

/// The digest of the images of an application's containers, given in the pod's order.
pub fn application_digest<'i>(images: impl Iterator<Item = &'i str>) -> String {
    hash(images.collect())
}

/// What one language's injection takes from an Instrumentation and the default images.
#[derive(Debug)]
pub struct AgentInputs {
    language: Language,
    /// The spec, without the sections of other languages.
    spec: Map<String, Value>,
    image: String,
    /// The image that the OpenTelemetry Operator wrote in as its default.
    written_default: Option<String>,
}

impl AgentInputs {
    /// Picks out a language's inputs. `spec` is the Instrumentation's spec as it is stored.
    pub fn new(instrumentation: &Instrumentation, spec: &Value, language: Language, settings: &Settings) -> Self {
        let is_for_another = |key: &str| Language::ALL.into_iter().any(|each| each != language && section(each) == key);
        let mut spec = into_map(compact(spec.clone()));
        spec.retain(|key, _| !is_for_another(key));
        Self {
            language,
            spec,
            image: AgentImage::of(instrumentation, language, settings).name.into(),
            written_default: instrumentation.metadata.annotation(&language.default_image_key()).map(Into::into),
        }
    }

    /// The digest to keep in a cache. It has all its hashes, so that it need not hold a copy of the spec.
    pub fn digest_to_keep(self) -> Digest {
        Digest { text: self.text(), equivalents: Equivalents::Known(self.equivalents().into()) }
    }

    /// The digest for one admission. It has only the hash that the pod records.
    pub fn digest_for_one_pod(self) -> Digest {
        let text = self.text();
        Digest { text, equivalents: Equivalents::OnDemand(Deferred { inputs: self, digests: OnceLock::new() }.into()) }
    }

    fn text(&self) -> String {
        hash(json!([self.spec, self.image]))
    }

    /// The same image may be pinned, left out, left empty, or stand behind a default that was written in.
    fn equivalents(&self) -> Vec<String> {
        if self.language == Language::Sdk {
            return Vec::new();
        }
        let mut spellings = vec![Some(self.image.as_str()), None, Some("")];
        if let Some(written_default) = &self.written_default {
            spellings.push(Some(written_default));
        }
        spellings.into_iter().map(|image| hash(json!([self.spec_with_image(image), self.image]))).collect()
    }

    /// The spec with another `image` for this language, or with none.
    fn spec_with_image(&self, image: Option<&str>) -> Value {
        let key = section(self.language);
        let mut spec = self.spec.clone();
        let mut agent = into_map(spec.remove(key).unwrap_or_default());
        agent.remove("image");
        if let Some(image) = image {
            agent.insert("image".into(), image.into());
        }
        spec.insert(key.into(), agent.into());
        compact(spec.into())
    }
}

fn hash(mut inputs: Value) -> String {
    inputs.sort_all_objects();
    sha256(&inputs.to_string())[..12].into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::yaml;

    fn java_inputs(spec: &str) -> AgentInputs {
        let settings = Settings { agent_images: [(Language::Java, "java:2".into())].into(), ..Settings::default() };
        let spec = yaml(spec);
        let instrumentation = binnacle_api::json::read(&json!({"spec": spec})).unwrap();
        AgentInputs::new(&instrumentation, &spec, Language::Java, &settings)
    }

    #[test]
    fn a_digest_matches_every_spelling_of_the_same_injection() {
        let spec = "propagators: [b3], sampler: {type: always_on}";
        for digest in [java_inputs(spec).digest_to_keep(), java_inputs(spec).digest_for_one_pod()] {
            for (recorded, is_same) in [
                ("sampler: {type: always_on}, propagators: [b3], env: []", true),
                (&format!("{spec}, python: {{image: other}}"), true),
                (&format!("{spec}, java: {{image: 'java:2'}}"), true),
                (&format!("{spec}, java: {{image: ''}}"), true),
                (&format!("{spec}, java: {{image: 'java:3'}}"), false),
                ("propagators: [b3]", false),
            ] {
                assert_eq!(digest.matches(&java_inputs(recorded).text()), is_same, "{recorded}");
            }
        }
    }
}

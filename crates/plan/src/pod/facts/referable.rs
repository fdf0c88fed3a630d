//! The custom resources that injection reads: Instrumentations, collectors and policies.

use std::collections::BTreeMap;

use binnacle_api::json::{Lenient, read};
use binnacle_api::resources::{Collector, Instrumentation};
use binnacle_api::{Injection, Language, Reason, keys, policy};
use serde_json::{Value, json};

use super::credential::find_credential;
use super::sidecar::Sidecar;
use crate::Settings;
use crate::collector::view::ResourceView;
use crate::pod::model::{AgentInputs, Decision, Digest, Refusal, refuse};

/// A custom resource that a pod can refer to or be selected by. One that is malformed fails only the pods that use it.
#[derive(Debug)]
pub struct Referable<T> {
    namespace: String,
    /// The resource's name.
    pub(crate) name: String,
    /// The other namespaces that may use it, as its annotation lists them.
    pub(crate) allowed_namespaces: Option<String>,
    /// The field that holds a literal credential, if one does.
    pub(crate) credential: Option<String>,
    /// What injection takes from it, or what is wrong with it.
    pub(crate) content: Result<T, String>,
    /// For each injection, a digest of what it takes from the resource and the default images.
    digests: BTreeMap<Injection, Digest>,
}

impl<T> Referable<T> {
    fn new(json: &Value, content: Result<T, String>, digests: BTreeMap<Injection, Digest>) -> Self {
        let metadata = &json["metadata"];
        Self {
            namespace: metadata["namespace"].text().into(),
            name: metadata["name"].text().into(),
            allowed_namespaces: metadata["annotations"][keys::ALLOWED_NAMESPACES].as_str().map(Into::into),
            credential: find_credential(&json["spec"]),
            content,
            digests,
        }
    }

    /// The resource as messages name it: `namespace/name`, or the name alone if it has no namespace.
    pub(crate) fn id(&self) -> String {
        if self.namespace.is_empty() { self.name.clone() } else { format!("{}/{}", self.namespace, self.name) }
    }

    /// The digest of what an injection takes from this resource, unless that is malformed.
    pub(crate) fn digest(&self, injection: Injection) -> Option<&Digest> {
        self.digests.get(&injection)
    }

    /// Completes a decision with the name and the digest of this resource.
    pub(crate) fn named_in(&self, decision: Decision) -> Decision {
        Decision { resource: Some(self.id()), digest: self.digest(decision.injection).cloned(), ..decision }
    }
}

impl Referable<Instrumentation> {
    /// Reads an Instrumentation, with a digest for every language.
    pub(super) fn read_instrumentation(json: &Value, settings: &Settings) -> Self {
        let mut content = read::<Instrumentation>(json);
        let mut digests = BTreeMap::new();
        if let Ok(instrumentation) = &mut content {
            instrumentation.metadata.annotations.remove(keys::LAST_APPLIED);
            for language in Language::ALL {
                let inputs = AgentInputs::new(instrumentation, &json["spec"], language, settings);
                digests.insert(Injection::Agent(language), inputs.digest_to_keep());
            }
        }
        Self::new(json, content, digests)
    }

    /// Reads the Instrumentation spec of the operator's config file, for one language of one pod.
    pub(crate) fn read_inline(spec: &Value, language: Language, settings: &Settings) -> Self {
        let content = read(spec).map(|spec| Instrumentation { spec, ..Default::default() });
        let mut digests = BTreeMap::new();
        if let Ok(instrumentation) = &content {
            let inputs = AgentInputs::new(instrumentation, spec, language, settings);
            digests.insert(Injection::Agent(language), inputs.digest_for_one_pod());
        }
        Self::new(&json!({"metadata": {"name": "(config file)"}}), content, digests)
    }

    /// The Instrumentation, or a refusal if it is malformed.
    pub(crate) fn instrumentation(&self) -> Result<&Instrumentation, Refusal> {
        match &self.content {
            Ok(instrumentation) => Ok(instrumentation),
            Err(problem) => refuse(Reason::InvalidResource, format!("Instrumentation {}: {problem}", self.id())),
        }
    }
}

impl Referable<Option<Sidecar>> {
    /// Reads a collector. Of one that is not a sidecar, only the metadata is kept.
    pub(super) fn read_collector(json: &Value, settings: &Settings) -> Self {
        let collector = ResourceView(json);
        if collector.spec().is_object() && !collector.is_sidecar() {
            return Self::new(&json!({"metadata": json["metadata"]}), Ok(None), BTreeMap::new());
        }
        let sidecar = match binnacle_api::convert::config_error(json) {
            Some(error) => Err(format!("spec.config {error}")),
            None => read::<Collector>(json).and_then(|collector| Sidecar::new(collector, settings)),
        };
        let mut digests = BTreeMap::new();
        if let Ok(sidecar) = &sidecar {
            digests.insert(Injection::Sidecar, sidecar.digest());
        }
        Self::new(json, sidecar.map(Some), digests)
    }

    /// Whether the collector is known to have another mode than `sidecar`.
    pub(crate) fn has_other_mode(&self) -> bool {
        matches!(self.content, Ok(None))
    }

    /// The collector as a sidecar, or a refusal if it is malformed or has another mode.
    pub(crate) fn sidecar(&self) -> Result<&Sidecar, Refusal> {
        match &self.content {
            Ok(Some(sidecar)) => Ok(sidecar),
            Ok(None) => refuse(Reason::CollectorNotSidecar, format!("collector {} is not in sidecar mode", self.id())),
            Err(problem) => refuse(Reason::InvalidResource, format!("collector {}: {problem}", self.id())),
        }
    }
}

impl Referable<policy::Spec> {
    /// Reads an InstrumentationPolicy.
    pub(super) fn read_policy(json: &Value) -> Self {
        Self::new(json, read(&json["spec"]), BTreeMap::new())
    }
}

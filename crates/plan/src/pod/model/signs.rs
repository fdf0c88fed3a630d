//! What shows that a pod was injected, whether by binnacle or by the OpenTelemetry Operator.

use binnacle_api::{Injection, Language, keys};
use serde::{Deserialize, Serialize};

use super::container::Container;
use super::input::{Pod, PodJson, UnreadablePod};
use super::names::{AGENT, APACHE_ATTACHER, CONFIG_COPIER, NGINX_ATTACHER, NODE_NAME, POD_NAME, PodField, SIDECAR};

/// A container by whose name an injection can be recognized.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct InjectedContainer {
    /// The injection that adds it.
    pub injection: Injection,
    /// The container's name.
    pub name: String,
    /// The container's image.
    pub image: String,
}

impl InjectedContainer {
    /// Describes a container, if an injection adds one of its name.
    pub(crate) fn of(container: &Container<'_>) -> Option<Self> {
        let injection = injection_of(&container.name)?;
        Some(Self { injection, name: container.name.to_string(), image: container.image.to_string() })
    }
}

/// What a pod's spec shows of its injections. For a pod of the OpenTelemetry Operator there is no other record.
#[derive(Debug)]
pub struct InjectionSigns {
    /// The containers that injections added.
    pub containers: Vec<InjectedContainer>,
    /// Whether a container has the variables that every language sets. They are all that SDK-only injection leaves.
    pub has_sdk_variables: bool,
}

impl InjectionSigns {
    /// Reads the signs from a pod.
    pub fn of(json: &PodJson<'_>) -> Result<Self, UnreadablePod> {
        let pod = Pod::read(json)?;
        let mut containers: Vec<_> = pod.all_containers().filter_map(InjectedContainer::of).collect();
        // A collector's own pod has a container of the sidecar's name too, but not the label.
        if pod.metadata.labels.get(keys::SIDECAR_INJECTED).is_none() {
            containers.retain(|container| container.injection != Injection::Sidecar);
        }
        let has_sdk_variables =
            pod.all_containers().any(|each| has_sdk_variable(each, NODE_NAME) || has_sdk_variable(each, POD_NAME));
        Ok(Self { containers, has_sdk_variables })
    }
}

/// Names, for a message, a sign that the pod has agents already.
///
/// `is_recorded` tells whether the pod's status annotation says so too.
pub fn earlier_injection(pod: &Pod<'_>, is_recorded: impl FnOnce() -> bool) -> Option<String> {
    if let Some(container) = pod.all_containers().find(|container| is_added_for_agent(&container.name)) {
        return Some(format!("container {}", container.name));
    }
    // SDK-only injection leaves only variables, and the node's name only while the pod has no node.
    if pod.spec.containers.iter().any(|container| has_sdk_variable(container, NODE_NAME)) {
        return Some(format!("the variable {}", NODE_NAME.variable));
    }
    if pod.all_containers().any(|container| has_sdk_variable(container, POD_NAME)) && is_recorded() {
        return Some(format!("the variable {}", POD_NAME.variable));
    }
    None
}

/// Whether a pod that has agents already has this language among them. Every language includes the SDK's variables.
pub fn has_agent(pod: &Pod<'_>, language: Language) -> bool {
    let shows_it = |container: &Container<'_>| injection_of(&container.name) == Some(Injection::Agent(language));
    language == Language::Sdk || pod.all_containers().any(shows_it)
}

/// The injection that adds a container of this name.
fn injection_of(container: &str) -> Option<Injection> {
    let language = match container {
        SIDECAR => return Some(Injection::Sidecar),
        AGENT => Language::Go,
        APACHE_ATTACHER => Language::ApacheHttpd,
        NGINX_ATTACHER => Language::Nginx,
        _ => {
            let name = container.strip_prefix(AGENT)?.strip_prefix('-')?;
            Language::ALL.into_iter().find(|language| language.name() == name)?
        }
    };
    Some(Injection::Agent(language))
}

/// Whether some language's injection adds a container of this name.
fn is_added_for_agent(container: &str) -> bool {
    let suffix = container.strip_prefix(AGENT).and_then(|rest| rest.strip_prefix('-'));
    Language::ALL.into_iter().any(|language| match language {
        Language::Java | Language::Nodejs | Language::Python | Language::Dotnet => suffix == Some(language.name()),
        Language::Go => container == AGENT,
        Language::ApacheHttpd => matches!(container, CONFIG_COPIER | APACHE_ATTACHER),
        Language::Nginx => matches!(container, CONFIG_COPIER | NGINX_ATTACHER),
        Language::Sdk => false,
    })
}

/// The sidecar has the same variables, but they say nothing of agents.
fn has_sdk_variable(container: &Container<'_>, field: PodField) -> bool {
    container.name != SIDECAR && container.has_variable(field.variable)
}

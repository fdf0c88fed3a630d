//! From a request for a language to one request for each of its containers.

use std::collections::{BTreeSet, HashSet};

use binnacle_api::{Language, NoteCode, Reason, keys};

use super::annotations::annotation;
use crate::Settings;
use crate::names::excerpt;
use crate::pod::facts::Namespace;
use crate::pod::model::names::SIDECAR;
use crate::pod::model::proxy::is_proxy;
use crate::pod::model::{ContainerRequest, Metadata, Note, Origin, Pod, PodJson, Refusal, Request, refuse};

/// The most containers that one language is injected into.
const MAX_TARGETS: usize = 64;
const ONLY_PROXIES: &str = "the pod runs only proxies or a collector";

/// The containers that get one language.
pub struct Targets<'a> {
    /// A request for each, init containers first.
    pub containers: Vec<ContainerRequest<'a>>,
    /// How they were chosen, if that is not plain.
    pub note: Option<Note>,
}

impl<'a> Targets<'a> {
    /// Makes a request for each of these containers.
    pub fn new(language: Language, names: Vec<&'a str>, note: Option<Note>) -> Self {
        // An application's own SDK may be of any language.
        let may_run_nodejs = matches!(language, Language::Nodejs | Language::Sdk);
        let request = |container| ContainerRequest { language, container, may_run_nodejs, sighting: None, libc: None };
        Self { containers: names.into_iter().map(request).collect(), note }
    }
}

/// The container names that one annotation or policy gives.
struct List<'l> {
    on: Origin,
    names: Vec<&'l str>,
}

impl<'l> List<'l> {
    /// The list of an annotation, if that names any container.
    fn annotated(key: &str, pod: &'l Metadata<'_>, namespace: &'l Namespace) -> Option<Self> {
        let found = annotation(key, pod, namespace)?;
        let names: Vec<&str> = split_names(found.value).collect();
        if names.is_empty() { None } else { Some(Self { on: found.on, names }) }
    }

    /// The list that a request brings along, if it has one.
    fn of_request(request: &Request<'l>) -> Option<Self> {
        let names = request.containers.iter().flat_map(|entry| split_names(entry)).collect();
        if request.containers.is_empty() { None } else { Some(Self { on: request.by.on, names }) }
    }
}

fn split_names(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|name| !name.is_empty())
}

/// The lists that name one language's containers.
pub struct ContainerLists<'l> {
    language: Language,
    /// The list that all languages share.
    shared: Option<List<'l>>,
    /// The list for this language alone.
    own: Option<List<'l>>,
}

impl<'l> ContainerLists<'l> {
    /// Finds the lists for a request. Its own containers count only if no annotation names any.
    pub fn new(
        request: &Request<'l>,
        language: Language,
        pod: &'l Metadata<'_>,
        namespace: &'l Namespace,
        settings: &Settings,
    ) -> Self {
        let mut shared = List::annotated(keys::CONTAINER_NAMES, pod, namespace);
        let mut own = None;
        if settings.multi_instrumentation {
            own = List::annotated(language.containers_key(), pod, namespace);
        }
        if shared.is_none() && own.is_none() {
            shared = List::of_request(request);
        }
        Self { language, shared, own }
    }

    /// Whether no list names the language's containers.
    pub fn is_empty(&self) -> bool {
        self.shared.is_none() && self.own.is_none()
    }

    /// Picks the containers to instrument: those that are named, or else the pod's default one.
    pub fn targets<'a>(&self, pod: &'a Pod<'a>) -> Result<Targets<'a>, Refusal> {
        if self.is_empty() {
            return default_target(pod, self.language);
        }
        if self.language == Language::Go {
            return self.go_target(pod);
        }
        let lists: Vec<&List<'_>> = self.shared.iter().chain(&self.own).collect();
        named_targets(pod, self.language, &lists)
    }

    /// Whether the language's own list keeps it from a container that `auto` has found to run it.
    pub fn leaves_out(&self, container: &str) -> bool {
        self.own.is_some() && !self.own.iter().chain(&self.shared).any(|list| list.names.contains(&container))
    }

    /// The one container that the Go agent traces.
    fn go_target<'a>(&self, pod: &'a Pod<'a>) -> Result<Targets<'a>, Refusal> {
        let list = self.own.as_ref().or(self.shared.as_ref());
        let named = named_targets(pod, Language::Go, list.as_slice())?;
        if named.containers.len() == 1 {
            return Ok(named);
        }
        if self.own.is_some() {
            let message = "the Go agent traces one container, and several are named for it";
            return refuse(Reason::UnsupportedTarget, message);
        }
        // A list that all languages share may well have several.
        let is_regular = |name: &&str| pod.spec.containers.iter().any(|container| container.name == *name);
        let Some(first) = named.containers.iter().map(|each| each.container).find(is_regular) else {
            return refuse(Reason::UnsupportedTarget, "go cannot instrument an init container");
        };
        let message = format!("the Go agent traces one container, so of those named it takes {first}");
        Ok(Targets::new(Language::Go, vec![first], Some(Note::new(NoteCode::FirstContainerOnly, message))))
    }
}

/// Some of a pod's containers.
pub struct Picked<'a> {
    /// Their names, init containers first.
    pub names: Vec<&'a str>,
    /// How they were chosen, if that is not plain.
    pub note: Option<Note>,
}

/// The containers that `auto` considers: those that are named for all languages, or else all regular ones.
pub fn auto_candidates<'a>(
    request: &Request<'_>,
    pod: &'a Pod<'a>,
    namespace: &Namespace,
) -> Result<Picked<'a>, Refusal> {
    if let Some(list) =
        List::annotated(keys::CONTAINER_NAMES, pod.metadata, namespace).or_else(|| List::of_request(request))
    {
        return named_containers(pod, &[&list]);
    }
    let names = Vec::from_iter(regular_containers(pod));
    if names.iter().all(|name| is_proxy(name)) {
        return refuse(Reason::NotApplicable, ONLY_PROXIES);
    }
    if names.len() > MAX_TARGETS {
        return refuse(Reason::PodTooLarge, format!("the pod has more than {MAX_TARGETS} containers"));
    }
    Ok(Picked { names, note: None })
}

/// The regular containers that are not among `named`, up to as many as one language can have.
pub fn unnamed_containers<'a>(pod: &'a Pod<'a>, named: &[&str]) -> impl Iterator<Item = &'a str> {
    regular_containers(pod).filter(|name| !named.contains(name)).take(MAX_TARGETS)
}

fn regular_containers<'a>(pod: &'a Pod<'a>) -> impl Iterator<Item = &'a str> {
    pod.spec.containers.iter().map(|container| &*container.name).filter(|name| *name != SIDECAR)
}

fn named_targets<'a>(pod: &'a Pod<'a>, language: Language, lists: &[&List<'_>]) -> Result<Targets<'a>, Refusal> {
    let Picked { names, note } = named_containers(pod, lists)?;
    Ok(Targets::new(language, names, note))
}

/// The pod's containers that any of the lists names.
fn named_containers<'a>(pod: &'a Pod<'a>, lists: &[&List<'_>]) -> Result<Picked<'a>, Refusal> {
    let listed = || lists.iter().flat_map(|list| list.names.iter().copied());
    let mut unmatched: BTreeSet<&str> = listed().collect();
    let mut names = Vec::new();
    for container in pod.all_containers().filter(|container| container.name != SIDECAR) {
        let was_listed = unmatched.remove(&*container.name);
        if was_listed {
            names.push(&*container.name);
        }
    }
    if names.len() > MAX_TARGETS {
        return refuse(Reason::InvalidAnnotation, format!("more than {MAX_TARGETS} containers are named"));
    }
    // Init containers come first, in the pod's order. The others go in the order of the lists, since the first one
    // lends its security context.
    let is_init = |name: &str| pod.spec.init_containers.iter().any(|container| container.name == name);
    names.sort_by_cached_key(|name| if is_init(name) { None } else { listed().position(|each| each == *name) });
    if unmatched.is_empty() && !names.is_empty() {
        return Ok(Picked { names, note: None });
    }

    // The list of a namespace or policy is meant for some of its pods, not for each.
    let mut own_lists = lists.iter().filter(|list| list.on == Origin::Pod);
    let is_mistake = own_lists.any(|list| list.names.iter().any(|name| unmatched.contains(name)));
    let message = format!("the pod has no container named {}", excerpt(&Vec::from_iter(unmatched).join(", ")));
    if names.is_empty() {
        return refuse(if is_mistake { Reason::ContainerNotFound } else { Reason::NotApplicable }, message);
    }
    let code = if is_mistake { NoteCode::MisspeltAnnotation } else { NoteCode::UnmatchedContainerName };
    Ok(Picked { names, note: Some(Note::new(code, message)) })
}

/// The container that is taken for the application when none is named.
fn default_target<'a>(pod: &'a Pod<'a>, language: Language) -> Result<Targets<'a>, Refusal> {
    let names = || pod.spec.containers.iter().map(|container| &*container.name);
    let applications = || names().filter(|name| !is_proxy(name));
    let marked = pod.metadata.annotations.get(keys::DEFAULT_CONTAINER);
    let (name, why) = if let Some(name) = applications().find(|name| Some(*name) == marked) {
        (name, "kubectl.kubernetes.io/default-container names it")
    } else if let Some(name) = applications().next() {
        (name, "it is the first that is not a known proxy")
    } else {
        return refuse(Reason::NotApplicable, ONLY_PROXIES);
    };
    let has_others = names().any(|other| other != name && other != SIDECAR);
    let note = has_others
        .then(|| Note::new(NoteCode::DefaultContainer, format!("no container is named, so {name} is used: {why}")));
    Ok(Targets::new(language, vec![name], note))
}

/// The containers against which a policy's `containers` are matched.
///
/// It is `None` if any list will do: because an annotation overrules it, or because the pod cannot be read, which
/// planning then reports.
pub fn containers_for_policies(pod: &PodJson<'_>, namespace: &Namespace) -> Option<HashSet<String>> {
    let mut list_keys = Language::ALL.into_iter().map(Language::containers_key).chain([keys::CONTAINER_NAMES]);
    if list_keys.any(|key| List::annotated(key, &pod.metadata, namespace).is_some()) {
        return None;
    }
    Some(Pod::read(pod).ok()?.all_containers().map(|container| container.name.to_string()).collect())
}

#[cfg(test)]
mod tests {
    use crate::pod::tests::{TestCluster, pod};

    #[test]
    fn the_targets_are_the_named_containers_or_else_the_default_one() {
        let spec = "initContainers: [{name: init}], containers: [{name: istio-proxy}, {name: a}, {name: b}]";
        let (sdk, go) = ("inject-sdk: 'true'", "inject-go: 'true', otel-go-auto-target-exe: /app");
        for (language, on_pod, on_namespace, expected) in [
            (sdk, "", "", "sdk/a Injected"),
            (sdk, "container-names: ' , '", "", "sdk/a Injected"),
            (sdk, "kubectl.kubernetes.io/default-container: b", "", "sdk/b Injected"),
            (sdk, "kubectl.kubernetes.io/default-container: istio-proxy", "", "sdk/a Injected"),
            (sdk, "container-names: 'b, a, init, b'", "", "sdk/init Injected, sdk/b Injected, sdk/a Injected"),
            (sdk, "sdk-container-names: a", "container-names: b", "sdk/b Injected, sdk/a Injected"),
            (sdk, "container-names: 'a,typo'", "", "sdk/a Injected"),
            (sdk, "container-names: typo", "", "sdk ContainerNotFound"),
            (sdk, "", "container-names: other", "sdk NotApplicable"),
            (go, "container-names: 'init,b,a'", "", "go/b Injected"),
            (go, "container-names: b, go-container-names: a", "", "go/a Injected"),
            (go, "go-container-names: 'a,b'", "", "go UnsupportedTarget"),
            (go, "container-names: init", "", "go/init UnsupportedTarget"),
        ] {
            let cluster = TestCluster::with_instrumentation("").with_namespace(on_namespace, "");
            let admitted = cluster.admit(pod(&format!("{language}, {on_pod}"), spec));
            assert_eq!(admitted.summary(), expected, "{on_pod} | {on_namespace}");
        }
    }
}

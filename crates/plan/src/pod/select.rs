//! From annotations to requests, and from a request to its resource and its containers.

use std::collections::HashSet;
use std::sync::Arc;

use binnacle_api::resources::Instrumentation;
use binnacle_api::{Injection, Language, NoteCode, Reason, is_dns_label, keys};
use serde_json::json;

use super::Context;
use super::facts::{Kind, Namespace, Object, Query, Referable};
use super::input::{Metadata, Pod, PodJson};
use super::proxy::is_proxy;
use super::report::{Decision, Note, Refusal, RequestedBy, refuse};
use super::sidecar::Sidecar;
use crate::collector::container::NAME as SIDECAR;

const MOST_TARGETS: usize = 64;

#[derive(Clone)]
pub struct Request {
    pub injection: Injection,
    pub by: RequestedBy,
    /// A policy's containers.
    pub containers: Option<RequestedBy>,
    /// Policies and auto-annotation may put several languages in one container, since they cannot know which it runs.
    pub shares_container: bool,
    /// Whether an administrator chose the resource, in a policy or a flag, and not whoever may annotate a pod.
    pub is_trusted: bool,
}

impl Request {
    pub fn is_from_pod(&self) -> bool {
        self.by.on == "pod"
    }

    pub fn opts_out(&self) -> bool {
        self.by.value.eq_ignore_ascii_case("false")
    }

    pub fn decide(&self, reason: Reason, message: String) -> Decision {
        Decision::new(self.injection, self.by.clone(), reason, message)
    }

    pub fn refuse(&self, refusal: &Refusal) -> Decision {
        self.decide(refusal.reason, refusal.message.clone())
    }
}

/// The pod's value wins, except that its `true` lets the namespace name the resource.
pub fn annotation(key: &'static str, pod: &Metadata<'_>, namespace: &Namespace) -> Option<RequestedBy> {
    let stated = |value: &&str| !value.is_empty();
    let on_pod = pod.annotations.get(key).map(str::trim).filter(stated);
    let on_namespace = namespace.annotations.get(key).map(|value| value.trim()).filter(stated);
    let is_name = |value: &str| !value.eq_ignore_ascii_case("true") && !value.eq_ignore_ascii_case("false");
    let (on, value) = match (on_pod, on_namespace) {
        (Some(pod), Some(name)) if pod.eq_ignore_ascii_case("true") && is_name(name) => ("namespace", name),
        (Some(pod), _) => ("pod", pod),
        (None, namespace) => ("namespace", namespace?),
    };
    Some(RequestedBy { on, annotation: key, value: value.into(), policy: None })
}

pub fn requests(pod: &Metadata<'_>, namespace: &Namespace) -> Vec<Request> {
    let request = |injection: Injection| {
        let by = annotation(injection.key(), pod, namespace)?;
        let is_marker = |key: &str| key.strip_prefix(keys::MARKER_PREFIX) == Some(injection.name());
        let marked = pod.annotations.iter().any(|(key, _)| is_marker(key))
            || namespace.annotations.keys().any(|key| is_marker(key));
        // Auto-annotation's "true" is not the user's word, so it does not override the namespace's.
        let is_automatic =
            by.value == "true" && pod.annotations.iter().any(|(key, value)| is_marker(key) && value == "true");
        let overruled = is_automatic.then(|| annotation(injection.key(), &Metadata::default(), namespace)).flatten();
        let by = overruled.filter(|own| own.value.eq_ignore_ascii_case("false")).unwrap_or(by);
        Some(Request { injection, by, containers: None, shares_container: marked, is_trusted: false })
    };
    Injection::all().filter_map(request).collect()
}

pub fn slips<'a>(annotation_keys: impl Iterator<Item = &'a str>, on: &'a str) -> impl Iterator<Item = Note> {
    const MOST: usize = 16;
    let slip = move |key| {
        let message = format!("the {on}'s annotation {key} has no effect; did you mean {}?", keys::intended_key(key)?);
        Some(Note::new(NoteCode::MisspeltAnnotation, message))
    };
    annotation_keys.filter_map(slip).take(MOST)
}

pub fn misspelt_annotations(pod: &Metadata<'_>, namespace: &Namespace) -> Vec<Note> {
    let as_labels = Injection::all().map(Injection::key).filter(|key| pod.labels.get(key).is_some()).map(|key| {
        Note::new(NoteCode::MisplacedAnnotation, format!("{key} has no effect as a label; make it an annotation"))
    });
    slips(pod.annotations.iter().map(|(key, _)| key), "pod").chain(namespace.notes.clone()).chain(as_labels).collect()
}

/// Why nothing may be injected into this pod, whatever it asks for.
pub fn exemption(pod: &Pod<'_>) -> Option<&'static str> {
    if pod.metadata.annotations.get("kubernetes.io/config.mirror").is_some() {
        Some("this is the mirror of a static pod, which the kubelet runs from its own file")
    } else {
        pod.spec.containers.is_empty().then_some("the pod has no containers")
    }
}

pub fn instrumentation(context: &Context<'_>, request: &Request) -> Result<Arc<Referable<Instrumentation>>, Refusal> {
    if let Some(spec) = &context.settings.inline_instrumentation {
        if !request.by.value.eq_ignore_ascii_case("true") {
            let message = "enable-instrumentation-crds is false, so only \"true\" selects an Instrumentation";
            return refuse(Reason::InstrumentationNotFound, message);
        }
        let content = binnacle_api::json::read(spec).map(|spec| Instrumentation { spec, ..Default::default() });
        let is_asked = |language| request.injection == Injection::Agent(language);
        let digests = content
            .as_ref()
            .map(|typed| super::digest::of_agents(typed, spec, context.settings, is_asked))
            .unwrap_or_default();
        return Ok(Referable::new(&json!({"metadata": {"name": "(config file)"}}), content, digests));
    }
    let found = candidates(context, request, Kind::Instrumentation)?;
    let default = context.settings.default_instrumentation.as_ref();
    if let Some(value) = default.filter(|_| found.is_empty() && request.by.value.eq_ignore_ascii_case("true")).cloned()
    {
        return instrumentation(
            context,
            &Request { by: RequestedBy { value, ..request.by.clone() }, is_trusted: true, ..request.clone() },
        );
    }
    let found = found
        .into_iter()
        .filter_map(|object| if let Object::Instrumentation(each) = object { Some(each) } else { None });
    let reasons = [Reason::InstrumentationNotFound, Reason::InstrumentationAmbiguous];
    only_one(context, request, found.collect(), "Instrumentation", reasons)
}

pub fn collector(context: &Context<'_>, request: &Request) -> Result<Arc<Referable<Option<Sidecar>>>, Refusal> {
    let by_name = !request.by.value.eq_ignore_ascii_case("true");
    let found = candidates(context, request, Kind::Collector)?.into_iter().filter(|each| by_name || each.is_usable());
    let found = found.filter_map(|object| if let Object::Collector(each) = object { Some(each) } else { None });
    let reasons = [Reason::CollectorNotFound, Reason::CollectorAmbiguous];
    only_one(context, request, found.collect(), "sidecar collector", reasons)
}

/// The namespace, and the name unless the value is `true`.
fn reference<'a>(context: &Context<'a>, request: &'a Request) -> (&'a str, Option<&'a str>) {
    match request.by.value.split_once('/') {
        Some((namespace, name)) => (namespace, Some(name)),
        None => (context.namespace_name, Some(&*request.by.value).filter(|value| !value.eq_ignore_ascii_case("true"))),
    }
}

fn candidates(context: &Context<'_>, request: &Request, kind: Kind) -> Result<Vec<Object>, Refusal> {
    let (namespace, name) = reference(context, request);
    let Some(name) = name else { return context.facts.ask(Query::List(kind, namespace)) };
    if !is_dns_label(namespace) || !crate::names::is_object_name(name) {
        let RequestedBy { annotation, value, .. } = &request.by;
        let value = crate::names::excerpt(value);
        return refuse(
            Reason::InvalidAnnotation,
            format!("{annotation} is {value:?}, not true, false, a name or namespace/name"),
        );
    }
    let scope = &context.settings.scope;
    if !scope.may_refer_to(namespace) {
        return refuse(Reason::ReferenceOutOfScope, format!("namespace {namespace} is outside the scope ({scope})"));
    }
    context.facts.ask(Query::Get(kind, namespace, name))
}

fn only_one<T>(
    context: &Context<'_>,
    request: &Request,
    mut found: Vec<Arc<Referable<T>>>,
    what: &str,
    [none, several]: [Reason; 2],
) -> Result<Arc<Referable<T>>, Refusal> {
    let (namespace, name) = reference(context, request);
    if found.len() > 1 {
        found.sort_by(|a, b| a.name.cmp(&b.name));
        let names: Vec<&str> = found.iter().take(5).map(|each| each.name.as_str()).collect();
        return refuse(several, format!("namespace {namespace} has {} {what}s: {}", found.len(), names.join(", ")));
    }
    let Some(resource) = found.pop() else {
        let named = name.map(|name| format!(" named {name}")).unwrap_or_default();
        return refuse(none, format!("namespace {namespace} has no {what}{named}"));
    };
    let user = context.namespace_name;
    if namespace == user {
        return Ok(resource);
    }
    let id = resource.id();
    let matches = |entry: &str| crate::names::matches(entry.trim(), user);
    match (&resource.allowed_namespaces, &resource.credential) {
        (Some(list), _) if !list.split(',').any(matches) => {
            refuse(Reason::ReferenceNotAllowed, format!("{what} {id} may not be used from namespace {user}"))
        }
        (None, Some(field)) if !request.is_trusted => refuse(
            Reason::ReferenceNotAllowed,
            format!(
                "{what} {id} holds a credential in {field}, so namespace {user} needs its owner's consent to copy it"
            ),
        ),
        _ => Ok(resource),
    }
}

/// The annotations that name a language's containers.
pub fn container_lists(context: &Context<'_>, request: &Request, language: Language) -> Vec<RequestedBy> {
    let own = context.settings.multi_instrumentation.then(|| language.containers_key());
    let lists = [keys::CONTAINER_NAMES].into_iter().chain(own);
    let lists = lists.filter_map(|key| annotation(key, context.pod.metadata, context.namespace));
    let lists: Vec<_> = lists.filter(|list| names(list).next().is_some()).collect();
    if lists.is_empty() { Vec::from_iter(request.containers.clone()) } else { lists }
}

/// The containers against which a policy's `containers` are matched. `None` if any list will do, because an annotation
/// overrules it or because the pod cannot be read, which planning then reports.
pub fn containers_for_policies(pod: &PodJson<'_>, namespace: &Namespace) -> Option<HashSet<String>> {
    let keys = Language::ALL.into_iter().map(Language::containers_key).chain([keys::CONTAINER_NAMES]);
    if keys.filter_map(|key| annotation(key, &pod.metadata, namespace)).any(|list| names(&list).next().is_some()) {
        return None;
    }
    Some(Pod::read(pod).ok()?.all_containers().map(|container| container.name.to_string()).collect())
}

fn names(list: &RequestedBy) -> impl Iterator<Item = &str> {
    list.value.split(',').map(str::trim).filter(|name| !name.is_empty())
}

/// The one container that the Go agent traces, and a note on how it was chosen.
pub fn go_target<'a>(context: &Context<'a>, lists: &[RequestedBy]) -> Result<(Vec<&'a str>, Option<Note>), Refusal> {
    let own_list = lists.iter().find(|list| list.annotation == Language::Go.containers_key());
    let (named, note) = targets(context, own_list.map_or(lists, std::slice::from_ref))?;
    if named.len() == 1 {
        return Ok((named, note));
    }
    if own_list.is_some() {
        return refuse(Reason::UnsupportedTarget, "the Go agent traces one container, and several are named for it");
    }
    // A list that all languages share may well have several.
    let is_regular = |name: &&str| context.pod.spec.containers.iter().any(|container| container.name == *name);
    let Some(first) = named.into_iter().find(is_regular) else {
        return refuse(Reason::UnsupportedTarget, "go cannot instrument an init container");
    };
    let message = format!("the Go agent traces one container, so of those named it takes {first}");
    Ok((vec![first], Some(Note::new(NoteCode::FirstContainerOnly, message))))
}

/// The containers to instrument, init containers first, and a note on how they were chosen.
pub fn targets<'a>(context: &Context<'a>, lists: &[RequestedBy]) -> Result<(Vec<&'a str>, Option<Note>), Refusal> {
    if lists.is_empty() {
        return default_target(context.pod).map(|(name, note)| (vec![name], note));
    }
    let mut unmatched: std::collections::BTreeSet<&str> = lists.iter().flat_map(names).collect();
    let own = context.pod.all_containers().map(|container| &*container.name).filter(|name| *name != SIDECAR);
    let mut targets: Vec<&str> = own.filter(|name| unmatched.remove(name)).collect();
    if targets.len() > MOST_TARGETS {
        return refuse(Reason::InvalidAnnotation, format!("more than {MOST_TARGETS} containers are named"));
    }
    // Regular containers go in the order of the list, since the first one lends its security context.
    let is_init = |name: &str| context.pod.spec.init_containers.iter().any(|container| container.name == name);
    targets.sort_by_cached_key(|name| {
        (!is_init(name)).then(|| lists.iter().flat_map(names).position(|each| each == *name))
    });
    let message = || {
        let names = unmatched.iter().copied().collect::<Vec<_>>().join(", ");
        format!("the pod has no container named {}", crate::names::excerpt(&names))
    };
    // A namespace's list is meant for some of its pods, not for each.
    let is_mistake = lists.iter().any(|list| list.on == "pod" && names(list).any(|name| unmatched.contains(name)));
    if !targets.is_empty() {
        let code = if is_mistake { NoteCode::MisspeltAnnotation } else { NoteCode::UnmatchedContainerName };
        Ok((targets, (!unmatched.is_empty()).then(|| Note::new(code, message()))))
    } else if !is_mistake {
        refuse(Reason::NotApplicable, message())
    } else {
        refuse(Reason::ContainerNotFound, message())
    }
}

fn default_target<'a>(pod: &'a Pod<'a>) -> Result<(&'a str, Option<Note>), Refusal> {
    let names = || pod.spec.containers.iter().map(|container| &*container.name);
    let marked = pod.metadata.annotations.get(keys::DEFAULT_CONTAINER).filter(|name| !is_proxy(name));
    let (name, why) = match (names().find(|name| Some(*name) == marked), names().find(|name| !is_proxy(name))) {
        (Some(name), _) => (name, "kubectl.kubernetes.io/default-container names it"),
        (None, Some(name)) => (name, "it is the first that is not a known proxy"),
        (None, None) => return refuse(Reason::NotApplicable, "the pod runs only proxies or a collector"),
    };
    let note = || Note::new(NoteCode::DefaultContainer, format!("no container is named, so {name} is used: {why}"));
    Ok((name, names().any(|other| other != name && other != SIDECAR).then(note)))
}

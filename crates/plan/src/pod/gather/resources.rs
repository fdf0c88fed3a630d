//! Finding the Instrumentation or collector of a request, and whether the pod's namespace may use it.

use std::sync::Arc;

use binnacle_api::resources::Instrumentation;
use binnacle_api::{Language, Reason, is_dns_label};

use super::context::Context;
use crate::names::{self, excerpt, is_object_name};
use crate::pod::facts::{Kind, Object, Query, Referable, Sidecar};
use crate::pod::model::{Reference, Refusal, Request, refuse};

/// The most names that the message about an ambiguous request lists.
const MAX_LISTED_NAMES: usize = 5;

/// A kind of resource that a request can refer to, and how refusals speak of it.
struct Wanted {
    kind: Kind,
    noun: &'static str,
    not_found: Reason,
    ambiguous: Reason,
}

const INSTRUMENTATION: Wanted = Wanted {
    kind: Kind::Instrumentation,
    noun: "Instrumentation",
    not_found: Reason::InstrumentationNotFound,
    ambiguous: Reason::InstrumentationAmbiguous,
};

const COLLECTOR: Wanted = Wanted {
    kind: Kind::Collector,
    noun: "sidecar collector",
    not_found: Reason::CollectorNotFound,
    ambiguous: Reason::CollectorAmbiguous,
};

/// The Instrumentation for a request: the config file's, the named one, the namespace's only one, or the default.
pub fn instrumentation(
    context: &Context<'_>,
    request: &Request<'_>,
    language: Language,
) -> Result<Arc<Referable<Instrumentation>>, Refusal> {
    let settings = context.settings;
    let mut search = Search::new(context, request, &INSTRUMENTATION);
    if let Some(spec) = &settings.inline_instrumentation {
        if search.reference.is_some() {
            let message = "enable-instrumentation-crds is false, so only \"true\" selects an Instrumentation";
            return refuse(Reason::InstrumentationNotFound, message);
        }
        return Ok(Referable::read_inline(spec, language, settings).into());
    }
    let mut found = search.candidates()?;
    if found.is_empty()
        && search.reference.is_none()
        && let Some(default) = &settings.default_instrumentation
    {
        search.reference = Some(Reference::parse(default));
        // An administrator chose the default, in a flag.
        search.is_trusted = true;
        found = search.candidates()?;
    }
    search.only_one(found.into_iter().filter_map(Object::into_instrumentation).collect())
}

/// The collector for a request: the named one, or the namespace's only sidecar.
pub fn collector(context: &Context<'_>, request: &Request<'_>) -> Result<Arc<Referable<Option<Sidecar>>>, Refusal> {
    let search = Search::new(context, request, &COLLECTOR);
    let mut found = search.candidates()?;
    if search.reference.is_none() {
        found.retain(Object::is_usable);
    }
    search.only_one(found.into_iter().filter_map(Object::into_collector).collect())
}

/// The search for one request's resource.
struct Search<'s> {
    context: &'s Context<'s>,
    wanted: &'static Wanted,
    /// The resource, or `None` for the only one in the pod's namespace.
    reference: Option<Reference<'s>>,
    /// The annotation that a message names if the reference is malformed.
    annotation: &'static str,
    is_trusted: bool,
}

impl<'s> Search<'s> {
    fn new(context: &'s Context<'s>, request: &Request<'s>, wanted: &'static Wanted) -> Self {
        let (reference, annotation) = (request.choice.reference(), request.injection.key());
        Self { context, wanted, reference, annotation, is_trusted: request.is_trusted }
    }

    /// The namespace to look in.
    fn namespace(&self) -> &str {
        self.reference.and_then(|reference| reference.namespace).unwrap_or(self.context.namespace_name)
    }

    fn candidates(&self) -> Result<Vec<Object>, Refusal> {
        let (kind, namespace) = (self.wanted.kind, self.namespace());
        let Some(reference) = self.reference else { return self.context.facts.ask(Query::List(kind, namespace)) };
        if !is_dns_label(namespace) || !is_object_name(reference.name) {
            let (key, value) = (self.annotation, reference.to_string());
            let message = format!("{key} is {:?}, not true, false, a name or namespace/name", excerpt(&value));
            return refuse(Reason::InvalidAnnotation, message);
        }
        let scope = &self.context.settings.scope;
        if !scope.may_refer_to(namespace) {
            let message = format!("namespace {namespace} is outside the scope ({scope})");
            return refuse(Reason::ReferenceOutOfScope, message);
        }
        self.context.facts.ask(Query::Get(kind, namespace, reference.name))
    }

    /// The one resource that was found, if the pod may use it.
    fn only_one<T>(&self, mut found: Vec<Arc<Referable<T>>>) -> Result<Arc<Referable<T>>, Refusal> {
        let (noun, namespace) = (self.wanted.noun, self.namespace());
        if found.len() > 1 {
            let mut names: Vec<&str> = found.iter().map(|each| each.name.as_str()).collect();
            names.sort_unstable();
            names.truncate(MAX_LISTED_NAMES);
            let message = format!("namespace {namespace} has {} {noun}s: {}", found.len(), names.join(", "));
            return refuse(self.wanted.ambiguous, message);
        }
        let Some(resource) = found.pop() else {
            let named = self.reference.map(|reference| format!(" named {}", reference.name)).unwrap_or_default();
            return refuse(self.wanted.not_found, format!("namespace {namespace} has no {noun}{named}"));
        };
        if namespace != self.context.namespace_name {
            self.check_consent(&resource)?;
        }
        Ok(resource)
    }

    /// Refuses a resource of another namespace if its owner forbids that use, or must allow it and has not.
    fn check_consent<T>(&self, resource: &Referable<T>) -> Result<(), Refusal> {
        let (noun, user) = (self.wanted.noun, self.context.namespace_name);
        if let Some(allowed) = &resource.allowed_namespaces {
            if allowed.split(',').any(|pattern| names::matches(pattern.trim(), user)) {
                return Ok(());
            }
            let message = format!("{noun} {} may not be used from namespace {user}", resource.id());
            return refuse(Reason::ReferenceNotAllowed, message);
        }
        if let Some(field) = &resource.credential
            && !self.is_trusted
        {
            let message = format!(
                "{noun} {} holds a credential in {field}, so namespace {user} needs its owner's consent to copy it",
                resource.id()
            );
            return refuse(Reason::ReferenceNotAllowed, message);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::{TestCluster, app_pod};

    fn cluster() -> TestCluster {
        let credential = "spec: {env: [{name: API_KEY, value: abc}]}";
        let allowing =
            |list| format!("metadata: {{annotations: {{binnacle.dev/allowed-namespaces: '{list}'}}}}, {credential}");
        TestCluster::new()
            .with(Kind::Instrumentation, "ops/open", "spec: {}")
            .with(Kind::Instrumentation, "ops/secret", credential)
            .with(Kind::Instrumentation, "ops/shared", &allowing("a, sh*"))
            .with(Kind::Instrumentation, "ops/closed", &allowing("a"))
            .with(Kind::Instrumentation, "ops/broken", "spec: {env: 1}")
    }

    #[test]
    fn a_reference_must_be_well_formed_and_have_its_owner_s_consent() {
        for (value, reason) in [
            ("true", Reason::InstrumentationNotFound),
            ("open", Reason::InstrumentationNotFound),
            ("ops/open", Reason::Injected),
            ("ops/shared", Reason::Injected),
            ("ops/secret", Reason::ReferenceNotAllowed),
            ("ops/closed", Reason::ReferenceNotAllowed),
            ("ops/broken", Reason::InvalidResource),
            ("ops/a/b", Reason::InvalidAnnotation),
            ("/open", Reason::InvalidAnnotation),
        ] {
            assert_eq!(cluster().admit(app_pod(&format!("inject-java: '{value}'"), "")).reason(), reason, "{value}");
        }
    }

    #[test]
    fn true_means_the_only_one_in_the_namespace_or_else_the_trusted_default() {
        for (own, reason, resource) in [
            (&[][..], Reason::Injected, Some("ops/secret")),
            (&["shop/a"], Reason::Injected, Some("shop/a")),
            (&["shop/a", "shop/b"], Reason::InstrumentationAmbiguous, None),
        ] {
            let mut cluster = own.iter().fold(cluster(), |all, id| all.with(Kind::Instrumentation, id, "spec: {}"));
            cluster.settings.default_instrumentation = Some("ops/secret".into());
            let admitted = cluster.admit(app_pod("inject-java: 'true'", ""));
            assert_eq!((admitted.reason(), admitted.plan.decisions[0].resource.as_deref()), (reason, resource));
        }
    }

    #[test]
    fn an_inline_instrumentation_answers_only_true() {
        let mut cluster = cluster();
        cluster.settings.inline_instrumentation = Some(serde_json::json!({}));
        let inline = cluster.admit(app_pod("inject-java: 'true'", ""));
        assert_eq!(inline.plan.decisions[0].digest_text(), Some("9c8f12edff4e"));
        assert_eq!(cluster.admit(app_pod("inject-java: ops/open", "")).reason(), Reason::InstrumentationNotFound);
    }

    #[test]
    fn a_collector_of_another_mode_is_found_only_by_name() {
        let cluster = TestCluster::with_sidecar("").with(Kind::Collector, "shop/gateway", "spec: {mode: deployment}");
        for (value, reason) in [("true", Reason::Injected), ("gateway", Reason::CollectorNotSidecar)] {
            let pod = app_pod(&format!("sidecar.opentelemetry.io/inject: '{value}'"), "");
            assert_eq!(cluster.admit(pod).reason(), reason);
        }
    }
}

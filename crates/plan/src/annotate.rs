//! Auto-annotation: which `inject-<language>` annotations a workload or namespace gains or loses.
//!
//! Only a pair of the annotation and its marker, both `"true"`, is ours. Anything else is the user's and stays.

pub mod config;
mod services;

use binnacle_api::convert::{put, take};
use binnacle_api::json::Lenient;
use binnacle_api::keys;
use serde_json::{Map, Value};

use self::config::{Annotatable, Selection};
pub use self::services::Services;
use crate::Settings;

pub const KINDS: [&str; 3] = ["Deployment", "DaemonSet", "StatefulSet"];
const TEMPLATE_ANNOTATIONS: &str = "/spec/template/metadata/annotations";

#[rustfmt::skip]
const NEVER_BY_SERVICE: &[&str] = &[
    "amazon-cloudwatch", "argocd", "aws-load-balancer-controller", "cert-manager", "external-dns", "falco", "flux-system",
    "gatekeeper-system", "harbor", "ingress-nginx", "istio-system", "jenkins", "keda", "kube-system", "kyverno", "linkerd",
    "loki", "minio", "monitoring", "observability", "opentelemetry-operator-system", "reloader", "spinnaker",
    "tekton-pipelines", "tracing", "traefik", "vault", "velero",
];

/// Annotations to set, and as null those to remove.
pub type Edit = Map<String, Value>;

/// The config in force.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    settings: &'a Settings,
    named: Option<&'a Selection>,
    monitor: Option<&'a config::Monitor>,
}

/// What a workload's namespace holds.
pub struct Around<'a> {
    pub namespace: &'a str,
    pub annotations: &'a Value,
    pub services: &'a Services,
}

impl<'a> Rules<'a> {
    /// `None` if nothing is to be touched.
    pub fn of(settings: &'a Settings) -> Option<Self> {
        match (&settings.auto_annotation, &settings.auto_monitor) {
            (Some(named), monitor) if !named.is_empty() || monitor.is_none() => {
                Some(Self { settings, named: Some(named), monitor: None })
            }
            (_, monitor) => monitor.as_ref().map(|monitor| Self {
                settings,
                named: monitor.custom_selector.as_ref(),
                monitor: Some(monitor),
            }),
        }
    }

    pub fn may_restart(self) -> bool {
        self.monitor.is_none_or(|monitor| monitor.restart_pods)
    }

    pub fn reads_services(self) -> bool {
        self.monitor.is_some_and(|monitor| monitor.monitor_all_services)
    }

    fn wants(self, language: Annotatable, kind: &str, namespace: &str, name: &str, has_service: bool) -> bool {
        let by_service = self.monitor.is_some_and(|monitor| {
            has_service
                && monitor.monitor_all_services
                && monitor.languages.as_ref().is_none_or(|listed| listed.is_empty() || listed.contains(&language))
                && !NEVER_BY_SERVICE.contains(&namespace)
                && namespace != self.settings.scope.operator_namespace()
        });
        let excluded = self.monitor.and_then(|monitor| monitor.exclude.as_ref()).is_some_and(|exclude| {
            [kind, "Namespace"].iter().any(|kind| exclude.names(language, kind, namespace, name))
        });
        !excluded && (by_service || self.named.is_some_and(|named| named.names(language, kind, namespace, name)))
    }

    pub fn namespace(self, namespace: &Value) -> Edit {
        let name = namespace["metadata"]["name"].text();
        if !self.settings.scope.contains(name) {
            return Edit::new();
        }
        edit(&namespace["metadata"]["annotations"], |language| self.wants(language, "Namespace", name, "", false))
    }

    /// `old` is the stored workload, if there is one. Its pods are restarted only if the write does that anyway, or if
    /// their injection changes and the rules allow it.
    pub fn workload(self, kind: &str, workload: &Value, old: Option<&Value>, around: &Around<'_>) -> Edit {
        if !self.settings.scope.contains(around.namespace) || is_operand(workload) {
            return Edit::new();
        }
        let present = template_annotations(workload);
        let has_service = around.services.select(&workload["spec"]["template"]["metadata"]["labels"]);
        let mut wanted = edit(present, |language| {
            // A pod's "true" would override its namespace's opt-out.
            !around.annotations[language.0.inject_key()].text().trim().eq_ignore_ascii_case("false")
                && self.wants(language, kind, around.namespace, workload["metadata"]["name"].text(), has_service)
        });
        let Some(old) = old.filter(|old| users_template(old) == users_template(workload)) else {
            // A value that the user has changed is theirs from now on.
            let languages = Annotatable::ALL.into_iter().map(|language| language.0);
            let taken = languages.filter(|each| {
                present[each.marker_key()] == "true"
                    && present.get(each.inject_key()).is_some_and(|value| value != "true")
            });
            wanted.extend(taken.map(|language| (language.marker_key(), Value::Null)));
            return wanted;
        };
        let before = asked(template_annotations(old), around.annotations);
        if self.may_restart() && before != asked(&edited(present, &wanted), around.annotations) {
            wanted
        } else {
            unchanged(workload, Some(old))
        }
    }
}

/// Gives a workload the pairs that the stored one has, so that a write which leaves them out restarts nothing.
pub fn unchanged(workload: &Value, old: Option<&Value>) -> Edit {
    edit(template_annotations(workload), |language| is_ours(template_annotations(old.unwrap_or(workload)), language))
}

/// A collector, allocator or bridge, whose controller would undo any edit.
pub fn is_operand(workload: &Value) -> bool {
    workload["metadata"]["labels"][keys::MANAGED_BY] == keys::OPERAND_MANAGER
}

pub fn template_annotations(workload: &Value) -> &Value {
    &workload["spec"]["template"]["metadata"]["annotations"]
}

fn is_ours(annotations: &Value, Annotatable(language): Annotatable) -> bool {
    annotations[language.inject_key()] == "true" && annotations[language.marker_key()] == "true"
}

fn edit(annotations: &Value, wants: impl Fn(Annotatable) -> bool) -> Edit {
    let mut edit = Edit::new();
    for language in Annotatable::ALL {
        let pair = [language.0.inject_key().into(), language.0.marker_key()];
        let is_free =
            annotations.get(&pair[0]).is_none() && annotations.get(&pair[1]).is_none_or(|marker| marker == "true");
        match wants(language) {
            true if is_free => edit.extend(pair.map(|key| (key, "true".into()))),
            false if is_ours(annotations, language) => edit.extend(pair.map(|key| (key, Value::Null))),
            _ => {}
        }
    }
    edit
}

pub fn edited(annotations: &Value, edit: &Edit) -> Value {
    let mut fields = annotations.as_object().cloned().unwrap_or_default();
    fields.extend(edit.clone());
    fields.retain(|_, value| !value.is_null());
    fields.into()
}

/// Applies an edit to a Namespace, or to a workload's pod template.
pub fn apply(object: &mut Value, edit: &Edit) {
    let pointer = if object["spec"]["template"].is_object() { TEMPLATE_ANNOTATIONS } else { "/metadata/annotations" };
    if !edit.is_empty() {
        let annotations = edited(object.pointer(pointer).unwrap_or(&Value::Null), edit);
        put(object, pointer, annotations);
    }
}

/// For each language, whether these annotations ask for it.
pub fn asked(pod: &Value, namespace: &Value) -> [bool; 4] {
    Annotatable::ALL.map(|Annotatable(language)| {
        let stated = [pod, namespace]
            .map(|each| each[language.inject_key()].text().trim())
            .into_iter()
            .find(|value| !value.is_empty());
        stated.is_some_and(|value| !value.eq_ignore_ascii_case("false"))
    })
}

fn users_template(workload: &Value) -> (Value, Value) {
    let mut template = workload["spec"]["template"].clone();
    let annotations = take(&mut template, "/metadata/annotations").unwrap_or_default();
    (template, edited(&annotations, &edit(&annotations, |_| false)))
}

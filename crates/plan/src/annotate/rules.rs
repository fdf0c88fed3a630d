//! Which languages the config wants for a namespace or workload, and whether it may be edited now.

use binnacle_api::json::Lenient;
use binnacle_api::keys;
use serde_json::Value;

use super::config::{Annotatable, Monitor, Selection, Target};
use super::edit::{self, Edit, UserTemplate, requested_languages, template_annotations};
use super::services::Services;
use crate::{RolloutKind, Settings};

/// The namespaces of cluster infrastructure, whose workloads are not annotated merely for having a Service.
#[rustfmt::skip]
const NEVER_BY_SERVICE: &[&str] = &[
    "amazon-cloudwatch", "argocd", "aws-load-balancer-controller", "cert-manager", "external-dns", "falco", "flux-system",
    "gatekeeper-system", "harbor", "ingress-nginx", "istio-system", "jenkins", "keda", "kube-system", "kyverno", "linkerd",
    "loki", "minio", "monitoring", "observability", "opentelemetry-operator-system", "reloader", "spinnaker",
    "tekton-pipelines", "tracing", "traefik", "vault", "velero",
];

/// The auto-annotation config in force.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    settings: &'a Settings,
    named: Option<&'a Selection>,
    monitor: Option<&'a Monitor>,
}

/// What the rules need to know of a workload's namespace.
pub struct Around<'a> {
    /// Its name.
    pub namespace: &'a str,
    /// Its annotations.
    pub annotations: &'a Value,
    /// Its Services.
    pub services: &'a Services,
}

impl<'a> Rules<'a> {
    /// The rules that the settings give, or `None` if nothing is to be annotated.
    pub fn of(settings: &'a Settings) -> Option<Self> {
        let monitor = settings.auto_monitor.as_ref();
        if let Some(named) = &settings.auto_annotation
            && (!named.is_empty() || monitor.is_none())
        {
            return Some(Self { settings, named: Some(named), monitor: None });
        }
        monitor.map(|monitor| Self { settings, named: monitor.custom_selector.as_ref(), monitor: Some(monitor) })
    }

    /// Whether pods may be restarted only to change their annotations.
    pub fn may_restart(self) -> bool {
        self.monitor.is_none_or(|monitor| monitor.restart_pods)
    }

    /// Whether the outcome depends on Services.
    pub fn reads_services(self) -> bool {
        self.monitor.is_some_and(|monitor| monitor.monitor_all_services)
    }

    /// The edit of a Namespace's annotations.
    pub fn namespace(self, namespace: &Value) -> Edit {
        let name = namespace["metadata"]["name"].text();
        if !self.settings.scope.contains(name) {
            return Edit::new();
        }
        edit::set_pairs(&namespace["metadata"]["annotations"], |language| {
            self.lists(language, name, Target::Namespace) && !self.excludes(language, name, Target::Namespace)
        })
    }

    /// The edit of a workload's pod template. `old` is the stored workload, if any.
    ///
    /// Its pods are restarted only if the write does that anyway, or if their injection changes and the rules allow it.
    pub fn workload(self, kind: RolloutKind, workload: &Value, old: Option<&Value>, around: &Around<'_>) -> Edit {
        let target = Target::workload(kind, workload["metadata"]["name"].text());
        if !self.settings.scope.contains(around.namespace) || is_operand(workload) {
            return Edit::new();
        }
        let present = template_annotations(workload);
        let has_service = around.services.select(&workload["spec"]["template"]["metadata"]["labels"]);
        let mut wanted = edit::set_pairs(present, |language| {
            // A pod's "true" would override its namespace's opt-out.
            let is_opted_out = around.annotations[language.0.inject_key()].text().trim().eq_ignore_ascii_case("false");
            let is_selected = (has_service && self.follows_services(language, around.namespace))
                || self.lists(language, around.namespace, target);
            is_selected && !is_opted_out && !self.excludes(language, around.namespace, target)
        });

        let Some(old) = old.filter(|old| UserTemplate::of(old) == UserTemplate::of(workload)) else {
            // The pods are new or restart anyway.
            wanted.extend(edit::drop_overridden_markers(present));
            return wanted;
        };
        let before = requested_languages(template_annotations(old), around.annotations);
        let after = requested_languages(&edit::edited(present, &wanted), around.annotations);
        if self.may_restart() && before != after { wanted } else { edit::restore_stored_pairs(workload, Some(old)) }
    }

    fn lists(self, language: Annotatable, namespace: &str, target: Target<'_>) -> bool {
        self.named.is_some_and(|named| named.lists(language, namespace, target))
    }

    fn excludes(self, language: Annotatable, namespace: &str, target: Target<'_>) -> bool {
        let Some(excluded) = self.monitor.and_then(|monitor| monitor.exclude.as_ref()) else { return false };
        excluded.lists(language, namespace, target) || excluded.lists(language, namespace, Target::Namespace)
    }

    /// Whether a workload in this namespace gets a language for having a Service.
    fn follows_services(self, language: Annotatable, namespace: &str) -> bool {
        let Some(monitor) = self.monitor else { return false };
        monitor.monitor_all_services
            && monitor.languages.as_ref().is_none_or(|listed| listed.is_empty() || listed.contains(&language))
            && !NEVER_BY_SERVICE.contains(&namespace)
            && namespace != self.settings.scope.operator_namespace()
    }
}

/// Whether a workload is that of a collector, allocator or bridge, whose controller would undo any edit.
pub fn is_operand(workload: &Value) -> bool {
    workload["metadata"]["labels"][keys::MANAGED_BY] == keys::OPERAND_MANAGER
}

/// Whether a workload inherits a change of its namespace's annotations, and can be restarted to get it.
pub fn restarts_with_namespace(workload: &Value, before: &Value, after: &Value) -> bool {
    let own = template_annotations(workload);
    let inherits_change = requested_languages(own, before) != requested_languages(own, after);
    let can_restart = workload["spec"]["paused"] != true && !is_operand(workload);
    inherits_change && can_restart
}

//! The resource being rendered, and the names, labels and annotations that its objects get from it.

use binnacle_api::convert::STASH_PREFIX;
use binnacle_api::crds::Kind;
use binnacle_api::json::{compact, into_map};
use binnacle_api::keys;
use binnacle_api::resources::{Common, Metadata, Strings};
use regex::RegexSet;
use serde_json::{Value, json};

use super::kinds::ChildKind;
use crate::Settings;
use crate::collector::correction::{Correction, Deferred};
use crate::names::{dns_label, shortened, split_image};

/// On a cluster-scoped object, which cannot have a namespaced owner: its collector, as `namespace/name`.
pub const OWNER_ANNOTATION: &str = "binnacle.dev/owner";
pub const NAME_LABEL: &str = "app.kubernetes.io/name";
pub const VERSION_LABEL: &str = "app.kubernetes.io/version";

pub struct Parent<'a> {
    kind: Kind,
    pub metadata: &'a Metadata,
    pub common: &'a Common,
    pub settings: &'a Settings,
    /// What its pod template goes without.
    pub deferred: Deferred<'a>,
    label_filter: RegexSet,
    annotation_filter: RegexSet,
}

pub fn instance_label(namespace: &str, name: &str) -> String {
    shortened("{}.{}", &[namespace, name])
}

/// The labels that select the pods of a collector, allocator or bridge.
pub fn selector(kind: Kind, metadata: &Metadata) -> Strings {
    let instance = instance_label(&metadata.namespace, &metadata.name);
    let labels = [
        ("managed-by", keys::OPERAND_MANAGER),
        ("instance", &instance),
        ("part-of", "opentelemetry"),
        ("component", kind.component()),
    ];
    labels.into_iter().map(|(key, value)| (format!("app.kubernetes.io/{key}"), value.into())).collect()
}

/// Annotations that are about the resource itself, and so never reach its objects.
pub fn is_private(key: &str) -> bool {
    key.starts_with(STASH_PREFIX) || key.starts_with("binnacle.dev/")
}

impl<'a> Parent<'a> {
    pub fn new(
        kind: Kind,
        metadata: &'a Metadata,
        common: &'a Common,
        settings: &'a Settings,
        deferred: Deferred<'a>,
    ) -> Result<Self, String> {
        let filter = |patterns| RegexSet::new(patterns).map_err(|error| error.to_string());
        let (label_filter, annotation_filter) =
            (filter(&settings.labels_filter)?, filter(&settings.annotations_filter)?);
        Ok(Self { kind, metadata, common, settings, deferred, label_filter, annotation_filter })
    }

    /// Fills the pattern with the resource's name.
    pub fn name(&self, pattern: &str) -> String {
        dns_label(pattern, &[&self.metadata.name])
    }

    /// The name of the workload, and of most objects around it.
    pub fn main_name(&self) -> String {
        self.name(&format!("{{}}-{}", self.kind.component().trim_start_matches("opentelemetry-")))
    }

    pub fn service_account(&self) -> String {
        if self.common.service_account.is_empty() { self.main_name() } else { self.common.service_account.clone() }
    }

    pub fn image(&self) -> &str {
        if self.common.image.is_empty() { self.settings.default_image(self.kind) } else { &self.common.image }
    }

    /// An allocator's selector has its name too.
    pub fn selector(&self) -> Strings {
        let mut labels = selector(self.kind, self.metadata);
        if self.kind == Kind::Allocator {
            labels.insert(
                NAME_LABEL.into(),
                self.metadata.labels.get(NAME_LABEL).cloned().unwrap_or_else(|| self.main_name()),
            );
        }
        labels
    }

    fn version(&self) -> String {
        let (_, tag, digest) = split_image(self.image());
        shortened("{}", &[tag.or(digest.and_then(|digest| digest.rsplit(':').next())).unwrap_or("latest")])
    }

    /// The version as the OpenTelemetry Operator reads it, from `spec.image` alone.
    fn uncorrected_version(&self) -> String {
        let tag = match self.common.image.split(':').collect::<Vec<_>>()[..] {
            [_, tag] => tag,
            [_, tag, _] => tag.strip_suffix("@sha256").unwrap_or_default(),
            _ => "latest",
        };
        // A registry's port makes that an invalid label, which no running workload can have.
        if tag.contains('/') { self.version() } else { shortened("{}", &[tag]) }
    }

    fn labels_with(&self, name: &str, filtered: bool) -> Strings {
        let mut labels = self.metadata.labels.clone();
        labels.retain(|key, _| !filtered || !self.label_filter.is_match(key));
        labels.extend(selector(self.kind, self.metadata));
        labels.insert(VERSION_LABEL.into(), self.version());
        labels.entry(NAME_LABEL.into()).or_insert_with(|| name.into());
        labels
    }

    pub fn labels(&self, name: &str) -> Strings {
        let mut labels = self.labels_with(name, true);
        // The allocator's ServiceMonitor finds its Service by the selector's labels.
        if name == self.main_name() {
            labels.extend(self.selector());
        }
        labels
    }

    pub fn pod_labels(&self) -> Strings {
        let mut labels = self.labels_with(
            &self.main_name(),
            self.kind != Kind::Allocator || self.deferred.applies(Correction::IgnoredFields),
        );
        labels.extend(self.selector());
        if !self.deferred.applies(Correction::VersionLabel) {
            labels.insert(VERSION_LABEL.into(), self.uncorrected_version());
        }
        labels
    }

    pub fn filtered(&self, annotations: &Strings) -> Strings {
        let mut kept = annotations.clone();
        kept.retain(|key, _| !self.annotation_filter.is_match(key));
        kept
    }

    pub fn annotations(&self) -> Strings {
        let mut annotations = self.filtered(&self.metadata.annotations);
        annotations.retain(|key, _| !is_private(key));
        annotations
    }

    /// An object with the usual labels and annotations. `body` has its other top-level fields.
    pub fn object(&self, kind: &ChildKind, name: &str, body: Value) -> Value {
        self.object_with(kind, name, self.labels(name), self.annotations(), body)
    }

    pub fn object_with(
        &self,
        kind: &ChildKind,
        name: &str,
        mut labels: Strings,
        mut annotations: Strings,
        body: Value,
    ) -> Value {
        let Metadata { namespace, uid, .. } = self.metadata;
        let owner = json!({
            "apiVersion": self.kind.api_version(),
            "kind": self.kind.name(),
            "name": self.metadata.name,
            "uid": uid,
            "controller": true,
            "blockOwnerDeletion": true,
        });
        let namespaced = !kind.is_cluster_scoped();
        if !namespaced {
            // A label of the user's could aggregate the role into view, edit or admin.
            labels = selector(self.kind, self.metadata);
            labels.extend([(NAME_LABEL.into(), name.into()), (VERSION_LABEL.into(), self.version())]);
            annotations.insert(OWNER_ANNOTATION.into(), self.metadata.id());
        }
        let metadata = compact(json!({
            "name": name,
            "namespace": namespaced.then_some(namespace),
            "labels": labels,
            "annotations": annotations,
            "ownerReferences": (namespaced && !uid.is_empty()).then_some([owner]),
        }));
        let mut object = into_map(json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}));
        object.extend(
            into_map(body)
                .into_iter()
                .map(|(key, value)| if key == "spec" { (key, compact(value)) } else { (key, value) }),
        );
        object.into()
    }
}

//! The resource being rendered, and the names, labels and annotations that its objects get from it.

use binnacle_api::crds::Kind;
use binnacle_api::json::{compact, into_map};
use binnacle_api::resources::{Common, Metadata, Strings};
use regex::RegexSet;
use serde_json::{Value, json};

use super::kinds::ChildKind;
use super::labels;
use crate::Settings;
use crate::collector::correction::{Correction, CorrectionSet};
use crate::names::{dns_label, shortened, split_image};

/// The collector, allocator or bridge whose objects are being made.
pub struct Parent<'a> {
    kind: Kind,
    /// Its metadata.
    pub metadata: &'a Metadata,
    /// The part of its spec that the three kinds share.
    pub common: &'a Common,
    /// The operator's settings.
    pub settings: &'a Settings,
    /// The corrections that its pod template gets.
    pub corrections: CorrectionSet<'a>,
    label_filter: RegexSet,
    annotation_filter: RegexSet,
}

impl<'a> Parent<'a> {
    /// Makes the parent for a resource. Fails if a filter in the settings is no regular expression.
    pub fn new(
        kind: Kind,
        metadata: &'a Metadata,
        common: &'a Common,
        settings: &'a Settings,
        corrections: CorrectionSet<'a>,
    ) -> Result<Self, String> {
        let compile = |patterns| RegexSet::new(patterns).map_err(|error| error.to_string());
        let label_filter = compile(&settings.labels_filter)?;
        let annotation_filter = compile(&settings.annotations_filter)?;
        Ok(Self { kind, metadata, common, settings, corrections, label_filter, annotation_filter })
    }

    /// Fills the pattern with the resource's name.
    pub fn name(&self, pattern: &str) -> String {
        dns_label(pattern, &[&self.metadata.name])
    }

    /// The name of the workload, and of most objects around it.
    pub fn main_name(&self) -> String {
        self.name(&format!("{{}}-{}", self.kind.component().trim_start_matches("opentelemetry-")))
    }

    /// The account that its pods run as.
    pub fn service_account(&self) -> String {
        if self.common.service_account.is_empty() { self.main_name() } else { self.common.service_account.clone() }
    }

    /// The image of its main container.
    pub fn image(&self) -> &str {
        if self.common.image.is_empty() { self.settings.default_image(self.kind) } else { &self.common.image }
    }

    /// The labels that select its pods. An allocator's include its name.
    pub fn selector(&self) -> Strings {
        let mut selector = labels::selector(self.kind, self.metadata);
        if self.kind == Kind::Allocator {
            let name = self.metadata.labels.get(labels::NAME).cloned().unwrap_or_else(|| self.main_name());
            selector.insert(labels::NAME.into(), name);
        }
        selector
    }

    /// The labels of the object of this name.
    pub fn labels(&self, name: &str) -> Strings {
        let mut labels = self.with_standard_labels(self.filtered_labels(), name);
        // The allocator's ServiceMonitor finds its Service by the selector's labels.
        if name == self.main_name() {
            labels.extend(self.selector());
        }
        labels
    }

    /// The labels of its pods.
    pub fn pod_labels(&self) -> Strings {
        // The OpenTelemetry Operator does not filter the labels of an allocator's pods.
        let skips_filter = self.kind == Kind::Allocator && !self.corrections.contains(Correction::IgnoredFields);
        let own = if skips_filter { self.metadata.labels.clone() } else { self.filtered_labels() };
        let mut pod_labels = self.with_standard_labels(own, &self.main_name());
        pod_labels.extend(self.selector());
        if !self.corrections.contains(Correction::VersionLabel) {
            pod_labels.insert(labels::VERSION.into(), self.uncorrected_version());
        }
        pod_labels
    }

    fn filtered_labels(&self) -> Strings {
        let mut kept = self.metadata.labels.clone();
        kept.retain(|key, _| !self.label_filter.is_match(key));
        kept
    }

    fn with_standard_labels(&self, mut own: Strings, name: &str) -> Strings {
        own.extend(labels::selector(self.kind, self.metadata));
        own.insert(labels::VERSION.into(), self.version());
        own.entry(labels::NAME.into()).or_insert_with(|| name.into());
        own
    }

    /// The image's tag, or else its digest.
    fn version(&self) -> String {
        let version = match split_image(self.image()) {
            (_, Some(tag), _) => tag,
            (_, None, Some(digest)) => digest.rsplit(':').next().unwrap_or(digest),
            (_, None, None) => "latest",
        };
        shortened("{}", &[version])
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

    /// Those of the annotations that the operator's filter lets through.
    pub fn filtered_annotations(&self, annotations: &Strings) -> Strings {
        let mut kept = annotations.clone();
        kept.retain(|key, _| !self.annotation_filter.is_match(key));
        kept
    }

    /// The resource's annotations that its objects get.
    pub fn annotations(&self) -> Strings {
        let mut annotations = self.filtered_annotations(&self.metadata.annotations);
        annotations.retain(|key, _| !labels::is_private_annotation(key));
        annotations
    }

    /// An object with the usual labels and annotations. `body` has its other top-level fields.
    pub fn object(&self, kind: &ChildKind, name: &str, body: Value) -> Value {
        self.object_with(kind, name, self.labels(name), self.annotations(), body)
    }

    /// As [`Self::object`], with other labels and annotations. Blank fields of its `spec` are left out.
    pub fn object_with(
        &self,
        kind: &ChildKind,
        name: &str,
        labels: Strings,
        annotations: Strings,
        mut body: Value,
    ) -> Value {
        let metadata = if kind.is_cluster_scoped() {
            self.cluster_scoped_metadata(name, annotations)
        } else {
            self.namespaced_metadata(name, &labels, &annotations)
        };
        if let Some(spec) = body.get_mut("spec") {
            *spec = compact(spec.take());
        }
        let mut object = into_map(json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}));
        object.extend(into_map(body));
        object.into()
    }

    fn namespaced_metadata(&self, name: &str, labels: &Strings, annotations: &Strings) -> Value {
        let mut metadata = compact(json!({
            "name": name,
            "namespace": self.metadata.namespace,
            "labels": labels,
            "annotations": annotations,
        }));
        // A resource from a file has no UID to refer to.
        if !self.metadata.uid.is_empty() {
            metadata["ownerReferences"] = json!([{
                "apiVersion": self.kind.api_version(),
                "kind": self.kind.name(),
                "name": self.metadata.name,
                "uid": self.metadata.uid,
                "controller": true,
                "blockOwnerDeletion": true,
            }]);
        }
        metadata
    }

    fn cluster_scoped_metadata(&self, name: &str, mut annotations: Strings) -> Value {
        // It gets none of the user's labels, one of which could aggregate a role into view, edit or admin.
        let standard_labels = self.with_standard_labels(Strings::new(), name);
        annotations.insert(labels::OWNER_ANNOTATION.into(), self.metadata.id());
        compact(json!({"name": name, "labels": standard_labels, "annotations": annotations}))
    }
}

//! One object of the input: what kind it is, and where it stands in its document.

use std::borrow::Cow;

use anyhow::{Result, bail};
use binnacle_api::crds::{self, GROUP};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::api_group;
use binnacle_plan::annotate::{self, Edit};
use binnacle_plan::pod::facts::Kind;
use serde_json::{Value, json};

use super::pieces::Piece;
use super::workload::{Template, WorkloadKind};
use super::{knative, lists};

/// One object: a whole document, or an item of a List.
pub struct Entry<'a> {
    piece: &'a Piece<'a>,
    /// The keys and list indexes that lead to it within its piece.
    path: Vec<String>,
    /// Its own namespace, or else the default.
    pub namespace: String,
    /// The object. A custom resource is as the API server would store it.
    pub object: Cow<'a, Value>,
    /// What auto-annotation has changed in it.
    pub annotated: Edit,
}

impl<'a> Entry<'a> {
    /// The objects of a piece, with an error for each thing in it that is no object.
    pub(super) fn all_in(piece: &'a Piece<'a>, default_namespace: &str) -> Vec<Result<Self, String>> {
        let mut entries = Vec::new();
        if piece.document.value.is_null() {
            return entries;
        }
        lists::for_each_object(&piece.document.value, piece.list_fields(), Vec::new(), &mut |path, found| {
            entries.push(match found {
                Ok(object) => Ok(Self::new(piece, path, object, default_namespace)),
                Err(problem) => Err(format!("{}: {problem}", piece.place(&path))),
            });
        });
        entries
    }

    fn new(piece: &'a Piece<'a>, path: Vec<String>, object: Cow<'a, Value>, default_namespace: &str) -> Self {
        let namespace = match object["metadata"]["namespace"].text() {
            "" => default_namespace.into(),
            own => own.into(),
        };
        Self { piece, path, namespace, object, annotated: Edit::new() }
    }

    /// `file:line` of one of its fields.
    pub fn place(&self, field: &[String]) -> String {
        self.piece.place(&[&self.path, field].concat())
    }

    /// How a message about it starts, such as `shop.yaml:12: Deployment shop/cart`.
    pub fn place_and_title(&self) -> String {
        format!("{}: {}", self.place(&[]), self.title())
    }

    pub(super) fn kind(&self) -> &str {
        self.object["kind"].text()
    }

    pub(super) fn name(&self) -> &str {
        self.object["metadata"]["name"].text()
    }

    pub(super) fn group(&self) -> &str {
        api_group(self.object["apiVersion"].text())
    }

    /// How messages name it, such as `Deployment shop/cart`.
    pub(super) fn title(&self) -> String {
        if self.fact_kind().is_some_and(Kind::is_cluster_scoped) {
            format!("{} {}", self.kind(), self.name())
        } else {
            format!("{} {}/{}", self.kind(), self.namespace, self.name())
        }
    }

    /// Its kind, if it is one of the `opentelemetry.io` resources.
    pub fn custom_kind(&self) -> Option<crds::Kind> {
        if self.group() == GROUP { crds::Kind::named(self.kind()) } else { None }
    }

    /// Its kind, if injection depends on objects of that kind.
    pub(super) fn fact_kind(&self) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| self.kind() == kind.name() && self.group() == api_group(kind.api_version()))
    }

    /// Its kind, if it is a Pod or has a pod template.
    pub(super) fn workload_kind(&self) -> Option<&'static WorkloadKind> {
        WorkloadKind::of(self.group(), self.kind())
    }

    /// Whether binnacle checks objects of its kind, and keeps them.
    pub(super) fn is_read(&self) -> bool {
        self.workload_kind().is_some() || self.fact_kind().is_some() || self.custom_kind().is_some()
    }

    /// A warning for an object that binnacle does not read, if it may have been meant for binnacle.
    pub(super) fn unread_kind_warning(&self) -> Option<String> {
        if let Some(meant) = self.misspelt_kind() {
            Some(format!("this kind is not known; did you mean {meant}?"))
        } else if self.group() == GROUP {
            Some(format!("binnacle does not know this kind of {GROUP}"))
        } else {
            None
        }
    }

    /// The known kind from which this one differs only in case, or in characters that are not letters.
    fn misspelt_kind(&self) -> Option<&'static str> {
        let letters: String = self.kind().chars().filter(char::is_ascii_alphabetic).collect();
        let facts = Kind::ALL.map(Kind::name);
        let custom = crds::Kind::ALL.map(crds::Kind::name);
        let workload = WorkloadKind::called(&letters).map(|kind| kind.name);
        let mut known = facts.into_iter().chain(custom).chain(workload);
        known.find(|name| name.eq_ignore_ascii_case(&letters) && self.kind() != *name)
    }

    /// Its pod or pod template, if it has one.
    pub fn template(&self) -> Option<Template<'_>> {
        Template::of(self.workload_kind()?, &self.namespace, &self.object)
    }

    /// The JSON pointer to it within its piece.
    fn pointer(&self) -> String {
        self.path.iter().map(|step| format!("/{step}")).collect()
    }

    /// Applies an edit of auto-annotation to the entry's own copy, and remembers it.
    pub(super) fn annotate(&mut self, edit: Edit) {
        if !edit.is_empty() {
            annotate::apply(self.object.to_mut(), &edit);
        }
        self.annotated = edit;
    }

    /// Applies the same edit to the object within its piece.
    pub fn annotate_in(&self, piece: &mut Value) {
        if let Some(object) = piece.pointer_mut(&self.pointer()) {
            annotate::apply(object, &self.annotated);
        }
    }

    /// Applies a pod's patch to this object's pod or template within its piece.
    pub fn patch_pod(&self, piece: &mut Value, patch: &[u8]) -> Result<()> {
        let pointer = self.pointer() + self.workload_kind().map_or("", |kind| kind.pod_pointer);
        let Some(Value::Object(fields)) = piece.pointer_mut(&pointer) else { bail!("{pointer} is not a mapping") };
        if fields.get("metadata").is_none_or(Value::is_null) {
            fields.shift_insert(0, "metadata".into(), json!({}));
        }
        let mut pod = Value::Object(std::mem::take(fields));
        // The patch was planned for named containers.
        if self.workload_kind().is_some_and(WorkloadKind::is_knative) {
            knative::name_containers(&mut pod["spec"]);
        }
        json_patch::patch_unsafe(&mut pod, &serde_json::from_slice::<json_patch::Patch>(patch)?)?;
        *fields = binnacle_api::json::into_map(pod);
        Ok(())
    }
}

//! One object of the input: what kind it is, and what the API server would make of it.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use binnacle_api::Injection;
use binnacle_api::crds::{self, GROUP};
use binnacle_api::json::Lenient;
use binnacle_api::schema::{self, Finding};
use binnacle_plan::annotate::{self, Edit};
use binnacle_plan::pod::facts::Kind;
use binnacle_plan::{Settings, admission};
use k8s_openapi::api::core::v1 as core;
use serde_json::{Value, json};

use super::workload::{Template, WorkloadKind};

/// One object: a whole document, or an item of a List.
pub struct Entry {
    pub document: usize,
    pub(super) path: Vec<String>,
    pub namespace: String,
    /// A custom resource is as the API server would store it.
    pub object: Value,
    /// What auto-annotation has changed in it.
    pub annotated: Edit,
}

impl Entry {
    pub fn title(&self) -> String {
        let (kind, name) = (self.object["kind"].text(), self.object["metadata"]["name"].text());
        if self.fact_kind().is_some_and(Kind::is_cluster_scoped) {
            format!("{kind} {name}")
        } else {
            format!("{kind} {}/{name}", self.namespace)
        }
    }

    fn group(&self) -> &str {
        self.object["apiVersion"].text().split_once('/').map_or("", |(group, _)| group)
    }

    pub fn custom_kind(&self) -> Option<crds::Kind> {
        crds::Kind::named(self.object["kind"].text()).filter(|_| self.group() == GROUP)
    }

    pub(super) fn fact_kind(&self) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| {
            let (api_version, name, _) = kind.names();
            self.object["kind"] == name && api_version.split_once('/').map_or("", |(group, _)| group) == self.group()
        })
    }

    pub(super) fn workload_kind(&self) -> Option<&'static WorkloadKind> {
        WorkloadKind::of(self.group(), self.object["kind"].text())
    }

    /// Why an object that binnacle does not read may have been meant for it.
    pub(super) fn doubt(&self) -> Option<String> {
        let written: String = self.object["kind"].text().chars().filter(char::is_ascii_alphabetic).collect();
        let known = Kind::ALL.map(Kind::name).into_iter().chain(crds::Kind::ALL.map(crds::Kind::name));
        let mut known = known.chain(WorkloadKind::called(&written).map(|kind| kind.name));
        let annotations = &self.object["spec"]["template"]["metadata"]["annotations"];
        if let Some(meant) = known.find(|name| name.eq_ignore_ascii_case(&written) && self.object["kind"] != *name) {
            Some(format!("this kind is not known; did you mean {meant}?"))
        } else if self.group() == GROUP {
            Some(format!("binnacle does not know this kind of {GROUP}"))
        } else {
            let asks = Injection::all().any(|injection| annotations.get(injection.key()).is_some());
            asks.then(|| "this kind is left as it is here, although the webhook injects its pods".into())
        }
    }

    pub fn template(&self) -> Option<Template<'_>> {
        Template::of(self.workload_kind()?, &self.namespace, &self.object)
    }

    /// Where it is within its document.
    fn pointer(&self) -> String {
        self.path.iter().map(|step| format!("/{step}")).collect()
    }

    pub fn annotate_in(&self, document: &mut Value) {
        let path = self.pointer();
        document.pointer_mut(&path).into_iter().for_each(|object| annotate::apply(object, &self.annotated));
    }

    pub(super) fn annotate(&mut self, edit: Edit) {
        annotate::apply(&mut self.object, &edit);
        self.annotated = edit;
    }

    /// Applies a pod's patch to this object's pod or template within its document.
    pub fn patch_pod(&self, document: &mut Value, patch: &[u8]) -> Result<()> {
        let path = self.pointer();
        let pointer = path + self.workload_kind().map_or("", |kind| kind.pod);
        let Some(Value::Object(fields)) = document.pointer_mut(&pointer) else { bail!("{pointer} is not a mapping") };
        if fields.get("metadata").is_none_or(Value::is_null) {
            fields.shift_insert(0, "metadata".into(), json!({}));
        }
        let mut pod = Value::Object(std::mem::take(fields));
        json_patch::patch(&mut pod, &serde_json::from_slice::<json_patch::Patch>(patch)?)?;
        *fields = binnacle_api::json::into_map(pod);
        Ok(())
    }

    /// Checks the object, and brings a custom resource into its stored form.
    pub(super) fn admit(&mut self, settings: &Settings) -> schema::Findings {
        static POD: LazyLock<Value> = LazyLock::new(schema::of::<core::PodTemplateSpec>);
        static CONFIG_MAP: LazyLock<Value> = LazyLock::new(schema::of::<core::ConfigMap>);
        let under = |pointer: &str, findings: Vec<Finding>| -> Vec<Finding> {
            let steps = || pointer.split('/').skip(1).map(String::from);
            findings.into_iter().map(|each| Finding { path: steps().chain(each.path).collect(), ..each }).collect()
        };
        let mut findings = schema::Findings::default();
        let pod_pointer = self.workload_kind().map(|kind| kind.pod);
        if let Some((pointer, pod)) = pod_pointer.and_then(|pointer| Some((pointer, self.object.pointer(pointer)?))) {
            findings.errors = under(pointer, schema::check_types(pod, &POD));
        }
        if self.fact_kind() == Some(Kind::ConfigMap) {
            findings.errors = schema::check_types(&self.object, &CONFIG_MAP);
        } else if pod_pointer != Some("") {
            findings.errors.extend(under(
                "/metadata",
                schema::check_types(&self.object["metadata"], &POD["properties"]["metadata"]),
            ));
        }
        let name = self.object["metadata"]["name"].text();
        let is_referred_to = self.fact_kind().is_some() && pod_pointer.is_none() || self.custom_kind().is_some();
        if findings.errors.is_empty() && is_referred_to && !binnacle_plan::names::is_object_name(name) {
            findings.error("metadata.name", format!("{name:?} is not a name of lower-case letters, digits, - and ."));
        }
        if self.fact_kind() == Some(Kind::Policy) && findings.errors.is_empty() {
            binnacle_api::json::fill(&mut self.object, "/spec", json!({}));
            let checked = admission::policy::check(&mut self.object["spec"]);
            (findings.errors, findings.warnings) = (under("/spec", checked.errors), under("/spec", checked.warnings));
        }
        let Some(kind) = self.custom_kind().filter(|_| findings.errors.is_empty()) else { return findings };
        let version = self.object["apiVersion"].text().trim_start_matches(GROUP).trim_start_matches('/');
        let Some(spec_schema) = kind.spec_schema(version) else {
            findings.error("apiVersion", format!("is not served; use {}", kind.api_version()));
            return findings;
        };
        // The API server reads a null in metadata as absent or empty.
        for pointer in ["/metadata", "/metadata/labels", "/metadata/annotations"] {
            if let Some(Value::Object(fields)) = self.object.pointer_mut(pointer) {
                fields.retain(|_, field| !field.is_null());
            }
        }
        if self.object["spec"].is_null() {
            self.object["spec"] = json!({});
        }
        let conformed = schema::conform(&mut self.object["spec"], spec_schema);
        (findings.errors, findings.warnings) = (under("/spec", conformed.errors), under("/spec", conformed.warnings));
        if findings.errors.is_empty() {
            let converts = self.object["apiVersion"] != kind.api_version();
            binnacle_api::convert::convert(&mut self.object, kind.api_version());
            // The stored version has defaults of its own.
            if let Some(stored) = kind.spec_schema(kind.version()).filter(|_| converts) {
                schema::conform(&mut self.object["spec"], stored);
            }
            binnacle_api::convert::put(&mut self.object, "/metadata/namespace", self.namespace.as_str().into());
            admission::apply_defaults(kind, &mut self.object, settings);
            let validated = admission::validate(kind, &self.object, None, settings);
            findings.errors = validated.errors;
            findings.warnings.extend(validated.warnings);
        }
        findings
    }
}

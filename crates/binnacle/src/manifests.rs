//! Manifests from files, checked as the API server would check them and offered to the planners as a cluster.

mod files;
pub mod workload;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Result, anyhow, bail};
use binnacle_api::Injection;
use binnacle_api::crds::{self, GROUP};
use binnacle_api::schema::{self, Finding};
use binnacle_plan::annotate::{self, Around, Edit, Rules};
use binnacle_plan::json::Lenient;
use binnacle_plan::pod::facts::{Cluster, Kind, Object, Query};
use binnacle_plan::pod::{self, Plan};
use binnacle_plan::{Settings, admission};
use binnacle_yaml::Document;
use k8s_openapi::api::core::v1 as core;
use serde_json::{Value, json};

pub use self::files::{File, read};
use self::workload::{Template, WorkloadKind};
use crate::commands::{Input, report};

/// How many errors are shown before the rest are only counted.
const MOST_ERRORS: usize = 20;

pub struct Manifests<'a> {
    /// Each with the name of its file.
    pub documents: Vec<(&'a str, Document<'a>)>,
    /// The objects that binnacle reads.
    pub entries: Vec<Entry>,
    namespaces: BTreeMap<String, usize>,
    facts: BTreeMap<(Kind, String), BTreeMap<String, Object>>,
}

/// One object: a whole document, or an item of a List.
pub struct Entry {
    pub document: usize,
    path: Vec<String>,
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

    fn fact_kind(&self) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| {
            let (api_version, name, _) = kind.names();
            self.object["kind"] == name && api_version.split_once('/').map_or("", |(group, _)| group) == self.group()
        })
    }

    fn workload_kind(&self) -> Option<&'static WorkloadKind> {
        WorkloadKind::of(self.group(), self.object["kind"].text())
    }

    /// Why an object that binnacle does not read may have been meant for it.
    fn doubt(&self) -> Option<String> {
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

    pub fn annotate_in(&self, document: &mut Value) {
        let path: String = self.path.iter().map(|step| format!("/{step}")).collect();
        document.pointer_mut(&path).into_iter().for_each(|object| annotate::apply(object, &self.annotated));
    }

    fn annotate(&mut self, edit: Edit) {
        annotate::apply(&mut self.object, &edit);
        self.annotated = edit;
    }

    /// Applies a pod's patch to this object's pod or template within its document.
    pub fn patch_pod(&self, document: &mut Value, patch: &[u8]) -> Result<()> {
        let path: String = self.path.iter().map(|step| format!("/{step}")).collect();
        let pointer = path + self.workload_kind().map_or("", |kind| kind.pod);
        let Some(Value::Object(fields)) = document.pointer_mut(&pointer) else { bail!("{pointer} is not a mapping") };
        if fields.get("metadata").is_none_or(Value::is_null) {
            fields.shift_insert(0, "metadata".into(), json!({}));
        }
        let mut pod = Value::Object(std::mem::take(fields));
        json_patch::patch(&mut pod, &serde_json::from_slice::<json_patch::Patch>(patch)?)?;
        *fields = binnacle_plan::json::into_map(pod);
        Ok(())
    }

    /// Checks the object, and brings a custom resource into its stored form.
    fn admit(&mut self, settings: &Settings) -> schema::Findings {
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
            binnacle_plan::json::fill(&mut self.object, "/spec", json!({}));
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

impl<'a> Manifests<'a> {
    /// Fails with every error found, up to a limit, and reports warnings.
    pub fn parse(files: &'a [File], input: &Input, settings: &Settings) -> Result<Self> {
        let default_namespace = input.namespace.as_deref().unwrap_or("default");
        anyhow::ensure!(
            binnacle_api::is_dns_label(default_namespace),
            "--namespace: {default_namespace:?} is not a namespace name"
        );
        let mut manifests =
            Self { documents: Vec::new(), entries: Vec::new(), namespaces: BTreeMap::new(), facts: BTreeMap::new() };
        for File { name, text } in files {
            let documents =
                binnacle_yaml::documents(text).map_err(|error| anyhow!("{name}:{}: {}", error.line, error.cause))?;
            if documents.iter().all(|document| document.value.is_null()) {
                // Alone, it is most likely what a failed command before the pipe left.
                anyhow::ensure!(files.len() > 1, "{name}:1: there are no objects");
                report("warning", format_args!("{name} has no objects"));
            }
            manifests.documents.extend(documents.into_iter().map(|document| (name.as_str(), document)));
        }
        let mut errors = Vec::new();
        let mut entries = Vec::new();
        let mut services: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for (index, (file, document)) in
            manifests.documents.iter().enumerate().filter(|(_, each)| !each.1.value.is_null())
        {
            let mut found = |path: Vec<String>, object: Result<Value, &str>| match object {
                Ok(object) => {
                    let namespace = object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty());
                    let namespace = namespace.unwrap_or(default_namespace).into();
                    let entry = Entry { document: index, path, namespace, object, annotated: Edit::new() };
                    if entry.workload_kind().is_some() || entry.fact_kind().is_some() || entry.custom_kind().is_some() {
                        entries.push(entry);
                    } else if entry.object["kind"] == "Service" {
                        services.entry(entry.namespace).or_default().push(entry.object);
                    } else if let Some(doubt) = entry.doubt() {
                        report(
                            "warning",
                            format_args!("{file}:{}: {}: {doubt}", document.line_of(&entry.path), entry.title()),
                        );
                    }
                }
                Err(problem) => errors.push(format!("{file}:{}: {problem}", document.line_of(&path))),
            };
            find_objects(&document.value, &Value::Null, Vec::new(), &mut found);
        }
        for mut entry in entries {
            let findings = entry.admit(settings);
            if let Some(rules) = Rules::of(settings).filter(|_| entry.fact_kind() == Some(Kind::Namespace)) {
                entry.annotate(rules.namespace(&entry.object));
            }
            let describe =
                |finding: &Finding| format!("{}: {}: {finding}", manifests.place(&entry, &finding.path), entry.title());
            findings.warnings.iter().for_each(|warning| report("warning", describe(warning)));
            errors.extend(findings.errors.iter().map(describe));
            if let Some(kind) = entry.fact_kind() {
                let namespace = if kind.is_cluster_scoped() { String::new() } else { entry.namespace.clone() };
                let name: String = entry.object["metadata"]["name"].text().into();
                manifests.namespaces.extend((kind == Kind::Namespace).then(|| (name.clone(), manifests.entries.len())));
                manifests
                    .facts
                    .entry((kind, namespace))
                    .or_default()
                    .insert(name, Object::new(kind, &entry.object, settings));
            }
            manifests.entries.push(entry);
        }
        if let Some(rules) = Rules::of(settings) {
            manifests.annotate_workloads(rules, &services, settings);
        }
        if errors.len() > MOST_ERRORS {
            let more = errors.drain(MOST_ERRORS..).count();
            errors.push(format!("and {more} more"));
        }
        if errors.is_empty() { Ok(manifests) } else { bail!(errors.join("\nerror: ")) }
    }

    /// As admission would on creating them.
    fn annotate_workloads(&mut self, rules: Rules<'_>, services: &BTreeMap<String, Vec<Value>>, settings: &Settings) {
        for index in 0..self.entries.len() {
            let entry = &self.entries[index];
            let Some(template) = entry.template().filter(|each| annotate::KINDS.contains(&each.kind.name)) else {
                continue;
            };
            let namespace = &entry.namespace;
            // The rules may name a namespace that the input leaves out.
            if !self.namespaces.contains_key(namespace) {
                let mut assumed = json!({"metadata": {"name": namespace}});
                let edit = rules.namespace(&assumed);
                annotate::apply(&mut assumed, &edit);
                let fact =
                    (!edit.is_empty()).then(|| (namespace.clone(), Object::new(Kind::Namespace, &assumed, settings)));
                self.facts.entry((Kind::Namespace, String::new())).or_default().extend(fact);
            }
            let around = Around {
                namespace,
                annotations: self.namespace(namespace).map_or(&Value::Null, |found| &found["metadata"]["annotations"]),
                services: services.get(namespace).map_or(&[], Vec::as_slice),
            };
            let edit = rules.workload(template.kind.name, &entry.object, None, &around);
            self.entries[index].annotate(edit);
        }
    }

    pub fn namespace(&self, name: &str) -> Option<&Value> {
        self.namespaces.get(name).map(|index| &self.entries[*index].object)
    }

    /// `file:line` of a field of an object.
    pub fn place(&self, entry: &Entry, field: &[String]) -> String {
        let (file, document) = &self.documents[entry.document];
        format!("{file}:{}", document.line_of(&[&entry.path, field].concat()))
    }

    /// A plan for each Pod and pod template, in order.
    pub fn plans(&self, settings: &Settings) -> Result<Vec<(&Entry, Plan)>> {
        let plan = |template: &Template<'_>| -> Result<Plan> {
            let pod = template.pod_text();
            let mut plan = pod::plan(&template.subject(&serde_json::from_str(&pod)?), settings, self)?;
            plan.notes.extend(template.misplaced_annotations());
            Ok(plan)
        };
        let templates = self.entries.iter().filter_map(|entry| Some((entry, entry.template()?)));
        let located = |entry, error| anyhow!("{}: {}: {error}", self.place(entry, &[]), entry.title());
        templates
            .map(|(entry, template)| Ok((entry, plan(&template).map_err(|error| located(entry, error))?)))
            .collect()
    }
}

/// Walks into Lists. The items of a typed one, such as DeploymentList, may leave out their kind.
fn find_objects(
    value: &Value,
    list: &Value,
    path: Vec<String>,
    found: &mut impl FnMut(Vec<String>, Result<Value, &str>),
) {
    if !value.is_object() {
        return found(path, Err("this is not a Kubernetes object, which is a mapping with apiVersion and kind"));
    }
    if value["items"].is_array() || value["kind"].text().ends_with("List") && value.get("items").is_some() {
        if !value["items"].is_array() && !value["items"].is_null() {
            return found(path, Err("the items of a List must be a list"));
        }
        for (index, item) in value["items"].items().iter().enumerate() {
            find_objects(item, value, [&path[..], &["items".into(), index.to_string()]].concat(), found);
        }
        return;
    }
    let mut object = value.clone();
    if object["kind"].is_null() && object["apiVersion"].is_null() {
        object["kind"] = list["kind"].text().trim_end_matches("List").into();
        object["apiVersion"] = list["apiVersion"].clone();
    }
    match (object["kind"].text(), object["apiVersion"].text()) {
        ("", _) => found(path, Err("the object has no kind; a Helm chart or kustomization must be rendered first")),
        (_, "") => found(path, Err("the object has no apiVersion")),
        _ => found(path, Ok(object)),
    }
}

impl Cluster for Manifests<'_> {
    fn ask(&self, query: Query<'_>) -> Result<Vec<Object>, String> {
        let (kind, namespace, name) = query.parts();
        let Some(objects) = self.facts.get(&(kind, namespace.to_owned())) else { return Ok(Vec::new()) };
        Ok(match name {
            Some(name) => objects.get(name).into_iter().cloned().collect(),
            None => objects.values().cloned().collect(),
        })
    }
}

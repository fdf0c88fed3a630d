//! Manifests from files, checked as the API server would check them and offered to the planners as a cluster.

mod entry;
mod files;
pub mod workload;

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use binnacle_api::json::Lenient;
use binnacle_api::schema::Finding;
use binnacle_plan::Settings;
use binnacle_plan::admission::autoscaler;
use binnacle_plan::annotate::{self, Around, Edit, Rules, Services};
use binnacle_plan::pod::facts::{Cluster, Kind, Object, Query};
use binnacle_plan::pod::{self, Plan};
use binnacle_yaml::Document;
use serde_json::{Value, json};

pub use self::entry::Entry;
pub use self::files::{File, read};
use self::workload::Template;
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
    /// What each RuntimeClass adds to a pod's resources.
    overheads: BTreeMap<String, Value>,
}

impl<'a> Manifests<'a> {
    /// Reports warnings and errors, up to a limit, and fails with the last error.
    pub fn parse(files: &'a [File], input: &Input, settings: &Settings) -> Result<Self> {
        let default_namespace = input.namespace.as_deref().unwrap_or("default");
        anyhow::ensure!(
            binnacle_api::is_dns_label(default_namespace),
            "--namespace: {default_namespace:?} is not a namespace name"
        );
        let mut manifests = Self {
            documents: Vec::new(),
            entries: Vec::new(),
            namespaces: BTreeMap::new(),
            facts: BTreeMap::new(),
            overheads: BTreeMap::new(),
        };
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
        let mut services: BTreeMap<String, Services> = BTreeMap::new();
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
                        services.entry(entry.namespace).or_default().add(&entry.object);
                    } else if entry.object["kind"] == "RuntimeClass" {
                        let name = entry.object["metadata"]["name"].text().into();
                        manifests.overheads.insert(name, entry.object["overhead"]["podFixed"].clone());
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
        let mut limit_ranges: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for entry in entries.iter().filter(|entry| entry.fact_kind() == Some(Kind::LimitRange)) {
            limit_ranges.entry(entry.namespace.clone()).or_default().push(entry.object.clone());
        }
        for mut entry in entries {
            let mut findings = entry.admit(settings);
            if let Some(ranges) = limit_ranges.get(&entry.namespace) {
                autoscaler::excuse_defaulted(&mut findings, ranges);
            }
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
        let Some(last) = errors.pop() else { return Ok(manifests) };
        errors.iter().for_each(|error| report("error", error));
        bail!(last)
    }

    /// As admission would on creating them.
    fn annotate_workloads(&mut self, rules: Rules<'_>, services: &BTreeMap<String, Services>, settings: &Settings) {
        let no_services = Services::default();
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
                services: services.get(namespace).unwrap_or(&no_services),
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

fn is_list(value: &Value) -> bool {
    value["items"].is_array() || value["kind"].text().ends_with("List") && value.get("items").is_some()
}

/// The items of a typed list, such as a DeploymentList, may leave out their kind.
fn inherit_kind(item: &mut Value, list: &Value) {
    if item["kind"].text().is_empty() && item["apiVersion"].text().is_empty() {
        item["kind"] = list["kind"].text().trim_end_matches("List").into();
        item["apiVersion"] = list["apiVersion"].clone();
    }
}

/// The objects in a document that [`Manifests::parse`] has accepted, out of their Lists and each with its kind.
pub fn flatten(mut document: Value) -> Vec<Value> {
    if !is_list(&document) {
        return vec![document];
    }
    let Value::Array(mut items) = document["items"].take() else { return Vec::new() };
    items.iter_mut().for_each(|item| inherit_kind(item, &document));
    items.into_iter().flat_map(flatten).collect()
}

/// Walks into Lists.
fn find_objects(
    value: &Value,
    list: &Value,
    path: Vec<String>,
    found: &mut impl FnMut(Vec<String>, Result<Value, &str>),
) {
    if !value.is_object() {
        return found(path, Err("this is not a Kubernetes object, which is a mapping with apiVersion and kind"));
    }
    if is_list(value) {
        if !value["items"].is_array() && !value["items"].is_null() {
            return found(path, Err("the items of a List must be a list"));
        }
        for (index, item) in value["items"].items().iter().enumerate() {
            find_objects(item, value, [&path[..], &["items".into(), index.to_string()]].concat(), found);
        }
        return;
    }
    let mut object = value.clone();
    inherit_kind(&mut object, list);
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

    fn overhead(&self, runtime_class: &str) -> Value {
        self.overheads.get(runtime_class).cloned().unwrap_or_default()
    }
}

//! Manifests from files, checked as the API server would check them and offered to the planners as a cluster.
//!
//! ```text
//! files --> documents --> lists (the objects in them) --> entries --> admission --> facts --> a plan for each pod
//! ```

mod admission;
mod entry;
mod facts;
mod files;
pub mod knative;
mod lists;
mod unknown;
pub mod workload;

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail, ensure};
use binnacle_api::schema::Finding;
use binnacle_plan::admission::autoscaler;
use binnacle_plan::annotate::{self, Around, Rules, Services};
use binnacle_plan::pod::facts::{Kind, Object};
use binnacle_plan::pod::{self, Plan};
use binnacle_plan::{RolloutKind, Settings};
use serde_json::{Value, json};

pub use self::entry::Entry;
use self::facts::Facts;
pub use self::files::{File, Sources, read};
pub use self::lists::flatten;
use self::workload::Template;
use crate::output::report;

/// How many errors are shown before the rest are only counted.
const MAX_ERRORS_SHOWN: usize = 20;

/// The input of an offline command.
pub struct Manifests<'a> {
    /// Every document of every file, in order.
    pub documents: Vec<Document<'a>>,
    /// The objects that binnacle reads, in order.
    pub entries: Vec<Entry>,
    /// The index in `entries` of each Namespace, by its name.
    namespaces: BTreeMap<String, usize>,
    facts: Facts,
}

/// One YAML or JSON document, and the name of its file.
pub struct Document<'a> {
    pub file: &'a str,
    pub yaml: binnacle_yaml::Document<'a>,
}

impl Document<'_> {
    /// `file:line` of the value at a path of keys and list indexes.
    pub fn place(&self, path: &[String]) -> String {
        format!("{}:{}", self.file, self.yaml.line_of(path))
    }
}

/// The objects of the input, sorted by what is done with them.
#[derive(Default)]
struct Objects {
    /// Workloads, our own resources, and the kinds that injection depends on.
    entries: Vec<Entry>,
    /// The Services of each namespace, for auto-annotation.
    services: BTreeMap<String, Services>,
    /// What is wrong with the things that are not objects at all.
    errors: Vec<String>,
}

impl<'a> Manifests<'a> {
    /// Parses and checks files. It reports warnings and errors, up to a limit, and fails with the last error.
    pub fn parse(files: &'a [File], sources: &Sources, settings: &Settings) -> Result<Self> {
        let default_namespace = sources.default_namespace()?;
        let mut manifests = Self {
            documents: parse_documents(files)?,
            entries: Vec::new(),
            namespaces: BTreeMap::new(),
            facts: Facts::default(),
        };
        let Objects { entries, services, mut errors } = manifests.sort_objects(default_namespace);
        let limit_ranges = limit_ranges_by_namespace(&entries);
        for mut entry in entries {
            let mut findings = admission::admit(&mut entry, settings);
            if let Some(ranges) = limit_ranges.get(&entry.namespace) {
                autoscaler::excuse_defaulted(&mut findings, ranges);
            }
            for warning in &findings.warnings {
                report("warning", manifests.describe(&entry, warning));
            }
            errors.extend(findings.errors.iter().map(|error| manifests.describe(&entry, error)));
            manifests.add(entry, settings);
        }
        if let Some(rules) = Rules::of(settings) {
            manifests.annotate_workloads(rules, &services, settings);
        }
        report_errors(errors)?;
        Ok(manifests)
    }

    fn sort_objects(&mut self, default_namespace: &str) -> Objects {
        let mut sorted = Objects::default();
        for (index, document) in self.documents.iter().enumerate() {
            lists::for_each_object(&document.yaml.value, &mut |path, object| {
                let entry = match object {
                    Ok(object) => Entry::new(index, path, object, default_namespace),
                    Err(problem) => return sorted.errors.push(format!("{}: {problem}", document.place(&path))),
                };
                if entry.is_read() {
                    sorted.entries.push(entry);
                } else if entry.kind() == "Service" && entry.group().is_empty() {
                    sorted.services.entry(entry.namespace).or_default().add(&entry.object);
                } else if entry.kind() == "RuntimeClass" {
                    self.facts.add_runtime_class(&entry.object);
                } else if let Some(warning) = entry.unread_kind_warning() {
                    report("warning", format_args!("{}: {}: {warning}", document.place(&entry.path), entry.title()));
                } else {
                    for finding in unknown::annotated_templates(&entry.object) {
                        let place = document.place(&[&entry.path[..], &finding.path].concat());
                        report("warning", format_args!("{place}: {}: {finding}", entry.title()));
                    }
                }
            });
        }
        sorted
    }

    /// Adds an admitted entry, and offers it to the planners if it is of a kind that they ask for.
    fn add(&mut self, mut entry: Entry, settings: &Settings) {
        if let Some(kind) = entry.fact_kind() {
            if kind == Kind::Namespace {
                if let Some(rules) = Rules::of(settings) {
                    entry.annotate(rules.namespace(&entry.object));
                }
                self.namespaces.insert(entry.name().into(), self.entries.len());
            }
            self.facts.add(kind, &entry.namespace, entry.name(), Object::new(kind, &entry.object, settings));
        }
        self.entries.push(entry);
    }

    /// Auto-annotates the workloads, as admission would on creating them.
    fn annotate_workloads(&mut self, rules: Rules<'_>, services: &BTreeMap<String, Services>, settings: &Settings) {
        let no_services = Services::default();
        for index in 0..self.entries.len() {
            let entry = &self.entries[index];
            let Some(kind) = entry.template().and_then(|template| RolloutKind::named(template.kind.name)) else {
                continue;
            };
            let namespace = &entry.namespace;
            if !self.namespaces.contains_key(namespace)
                && let Some(assumed) = assumed_namespace(namespace, rules)
            {
                self.facts.add(Kind::Namespace, "", namespace, Object::new(Kind::Namespace, &assumed, settings));
            }
            let around = Around {
                namespace,
                annotations: self.namespace(namespace).map_or(&Value::Null, |found| &found["metadata"]["annotations"]),
                services: services.get(namespace).unwrap_or(&no_services),
            };
            let edit = rules.workload(kind, &entry.object, None, &around);
            self.entries[index].annotate(edit);
        }
    }

    /// The Namespace of this name, if the input has it.
    pub fn namespace(&self, name: &str) -> Option<&Value> {
        self.namespaces.get(name).map(|index| &self.entries[*index].object)
    }

    /// `file:line` of a field of an object.
    pub fn place(&self, entry: &Entry, field: &[String]) -> String {
        self.documents[entry.document].place(&[&entry.path, field].concat())
    }

    fn describe(&self, entry: &Entry, finding: &Finding) -> String {
        format!("{}: {}: {finding}", self.place(entry, &finding.path), entry.title())
    }

    /// A plan for each Pod and pod template, in order.
    pub fn plans(&self, settings: &Settings) -> Result<Vec<(&Entry, Plan)>> {
        let mut plans = Vec::new();
        for entry in &self.entries {
            let Some(template) = entry.template() else { continue };
            match self.plan(&template, settings) {
                Ok(plan) => plans.push((entry, plan)),
                Err(error) => bail!("{}: {}: {error}", self.place(entry, &[]), entry.title()),
            }
        }
        Ok(plans)
    }

    fn plan(&self, template: &Template<'_>, settings: &Settings) -> Result<Plan> {
        let pod = template.pod_text();
        let mut plan = pod::plan(&template.subject(&serde_json::from_str(&pod)?), settings, &self.facts)?;
        plan.notes.extend(template.misplaced_annotations());
        if template.kind.is_knative() {
            knative::adapt_plan(&mut plan);
        }
        Ok(plan)
    }
}

fn parse_documents(files: &[File]) -> Result<Vec<Document<'_>>> {
    let mut all = Vec::new();
    for File { name, text } in files {
        let documents =
            binnacle_yaml::documents(text).map_err(|error| anyhow!("{name}:{}: {}", error.line, error.cause))?;
        if documents.iter().all(|document| document.value.is_null()) {
            // Alone, it is most likely what a failed command before the pipe left.
            ensure!(files.len() > 1, "{name}:1: there are no objects");
            report("warning", format_args!("{name} has no objects"));
        }
        all.extend(documents.into_iter().map(|yaml| Document { file: name, yaml }));
    }
    Ok(all)
}

fn limit_ranges_by_namespace(entries: &[Entry]) -> BTreeMap<String, Vec<Value>> {
    let mut ranges: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for entry in entries.iter().filter(|entry| entry.fact_kind() == Some(Kind::LimitRange)) {
        ranges.entry(entry.namespace.clone()).or_default().push(entry.object.clone());
    }
    ranges
}

/// A stand-in for a Namespace that the input leaves out, if auto-annotation would annotate it.
fn assumed_namespace(name: &str, rules: Rules<'_>) -> Option<Value> {
    let mut namespace = json!({"metadata": {"name": name}});
    let edit = rules.namespace(&namespace);
    if edit.is_empty() {
        return None;
    }
    annotate::apply(&mut namespace, &edit);
    Some(namespace)
}

/// Reports all errors but the last, and fails with that one.
fn report_errors(mut errors: Vec<String>) -> Result<()> {
    if errors.len() > MAX_ERRORS_SHOWN {
        let more = errors.len() - MAX_ERRORS_SHOWN;
        errors.truncate(MAX_ERRORS_SHOWN);
        errors.push(format!("and {more} more"));
    }
    let Some(last) = errors.pop() else { return Ok(()) };
    for error in errors {
        report("error", error);
    }
    bail!(last)
}

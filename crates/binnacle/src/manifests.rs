//! Manifests from files, checked as the API server would check them and offered to the planners as a cluster.
//!
//! Any object may refer to one that comes later, and the input may be far too large to hold as values. So it is gone
//! over for its facts first, one piece at a time, and only those and the text are kept:
//!
//! ```text
//! files --> pieces --> entries --> admission --> 1. facts, of the kinds that others refer to
//!                                            --> 2. warnings, errors, and a plan for each pod
//! ```

mod admission;
mod entry;
mod errors;
mod facts;
mod files;
pub mod knative;
mod lists;
mod pieces;
mod unknown;
pub mod workload;

use anyhow::{Context, Result, ensure};
use binnacle_api::schema::{Finding, Findings};
use binnacle_plan::admission::autoscaler;
use binnacle_plan::annotate::Rules;
use binnacle_plan::pod::facts::Kind;
use binnacle_plan::pod::{self, Plan};
use binnacle_plan::{RolloutKind, Settings};
use serde_json::Value;

pub use self::entry::Entry;
use self::errors::Errors;
use self::facts::Facts;
pub use self::files::{File, Sources, read};
pub use self::lists::flatten;
pub use self::pieces::{Membership, Piece, has_one_document};
use self::workload::Template;
use crate::output::report;

/// The input of an offline command.
pub struct Manifests<'a> {
    files: &'a [File],
    default_namespace: &'a str,
    settings: &'a Settings,
    facts: Facts,
    /// Whether the first reading met an error. The second then only reports, since its plans would mislead.
    has_errors: bool,
}

/// An object that binnacle reads, with the plan for its pod if it has one.
pub struct Planned<'a> {
    pub entry: Entry<'a>,
    pub plan: Option<Plan>,
}

impl<'a> Manifests<'a> {
    /// Reads the objects that others refer to. What is wrong with them is left to [`Manifests::for_each`].
    pub fn gather(files: &'a [File], sources: &'a Sources, settings: &'a Settings) -> Result<Self> {
        let default_namespace = sources.default_namespace()?;
        let mut manifests = Self { files, default_namespace, settings, facts: Facts::default(), has_errors: false };
        let names_an_owner = manifests.gather_facts();
        if names_an_owner {
            manifests.gather_owners();
        }
        Ok(manifests)
    }

    /// Gathers all facts but the owners, and returns whether any object names an owner.
    fn gather_facts(&mut self) -> bool {
        // Owners matter only if some object names one.
        let kinds = Kind::ALL.into_iter().filter(|kind| !kind.is_owner());
        let mut words = Vec::from_iter(kinds.map(Kind::name).chain(["RuntimeClass", "ownerReferences"]));
        if Rules::of(self.settings).is_some() {
            words.push("Service");
        }
        let mut names_an_owner = false;
        let mut faulty: Vec<(String, Findings)> = Vec::new();
        self.for_each_entry_with(&words, |this, mut entry| {
            names_an_owner |= entry.object["metadata"].get("ownerReferences").is_some();
            if is_owner(&entry) {
                return;
            }
            if entry.fact_kind().is_some() {
                let findings = admission::admit(&mut entry, this.settings);
                faulty.extend((!findings.errors.is_empty()).then(|| (entry.namespace.clone(), findings)));
            }
            this.annotate_namespace(&mut entry);
            this.facts.add(&entry, this.settings);
        });
        // A LimitRange that excuses an error may come after the object that has it.
        for (namespace, findings) in &mut faulty {
            autoscaler::excuse_defaulted(findings, self.facts.limit_ranges(namespace));
            self.has_errors |= !findings.errors.is_empty();
        }
        names_an_owner
    }

    fn gather_owners(&mut self) {
        let kinds = Vec::from_iter(Kind::ALL.into_iter().filter(|kind| kind.is_owner()).map(Kind::name));
        self.for_each_entry_with(&kinds, |this, entry| {
            if is_owner(&entry) {
                this.facts.add(&entry, this.settings);
            }
        });
    }

    /// Visits the objects of the pieces that have one of the words. No other is parsed, and most workloads have none.
    fn for_each_entry_with(&mut self, words: &[&str], mut visit: impl FnMut(&mut Self, Entry<'_>)) {
        let parsed = pieces::for_each_with(self.files, words, |piece| {
            Entry::all_in(piece, self.default_namespace).into_iter().flatten().for_each(|entry| visit(self, entry));
            Ok(())
        });
        self.has_errors |= parsed.is_err();
    }

    /// Checks every piece of the input, in order, and passes each to `visit` with the plans for its pods.
    ///
    /// It reports warnings and errors, up to a limit, and fails with the last error. After an error it visits no more.
    pub fn for_each(&mut self, mut visit: impl FnMut(&Piece<'_>, Vec<Planned<'_>>) -> Result<()>) -> Result<()> {
        self.check(|this, piece, entries| {
            visit(piece, entries.into_iter().map(|entry| this.plan(entry)).collect::<Result<_>>()?)
        })
    }

    /// Checks the input as [`Manifests::for_each`] does, and passes each object to `visit` with no plan.
    pub fn for_each_entry(&mut self, mut visit: impl FnMut(Entry<'_>)) -> Result<()> {
        self.check(|_, _, entries| {
            entries.into_iter().for_each(&mut visit);
            Ok(())
        })
    }

    fn check(&mut self, mut visit: impl FnMut(&Self, &Piece<'_>, Vec<Entry<'_>>) -> Result<()>) -> Result<()> {
        let mut errors = Errors::default();
        let parsed = pieces::for_each(self.files, |piece| {
            let mut entries = Vec::new();
            for entry in Entry::all_in(piece, self.default_namespace) {
                match entry {
                    Ok(entry) if entry.is_read() => entries.push(self.admit(entry, &mut errors)),
                    Ok(entry) => warn_of_unread(&entry),
                    Err(error) => errors.add(error),
                }
            }
            if self.has_errors || !errors.is_empty() {
                return Ok(());
            }
            visit(self, piece, entries)
        });
        if let Err(error) = parsed {
            errors.add(format!("{error:#}"));
        }
        errors.into_result()?;
        ensure!(!self.has_errors, "internal error: two readings of the input disagree");
        Ok(())
    }

    /// Checks an entry and annotates it, as admission would on creating it.
    fn admit<'p>(&mut self, mut entry: Entry<'p>, errors: &mut Errors) -> Entry<'p> {
        let mut findings = admission::admit(&mut entry, self.settings);
        autoscaler::excuse_defaulted(&mut findings, self.facts.limit_ranges(&entry.namespace));
        for warning in &findings.warnings {
            report("warning", describe(&entry, warning));
        }
        for error in &findings.errors {
            errors.add(describe(&entry, error));
        }
        self.annotate_namespace(&mut entry);
        self.annotate_workload(&mut entry);
        entry
    }

    fn annotate_namespace(&self, entry: &mut Entry<'_>) {
        if let (Some(rules), Some(Kind::Namespace)) = (Rules::of(self.settings), entry.fact_kind()) {
            entry.annotate(rules.namespace(&entry.object));
        }
    }

    fn annotate_workload(&mut self, entry: &mut Entry<'_>) {
        let (Some(rules), Some(template)) = (Rules::of(self.settings), entry.template()) else { return };
        self.facts.assume_namespace(&entry.namespace, rules, self.settings);
        if let Some(kind) = RolloutKind::named(template.kind.name) {
            entry.annotate(rules.workload(kind, &entry.object, None, &self.facts.around(&entry.namespace)));
        }
    }

    /// The metadata of the Namespace of this name, as an object, if the input has that.
    pub fn namespace(&self, name: &str) -> Option<&Value> {
        self.facts.namespace(name)
    }

    fn plan<'p>(&self, entry: Entry<'p>) -> Result<Planned<'p>> {
        let plan = entry.template().map(|template| self.plan_pod(&template)).transpose();
        let plan = plan.with_context(|| entry.place_and_title())?;
        Ok(Planned { entry, plan })
    }

    fn plan_pod(&self, template: &Template<'_>) -> Result<Plan> {
        let pod = template.pod_text();
        let mut plan = pod::plan(&template.subject(&serde_json::from_str(&pod)?), self.settings, &self.facts)?;
        plan.notes.extend(template.misplaced_annotations());
        if template.kind.is_knative() {
            knative::adapt_plan(&mut plan);
        }
        Ok(plan)
    }
}

fn is_owner(entry: &Entry<'_>) -> bool {
    entry.fact_kind().is_some_and(Kind::is_owner)
}

fn describe(entry: &Entry<'_>, finding: &Finding) -> String {
    format!("{}: {}: {finding}", entry.place(&finding.path), entry.title())
}

/// Warns if an object that binnacle does not read seems to be meant for it.
fn warn_of_unread(entry: &Entry<'_>) {
    if let Some(warning) = entry.unread_kind_warning() {
        return report("warning", format_args!("{}: {warning}", entry.place_and_title()));
    }
    for finding in unknown::annotated_templates(&entry.object) {
        report("warning", describe(entry, &finding));
    }
}

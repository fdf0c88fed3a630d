//! A place in a JSON document, with the checks that rules are written in. Each failed check names the place.

use std::cell::RefCell;
use std::collections::HashSet;
use std::hash::Hash;
use std::ops::RangeInclusive;

use binnacle_api::json::Lenient;
use binnacle_api::schema::Finding;
use serde_json::Value;

use super::formats::Format;
use crate::KubeVersion;
use crate::names::excerpt;

/// Further findings in one document are dropped.
const MAX_FINDINGS: usize = 100;

/// What `rules` find wrong with `value`, in a cluster of this version. The paths start within `value`.
pub fn findings(value: &Value, version: KubeVersion, rules: impl FnOnce(Field<'_>)) -> Vec<Finding> {
    let report = Report { version, findings: RefCell::default() };
    rules(Field { value, origin: Origin::Root, report: &report });
    report.findings.into_inner()
}

struct Report {
    version: KubeVersion,
    findings: RefCell<Vec<Finding>>,
}

/// The way to a field. It becomes text only when a check fails, so a valid document costs no paths.
#[derive(Clone, Copy)]
enum Origin<'a> {
    Root,
    Key(&'a Field<'a>, &'a str),
    Index(&'a Field<'a>, usize),
}

/// A field that may be absent. An absent one passes every check but [`Field::required`].
#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// The field's value, which is null if it is absent.
    pub value: &'a Value,
    origin: Origin<'a>,
    report: &'a Report,
}

impl<'a> Field<'a> {
    /// The field under a key of this mapping.
    pub fn get<'b>(&'b self, key: &'b str) -> Field<'b> {
        Field { value: &self.value[key], origin: Origin::Key(self, key), report: self.report }
    }

    /// The items of this list.
    pub fn items(&self) -> impl Iterator<Item = Field<'_>> {
        let item = |(index, value)| Field { value, origin: Origin::Index(self, index), report: self.report };
        self.value.items().iter().enumerate().map(item)
    }

    /// The keys of a mapping, each with its field.
    pub fn entries(&self) -> impl Iterator<Item = (&str, Field<'_>)> {
        self.value.fields().map(|(key, _)| (key.as_str(), self.get(key)))
    }

    /// The value as a string, or the empty string if it is none.
    pub fn text(self) -> &'a str {
        self.value.text()
    }

    /// Whether the field is present and not null.
    pub fn is_set(self) -> bool {
        !self.value.is_null()
    }

    /// Whether the cluster's release is older than 1.`minor`.
    pub fn is_before_release(self, minor: u32) -> bool {
        self.report.version < KubeVersion { major: 1, minor }
    }

    /// Applies `rules` if the field is set.
    pub fn check(self, rules: impl FnOnce(Self)) {
        if self.is_set() {
            rules(self);
        }
    }

    /// The field, taken as absent if it is empty, as Kubernetes takes many.
    pub fn unless_empty(self) -> Self {
        if self.value.is_blank() { Self { value: &Value::Null, ..self } } else { self }
    }

    /// Fails if the field is absent or empty, and then passes the checks that follow.
    pub fn required(self) -> Self {
        if self.value.is_blank() {
            self.fail("is required");
        }
        self.unless_empty()
    }

    /// Reports a problem at this field.
    pub fn fail(self, problem: impl Into<String>) {
        let mut findings = self.report.findings.borrow_mut();
        if findings.len() < MAX_FINDINGS {
            findings.push(Finding { path: self.path(), problem: problem.into() });
        }
    }

    /// Fails with "`value` is not `what`".
    pub fn fail_as_not(self, what: &str) {
        self.fail(format!("{} is not {what}", excerpt(&self.value.to_string())));
    }

    /// Fails if the field is set.
    pub fn forbid(self, why: &str) {
        if self.is_set() {
            self.fail(why);
        }
    }

    /// Fails if the field is set to a text of another form.
    pub fn has_format(self, format: &Format) {
        if self.is_set() && !(format.accepts)(self.text()) {
            self.fail_as_not(format.description);
        }
    }

    /// Fails if the field is set to anything else.
    pub fn is_one_of(self, allowed: &[&str]) {
        if self.is_set() && !allowed.contains(&self.text()) {
            self.fail_as_not(&format!("one of {}", allowed.join(", ")));
        }
    }

    /// Fails if the field is set to anything but a whole number in this range.
    pub fn is_within(self, range: RangeInclusive<i64>) {
        if self.is_set() && !self.value.as_i64().is_some_and(|number| range.contains(&number)) {
            self.fail_as_not(&format!("a number from {} to {}", range.start(), range.end()));
        }
    }

    /// Fails unless exactly one of these keys of a mapping is set.
    pub fn has_exactly_one(self, keys: &[&str]) {
        if keys.iter().filter(|key| !self.value[**key].is_null()).count() != 1 {
            self.fail(format!("needs exactly one of {}", keys.join(", ")));
        }
    }

    /// Fails for each item of a list whose text under `key` an earlier item has too.
    pub fn has_unique(self, key: &str) {
        self.has_unique_by(key, |item| item[key].as_str().filter(|text| !text.is_empty()));
    }

    /// Fails, at `key`, for each item of a list with the `identity` of an earlier one.
    pub fn has_unique_by<T: Eq + Hash>(self, key: &str, identity: impl Fn(&'a Value) -> Option<T>) {
        let mut seen = HashSet::new();
        for (item, value) in self.items().zip(self.value.items()) {
            let Some(identity) = identity(value) else { continue };
            let is_new = seen.insert(identity);
            if !is_new {
                item.get(key).fail_as_not("unique");
            }
        }
    }

    fn path(self) -> Vec<String> {
        let (parent, step) = match self.origin {
            Origin::Root => return Vec::new(),
            Origin::Key(parent, key) => (parent, excerpt(key).to_owned()),
            Origin::Index(parent, index) => (parent, index.to_string()),
        };
        let mut path = parent.path();
        path.push(step);
        path
    }
}

//! Keeps corrections from restarting pods: each waits until the workload's pod template changes anyway.
//!
//! A workload that binnacle has not judged before is compared with renderings that have and lack each correction, which
//! shows those that its pods go without. They are recorded on the workload, with a digest of what its template came
//! from. While that digest stays the same it is rendered without them, and after that with all.
//!
//! Only the template and the config that it mounts wait. Services and policies are right at once, for that config.

use std::collections::BTreeSet;

use binnacle_api::convert::put;
use binnacle_api::json::{Lenient, sha256};
use binnacle_api::keys;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{drift, ownership};
use crate::collector::correction::{Correction, Deferred};
use crate::migrate::restarting_changes;
use crate::render::Rendered;

/// Raise it with each new [`Correction`]: a workload with a record of another version is judged anew.
const VERSION: u32 = 1;

/// Renders one resource without some corrections.
pub type Render<'a> = dyn Fn(Deferred<'_>) -> Result<Rendered, String> + Sync + 'a;

/// What a workload's pod template goes without. It is stored in the annotation [`keys::DEFERRED`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Deferral {
    version: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    corrections: Vec<Correction>,
    /// Labels and annotations that the template has, and the resource does not ask for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stale_labels: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stale_annotations: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    digest: String,
}

/// A rendering whose pod template is left as it runs.
pub struct Held {
    pub rendered: Rendered,
    pub deferral: Deferral,
    /// What waits, for the user.
    pub notices: Vec<String>,
}

impl Deferral {
    /// That of a workload with every correction.
    pub const NONE: Self = Self {
        version: VERSION,
        corrections: Vec::new(),
        stale_labels: Vec::new(),
        stale_annotations: Vec::new(),
        digest: String::new(),
    };

    /// The record on a live workload, if it has one of this version.
    pub fn recorded(live: &Value) -> Option<Self> {
        let record: Self = serde_json::from_str(live["metadata"]["annotations"][keys::DEFERRED].as_str()?).ok()?;
        (record.version == VERSION && drift::is_stamped(live)).then_some(record)
    }

    /// Puts this record on the rendered workload.
    pub fn record(&self, rendered: &mut Rendered) {
        if let Some(workload) = rendered.workload_mut() {
            workload["metadata"]["annotations"][keys::DEFERRED] = json!(self).to_string().into();
        }
    }

    /// Finds what a workload without a record goes without.
    fn infer(render: &Render<'_>, live: &Value, manager: &str) -> Result<Self, String> {
        let running = leaves(&live["spec"]["template"]);
        let distance = |template: &Value| leaves(template).symmetric_difference(&running).count();
        let mut corrections = Correction::ALL.to_vec();
        let mut closest = template(&render(Deferred(&corrections))?).clone();
        for correction in Correction::ALL {
            let others: Vec<Correction> = corrections.iter().copied().filter(|each| *each != correction).collect();
            let candidate = template(&render(Deferred(&others))?).clone();
            // It changes nothing here, or the pods have it already.
            if candidate == closest || distance(&candidate) < distance(&closest) {
                (corrections, closest) = (others, candidate);
            }
        }
        let stale = |map: &str| {
            let mut keys = ownership::template_keys(live, manager, map);
            keys.retain(|key| closest["metadata"][map].get(key).is_none() && key != keys::ALLOCATOR_LINK);
            keys
        };
        Ok(Self { corrections, stale_labels: stale("labels"), stale_annotations: stale("annotations"), ..Self::NONE })
    }

    fn is_empty(&self) -> bool {
        self.corrections.is_empty() && self.stale_labels.is_empty() && self.stale_annotations.is_empty()
    }

    fn render(&self, render: &Render<'_>, live: &Value) -> Result<Rendered, String> {
        let mut rendered = render(Deferred(&self.corrections))?;
        let Some(workload) = rendered.workload_mut() else { return Ok(rendered) };
        for (map, keys) in [("labels", &self.stale_labels), ("annotations", &self.stale_annotations)] {
            for key in keys {
                let at = format!("/spec/template/metadata/{map}/{}", key.replace('/', "~1"));
                if let Some(value) = live.pointer(&at) {
                    put(workload, &at, value.clone());
                }
            }
        }
        Ok(rendered)
    }

    fn notices(&self, held: &Rendered, corrected: &Rendered) -> Vec<String> {
        let mut waiting: Vec<String> = self.corrections.iter().map(|each| each.describe().into()).collect();
        let stale = [&self.stale_labels[..], &self.stale_annotations].concat();
        if !stale.is_empty() {
            waiting.push(format!("stale-metadata (the pods lose {})", stale.join(", ")));
        }
        let notice = |what| format!("the correction {what} waits until the pod template next changes");
        let mut notices: Vec<String> = waiting.iter().map(notice).collect();
        if let Some((corrected, held)) = corrected.workload().zip(held.workload()) {
            let fields = restarting_changes(corrected, held);
            if !fields.is_empty() {
                notices.push(format!("the corrections that wait will change {}", fields.join(", ")));
            }
        }
        notices
    }
}

/// The rendering that leaves a live workload's pods alone, unless no correction waits or the wait is over.
///
/// `live` needs its `managedFields` if it has no record. Then nothing tells whether the resource was edited since the
/// template was written, so the caller finds out whether even this rendering would restart the pods.
pub fn hold(render: &Render<'_>, corrected: &Rendered, live: &Value, manager: &str) -> Result<Option<Held>, String> {
    let recorded = Deferral::recorded(live);
    let mut deferral = match &recorded {
        Some(recorded) => recorded.clone(),
        None => Deferral::infer(render, live, manager)?,
    };
    if deferral.is_empty() {
        return Ok(None);
    }
    let rendered = deferral.render(render, live)?;
    deferral.digest = digest(&rendered, corrected, live);
    if recorded.is_some_and(|recorded| recorded.digest != deferral.digest) {
        return Ok(None);
    }
    let notices = deferral.notices(&rendered, corrected);
    Ok(Some(Held { rendered, deferral, notices }))
}

fn template(rendered: &Rendered) -> &Value {
    rendered.workload().map_or(&Value::Null, |workload| &workload["spec"]["template"])
}

/// A digest of all that restarts the pods.
///
/// It covers the corrected template too, so that an edit of a field which only that one heeds takes effect.
fn digest(held: &Rendered, corrected: &Rendered, live: &Value) -> String {
    let allocator = held.workload().map(|workload| &workload["metadata"]["annotations"][keys::ALLOCATOR_LINK]);
    let restarted = &live["spec"]["template"]["metadata"]["annotations"][keys::RESTARTED_AT];
    let mut parts = json!([template(held), template(corrected), allocator, restarted]);
    parts.sort_all_objects();
    sha256(&parts.to_string())[..16].into()
}

/// Each scalar of a value with its path. List items go by their names, so that one more shifts no other.
fn leaves(value: &Value) -> BTreeSet<String> {
    fn walk(value: &Value, path: &str, found: &mut BTreeSet<String>) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, each)| walk(each, &format!("{path}.{key}"), found)),
            Value::Array(items) => {
                items.iter().for_each(|item| walk(item, &format!("{path}[{}]", item["name"].text()), found));
            }
            scalar => drop(found.insert(format!("{path}={scalar}"))),
        }
    }
    let mut found = BTreeSet::new();
    walk(value, "", &mut found);
    found
}

#[cfg(test)]
mod tests;

//! Keeps corrections from restarting pods: each waits until the workload's pod template changes anyway.
//!
//! A workload that binnacle has not judged before is compared with renderings that have and lack each correction, which
//! shows those that its pods go without. They are recorded on the workload, with a digest of what its template came
//! from. While that digest stays the same it is rendered without them, and after that with all.
//!
//! Only the template and the config that it mounts wait. Services and policies are right at once, for that config.

use std::collections::BTreeSet;

use binnacle_api::json::{Lenient, pointer_segment, put, sha256};
use binnacle_api::keys;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::drift;
use super::managed_fields::{self, MetadataMap};
use crate::collector::correction::{Correction, CorrectionSet};
use crate::migrate::restarting_changes;
use crate::render::Rendered;

/// The version of the record. Raise it with each new [`Correction`]: a workload with another is judged anew.
const VERSION: u32 = 1;

/// A function that renders one resource with a given set of corrections.
pub type Render<'a> = dyn Fn(CorrectionSet<'_>) -> Result<Rendered, String> + Sync + 'a;

/// What a workload's pod template is still waiting for. It is stored in the annotation [`keys::DEFERRED`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeferralRecord {
    version: u32,
    /// The corrections that the template lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    corrections: Vec<Correction>,
    /// The labels that the template has, and the resource does not ask for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stale_labels: Vec<String>,
    /// The annotations that the template has, and the resource does not ask for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stale_annotations: Vec<String>,
    /// A digest of what the template came from. The wait ends when that changes.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    digest: String,
}

/// A rendering whose pod template is left as it runs.
pub struct DeferredRendering {
    /// The objects to apply.
    pub rendered: Rendered,
    /// The record to store on the workload.
    pub record: DeferralRecord,
    /// What waits, in words for the user.
    pub notices: Vec<String>,
}

/// The rendering that leaves a live workload's pods alone, unless no correction waits or the wait is over.
///
/// `live` needs its `managedFields` if it has no record. Then nothing tells whether the resource was edited since the
/// template was written, so the caller finds out whether even this rendering would restart the pods.
pub fn defer(
    render: &Render<'_>,
    corrected: &Rendered,
    live: &Value,
    manager: &str,
) -> Result<Option<DeferredRendering>, String> {
    let stored = DeferralRecord::read(live);
    let mut record = match &stored {
        Some(stored) => stored.clone(),
        None => DeferralRecord::infer(render, live, manager)?,
    };
    if record.is_empty() {
        return Ok(None);
    }
    let rendered = record.render(render, live)?;
    record.digest = digest(&rendered, corrected, live);
    let template_changes_anyway = stored.is_some_and(|stored| stored.digest != record.digest);
    if template_changes_anyway {
        return Ok(None);
    }
    let notices = record.notices(&rendered, corrected);
    Ok(Some(DeferredRendering { rendered, record, notices }))
}

impl DeferralRecord {
    /// The record of a workload that waits for nothing.
    pub const EMPTY: Self = Self {
        version: VERSION,
        corrections: Vec::new(),
        stale_labels: Vec::new(),
        stale_annotations: Vec::new(),
        digest: String::new(),
    };

    /// The record on a live workload, if it has one of this version.
    pub fn read(live: &Value) -> Option<Self> {
        let record: Self = serde_json::from_str(live["metadata"]["annotations"][keys::DEFERRED].as_str()?).ok()?;
        (record.version == VERSION && drift::is_stamped(live)).then_some(record)
    }

    /// Puts this record on the rendered workload.
    pub fn write(&self, rendered: &mut Rendered) {
        if let Some(workload) = rendered.workload_mut() {
            workload["metadata"]["annotations"][keys::DEFERRED] = json!(self).to_string().into();
        }
    }

    /// Finds what a workload without a record lacks.
    ///
    /// It starts from a template with no corrections, and adds each that does not lead away from the running template.
    fn infer(render: &Render<'_>, live: &Value, manager: &str) -> Result<Self, String> {
        let running = leaves(&live["spec"]["template"]);
        let distance = |template: &Value| leaves(template).symmetric_difference(&running).count();
        let mut lacking = Correction::ALL.to_vec();
        let mut closest = template(&render(CorrectionSet::without(&lacking))?).clone();
        for correction in Correction::ALL {
            let others: Vec<Correction> = lacking.iter().copied().filter(|each| *each != correction).collect();
            let candidate = template(&render(CorrectionSet::without(&others))?).clone();
            // It changes nothing here, or the pods have it already.
            if candidate == closest || distance(&candidate) < distance(&closest) {
                lacking = others;
                closest = candidate;
            }
        }
        let stale_keys = |map: MetadataMap| {
            let mut keys = managed_fields::our_template_keys(live, manager, map);
            keys.retain(|key| closest["metadata"][map.key()].get(key).is_none() && key != keys::ALLOCATOR_LINK);
            keys
        };
        Ok(Self {
            corrections: lacking,
            stale_labels: stale_keys(MetadataMap::Labels),
            stale_annotations: stale_keys(MetadataMap::Annotations),
            ..Self::EMPTY
        })
    }

    fn is_empty(&self) -> bool {
        self.corrections.is_empty() && self.stale_labels.is_empty() && self.stale_annotations.is_empty()
    }

    /// Renders without the corrections that wait, and with the stale metadata of the live template.
    fn render(&self, render: &Render<'_>, live: &Value) -> Result<Rendered, String> {
        let mut rendered = render(CorrectionSet::without(&self.corrections))?;
        let Some(workload) = rendered.workload_mut() else { return Ok(rendered) };
        for (map, keys) in
            [(MetadataMap::Labels, &self.stale_labels), (MetadataMap::Annotations, &self.stale_annotations)]
        {
            for key in keys {
                let pointer = format!("{}/{}", map.in_template(), pointer_segment(key));
                if let Some(value) = live.pointer(&pointer) {
                    put(workload, &pointer, value.clone());
                }
            }
        }
        Ok(rendered)
    }

    fn notices(&self, deferred: &Rendered, corrected: &Rendered) -> Vec<String> {
        let mut waiting: Vec<String> = self.corrections.iter().map(|each| each.describe().into()).collect();
        let stale = [&self.stale_labels[..], &self.stale_annotations].concat();
        if !stale.is_empty() {
            waiting.push(format!("stale-metadata (the pods lose {})", stale.join(", ")));
        }
        let notice = |what| format!("the correction {what} waits until the pod template next changes");
        let mut notices: Vec<String> = waiting.iter().map(notice).collect();
        if let Some((corrected, deferred)) = corrected.workload().zip(deferred.workload()) {
            let fields = restarting_changes(corrected, deferred);
            if !fields.is_empty() {
                notices.push(format!("the corrections that wait will change {}", fields.join(", ")));
            }
        }
        notices
    }
}

fn template(rendered: &Rendered) -> &Value {
    rendered.workload().map_or(&Value::Null, |workload| &workload["spec"]["template"])
}

/// A digest of all that restarts the pods.
///
/// It covers the corrected template too, so that an edit of a field which only that one uses takes effect.
fn digest(deferred: &Rendered, corrected: &Rendered, live: &Value) -> String {
    let allocator = deferred.workload().map(|workload| &workload["metadata"]["annotations"][keys::ALLOCATOR_LINK]);
    let restarted = &live["spec"]["template"]["metadata"]["annotations"][keys::RESTARTED_AT];
    let mut parts = json!([template(deferred), template(corrected), allocator, restarted]);
    parts.sort_all_objects();
    sha256(&parts.to_string())[..16].into()
}

/// Each scalar of a value with its path. List items go by their names, so that one more shifts no other.
fn leaves(value: &Value) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    collect_leaves(value, "", &mut found);
    found
}

fn collect_leaves(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                collect_leaves(field, &format!("{path}.{key}"), found);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_leaves(item, &format!("{path}[{}]", item["name"].text()), found);
            }
        }
        scalar => {
            found.insert(format!("{path}={scalar}"));
        }
    }
}

#[cfg(test)]
mod tests;

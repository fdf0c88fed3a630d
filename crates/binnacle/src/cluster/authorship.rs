//! Tells the labels and annotations that a pod's clients wrote from those that admission added.
//!
//! The API server records a client's fields in `managedFields` before it calls the webhooks. So a key that is on the pod,
//! and in no entry there, was added by one of them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use binnacle_api::json::pointer_segment;
use binnacle_api::keys;
use binnacle_daemon::api::metadata_of;
use binnacle_plan::pod::PodJson;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

/// What the API server has recorded of who wrote a pod's metadata.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Authorship<'a> {
    creation_timestamp: Option<String>,
    #[serde(borrow)]
    managed_fields: Vec<Entry<'a>>,
}

/// One client's entry in `managedFields`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry<'a> {
    #[serde(borrow, rename = "fieldsV1")]
    fields: Fields<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields<'a> {
    #[serde(borrow, rename = "f:metadata")]
    metadata: MetadataFields<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MetadataFields<'a> {
    #[serde(borrow, rename = "f:labels")]
    labels: BTreeMap<Cow<'a, str>, IgnoredAny>,
    #[serde(borrow, rename = "f:annotations")]
    annotations: BTreeMap<Cow<'a, str>, IgnoredAny>,
}

impl<'a> Authorship<'a> {
    /// Reads it from a pod's text. If there is no record, nothing counts as added by admission.
    pub fn of(pod: &'a str) -> Self {
        metadata_of(pod).unwrap_or_default()
    }

    /// The JSON pointers to the records that a client wrote an annotation.
    pub fn records_of_annotation(&self, key: &str) -> Vec<String> {
        let field = format!("f:{key}");
        let segment = pointer_segment(&field);
        let entries = self.managed_fields.iter().enumerate();
        entries
            .filter(|(_, entry)| entry.fields.metadata.annotations.contains_key(field.as_str()))
            .map(|(index, _)| format!("/metadata/managedFields/{index}/fieldsV1/f:metadata/f:annotations/{segment}"))
            .collect()
    }

    /// Whether an annotation that the pod has came from admission.
    pub fn admission_added_annotation(&self, key: &str) -> bool {
        !self.managed_fields.is_empty() && self.records_of_annotation(key).is_empty()
    }

    fn admission_added_label(&self, key: &str) -> bool {
        let field = format!("f:{key}");
        let has_it = |entry: &Entry<'_>| entry.fields.metadata.labels.contains_key(field.as_str());
        !self.managed_fields.is_empty() && !self.managed_fields.iter().any(has_it)
    }
}

/// What other webhooks, such as a policy engine's, added to a workload's newest pod, and so would add to the next one.
#[derive(Default)]
pub struct Additions {
    /// The creation time of the pod that they were seen on.
    created: Option<String>,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
}

impl Additions {
    /// Takes a pod's additions in place of these, unless it is older. `text` is what `pod` was read from.
    pub fn observe(&mut self, pod: &PodJson<'_>, text: &str) {
        let authorship = Authorship::of(text);
        // These timestamps sort as text.
        if authorship.creation_timestamp < self.created {
            return;
        }
        let is_added_label = |key: &str| key != keys::SIDECAR_INJECTED && authorship.admission_added_label(key);
        let is_added_request =
            |key: &str| keys::is_pod_key(key) && key != keys::STATUS && authorship.admission_added_annotation(key);
        let owned = |(key, value): (&str, &str)| (key.to_owned(), value.to_owned());
        self.labels = pod.metadata.labels.iter().filter(|(key, _)| is_added_label(key)).map(owned).collect();
        self.annotations =
            pod.metadata.annotations.iter().filter(|(key, _)| is_added_request(key)).map(owned).collect();
        self.created = authorship.creation_timestamp;
    }

    /// A workload with these in its pod template, whose own values win.
    pub fn added_to<'w>(&self, workload: &'w Value) -> Cow<'w, Value> {
        let mut workload = Cow::Borrowed(workload);
        for (field, pairs) in [("labels", &self.labels), ("annotations", &self.annotations)] {
            for (key, value) in pairs {
                let pointer = format!("/spec/template/metadata/{field}/{}", pointer_segment(key));
                if workload.pointer(&pointer).is_none() {
                    binnacle_api::json::put(workload.to_mut(), &pointer, value.as_str().into());
                }
            }
        }
        workload
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const JAVA: &str = "instrumentation.opentelemetry.io/inject-java";

    fn observe(additions: &mut Additions, metadata: Value) {
        let text = json!({"metadata": metadata, "spec": {}}).to_string();
        additions.observe(&serde_json::from_str(&text).unwrap(), &text);
    }

    fn added(additions: &Additions, own: Value) -> Value {
        additions.added_to(&json!({"spec": {"template": {"metadata": own}}}))["spec"]["template"]["metadata"].clone()
    }

    #[test]
    fn additions_are_what_no_client_and_not_binnacle_wrote_on_the_newest_pod() {
        let newest = json!({
            "creationTimestamp": "2026-01-02T00:00:00Z",
            "labels": {"app": "a", "team": "b", keys::SIDECAR_INJECTED: "c"},
            "annotations": {JAVA: "true", keys::STATUS: "{}", "unrelated": "d"},
            "managedFields": [{"fieldsV1": {"f:metadata": {"f:labels": {"f:app": {}}}}}],
        });
        let mut additions = Additions::default();
        observe(&mut additions, newest);
        observe(&mut additions, json!({"creationTimestamp": "2026-01-01T00:00:00Z"}));
        assert_eq!(added(&additions, json!({})), json!({"labels": {"team": "b"}, "annotations": {JAVA: "true"}}));
        assert_eq!(added(&additions, json!({"annotations": {JAVA: "false"}}))["annotations"][JAVA], "false");
    }

    #[test]
    fn without_managed_fields_nothing_counts_as_added() {
        let mut additions = Additions::default();
        observe(&mut additions, json!({"labels": {"team": "b"}, "annotations": {JAVA: "true"}}));
        assert_eq!(added(&additions, json!({})), json!({}));
    }
}

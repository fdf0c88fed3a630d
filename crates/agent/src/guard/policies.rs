//! Chooses a node's policy among a cluster's objects, and keeps the last good version of one that has gone bad.

use std::collections::BTreeMap;
use std::sync::Arc;

use binnacle_api::json::Lenient;
use binnacle_qos::config::{self, Labels, Policy};
use serde_json::Value;

/// The policies of a cluster, as one node sees them.
#[derive(Default)]
pub struct Policies {
    /// The objects that the choice was made from, by name.
    objects: Vec<Arc<Value>>,
    /// The node's labels at that time.
    labels: Labels,
    /// The last valid version of each object, by source.
    last_good: BTreeMap<String, Policy>,
    has_bad_object: bool,
    chosen: Option<Arc<Policy>>,
}

impl Policies {
    /// The policy for a node with these labels. It is the same `Arc` until an object or a label changes.
    pub fn choose(&mut self, mut objects: Vec<Arc<Value>>, labels: Labels) -> Option<Arc<Policy>> {
        objects.sort_by(|a, b| a["metadata"]["name"].text().cmp(b["metadata"]["name"].text()));
        if objects != self.objects || labels != self.labels {
            self.objects = objects;
            self.labels = labels;
            self.read_objects();
            self.chosen = config::choose(self.last_good.values().cloned(), &self.labels).map(Arc::new);
        }
        self.chosen.clone()
    }

    /// Whether some object is not a valid policy.
    pub fn has_bad_object(&self) -> bool {
        self.has_bad_object
    }

    fn read_objects(&mut self) {
        let mut earlier = std::mem::take(&mut self.last_good);
        self.has_bad_object = false;
        for object in &self.objects {
            let policy = match config::of_stored(object, &self.labels) {
                Ok(policy) => Some(policy),
                Err(invalid) => {
                    tracing::error!(error = invalid.to_string(), "keeping its last good version, if there is one");
                    self.has_bad_object = true;
                    earlier.remove(&invalid.object)
                }
            };
            if let Some(policy) = policy {
                self.last_good.insert(policy.source.clone(), policy);
            }
        }
    }
}

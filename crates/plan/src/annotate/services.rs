//! Whether any Service of a namespace selects a pod.

use std::collections::HashMap;

use binnacle_api::json::Lenient;
use serde_json::Value;

/// The number of the node at which every path starts.
const ROOT: usize = 0;

/// The selectors of a namespace's Services.
///
/// They form a tree in which each selector is a path, with its labels in order. A search follows only the labels that
/// the pod has, so other Services cost it nothing.
#[derive(Debug, Default)]
pub struct Services {
    /// The node that each step leads to.
    steps: HashMap<Step, Node>,
}

/// An edge of the tree: one label, followed from the node numbered `from`.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Step {
    from: usize,
    key: String,
    value: String,
}

#[derive(Debug)]
struct Node {
    number: usize,
    ends_selector: bool,
}

impl Services {
    /// Adds a Service. One without a selector selects nothing.
    pub fn add(&mut self, service: &Value) {
        let mut labels = Vec::from_iter(service["spec"]["selector"].fields().map(|(key, value)| (key, value.text())));
        labels.sort_unstable();
        let mut from = ROOT;
        for (index, (key, value)) in labels.iter().enumerate() {
            let unused = Node { number: self.steps.len() + 1, ends_selector: false };
            let node =
                self.steps.entry(Step { from, key: key.to_string(), value: value.to_string() }).or_insert(unused);
            node.ends_selector |= index + 1 == labels.len();
            from = node.number;
        }
    }

    /// Whether a pod with these labels is behind one of them.
    pub fn select(&self, labels: &Value) -> bool {
        let mut unvisited = vec![ROOT];
        while let Some(from) = unvisited.pop() {
            for (key, value) in labels.fields() {
                match self.steps.get(&Step { from, key: key.to_string(), value: value.text().into() }) {
                    Some(node) if node.ends_selector => return true,
                    Some(node) => unvisited.push(node.number),
                    None => {}
                }
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn services(selectors: impl IntoIterator<Item = Value>) -> Services {
        let mut services = Services::default();
        selectors.into_iter().for_each(|selector| services.add(&json!({"spec": {"selector": selector}})));
        services
    }

    #[test]
    fn a_pod_needs_every_label_of_one_selector() {
        let services = services([json!({"b": "1", "a": "1"}), json!({"a": "2", "c": ""}), json!({}), json!(null)]);
        for selected in [json!({"a": "1", "b": "1"}), json!({"z": "9", "c": "", "a": "2"})] {
            assert!(services.select(&selected), "{selected}");
        }
        for other in [json!({"a": "1"}), json!({"a": "2", "b": "1"}), json!({"a": "1", "c": ""}), json!(null)] {
            assert!(!services.select(&other), "{other}");
        }
    }

    /// Trying each Service on each pod would take billions of steps.
    #[test]
    fn other_services_cost_a_pod_nothing() {
        const COUNT: usize = 50_000;
        let labels = |number: usize| json!({"a-part-of": "shop", format!("app-{number}"): "true"});
        let services = services((0..COUNT).map(labels));
        assert_eq!((0..2 * COUNT).filter(|number| services.select(&labels(*number))).count(), COUNT);
    }
}

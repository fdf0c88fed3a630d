//! Seeded values for any field of a schema. The schema says which fields there are, and `pools.yaml` what to put there.

use std::collections::HashMap;
use std::sync::LazyLock;

use binnacle_api::schema::check_types;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};

use crate::support::{Lenient, yaml};

/// The step from a list to an item.
const ITEM: &str = "#";
/// The step from a mapping with free keys to a value.
const ANY_KEY: &str = "*";

static POOLS: LazyLock<HashMap<String, Value>> = LazyLock::new(|| {
    let mut pools = HashMap::new();
    for (ends, pool) in yaml(include_str!("pools.yaml")).fields() {
        for end in ends.split_whitespace() {
            assert!(pools.insert(end.to_owned(), pool.clone()).is_none(), "{end} has two pools");
        }
    }
    pools
});

/// A field of a schema, at any depth.
#[derive(Clone)]
pub struct Field {
    pub path: Vec<&'static str>,
    schema: &'static Value,
}

impl Field {
    /// Every field of a schema, each followed by those within it.
    pub fn all(schema: &'static Value) -> Vec<Self> {
        Self::root(schema).descendants()
    }

    fn root(schema: &'static Value) -> Self {
        Self { path: Vec::new(), schema }
    }

    fn descendants(&self) -> Vec<Self> {
        let named = self.schema["properties"].fields().map(|(key, _)| key.as_str());
        let item = self.schema.get("items").map(|_| ITEM);
        let value = self.schema.get("additionalProperties").map(|_| ANY_KEY);
        let children = named.chain(item).chain(value).map(|step| self.child(step));
        children.flat_map(|child| [vec![child.clone()], child.descendants()].concat()).collect()
    }

    fn child(&self, step: &'static str) -> Self {
        let schema = match step {
            ITEM => &self.schema["items"],
            ANY_KEY => &self.schema["additionalProperties"],
            _ => &self.schema["properties"][step],
        };
        Self { path: [&self.path[..], &[step]].concat(), schema }
    }

    /// The pools whose ends match the path, the longest end first.
    fn pools(&self) -> impl Iterator<Item = &'static Value> {
        (0..self.path.len()).filter_map(|start| POOLS.get(&self.path[start..].join(".")))
    }

    /// The `good` values or the `slips`. A pool for another field of the same name, with another type, is passed over.
    fn pool(&self, kind: &str) -> Option<&'static [Value]> {
        let fits = |value: &Value| check_types(value, self.schema).is_empty();
        self.pools().map(|pool| pool[kind].items()).find(|values| values.first().is_some_and(fits))
    }

    /// Whether one of the steps to this field is one of these keys.
    pub fn is_under(&self, keys: &[&str]) -> bool {
        self.path.iter().any(|step| keys.contains(step))
    }
}

pub struct Drawer {
    runner: TestRunner,
}

impl Drawer {
    /// Each case has its own sequence, so that cases can be drawn in any order.
    pub fn new(seed: u64, case: usize) -> Self {
        let bytes = [seed, case as u64, 0, 0].map(u64::to_le_bytes).concat();
        Self { runner: TestRunner::new_with_rng(Config::default(), TestRng::from_seed(RngAlgorithm::ChaCha, &bytes)) }
    }

    fn below(&mut self, bound: usize) -> usize {
        (0..bound).new_tree(&mut self.runner).unwrap().current()
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Values that are valid in at least some pods.
    pub fn good_values(&mut self, field: &Field) -> Vec<Value> {
        if let Some(pool) = field.pool("good").or(field.schema["enum"].as_array().map(Vec::as_slice)) {
            return pool.to_vec();
        }
        match field.schema["type"].text() {
            "boolean" => vec![true.into(), false.into()],
            "integer" => vec![1.into()],
            "string" => vec!["a".into()],
            "array" => vec![json!([self.good(&field.child(ITEM))])],
            "object" => {
                let required = field.schema["required"].texts();
                vec![required.map(|key| (key, self.good(&field.child(key)))).collect()]
            }
            _ => vec!["100Mi".into(), 1.into()],
        }
    }

    pub fn good(&mut self, field: &Field) -> Value {
        let values = self.good_values(field);
        self.pick(&values)
    }

    /// The field's own slips, and those of its type.
    pub fn slips(&mut self, field: &Field) -> Vec<Value> {
        let own = field.pool("slips");
        let of_type = match field.schema["type"].text() {
            "boolean" => json!([true, false]),
            "integer" => json!([-1, 0, 70_000, 1_u64 << 40]),
            "string" if own.is_some() => json!([""]),
            "string" => json!(["", " Not/../valid ", "a".repeat(300)]),
            "array" => {
                let item = self.good(&field.child(ITEM));
                json!([[], [item, item]])
            }
            "object" => json!([{}]),
            _ => json!(["-1Gi", 0, "1e1.5"]),
        };
        [own.unwrap_or_default(), of_type.items()].concat()
    }

    /// Sets a field of `root`, which has this schema, and gives good values to what is missing on the way there.
    pub fn set(&mut self, root: &mut Value, schema: &'static Value, field: &Field, value: Value) {
        let (mut place, mut at) = (root, Field::root(schema));
        for step in &field.path {
            if place.is_null() {
                *place = self.good(&at);
            }
            place = match *step {
                ITEM => self.item(place, &at),
                ANY_KEY => {
                    let key = place.fields().next().map_or("a", |(key, _)| key).to_owned();
                    &mut place[key]
                }
                key => {
                    remove_alternatives(place, &at, key);
                    &mut place[key]
                }
            };
            at = at.child(step);
        }
        *place = value;
    }

    /// Mostly the last item of a list, so that several fields meet in one. Otherwise a new one.
    fn item<'v>(&mut self, list: &'v mut Value, field: &Field) -> &'v mut Value {
        let items = list.as_array_mut().unwrap();
        let new = self.good(&field.child(ITEM));
        let is_taken = items.iter().any(|item| item["name"] == new["name"]);
        if items.is_empty() || !is_taken && self.percent(30) {
            items.push(new);
        }
        items.last_mut().unwrap()
    }
}

/// In a mapping that takes only one of its fields, such as a volume, makes room for `key`.
fn remove_alternatives(mapping: &mut Value, field: &Field, key: &str) {
    let Some(shared) = field.pools().find_map(|pool| pool["shared"].as_array()) else { return };
    let is_shared = |key: &str| shared.iter().any(|each| each == key);
    if !is_shared(key) {
        mapping.as_object_mut().unwrap().retain(|other, _| other == key || is_shared(other));
    }
}

//! Small helpers for reading and building JSON.

use serde_json::{Map, Value, json};

/// Accessors that treat a missing or mistyped field as empty.
pub trait Lenient {
    /// The string, or an empty one.
    fn text(&self) -> &str;
    /// The items of a list, or none.
    fn items(&self) -> &[Value];
    /// The fields of a mapping, or none.
    fn fields(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// Those items of a list that are strings.
    fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Value::as_str)
    }
    /// Whether it is null, or an empty string, list or mapping.
    fn is_blank(&self) -> bool;
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn is_blank(&self) -> bool {
        match self {
            Value::Null => true,
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(fields) => fields.is_empty(),
            _ => false,
        }
    }
}

/// Drops a mapping's own blank fields. Deeper ones stay, since `emptyDir: {}` means something.
pub fn compact(mut value: Value) -> Value {
    if let Value::Object(fields) = &mut value {
        fields.retain(|_, field| !field.is_blank());
    }
    value
}

/// Escapes a key for use as one segment of a JSON pointer.
pub fn pointer_segment(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// The key that one segment of a JSON pointer stands for.
fn key_of(segment: &str) -> String {
    segment.replace("~1", "/").replace("~0", "~")
}

/// Removes and returns what a JSON pointer points to.
pub fn take(root: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, key) = pointer.rsplit_once('/')?;
    root.pointer_mut(parent)?.as_object_mut()?.shift_remove(&key_of(key))
}

/// Sets what a JSON pointer points to, making mappings on the way. It never overwrites a list or scalar on the way.
pub fn put(root: &mut Value, pointer: &str, value: Value) {
    let mut at = root;
    for key in pointer.split('/').skip(1) {
        if !at.is_null() && !at.is_object() {
            return;
        }
        at = &mut at[key_of(key)];
    }
    *at = value;
}

/// Sets the field at a JSON pointer, if it is absent, null or an empty string.
pub fn fill(root: &mut Value, pointer: &str, value: impl Into<Value>) {
    if root.pointer(pointer).is_none_or(|found| found.is_null() || found == "") {
        put(root, pointer, value.into());
    }
}

/// Whether `whole` has all that `part` has, as after the API server's defaulting.
pub fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            part.iter().all(|(key, part)| whole.get(key).is_some_and(|whole| contains(whole, part)))
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| contains(whole, part))
        }
        _ => whole == part,
    }
}

/// The fields of a mapping. Any other value has none.
pub fn into_map(value: Value) -> Map<String, Value> {
    if let Value::Object(fields) = value { fields } else { Map::new() }
}

/// Makes an environment variable that takes a pod's field from the downward API.
pub fn field_var(name: &str, path: &str) -> Value {
    json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}})
}

/// Reads a typed view of JSON.
pub fn read<T: serde::de::DeserializeOwned>(value: &Value) -> Result<T, String> {
    T::deserialize(value).map_err(|error| error.to_string())
}

/// The SHA-256 digest of text, in lower-case hexadecimal.
pub fn sha256(text: &str) -> String {
    use sha2::Digest;
    format!("{:x}", sha2::Sha256::digest(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn put_makes_mappings_but_overwrites_nothing_on_the_way() {
        for (mut root, pointer, expected) in [
            (json!(null), "/a/b", json!({"a": {"b": 1}})),
            (json!({"a": {"c": 2}}), "/a/x~1y", json!({"a": {"c": 2, "x/y": 1}})),
            (json!({"a": [0]}), "/a", json!({"a": 1})),
            (json!({"a": [0]}), "/a/0", json!({"a": [0]})),
            (json!({"a": "text"}), "/a/b", json!({"a": "text"})),
        ] {
            put(&mut root, pointer, json!(1));
            assert_eq!(root, expected, "{pointer}");
        }
    }

    #[test]
    fn take_keeps_the_order_of_the_other_keys() {
        let mut root = json!({"x/y": 1, "b": 2, "a": 3});
        assert_eq!(take(&mut root, "/x~1y"), Some(json!(1)));
        assert_eq!(take(&mut root, "/b/c"), None);
        assert_eq!(root.to_string(), r#"{"b":2,"a":3}"#);
    }

    #[test]
    fn fill_and_compact_leave_false_zero_and_deeper_blanks() {
        let mut root = json!({"a": "", "b": null, "c": false, "d": 0, "e": [], "f": {"g": {}}});
        assert_eq!(compact(root.clone()), json!({"c": false, "d": 0, "f": {"g": {}}}));
        for pointer in ["/a", "/b", "/c", "/d", "/e", "/h"] {
            fill(&mut root, pointer, 1);
        }
        assert_eq!(root, json!({"a": 1, "b": 1, "c": false, "d": 0, "e": [], "f": {"g": {}}, "h": 1}));
    }

    #[test]
    fn a_whole_may_have_more_fields_but_not_more_items() {
        let whole = json!({"a": [{"b": 1, "c": 2}], "d": 3});
        for (part, expected) in [
            (json!({}), true),
            (json!({"a": [{"b": 1}]}), true),
            (json!({"a": []}), false),
            (json!({"d": 4}), false),
            (json!({"e": null}), false),
        ] {
            assert_eq!(contains(&whole, &part), expected, "{part}");
        }
    }
}

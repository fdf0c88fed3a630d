//! Finds the objects in a document, which may be a List, or a List of Lists.

use std::borrow::Cow;

use binnacle_api::json::Lenient;
use serde_json::Value;

/// An object with its kind, or what is wrong with it.
pub type Found<'a> = Result<Cow<'a, Value>, &'static str>;

/// Calls `visit` with the path of each object in a value. `list` is the List that holds the value, or null.
pub fn for_each_object<'a>(
    value: &'a Value,
    list: &Value,
    path: Vec<String>,
    visit: &mut impl FnMut(Vec<String>, Found<'a>),
) {
    if !value.is_object() {
        return visit(path, Err("this is not a Kubernetes object, which is a mapping with apiVersion and kind"));
    }
    if !is_list(value) {
        return visit(path, with_kind(value, list));
    }
    if !value["items"].is_array() && !value["items"].is_null() {
        return visit(path, Err("the items of a List must be a list"));
    }
    for (index, item) in value["items"].items().iter().enumerate() {
        let mut item_path = path.clone();
        item_path.extend(["items".into(), index.to_string()]);
        for_each_object(item, value, item_path, visit);
    }
}

/// An object that states its kind and `apiVersion`.
fn with_kind<'a>(object: &'a Value, list: &Value) -> Found<'a> {
    let mut object = Cow::Borrowed(object);
    if lacks_kind(&object) {
        inherit_kind(object.to_mut(), list);
    }
    if object["kind"].text().is_empty() {
        Err("the object has no kind; a Helm chart or kustomization must be rendered first")
    } else if object["apiVersion"].text().is_empty() {
        Err("the object has no apiVersion")
    } else {
        Ok(object)
    }
}

/// The objects in a value that has been checked, out of their Lists and each with its kind. `list` is the List that
/// holds the value, or null.
pub fn flatten(mut value: Value, list: &Value) -> Vec<Value> {
    if lacks_kind(&value) {
        inherit_kind(&mut value, list);
    }
    if !is_list(&value) {
        return vec![value];
    }
    let Value::Array(items) = value["items"].take() else { return Vec::new() };
    items.into_iter().flat_map(|item| flatten(item, &value)).collect()
}

fn is_list(value: &Value) -> bool {
    value["items"].is_array() || (value["kind"].text().ends_with("List") && value.get("items").is_some())
}

fn lacks_kind(item: &Value) -> bool {
    item["kind"].text().is_empty() && item["apiVersion"].text().is_empty()
}

/// Gives an item the kind of its typed list, such as a DeploymentList, whose items may leave theirs out.
fn inherit_kind(item: &mut Value, list: &Value) {
    item["kind"] = list["kind"].text().trim_end_matches("List").into();
    item["apiVersion"] = list["apiVersion"].clone();
}

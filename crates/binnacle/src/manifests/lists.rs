//! Finds the objects in a document, which may be a List, or a List of Lists.

use binnacle_api::json::Lenient;
use serde_json::Value;

/// Calls `visit` with the path of each object in a document, and with a copy of the object or what is wrong with it.
pub fn for_each_object(document: &Value, visit: &mut impl FnMut(Vec<String>, Result<Value, &str>)) {
    if !document.is_null() {
        walk(document, &Value::Null, Vec::new(), visit);
    }
}

fn walk(value: &Value, list: &Value, path: Vec<String>, visit: &mut impl FnMut(Vec<String>, Result<Value, &str>)) {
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
        walk(item, value, item_path, visit);
    }
}

/// A copy of an object that states its kind and `apiVersion`. `list` is the List that holds it, or null.
fn with_kind(object: &Value, list: &Value) -> Result<Value, &'static str> {
    let mut object = object.clone();
    inherit_kind(&mut object, list);
    if object["kind"].text().is_empty() {
        Err("the object has no kind; a Helm chart or kustomization must be rendered first")
    } else if object["apiVersion"].text().is_empty() {
        Err("the object has no apiVersion")
    } else {
        Ok(object)
    }
}

/// The objects in a document that has been parsed without errors, out of their Lists and each with its kind.
pub fn flatten(mut document: Value) -> Vec<Value> {
    if !is_list(&document) {
        return vec![document];
    }
    let Value::Array(items) = document["items"].take() else { return Vec::new() };
    let mut objects = Vec::new();
    for mut item in items {
        inherit_kind(&mut item, &document);
        objects.extend(flatten(item));
    }
    objects
}

fn is_list(value: &Value) -> bool {
    value["items"].is_array() || (value["kind"].text().ends_with("List") && value.get("items").is_some())
}

/// Gives an item the kind of its typed list, such as a DeploymentList, whose items may leave theirs out.
fn inherit_kind(item: &mut Value, list: &Value) {
    if item["kind"].text().is_empty() && item["apiVersion"].text().is_empty() {
        item["kind"] = list["kind"].text().trim_end_matches("List").into();
        item["apiVersion"] = list["apiVersion"].clone();
    }
}

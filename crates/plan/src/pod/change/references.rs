//! The objects of the pod's namespace that an addition refers to. A pod does not start if one is missing.
//!
//! ConfigMaps and claims are looked up. Secrets are never read, so a reference to one only gets a note.

use binnacle_api::json::Lenient;
use binnacle_api::{NoteCode, Reason};
use serde_json::{Value, json};

use crate::names::is_object_name;
use crate::pod::facts::Kind;
use crate::pod::gather::Context;
use crate::pod::model::{Container, Note, Refusal, refuse};

/// Checks what the `env` and `envFrom` of a container refer to.
pub fn check_container(context: &Context<'_>, container: &Container<'_>) -> Result<Vec<Note>, Refusal> {
    let mut notes = Vec::new();
    for from in container.env.iter().filter_map(|variable| variable.value_from()) {
        notes.extend(check_value_from(context, from)?);
    }
    for source in container.env_from.items() {
        if let Some(reference) = source.get("configMapRef") {
            check_config_map(context, reference, Keys::All)?;
        }
        notes.extend(secret_note(context, &source["secretRef"]));
    }
    Ok(notes)
}

/// Checks what a variable's `valueFrom` refers to.
pub fn check_value_from(context: &Context<'_>, from: &Value) -> Result<Option<Note>, Refusal> {
    if let Some(reference) = from.get("configMapKeyRef") {
        check_config_map(context, reference, Keys::Variable(reference["key"].text()))?;
    }
    Ok(secret_note(context, &from["secretKeyRef"]))
}

/// Checks what a volume refers to.
pub fn check_volume(context: &Context<'_>, volume: &Value) -> Result<Vec<Note>, Refusal> {
    let mut notes = Vec::new();
    for source in volume["projected"]["sources"].items().iter().chain([volume]) {
        if let Some(reference) = source.get("configMap") {
            check_config_map(context, reference, Keys::Files(reference["items"].items()))?;
        }
        notes.extend(secret_note(context, &source["secret"]));
    }
    if let Some(claim) = volume["persistentVolumeClaim"]["claimName"].as_str() {
        let exists = is_object_name(claim) && context.facts.exists(Kind::Claim, claim)?;
        if !exists {
            let message = format!("namespace {} has no PersistentVolumeClaim {claim}", context.namespace_name);
            return refuse(Reason::ClaimMissing, message);
        }
    }
    Ok(notes)
}

/// Checks that a ConfigMap of the pod's namespace has a key that can be mounted as a file.
pub fn check_config_map_file(context: &Context<'_>, name: &str, key: &str) -> Result<(), Refusal> {
    check_config_map(context, &json!({"name": name}), Keys::Files(&[json!({"key": key})]))
}

/// What is read of a ConfigMap.
#[derive(Clone, Copy)]
enum Keys<'k> {
    /// Whatever keys it has.
    All,
    /// One key, as a variable. The kubelet makes variables from `data` alone.
    Variable(&'k str),
    /// The `items` of a volume, which may be in `binaryData` too.
    Files(&'k [Value]),
}

/// Checks a reference to a ConfigMap, and to the `keys` of it, in the pod's namespace.
fn check_config_map(context: &Context<'_>, reference: &Value, keys: Keys<'_>) -> Result<(), Refusal> {
    let (name, namespace) = (reference["name"].text(), context.namespace_name);
    if !is_object_name(name) {
        return refuse(Reason::InvalidResource, format!("{name:?} is not the name of a ConfigMap"));
    }
    if reference["optional"] == true {
        return Ok(());
    }
    let missing = || refuse(Reason::ConfigMapMissing, format!("namespace {namespace} has no ConfigMap {name}"));
    let needed: Vec<&str> = match keys {
        Keys::All | Keys::Files([]) => {
            return if context.facts.exists(Kind::ConfigMap, name)? { Ok(()) } else { missing() };
        }
        Keys::Variable(key) => vec![key],
        Keys::Files(items) => items.iter().map(|item| item["key"].text()).collect(),
    };
    let Some(found) = context.facts.config_map(name)? else { return missing() };
    for key in needed.into_iter().filter(|key| !found.data.contains_key(*key)) {
        let is_binary = found.binary_keys.iter().any(|each| each == key);
        let problem = match keys {
            Keys::Files(_) if is_binary => continue,
            _ if is_binary => format!("has {key} only in binaryData, which a variable cannot read"),
            _ => format!("has no key {key}"),
        };
        return refuse(Reason::ConfigMapMissing, format!("ConfigMap {namespace}/{name} {problem}"));
    }
    Ok(())
}

fn secret_note(context: &Context<'_>, reference: &Value) -> Option<Note> {
    let name = reference["name"].as_str().or(reference["secretName"].as_str())?;
    let effect = if reference["optional"] == true { "the pod starts without it" } else { "the pod cannot start" };
    let message = format!("Secret {}/{name} is not checked; if it is missing, {effect}", context.namespace_name);
    Some(Note::new(NoteCode::SecretNotChecked, message))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::{TestCluster, app_pod};

    #[test]
    fn what_an_addition_refers_to_must_exist() {
        let variable =
            |key| format!("env: [{{name: A, valueFrom: {{configMapKeyRef: {{name: settings, key: {key}}}}}}}]");
        for (fields, reason) in [
            (variable("text").as_str(), Reason::Injected),
            (&variable("binary"), Reason::ConfigMapMissing),
            (&variable("other"), Reason::ConfigMapMissing),
            ("envFrom: [{configMapRef: {name: missing}}]", Reason::ConfigMapMissing),
            ("envFrom: [{configMapRef: {name: missing, optional: true}}]", Reason::Injected),
            ("volumes: [{name: v, configMap: {name: settings, items: [{key: binary, path: p}]}}]", Reason::Injected),
            ("volumes: [{name: v, projected: {sources: [{configMap: {name: missing}}]}}]", Reason::ConfigMapMissing),
            ("volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]", Reason::Injected),
            ("volumes: [{name: v, persistentVolumeClaim: {claimName: missing}}]", Reason::ClaimMissing),
        ] {
            let cluster = TestCluster::with_sidecar(fields)
                .with(Kind::ConfigMap, "shop/settings", "data: {text: a}, binaryData: {binary: YQ==}")
                .with(Kind::Claim, "shop/data", "");
            assert_eq!(
                cluster.admit(app_pod("sidecar.opentelemetry.io/inject: 'true'", "")).reason(),
                reason,
                "{fields}"
            );
        }
    }
}

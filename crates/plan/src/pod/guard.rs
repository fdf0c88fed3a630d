//! The one way in which containers, volumes and mounts enter a draft. Each gets a free name, and is checked against the
//! namespace: its Pod Security level, its limits and the objects that it has. [`validity`] checks the finished draft.

use binnacle_api::{NoteCode, Reason};
use serde_json::{Value, json};

use super::container::Container;
use super::draft::{Draft, Place};
use super::facts::Kind;
use super::report::{Note, Refusal, refuse};
use super::resources::Defaults;
use super::{Context, env, security, validity};
use crate::collector::container::clean_path;
use crate::json::{Lenient, contains};
use crate::names::{dns_label, is_object_name};

pub fn check_linux(context: &Context<'_>) -> Result<(), Refusal> {
    if context.pod.is_for_windows() {
        return refuse(Reason::WindowsPod, "the pod is for Windows, where the Linux image to add cannot start");
    }
    Ok(())
}

/// What is read of a ConfigMap.
#[derive(Clone, Copy)]
enum Keys<'k> {
    All,
    /// The kubelet makes variables from `data` alone.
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

pub fn check_value_from(context: &Context<'_>, from: &Value) -> Result<Option<Note>, Refusal> {
    if let Some(reference) = from.get("configMapKeyRef") {
        check_config_map(context, reference, Keys::Variable(reference["key"].text()))?;
    }
    Ok(secret_note(context, &from["secretKeyRef"]))
}

fn has_volume(context: &Context<'_>, draft: &Draft<'_>, name: &str) -> bool {
    context.pod.spec.volumes.iter().any(|volume| volume.name == name)
        || draft.added_volumes.iter().any(|volume| volume["name"] == name)
        || context.claim_names.iter().any(|claim| claim == name)
}

/// The pod's volume has the API server's defaults besides, but must not pick other keys.
fn is_same(existing: &Value, wanted: &Value) -> bool {
    contains(existing, wanted)
        && existing.fields().all(|(source, fields)| fields["items"].is_blank() == wanted[source]["items"].is_blank())
}

/// Adds a volume and returns its name, which is another if the pod uses that one for something else.
pub fn add_volume(context: &Context<'_>, draft: &mut Draft<'_>, mut volume: Value) -> Result<String, Refusal> {
    let wanted = volume["name"].text().to_owned();
    let mut name = wanted.clone();
    for number in 2.. {
        if !has_volume(context, draft, &name) {
            break;
        }
        let own = context.pod.spec.volumes.iter().find(|own| own.name == name.as_str());
        let own: Option<Value> = own.and_then(|own| serde_json::from_str(own.json.get()).ok());
        if own.iter().chain(draft.added_volumes.iter().map(AsRef::as_ref)).any(|other| is_same(other, &volume)) {
            return Ok(name);
        }
        name = dns_label("{}-{}", &[&wanted, &number.to_string()]);
        volume["name"] = name.as_str().into();
    }
    security::check_volume(context, &volume)?;
    for source in volume["projected"]["sources"].items().iter().chain([&volume]) {
        if let Some(reference) = source.get("configMap") {
            check_config_map(context, reference, Keys::Files(reference["items"].items()))?;
        }
        secret_note(context, &source["secret"]).into_iter().for_each(|note| draft.note(note));
    }
    if let Some(claim) = volume["persistentVolumeClaim"]["claimName"].as_str()
        && !(is_object_name(claim) && context.facts.exists(Kind::Claim, claim)?)
    {
        let message = format!("namespace {} has no PersistentVolumeClaim {claim}", context.namespace_name);
        return refuse(Reason::ClaimMissing, message);
    }
    draft.added_volumes.push(volume.into());
    Ok(name)
}

/// Mounts a volume in one of the pod's own containers, unless it is mounted there already.
pub fn add_mount(container: &mut Container<'_>, volume: &str, path: &str, read_only: bool) -> Result<(), Refusal> {
    match container.volume_mounts.iter().find(|mount| clean_path(mount["mountPath"].text()) == path) {
        Some(mount) if mount["name"] == volume => Ok(()),
        Some(mount) => {
            refuse(Reason::MountConflict, format!("volume {} is mounted at {path} already", mount["name"].text()))
        }
        None => {
            let mut mount = json!({"name": volume, "mountPath": path});
            if read_only {
                mount["readOnly"] = true.into();
            }
            container.volume_mounts.push(mount);
            Ok(())
        }
    }
}

/// A container to add, with what decides its resources and user.
pub struct Addition<'m, 'a> {
    pub container: Container<'a>,
    pub place: Place,
    pub defaults: Defaults,
    /// The pod's own container that it is added for.
    pub model: &'m Container<'a>,
    /// It has the image, variables and mounts of `model`, which need no checks.
    pub is_copy: bool,
}

pub fn add_container<'a>(
    context: &Context<'a>,
    draft: &mut Draft<'a>,
    addition: Addition<'_, 'a>,
) -> Result<(), Refusal> {
    let Addition { mut container, place, defaults, model, is_copy } = addition;
    let name = container.name.clone();
    if draft.find(&name).is_some() {
        return refuse(Reason::NameConflict, format!("the pod has a container named {name} already"));
    }
    if !is_copy {
        env::check_sizes(&container)?;
        for from in container.env.iter().filter_map(|variable| variable.value_from()) {
            check_value_from(context, from)?.into_iter().for_each(|note| draft.note(note));
        }
        for source in container.env_from.items() {
            source.get("configMapRef").map_or(Ok(()), |reference| check_config_map(context, reference, Keys::All))?;
            secret_note(context, &source["secretRef"]).into_iter().for_each(|note| draft.note(note));
        }
        draft.note(Note::new(NoteCode::ImagePullNotChecked, format!("the node can pull {}", container.image)));
    }
    security::fit(context, &mut container, is_copy.then_some(model))?;
    validity::check_resources(&container, context.settings.kube_version)?;
    context.sizing.fit(draft, &mut container, place, defaults, model)?;
    draft.insert(place, container);
    Ok(())
}

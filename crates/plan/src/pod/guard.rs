//! The one way in which containers, volumes and mounts enter a draft. Each gets a free name, and is checked against the
//! namespace: its Pod Security level, its limits and the objects that it has. [`validity`] checks the finished draft.

use binnacle_api::json::{Lenient, contains};
use binnacle_api::{NoteCode, Reason};
use serde_json::{Value, json};

use super::container::Container;
use super::draft::{Draft, Place};
use super::facts::Kind;
use super::report::{Note, Refusal, refuse};
use super::resources::Defaults;
use super::{Context, env, security, validity};
use crate::collector::container::clean_path;
use crate::names::{dns_label, is_object_name};

const MOST_ADDED_CONTAINERS: usize = 64;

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

/// Checks that a ConfigMap of the pod's namespace has a key that can be mounted as a file.
pub fn check_config_map_file(context: &Context<'_>, name: &str, key: &str) -> Result<(), Refusal> {
    check_config_map(context, &json!({"name": name}), Keys::Files(&[json!({"key": key})]))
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
        let own = context.volumes.get(name.as_str());
        let added = draft.added_volume(&name);
        if own.is_none() && added.is_none() {
            break;
        }
        let own: Option<Value> = own.copied().flatten().and_then(|own| serde_json::from_str(own.get()).ok());
        if own.as_ref().or(added).is_some_and(|other| is_same(other, &volume)) {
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
    draft.add_volume(name.clone(), volume);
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
    /// The pod's own container whose image, variables and mounts it has. Those need no checks.
    pub copy_of: Option<&'m Container<'a>>,
}

pub fn add_container<'a>(
    context: &Context<'a>,
    draft: &mut Draft<'a>,
    addition: Addition<'_, 'a>,
) -> Result<(), Refusal> {
    let Addition { mut container, place, defaults, copy_of } = addition;
    let name = container.name.clone();
    if draft.find(&name).is_some() {
        return refuse(Reason::NameConflict, format!("the pod has a container named {name} already"));
    }
    if draft.all_containers().filter(|each| each.added.is_some()).count() >= MOST_ADDED_CONTAINERS {
        return refuse(Reason::PodTooLarge, format!("more than {MOST_ADDED_CONTAINERS} containers would be added"));
    }
    if copy_of.is_none() {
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
    security::fit(context, &mut container, copy_of)?;
    validity::check_resources(&container, context.settings.kube_version)?;
    context.sizing.fit(draft, &mut container, place, defaults)?;
    draft.insert(place, container);
    Ok(())
}

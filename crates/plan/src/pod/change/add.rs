//! The one way in which containers, volumes and mounts enter a draft.
//!
//! Each gets a free name, and is fitted to the namespace's Pod Security level, limits and objects.

use binnacle_api::json::{Lenient, contains};
use binnacle_api::{NoteCode, Reason};
use serde_json::{Value, json};

use super::{env, references, security, sizing};
use crate::names::{clean_path, dns_label};
use crate::pod::gather::{Context, OwnVolume};
use crate::pod::model::{Container, Defaults, Draft, Note, Place, Refusal, refuse};
use crate::pod::validity;

const MAX_ADDED_CONTAINERS: usize = 64;

/// A container to add, with what decides its resources and user.
pub struct Addition<'m, 'a> {
    /// The container, with what its resource sets.
    pub container: Container<'a>,
    /// Where it goes.
    pub place: Place,
    /// The CPU and memory that it gets where its resource sets none.
    pub defaults: Defaults,
    /// The pod's own container whose image, variables and mounts it has. Those need no checks.
    pub copy_of: Option<&'m Container<'a>>,
}

/// Adds a container, with its security context and resources completed.
pub fn container<'a>(context: &Context<'a>, draft: &mut Draft<'a>, addition: Addition<'_, 'a>) -> Result<(), Refusal> {
    let Addition { mut container, place, defaults, copy_of } = addition;
    if draft.find(&container.name).is_some() {
        return refuse(Reason::NameConflict, format!("the pod has a container named {} already", container.name));
    }
    if draft.all_containers().filter(|each| each.is_added()).count() >= MAX_ADDED_CONTAINERS {
        return refuse(Reason::PodTooLarge, format!("more than {MAX_ADDED_CONTAINERS} containers would be added"));
    }
    if copy_of.is_none() {
        env::check_sizes(&container)?;
        draft.notes.extend(references::check_container(context, &container)?);
        draft.note(Note::new(NoteCode::ImagePullNotChecked, format!("the node can pull {}", container.image)));
    }
    security::fit(context, &mut container, copy_of)?;
    validity::check_resources(&container, context.settings.kube_version)?;
    sizing::fit(&context.resource_rules, draft, &mut container, place, defaults)?;
    draft.insert(place, container);
    Ok(())
}

/// Adds a volume, unless the pod has the same one, and returns its name.
///
/// That name has a number at its end if the pod uses the wanted one for something else.
pub fn volume(context: &Context<'_>, draft: &mut Draft<'_>, mut volume: Value) -> Result<String, Refusal> {
    let wanted = volume["name"].text().to_owned();
    let mut name = wanted.clone();
    for number in 2.. {
        let is_reusable = match (context.volumes.get(name.as_str()), draft.added_volume(&name)) {
            (None, None) => break,
            (None, Some(added)) => is_same(added, &volume),
            (Some(OwnVolume::Written(own)), _) => {
                serde_json::from_str(own.get()).is_ok_and(|own| is_same(&own, &volume))
            }
            (Some(OwnVolume::FromClaimTemplate), _) => false,
        };
        if is_reusable {
            return Ok(name);
        }
        name = dns_label("{}-{}", &[&wanted, &number.to_string()]);
        volume["name"] = name.as_str().into();
    }
    security::check_volume(context, &volume)?;
    draft.notes.extend(references::check_volume(context, &volume)?);
    draft.add_volume(name.clone(), volume);
    Ok(name)
}

/// Whether an existing volume is the wanted one. It may have the API server's defaults besides, but not pick other
/// keys.
fn is_same(existing: &Value, wanted: &Value) -> bool {
    contains(existing, wanted)
        && existing.fields().all(|(source, fields)| fields["items"].is_blank() == wanted[source]["items"].is_blank())
}

/// Whether a container may write to a mount.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It may.
    ReadWrite,
    /// It may not.
    ReadOnly,
}

/// Mounts a volume in a container, unless it is mounted there already.
pub fn mount(container: &mut Container<'_>, volume: &str, path: &str, access: Access) -> Result<(), Refusal> {
    if let Some(existing) = container.volume_mounts.iter().find(|mount| clean_path(mount["mountPath"].text()) == path) {
        if existing["name"] == volume {
            return Ok(());
        }
        let message = format!("volume {} is mounted at {path} already", existing["name"].text());
        return refuse(Reason::MountConflict, message);
    }
    let mut mount = json!({"name": volume, "mountPath": path});
    if access == Access::ReadOnly {
        mount["readOnly"] = true.into();
    }
    container.volume_mounts.push(mount);
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::pod::tests::{TestCluster, pod};

    #[test]
    fn a_volume_is_shared_only_if_it_is_the_same() {
        let cluster = TestCluster::with_sidecar(
            "volumes: [{name: v, secret: {secretName: s}}], volumeMounts: [{name: v, mountPath: /v}]",
        );
        for (source, mounted) in [
            ("secret: {secretName: s, defaultMode: 420}", "v"),
            ("secret: {secretName: s, items: [{key: k, path: p}]}", "v-2"),
            ("emptyDir: {}", "v-2"),
        ] {
            let spec = format!("containers: [{{name: app}}], volumes: [{{name: v, {source}}}]");
            let admitted = cluster.admit(pod("sidecar.opentelemetry.io/inject: 'true'", &spec));
            assert_eq!(admitted.container("otc-container")["volumeMounts"][0]["name"], mounted, "{source}");
        }
    }
}

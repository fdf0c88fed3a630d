//! The init container that looks at an application's image and environment, which admission cannot see.

use binnacle_api::preload::{INSPECTOR_PREFIX, PROGRAM};
use serde_json::{Value, json};

use super::variables::Instructions;
use crate::pod::change::add::{self, Addition};
use crate::pod::change::agents::job::Job;
use crate::pod::change::agents::layout::Layout;
use crate::pod::change::security::without_privileges;
use crate::pod::model::{Container, Draft, Place, Refusal, Source};

/// Adds the inspector of the job's container, in place of any that an earlier language added.
pub fn add<'a>(
    job: &Job<'_, 'a>,
    draft: &mut Draft<'a>,
    layout: &Layout,
    mount: &Value,
    instructions: &Instructions,
) -> Result<(), Refusal> {
    let app = job.original;
    let name = format!("{INSPECTOR_PREFIX}{}", job.original_position);

    // It must run before the copier of each of the container's languages.
    let mut place = draft.find(&layout.copier).unwrap_or_else(|| draft.before(&app.name));
    if let Some(index) = draft.init_containers.iter().position(|each| each.is_added() && *each.name == *name) {
        draft.init_containers.remove(index);
        place = place.min(Place::Init(index));
    }

    let command: Vec<&str> = [PROGRAM, "inspect"].into_iter().chain(app.command.first().map(|word| &**word)).collect();
    let mut container = Container {
        image: app.image.clone(),
        image_pull_policy: app.image_pull_policy.clone(),
        env: app.env.clone(),
        env_from: app.env_from.clone(),
        // It must see the image as the application's user does.
        security_context: without_privileges(&app.security_context),
        ..job.agent_container(draft, &name, json!({"command": command, "volumeMounts": [mount]}))
    };
    if overtakes_own_init_container(draft, place, &app.name) {
        make_sources_optional(&mut container);
    }
    instructions.give_to(&mut container);
    add::container(job.context, draft, Addition { container, place, defaults: job.defaults(), copy_of: Some(app) })
}

/// Whether a container at `place` runs before one of the pod's own init containers that `target` waits for.
fn overtakes_own_init_container(draft: &Draft<'_>, place: Place, target: &str) -> bool {
    let (Place::Init(start), Place::Init(end)) = (place, draft.before(target)) else { return false };
    let between = draft.init_containers.get(start..end).unwrap_or_default();
    between.iter().any(|container| !container.is_added())
}

/// Lets a container start without its ConfigMaps, Secrets and files of variables.
///
/// An init container that runs after it may be what makes them, and the pod would then wait for ever.
fn make_sources_optional(container: &mut Container<'_>) {
    let make_optional = |source: &mut Value| {
        for kind in ["configMapRef", "secretRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"] {
            if let Some(Value::Object(reference)) = source.get_mut(kind) {
                reference.insert("optional".into(), true.into());
            }
        }
    };
    container.env_from.as_array_mut().into_iter().flatten().for_each(make_optional);
    for variable in &mut container.env {
        if let Some(mut source) = variable.value_from().cloned() {
            make_optional(&mut source);
            variable.set_source(Source::From(source.into()));
        }
    }
}

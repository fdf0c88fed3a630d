//! Loading a copied agent through the preload library, which decides inside the container.
//!
//! These init containers run in this order, and share the library's volume with the application:
//!
//! | Container | Image | Job |
//! |---|---|---|
//! | The installer, one for the pod | The preload image | Puts the library and a helper program in the volume |
//! | An inspector for each container | The application's | Saves what admission cannot see of that image |
//! | A copier for each language | The agent's | Copies the agent's builds that the inspectors call for |

mod inspector;
mod variables;

use binnacle_api::json::Lenient;
use binnacle_api::preload::{FOLDER, NAME, PROGRAM, PROGRAM_IN_IMAGE};
use binnacle_api::quantity::millis;
use serde_json::{Value, json};

use super::job::Job;
use super::layout::Layout;
use super::runtimes::Runtime;
use crate::pod::change::add::{self, Access};
use crate::pod::change::security::without_privileges;
use crate::pod::model::{Container, Draft, Place, Refusal};

/// The volume holds a small library, a small program and a few lines of findings.
const VOLUME_SIZE_LIMIT: &str = "32Mi";

/// Gives the job's container the library, and adds the init containers that must run before the agent's copier.
///
/// It returns the mount of the library's volume, which that copier needs too.
pub fn add_library<'a>(
    job: &Job<'_, 'a>,
    draft: &mut Draft<'a>,
    runtime: &Runtime,
    layout: &Layout,
    image: &str,
) -> Result<Value, Refusal> {
    // A container of the pod's own with this name is not an installer, and adding ours then refuses the injection.
    let installer = draft.find(NAME).map(|place| draft.get(place).clone()).filter(|found| found.is_added());
    let volume = match installer.as_ref().and_then(|installer| installer.volume_mounts.first()) {
        Some(mount) => mount["name"].text().to_owned(),
        None => add::volume(job.context, draft, json!({"name": NAME, "emptyDir": {"sizeLimit": VOLUME_SIZE_LIMIT}}))?,
    };
    add::mount(draft.edit(job.place), &volume, FOLDER, Access::ReadWrite)?;
    let instructions = variables::set(job, draft, runtime, layout)?;

    let mount = json!({"name": volume, "mountPath": FOLDER});
    if installer.is_none() {
        add_installer(job, draft, image, &mount)?;
    }
    inspector::add(job, draft, layout, &mount, &instructions)?;
    Ok(mount)
}

/// The command of the agent's copier, which fills `agent_volume`.
///
/// It is told the volume's size limit, so that it stands down where the kubelet would evict the pod.
pub fn copy_command(job: &Job<'_, '_>, layout: &Layout, agent_volume: Option<&Value>) -> Vec<String> {
    let mut command = Vec::from([PROGRAM, "copy", job.language.name(), &layout.folder].map(String::from));
    let limit = agent_volume.and_then(|volume| millis(&volume["emptyDir"]["sizeLimit"]));
    // The kubelet reads a limit of zero as none.
    if let Some(thousandths) = limit.filter(|limit| *limit > 0) {
        command.extend(["--limit".into(), (thousandths / 1000).to_string()]);
    }
    command
}

/// Adds the installer. It goes first, since a later language may instrument any of the pod's init containers.
fn add_installer<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>, image: &str, mount: &Value) -> Result<(), Refusal> {
    let fields = json!({"command": [PROGRAM_IN_IMAGE, "install", FOLDER], "volumeMounts": [mount]});
    let like_copier = job.agent_container(draft, NAME, fields);
    let installer = Container {
        image: image.to_owned().into(),
        // The Instrumentation's policy is for its own images. This one may have been loaded onto the nodes by hand.
        image_pull_policy: "IfNotPresent".into(),
        security_context: without_privileges(&like_copier.security_context),
        ..like_copier
    };
    job.add(draft, installer, Place::Init(0))
}

#[cfg(test)]
mod tests;

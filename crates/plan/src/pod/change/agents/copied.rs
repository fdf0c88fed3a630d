//! Java, Node.js, Python and .NET: an init container copies the agent to a volume, and the runtime loads it from there.
//!
//! The runtime is told to do so by the preload library, or else by variables in the pod's spec.

use binnacle_api::json::Lenient;
use binnacle_api::{Language, Reason};
use serde_json::{Value, json};

use super::job::Job;
use super::layout::Layout;
use super::runtimes::Runtime;
use super::{loader, preloaded};
use crate::pod::change::add::{self, Access};
use crate::pod::model::names::AGENT;
use crate::pod::model::sighting::libc_name;
use crate::pod::model::{Applied, Container, Draft, Refusal, refuse};

/// Mounts the agent in the job's container, sets its variables, and adds the container that copies the agent.
pub fn inject<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>, runtime: &Runtime) -> Result<Applied, Refusal> {
    let layout = Layout::of(job);

    // The containers of one language share one copy.
    let copier = draft.find(&layout.copier).map(|place| draft.get(place).clone());
    let volume = match copier.as_ref().and_then(|copier| copier.volume_mounts.first()) {
        Some(mount) => mount["name"].text().to_owned(),
        None => job.add_agent_volume(draft, &layout.copier, Some("200Mi"))?,
    };
    add::mount(draft.edit(job.place), &volume, &layout.mount, Access::ReadWrite)?;

    let agent_mount = json!({"name": volume, "mountPath": layout.folder});
    let mut message = format!("loads the agent from {}", layout.mount);
    let copier_fields = match job.preload_image {
        Some(image) => {
            let library_mount = preloaded::add_library(job, draft, runtime, &layout, image)?;
            message += ", through the preload library";
            let command = preloaded::copy_command(job, &layout, draft.added_volume(&volume));
            json!({"command": command, "volumeMounts": [agent_mount, library_mount]})
        }
        None => json!({"command": loader::configure(job, draft, runtime, &layout)?, "volumeMounts": [agent_mount]}),
    };
    let libc = loader::found_libc(job, runtime).map(libc_name);
    let copy_command = copier.as_ref().and_then(|copier| copier.added.as_ref()?.get("command"));
    if let Some(libc) = libc
        && copy_command.is_some_and(|command| *command != copier_fields["command"])
    {
        let message = format!("the container has {libc}, and the pod's one copy of the agent is for another C library");
        return refuse(Reason::UnsupportedPlatform, message);
    }
    if copier.is_none() {
        let copier = job.agent_container(draft, &layout.copier, copier_fields);
        job.add(draft, copier, draft.before(&job.target.name))?;
        if job.language == Language::Java {
            add_extension_copiers(job, draft, &layout, &agent_mount)?;
        }
    }
    Ok(Applied { made_for: libc.map(Into::into), ..Applied::injected(message) })
}

/// Adds an init container for each of Java's extensions, which copies it into the agent's volume.
fn add_extension_copiers<'a>(
    job: &Job<'_, 'a>,
    draft: &mut Draft<'a>,
    layout: &Layout,
    agent_mount: &Value,
) -> Result<(), Refusal> {
    for (index, extension) in job.spec().java.extensions.iter().enumerate() {
        let command = json!(["cp", "-r", format!("{}/.", extension.dir), format!("{}/extensions", layout.folder)]);
        let fields = json!({"command": command, "volumeMounts": [agent_mount]});
        let copier = Container {
            image: extension.image.clone().into(),
            image_pull_policy: "".into(),
            ..job.agent_container(draft, &format!("{AGENT}-extension-{index}"), fields)
        };
        job.add(draft, copier, draft.before(&job.target.name))?;
    }
    Ok(())
}

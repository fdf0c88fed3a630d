//! Apache httpd and nginx: a copy of the server's container saves its config folder to a volume, the agent's container
//! adds the module to that config, and the volume takes the folder's place.

mod arguments;
mod directives;
mod server;

use binnacle_api::json::Lenient;
use binnacle_api::{Language, NoteCode, Reason};
use serde_json::{Value, json};

use self::directives::Directives;
use self::server::{MODULE_FOLDER, SAVED_CONFIG, Server};
use super::job::Job;
use super::sdk::{self, Stage};
use crate::names::{clean_path, split_image};
use crate::pod::change::add::{self, Access, Addition};
use crate::pod::change::env::{Env, Merge, Separator};
use crate::pod::model::names::{ADDRESSES, CONFIG_COPIER, PodField};
use crate::pod::model::{Applied, Container, Draft, Note, Refusal, Variable, refuse};

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// The names of the two volumes.
struct Volumes {
    /// The one that holds the rewritten config.
    config: String,
    /// The one that holds the module.
    module: String,
}

/// Adds the module to the job's container. A pod has room for one module of each server.
pub fn inject<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>) -> Result<Applied, Refusal> {
    let server = if job.language == Language::Nginx { Server::nginx(job.spec()) } else { Server::apache(job.spec()) };
    if draft.find(server.attacher).is_some() {
        sdk::inject(job, draft)?;
        let message = "only the first container named gets the module; this one gets the SDK's variables";
        return Ok(Applied { reason: Reason::SdkOnly, ..Applied::injected(message) });
    }
    if matches!(server.folder.as_str(), "" | "/") {
        return refuse(Reason::InvalidResource, "the server's config cannot be in the root folder");
    }
    check_platform(job)?;

    let config = job.empty_dir(&format!("otel-{}-conf-dir", server.name), server.default_size);
    let volumes = Volumes {
        config: add::volume(job.context, draft, config)?,
        module: job.add_agent_volume(draft, &format!("otel-{}-agent", server.name), server.default_size)?,
    };
    mount_volumes(job, draft, &server, &volumes)?;
    let directives = configure_target(job, draft, &server)?;
    add_config_copier(job, draft, &server, &volumes)?;
    add_attacher(job, draft, &server, &volumes, &directives)?;
    Ok(Applied::injected(format!("adds the module to a copy of {}", server.folder)))
}

/// Refuses a pod that is known not to suit the published module, since a server that cannot load it does not start.
///
/// That module is built for x86-64 and glibc. Where the pod's spec does not tell, the attach script checks.
fn check_platform(job: &Job<'_, '_>) -> Result<(), Refusal> {
    if !job.image_repository().ends_with("/autoinstrumentation-apache-httpd") {
        return Ok(());
    }
    if job.context.pod.avoids_amd64() {
        return refuse(Reason::UnsupportedPlatform, "the module loads only on x86-64, and the pod is for other nodes");
    }
    let (_, tag, _) = split_image(&job.target.image);
    if tag.is_some_and(|tag| tag.contains("alpine")) {
        return refuse(Reason::UnsupportedPlatform, "the module needs glibc, which an Alpine image lacks");
    }
    Ok(())
}

fn mount_path(mount: &Value) -> String {
    clean_path(mount["mountPath"].text())
}

/// Mounts both volumes in the server's container, in place of any mount that would hide the rewritten config.
fn mount_volumes(job: &Job<'_, '_>, draft: &mut Draft<'_>, server: &Server, volumes: &Volumes) -> Result<(), Refusal> {
    let config_paths = [server.folder.clone(), format!("{}/{}", server.folder, server.main_file)];
    let hides_config = |mount: &Value| config_paths.contains(&mount_path(mount));
    // The copy has the content of such a mount, but not its later changes. A `subPath` gets no changes anyway.
    if let Some(live) = job.target.volume_mounts.iter().find(|mount| hides_config(mount) && mount["subPath"].is_blank())
    {
        let (path, volume) = (mount_path(live), live["name"].text());
        let message = format!("{path} is copied at start, so later changes to volume {volume} do not reach it");
        draft.note(Note::new(NoteCode::MountCopied, message));
    }
    let target = draft.edit(job.place);
    target.volume_mounts.retain(|mount| !hides_config(mount));
    add::mount(target, &volumes.module, MODULE_FOLDER, Access::ReadWrite)?;
    add::mount(target, &volumes.config, &server.folder, Access::ReadWrite)
}

/// Sets the variables of the server's container, and works out the module's directives from them.
fn configure_target<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>, server: &Server) -> Result<Directives<'a>, Refusal> {
    let mut may_shadow_library_path = false;
    let mut directives = Directives::default();
    sdk::configure_target(job, draft, |env, stage| {
        if job.language == Language::Nginx && stage == Stage::Early {
            may_shadow_library_path = !env.is_set(LIBRARY_PATH);
            let ours = [format!("{MODULE_FOLDER}/sdk_lib/lib")];
            env.merge(
                LIBRARY_PATH,
                &Merge { separator: Separator::Colon, before: &[], after: &ours, neutral: &ours[0] },
            );
        }
        if stage == Stage::Last {
            directives = Directives::new(job, env)?;
        }
        Ok(())
    })?;
    let mut message = format!("the image has {}, and its config in {}", server.tools, server.folder);
    if may_shadow_library_path {
        message += &format!(", and its own ENV does not set {LIBRARY_PATH}");
    }
    draft.note(Note::new(NoteCode::ImageEnvNotSeen, message));
    Ok(directives)
}

/// Adds the copy of the server's container that saves its config.
fn add_config_copier<'a>(
    job: &Job<'_, 'a>,
    draft: &mut Draft<'a>,
    server: &Server,
    volumes: &Volumes,
) -> Result<(), Refusal> {
    let is_name_taken = draft.find(CONFIG_COPIER).is_some();
    let name = if is_name_taken { format!("{CONFIG_COPIER}-{}", server.name) } else { CONFIG_COPIER.into() };
    let app = &job.target;
    let mut mounts = app.volume_mounts.clone();
    // Propagation back to the node needs privileges that the copy may lack, and it mounts nothing.
    for mount in mounts.iter_mut().filter_map(Value::as_object_mut) {
        mount.shift_remove("mountPropagation");
    }
    mounts.push(json!({"name": volumes.config, "mountPath": SAVED_CONFIG}));
    let mut container = Container {
        image: app.image.clone(),
        image_pull_policy: app.image_pull_policy.clone(),
        env: app.env.clone(),
        env_from: app.env_from.clone(),
        volume_mounts: mounts,
        ..job.agent_container(draft, &name, server.save.clone())
    };
    let mut env = Env::of(job.context, &mut container)?;
    env.set_defaults(job.language_env())?;
    env.finish(&[])?;
    let addition = Addition { container, place: draft.last_init(), defaults: job.defaults(), copy_of: Some(app) };
    add::container(job.context, draft, addition)
}

/// Adds the agent's container, which installs the module and adds its directives to the saved config.
fn add_attacher<'a>(
    job: &Job<'_, 'a>,
    draft: &mut Draft<'a>,
    server: &Server,
    volumes: &Volumes,
    directives: &Directives<'a>,
) -> Result<(), Refusal> {
    // A mount at `conf.d` would hide a file that is written there.
    let conf_d = format!("{}/conf.d", server.folder);
    let is_conf_d_mounted = job.target.volume_mounts.iter().any(|mount| mount_path(mount) == conf_d);
    let directives_folder = if is_conf_d_mounted { "." } else { "conf.d" };
    let fields = json!({
        "command": ["/bin/sh", "-c"],
        "args": [server.attach_script(), "--", server.folder, server.main_file, directives_folder],
        "volumeMounts": [
            {"name": volumes.module, "mountPath": MODULE_FOLDER},
            {"name": volumes.config, "mountPath": SAVED_CONFIG},
        ],
    });
    let mut attacher = job.agent_container(draft, server.attacher, fields);
    let mut env = Env::of(job.context, &mut attacher)?;
    for variable in directives.variables() {
        env.set_default(variable);
    }
    env.set_defaults(job.language_env())?;
    env.set_defaults(&job.spec().env)?;
    for field in ADDRESSES {
        env.set_default(Variable::field(field));
    }
    env.set_default(Variable::text(server.config_variable, server.preamble.clone() + &directives.text()));
    env.set_default(Variable::field(PodField { variable: server.instance_variable, path: "metadata.name" }));
    env.finish(&[])?;
    job.add(draft, attacher, draft.last_init())
}

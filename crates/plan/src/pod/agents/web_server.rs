//! Apache httpd and nginx: a copy of the server's container saves its config folder to a volume, the agent's container
//! adds the module to that config, and the volume takes the folder's place.

mod directives;

use binnacle_api::json::Lenient;
use binnacle_api::{Language, NoteCode, Reason};
use serde_json::{Value, json};

use self::directives::Directives;
use super::Job;
use super::sdk::{self, Stage};
use crate::collector::container::clean_path;
use crate::names::split_image;
use crate::pod::container::Container;
use crate::pod::draft::Draft;
use crate::pod::env::{Env, Merge};
use crate::pod::guard::{self, Addition};
use crate::pod::report::{Note, Refusal, refuse};
use crate::pod::variable::Variable;

const AGENT: &str = "/opt/opentelemetry-webserver/agent";
const SAVED_CONFIG: &str = "/opt/opentelemetry-webserver/source-conf";
const COPIER: &str = "otel-agent-source-container-clone";
const ATTACHER: &str = "otel-agent-attach-";
const INSTALL_SCRIPT: &str = include_str!("web_server/install.sh");

const APACHE_LIBRARIES: [&str; 7] =
    ["common", "resources", "trace", "otlp_recordable", "exporter_ostream_span", "exporter_otlp_grpc", "webserver_sdk"];

/// How the two servers differ.
struct Server {
    name: &'static str,
    folder: String,
    main_file: String,
    /// The command and arguments that save the folder.
    save: Value,
    attach_script: &'static str,
    config_variable: &'static str,
    instance_variable: &'static str,
    default_size: Option<&'static str>,
    /// Goes before the directives.
    preamble: String,
}

pub fn adds_container(name: &str) -> bool {
    name == COPIER || matches!(name.strip_prefix(ATTACHER), Some("apache" | "nginx"))
}

fn or<'s>(value: &'s str, default: &'s str) -> &'s str {
    if value.is_empty() { default } else { value }
}

fn server(job: &Job<'_, '_>) -> Server {
    let spec = job.spec();
    if job.language == Language::Nginx {
        let file = clean_path(or(&spec.nginx.config_file, "/etc/nginx/nginx.conf"));
        let (folder, main_file) = file.rsplit_once('/').unwrap_or_default();
        return Server {
            name: "nginx",
            save: json!({"command": ["/bin/sh", "-c"], "args": [include_str!("web_server/save_nginx.sh"), "--", folder]}),
            folder: folder.into(),
            main_file: main_file.into(),
            attach_script: include_str!("web_server/attach_nginx.sh"),
            config_variable: "OTEL_NGINX_AGENT_CONF",
            instance_variable: "OTEL_NGINX_SERVICE_INSTANCE_ID",
            default_size: None,
            preamble: String::new(),
        };
    }
    let folder = clean_path(or(&spec.apache_httpd.config_path, "/usr/local/apache2/conf"));
    let libraries =
        APACHE_LIBRARIES.map(|name| format!("LoadFile {AGENT}/sdk_lib/lib/libopentelemetry_{name}.so\n")).concat();
    let version = if spec.apache_httpd.version == "2.2" { "22" } else { "" };
    Server {
        name: "apache",
        save: json!({"command": ["cp", "-r", format!("{folder}/."), SAVED_CONFIG]}),
        folder,
        main_file: "httpd.conf".into(),
        attach_script: include_str!("web_server/attach_apache.sh"),
        config_variable: "OTEL_APACHE_AGENT_CONF",
        instance_variable: "APACHE_SERVICE_INSTANCE_ID",
        default_size: Some("200Mi"),
        preamble: format!(
            "{libraries}LoadModule otel_apache_module {AGENT}/WebServerModule/Apache/libmod_apache_otel{version}.so\n"
        ),
    }
}

pub fn inject<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>) -> Result<(Reason, String), Refusal> {
    let server = server(job);
    let attacher = format!("{ATTACHER}{}", server.name);
    if draft.find(&attacher).is_some() {
        sdk::inject(job, draft)?;
        return Ok((
            Reason::SdkOnly,
            "only the first container named gets the module; this one gets the SDK's variables".into(),
        ));
    }
    if server.folder.len() < 2 {
        return refuse(Reason::InvalidResource, "the server's config cannot be in the root folder");
    }
    check_platform(job)?;
    let config_volume = job.empty_dir(&format!("otel-{}-conf-dir", server.name), server.default_size);
    let config_volume = guard::add_volume(job.context, draft, config_volume)?;
    let agent_volume = job.add_agent_volume(draft, &format!("otel-{}-agent", server.name), server.default_size)?;

    // These mounts would hide the rewritten config. The copy has their content, but not its later changes.
    let path = |mount: &Value| clean_path(mount["mountPath"].text());
    let hides = |mount: &Value| {
        [server.folder.clone(), format!("{}/{}", server.folder, server.main_file)].contains(&path(mount))
    };
    if let Some(live) = job.target.volume_mounts.iter().find(|mount| hides(mount) && mount["subPath"].is_blank()) {
        let message = format!(
            "{} is copied at start, so later changes to volume {} do not reach it",
            path(live),
            live["name"].text()
        );
        draft.note(Note::new(NoteCode::MountCopied, message));
    }
    let mounts_conf_d = job.target.volume_mounts.iter().any(|mount| path(mount) == format!("{}/conf.d", server.folder));
    let target = draft.edit(job.place);
    target.volume_mounts.retain(|mount| !hides(mount));
    guard::add_mount(target, &agent_volume, AGENT, false)?;
    guard::add_mount(target, &config_volume, &server.folder, false)?;
    let mut unseen_library_path = false;
    let mut directives = Directives::default();
    sdk::configure_target(job, draft, |env, stage| {
        if job.language == Language::Nginx && stage == Stage::Early {
            unseen_library_path = !env.is_set("LD_LIBRARY_PATH");
            let ours = [format!("{AGENT}/sdk_lib/lib")];
            env.merge("LD_LIBRARY_PATH", &Merge { separator: ':', before: &[], after: &ours, neutral: &ours[0] });
        }
        if stage == Stage::Last {
            directives = Directives::new(job, env)?;
        }
        Ok(())
    })?;
    let tools = if job.language == Language::Nginx { "sh, cp and nginx" } else { "cp" };
    let library_path = if unseen_library_path { ", and its own ENV does not set LD_LIBRARY_PATH" } else { "" };
    let message = format!("the image has {tools}, and its config in {}{library_path}", server.folder);
    draft.note(Note::new(NoteCode::ImageEnvNotSeen, message));

    let saved = json!({"name": config_volume, "mountPath": SAVED_CONFIG});
    add_copier(job, draft, &server, &saved)?;
    let fields = json!({
        "command": ["/bin/sh", "-c"],
        "args": [format!("{}{}", script(INSTALL_SCRIPT), script(server.attach_script)), "--", server.folder, server.main_file,
            if mounts_conf_d { "." } else { "conf.d" }],
        "volumeMounts": [{"name": agent_volume, "mountPath": AGENT}, saved],
    });
    let mut attacher = job.agent_container(draft, &attacher, fields);
    let mut env = Env::of(job.context, &mut attacher)?;
    directives.variables().for_each(|variable| env.default(variable));
    env.defaults(job.language_env())?;
    env.defaults(&job.spec().env)?;
    for (name, path) in sdk::ADDRESSES {
        env.default(Variable::field(name, path));
    }
    env.default(Variable::text(server.config_variable, server.preamble.clone() + &directives.text()));
    env.default(Variable::field(server.instance_variable, "metadata.name"));
    env.finish(&[])?;
    job.add(draft, attacher, draft.last_init())?;
    Ok((Reason::Injected, format!("adds the module to a copy of {}", server.folder)))
}

/// The published module is built for x86-64 and glibc, and a server that cannot load it does not start. Where the pod's
/// spec does not tell the architecture, the attach script checks it.
fn check_platform(job: &Job<'_, '_>) -> Result<(), Refusal> {
    if !split_image(job.image()).0.ends_with("/autoinstrumentation-apache-httpd") {
        return Ok(());
    }
    if job.context.pod.avoids_amd64() {
        return refuse(Reason::UnsupportedPlatform, "the module loads only on x86-64, and the pod is for other nodes");
    }
    if split_image(&job.target.image).1.is_some_and(|tag| tag.contains("alpine")) {
        return refuse(Reason::UnsupportedPlatform, "the module needs glibc, which an Alpine image lacks");
    }
    Ok(())
}

/// A script without its comments, which every pod would carry.
fn script(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with('#')).collect()
}

fn add_copier<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>, server: &Server, saved: &Value) -> Result<(), Refusal> {
    let name = if draft.find(COPIER).is_none() { COPIER.into() } else { format!("{COPIER}-{}", server.name) };
    let app = &job.target;
    let mut fields = server.save.clone();
    if let Some(text) = fields.pointer_mut("/args/0") {
        *text = script(text.text()).into();
    }
    let mut mounts = app.volume_mounts.clone();
    // Propagation back to the node needs privileges that the copy may lack, and it mounts nothing.
    mounts.iter_mut().filter_map(Value::as_object_mut).for_each(|mount| drop(mount.shift_remove("mountPropagation")));
    mounts.push(saved.clone());
    let mut container = Container {
        image: app.image.clone(),
        image_pull_policy: app.image_pull_policy.clone(),
        env: app.env.clone(),
        env_from: app.env_from.clone(),
        volume_mounts: mounts,
        ..job.agent_container(draft, &name, fields)
    };
    let mut env = Env::of(job.context, &mut container)?;
    env.defaults(job.language_env())?;
    env.finish(&[])?;
    let addition = Addition { container, place: draft.last_init(), defaults: job.defaults(), copy_of: Some(app) };
    guard::add_container(job.context, draft, addition)
}

//! Apache httpd and nginx: a copy of the server's container saves its config folder to a volume, the agent's container
//! adds the module to that config, and the volume takes the folder's place.

use std::collections::BTreeMap;
use std::fmt::Write;

use binnacle_api::{Language, NoteCode, Reason};
use serde_json::{Value, json};

use super::Job;
use super::sdk::{self, Stage};
use crate::collector::container::clean_path;
use crate::json::Lenient;
use crate::pod::attributes;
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
struct Server<'s> {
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
    directive_prefix: &'static str,
    directive_end: &'static str,
    overrides: Vec<(&'s str, &'s str)>,
}

pub fn adds_container(name: &str) -> bool {
    name == COPIER || matches!(name.strip_prefix(ATTACHER), Some("apache" | "nginx"))
}

fn or<'s>(value: &'s str, default: &'s str) -> &'s str {
    if value.is_empty() { default } else { value }
}

fn server<'s>(job: &'s Job<'_, '_>) -> Server<'s> {
    let spec = job.spec();
    let attrs = if job.language == Language::Nginx { &spec.nginx.attrs } else { &spec.apache_httpd.attrs };
    let overrides = attrs.iter().map(|each| (each["name"].text(), each["value"].text())).collect();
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
            directive_prefix: "NginxModule",
            directive_end: ";",
            overrides,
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
        directive_prefix: "ApacheModule",
        directive_end: "",
        overrides,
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
    sdk::configure_target(job, draft, |env, stage| {
        if job.language == Language::Nginx && stage == Stage::Early {
            unseen_library_path = !env.is_set("LD_LIBRARY_PATH");
            let ours = format!("{AGENT}/sdk_lib/lib");
            env.merge(
                "LD_LIBRARY_PATH",
                &Merge { before: "", after: &format!(":{ours}"), alone: &ours, neutral: &ours },
            );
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
    env.defaults(job.language_env())?;
    env.defaults(&job.spec().env)?;
    for (name, path) in sdk::ADDRESSES {
        env.default(Variable::field(name, path));
    }
    env.default(Variable::text(server.config_variable, module_config(job, &server)));
    env.default(Variable::field(server.instance_variable, "metadata.name"));
    env.finish(&[])?;
    job.add(draft, attacher, draft.last_init())?;
    Ok((Reason::Injected, format!("adds the module to a copy of {}", server.folder)))
}

/// A script without its comments, which every pod would carry.
fn script(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with('#')).collect()
}

fn add_copier<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>, server: &Server<'_>, saved: &Value) -> Result<(), Refusal> {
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
    let addition =
        Addition { container, place: draft.last_init(), defaults: job.defaults(), model: app, is_copy: true };
    guard::add_container(job.context, draft, addition)
}

fn module_config(job: &Job<'_, '_>, server: &Server<'_>) -> String {
    let ours = [
        ("Enabled", "ON"),
        ("OtelSpanExporter", "otlp"),
        ("OtelExporterEndpoint", &one_word(or(&job.spec().exporter.endpoint, "http://localhost:4317/"))),
        ("ServiceName", &one_word(&attributes::service_name(job.context, job.spec(), &job.target))),
        ("ServiceNamespace", job.context.namespace_name),
        ("ServiceInstanceId", "<<SID-PLACEHOLDER>>"),
        ("ResolveBackends", "ON"),
        ("TraceAsError", "ON"),
    ];
    let mut directives: BTreeMap<String, &str> =
        ours.into_iter().map(|(name, value)| (format!("{}{name}", server.directive_prefix), value)).collect();
    directives.extend(server.overrides.iter().map(|(name, value)| (name.to_string(), *value)));
    directives.iter().fold(server.preamble.clone(), |mut text, (name, value)| {
        let _ = writeln!(text, "{name} {value}{}", server.directive_end);
        text
    })
}

/// Quotes what would otherwise be several arguments, or end the directive, and so stop the server.
fn one_word(text: &str) -> String {
    if text.contains(|character: char| character.is_whitespace() || "\"';{}#\\".contains(character)) {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " "))
    } else {
        text.into()
    }
}

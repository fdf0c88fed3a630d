//! The settings that every OpenTelemetry SDK reads, in the order in which the OpenTelemetry Operator writes them.

use binnacle_api::Reason;
use binnacle_api::resources::ExporterTls;
use serde_json::json;

use super::Job;
use crate::names::{dns_label, is_object_name};
use crate::pod::attributes::{self, NODE_NAME, POD_NAME, POD_UID};
use crate::pod::container::Container;
use crate::pod::draft::Draft;
use crate::pod::env::{Env, Merge};
use crate::pod::guard;
use crate::pod::report::{Note, Refusal, refuse};
use crate::pod::variable::Variable;

const SERVICE_NAME: &str = "OTEL_SERVICE_NAME";
pub const ADDRESSES: [(&str, &str); 2] = [("OTEL_POD_IP", "status.podIP"), ("OTEL_NODE_IP", "status.hostIP")];

/// Before or after the Instrumentation's common variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Early,
    Late,
}

/// SDK-only injection.
pub fn inject<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>) -> Result<String, Refusal> {
    configure_target(job, draft, |_, _| Ok(()))?;
    Ok("sets the SDK's variables".into())
}

/// As [`configure`], for the job's target.
pub fn configure_target<'a>(
    job: &Job<'_, 'a>,
    draft: &mut Draft<'a>,
    language: impl FnMut(&mut Env<'_, 'a>, Stage) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let mounts = tls_mounts(job, draft)?;
    let notes = configure(job, draft.edit(job.place), &mounts, language)?;
    notes.into_iter().for_each(|note| draft.note(note));
    Ok(())
}

/// Sets a container's variables. `language` adds those of the language, once at each stage.
pub fn configure<'a>(
    job: &Job<'_, 'a>,
    container: &mut Container<'a>,
    tls_mounts: &[(String, String)],
    mut language: impl FnMut(&mut Env<'_, 'a>, Stage) -> Result<(), Refusal>,
) -> Result<Vec<Note>, Refusal> {
    for (volume, path) in tls_mounts {
        guard::add_mount(container, volume, path, true)?;
    }
    let spec = job.spec();
    let original = container.env.clone();
    let mut env = Env::of(job.context, container)?;
    for (name, path) in ADDRESSES {
        env.default_in_front(Variable::field(name, path));
    }
    env.defaults(job.language_env())?;
    language(&mut env, Stage::Early)?;
    env.defaults(&spec.env)?;
    language(&mut env, Stage::Late)?;

    let own_text = env.literal(attributes::VARIABLE).unwrap_or_default().to_owned();
    let mut own_keys = env.indirect_attributes(attributes::VARIABLE)?;
    own_keys.extend(attributes::pairs(&own_text).map(|(key, _)| key.to_owned()));
    let is_reference = |item: &str| item.contains("$(") && !item.contains('=');
    let hidden = env.is_opaque(attributes::VARIABLE) || own_text.split(',').any(is_reference);
    let derived = attributes::service_name(job.context, spec, &job.target);
    let mut fallback_name = None;
    // OTEL_SERVICE_NAME beats the attribute, so a derived one would override the user's.
    match attributes::pairs(&own_text).filter(|(key, _)| *key == "service.name").last() {
        Some((_, name)) if !name.contains('%') && !hidden => env.default(Variable::text(SERVICE_NAME, name.to_owned())),
        _ if own_keys.iter().any(|key| key == "service.name") => {}
        _ if hidden => fallback_name = Some(derived),
        _ => env.default(Variable::text(SERVICE_NAME, derived)),
    }
    set_exporter(job, &mut env);
    set_attributes(job, &mut env, &own_keys, fallback_name);
    if !spec.propagators.is_empty() {
        env.default(Variable::text("OTEL_PROPAGATORS", spec.propagators.join(",")));
    }
    let sampler = [("OTEL_TRACES_SAMPLER", &spec.sampler.kind), ("OTEL_TRACES_SAMPLER_ARG", &spec.sampler.argument)];
    if sampler.iter().all(|(name, _)| !env.is_set(name)) {
        for (name, value) in sampler.into_iter().take_while(|(_, value)| !value.is_empty()) {
            env.default(Variable::text(name, value.clone()));
        }
    }
    env.move_last(attributes::VARIABLE);
    env.finish(&original)
}

fn set_attributes<'a>(job: &Job<'_, 'a>, env: &mut Env<'_, 'a>, own_keys: &[String], service_name: Option<String>) {
    let mut ours = attributes::of_container(job.context, job.spec(), &job.target);
    ours.extend(service_name.map(|name| ("service.name", name)));
    env.require(Variable::field(POD_NAME, "metadata.name"));
    let downward = [("k8s.pod.uid", POD_UID, "metadata.uid"), ("k8s.node.name", NODE_NAME, "spec.nodeName")];
    for (key, name, path) in downward.into_iter().skip(usize::from(!job.spec().resource.add_uids)) {
        ours.entry(key).or_insert_with(|| {
            env.require(Variable::field(name, path));
            format!("$({name})")
        });
    }
    for key in own_keys {
        ours.remove(key.as_str());
    }
    if ours.is_empty() {
        return;
    }
    let text = attributes::text(&ours);
    let neutral = text.split(',').next().unwrap_or_default();
    // Of two equal keys SDKs take the later, so ours go before a value that cannot be seen here.
    let (before, after) = match env.literal(attributes::VARIABLE) {
        Some(own) if own.ends_with(',') => (String::new(), text.clone()),
        Some(own) if own.split(',').all(|item| item.contains('=')) => (String::new(), format!(",{text}")),
        _ => (format!("{text},"), String::new()),
    };
    env.merge(attributes::VARIABLE, &Merge { before: &before, after: &after, alone: &text, neutral });
}

fn folder(kind: &str, name: &str) -> String {
    format!("/otel-auto-instrumentation-{kind}-{name}")
}

fn set_exporter<'a>(job: &Job<'_, 'a>, env: &mut Env<'_, 'a>) {
    let exporter = &job.spec().exporter;
    if !exporter.endpoint.is_empty() {
        env.default(Variable::text("OTEL_EXPORTER_OTLP_ENDPOINT", exporter.endpoint.clone()));
    }
    let Some(tls) = &exporter.tls else { return };
    let secret = folder("secret", &tls.secret_name);
    let authority =
        if tls.config_map_name.is_empty() { secret.clone() } else { folder("configmap", &tls.config_map_name) };
    for (name, folder, file) in [
        ("OTEL_EXPORTER_OTLP_CERTIFICATE", &authority, &tls.ca_file),
        ("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", &secret, &tls.cert_file),
        ("OTEL_EXPORTER_OTLP_CLIENT_KEY", &secret, &tls.key_file),
    ] {
        if !file.is_empty() {
            env.default(Variable::text(
                name,
                if file.starts_with('/') { file.clone() } else { format!("{folder}/{file}") },
            ));
        }
    }
}

/// Adds the exporter's certificates to the pod, and returns each volume with its mount path.
pub fn tls_mounts<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>) -> Result<Vec<(String, String)>, Refusal> {
    let Some(ExporterTls { secret_name, config_map_name, .. }) = &job.spec().exporter.tls else {
        return Ok(Vec::new());
    };
    // Secrets are never read, so this one is optional: without it the pod still starts.
    let sources = [
        ("secret", secret_name, "secret", json!({"secretName": secret_name, "optional": true})),
        ("configmap", config_map_name, "configMap", json!({"name": config_map_name})),
    ];
    let mut mounts = Vec::new();
    for (kind, name, field, source) in sources.into_iter().filter(|(_, name, ..)| !name.is_empty()) {
        if !is_object_name(name) {
            return refuse(Reason::InvalidResource, format!("exporter.tls: {name:?} is not the name of a {field}"));
        }
        let volume = json!({"name": dns_label(&format!("otel-auto-{kind}-{{}}"), &[name]), field: source});
        mounts.push((guard::add_volume(job.context, draft, volume)?, folder(kind, name)));
    }
    Ok(mounts)
}

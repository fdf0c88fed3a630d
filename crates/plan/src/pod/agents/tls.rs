//! The exporter's certificates: the volumes that hold them, and the variables that name their files.
//!
//! Secrets are never read, so the exporter's is mounted as optional, and the pod starts without it. An agent then logs
//! an error. An SDK that is a part of the application may end the process instead, so it is never left without a file.

use binnacle_api::resources::ExporterTls;
use binnacle_api::{Language, Reason, keys};
use serde_json::{Value, json};

use super::Job;
use crate::names::{dns_label, is_object_name};
use crate::pod::draft::Draft;
use crate::pod::env::Env;
use crate::pod::report::{Refusal, refuse};
use crate::pod::variable::Variable;
use crate::pod::{guard, select};

pub const AUTHORITY: &str = "OTEL_EXPORTER_OTLP_CERTIFICATE";
const CLIENT_CERTIFICATE: &str = "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE";
const CLIENT_KEY: &str = "OTEL_EXPORTER_OTLP_CLIENT_KEY";

/// A volume of certificates, and where a container finds it.
pub struct Mount {
    pub volume: String,
    pub path: String,
}

fn folder(kind: &str, name: &str) -> String {
    format!("/otel-auto-instrumentation-{kind}-{name}")
}

/// Whether a file is a key of the Secret or ConfigMap, and not a path in the container.
fn is_key(file: &str) -> bool {
    !file.is_empty() && !file.starts_with('/')
}

/// Adds the exporter's certificates to the pod.
pub fn add_volumes<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>) -> Result<Vec<Mount>, Refusal> {
    let Some(tls) = &job.spec().exporter.tls else { return Ok(Vec::new()) };
    if job.language == Language::Sdk {
        check_files_exist(job, tls)?;
    }
    let mut mounts = Vec::new();
    let config_map = ("configMap", json!({"name": tls.config_map_name}));
    for (kind, name, (field, source)) in
        [("secret", &tls.secret_name, secret_source(job, tls)), ("configmap", &tls.config_map_name, config_map)]
    {
        if name.is_empty() {
            continue;
        }
        if !is_object_name(name) {
            return refuse(Reason::InvalidResource, format!("exporter.tls: {name:?} is not the name of a {kind}"));
        }
        let volume = json!({"name": dns_label(&format!("otel-auto-{kind}-{{}}"), &[name]), field: source});
        mounts.push(Mount { volume: guard::add_volume(job.context, draft, volume)?, path: folder(kind, name) });
    }
    Ok(mounts)
}

/// The kind and the settings of the Secret's volume.
fn secret_source(job: &Job<'_, '_>, tls: &ExporterTls) -> (&'static str, Value) {
    if job.language != Language::Sdk || !is_key(&tls.ca_file) || !tls.config_map_name.is_empty() {
        return ("secret", json!({"secretName": tls.secret_name, "optional": true}));
    }
    // Every namespace has the cluster's own authority. It stands in until the Secret has the file, as a later source wins.
    let stand_in =
        json!({"name": "kube-root-ca.crt", "optional": true, "items": [{"key": "ca.crt", "path": tls.ca_file}]});
    (
        "projected",
        json!({"sources": [{"configMap": stand_in}, {"secret": {"name": tls.secret_name, "optional": true}}]}),
    )
}

/// Refuses an SDK whose variables could name a file that is not there.
fn check_files_exist(job: &Job<'_, '_>, tls: &ExporterTls) -> Result<(), Refusal> {
    let context = job.context;
    let is_client_in_secret = is_key(&tls.cert_file) || is_key(&tls.key_file);
    let is_authority_in_secret = is_key(&tls.ca_file) && tls.config_map_name.is_empty();
    if tls.cert_file.is_empty() != tls.key_file.is_empty() {
        return refuse(Reason::InvalidResource, "exporter.tls has only one of cert_file and key_file");
    }
    if tls.secret_name.is_empty() && (is_client_in_secret || is_authority_in_secret) {
        return refuse(Reason::InvalidResource, "exporter.tls names a key, but no Secret that holds it");
    }
    if is_key(&tls.ca_file) && !tls.config_map_name.is_empty() {
        guard::check_config_map_file(context, &tls.config_map_name, &tls.ca_file)?;
    }
    let confirmed = select::annotation(keys::TLS_SECRET, context.pod.metadata, context.namespace);
    if is_client_in_secret && confirmed.is_none_or(|confirmed| confirmed.value != tls.secret_name) {
        let message = format!(
            "an SDK may exit without its client certificate, and binnacle cannot see whether Secret {}/{} exists",
            context.namespace_name, tls.secret_name
        );
        return refuse(Reason::SecretNotConfirmed, message);
    }
    Ok(())
}

/// Sets the variables that name the certificates' files.
pub fn set_variables(job: &Job<'_, '_>, env: &mut Env<'_, '_>) {
    let Some(tls) = &job.spec().exporter.tls else { return };
    let secret = folder("secret", &tls.secret_name);
    let authority =
        if tls.config_map_name.is_empty() { secret.clone() } else { folder("configmap", &tls.config_map_name) };
    for (name, folder, file) in [
        (AUTHORITY, &authority, &tls.ca_file),
        (CLIENT_CERTIFICATE, &secret, &tls.cert_file),
        (CLIENT_KEY, &secret, &tls.key_file),
    ] {
        if !file.is_empty() {
            env.default(Variable::text(name, if is_key(file) { format!("{folder}/{file}") } else { file.clone() }));
        }
    }
}

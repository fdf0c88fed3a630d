//! The exporter's certificates: the volumes that hold them, and the variables that name their files.
//!
//! Secrets are never read, so the exporter's is mounted as optional, and the pod starts without it. An agent then logs
//! an error. An SDK that is a part of the application may end the process instead, so it is never left without a file.

use binnacle_api::json::into_map;
use binnacle_api::resources::ExporterTls;
use binnacle_api::{Language, Reason, keys};
use serde_json::{Value, json};

use super::job::Job;
use crate::names::{dns_label, is_object_name};
use crate::pod::change::env::Env;
use crate::pod::change::{add, references};
use crate::pod::model::{Draft, Refusal, Variable, refuse};

/// The variable that names the file of the certificate authority.
pub const AUTHORITY: &str = "OTEL_EXPORTER_OTLP_CERTIFICATE";
const CLIENT_CERTIFICATE: &str = "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE";
const CLIENT_KEY: &str = "OTEL_EXPORTER_OTLP_CLIENT_KEY";

/// A volume of certificates, and where a container finds it.
pub struct Mount {
    /// The volume's name.
    pub volume: String,
    /// The folder to mount it at.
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
    if !tls.secret_name.is_empty() {
        mounts.push(add_volume(job, draft, "secret", &tls.secret_name, secret_source(job, tls))?);
    }
    if !tls.config_map_name.is_empty() {
        let source = json!({"configMap": {"name": tls.config_map_name}});
        mounts.push(add_volume(job, draft, "configmap", &tls.config_map_name, source)?);
    }
    Ok(mounts)
}

/// Adds the volume for the `kind` of object with this `name`. `source` has the volume's fields other than its name.
fn add_volume(
    job: &Job<'_, '_>,
    draft: &mut Draft<'_>,
    kind: &str,
    name: &str,
    source: Value,
) -> Result<Mount, Refusal> {
    if !is_object_name(name) {
        return refuse(Reason::InvalidResource, format!("exporter.tls: {name:?} is not the name of a {kind}"));
    }
    let mut volume = into_map(json!({"name": dns_label(&format!("otel-auto-{kind}-{{}}"), &[name])}));
    volume.extend(into_map(source));
    Ok(Mount { volume: add::volume(job.context, draft, volume.into())?, path: folder(kind, name) })
}

/// The source of the Secret's volume.
fn secret_source(job: &Job<'_, '_>, tls: &ExporterTls) -> Value {
    if job.language != Language::Sdk || !is_authority_in_secret(tls) {
        return json!({"secret": {"secretName": tls.secret_name, "optional": true}});
    }
    // Every namespace has the cluster's own authority. It stands in until the Secret has the file, as a later source
    // wins.
    let stand_in =
        json!({"name": "kube-root-ca.crt", "optional": true, "items": [{"key": "ca.crt", "path": tls.ca_file}]});
    let secret = json!({"name": tls.secret_name, "optional": true});
    json!({"projected": {"sources": [{"configMap": stand_in}, {"secret": secret}]}})
}

fn is_authority_in_secret(tls: &ExporterTls) -> bool {
    is_key(&tls.ca_file) && tls.config_map_name.is_empty()
}

/// Refuses an SDK whose variables could name a file that is not there.
fn check_files_exist(job: &Job<'_, '_>, tls: &ExporterTls) -> Result<(), Refusal> {
    let context = job.context;
    let is_client_in_secret = is_key(&tls.cert_file) || is_key(&tls.key_file);
    if tls.cert_file.is_empty() != tls.key_file.is_empty() {
        return refuse(Reason::InvalidResource, "exporter.tls has only one of cert_file and key_file");
    }
    if tls.secret_name.is_empty() && (is_client_in_secret || is_authority_in_secret(tls)) {
        return refuse(Reason::InvalidResource, "exporter.tls names a key, but no Secret that holds it");
    }
    if is_key(&tls.ca_file) && !tls.config_map_name.is_empty() {
        references::check_config_map_file(context, &tls.config_map_name, &tls.ca_file)?;
    }
    if is_client_in_secret && context.annotation(keys::TLS_SECRET) != Some(&tls.secret_name) {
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
            env.set_default(Variable::text(name, if is_key(file) { format!("{folder}/{file}") } else { file.clone() }));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::facts::Kind;
    use crate::pod::tests::{TestCluster, app_pod};

    #[test]
    fn an_sdk_is_never_left_without_a_file() {
        let client = "secretName: s, cert_file: tls.crt, key_file: tls.key";
        for (annotations, tls, reason) in [
            ("inject-java: 'true'", client, Reason::Injected),
            ("inject-sdk: 'true'", client, Reason::SecretNotConfirmed),
            ("inject-sdk: 'true', binnacle.dev/tls-secret: other", client, Reason::SecretNotConfirmed),
            ("inject-sdk: 'true', binnacle.dev/tls-secret: s", client, Reason::Injected),
            ("inject-sdk: 'true'", "secretName: s, ca_file: ca.crt", Reason::Injected),
            ("inject-sdk: 'true'", "ca_file: ca.crt", Reason::InvalidResource),
            ("inject-sdk: 'true'", "secretName: s, cert_file: tls.crt", Reason::InvalidResource),
            ("inject-sdk: 'true'", "configMapName: ca, ca_file: ca.crt", Reason::Injected),
            ("inject-sdk: 'true'", "configMapName: ca, ca_file: other.crt", Reason::ConfigMapMissing),
        ] {
            let cluster = TestCluster::with_instrumentation(&format!("exporter: {{tls: {{{tls}}}}}"));
            let cluster = cluster.with(Kind::ConfigMap, "shop/ca", "data: {ca.crt: a}");
            assert_eq!(cluster.admit(app_pod(annotations, "")).reason(), reason, "{annotations} | {tls}");
        }
    }
}

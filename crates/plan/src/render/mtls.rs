//! Mutual TLS between an allocator and its collectors: the files under `/tls`, and cert-manager's objects.

use binnacle_api::resources::{Allocator, KeyPair, KeyReference, Mtls, Strings};
use serde_json::{Value, json};

use super::context::Surroundings;
use super::kinds::{CERTIFICATE, ISSUER};
use super::parent::Parent;
use crate::names::dns_label;

/// Where a container finds the certificate of the authority.
pub const CA_FILE: &str = "/tls/ca.crt";
/// Where a container finds its own certificate.
pub const CERTIFICATE_FILE: &str = "/tls/tls.crt";
/// Where a container finds its private key.
pub const KEY_FILE: &str = "/tls/tls.key";
const SERVER_NAME: &str = "{}-ta-server-cert";
const CLIENT_NAME: &str = "{}-ta-client-cert";

/// What a pod needs in order to have the three files. It is empty without mutual TLS.
#[derive(Default)]
pub struct Files {
    /// The pod's volumes.
    pub volumes: Vec<Value>,
    /// The container's mounts.
    pub mounts: Vec<Value>,
}

/// Where one of the user's own files comes from.
#[derive(Clone, Copy)]
enum Source<'a> {
    Secret(&'a KeyReference),
    ConfigMap(&'a KeyReference),
}

fn settings(allocator: &Allocator) -> Option<&Mtls> {
    allocator.spec.allocation.mtls.as_ref().filter(|mtls| mtls.enabled)
}

/// Whether an allocator and its collectors use mutual TLS.
pub fn is_enabled(allocator: &Allocator) -> bool {
    settings(allocator).is_some()
}

/// Whether cert-manager issues the certificates.
pub fn uses_cert_manager(allocator: &Allocator) -> bool {
    settings(allocator).is_some_and(|mtls| mtls.use_cert_manager != Some(false))
}

/// Fails if cert-manager is needed and not installed. New pods could not start then, so nothing may change.
pub fn check_cert_manager(allocator: &Allocator, surroundings: &Surroundings) -> Result<(), String> {
    if uses_cert_manager(allocator) && surroundings.missing.contains(CERTIFICATE.name) {
        return Err(
            "mtls needs cert-manager, which is not installed; install it, or set useCertManager to false".into()
        );
    }
    Ok(())
}

/// The files of the allocator's pods.
pub fn server_files(allocator: &Allocator) -> Files {
    let Some(mtls) = settings(allocator) else { return Files::default() };
    let name = dns_label(SERVER_NAME, &[&allocator.metadata.name]);
    match mtls.tls.as_ref().and_then(|tls| tls.server_certificate.as_ref()) {
        Some(own) if !uses_cert_manager(allocator) => Files::of_user(&name, mtls, own),
        _ => Files::issued(&name, &name),
    }
}

/// The files of the pods of the collector of this name.
pub fn client_files(allocator: &Allocator, collector: &str) -> Files {
    let Some(mtls) = settings(allocator) else { return Files::default() };
    let volume = dns_label(CLIENT_NAME, &[collector]);
    match mtls.tls.as_ref().and_then(|tls| tls.client_certificate.as_ref()) {
        Some(own) if !uses_cert_manager(allocator) => Files::of_user(&volume, mtls, own),
        // The Secret is named for the allocator, whose Certificate fills it, even where the collector has another name.
        _ => Files::issued(&volume, &dns_label(CLIENT_NAME, &[&allocator.metadata.name])),
    }
}

impl Files {
    /// Mounts the whole Secret that cert-manager fills.
    fn issued(volume: &str, secret: &str) -> Self {
        Self {
            volumes: vec![json!({"name": volume, "secret": {"secretName": secret}})],
            mounts: vec![json!({"name": volume, "mountPath": "/tls"})],
        }
    }

    /// Mounts each file from where the user keeps it.
    fn of_user(volume_prefix: &str, mtls: &Mtls, pair: &KeyPair) -> Self {
        let mut files = Self::default();
        if let Some(authority) = mtls.tls.as_ref().and_then(|tls| tls.certificate_authority_certificate.as_ref()) {
            match (&authority.secret, &authority.config_map) {
                (Some(secret), _) => files.mount(volume_prefix, CA_FILE, Source::Secret(secret)),
                (None, Some(config_map)) => files.mount(volume_prefix, CA_FILE, Source::ConfigMap(config_map)),
                (None, None) => {}
            }
        }
        files.mount(volume_prefix, CERTIFICATE_FILE, Source::Secret(&pair.certificate_secret));
        files.mount(volume_prefix, KEY_FILE, Source::Secret(&pair.key_secret));
        files
    }

    /// Mounts one file. Files from the same Secret or ConfigMap share a volume.
    fn mount(&mut self, volume_prefix: &str, path: &str, source: Source<'_>) {
        let (reference, field, volume_source) = match source {
            Source::Secret(reference) => (reference, "secret", json!({"secretName": reference.name})),
            Source::ConfigMap(reference) => (reference, "configMap", json!({"name": reference.name})),
        };
        let existing = self.volumes.iter().position(|volume| volume[field] == volume_source);
        let index = existing.unwrap_or(self.volumes.len());
        let name = dns_label(&format!("{{}}-{index}"), &[volume_prefix]);
        if existing.is_none() {
            self.volumes.push(json!({"name": name, field: volume_source}));
        }
        let key = if reference.key.is_empty() { path.trim_start_matches("/tls/") } else { &reference.key };
        self.mounts.push(json!({"name": name, "mountPath": path, "subPath": key, "readOnly": true}));
    }
}

/// cert-manager's objects for an allocator: a self-signed authority, and from it a server's and a client's certificate.
pub fn cert_manager_objects(parent: &Parent<'_>) -> Vec<Value> {
    let self_signed = parent.name("{}-self-signed-issuer");
    let authority = parent.name("{}-ca-cert");
    let issuer = parent.name("{}-ca-issuer");
    let object = |kind, name: &str, spec: Value| {
        parent.object_with(kind, name, parent.labels(name), Strings::new(), json!({"spec": spec}))
    };
    let subject = json!({"organizationalUnits": ["opentelemetry-operator"]});
    let service = parent.main_name();
    let in_namespace = format!("{service}.{}.svc", parent.metadata.namespace);
    let leaf = |pattern: &str| {
        let name = parent.name(pattern);
        let spec = json!({
            "secretName": name,
            "duration": "2160h0m0s",
            "dnsNames": [service, in_namespace, format!("{in_namespace}.cluster.local")],
            "usages": ["client auth", "server auth"],
            "subject": subject,
            "issuerRef": {"kind": "Issuer", "name": issuer},
        });
        object(CERTIFICATE, &name, spec)
    };
    // The authority is renewed more than two leaf lifetimes before it ends, so no leaf outlives it.
    let authority_spec = json!({
        "isCA": true,
        "commonName": authority,
        "secretName": authority,
        "duration": "17280h0m0s",
        "renewBefore": "4344h0m0s",
        "subject": subject,
        "issuerRef": {"kind": "Issuer", "name": self_signed},
    });
    let mut root = object(ISSUER, &self_signed, json!({}));
    // This is set afterwards, because `object_with` leaves out what is empty.
    root["spec"]["selfSigned"] = json!({});
    let issuer_spec = json!({"ca": {"secretName": authority}});
    vec![
        root,
        object(CERTIFICATE, &authority, authority_spec),
        object(ISSUER, &issuer, issuer_spec),
        leaf(SERVER_NAME),
        leaf(CLIENT_NAME),
    ]
}

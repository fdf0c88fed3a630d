//! Mutual TLS between an allocator and its collectors: the files under `/tls`, and cert-manager's objects.

use binnacle_api::resources::{Allocator, KeyPair, Mtls, Strings};
use serde_json::{Value, json};

use super::Surroundings;
use super::kinds::{CERTIFICATE, ISSUER};
use super::parent::Parent;
use crate::names::dns_label;

pub const CA_FILE: &str = "/tls/ca.crt";
pub const CERTIFICATE_FILE: &str = "/tls/tls.crt";
pub const KEY_FILE: &str = "/tls/tls.key";
const SERVER: &str = "{}-ta-server-cert";
const CLIENT: &str = "{}-ta-client-cert";

#[derive(Default)]
pub struct Files {
    pub volumes: Vec<Value>,
    pub mounts: Vec<Value>,
}

pub fn settings(allocator: &Allocator) -> Option<&Mtls> {
    allocator.spec.allocation.mtls.as_ref().filter(|mtls| mtls.enabled)
}

/// Whether cert-manager issues the certificates. Without it the pods could not start, so nothing may change.
pub fn is_issued(allocator: &Allocator, surroundings: &Surroundings) -> Result<bool, String> {
    let issued = settings(allocator).is_some_and(|mtls| mtls.use_cert_manager != Some(false));
    if issued && surroundings.missing.contains(CERTIFICATE.name) {
        return Err(
            "mtls needs cert-manager, which is not installed; install it, or set useCertManager to false".into()
        );
    }
    Ok(issued)
}

pub fn server_files(allocator: &Allocator) -> Files {
    let name = dns_label(SERVER, &[&allocator.metadata.name]);
    let files =
        |mtls: &Mtls| files(mtls, &name, &name, mtls.tls.as_ref().and_then(|tls| tls.server_certificate.as_ref()));
    settings(allocator).map(files).unwrap_or_default()
}

/// The Secret is named for the allocator, whose Certificate fills it, even where the collector has another name.
pub fn client_files(allocator: &Allocator, collector: &str) -> Files {
    let (volume, secret) = (dns_label(CLIENT, &[collector]), dns_label(CLIENT, &[&allocator.metadata.name]));
    let files =
        |mtls: &Mtls| files(mtls, &volume, &secret, mtls.tls.as_ref().and_then(|tls| tls.client_certificate.as_ref()));
    settings(allocator).map(files).unwrap_or_default()
}

fn files(mtls: &Mtls, volume: &str, issued_secret: &str, own: Option<&KeyPair>) -> Files {
    let Some(own) = own.filter(|_| mtls.use_cert_manager == Some(false)) else {
        let volumes = vec![json!({"name": volume, "secret": {"secretName": issued_secret}})];
        return Files { volumes, mounts: vec![json!({"name": volume, "mountPath": "/tls"})] };
    };
    let authority = mtls.tls.as_ref().and_then(|tls| tls.certificate_authority_certificate.as_ref());
    let authority = authority
        .and_then(|ca| ca.secret.as_ref().map(|key| (key, true)).or(ca.config_map.as_ref().map(|key| (key, false))));
    let wanted = [
        (CA_FILE, authority),
        (CERTIFICATE_FILE, Some((&own.certificate_secret, true))),
        (KEY_FILE, Some((&own.key_secret, true))),
    ];
    let mut files = Files::default();
    for (path, (reference, is_secret)) in wanted.into_iter().filter_map(|(path, source)| Some((path, source?))) {
        let (kind, source) = if is_secret {
            ("secret", json!({"secretName": reference.name}))
        } else {
            ("configMap", json!({"name": reference.name}))
        };
        let index = files.volumes.iter().position(|existing| existing[kind] == source).unwrap_or(files.volumes.len());
        let name = dns_label(&format!("{{}}-{index}"), &[volume]);
        if index == files.volumes.len() {
            files.volumes.push(json!({"name": name, kind: source}));
        }
        let key = if reference.key.is_empty() { path.trim_start_matches("/tls/") } else { &reference.key };
        files.mounts.push(json!({"name": name, "mountPath": path, "subPath": key, "readOnly": true}));
    }
    files
}

pub fn cert_manager_objects(parent: &Parent<'_>) -> Vec<Value> {
    let [self_signed, authority, issuer] =
        ["{}-self-signed-issuer", "{}-ca-cert", "{}-ca-issuer"].map(|pattern| parent.name(pattern));
    let object = |kind, name: &str, spec: Value| {
        parent.object_with(kind, name, parent.labels(name), Strings::new(), json!({"spec": spec}))
    };
    let subject = json!({"organizationalUnits": ["opentelemetry-operator"]});
    let (service, namespace) = (parent.main_name(), &parent.metadata.namespace);
    let leaf = |pattern: &str| {
        let name = parent.name(pattern);
        let spec = json!({
            "secretName": name,
            "duration": "2160h0m0s",
            "dnsNames": [service, format!("{service}.{namespace}.svc"), format!("{service}.{namespace}.svc.cluster.local")],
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
    root["spec"]["selfSigned"] = json!({});
    let issuer_spec = json!({"ca": {"secretName": authority}});
    vec![
        root,
        object(CERTIFICATE, &authority, authority_spec),
        object(ISSUER, &issuer, issuer_spec),
        leaf(SERVER),
        leaf(CLIENT),
    ]
}

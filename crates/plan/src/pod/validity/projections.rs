//! Volumes whose files the kubelet writes: from a ConfigMap, a Secret, the downward API, or several of those.

use std::collections::HashSet;

use binnacle_api::is_dns_label;
use binnacle_api::json::Lenient;

use super::field::Field;
use super::formats::{FILE_MODE, Format, PROJECTED_PATH};
use super::{claim, env};
use crate::names::is_object_name;

/// The fields of a pod that a file can hold.
const POD_FIELDS: &[&str] =
    &["metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels", "metadata.annotations"];

const CERTIFICATE_PATHS: [&str; 3] = ["credentialBundlePath", "keyPath", "certificateChainPath"];
const KEY_TYPES: &[&str] = &["RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519"];

const SIGNER: Format = Format { accepts: is_signer, description: "a signer's name, as in example.com/signer" };

const TRUST_BUNDLE: Format = Format {
    accepts: |name| is_object_name(name.rsplit(':').next().unwrap_or(name)),
    description: "the name of a ClusterTrustBundle",
};

/// Checks a source of keys from the ConfigMap or Secret that the field `name_key` names.
pub fn keys(source: Field<'_>, name_key: &str) {
    source.get(name_key).required();
    source.get("defaultMode").is_within(FILE_MODE);
    for item in source.get("items").items() {
        item.get("key").required();
        file(item);
    }
}

/// Checks a source of files that hold the pod's own fields.
pub fn downward_api(source: Field<'_>) {
    source.get("defaultMode").is_within(FILE_MODE);
    for item in source.get("items").items() {
        file(item);
        item.has_exactly_one(&["fieldRef", "resourceFieldRef"]);
        item.get("fieldRef").check(|reference| env::field_ref(reference, POD_FIELDS));
        item.get("resourceFieldRef").check(|reference| {
            reference.get("containerName").required();
            env::resource_field_ref(reference);
        });
    }
}

fn file(item: Field<'_>) {
    item.get("path").required().has_format(&PROJECTED_PATH);
    item.get("mode").is_within(FILE_MODE);
}

/// Checks a projected volume, in which no two sources may write one path.
pub fn projected(volume: Field<'_>) {
    volume.get("defaultMode").is_within(FILE_MODE);
    let mut paths = HashSet::new();
    let mut take_path = |path: Field<'_>| {
        let is_new = paths.insert(path.text().to_owned());
        if !is_new && !path.value.is_blank() {
            path.fail_as_not("unique");
        }
    };
    for entry in volume.get("sources").items() {
        for (index, (kind, source)) in entry.entries().filter(|(_, source)| source.is_set()).enumerate() {
            if index > 0 {
                source.fail("is a second source, and each item can have only one");
            }
            match kind {
                "configMap" | "secret" => keys(source, "name"),
                "downwardAPI" => downward_api(source),
                "serviceAccountToken" => {
                    file(source);
                    source.get("expirationSeconds").is_within(600..=1 << 32);
                }
                "clusterTrustBundle" => {
                    trust_bundle(source);
                    take_path(source.get("path"));
                }
                "podCertificate" => {
                    pod_certificate(source);
                    CERTIFICATE_PATHS.into_iter().for_each(|key| take_path(source.get(key)));
                }
                _ => {}
            }
            source.get("items").items().for_each(|item| take_path(item.get("path")));
        }
    }
}

fn trust_bundle(source: Field<'_>) {
    file(source);
    source.has_exactly_one(&["name", "signerName"]);
    source.get("name").has_format(&TRUST_BUNDLE);
    source.get("signerName").has_format(&SIGNER);
    source.get("labelSelector").check(claim::label_selector);
    if source.get("name").is_set() {
        source.get("labelSelector").forbid("cannot be combined with name");
    }
}

fn pod_certificate(source: Field<'_>) {
    const HOUR: i64 = 3600;
    let signer = source.get("signerName").required();
    signer.has_format(&SIGNER);
    source.get("keyType").required().is_one_of(KEY_TYPES);

    let domain = signer.text().split('/').next().unwrap_or_default();
    let is_built_in = domain == "kubernetes.io" || domain.ends_with(".kubernetes.io");
    let longest = if is_built_in { 24 * HOUR } else { 91 * 24 * HOUR };
    source.get("maxExpirationSeconds").is_within(HOUR..=longest);

    if CERTIFICATE_PATHS.iter().all(|key| source.value[key].is_blank()) {
        source.fail(format!("needs one of {}", CERTIFICATE_PATHS.join(", ")));
    }
    for key in CERTIFICATE_PATHS {
        source.get(key).has_format(&PROJECTED_PATH);
    }
}

fn is_signer(name: &str) -> bool {
    let Some((domain, path)) = name.split_once('/') else { return false };
    let is_domain = domain.len() <= 253 && domain.contains('.') && domain.split('.').all(is_dns_label);
    is_domain && name.len() <= 571 && path.split('.').all(is_object_name)
}

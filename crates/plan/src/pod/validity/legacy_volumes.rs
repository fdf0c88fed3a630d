//! The sources of a volume whose drivers were built into Kubernetes. The API server still checks them.

use std::sync::LazyLock;

use binnacle_api::json::Lenient;
use regex::Regex;

use super::field::Field;
use super::formats::{DNS_LABEL, Format, RELATIVE_PATH};

const ISCSI_NAME: Format = Format { accepts: is_iscsi_name, description: "an iSCSI name in iqn, eui or naa form" };

const REGISTRIES: Format = Format {
    accepts: |list| list.split(',').all(is_host_and_port),
    description: "a list of host:port with commas between",
};

/// Checks a volume's source of this kind. A kind that is not known passes.
pub fn source(kind: &str, source: Field<'_>) {
    for key in required_fields(kind) {
        source.get(key).required();
    }
    match kind {
        "awsElasticBlockStore" | "gcePersistentDisk" => source.get("partition").is_within(0..=255),
        "azureDisk" => azure_disk(source),
        "cinder" => source.get("secretRef").check(secret_ref),
        "fc" => fibre_channel(source),
        "flexVolume" => flex_options(source.get("options")),
        "flocker" => flocker(source),
        "gitRepo" => source.get("directory").has_format(&RELATIVE_PATH),
        "iscsi" => iscsi(source),
        "quobyte" => quobyte(source),
        "storageos" => {
            source.get("volumeName").unless_empty().has_format(&DNS_LABEL);
            source.get("volumeNamespace").unless_empty().has_format(&DNS_LABEL);
            source.get("secretRef").check(secret_ref);
        }
        _ => {}
    }
}

fn required_fields(kind: &str) -> &'static [&'static str] {
    match kind {
        "awsElasticBlockStore" | "cinder" | "portworxVolume" => &["volumeID"],
        "azureDisk" => &["diskName", "diskURI"],
        "azureFile" => &["secretName", "shareName"],
        "cephfs" => &["monitors"],
        "flexVolume" => &["driver"],
        "gcePersistentDisk" => &["pdName"],
        "gitRepo" => &["repository"],
        "glusterfs" => &["endpoints", "path"],
        "iscsi" => &["targetPortal", "iqn"],
        "photonPersistentDisk" => &["pdID"],
        "quobyte" => &["registry", "volume"],
        "rbd" => &["monitors", "image"],
        "scaleIO" => &["gateway", "system", "volumeName"],
        "storageos" => &["volumeName"],
        "vsphereVolume" => &["volumePath"],
        _ => &[],
    }
}

fn secret_ref(reference: Field<'_>) {
    reference.get("name").required();
}

fn azure_disk(disk: Field<'_>) {
    disk.get("cachingMode").is_one_of(&["None", "ReadOnly", "ReadWrite"]);
    disk.get("kind").is_one_of(&["Shared", "Dedicated", "Managed"]);
    let start = if disk.value["kind"] == "Managed" { "/subscriptions/" } else { "https://" };
    let uri = disk.get("diskURI").unless_empty();
    if !uri.text().starts_with(start) {
        uri.forbid(&format!("must start with {start} for this kind of disk"));
    }
}

fn fibre_channel(source: Field<'_>) {
    let has_targets = !source.value["targetWWNs"].is_blank();
    let has_ids = !source.value["wwids"].is_blank();
    if has_targets == has_ids {
        source.fail("needs exactly one of targetWWNs, wwids");
    }
    if has_targets {
        source.get("lun").required().is_within(0..=255);
    } else {
        source.get("lun").is_within(i32::MIN.into()..=i32::MAX.into());
    }
}

fn flex_options(options: Field<'_>) {
    for (key, option) in options.entries() {
        let domain = format!(".{}", key.split('/').next().unwrap_or(key).to_lowercase());
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            option.fail("is in a domain that Kubernetes reserves");
        }
    }
}

fn flocker(source: Field<'_>) {
    let name = source.get("datasetName");
    if name.value.is_blank() == source.value["datasetUUID"].is_blank() {
        source.fail("needs exactly one of datasetName, datasetUUID");
    }
    if name.text().contains('/') {
        name.fail_as_not("a name without a slash");
    }
}

fn iscsi(source: Field<'_>) {
    source.get("iqn").unless_empty().has_format(&ISCSI_NAME);
    source.get("initiatorName").has_format(&ISCSI_NAME);
    source.get("lun").is_within(0..=255);
    let authenticates = source.value["chapAuthDiscovery"] == true || source.value["chapAuthSession"] == true;
    if authenticates && !source.get("secretRef").is_set() {
        source.get("secretRef").fail("is required with CHAP");
    }
}

/// Checks the name of an iSCSI volume with an initiator of its own. Its interface is named `<volume>:<portal>`, which
/// may have 64 bytes.
pub fn iscsi_name(volume: Field<'_>) {
    let (name, iscsi) = (volume.get("name"), &volume.value["iscsi"]);
    if !iscsi["initiatorName"].is_null() && name.text().len() + 1 + iscsi["targetPortal"].text().len() > 64 {
        name.fail("and iscsi.targetPortal may have only 63 characters together when initiatorName is set");
    }
}

fn is_iscsi_name(name: &str) -> bool {
    const FORMS: &str =
        r"^(iqn\.[0-9]{4}-[0-9]{2}\.[[:alnum:].-]+:[^,;*&$|\s]+|eui.[[:alnum:]]{16}|naa.[[:alnum:]]{32})$";
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(FORMS).ok());
    PATTERN.as_ref().is_some_and(|pattern| pattern.is_match(name))
}

fn quobyte(source: Field<'_>) {
    source.get("registry").unless_empty().has_format(&REGISTRIES);
    let tenant = source.get("tenant");
    if tenant.text().len() > 64 {
        tenant.fail("is longer than 64 characters");
    }
}

fn is_host_and_port(address: &str) -> bool {
    let Some((host, port)) = address.rsplit_once(':') else { return false };
    let is_host = match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(ipv6) => !ipv6.contains(['[', ']']),
        None => !host.contains([':', '[', ']']),
    };
    is_host && !port.contains(['[', ']'])
}

//! A volume, and the sources that are in common use.

use super::field::Field;
use super::formats::{DIRECT_PATH, DNS_LABEL, Format, OBJECT_NAME};
use super::{claim, container, legacy_volumes, projections, resources};
use crate::names::is_object_name;

const HOST_PATH_TYPES: &[&str] =
    &["DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"];

const ABSOLUTE_PATH: Format = Format { accepts: |path| path.starts_with('/'), description: "an absolute path" };

const CSI_DRIVER: Format = Format {
    accepts: |name| name.len() <= 63 && is_object_name(&name.to_lowercase()),
    description: "a driver's name of up to 63 letters, digits, hyphens and dots",
};

/// Checks a volume. One without a source is an `emptyDir`.
pub fn volume(volume: Field<'_>) {
    volume.get("name").required().has_format(&DNS_LABEL);
    let sources = volume.entries().filter(|(key, source)| *key != "name" && source.is_set());
    for (index, (kind, fields)) in sources.enumerate() {
        if index > 0 {
            fields.fail("is a second source, and a volume can have only one");
        }
        source(kind, fields);
    }
    legacy_volumes::iscsi_name(volume);
}

fn source(kind: &str, source: Field<'_>) {
    match kind {
        "emptyDir" => {
            resources::quantity(source.get("sizeLimit"));
        }
        "hostPath" => {
            source.get("path").required().has_format(&DIRECT_PATH);
            source.get("type").unless_empty().is_one_of(HOST_PATH_TYPES);
        }
        "configMap" => projections::keys(source, "name"),
        "secret" => projections::keys(source, "secretName"),
        "downwardAPI" => projections::downward_api(source),
        "projected" => projections::projected(source),
        "persistentVolumeClaim" => {
            source.get("claimName").required();
        }
        "ephemeral" => source.get("volumeClaimTemplate").required().check(claim::template),
        "csi" => {
            source.get("driver").required().has_format(&CSI_DRIVER);
            source.get("nodePublishSecretRef").check(|secret| secret.get("name").required().has_format(&OBJECT_NAME));
        }
        "image" => {
            source.get("reference").required();
            container::pull_policy(source.get("pullPolicy"));
        }
        "nfs" => {
            source.get("server").required();
            source.get("path").required().has_format(&ABSOLUTE_PATH);
        }
        _ => legacy_volumes::source(kind, source),
    }
}

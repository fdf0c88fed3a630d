//! The check of one part that an injection adds. The first finding becomes a refusal.

use binnacle_api::Reason;
use binnacle_api::json::Lenient;
use serde_json::Value;

use super::field::{self, Field};
use super::{container, env, resources, volumes};
use crate::KubeVersion;
use crate::names::excerpt;
use crate::pod::model::{Container, Refusal, refuse};

/// Checks a regular container.
pub fn check_container(json: &Value, version: KubeVersion) -> Result<(), Refusal> {
    apply(version, "container", json["name"].text(), json, container::container)
}

/// Checks an init container.
pub fn check_init_container(json: &Value, version: KubeVersion) -> Result<(), Refusal> {
    apply(version, "container", json["name"].text(), json, container::init_container)
}

/// Checks a volume.
pub fn check_volume(volume: &Value, version: KubeVersion) -> Result<(), Refusal> {
    apply(version, "volume", volume["name"].text(), volume, volumes::volume)
}

/// Checks an entry of a resource's `env` as it is written. A draft keeps only one of its `value` and `valueFrom`.
pub fn check_variable(variable: &Value, version: KubeVersion) -> Result<(), Refusal> {
    apply(version, "variable", variable["name"].text(), variable, env::variable)
}

/// Checks a container's own requests and limits, before anything is worked out from them.
pub fn check_resources(container: &Container<'_>, version: KubeVersion) -> Result<(), Refusal> {
    apply(version, "the resources of container", &container.name, &container.resources, resources::requirements)
}

/// Refuses with the first thing that `rules` find in `value`, which is the `kind` of thing with this `name`.
fn apply(version: KubeVersion, kind: &str, name: &str, value: &Value, rules: fn(Field<'_>)) -> Result<(), Refusal> {
    match field::findings(value, version, rules).first() {
        Some(finding) => refuse(Reason::InvalidResource, format!("{kind} {:?}: {finding}", excerpt(name))),
        None => Ok(()),
    }
}

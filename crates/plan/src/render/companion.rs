//! What the allocator and the bridge have in common: each is a Go program that reads one file from `/conf`.

use binnacle_api::json::{compact, field_var, into_map, sha256};
use serde_json::{Value, json};

use super::kinds::{CONFIG_MAP, DEPLOYMENT};
use super::parent::Parent;
use super::pod_template::{self, PodParts};
use crate::collector::container::{flags, go_limits, proxy_variables};
use crate::collector::correction::Correction;

const NAMESPACE_VARIABLE: &str = "OTELCOL_NAMESPACE";

/// A program that runs beside collectors: the allocator or the bridge.
pub struct Companion {
    /// The name of its container.
    pub container: &'static str,
    /// The name of the volume with its config.
    pub volume: &'static str,
    /// The name of its config file.
    pub file: &'static str,
    /// The pod annotation that restarts it when the file changes.
    pub hash_annotation: &'static str,
}

/// The target allocator.
pub const ALLOCATOR: Companion = Companion {
    container: "ta-container",
    volume: "ta-internal",
    file: "targetallocator.yaml",
    hash_annotation: "opentelemetry-targetallocator-config/hash",
};

/// The OpAMP bridge.
pub const BRIDGE: Companion = Companion {
    container: "opamp-bridge-container",
    volume: "opamp-bridge-internal",
    file: "remoteconfiguration.yaml",
    hash_annotation: "opentelemetry-opampbridge-config/hash",
};

impl Companion {
    /// Its container. `fields` has the ports and probes, and `mounts` go after the spec's own.
    pub fn container(&self, parent: &Parent<'_>, fields: Value, mounts: Vec<Value>) -> Value {
        let common = parent.common;
        let own_mounts = common.volume_mounts.iter().map(|mount| mount.0.clone());
        let mounts = [json!({"name": self.volume, "mountPath": "/conf"})].into_iter().chain(own_mounts).chain(mounts);
        let mut container = into_map(json!({
            "name": self.container,
            "image": parent.image(),
            "imagePullPolicy": common.image_pull_policy,
            "args": flags(&common.args),
            "env": self.env(parent),
            "envFrom": common.env_from,
            "volumeMounts": mounts.collect::<Value>(),
            "resources": common.resources,
            "securityContext": common.security_context,
            "lifecycle": common.lifecycle,
        }));
        container.extend(into_map(fields));
        compact(container.into())
    }

    /// The spec's variables, then the inferred and proxy ones.
    fn env(&self, parent: &Parent<'_>) -> Vec<Value> {
        let mut added = vec![field_var(NAMESPACE_VARIABLE, "metadata.namespace")];
        added.extend(go_limits(self.container));
        added.extend(proxy_variables(parent.settings));

        let own = &parent.common.env;
        let is_corrected = parent.corrections.contains(Correction::IgnoredFields);
        added.retain(|variable| {
            let is_set_by_user = own.iter().any(|own| own["name"] == variable["name"]);
            // The OpenTelemetry Operator repeats, and so overrides, all but the namespace.
            let overrides_user = !is_corrected && variable["name"] != NAMESPACE_VARIABLE;
            !is_set_by_user || overrides_user
        });
        own.iter().map(|variable| variable.0.clone()).chain(added).collect()
    }

    /// The ConfigMap with its config file.
    pub fn config_map(&self, parent: &Parent<'_>, config: &str) -> Value {
        parent.object(CONFIG_MAP, &parent.main_name(), json!({"data": {self.file: config}}))
    }

    /// Its Deployment. The volume with the config goes before those of `pod`.
    pub fn deployment(&self, parent: &Parent<'_>, config: &str, mut pod: PodParts) -> Value {
        let name = parent.main_name();
        let mut annotations = parent.common.pod_annotations.clone();
        annotations.extend(parent.annotations());
        annotations.insert(self.hash_annotation.into(), sha256(config));
        pod.volumes.insert(0, pod_template::config_volume(self.volume, &name, self.file));
        let spec = json!({
            "replicas": parent.common.replicas,
            "selector": {"matchLabels": parent.selector()},
            "template": pod_template::template(parent, &annotations, pod),
        });
        parent.object(DEPLOYMENT, &name, json!({"spec": spec}))
    }
}

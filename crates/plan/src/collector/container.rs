//! The collector's container, apart from how its config gets there.

use binnacle_api::json::{Lenient, compact, field_var};
use binnacle_api::resources::{CollectorSpec, Strings};
use serde_json::{Value, json};

use super::config::{self, Role};
use super::correction::{Correction, CorrectionSet};
use super::ports::{Port, Ports};
use super::probe::probe;
use crate::{Settings, names};

/// The name of the collector's container, in its own pods and as a sidecar.
pub const NAME: &str = "otc-container";

/// The collector's container. `args` are all of its arguments, and `mounts` go before the spec's own.
pub fn container(ports: Ports<'_>, settings: &Settings, args: Vec<String>, mounts: Vec<Value>) -> Value {
    let spec = ports.spec;
    let common = &spec.common;
    let config_maps = spec.configmaps.iter().map(|each| {
        let name = volume_name(&each.name);
        json!({"name": name, "mountPath": names::clean_path(&format!("/var/conf/{}/{name}", each.mountpath))})
    });
    let mounts = mounts.into_iter().chain(common.volume_mounts.iter().map(|mount| mount.0.clone())).chain(config_maps);
    compact(json!({
        "name": NAME,
        "image": if common.image.is_empty() { &settings.collector_image } else { &common.image },
        "imagePullPolicy": common.image_pull_policy,
        "command": spec.command,
        "args": args,
        "ports": ports.of_container().iter().map(container_port).collect::<Value>(),
        "env": env(spec, settings),
        "envFrom": common.env_from,
        "resources": common.resources,
        "volumeMounts": mounts.collect::<Value>(),
        "livenessProbe": probe(ports, &spec.liveness_probe),
        "readinessProbe": probe(ports, &spec.readiness_probe),
        "startupProbe": probe(ports, &spec.startup_probe),
        "lifecycle": common.lifecycle,
        "securityContext": common.security_context,
    }))
}

/// A sidecar's ports and probes as its digest covers them.
///
/// Digests are stored on pods. Both are inferred from the config, which the digest covers too, so inferring more of
/// them must not make those pods stale.
#[derive(Debug)]
pub struct DigestedFields(Value);

impl DigestedFields {
    /// Infers the fields without the corrections that stored digests do not cover.
    pub fn of(spec: &CollectorSpec) -> Self {
        let corrections = CorrectionSet::without(&[Correction::Listeners, Correction::HealthChecks]);
        let ports = Ports { spec, corrections };
        Self(json!({
            "ports": ports.of_container().iter().map(container_port).collect::<Value>(),
            "livenessProbe": probe(ports, &spec.liveness_probe),
            "readinessProbe": probe(ports, &spec.readiness_probe),
            "startupProbe": probe(ports, &spec.startup_probe),
        }))
    }

    /// The container with these fields in place of its own.
    pub fn within(&self, container: Value) -> Value {
        let mut fields = binnacle_api::json::into_map(container);
        for (name, value) in self.0.fields() {
            if value.is_blank() {
                fields.shift_remove(name);
            } else {
                fields.insert(name.clone(), value.clone());
            }
        }
        fields.into()
    }
}

/// The spec's `args` as `--key=value`, sorted.
pub fn flags(args: &Strings) -> Vec<String> {
    let mut flags: Vec<String> = args.iter().map(|(key, value)| format!("--{key}={value}")).collect();
    flags.sort();
    flags
}

/// The spec's volumes, then those for its `configmaps`.
pub fn volumes(spec: &CollectorSpec) -> Vec<Value> {
    let config_maps =
        spec.configmaps.iter().map(|each| json!({"name": volume_name(&each.name), "configMap": {"name": each.name}}));
    spec.common.volumes.iter().map(|volume| volume.0.clone()).chain(config_maps).collect()
}

fn volume_name(config_map: &str) -> String {
    names::dns_label("configmap-{}", &[config_map])
}

/// A port as an item of a container's `ports`.
pub fn container_port(port: &Port) -> Value {
    let host_port = (port.host_port != 0).then_some(port.host_port);
    compact(json!({"name": port.name, "containerPort": port.number, "protocol": port.protocol, "hostPort": host_port}))
}

/// The spec's variables, then the inferred and proxy ones that it does not set.
fn env(spec: &CollectorSpec, settings: &Settings) -> Vec<Value> {
    let mut added = vec![field_var("POD_NAME", "metadata.name")];
    added.extend(go_limits(NAME));
    let mut receivers = config::enabled(&spec.config, Role::Receiver);
    if receivers.any(|receiver| matches!(receiver.kind(), "kubeletstats" | "kubelet_stats")) {
        added.push(field_var("K8S_NODE_NAME", "spec.nodeName"));
    }
    added.extend(proxy_variables(settings));

    let own = &spec.common.env;
    added.retain(|variable| own.iter().all(|own| own["name"] != variable["name"]));
    own.iter().map(|variable| variable.0.clone()).chain(added).collect()
}

/// The variables that tell a Go runtime its container's limits.
pub fn go_limits(container: &str) -> [Value; 2] {
    [("GOMEMLIMIT", "limits.memory"), ("GOMAXPROCS", "limits.cpu")].map(|(name, resource)| {
        json!({"name": name, "valueFrom": {"resourceFieldRef": {"containerName": container, "resource": resource}}})
    })
}

/// The operator's proxy variables, which the containers that it runs get too.
pub fn proxy_variables(settings: &Settings) -> impl Iterator<Item = Value> {
    settings.proxy_env.iter().map(|(name, value)| compact(json!({"name": name, "value": value})))
}

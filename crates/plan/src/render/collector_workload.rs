//! The workload that runs a collector, and its autoscaler.

use binnacle_api::crds::Kind;
use binnacle_api::json::{compact, fill};
use binnacle_api::keys;
use binnacle_api::resources::{Allocator, CollectorSpec, Mode, Strings};
use serde_json::{Value, json};

use super::context::Surroundings;
use super::kinds::{AUTOSCALER, DAEMON_SET, DEPLOYMENT, STATEFUL_SET};
use super::mtls;
use super::parent::Parent;
use super::pod_template::{self, PodField, PodParts};
use crate::collector::container;
use crate::collector::correction::Correction;
use crate::collector::listeners::DEFAULT_METRICS_PORT;
use crate::collector::ports::Ports;
use crate::names::dns_label;

/// The name of the collector's config file, and its key in the ConfigMap.
pub const CONFIG_FILE: &str = "collector.yaml";
const CONFIG_VOLUME: &str = "otc-internal";
const CONFIG_HASH_ANNOTATION: &str = "opentelemetry-operator-config/sha256";

/// The version of the config that the pods mount.
pub struct MountedConfig {
    /// The name of its ConfigMap. Each version has its own, so that running pods keep theirs.
    pub config_map: String,
    hash: String,
}

impl MountedConfig {
    /// The version that has this hash.
    pub fn new(parent: &Parent<'_>, hash: String) -> Self {
        Self { config_map: parent.name(&format!("{{}}-collector-{}", &hash[..8])), hash }
    }
}

/// The template of the collector's pods.
pub fn template(
    parent: &Parent<'_>,
    spec: &CollectorSpec,
    config: MountedConfig,
    allocator: Option<&Allocator>,
    surroundings: &Surroundings,
) -> Value {
    let ports = Ports { spec, corrections: parent.corrections };
    let certificates = match allocator {
        Some(allocator) => mtls::client_files(allocator, &parent.metadata.name),
        None => mtls::Files::default(),
    };

    let mut mounts = vec![json!({"name": CONFIG_VOLUME, "mountPath": "/conf"})];
    mounts.extend(certificates.mounts);
    let mut containers = vec![container::container(ports, parent.settings, args(spec), mounts)];
    containers.extend(spec.common.additional_containers.iter().map(|each| each.0.clone()));

    let mut volumes = vec![pod_template::config_volume(CONFIG_VOLUME, &config.config_map, CONFIG_FILE)];
    volumes.extend(certificates.volumes);
    volumes.extend(container::volumes(spec));

    let ignores_spread = spec.mode == Mode::DaemonSet && !parent.corrections.contains(Correction::IgnoredFields);
    let ignored: &[PodField] = if ignores_spread { &[PodField::TopologySpreadConstraints] } else { &[] };
    let annotations = pod_annotations(parent, ports, config.hash);
    let mut template = pod_template::template(parent, &annotations, PodParts { containers, volumes, ignored });
    if let Some(group) = surroundings.fs_group {
        fill(&mut template, "/spec/securityContext/fsGroup", group);
    }
    template
}

/// The mounted config, then the spec's arguments but for any other config.
fn args(spec: &CollectorSpec) -> Vec<String> {
    let mut own = spec.common.args.clone();
    own.remove("config");
    let mut args = vec![format!("--config=/conf/{CONFIG_FILE}")];
    args.extend(container::flags(&own));
    args
}

fn pod_annotations(parent: &Parent<'_>, ports: Ports<'_>, config_hash: String) -> Strings {
    let mut annotations = parent.annotations();
    annotations.extend(parent.filtered_annotations(&parent.common.pod_annotations));
    if !parent.common.observability.metrics.disable_prometheus_annotations {
        let is_corrected = parent.corrections.contains(Correction::Ports);
        let port = if is_corrected { ports.metrics().number } else { DEFAULT_METRICS_PORT.into() };
        add_prometheus_annotations(&mut annotations, port);
    }
    annotations.insert(CONFIG_HASH_ANNOTATION.into(), config_hash);
    annotations
}

/// Adds those of the `prometheus.io` annotations that the user has not set, and a marker if there are any.
fn add_prometheus_annotations(annotations: &mut Strings, port: i32) {
    let [scrape_key, port_key, path_key] = keys::PROMETHEUS;
    for (key, value) in [(scrape_key, "true"), (port_key, &port.to_string()), (path_key, "/metrics")] {
        if !annotations.contains_key(key) {
            annotations.insert(key.into(), value.into());
            annotations.insert(keys::PROMETHEUS_ADDED.into(), "true".into());
        }
    }
}

/// The Deployment, StatefulSet or DaemonSet that runs pods of this template.
pub fn workload(parent: &Parent<'_>, spec: &CollectorSpec, template: Value) -> Value {
    let (kind, mut fields) = match spec.mode {
        Mode::DaemonSet => (DAEMON_SET, json!({"updateStrategy": spec.daemon_set_update_strategy})),
        Mode::StatefulSet => (STATEFUL_SET, stateful_set_fields(parent, spec)),
        Mode::Deployment | Mode::Sidecar => {
            (DEPLOYMENT, json!({"replicas": replicas(spec), "strategy": spec.deployment_update_strategy}))
        }
    };
    fields["selector"] = json!({"matchLabels": parent.selector()});
    fields["template"] = template;
    parent.object(kind, &parent.main_name(), json!({"spec": fields}))
}

/// The spec's count of replicas, within the autoscaler's bounds.
fn replicas(spec: &CollectorSpec) -> Option<i32> {
    let Some(autoscaler) = &spec.autoscaler else { return spec.common.replicas };
    // `None` is less than any count, so this is the greater of those that are set.
    let count = spec.common.replicas.max(autoscaler.min_replicas)?;
    Some(count.min(autoscaler.max_replicas.unwrap_or(count)))
}

fn stateful_set_fields(parent: &Parent<'_>, spec: &CollectorSpec) -> Value {
    let service_name = match spec.service_name.as_str() {
        "" => dns_label("{}-headless", &[&parent.main_name()]),
        named => named.into(),
    };
    let pod_management_policy = match spec.pod_management_policy.as_str() {
        "" => "Parallel",
        named => named,
    };
    let claims: Value = spec.volume_claim_templates.iter().map(|claim| claim_template(claim)).collect();
    json!({
        "replicas": replicas(spec),
        "serviceName": service_name,
        "podManagementPolicy": pod_management_policy,
        "volumeClaimTemplates": claims,
        "persistentVolumeClaimRetentionPolicy": spec.persistent_volume_claim_retention_policy,
    })
}

/// A claim template with only what the user wrote. The OpenTelemetry Operator stored an empty status beside that.
fn claim_template(claim: &Value) -> Value {
    compact(json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": claim["metadata"],
        "spec": claim["spec"],
    }))
}

/// The HorizontalPodAutoscaler, if the spec has a maximum. It scales the collector resource, not the workload.
pub fn autoscaler(parent: &Parent<'_>, spec: &CollectorSpec) -> Option<Value> {
    let autoscaler = spec.autoscaler.as_ref()?;
    let max_replicas = autoscaler.max_replicas?;
    let mut metrics = Vec::new();
    for (name, percent) in
        [("memory", autoscaler.target_memory_utilization), ("cpu", autoscaler.target_cpu_utilization)]
    {
        if let Some(percent) = percent {
            let target = json!({"type": "Utilization", "averageUtilization": percent});
            metrics.push(json!({"type": "Resource", "resource": {"name": name, "target": target}}));
        }
    }
    metrics.extend(autoscaler.metrics.iter().map(|metric| metric.0.clone()));
    let spec = json!({
        "scaleTargetRef": {
            "apiVersion": Kind::Collector.api_version(),
            "kind": Kind::Collector.name(),
            "name": parent.metadata.name,
        },
        "minReplicas": autoscaler.min_replicas,
        "maxReplicas": max_replicas,
        "metrics": metrics,
        "behavior": autoscaler.behavior,
    });
    Some(parent.object(AUTOSCALER, &parent.main_name(), json!({"spec": spec})))
}

//! An OpenTelemetryCollector's objects.

use binnacle_api::convert::put;
use binnacle_api::crds::Kind;
use binnacle_api::json::{compact, fill, into_map, read};
use binnacle_api::keys;
use binnacle_api::resources::{Allocator, Collector, CollectorSpec, Mode, Strings};
use binnacle_api::schema::conform;
use serde_json::{Value, json};

use super::kinds::{
    ALLOCATOR, AUTOSCALER, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CONFIG_MAP, DAEMON_SET, DEPLOYMENT, STATEFUL_SET,
};
use super::parent::Parent;
use super::{Surroundings, allocator_config, exposure, mtls, workload};
use crate::Settings;
use crate::collector::correction::{Correction, Deferred};
use crate::collector::ports::Ports;
use crate::collector::{config, container, defaults, rights};
use crate::names::dns_label;

const FILE: &str = "collector.yaml";
const VOLUME: &str = "otc-internal";

/// The account that a collector's pods run as.
pub fn service_account(collector: &Value) -> String {
    let named = collector["spec"]["serviceAccount"].as_str().filter(|name| !name.is_empty());
    named.map_or_else(
        || dns_label("{}-collector", &[collector["metadata"]["name"].as_str().unwrap_or_default()]),
        Into::into,
    )
}

pub fn objects(
    mut collector: Collector,
    attached: Option<&Value>,
    settings: &Settings,
    surroundings: &Surroundings,
    deferred: Deferred<'_>,
) -> Result<Vec<Value>, String> {
    // A sidecar has no workload to render. Admission completes its config when the resource is written.
    if collector.spec.mode != Mode::Sidecar && deferred.applies(Correction::ConfigDefaults) {
        defaults::complete(&mut collector.spec.config.0);
    }
    let spec = &collector.spec;
    let parent = Parent::new(Kind::Collector, &collector.metadata, &spec.common, settings, deferred)?;
    let embedded = (spec.target_allocator["enabled"] == true).then(|| embedded_allocator(&parent, spec));
    let allocator: Option<Allocator> = attached.or(embedded.as_ref()).map(read).transpose()?;

    allocator.as_ref().map(|allocator| mtls::is_issued(allocator, surroundings)).transpose()?;
    let link = allocator.as_ref().map(|allocator| allocator_config::link(spec, allocator));

    let hash = config::hash(&spec.config);
    let config_map = parent.name(&format!("{{}}-collector-{}", &hash[..8]));
    let text = match &allocator {
        Some(allocator) => allocator_config::for_collector(spec, allocator)?,
        None => config::text(&spec.config),
    };
    let mut objects = Vec::from_iter(workload::service_account(&parent));
    let labels = parent.labels(&parent.main_name());
    objects.push(parent.object_with(
        CONFIG_MAP,
        &config_map,
        labels,
        parent.annotations(),
        json!({"data": {FILE: text}}),
    ));
    if settings.create_rbac {
        objects.extend(cluster_rights(&parent, spec));
    }
    objects.extend(embedded);
    if spec.mode == Mode::Sidecar {
        objects.extend(exposure::pod_monitor(&parent, Ports::of(spec)));
        return Ok(objects);
    }

    let ports = Ports { spec, deferred };
    let certificates =
        allocator.map(|allocator| mtls::client_files(&allocator, &collector.metadata.name)).unwrap_or_default();
    let mut args = spec.common.args.clone();
    args.remove("config");
    let args = [format!("--config=/conf/{FILE}")].into_iter().chain(container::flags(&args)).collect();
    let mounts = [json!({"name": VOLUME, "mountPath": "/conf"})].into_iter().chain(certificates.mounts).collect();
    let others = spec.common.additional_containers.iter().map(|each| each.0.clone());
    let containers = [container::container(ports, settings, args, mounts)].into_iter().chain(others).collect();
    let volumes = [workload::config_volume(VOLUME, &config_map, FILE)].into_iter().chain(certificates.volumes);
    let volumes = volumes.chain(container::volumes(spec)).collect();
    let ignores_spread = spec.mode == Mode::DaemonSet && !deferred.applies(Correction::IgnoredFields);
    let ignored: &[&str] = if ignores_spread { &["topologySpreadConstraints"] } else { &[] };
    let mut template =
        workload::template(&parent, &pod_annotations(&parent, ports, hash), containers, volumes, ignored);
    if let Some(group) = surroundings.fs_group {
        fill(&mut template, "/spec/securityContext/fsGroup", group);
    }
    // The pods open what their config says, whichever ports their template declares.
    objects.extend(exposure::objects(&parent, Ports::of(spec), &template, surroundings));
    let mut workload = workload(&parent, spec, template);
    if let Some(link) = link {
        workload["metadata"]["annotations"][keys::ALLOCATOR_LINK] = link.into();
    }
    objects.push(workload);
    if spec.mode != Mode::DaemonSet {
        objects.push(workload::disruption_budget(&parent));
        objects.extend(autoscaler(&parent, spec));
    }
    Ok(objects)
}

fn pod_annotations(parent: &Parent<'_>, ports: Ports<'_>, hash: String) -> Strings {
    let mut annotations = parent.annotations();
    annotations.extend(parent.filtered(&parent.common.pod_annotations));
    if !parent.common.observability.metrics.disable_prometheus_annotations {
        let is_corrected = parent.deferred.applies(Correction::Ports);
        let port = if is_corrected { ports.metrics().number } else { config::DEFAULT_METRICS_PORT.into() };
        let ours = keys::PROMETHEUS.into_iter().zip(["true".into(), port.to_string(), "/metrics".into()]);
        let missing: Vec<(String, String)> =
            ours.filter(|(key, _)| !annotations.contains_key(*key)).map(|(key, value)| (key.into(), value)).collect();
        annotations.extend((!missing.is_empty()).then(|| (keys::PROMETHEUS_ADDED.into(), "true".into())));
        annotations.extend(missing);
    }
    annotations.insert("opentelemetry-operator-config/sha256".into(), hash);
    annotations
}

fn workload(parent: &Parent<'_>, spec: &CollectorSpec, template: Value) -> Value {
    let mut replicas = spec.common.replicas;
    if let Some(autoscaler) = &spec.autoscaler {
        replicas =
            replicas.max(autoscaler.min_replicas).map(|count| count.min(autoscaler.max_replicas.unwrap_or(count)));
    }
    let or = |value: &str, default: String| if value.is_empty() { default } else { value.into() };
    // Only these two are the user's; the OpenTelemetry Operator stored an empty status beside them.
    let claim = |claim: &Value| json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": claim["metadata"], "spec": claim["spec"]});
    let (kind, mut fields) = match spec.mode {
        Mode::DaemonSet => (DAEMON_SET, json!({"updateStrategy": spec.daemon_set_update_strategy})),
        Mode::StatefulSet => (
            STATEFUL_SET,
            json!({
                "replicas": replicas,
                "serviceName": or(&spec.service_name, dns_label("{}-headless", &[&parent.main_name()])),
                "podManagementPolicy": or(&spec.pod_management_policy, "Parallel".into()),
                "volumeClaimTemplates": spec.volume_claim_templates.iter().map(|each| compact(claim(each))).collect::<Value>(),
                "persistentVolumeClaimRetentionPolicy": spec.persistent_volume_claim_retention_policy,
            }),
        ),
        Mode::Deployment | Mode::Sidecar => {
            (DEPLOYMENT, json!({"replicas": replicas, "strategy": spec.deployment_update_strategy}))
        }
    };
    fields["selector"] = json!({"matchLabels": parent.selector()});
    fields["template"] = template;
    parent.object(kind, &parent.main_name(), json!({"spec": fields}))
}

fn autoscaler(parent: &Parent<'_>, spec: &CollectorSpec) -> Option<Value> {
    let autoscaler = spec.autoscaler.as_ref()?;
    let targets = [("memory", autoscaler.target_memory_utilization), ("cpu", autoscaler.target_cpu_utilization)];
    let utilization = targets.into_iter().filter_map(|(name, percent)| {
        Some(json!({"type": "Resource", "resource": {"name": name, "target": {"type": "Utilization", "averageUtilization": percent?}}}))
    });
    let spec = json!({
        "scaleTargetRef": {"apiVersion": Kind::Collector.api_version(), "kind": Kind::Collector.name(), "name": parent.metadata.name},
        "minReplicas": autoscaler.min_replicas,
        "maxReplicas": autoscaler.max_replicas?,
        "metrics": utilization.chain(autoscaler.metrics.iter().map(|metric| metric.0.clone())).collect::<Value>(),
        "behavior": autoscaler.behavior,
    });
    Some(parent.object(AUTOSCALER, &parent.main_name(), json!({"spec": spec})))
}

/// Of a collector's ClusterRole and ClusterRoleBinding.
pub fn role_names(namespace: &str, collector: &str) -> [String; 2] {
    ["{}-{}-cluster-role", "{}-{}-collector"].map(|pattern| dns_label(pattern, &[collector, namespace]))
}

fn cluster_rights(parent: &Parent<'_>, spec: &CollectorSpec) -> Vec<Value> {
    let rules = rights::of_config(&spec.config);
    if rules.is_empty() {
        return Vec::new();
    }
    let namespace = &parent.metadata.namespace;
    let [role, binding] = role_names(namespace, &parent.metadata.name);
    let grant = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": parent.service_account(), "namespace": namespace}],
    });
    vec![
        parent.object(CLUSTER_ROLE, &role, json!({"rules": rules})),
        parent.object(CLUSTER_ROLE_BINDING, &binding, grant),
    ]
}

/// The TargetAllocator for `spec.targetAllocator`, as the API server would store it.
fn embedded_allocator(parent: &Parent<'_>, spec: &CollectorSpec) -> Value {
    let mut fields = into_map(spec.target_allocator.0.clone());
    fields.retain(|field, _| !matches!(field.as_str(), "enabled" | "collectorTargetReloadInterval"));
    let mut fields = Value::from(fields);
    put(&mut fields, "/podAnnotations", json!(spec.common.pod_annotations));
    put(&mut fields, "/networkPolicy", compact(json!({"enabled": spec.common.network_policy.enabled})));
    let mut labels = parent.metadata.labels.clone();
    labels.insert(keys::MANAGED_BY.into(), keys::OPERAND_MANAGER.into());
    let mut annotations = parent.metadata.annotations.clone();
    annotations.retain(|key, _| key != keys::LAST_APPLIED && !super::parent::is_private(key));
    let mut allocator =
        parent.object_with(ALLOCATOR, &parent.metadata.name, labels, annotations, json!({"spec": fields}));
    // The OpenTelemetry Operator always wrote these, and the schema fills in defaults only below what is present.
    for pointer in ["/observability/metrics", "/podDnsConfig", "/prometheusCR", "/resources"] {
        binnacle_api::json::fill(&mut allocator["spec"], pointer, json!({}));
    }
    if let Some(schema) = Kind::Allocator.spec_schema(Kind::Allocator.version()) {
        conform(&mut allocator["spec"], schema);
    }
    allocator
}

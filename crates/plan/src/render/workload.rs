//! What collectors, allocators and bridges have in common: the pod template and the objects around it.

use binnacle_api::json::{Lenient, compact, field_var, into_map, sha256};
use binnacle_api::resources::Strings;
use serde_json::{Value, json};

use super::kinds::{CONFIG_MAP, DEPLOYMENT, DISRUPTION_BUDGET, SERVICE_ACCOUNT, SERVICE_MONITOR};
use super::parent::Parent;
use crate::collector::container::{flags, go_limits};
use crate::collector::correction::Correction;
use crate::collector::ports::Port;

/// The spec's pod-level fields. Those in `ignored` are left out.
pub fn template(
    parent: &Parent<'_>,
    annotations: &Strings,
    containers: Vec<Value>,
    volumes: Vec<Value>,
    ignored: &[&str],
) -> Value {
    let common = parent.common;
    let dns_policy = match common.dns_policy.as_str() {
        explicit if !explicit.is_empty() && !ignored.contains(&"dnsPolicy") => explicit,
        _ if !common.pod_dns_config["nameservers"].is_blank() => "None",
        _ if common.host_network => "ClusterFirstWithHostNet",
        _ => "ClusterFirst",
    };
    let mut spec = into_map(compact(json!({
        "serviceAccountName": parent.service_account(),
        "initContainers": common.init_containers,
        "containers": containers,
        "volumes": volumes,
        "hostNetwork": common.host_network.then_some(true),
        "hostPID": common.host_pid.then_some(true),
        "hostUsers": common.host_users,
        "hostAliases": common.host_aliases,
        "shareProcessNamespace": common.share_process_namespace,
        "tolerations": common.tolerations,
        "nodeSelector": common.node_selector,
        "securityContext": common.pod_security_context,
        "priorityClassName": common.priority_class_name,
        "terminationGracePeriodSeconds": common.termination_grace_period_seconds,
        "topologySpreadConstraints": common.topology_spread_constraints,
    })));
    spec.retain(|field, _| !ignored.contains(&field.as_str()));
    spec.insert("dnsPolicy".into(), dns_policy.into());
    // Even when they are empty, these are part of the template's hash.
    spec.insert("dnsConfig".into(), into_map(common.pod_dns_config.0.clone()).into());
    spec.extend((!common.affinity.is_null()).then(|| ("affinity".into(), common.affinity.0.clone())));
    json!({"metadata": compact(json!({"labels": parent.pod_labels(), "annotations": annotations})), "spec": spec})
}

/// A volume that shows one key of a ConfigMap as a file.
pub fn config_volume(name: &str, config_map: &str, file: &str) -> Value {
    json!({"name": name, "configMap": {"name": config_map, "items": [{"key": file, "path": file}]}})
}

/// The allocator or the bridge: a Go program that reads one file from `/conf`.
pub struct Helper {
    pub container: &'static str,
    pub volume: &'static str,
    pub file: &'static str,
    /// The pod annotation that restarts it when the file changes.
    pub hash_annotation: &'static str,
}

impl Helper {
    /// `fields` has the container's ports and probes; `mounts` go last.
    pub fn container(&self, parent: &Parent<'_>, fields: Value, mounts: Vec<Value>) -> Value {
        let common = parent.common;
        let mut inferred = vec![field_var("OTELCOL_NAMESPACE", "metadata.namespace")];
        inferred.extend(go_limits(self.container));
        inferred.extend(
            parent.settings.proxy_env.iter().map(|(name, value)| compact(json!({"name": name, "value": value}))),
        );
        // The OpenTelemetry Operator repeats, and so overrides, all but the first.
        let overrides =
            |ours: &Value| ours["name"] != "OTELCOL_NAMESPACE" && !parent.deferred.applies(Correction::IgnoredFields);
        inferred.retain(|ours| overrides(ours) || common.env.iter().all(|own| own["name"] != ours["name"]));
        let own_mounts = common.volume_mounts.iter().map(|mount| mount.0.clone());
        let mounts = [json!({"name": self.volume, "mountPath": "/conf"})].into_iter().chain(own_mounts).chain(mounts);
        let mut container = into_map(json!({
            "name": self.container,
            "image": parent.image(),
            "imagePullPolicy": common.image_pull_policy,
            "args": flags(&common.args),
            "env": common.env.iter().map(|own| own.0.clone()).chain(inferred).collect::<Value>(),
            "envFrom": common.env_from,
            "volumeMounts": mounts.collect::<Value>(),
            "resources": common.resources,
            "securityContext": common.security_context,
            "lifecycle": common.lifecycle,
        }));
        container.extend(into_map(fields));
        compact(container.into())
    }

    /// Its ConfigMap and its Deployment.
    pub fn objects(
        &self,
        parent: &Parent<'_>,
        config: &str,
        containers: Vec<Value>,
        volumes: Vec<Value>,
        ignored: &[&str],
    ) -> [Value; 2] {
        let name = parent.main_name();
        let mut annotations = parent.common.pod_annotations.clone();
        annotations.extend(parent.annotations());
        annotations.insert(self.hash_annotation.into(), sha256(config));
        let volumes = [config_volume(self.volume, &name, self.file)].into_iter().chain(volumes).collect();
        let template = template(parent, &annotations, containers, volumes, ignored);
        let spec = json!({"replicas": parent.common.replicas, "selector": {"matchLabels": parent.selector()}, "template": template});
        [
            parent.object(CONFIG_MAP, &name, json!({"data": {self.file: config}})),
            parent.object(DEPLOYMENT, &name, json!({"spec": spec})),
        ]
    }
}

pub fn service_account(parent: &Parent<'_>) -> Option<Value> {
    parent.common.service_account.is_empty().then(|| parent.object(SERVICE_ACCOUNT, &parent.main_name(), json!({})))
}

pub fn disruption_budget(parent: &Parent<'_>) -> Value {
    let mut spec = match &parent.common.pod_disruption_budget {
        Some(budget) => json!({"minAvailable": budget.min_available, "maxUnavailable": budget.max_unavailable}),
        None => json!({"maxUnavailable": 1}),
    };
    spec["selector"] = json!({"matchLabels": parent.selector()});
    parent.object(DISRUPTION_BUDGET, &parent.main_name(), json!({"spec": spec}))
}

pub fn service_port(port: &Port) -> Value {
    let target = if port.target.is_blank() || port.target == 0 { json!(port.number) } else { port.target.clone() };
    compact(
        json!({"name": port.name, "port": port.number, "protocol": port.protocol, "appProtocol": port.app_protocol, "targetPort": target}),
    )
}

pub fn service_spec(parent: &Parent<'_>, ports: &[Port]) -> Value {
    let common = parent.common;
    json!({
        "selector": parent.selector(),
        "ports": ports.iter().map(service_port).collect::<Value>(),
        "ipFamilies": common.ip_families,
        "ipFamilyPolicy": common.ip_family_policy,
        "trafficDistribution": common.traffic_distribution,
        "sessionAffinity": common.session_affinity,
        "sessionAffinityConfig": common.session_affinity_config,
    })
}

pub fn monitor_labels(parent: &Parent<'_>, name: &str) -> Strings {
    let mut labels = parent.labels(name);
    labels.extend(parent.common.observability.metrics.extra_labels.clone());
    labels
}

pub fn service_monitor(
    parent: &Parent<'_>,
    name: &str,
    annotations: Strings,
    selector: &Strings,
    ports: &[&str],
) -> Value {
    let spec = json!({
        "endpoints": ports.iter().map(|port| json!({"port": port})).collect::<Value>(),
        "namespaceSelector": {"matchNames": [parent.metadata.namespace]},
        "selector": {"matchLabels": selector},
    });
    parent.object_with(SERVICE_MONITOR, name, monitor_labels(parent, name), annotations, json!({"spec": spec}))
}

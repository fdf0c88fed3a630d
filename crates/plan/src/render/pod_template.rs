//! The pod template that collectors, allocators and bridges share.

use binnacle_api::json::{Lenient, compact, into_map};
use binnacle_api::resources::{Common, Strings};
use serde_json::{Value, json};

use super::parent::Parent;

/// A field of a pod's spec that the OpenTelemetry Operator ignores for some workloads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PodField {
    /// `dnsPolicy`
    DnsPolicy,
    /// `hostPID`
    HostPid,
    /// `shareProcessNamespace`
    ShareProcessNamespace,
    /// `topologySpreadConstraints`
    TopologySpreadConstraints,
}

impl PodField {
    fn key(self) -> &'static str {
        match self {
            Self::DnsPolicy => "dnsPolicy",
            Self::HostPid => "hostPID",
            Self::ShareProcessNamespace => "shareProcessNamespace",
            Self::TopologySpreadConstraints => "topologySpreadConstraints",
        }
    }
}

/// The parts of a pod that depend on the kind of resource.
pub struct PodParts {
    /// All of its containers but the init containers.
    pub containers: Vec<Value>,
    /// All of its volumes.
    pub volumes: Vec<Value>,
    /// The fields that it does not take from the resource's spec.
    pub ignored: &'static [PodField],
}

/// A pod template with these parts, and the pod-level fields of the resource's spec.
pub fn template(parent: &Parent<'_>, annotations: &Strings, parts: PodParts) -> Value {
    let PodParts { containers, volumes, ignored } = parts;
    let common = parent.common;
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
    for field in ignored {
        spec.shift_remove(field.key());
    }
    spec.insert("dnsPolicy".into(), dns_policy(common, ignored).into());
    // Even when they are empty, `dnsConfig` and `affinity` are part of the template's hash.
    spec.insert("dnsConfig".into(), into_map(common.pod_dns_config.0.clone()).into());
    if !common.affinity.is_null() {
        spec.insert("affinity".into(), common.affinity.0.clone());
    }
    json!({"metadata": compact(json!({"labels": parent.pod_labels(), "annotations": annotations})), "spec": spec})
}

fn dns_policy<'a>(common: &'a Common, ignored: &[PodField]) -> &'a str {
    if !common.dns_policy.is_empty() && !ignored.contains(&PodField::DnsPolicy) {
        &common.dns_policy
    } else if !common.pod_dns_config["nameservers"].is_blank() {
        "None"
    } else if common.host_network {
        "ClusterFirstWithHostNet"
    } else {
        "ClusterFirst"
    }
}

/// A volume that shows one key of a ConfigMap as a file.
pub fn config_volume(name: &str, config_map: &str, file: &str) -> Value {
    json!({"name": name, "configMap": {"name": config_map, "items": [{"key": file, "path": file}]}})
}

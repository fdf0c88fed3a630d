//! A TargetAllocator's objects.

use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::resources::{Allocator, Collector};
use serde_json::{Value, json};

use super::companion::ALLOCATOR;
use super::context::Surroundings;
use super::kinds::{NETWORK_POLICY, SERVICE};
use super::parent::Parent;
use super::pod_template::{PodField, PodParts};
use super::{allocator_config, labels, mtls, network_policy, shared};
use crate::collector::container::container_port;
use crate::collector::correction::Correction;
use crate::collector::ports::Port;
use crate::collector::view::Strategy;

const HTTP_PORT: i32 = 8080;
const HTTPS_PORT: i32 = 8443;
const SERVICE_PORT_NAME: &str = "targetallocation";

/// The objects of an allocator that serves `collector`, in the order in which to apply them.
pub fn objects(
    parent: &Parent<'_>,
    allocator: &Allocator,
    collector: Option<&Collector>,
    surroundings: &Surroundings,
) -> Result<Vec<Value>, String> {
    mtls::check_cert_manager(allocator, surroundings)?;
    let name = parent.main_name();
    let service_ports = service_ports(allocator);
    let config = allocator_config::for_allocator(parent, allocator, collector)?;
    let deployment = ALLOCATOR.deployment(parent, &config, pod(parent, allocator));

    let mut objects = Vec::from_iter(shared::service_account(parent));
    if mtls::uses_cert_manager(allocator) {
        objects.extend(mtls::cert_manager_objects(parent));
    }
    objects.push(parent.object(SERVICE, &name, json!({"spec": shared::service_spec(parent, &service_ports)})));
    if parent.common.network_policy.enabled == Some(true) {
        let jobs = allocator_config::scrape_jobs(parent, allocator, collector)?;
        let template = &deployment["spec"]["template"];
        let spec = json!({
            "podSelector": {"matchLabels": labels::selector(Kind::Allocator, &allocator.metadata)},
            "ingress": network_policy::ingress(template, &service_ports, surroundings.is_ambient),
            "egress": [egress(allocator, &jobs, surroundings)],
            "policyTypes": ["Ingress", "Egress"],
        });
        let policy_name = parent.name("{}-targetallocator-networkpolicy");
        objects.push(parent.object(NETWORK_POLICY, &policy_name, json!({"spec": spec})));
    }
    objects.push(ALLOCATOR.config_map(parent, &config));
    objects.push(deployment);
    // Replicas of that strategy disagree, so there is only one, which a budget would pin to its node.
    if Strategy::of(&allocator.spec.allocation) != Strategy::LeastWeighted {
        objects.push(shared::disruption_budget(parent));
    }
    if parent.common.observability.metrics.enable_metrics {
        let selector = parent.selector();
        objects.push(shared::service_monitor(parent, &name, parent.annotations(), &selector, &[SERVICE_PORT_NAME]));
    }
    Ok(objects)
}

fn service_ports(allocator: &Allocator) -> Vec<Port> {
    let mut ports = vec![Port { target: "http".into(), ..Port::tcp(SERVICE_PORT_NAME, 80) }];
    if mtls::is_enabled(allocator) {
        ports.push(Port { target: "https".into(), ..Port::tcp("targetallocation-https", 443) });
    }
    ports
}

fn pod(parent: &Parent<'_>, allocator: &Allocator) -> PodParts {
    let spec = &allocator.spec;
    let mut ports = vec![Port::tcp("http", HTTP_PORT)];
    ports.extend(spec.common.ports.iter().map(Port::from));
    if mtls::is_enabled(allocator) {
        ports.push(Port::tcp("https", HTTPS_PORT));
    }
    let probe = |own: &Value, path: &str| {
        if own.is_null() { json!({"httpGet": {"path": path, "port": HTTP_PORT}}) } else { own.clone() }
    };
    let fields = json!({
        "ports": ports.iter().map(container_port).collect::<Value>(),
        "livenessProbe": probe(&spec.liveness_probe, "/livez"),
        "readinessProbe": probe(&spec.readiness_probe, "/readyz"),
    });
    let mtls::Files { mut volumes, mounts } = mtls::server_files(allocator);
    volumes.extend(spec.common.volumes.iter().map(|volume| volume.0.clone()));
    let mut containers: Vec<Value> = spec.common.additional_containers.iter().map(|each| each.0.clone()).collect();
    containers.push(ALLOCATOR.container(parent, fields, mounts));
    let is_corrected = parent.corrections.contains(Correction::IgnoredFields);
    PodParts {
        containers,
        volumes,
        ignored: if is_corrected { &[] } else { &[PodField::DnsPolicy, PodField::HostPid] },
    }
}

/// The egress rule: the API server's ports, or everything if some job may discover its targets elsewhere.
fn egress(allocator: &Allocator, jobs: &[Value], surroundings: &Surroundings) -> Value {
    let discovery = &allocator.spec.allocation.prometheus_cr;
    let reads_scrape_configs = discovery.enabled && !discovery.scrape_config_selector.is_null();
    if reads_scrape_configs || jobs.iter().any(discovers_outside_cluster) {
        return json!({});
    }
    // The rule has no addresses: some network plugins judge a packet before the Service's address is translated, and
    // Cilium does not match a node by its address.
    let mut ports = vec![443, 6443];
    ports.extend(surroundings.api_server_port.filter(|port| !ports.contains(port)));
    json!({"ports": ports.iter().map(|port| json!({"port": port, "protocol": "TCP"})).collect::<Value>()})
}

fn discovers_outside_cluster(job: &Value) -> bool {
    let names_other_cluster = |entry: &Value| !entry["api_server"].is_blank() || !entry["kubeconfig_file"].is_blank();
    job.fields().any(|(key, entries)| match key.as_str() {
        "kubernetes_sd_configs" => entries.items().iter().any(names_other_cluster),
        "file_sd_configs" => false,
        key => key.ends_with("_sd_configs"),
    })
}

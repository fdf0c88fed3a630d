//! A TargetAllocator's objects.

use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::resources::{Allocator, Collector};
use serde_json::{Value, json};

use super::kinds::{NETWORK_POLICY, SERVICE};
use super::parent::{self, Parent};
use super::workload::{self, Helper};
use super::{Surroundings, allocator_config, mtls, network_policy};
use crate::collector::container::container_port;
use crate::collector::correction::Correction;
use crate::collector::ports::Port;

const PROGRAM: Helper = Helper {
    container: "ta-container",
    volume: "ta-internal",
    file: "targetallocator.yaml",
    hash_annotation: "opentelemetry-targetallocator-config/hash",
};

pub fn objects(
    parent: &Parent<'_>,
    allocator: &Allocator,
    collector: Option<&Collector>,
    surroundings: &Surroundings,
) -> Result<Vec<Value>, String> {
    let spec = &allocator.spec;
    let common = &spec.common;
    let name = parent.main_name();
    let mtls = mtls::settings(allocator);
    let mut ports = vec![Port::tcp("http", 8080)];
    ports.extend(common.ports.iter().map(Port::from));
    ports.extend(mtls.map(|_| Port::tcp("https", 8443)));

    let mut objects = Vec::from_iter(workload::service_account(parent));
    if mtls::is_issued(allocator, surroundings)? {
        objects.extend(mtls::cert_manager_objects(parent));
    }
    let mut served = vec![Port { target: "http".into(), ..Port::tcp("targetallocation", 80) }];
    served.extend(mtls.map(|_| Port { target: "https".into(), ..Port::tcp("targetallocation-https", 443) }));
    objects.push(parent.object(SERVICE, &name, json!({"spec": workload::service_spec(parent, &served)})));

    let probe = |own: &Value, path: &str| {
        if own.is_null() { json!({"httpGet": {"path": path, "port": 8080}}) } else { own.clone() }
    };
    let fields = json!({
        "ports": ports.iter().map(container_port).collect::<Value>(),
        "livenessProbe": probe(&spec.liveness_probe, "/livez"),
        "readinessProbe": probe(&spec.readiness_probe, "/readyz"),
    });
    let certificates = mtls::server_files(allocator);
    let container = PROGRAM.container(parent, fields, certificates.mounts);
    let containers = common.additional_containers.iter().map(|each| each.0.clone()).chain([container]).collect();
    let volumes = certificates.volumes.into_iter().chain(common.volumes.iter().map(|each| each.0.clone())).collect();
    let ignored: &[&str] =
        if parent.deferred.applies(Correction::IgnoredFields) { &[] } else { &["dnsPolicy", "hostPID"] };
    let config = allocator_config::for_allocator(parent, allocator, collector)?;
    let [config_map, deployment] = PROGRAM.objects(parent, &config, containers, volumes, ignored);
    if common.network_policy.enabled == Some(true) {
        let policy = json!({
            "podSelector": {"matchLabels": parent::selector(Kind::Allocator, &allocator.metadata)},
            "ingress": network_policy::ingress(&deployment["spec"]["template"], &served, surroundings.is_ambient),
            "egress": [egress(allocator, &allocator_config::scrape_jobs(parent, allocator, collector)?, surroundings)],
            "policyTypes": ["Ingress", "Egress"],
        });
        objects.push(parent.object(
            NETWORK_POLICY,
            &parent.name("{}-targetallocator-networkpolicy"),
            json!({"spec": policy}),
        ));
    }
    objects.extend([config_map, deployment]);
    // Replicas of that strategy disagree, so there is only one, which a budget would pin to its node.
    if spec.allocation.allocation_strategy != "least-weighted" {
        objects.push(workload::disruption_budget(parent));
    }
    if common.observability.metrics.enable_metrics {
        objects.push(workload::service_monitor(
            parent,
            &name,
            parent.annotations(),
            &parent.selector(),
            &["targetallocation"],
        ));
    }
    Ok(objects)
}

/// The API server's ports, or everything if some job may discover its targets elsewhere.
fn egress(allocator: &Allocator, jobs: &[Value], surroundings: &Surroundings) -> Value {
    let is_outside = |(key, entries): (&String, &Value)| match key.as_str() {
        "kubernetes_sd_configs" => {
            entries.items().iter().any(|entry| !entry["api_server"].is_blank() || !entry["kubeconfig_file"].is_blank())
        }
        key => key.ends_with("_sd_configs") && key != "file_sd_configs",
    };
    let resources = &allocator.spec.allocation.prometheus_cr;
    if jobs.iter().any(|job| job.fields().any(is_outside))
        || resources.enabled && !resources.scrape_config_selector.is_null()
    {
        return json!({});
    }
    // No addresses: some network plugins judge a packet before the Service's address is translated, and Cilium does
    // not match a node by its address.
    let mut ports = vec![443, 6443];
    ports.extend(surroundings.api_server_port.filter(|port| !ports.contains(port)));
    json!({"ports": ports.iter().map(|port| json!({"port": port, "protocol": "TCP"})).collect::<Value>()})
}

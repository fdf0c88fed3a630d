//! An OpAMPBridge's objects.

use binnacle_api::json::{compact, into_map};
use binnacle_api::resources::{BridgeSpec, BridgeTls, Strings};
use binnacle_yaml::{Style, sort_naturally};
use serde_json::{Value, json};

use super::companion::BRIDGE;
use super::kinds::SERVICE;
use super::parent::Parent;
use super::pod_template::{PodField, PodParts};
use super::shared;
use crate::collector::container::container_port;
use crate::collector::correction::Correction;
use crate::collector::ports::Port;

const OPAMP_PORT: i32 = 8080;
const HEALTH_PORT: i32 = 8081;

/// The objects of a bridge, in the order in which to apply them.
pub fn objects(parent: &Parent<'_>, spec: &BridgeSpec) -> Vec<Value> {
    let config = config(spec);
    let mut objects = Vec::from_iter(shared::service_account(parent));
    objects.push(service(parent));
    objects.push(BRIDGE.config_map(parent, &config));
    objects.push(BRIDGE.deployment(parent, &config, pod(parent)));
    objects
}

fn service(parent: &Parent<'_>) -> Value {
    let name = parent.main_name();
    let mut ports: Vec<Port> = parent.common.ports.iter().map(Port::from).collect();
    ports.push(Port { target: OPAMP_PORT.into(), ..Port::tcp("opamp-bridge", 80) });
    let body = json!({"spec": shared::service_spec(parent, &ports)});
    parent.object_with(SERVICE, &name, parent.labels(&name), Strings::new(), body)
}

fn pod(parent: &Parent<'_>) -> PodParts {
    let common = parent.common;
    let probe = json!({"httpGet": {"path": "/healthz", "port": "healthz"}});
    let ports = [Port::tcp("opamp", OPAMP_PORT), Port::tcp("healthz", HEALTH_PORT)];
    let fields =
        json!({"ports": ports.each_ref().map(container_port), "livenessProbe": probe, "readinessProbe": probe});
    // The OpenTelemetry Operator leaves the volumes out, so a bridge that mounts one has never run under it.
    let has_volumes = !common.volume_mounts.is_empty() || parent.corrections.contains(Correction::IgnoredFields);
    PodParts {
        containers: vec![BRIDGE.container(parent, fields, Vec::new())],
        volumes: if has_volumes { common.volumes.iter().map(|volume| volume.0.clone()).collect() } else { Vec::new() },
        ignored: &[PodField::ShareProcessNamespace],
    }
}

/// The text of the bridge's config file.
fn config(spec: &BridgeSpec) -> String {
    let attributes = spec.description.as_ref().map(|description| &description.non_identifying_attributes);
    let mut file = into_map(json!({
        "endpoint": spec.endpoint,
        "capabilities": spec.capabilities,
        "componentsAllowed": spec.components_allowed,
        "description": attributes.map(|attributes| json!({"non_identifying_attributes": attributes})),
        "headers": (!spec.headers.is_empty()).then_some(&spec.headers),
        "proxy": spec.proxy.as_ref().map(|proxy| json!({"headers": proxy.headers})),
        "tls": spec.tls.as_ref().map(tls_section),
    }));
    file.retain(|_, section| !section.is_null());
    let mut file = Value::from(file);
    sort_naturally(&mut file);
    // Go writes a struct's fields in their own order, so `url` goes in after the sorting.
    if let Some(proxy) = &spec.proxy {
        file["proxy"] = compact(json!({"url": proxy.url, "headers": file["proxy"]["headers"]}));
    }
    binnacle_yaml::write(&file, Style::GO)
}

fn tls_section(tls: &BridgeTls) -> Value {
    compact(json!({
        "insecure": tls.insecure.then_some(true),
        "insecure_skip_verify": tls.insecure_skip_verify.then_some(true),
    }))
}

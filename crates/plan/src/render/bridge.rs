//! An OpAMPBridge's objects.

use binnacle_api::json::{compact, into_map};
use binnacle_api::resources::{BridgeSpec, Strings};
use binnacle_yaml::{Style, sort_naturally};
use serde_json::{Value, json};

use super::kinds::SERVICE;
use super::parent::Parent;
use super::workload::{self, Helper};
use crate::collector::container::container_port;
use crate::collector::correction::Correction;
use crate::collector::ports::Port;

const PROGRAM: Helper = Helper {
    container: "opamp-bridge-container",
    volume: "opamp-bridge-internal",
    file: "remoteconfiguration.yaml",
    hash_annotation: "opentelemetry-opampbridge-config/hash",
};

pub fn objects(parent: &Parent<'_>, spec: &BridgeSpec) -> Vec<Value> {
    let common = &spec.common;
    let name = parent.main_name();
    let mut objects = Vec::from_iter(workload::service_account(parent));
    let own = Port { target: 8080.into(), ..Port::tcp("opamp-bridge", 80) };
    let served: Vec<Port> = common.ports.iter().map(Port::from).chain([own]).collect();
    let service = json!({"spec": workload::service_spec(parent, &served)});
    objects.push(parent.object_with(SERVICE, &name, parent.labels(&name), Strings::new(), service));

    let probe = json!({"httpGet": {"path": "/healthz", "port": "healthz"}});
    let ports = [Port::tcp("opamp", 8080), Port::tcp("healthz", 8081)];
    let fields =
        json!({"ports": ports.each_ref().map(container_port), "livenessProbe": probe, "readinessProbe": probe});
    // The OpenTelemetry Operator leaves the volumes out, so a bridge that mounts one has never run under it.
    let with_volumes = !common.volume_mounts.is_empty() || parent.deferred.applies(Correction::IgnoredFields);
    let volumes = common.volumes.iter().filter(|_| with_volumes).map(|volume| volume.0.clone()).collect();
    let containers = vec![PROGRAM.container(parent, fields, Vec::new())];
    objects.extend(PROGRAM.objects(parent, &config(spec), containers, volumes, &["shareProcessNamespace"]));
    objects
}

fn config(spec: &BridgeSpec) -> String {
    let tls = spec.tls.as_ref().map(|tls| {
        compact(json!({"insecure": tls.insecure.then_some(true), "insecure_skip_verify": tls.insecure_skip_verify.then_some(true)}))
    });
    let mut file = into_map(json!({
        "endpoint": spec.endpoint,
        "capabilities": spec.capabilities,
        "componentsAllowed": spec.components_allowed,
        "description": spec.description.as_ref().map(|each| json!({"non_identifying_attributes": each.non_identifying_attributes})),
        "headers": Some(&spec.headers).filter(|headers| !headers.is_empty()),
        "proxy": spec.proxy.as_ref().map(|proxy| json!({"headers": proxy.headers})),
        "tls": tls,
    }));
    file.retain(|_, section| !section.is_null());
    let mut file = Value::from(file);
    sort_naturally(&mut file);
    // Go writes a struct's fields in their own order.
    if let Some(proxy) = &spec.proxy {
        file["proxy"] = compact(json!({"url": proxy.url, "headers": file["proxy"]["headers"]}));
    }
    binnacle_yaml::write(&file, Style::GO)
}

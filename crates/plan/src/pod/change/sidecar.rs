//! Adding a collector to a pod as its sidecar, and taking one away.

use std::collections::{HashMap, HashSet};

use binnacle_api::json::Lenient;
use binnacle_api::{NoteCode, Reason};
use serde_json::Value;

use super::add::{self, Addition};
use super::attributes;
use crate::collector::ports::Port;
use crate::pod::facts::Sidecar;
use crate::pod::gather::Context;
use crate::pod::model::names::{ATTRIBUTES, SIDECAR};
use crate::pod::model::{
    Applied, Container, Defaults, Draft, LabelChange, Note, Pod, Refusal, Source, Variable, attribute_text, refuse,
};

/// Takes the sidecar's container and label out of the draft.
pub fn remove_sidecar(draft: &mut Draft<'_>) {
    draft.init_containers.retain(|container| container.name != SIDECAR);
    draft.containers.retain(|container| container.name != SIDECAR);
    draft.sidecar_label = LabelChange::Remove;
}

/// Adds a collector with its volumes and init containers. It is a native sidecar if the cluster has those.
pub fn add_sidecar<'a>(context: &Context<'a>, draft: &mut Draft<'a>, sidecar: &Sidecar) -> Result<Applied, Refusal> {
    check_ports_are_free(context.pod, &sidecar.ports)?;
    if context.pod.spec.host_network == Some(true) {
        check_ports_on_host(&sidecar.ports)?;
        let message = "the pod uses the node's network, so the collector's ports must be free on the node";
        draft.note(Note::new(NoteCode::HostNetworkPorts, message));
    }
    let mut volume_names = HashMap::new();
    for volume in &sidecar.volumes {
        volume_names.insert(volume["name"].text(), add::volume(context, draft, volume.clone())?);
    }

    let is_native = context.settings.kube_version.has_native_sidecars();
    let mut collector: Container<'a> = sidecar.container.clone();
    if !collector.has_variable(ATTRIBUTES) {
        collector.env.push(Variable::text(ATTRIBUTES, attribute_text::text(&attributes::of_sidecar(context))));
    }
    rename_taken_ports(context.pod, &mut collector);
    if is_native {
        collector.restart_policy = "Always".into();
    } else if context.pod.runs_to_completion() {
        let message = "before Kubernetes 1.29 the sidecar keeps running after the other containers end";
        draft.note(Note::new(NoteCode::JobWillNotComplete, message));
    }

    for mut container in sidecar.init_containers.iter().cloned().chain([collector]) {
        for mount in &mut container.volume_mounts {
            if let Some(name) = volume_names.get(mount["name"].text()) {
                mount["name"] = name.as_str().into();
            }
        }
        unname_own_resources(&mut container);
        let is_collector = container.name == SIDECAR;
        let place = if is_collector && !is_native { draft.last_regular() } else { draft.last_init() };
        let defaults = if is_collector { sidecar.defaults } else { Defaults::COLLECTOR };
        add::container(context, draft, Addition { container, place, defaults, copy_of: None })?;
    }
    draft.sidecar_label = LabelChange::Set(sidecar.label.clone());
    let form = if is_native { "native sidecar" } else { "regular container" };
    Ok(Applied::injected(format!("adds {SIDECAR} as a {form}")))
}

/// Renames the collector's ports whose names the pod uses, so that a Service still reaches the application by them.
fn rename_taken_ports(pod: &Pod<'_>, collector: &mut Container<'_>) {
    for port in collector.ports.as_array_mut().into_iter().flatten() {
        if pod.all_containers().flat_map(|own| own.ports.items()).any(|own| own["name"] == port["name"]) {
            port["name"] = format!("{}-{}", port["protocol"].text().to_lowercase(), port["containerPort"]).into();
        }
    }
}

/// Takes the container's own name out of its references to its resources, which means the same but for one thing.
///
/// Where a container has no limit, the kubelet gives the node's amount instead. For an init container that is referred
/// to by name it gives 0, and with `GOMEMLIMIT=0` Go collects garbage without pause.
fn unname_own_resources(container: &mut Container<'_>) {
    for variable in &mut container.env {
        if let Source::From(from) = &mut variable.source
            && let Some(reference) = from.get_mut("resourceFieldRef").and_then(Value::as_object_mut)
            && reference.get("containerName").is_some_and(|name| *name == *container.name)
        {
            reference.shift_remove("containerName");
        }
    }
}

/// Refuses if a running container declares one of the collector's ports, which the sidecar would take first.
fn check_ports_are_free(pod: &Pod<'_>, ports: &[Port]) -> Result<(), Refusal> {
    let spec = &pod.spec;
    let on_host = spec.host_network == Some(true);
    for container in spec.init_containers.iter().filter(|each| each.is_native_sidecar()).chain(&spec.containers) {
        for own in container.ports.items() {
            if let Some(Port { number, name, .. }) = ports.iter().find(|port| clashes(port, own, on_host)) {
                let message =
                    format!("container {} uses port {number}, which the collector needs for {name}", container.name);
                return refuse(Reason::PortConflict, message);
            }
        }
    }
    Ok(())
}

/// Whether a port of the collector clashes with one of the pod's `own`.
fn clashes(port: &Port, own: &Value, on_host: bool) -> bool {
    // On the node's network the API server refuses a repeated port, whether or not the collector opens it.
    let is_same_number = own["containerPort"] == port.number && (port.certain || on_host);
    let is_same_host_port = port.host_port != 0 && own["hostPort"] == port.host_port;
    port.protocol == own["protocol"].as_str().unwrap_or("TCP") && (is_same_number || is_same_host_port)
}

/// Refuses ports that a pod on the node's network cannot declare.
fn check_ports_on_host(ports: &[Port]) -> Result<(), Refusal> {
    let mut seen = HashSet::new();
    for port in ports {
        let is_new = seen.insert((port.number, &port.protocol));
        let is_mapped = port.host_port != 0 && port.host_port != port.number;
        if !is_new || is_mapped {
            let message = format!("port {} is declared twice or mapped, which hostNetwork forbids", port.number);
            return refuse(Reason::PortConflict, message);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::{TestCluster, app_pod};

    const INJECT: &str = "sidecar.opentelemetry.io/inject: 'true'";

    #[test]
    fn the_application_keeps_its_ports_and_their_names() {
        for (port, reason, name) in [
            ("containerPort: 80", Reason::Injected, Some("otlp-grpc")),
            ("containerPort: 80, name: otlp-grpc", Reason::Injected, Some("tcp-4317")),
            ("containerPort: 4317, protocol: UDP", Reason::Injected, Some("otlp-grpc")),
            ("containerPort: 4317", Reason::PortConflict, None),
        ] {
            let admitted = TestCluster::with_sidecar("").admit(app_pod(INJECT, &format!("ports: [{{{port}}}]")));
            let otlp = admitted.container(SIDECAR)["ports"].items().iter().find(|port| port["containerPort"] == 4317);
            assert_eq!((admitted.reason(), otlp.map(|port| port["name"].text())), (reason, name), "{port}");
        }
    }

    #[test]
    fn it_is_a_native_sidecar_from_kubernetes_1_29() {
        for (minor, path) in [(28, "/spec/containers/1/name"), (29, "/spec/initContainers/0/name")] {
            let mut cluster = TestCluster::with_sidecar("");
            cluster.settings.kube_version.minor = minor;
            assert_eq!(cluster.admit(app_pod(INJECT, "")).pod.pointer(path).unwrap(), SIDECAR);
        }
    }
}

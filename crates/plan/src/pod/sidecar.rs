//! The collector as a sidecar. Its config travels in a variable, so nothing is created in the pod's namespace.

use std::collections::HashMap;

use binnacle_api::json::Lenient;
use binnacle_api::resources::Collector;
use binnacle_api::{Injection, NoteCode, Reason, keys};
use serde_json::Value;

use super::attributes::{self, NODE_NAME, POD_NAME, POD_UID};
use super::container::Container;
use super::draft::Draft;
use super::guard::{self, Addition};
use super::input::Pod;
use super::report::{Decision, Note, Refusal, refuse};
use super::resources::Defaults;
use super::select::{self, Request};
use super::variable::{Source, Variable, escape};
use super::{Context, attribute_text, env, validity};
use crate::collector::config;
use crate::collector::container::{self, DigestedFields, NAME};
use crate::collector::ports::{Port, Ports};
use crate::{Settings, render};

const CONFIG: &str = "OTEL_CONFIG";

/// All that does not depend on the pod, worked out once for each version of the collector.
#[derive(Debug)]
pub struct Sidecar {
    container: Container<'static>,
    digested: DigestedFields,
    init_containers: Vec<Container<'static>>,
    volumes: Vec<Value>,
    ports: Vec<Port>,
    label: String,
    defaults: Defaults,
}

impl Sidecar {
    pub fn parts(&self) -> Value {
        let container = self.digested.within(serde_json::json!(self.container));
        serde_json::json!([container, self.init_containers, self.volumes])
    }

    pub fn new(mut collector: Collector, settings: &Settings) -> Result<Self, String> {
        config::apply_defaults(&mut collector.spec.config.0);
        let Collector { metadata, spec } = &collector;
        let init_containers = &spec.common.init_containers;
        let variables = spec
            .common
            .env
            .iter()
            .map(|each| &each.0)
            .chain(init_containers.iter().flat_map(|each| each["env"].items()));
        for variable in variables {
            validity::check_variable(variable, settings.kube_version).map_err(|refusal| refusal.message)?;
        }
        // Further configs, from `args`, can supply what this one lacks.
        if let Some((_, fault)) =
            config::faults(&spec.config).pop().filter(|_| !spec.common.args.contains_key("config"))
        {
            return Err(format!("its config {fault}, so it would not start"));
        }
        let ports = Ports::of(spec);
        let mut args = container::flags(&spec.common.args);
        args.push(format!("--config=env:{CONFIG}"));
        let mut container = Container::from_json(container::container(ports, settings, args, Vec::new()));
        let text = config::text(&spec.config);
        let expand =
            metadata.annotation(keys::KUBELET_EXPANSION).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        container.env.retain(|variable| variable.name != CONFIG);
        container.env.push(Variable::text(CONFIG, if expand { text } else { escape(&text) }));
        if !container.has_variable(attributes::VARIABLE) {
            for (name, path) in [(POD_NAME, "metadata.name"), (POD_UID, "metadata.uid"), (NODE_NAME, "spec.nodeName")] {
                if !container.has_variable(name) {
                    container.env.push(Variable::field(name, path));
                }
            }
        }
        env::order(&mut container.env, &[]);
        Ok(Self {
            container,
            digested: DigestedFields::of(spec),
            init_containers: init_containers.iter().map(|each| Container::from_json(each.0.clone())).collect(),
            volumes: container::volumes(spec),
            ports: ports.of_container(),
            defaults: Defaults::of_collector(spec),
            label: render::instance_label(&metadata.namespace, &metadata.name),
        })
    }
}

/// A collector's own pod has a container of the sidecar's name too.
fn is_collector(pod: &Pod<'_>) -> bool {
    pod.metadata.labels.get("app.kubernetes.io/component") == Some("opentelemetry-collector")
        && pod.metadata.labels.get(keys::SIDECAR_INJECTED).is_none()
        || pod.spec.containers.iter().all(|container| container.name == NAME)
}

/// `false` asks for nothing, but takes away a sidecar that came along in a copied manifest.
pub fn opt_out(request: &Request, pod: &Pod<'_>, draft: &mut Draft<'_>) -> Decision {
    let sidecar = draft.find(NAME).map(|place| draft.get(place)).filter(|_| request.injection == Injection::Sidecar);
    let was_injected = sidecar.is_some_and(|sidecar| sidecar.has_variable(CONFIG) || request.is_from_pod());
    if !was_injected || is_collector(pod) || select::exemption(pod).is_some() {
        return request.decide(Reason::OptedOut, "the annotation is \"false\"".into());
    }
    if let Err(refusal) = validity::check_removal(pod, NAME) {
        return request.refuse(&refusal);
    }
    draft.init_containers.retain(|container| container.name != NAME);
    draft.containers.retain(|container| container.name != NAME);
    draft.sidecar_label = Some(None);
    request.decide(Reason::SidecarRemoved, format!("the annotation is \"false\", so {NAME} is removed"))
}

pub fn inject<'a>(context: &Context<'a>, request: &Request, draft: &mut Draft<'a>) -> Decision {
    if draft.find(NAME).is_some() {
        return request.decide(Reason::AlreadyInjected, format!("the pod has a container {NAME} already"));
    }
    let collector = match select::collector(context, request) {
        Ok(collector) => collector,
        Err(refusal) => return request.refuse(&refusal),
    };
    let id = collector.id();
    let attempt = draft.attempt(context, |draft| match &collector.content {
        Ok(Some(sidecar)) => add(context, draft, sidecar),
        Ok(None) => refuse(Reason::CollectorNotSidecar, format!("collector {id} is not in sidecar mode")),
        Err(problem) => refuse(Reason::InvalidResource, format!("collector {id}: {problem}")),
    });
    let decision = match attempt {
        Ok((message, notes)) => Decision { notes, ..request.decide(Reason::Injected, message) },
        Err(refusal) => request.refuse(&refusal),
    };
    Decision { resource: Some(id), digest: collector.digest(Injection::Sidecar), ..decision }
}

fn add<'a>(context: &Context<'a>, draft: &mut Draft<'a>, sidecar: &Sidecar) -> Result<String, Refusal> {
    guard::check_linux(context)?;
    check_ports(context, draft, &sidecar.ports)?;
    let mut volume_names = HashMap::new();
    for volume in &sidecar.volumes {
        volume_names.insert(volume["name"].text(), guard::add_volume(context, draft, volume.clone())?);
    }
    let native = context.settings.kube_version.has_native_sidecars();
    let mut main: Container<'a> = sidecar.container.clone();
    if !main.has_variable(attributes::VARIABLE) {
        main.env.push(Variable::text(attributes::VARIABLE, attribute_text::text(&attributes::of_sidecar(context))));
    }
    // A Service that selects a port by name must still reach the application.
    for port in main.ports.as_array_mut().into_iter().flatten() {
        if context.pod.all_containers().flat_map(|own| own.ports.items()).any(|own| own["name"] == port["name"]) {
            port["name"] = format!("{}-{}", port["protocol"].text().to_lowercase(), port["containerPort"]).into();
        }
    }
    if native {
        main.restart_policy = "Always".into();
    } else if context.pod.runs_to_completion() {
        let message = "before Kubernetes 1.29 the sidecar keeps running after the other containers end";
        draft.note(Note::new(NoteCode::JobWillNotComplete, message));
    }
    for mut container in sidecar.init_containers.iter().cloned().chain([main]) {
        for mount in &mut container.volume_mounts {
            if let Some(name) = volume_names.get(mount["name"].text()) {
                mount["name"] = name.as_str().into();
            }
        }
        let place = if native || container.name != NAME { draft.last_init() } else { draft.last_regular() };
        let defaults = if container.name == NAME { sidecar.defaults } else { Defaults::COLLECTOR };
        unname_own_resources(&mut container);
        let addition = Addition { container, place, defaults, copy_of: None };
        guard::add_container(context, draft, addition)?;
    }
    draft.sidecar_label = Some(Some(sidecar.label.clone()));
    Ok(format!("adds {NAME} as a {}", if native { "native sidecar" } else { "regular container" }))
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

/// Containers share the pod's ports, and the sidecar would take them first.
fn check_ports(context: &Context<'_>, draft: &mut Draft<'_>, ports: &[Port]) -> Result<(), Refusal> {
    let spec = &context.pod.spec;
    let on_host = spec.host_network == Some(true);
    for container in spec.init_containers.iter().filter(|each| each.is_native_sidecar()).chain(&spec.containers) {
        for own in container.ports.items() {
            let protocol = own["protocol"].as_str().unwrap_or("TCP");
            let clashes = |port: &&Port| {
                let same_number = own["containerPort"] == port.number && (port.certain || on_host);
                port.protocol == protocol && (same_number || port.host_port != 0 && own["hostPort"] == port.host_port)
            };
            if let Some(Port { number, name, .. }) = ports.iter().find(clashes) {
                let message =
                    format!("container {} uses port {number}, which the collector needs for {name}", container.name);
                return refuse(Reason::PortConflict, message);
            }
        }
    }
    if on_host {
        let mut seen = std::collections::HashSet::new();
        let invalid = |port: &&Port| {
            !seen.insert((port.number, port.protocol.clone())) || ![0, port.number].contains(&port.host_port)
        };
        if let Some(port) = ports.iter().find(invalid) {
            return refuse(
                Reason::PortConflict,
                format!("port {} is declared twice or mapped, which hostNetwork forbids", port.number),
            );
        }
        let message = "the pod uses the node's network, so the collector's ports must be free on the node";
        draft.note(Note::new(NoteCode::HostNetworkPorts, message));
    }
    Ok(())
}

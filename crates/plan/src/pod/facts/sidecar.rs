//! A collector as a sidecar. Its config travels in a variable, so nothing is created in the pod's namespace.

use binnacle_api::json::Lenient;
use binnacle_api::keys;
use binnacle_api::resources::{Collector, CollectorSpec};
use serde_json::{Value, json};

use crate::collector::config;
use crate::collector::container::{self, DigestedFields};
use crate::collector::defaults::fill_endpoints;
use crate::collector::ports::{Port, Ports};
use crate::pod::model::names::{ATTRIBUTES, NODE_NAME, POD_NAME, POD_UID, SIDECAR_CONFIG};
use crate::pod::model::{Container, Defaults, Digest, Variable, escape, order_variables};
use crate::pod::validity;
use crate::{Settings, render};

/// All of a sidecar that does not depend on the pod, worked out once for each version of the collector.
#[derive(Debug)]
pub struct Sidecar {
    /// The collector's container.
    pub(crate) container: Container<'static>,
    /// The init containers that run before it.
    pub(crate) init_containers: Vec<Container<'static>>,
    /// The volumes that those containers need.
    pub(crate) volumes: Vec<Value>,
    /// The ports that the collector listens on.
    pub(crate) ports: Vec<Port>,
    /// The value of the label that names the collector on a pod.
    pub(crate) label: String,
    /// The default resources of the collector's container.
    pub(crate) defaults: Defaults,
    digested: DigestedFields,
}

impl Sidecar {
    /// Prepares a collector for injection, or says why no pod could run it.
    pub(super) fn new(mut collector: Collector, settings: &Settings) -> Result<Self, String> {
        fill_endpoints(&mut collector.spec.config.0);
        let Collector { metadata, spec } = &collector;
        check_spec(spec, settings)?;

        let text = config::text(&spec.config);
        let kubelet_expands =
            metadata.annotation(keys::KUBELET_EXPANSION).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let config_text = if kubelet_expands { text } else { escape(&text) };
        let ports = Ports::of(spec);
        Ok(Self {
            container: collector_container(spec, ports, config_text, settings),
            init_containers: spec
                .common
                .init_containers
                .iter()
                .map(|each| Container::from_json(each.0.clone()))
                .collect(),
            volumes: container::volumes(spec),
            ports: ports.of_container(),
            label: render::labels::instance_label(&metadata.namespace, &metadata.name),
            defaults: Defaults::of_collector(spec),
            digested: DigestedFields::of(spec),
        })
    }

    /// The digest of all that the sidecar adds to a pod.
    pub(super) fn digest(&self) -> Digest {
        let container = self.digested.within(json!(self.container));
        Digest::of(json!([container, self.init_containers, self.volumes]))
    }
}

/// Checks what the finished containers would not show: the variables as they are written, and the config.
fn check_spec(spec: &CollectorSpec, settings: &Settings) -> Result<(), String> {
    let own_variables = spec.common.env.iter().map(|variable| &variable.0);
    let init_variables = spec.common.init_containers.iter().flat_map(|container| container["env"].items());
    for variable in own_variables.chain(init_variables) {
        validity::check_variable(variable, settings.kube_version).map_err(|refusal| refusal.message)?;
    }
    // Further configs, from `args`, can supply what this one lacks.
    if spec.common.args.contains_key("config") {
        return Ok(());
    }
    match config::startup_errors(&spec.config).last() {
        Some(error) => Err(format!("its config {}, so it would not start", error.problem)),
        None => Ok(()),
    }
}

fn collector_container(
    spec: &CollectorSpec,
    ports: Ports<'_>,
    config_text: String,
    settings: &Settings,
) -> Container<'static> {
    let mut args = container::flags(&spec.common.args);
    args.push(format!("--config=env:{SIDECAR_CONFIG}"));
    let mut container = Container::from_json(container::container(ports, settings, args, Vec::new()));
    container.env.retain(|variable| variable.name != SIDECAR_CONFIG);
    container.env.push(Variable::text(SIDECAR_CONFIG, config_text));
    // The attributes that injection adds for each pod refer to these.
    if !container.has_variable(ATTRIBUTES) {
        for field in [POD_NAME, POD_UID, NODE_NAME] {
            if !container.has_variable(field.variable) {
                container.env.push(Variable::field(field));
            }
        }
    }
    order_variables(&mut container.env, &[]);
    container
}

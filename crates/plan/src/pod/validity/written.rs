//! The check of a resource as it is written. An error is a field that no pod could take.

use binnacle_api::Language;
use binnacle_api::json::Lenient;
use binnacle_api::schema::{Finding, Findings};
use serde_json::Value;

use super::container::{self, HostPort, PROTOCOLS};
use super::field::{self, Field};
use super::formats::{IMAGE, OBJECT_NAME};
use super::security_context::security_context;
use super::{claim, env, probes, resources, volumes};
use crate::collector::config::{self, Role};
use crate::collector::health;
use crate::collector::view::ResourceView;
use crate::pod::model::instrumentation::{is_claim_template_set, section};
use crate::pod::model::names::SIDECAR;
use crate::{KubeVersion, Settings};

/// Checks the fields of an Instrumentation that reach a pod.
pub fn check_instrumentation(object: &Value, settings: &Settings, findings: &mut Findings) {
    findings.errors.extend(in_spec(object, settings.kube_version, instrumentation));
    findings.warnings.extend(in_spec(object, settings.kube_version, |spec| {
        warn_of_unmasked_proc(spec.get("initContainerSecurityContext"));
        for keys in agent_keys() {
            warn_of_huge_pages(spec.get(keys.section).get(keys.resources));
        }
    }));
}

/// Checks the fields of a collector that reach a pod, if it is a sidecar.
pub fn check_sidecar(object: &Value, settings: &Settings, findings: &mut Findings) {
    if !ResourceView(object).is_sidecar() {
        return;
    }
    findings.errors.extend(in_spec(object, settings.kube_version, sidecar));
    findings.warnings.extend(in_spec(object, settings.kube_version, |spec| {
        let init_containers = spec.get("initContainers");
        for container in init_containers.items().chain([spec]) {
            warn_of_unmasked_proc(container.get("securityContext"));
            warn_of_huge_pages(container.get("resources"));
        }
    }));
}

fn in_spec(object: &Value, version: KubeVersion, rules: impl FnOnce(Field<'_>)) -> Vec<Finding> {
    field::findings(object, version, |object| rules(object.get("spec")))
}

/// Where an Instrumentation keeps a language's settings.
struct AgentKeys {
    language: Language,
    section: &'static str,
    resources: &'static str,
}

fn agent_keys() -> impl Iterator<Item = AgentKeys> {
    Language::ALL.into_iter().filter(|language| *language != Language::Sdk).map(|language| AgentKeys {
        language,
        section: section(language),
        resources: if language == Language::Java { "resources" } else { "resourceRequirements" },
    })
}

fn instrumentation(spec: Field<'_>) {
    spec.get("env").items().for_each(env::variable);
    container::pull_policy(spec.get("imagePullPolicy"));
    spec.get("initContainerSecurityContext").check(security_context);
    for key in ["secretName", "configMapName"] {
        spec.get("exporter").get("tls").get(key).unless_empty().has_format(&OBJECT_NAME);
    }
    for keys in agent_keys() {
        spec.get(keys.section).check(|section| agent(section, &keys));
    }
    for extension in spec.get("java").get("extensions").items() {
        extension.get("image").required().has_format(&IMAGE);
    }
}

fn agent(agent: Field<'_>, keys: &AgentKeys) {
    agent.get("image").has_format(&IMAGE);
    agent.get("env").items().for_each(env::variable);
    agent.get(keys.resources).check(resources::requirements);
    // The Go agent is a container with a context of its own, and has no volume to be copied to.
    if keys.language == Language::Go {
        agent.get("securityContext").check(security_context);
        return;
    }
    resources::quantity(agent.get("volumeLimitSize"));
    let template = agent.get("volumeClaimTemplate");
    if is_claim_template_set(template.value) {
        claim::template(template);
        if template.value["spec"]["volumeMode"] == "Block" {
            template.get("spec").get("volumeMode").fail("cannot be Block, because the agent is copied to a folder");
        }
    }
}

fn sidecar(spec: Field<'_>) {
    container::settings(spec);

    let own_volumes = spec.get("volumes");
    own_volumes.items().for_each(volumes::volume);
    own_volumes.has_unique("name");

    let config_maps = spec.get("configmaps");
    for config_map in config_maps.items() {
        config_map.get("name").required().has_format(&OBJECT_NAME);
    }
    config_maps.has_unique_by("name", |each| Some((each["name"].text(), each["mountpath"].text())));

    let ports = spec.get("ports");
    for port in ports.items() {
        port.get("protocol").unless_empty().is_one_of(PROTOCOLS);
    }
    ports.has_unique_by("hostPort", |port| HostPort::of(port, false));

    let init_containers = spec.get("initContainers");
    for init in init_containers.items() {
        container::init_container(init);
        if init.value["name"] == SIDECAR {
            init.get("name").fail("is the name of the collector's own container");
        }
    }
    init_containers.has_unique("name");

    // Without a health extension the sidecar has no probes, and their timings go nowhere.
    let mut extensions = config::enabled(&spec.value["config"], Role::Extension);
    if extensions.any(|extension| !health::servers(&extension).is_empty()) {
        probes::timings(spec);
    }
}

fn warn_of_unmasked_proc(context: Field<'_>) {
    if context.value["procMount"] == "Unmasked" && !context.is_before_release(33) {
        context.get("procMount").fail("is Unmasked, so only pods with hostUsers: false will be injected");
    }
}

fn warn_of_huge_pages(requirements: Field<'_>) {
    if resources::has_only_huge_pages(requirements.value) {
        requirements.fail("has huge pages but no cpu or memory, so pods that give it no defaults will not be injected");
    }
}

//! A whole container, apart from what it needs of its pod.

use binnacle_api::json::Lenient;
use serde_json::Value;

use super::field::Field;
use super::formats::{DNS_LABEL, IMAGE, PORT_NAME, PORT_NUMBER};
use super::security_context::security_context;
use super::{env, mounts, probes, resources};

/// The protocols that a port can have.
pub const PROTOCOLS: &[&str] = &["TCP", "UDP", "SCTP"];

/// Checks a regular container.
pub fn container(container: Field<'_>) {
    container.get("name").required().has_format(&DNS_LABEL);
    container.get("image").required();
    container.get("terminationMessagePolicy").unless_empty().is_one_of(&["File", "FallbackToLogsOnError"]);
    settings(container);
    ports(container.get("ports"));
    mounts::devices(container);
    probes::actions(container);
    probes::timings(container);
    resize_policy(container.get("resizePolicy"));
}

/// Checks the fields that a collector's spec has in common with a container.
pub fn settings(container: Field<'_>) {
    container.get("image").has_format(&IMAGE);
    pull_policy(container.get("imagePullPolicy"));
    container.get("env").items().for_each(env::variable);
    container.get("envFrom").items().for_each(env::source);
    container.get("resources").check(resources::requirements);
    container.get("securityContext").check(security_context);
    container.get("lifecycle").check(probes::lifecycle);
    mounts::mounts(container);
}

/// Checks an init container, which may have probes and hooks only if it keeps running.
pub fn init_container(init: Field<'_>) {
    container(init);
    let (policy, rules) = (init.get("restartPolicy"), init.get("restartPolicyRules").unless_empty());
    policy.is_one_of(&["Always", "OnFailure", "Never"]);

    let keeps_running = policy.text() == "Always" && !init.is_before_release(29);
    if !keeps_running {
        for key in probes::PROBES.into_iter().chain(["lifecycle"]) {
            init.get(key).forbid("needs restartPolicy: Always in an init container, and Kubernetes 1.29");
        }
    }
    if !matches!(policy.text(), "OnFailure" | "Never") {
        rules.forbid("needs the restartPolicy OnFailure or Never");
    }
    restart_rules(rules);
}

/// Checks an image's pull policy.
pub fn pull_policy(policy: Field<'_>) {
    policy.unless_empty().is_one_of(&["Always", "IfNotPresent", "Never"]);
}

fn ports(ports: Field<'_>) {
    for port in ports.items() {
        port.get("name").unless_empty().has_format(&PORT_NAME);
        port.get("containerPort").required().is_within(PORT_NUMBER);
        port.get("hostPort").is_within(0..=65535);
        port.get("protocol").unless_empty().is_one_of(PROTOCOLS);
    }
    ports.has_unique("name");
    ports.has_unique_by("hostPort", |port| HostPort::of(port, false));
}

/// A port of the node. A pod may declare each only once.
#[derive(PartialEq, Eq, Hash)]
pub struct HostPort<'a> {
    protocol: &'a str,
    address: &'a str,
    /// The port's number on the node.
    pub number: i64,
}

impl<'a> HostPort<'a> {
    /// The node's port that a container's port takes, if any. On the node's network each takes one.
    pub fn of(port: &'a Value, host_network: bool) -> Option<Self> {
        let number = match port["hostPort"].as_i64() {
            None | Some(0) if host_network => port["containerPort"].as_i64()?,
            None | Some(0) => return None,
            Some(number) => number,
        };
        let protocol = if port["protocol"].is_blank() { "TCP" } else { port["protocol"].text() };
        Some(Self { protocol, address: port["hostIP"].text(), number })
    }
}

fn resize_policy(policies: Field<'_>) {
    for policy in policies.items() {
        policy.get("resourceName").required().is_one_of(&["cpu", "memory"]);
        policy.get("restartPolicy").required().is_one_of(&["NotRequired", "RestartContainer"]);
    }
    policies.has_unique("resourceName");
}

fn restart_rules(rules: Field<'_>) {
    if rules.value.items().len() > 20 {
        rules.fail("has more than 20 rules");
    }
    for rule in rules.items() {
        rule.get("action").required().is_one_of(&["Restart"]);
        rule.get("exitCodes").required().check(|codes| {
            codes.get("operator").required().is_one_of(&["In", "NotIn"]);
            let values = codes.get("values");
            if values.value.items().len() > 255 {
                values.fail("has more than 255 codes");
            }
            values.items().for_each(|code| code.is_within(i32::MIN.into()..=i32::MAX.into()));
        });
    }
}

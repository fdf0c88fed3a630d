//! Security contexts for added containers, and the Pod Security Standards as far as they concern what we add.

use binnacle_api::Reason;
use binnacle_api::convert::put;
use binnacle_api::json::{Lenient, fill};
use serde_json::{Value, json};

use super::container::Container;
use super::report::{Refusal, refuse};
use super::{Context, proxy};

/// The conventional "nonroot" user, for when the pod names no user to borrow.
const NON_ROOT_USER: i64 = 65532;

#[rustfmt::skip]
const BASELINE_CAPABILITIES: &[&str] = &[
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP",
    "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
];
const SELINUX_TYPES: &[&str] = &["", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"];
const RESTRICTED_VOLUMES: &[&str] = &[
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    #[default]
    Privileged,
    Baseline,
    Restricted,
}

impl Level {
    /// As in Kubernetes, a label that is not understood means the strictest level.
    pub fn named(label: &str) -> Self {
        match label {
            "" | "privileged" => Self::Privileged,
            "baseline" => Self::Baseline,
            _ => Self::Restricted,
        }
    }
}

/// A setting that a container inherits from its pod.
fn effective<'v>(own: &'v Value, pod: &'v Value, key: &str) -> &'v Value {
    if own[key].is_null() { &pod[key] } else { &own[key] }
}

/// Completes the security context of a container to add, so that it is admitted and starts. `app` is the container
/// whose image it runs, if it is a copy of one.
pub fn fit(context: &Context<'_>, container: &mut Container<'_>, app: Option<&Container<'_>>) -> Result<(), Refusal> {
    let pod = &context.pod.spec.security_context;
    let level = context.namespace.level;
    // A cluster can enforce a level by default, with no label to see. So a pod that is restricted stays so.
    let is_restricted = || context.pod.all_containers().all(|own| violation(own, pod, Level::Restricted).is_none());
    let own = &mut container.security_context;
    if level == Level::Restricted || own.is_blank() && is_restricted() {
        harden(own, pod);
    }
    if effective(own, pod, "runAsNonRoot") == true {
        let image_user_is_proven = app.is_some_and(|app| {
            let app = &app.security_context;
            effective(app, pod, "runAsNonRoot") == true && effective(app, pod, "runAsUser").is_null()
        });
        match (own["runAsUser"].as_i64(), pod["runAsUser"].as_i64()) {
            (Some(0), _) if own["runAsNonRoot"] == true && level != Level::Restricted => {
                return refuse(
                    Reason::InvalidResource,
                    format!("{} has both runAsNonRoot and runAsUser: 0", container.name),
                );
            }
            (Some(0), _) => put(own, "/runAsNonRoot", false.into()),
            (None, None) if image_user_is_proven => {}
            // The kubelet would refuse an image whose user is root or has no number.
            (None, None | Some(0)) => {
                put(own, "/runAsUser", user_to_borrow(context).into());
            }
            _ => {}
        }
    }
    violation(container, pod, level)
        .map_or(Ok(()), |what| breach(context, &format!("container {} {what}", container.name)))
}

/// A user of the pod's own containers, which whatever admitted those will admit too.
///
/// A service mesh lets its proxy's traffic pass by the user ID, so a container with that ID would bypass the mesh.
fn user_to_borrow(context: &Context<'_>) -> i64 {
    let user_of = |container: &Container<'_>| container.security_context["runAsUser"].as_i64();
    let proxies = context.pod.all_containers().filter(|container| proxy::is_proxy(&container.name));
    let proxy_users: Vec<i64> = proxies.filter_map(user_of).chain(proxy::USERS).collect();
    let mut users = context.pod.all_containers().filter_map(user_of);
    users.find(|user| *user != 0 && !proxy_users.contains(user)).unwrap_or(NON_ROOT_USER)
}

fn harden(own: &mut Value, pod: &Value) {
    fill(own, "/allowPrivilegeEscalation", false);
    if !own.pointer("/capabilities/drop").is_some_and(|dropped| dropped.texts().any(|each| each == "ALL")) {
        put(own, "/capabilities/drop", json!(["ALL"]));
    }
    if pod["runAsNonRoot"] != true {
        fill(own, "/runAsNonRoot", true);
    }
    if pod["seccompProfile"].is_null() {
        fill(own, "/seccompProfile/type", "RuntimeDefault");
    }
}

fn violation(container: &Container<'_>, pod: &Value, level: Level) -> Option<&'static str> {
    if level == Level::Privileged {
        return None;
    }
    let own = &container.security_context;
    let restricted = level == Level::Restricted;
    let allowed = if restricted { &["NET_BIND_SERVICE"] } else { BASELINE_CAPABILITIES };
    let selinux = &own["seLinuxOptions"];
    let handlers = container.added.iter().flatten().flat_map(|(key, field)| match key.as_str() {
        "lifecycle" => field.fields().map(|(_, handler)| handler).collect(),
        _ => vec![field],
    });
    let mut hosts = handlers.flat_map(|handler| [&handler["httpGet"]["host"], &handler["tcpSocket"]["host"]]);
    let checks = [
        (own["privileged"] == true || own["windowsOptions"]["hostProcess"] == true, "is privileged"),
        (own["capabilities"]["add"].texts().any(|each| !allowed.contains(&each)), "adds a capability"),
        (container.ports.items().iter().any(|port| port["hostPort"].as_i64().unwrap_or(0) != 0), "has a hostPort"),
        (["seccompProfile", "appArmorProfile"].iter().any(|key| own[key]["type"] == "Unconfined"), "is unconfined"),
        (own["procMount"] == "Unmasked", "unmasks /proc"),
        (!SELINUX_TYPES.contains(&selinux["type"].text()), "sets an SELinux type"),
        (!selinux["user"].is_blank() || !selinux["role"].is_blank(), "sets an SELinux user or role"),
        (hosts.any(|host| !host.is_blank()), "names a host in a probe or hook"),
        (restricted && own["allowPrivilegeEscalation"] != false, "allows privilege escalation"),
        (restricted && (effective(own, pod, "runAsNonRoot") != true || own["runAsUser"] == 0), "may run as root"),
        (restricted && effective(own, pod, "seccompProfile").is_null(), "has no seccomp profile"),
        (restricted && !own["capabilities"]["drop"].texts().any(|each| each == "ALL"), "keeps capabilities"),
    ];
    checks.into_iter().find(|(violated, _)| *violated).map(|(_, what)| what)
}

pub fn check_volume(context: &Context<'_>, volume: &Value) -> Result<(), Refusal> {
    let forbidden = |source: &str| match context.namespace.level {
        Level::Privileged => false,
        Level::Baseline => source == "hostPath",
        Level::Restricted => source != "name" && !RESTRICTED_VOLUMES.contains(&source),
    };
    let source = volume.fields().map(|(source, _)| source).find(|source| forbidden(source));
    source.map_or(Ok(()), |source| breach(context, &format!("volume {} is a {source}", volume["name"].text())))
}

fn breach(context: &Context<'_>, what: &str) -> Result<(), Refusal> {
    let level = if context.namespace.level == Level::Baseline { "baseline" } else { "restricted" };
    refuse(
        Reason::PodSecurity,
        format!("{what}, which the {level} level of namespace {} forbids", context.namespace_name),
    )
}

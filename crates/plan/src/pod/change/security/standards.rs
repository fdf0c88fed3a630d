//! The Pod Security Standards, as far as they concern what injection adds.

use binnacle_api::json::Lenient;
use serde_json::Value;

use crate::pod::facts::SecurityLevel;
use crate::pod::model::Container;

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

/// A setting of a container's security context, which it inherits from the pod's if it has none of its `own`.
pub fn effective<'v>(own: &'v Value, pod: &'v Value, key: &str) -> &'v Value {
    if own[key].is_null() { &pod[key] } else { &own[key] }
}

/// The first thing about a container that the level forbids. `pod` is the pod's security context.
pub fn violation(container: &Container<'_>, pod: &Value, level: SecurityLevel) -> Option<&'static str> {
    if level == SecurityLevel::Privileged {
        return None;
    }
    let own = &container.security_context;
    let restricted = level == SecurityLevel::Restricted;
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

/// The kind of a volume's source, if the level forbids it.
pub fn forbidden_source(volume: &Value, level: SecurityLevel) -> Option<&str> {
    let is_forbidden = |source: &&str| match level {
        SecurityLevel::Privileged => false,
        SecurityLevel::Baseline => *source == "hostPath",
        SecurityLevel::Restricted => *source != "name" && !RESTRICTED_VOLUMES.contains(source),
    };
    volume.fields().map(|(source, _)| source.as_str()).find(is_forbidden)
}

//! Security contexts for added containers, so that they are admitted and start wherever the pod's own do.

mod standards;

use binnacle_api::Reason;
use binnacle_api::json::{Lenient, fill, into_map, put};
use serde_json::{Value, json};

use self::standards::{effective, forbidden_source, violation};
use crate::pod::facts::SecurityLevel;
use crate::pod::gather::Context;
use crate::pod::model::{Container, Refusal, proxy, refuse};

/// The conventional "nonroot" user, for when the pod names no user to borrow.
const NON_ROOT_USER: i64 = 65532;

/// Completes the security context of a container to add, or refuses one that the namespace's level forbids.
///
/// `app` is the container whose image it runs, if it is a copy of one.
pub fn fit(context: &Context<'_>, container: &mut Container<'_>, app: Option<&Container<'_>>) -> Result<(), Refusal> {
    let pod = &context.pod.spec.security_context;
    let level = context.namespace.level;
    // A cluster can enforce a level by default, with no label to see. So a pod that is restricted stays so.
    let is_pod_restricted =
        || context.pod.all_containers().all(|own| violation(own, pod, SecurityLevel::Restricted).is_none());
    if level == SecurityLevel::Restricted || (container.security_context.is_blank() && is_pod_restricted()) {
        harden(&mut container.security_context, pod);
    }
    if effective(&container.security_context, pod, "runAsNonRoot") == true {
        choose_user(context, container, app)?;
    }
    match violation(container, pod, level) {
        Some(what) => refuse_for_level(context, &format!("container {} {what}", container.name)),
        None => Ok(()),
    }
}

/// A security context with its user and its restrictions, but without what it grants.
pub fn without_privileges(context: &Value) -> Value {
    let mut fields = into_map(context.clone());
    fields.retain(|key, value| match key.as_str() {
        "privileged" | "allowPrivilegeEscalation" => *value == false,
        "procMount" => false,
        "capabilities" => !value["drop"].is_blank(),
        _ => true,
    });
    if let Some(Value::Object(capabilities)) = fields.get_mut("capabilities") {
        capabilities.shift_remove("add");
    }
    if fields.is_empty() { Value::Null } else { fields.into() }
}

/// Refuses a volume that the namespace's level forbids.
pub fn check_volume(context: &Context<'_>, volume: &Value) -> Result<(), Refusal> {
    match forbidden_source(volume, context.namespace.level) {
        Some(source) => refuse_for_level(context, &format!("volume {} is a {source}", volume["name"].text())),
        None => Ok(()),
    }
}

/// Fills in what the restricted level demands, where neither the container's `own` context nor the pod's says it.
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

/// Makes a container with `runAsNonRoot` able to start. The kubelet refuses an image whose user is root or has no
/// number.
fn choose_user(
    context: &Context<'_>,
    container: &mut Container<'_>,
    app: Option<&Container<'_>>,
) -> Result<(), Refusal> {
    let pod = &context.pod.spec.security_context;
    let own = &mut container.security_context;
    // The application starts as its image's user under the same rule, so a copy of it does too.
    let image_user_is_proven = app.is_some_and(|app| {
        let app = &app.security_context;
        effective(app, pod, "runAsNonRoot") == true && effective(app, pod, "runAsUser").is_null()
    });
    match (own["runAsUser"].as_i64(), pod["runAsUser"].as_i64()) {
        (Some(0), _) if own["runAsNonRoot"] == true && context.namespace.level != SecurityLevel::Restricted => {
            let message = format!("{} has both runAsNonRoot and runAsUser: 0", container.name);
            return refuse(Reason::InvalidResource, message);
        }
        (Some(0), _) => put(own, "/runAsNonRoot", false.into()),
        (None, None) if image_user_is_proven => {}
        (None, None | Some(0)) => put(own, "/runAsUser", user_to_borrow(context).into()),
        _ => {}
    }
    Ok(())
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

fn refuse_for_level(context: &Context<'_>, what: &str) -> Result<(), Refusal> {
    let level = if context.namespace.level == SecurityLevel::Baseline { "baseline" } else { "restricted" };
    let message = format!("{what}, which the {level} level of namespace {} forbids", context.namespace_name);
    refuse(Reason::PodSecurity, message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::{Admitted, TestCluster, app_pod, yaml};

    fn admit(level: &str, context: &str, app_context: &str) -> Admitted {
        let cluster = TestCluster::with_sidecar(&format!("securityContext: {{{context}}}"))
            .with_namespace("", &format!("pod-security.kubernetes.io/enforce: {level}"));
        cluster
            .admit(app_pod("sidecar.opentelemetry.io/inject: 'true'", &format!("securityContext: {{{app_context}}}")))
    }

    #[test]
    fn a_level_refuses_what_it_forbids() {
        for (level, context, reason) in [
            ("privileged", "privileged: true", Reason::Injected),
            ("privileged", "runAsNonRoot: true, runAsUser: 0", Reason::InvalidResource),
            ("baseline", "privileged: true", Reason::PodSecurity),
            ("baseline", "capabilities: {add: [CHOWN]}", Reason::Injected),
            ("baseline", "seccompProfile: {type: Unconfined}", Reason::PodSecurity),
            ("restricted", "capabilities: {add: [CHOWN]}", Reason::PodSecurity),
            ("restricted", "runAsUser: 0", Reason::PodSecurity),
            ("misspelt", "allowPrivilegeEscalation: true", Reason::PodSecurity),
        ] {
            assert_eq!(admit(level, context, "").reason(), reason, "{level}: {context}");
        }
    }

    #[test]
    fn a_hardened_container_borrows_a_user_that_is_not_root_or_a_proxy_s() {
        let hardened = "allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, \
        seccompProfile: {type: RuntimeDefault}";
        for (level, app_context, user) in [
            ("restricted", "runAsUser: 1000", 1000),
            ("restricted", "runAsUser: 1337", NON_ROOT_USER),
            ("privileged", hardened, NON_ROOT_USER),
        ] {
            let admitted = admit(level, "", app_context);
            let expected = yaml(&format!("{hardened}, runAsUser: {user}"));
            assert_eq!(admitted.container("otc-container")["securityContext"], expected, "{level}: {app_context}");
        }
    }
}

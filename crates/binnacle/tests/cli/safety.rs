//! QoS class, LimitRanges and Pod Security. The cluster tests have the API server judge the same rules.

mod validity;

use serde_json::json;

use crate::support::yaml;
use crate::*;

fn both() -> String {
    format!("{JAVA}, {SIDECAR}")
}

fn level(name: &str) -> String {
    object("Namespace", &format!("name: default, labels: {{pod-security.kubernetes.io/enforce: {name}}}"), "")
}

#[test]
fn added_containers_follow_the_pods_class() {
    let guaranteed = "{limits: {cpu: 200m, memory: 256Mi}, requests: {cpu: 200m, memory: 256Mi}}";
    let defaults = "{limits: {cpu: 500m, memory: 256Mi}, requests: {cpu: 50m, memory: 64Mi}}";
    for (own, agent, sidecar) in [
        ("{}", "", ""),
        ("{requests: {cpu: 0}}", "{requests: {cpu: '0'}}", "{requests: {cpu: '0'}}"),
        ("{limits: {cpu: 0.2, memory: 1Gi}}", guaranteed, &guaranteed.replace("200m", "50m")),
        ("{requests: {memory: 1Gi}}", defaults, "{requests: {memory: 64Mi}}"),
        ("{requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 2, memory: 1Gi}}", defaults, defaults),
    ] {
        let after = injected(&(instrumentation("") + &collector("")), &both(), &app(&format!("resources: {own}")));
        assert_eq!(after.container(JAVA_COPIER)["resources"], yaml(agent), "{own}");
        assert_eq!(after.container("otc-container")["resources"], yaml(sidecar), "{own}");
    }
}

#[test]
fn explicit_resources_win_with_a_warning_and_never_contradict_a_default() {
    let resources = instrumentation("java: {resources: {limits: {memory: 32Mi}}}");
    assert_eq!(injected(&resources, JAVA, &app("")).status(), ["java/app=Injected+QosChanged"]);
    let after = injected(&resources, JAVA, &app("resources: {requests: {cpu: 1}}"));
    assert_eq!(
        after.container(JAVA_COPIER)["resources"],
        yaml("{limits: {memory: 32Mi}, requests: {cpu: 50m, memory: 32Mi}}")
    );
}

#[test]
fn a_limit_range_is_met_or_named() {
    let range = object("LimitRange", "name: l", "spec: {limits: [{type: Container, max: {cpu: 300m}}]}");
    let own = "resources: {requests: {cpu: 100m}, limits: {cpu: 200m}}";
    let after = injected(&(instrumentation("") + &range), JAVA, &app(own));
    assert_eq!(
        after.container(JAVA_COPIER)["resources"],
        yaml("{limits: {cpu: 300m, memory: 256Mi}, requests: {cpu: 50m, memory: 64Mi}}")
    );
    let after = injected(&(instrumentation("java: {resources: {limits: {cpu: 1}}}") + &range), JAVA, &app(own));
    assert_eq!(after.status(), ["java/app=LimitRange"]);
}

#[test]
fn a_restricted_pod_gets_a_restricted_sidecar_even_without_the_label() {
    let context = "{runAsNonRoot: true, runAsUser: 7, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}";
    for namespace in [level("restricted"), String::new()] {
        let after = injected(&(namespace + &collector("")), SIDECAR, &app(&format!("securityContext: {context}")));
        assert_eq!(after.container("otc-container")["securityContext"], yaml(context));
    }
}

#[test]
fn what_the_level_forbids_is_refused() {
    let go = "I/inject-go: 'true', I/otel-go-auto-target-exe: /app";
    for (resources, annotations, expected) in [
        (level("baseline") + &instrumentation(""), go, "go/app=PodSecurity"),
        (
            level("baseline") + &collector("volumes: [{name: logs, hostPath: {path: /var/log}}]"),
            SIDECAR,
            "sidecar=PodSecurity",
        ),
        (level("baseline") + &collector("ports: [{name: p, port: 9, hostPort: 9}]"), SIDECAR, "sidecar=PodSecurity"),
        (
            level("restricted") + &instrumentation("initContainerSecurityContext: {runAsUser: 0}"),
            JAVA,
            "java/app=PodSecurity",
        ),
    ] {
        assert_eq!(injected(&resources, annotations, &app("")).status(), [expected]);
    }
}

#[test]
fn a_root_agent_starts_in_a_non_root_pod() {
    let spec = format!("securityContext: {{runAsNonRoot: true}}, {}", app(""));
    let after = injected(&instrumentation(""), "I/inject-go: 'true', I/otel-go-auto-target-exe: /app", &spec);
    assert_eq!(
        after.spec()["containers"][1]["securityContext"],
        json!({"privileged": true, "runAsUser": 0, "runAsNonRoot": false})
    );
}

#[test]
fn the_status_is_left_out_where_it_would_make_the_annotations_too_large() {
    let after = injected(&instrumentation(""), &format!("{JAVA}, big: {}", "x".repeat((256 << 10) - 80)), &app(""));
    assert_eq!((after.names("initContainers"), after.status()), (vec![JAVA_COPIER], vec![]));
}

#[test]
fn a_quota_with_room_for_the_pod_alone_still_admits_it() {
    let quota = object("ResourceQuota", "name: q", "spec: {hard: {limits.cpu: 1}}, status: {used: {limits.cpu: 850m}}");
    let after = injected(
        &(instrumentation("") + &collector("") + &quota),
        &both(),
        &app("resources: {requests: {cpu: 10m}, limits: {cpu: 100m}}"),
    );
    assert_eq!(after.status(), ["sidecar=ResourceQuota", "java/app=Injected"]);
    assert_eq!(
        after.container(JAVA_COPIER)["resources"],
        yaml("{limits: {cpu: 100m, memory: 256Mi}, requests: {cpu: 10m, memory: 64Mi}}")
    );
}

//! The CPU and memory of added containers, and the size of the injected pod. The cluster tests have the API server judge
//! the same rules.

use serde_json::{Value, json};

use crate::support::{Lenient, yaml};
use crate::*;

const GO: &str = "I/inject-go: 'true', I/otel-go-auto-target-exe: /app";
const LARGE: &str = "{requests: {cpu: 8, memory: 32Gi}, limits: {cpu: 12, memory: 48Gi}}";

fn with_resources(resources: &str) -> String {
    app(&format!("resources: {resources}"))
}

fn limit_range(item: &str) -> String {
    object("LimitRange", "name: l", &format!("spec: {{limits: [{{{item}}}]}}"))
}

fn quota(spec: &str) -> String {
    object("ResourceQuota", "name: q", &format!("spec: {{{spec}}}"))
}

fn collector_with_limiter(limit_mib: u32) -> String {
    let limiter = format!("processors: {{memory_limiter: {{limit_mib: {limit_mib}}}}}, service:");
    collector("").replace("service:", &limiter).replace("exporters: [", "processors: [memory_limiter], exporters: [")
}

/// The sidecar's resources beside an application that has `own`.
fn sidecar_resources(documents: &str, own: &str) -> Value {
    injected(documents, SIDECAR, &with_resources(own)).container("otc-container")["resources"].clone()
}

#[test]
fn only_the_amount_that_a_limit_range_forbids_is_moved() {
    let defaults = "type: Container, defaultRequest: {cpu: 125m, memory: 128Mi}, default: {cpu: 500m, memory: 512Mi}";
    for (bound, expected) in [
        ("min: {cpu: 100m}", "{requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: 500m}}"),
        ("min: {memory: 100Mi}", "{requests: {cpu: 50m, memory: 100Mi}, limits: {memory: 512Mi}}"),
        ("maxLimitRequestRatio: {cpu: 4}", "{requests: {cpu: 125m, memory: 64Mi}, limits: {cpu: 500m}}"),
    ] {
        let documents = collector("") + &limit_range(&format!("{defaults}, {bound}"));
        assert_eq!(sidecar_resources(&documents, LARGE), yaml(expected), "{bound}");
    }
    let documents = instrumentation("") + &limit_range("type: Container, min: {cpu: 1, memory: 1Gi}");
    assert_eq!(
        injected(&documents, JAVA, &with_resources(LARGE)).container(JAVA_COPIER)["resources"],
        yaml("{limits: {cpu: '1', memory: 1Gi}, requests: {cpu: '1', memory: 1Gi}}")
    );
}

#[test]
fn a_request_does_not_become_a_limit() {
    let requests = "{requests: {cpu: 10m, memory: 32Mi}}";
    let guaranteed = "{limits: {cpu: 1, memory: 1Gi}}";
    let sidecar = collector(&format!("resources: {requests}"));
    let after = injected(&sidecar, SIDECAR, &with_resources(guaranteed));
    assert_eq!(after.container("otc-container")["resources"], yaml(requests));
    assert_eq!(after.status(), ["sidecar=Injected+QosChanged"]);

    let demanded = sidecar_resources(&(sidecar + &quota("hard: {limits.memory: 1Ti}")), guaranteed);
    assert_eq!(demanded["limits"], json!({"memory": "256Mi"}));
    let agent = instrumentation(&format!("java: {{resources: {requests}}}"));
    let after = injected(&agent, JAVA, &with_resources(guaranteed));
    assert_eq!(after.container(JAVA_COPIER)["resources"]["limits"]["memory"], "256Mi");
}

#[test]
fn a_made_up_memory_limit_holds_the_collectors_heap() {
    let with_default = |memory: &str| limit_range(&format!("type: Container, default: {{memory: {memory}}}"));
    for (documents, own, expected) in [
        (collector_with_limiter(800) + &with_default("1Gi"), LARGE, json!(null)),
        (collector("") + &with_default("1Gi"), LARGE, json!(null)),
        (collector_with_limiter(800) + &with_default("512Mi"), LARGE, json!("1000Mi")),
        (collector("") + &with_default("64Mi"), LARGE, json!("256Mi")),
        (collector_with_limiter(800), LARGE, json!("1000Mi")),
        (collector_with_limiter(800), "{limits: {cpu: 1, memory: 64Mi}}", json!("1000Mi")),
        (collector("env: [{name: GOMEMLIMIT, value: 400MiB}]"), LARGE, json!("500Mi")),
    ] {
        assert_eq!(sidecar_resources(&documents, own)["limits"]["memory"], expected, "{documents}");
    }
    let too_low = collector_with_limiter(800) + &limit_range("type: Container, max: {memory: 512Mi}");
    assert_eq!(injected(&too_low, SIDECAR, &app("")).status(), ["sidecar=LimitRange"]);
}

#[test]
fn agents_get_enough_memory_in_a_small_guaranteed_pod() {
    let small = with_resources("{limits: {cpu: 100m, memory: 64Mi}}");
    for (annotations, container) in [
        (GO, "opentelemetry-auto-instrumentation"),
        ("I/inject-python: 'true'", "opentelemetry-auto-instrumentation-python"),
    ] {
        let after = injected(&instrumentation(""), annotations, &small);
        let resources = &after.container(container)["resources"];
        assert_eq!(resources["limits"]["memory"], "256Mi");
        assert_eq!(resources["limits"], resources["requests"]);
    }
}

#[test]
fn what_keeps_running_reserves_a_small_part_of_a_guaranteed_pod() {
    for (own, expected) in [("500m", "50m"), ("2", "200m"), ("16", "500m")] {
        let after = injected(
            &(collector("") + &instrumentation("")),
            &format!("{SIDECAR}, {GO}"),
            &with_resources(&format!("{{limits: {{cpu: {own}, memory: 1Gi}}}}")),
        );
        let pair = json!({"cpu": expected, "memory": "256Mi"});
        for container in ["otc-container", "opentelemetry-auto-instrumentation"] {
            assert_eq!(after.container(container)["resources"], json!({"limits": pair, "requests": pair}));
        }
    }
}

#[test]
fn a_pod_level_request_that_follows_the_containers_grows_with_them() {
    let sidecar = collector("resources: {requests: {cpu: 50m}}");
    let pod = |pod_level: &str, own: &str| {
        injected(&sidecar, SIDECAR, &format!("resources: {{{pod_level}}}, {}", with_resources(own)))
    };
    let own = "{requests: {cpu: 500m}}";
    for (pod_level, own, expected) in [
        ("limits: {cpu: 4}", own, "550m"),
        ("limits: {cpu: 4}, requests: {cpu: 500m}", own, "550m"),
        ("limits: {cpu: 4}, requests: {cpu: '2'}", own, "2"),
        ("limits: {cpu: 4}", "{}", "4"),
    ] {
        let after = pod(pod_level, own);
        assert_eq!(after.status(), ["sidecar=Injected"], "{pod_level}");
        assert_eq!(after.spec()["resources"]["requests"]["cpu"], expected, "{pod_level}");
    }
    for pod_level in ["limits: {cpu: 520m}", "limits: {cpu: 4}, requests: {cpu: 520m}"] {
        assert_eq!(pod(pod_level, own).status(), ["sidecar=LimitRange"], "{pod_level}");
    }
}

#[test]
fn a_quota_counts_the_overhead_and_only_the_pods_in_its_scope() {
    let runtime_class = "---\n{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandboxed}, handler: h,
        overhead: {podFixed: {cpu: 200m}}}\n";
    let high = "scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}";
    for (spec, pod, expected) in [
        ("hard: {requests.cpu: 320m}", "", "Injected"),
        ("hard: {requests.cpu: 320m}", "overhead: {cpu: 200m},", "ResourceQuota"),
        ("hard: {requests.cpu: 320m}", "runtimeClassName: sandboxed,", "ResourceQuota"),
        ("hard: {cpu: 120m}, scopes: [NotTerminating]", "", "ResourceQuota"),
        ("hard: {cpu: 120m}, scopes: [NotTerminating]", "activeDeadlineSeconds: 5,", "Injected"),
        (&format!("hard: {{cpu: 120m}}, {high}"), "", "Injected"),
        (&format!("hard: {{cpu: 120m}}, {high}"), "priorityClassName: high,", "ResourceQuota"),
        ("hard: {cpu: 120m}", "resources: {requests: {cpu: 120m}},", "Injected"),
    ] {
        let documents = collector("") + &quota(spec) + runtime_class;
        let after = injected(&documents, SIDECAR, &format!("{pod} {}", with_resources("{requests: {cpu: 100m}}")));
        assert_eq!(after.status(), [format!("sidecar={expected}")], "{spec} {pod}");
    }
    let device = collector("resources: {limits: {example.com/nic: 1}}") + &quota("hard: {requests.example.com/nic: 0}");
    assert_eq!(injected(&device, SIDECAR, &app("")).status(), ["sidecar=ResourceQuota"]);
    let sized = collector("resources: {requests: {cpu: 1}}") + &quota("hard: {cpu: 9}, scopes: [NotBestEffort]");
    assert_eq!(injected(&sized, SIDECAR, &app("")).status(), ["sidecar=ResourceQuota"]);
}

#[test]
fn a_sidecar_reads_its_own_limits_without_naming_itself() {
    let own = "{name: CPUS, valueFrom: {resourceFieldRef: {containerName: otc-container, resource: limits.cpu}}}";
    let after = injected(&collector(&format!("env: [{own}]")), SIDECAR, &app(""));
    let variables = after.container("otc-container")["env"].items().iter();
    let references: Vec<_> = variables.filter_map(|each| each["valueFrom"].get("resourceFieldRef")).collect();
    let [cpu, memory] = ["limits.cpu", "limits.memory"].map(|resource| json!({"resource": resource}));
    assert_eq!(references, [&cpu, &memory, &cpu]);
}

#[test]
fn injections_add_a_bounded_amount_to_a_pod() {
    let names: Vec<String> = (0..16).map(|number| format!("c{number}")).collect();
    let containers: Vec<String> = names.iter().map(|name| format!("{{name: {name}, image: a}}")).collect();
    let spec = format!("containers: [{}]", containers.join(", "));
    let annotations = format!("{JAVA}, I/container-names: '{}'", names.join(","));
    let large = "x".repeat(100_000);
    let resources = instrumentation(&format!("env: [{{name: LARGE, value: {large}}}]"));
    let after = injected(&resources, &annotations, &spec);
    assert_eq!(after.status(), ["java=PodTooLarge"]);
    assert_eq!(after.spec(), &yaml(&format!("{{{spec}}}")));

    let after = injected(&instrumentation(""), &format!("{annotations}, resource.opentelemetry.io/a: {large}"), &spec);
    assert_eq!(after.status()[4..6], ["java/c4=Injected", "java/c5=PodTooLarge"]);
    let nearly_full = app(&format!("args: [{}]", [large.as_str(); 14].join(", ")));
    assert_eq!(injected(&resources, JAVA, &nearly_full).status(), ["java=PodTooLarge"]);
}

#[test]
fn a_limit_range_in_the_input_supplies_an_autoscalers_request() {
    let scaled = collector("autoscaler: {maxReplicas: 3}").replace("mode: sidecar", "mode: deployment");
    assert_eq!(support::run("render -f -", &scaled).code, 2);
    let with_default = scaled + &limit_range("type: Container, defaultRequest: {cpu: 100m}");
    assert!(support::output("render -f -", &with_default).contains("HorizontalPodAutoscaler"));
}

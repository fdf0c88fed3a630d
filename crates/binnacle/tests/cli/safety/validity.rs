//! Kubernetes' own rules for what is added to a pod. The cluster tests have the API server judge them.

use crate::support::scenarios::slips::{IN_INSTRUMENTATIONS, IN_SIDECARS, SIDECAR_CONFIG};
use crate::support::{Pod, run, yaml};
use crate::*;

fn assert_refused(resource: &str, field: &str) {
    let ran = run("inject -f -", resource);
    assert!(ran.code != 0 && ran.errors.contains(&format!("default/main: spec.{field}: ")), "{resource}\n{ran:?}");
}

#[test]
fn a_resource_with_a_slip_is_refused_and_the_field_named() {
    for slip in IN_INSTRUMENTATIONS {
        assert_refused(&instrumentation(slip.spec), slip.field);
    }
    for slip in IN_SIDECARS {
        let spec = format!("spec: {{mode: sidecar, {SIDECAR_CONFIG}, {}}}", slip.spec);
        assert_refused(&object("OpenTelemetryCollector", "name: main", &spec), slip.field);
    }
    for section in ["nodejs", "python", "dotnet", "go", "apacheHttpd", "nginx"] {
        let spec = format!("{section}: {{resourceRequirements: {{limits: {{mem: 1}}}}}}");
        assert_refused(&instrumentation(&spec), &format!("{section}.resourceRequirements.limits.mem"));
    }
    assert_refused(&instrumentation("go: {securityContext: {runAsGroup: -1}}"), "go.securityContext.runAsGroup");
}

#[test]
fn a_sidecars_probes_are_checked_with_either_health_extension() {
    for extension in ["health_check", "healthcheckv2"] {
        let config = format!(
            "{{extensions: {{{extension}: {{}}}}, receivers: {{otlp: {{protocols: {{grpc: {{}}}}}}}}, exporters: {{debug: {{}}}},
            service: {{extensions: [{extension}], pipelines: {{logs: {{receivers: [otlp], exporters: [debug]}}}}}}}}"
        );
        let spec = format!("spec: {{mode: sidecar, livenessProbe: {{successThreshold: 2}}, config: {config}}}");
        assert_refused(&object("OpenTelemetryCollector", "name: main", &spec), "livenessProbe.successThreshold");
    }
}

#[test]
fn an_instrumentation_in_the_operators_config_is_checked_too() {
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, "instrumentations:\n  spec:\n    java: {resources: {limits: {mem: 1Gi}}}\n").unwrap();
    let ran = run(&format!("inject -f - --config-file {}", config.path().display()), manifests("", JAVA, &app("")));
    assert!(ran.code != 0 && ran.errors.contains(":3: instrumentations.spec.java.resources.limits.mem: "), "{ran:?}");
}

#[test]
fn what_go_clients_write_for_unset_fields_is_no_slip() {
    let spec =
        "java: {resources: {}, volumeLimitSize: 1Gi, volumeClaimTemplate: {metadata: {}, spec: {resources: {}}}},
        env: [{name: A, value: '', valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: '0'}}}]";
    assert_eq!(injected(&instrumentation(spec), JAVA, &app("")).status(), ["java/app=Injected"]);
}

#[test]
fn the_rules_are_those_of_the_clusters_release() {
    let from_file = "env: [{name: A, valueFrom: {fileKeyRef: {volumeName: data, path: a.env, key: A}}}]";
    let status = |volumes: &str| {
        let input = manifests(&instrumentation(from_file), JAVA, &format!("volumes: [{volumes}], {}", app("")));
        Pod::injected(&input, "--kube-version 1.35").status()
    };
    assert_eq!(status("{name: data, emptyDir: {}}"), ["java/app=Injected"]);
    assert_eq!(status("{name: data, secret: {secretName: a}}"), ["java/app=VolumeMissing"]);
    assert_eq!(status(""), ["java/app=VolumeMissing"]);

    let relaxed_name = instrumentation("env: [{name: 1st, value: a}]");
    assert_eq!(run("inject -f - --kube-version 1.32", &relaxed_name).code, 0);
    assert!(run("inject -f - --kube-version 1.31", &relaxed_name).errors.contains("spec.env[0].name: "));
}

#[test]
fn a_source_that_the_pod_itself_uses_is_not_judged() {
    let own = "env: [{name: JAVA_TOOL_OPTIONS, valueFrom: {fileKeyRef: {volumeName: data, path: a.env, key: A}}}]";
    let spec = format!("volumes: [{{name: data, emptyDir: {{}}}}], {}", app(own));
    assert_eq!(injected(&instrumentation(""), JAVA, &spec).status(), ["java/app=Injected"]);
}

/// The pod's spec must stay as it is.
fn assert_costs_only_the_injection(resources: &str, annotations: &str, spec: &str, reason: &str) {
    let after = injected(resources, annotations, spec);
    assert!(after.status()[0].ends_with(&format!("={reason}")), "{resources}{spec}: {:?}", after.status());
    assert_eq!(after.spec(), &yaml(&format!("{{{spec}}}")));
}

#[test]
fn a_reference_that_the_kubelet_cannot_follow_costs_only_the_injection() {
    let config_map = object("ConfigMap", "name: keys", "binaryData: {token: YWJj}");
    for (from, reason) in [
        ("configMapKeyRef: {name: keys, key: token}", "ConfigMapMissing"),
        ("resourceFieldRef: {containerName: other, resource: limits.memory}", "PodConflict"),
    ] {
        let resources = config_map.clone() + &instrumentation(&format!("env: [{{name: A, valueFrom: {{{from}}}}}]"));
        assert_costs_only_the_injection(&resources, "I/inject-sdk: 'true'", &app(""), reason);
    }
    let as_file = collector("volumes: [{name: v, configMap: {name: keys, items: [{key: token, path: token}]}}]");
    assert_eq!(injected(&(config_map + &as_file), SIDECAR, &app("")).status(), ["sidecar=Injected"]);
}

#[test]
fn a_pod_that_rules_out_an_agent_costs_only_the_injection() {
    let plain = instrumentation("");
    let host_process = app("securityContext: {windowsOptions: {hostProcess: true}}");
    assert_costs_only_the_injection(&plain, JAVA, &format!("hostNetwork: true, {host_process}"), "WindowsPod");

    let device = app("volumeDevices: [{name: disk, devicePath: /otel-auto-instrumentation-java-app}]");
    let spec = format!("volumes: [{{name: disk, persistentVolumeClaim: {{claimName: a}}}}], {device}");
    assert_costs_only_the_injection(&plain, JAVA, &spec, "MountConflict");

    let claimed =
        "java: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}";
    let spec = format!("volumes: [{{name: v, persistentVolumeClaim: {{claimName: pod-{JAVA_COPIER}}}}}], {}", app(""));
    assert_costs_only_the_injection(&instrumentation(claimed), JAVA, &spec, "PodConflict");

    let annotations = format!("{JAVA}, container.seccomp.security.alpha.kubernetes.io/{JAVA_COPIER}: unconfined");
    let confined = app("securityContext: {seccompProfile: {type: RuntimeDefault}}");
    assert_costs_only_the_injection(&plain, &annotations, &confined, "PodConflict");
}

#[test]
fn a_setting_that_needs_something_of_the_pod_is_injected_only_where_the_pod_has_it() {
    let resizes =
        "initContainers: [{name: a, image: a, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]";
    for (setting, unfit, fit) in [
        ("securityContext: {procMount: Unmasked}", "hostUsers: true", "hostUsers: false"),
        ("securityContext: {windowsOptions: {}}", "os: {name: linux}", "hostUsers: true"),
        ("lifecycle: {preStop: {sleep: {seconds: 45}}}", "hostUsers: true", "terminationGracePeriodSeconds: 45"),
        ("resources: {claims: [{name: a}]}", "resourceClaims: []", "resourceClaims: [{name: a, resourceClaimName: a}]"),
        (resizes, "restartPolicy: Never", "restartPolicy: OnFailure"),
    ] {
        assert_costs_only_the_injection(&collector(setting), SIDECAR, &format!("{unfit}, {}", app("")), "PodConflict");
        let after = injected(&collector(setting), SIDECAR, &format!("{fit}, {}", app("")));
        assert!(after.status()[0].starts_with("sidecar=Injected"), "{setting}: {:?}", after.status());
    }
}

#[test]
fn a_sidecar_that_the_pod_names_is_not_removed() {
    let opt_out = "sidecar.opentelemetry.io/inject: 'false'";
    let sidecar = "initContainers: [{name: otc-container, image: a, restartPolicy: Always}]";
    let annotations = format!("{opt_out}, container.apparmor.security.beta.kubernetes.io/otc-container: unconfined");
    assert_costs_only_the_injection("", &annotations, &format!("{sidecar}, {}", app("")), "PodConflict");

    let reads =
        app("env: [{name: A, valueFrom: {resourceFieldRef: {containerName: otc-container, resource: limits.cpu}}}]");
    assert_costs_only_the_injection("", opt_out, &format!("{sidecar}, {reads}"), "PodConflict");
}

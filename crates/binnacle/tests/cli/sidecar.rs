use serde_json::json;

use crate::support::{Lenient, Pod, yaml};
use crate::*;

fn with_exporter(annotations: &str, settings: &str) -> String {
    let config = CONFIG.replace("debug: {}", &format!("debug: {settings}"));
    object(
        "OpenTelemetryCollector",
        &format!("name: main, annotations: {{{annotations}}}"),
        &format!("spec: {{mode: sidecar, {config}}}"),
    )
}

#[test]
fn the_collector_reads_what_its_author_wrote() {
    let settings = r#"{a: "$(POD_NAME) $$ $$$ $${x} ${env:Y} $é $", b: "on", c: "0644", d: "1:30", e: "two\nlines\n", f: 1.5, "no": null}"#;
    let after = injected(&with_exporter("", settings), SIDECAR, &app(""));
    assert_eq!(after.sidecar_config()["exporters"]["debug"], yaml(settings));
    let after =
        injected(&with_exporter("binnacle.dev/kubelet-expansion: 'true'", "{a: '$(POD_NAME) $$'}"), SIDECAR, &app(""));
    assert_eq!(after.sidecar_config()["exporters"]["debug"]["a"], "<metadata.name> $");
}

#[test]
fn v1alpha1_text_is_read_as_the_collector_reads_it() {
    let text = "exporters: {debug: {mode: on}}\nprocessors:\nreceivers: {zipkin: }\nservice: {pipelines: {traces: {receivers: [zipkin], exporters: [debug]}}}";
    let old = json!({"apiVersion": "opentelemetry.io/v1alpha1", "kind": "OpenTelemetryCollector", "metadata": {"name": "old"}, "spec": {"mode": "sidecar", "config": text}});
    let config = injected(&format!("---\n{old}"), SIDECAR, &app("")).sidecar_config();
    assert_eq!(
        (&config["exporters"]["debug"]["mode"], &config["receivers"]["zipkin"]["endpoint"]),
        (&json!("on"), &json!("0.0.0.0:9411"))
    );
}

#[test]
fn the_size_limit_is_the_kernels_and_counts_after_expansion() {
    let size = |pod: &Pod| "OTEL_CONFIG=".len() + pod.env("otc-container")["OTEL_CONFIG"].len() + 1;
    let with =
        |filler: usize| injected(&with_exporter("", &format!("{{a: $$$$x{}}}", "x".repeat(filler))), SIDECAR, &app(""));
    let room = (128 << 10) - size(&with(0));
    assert_eq!(size(&with(room)), 128 << 10);
    assert_eq!(with(room + 1).status(), ["sidecar=VariableTooLarge"]);
}

#[test]
fn what_the_sidecar_needs_must_be_in_the_pods_namespace() {
    let elsewhere =
        object("ConfigMap", "name: far, namespace: other", "") + &object("ConfigMap", "name: near", "data: {k: v}");
    for (spec, expected) in [
        ("configmaps: [{name: far, mountpath: /x}]", "ConfigMapMissing"),
        ("envFrom: [{configMapRef: {name: far}}]", "ConfigMapMissing"),
        ("env: [{name: A, valueFrom: {configMapKeyRef: {name: near, key: absent}}}]", "ConfigMapMissing"),
        ("volumes: [{name: v, projected: {sources: [{configMap: {name: far}}]}}]", "ConfigMapMissing"),
        ("volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]", "ClaimMissing"),
        ("volumeMounts: [{name: logs, mountPath: /logs}]", "VolumeMissing"),
        ("initContainers: [{name: app, image: i}]", "NameConflict"),
        (
            "envFrom: [{configMapRef: {name: far, optional: true}}], configmaps: [{name: near, mountpath: /x}]",
            "Injected",
        ),
        ("envFrom: [{secretRef: {name: s}}]", "Injected+SecretNotChecked"),
    ] {
        assert_eq!(
            injected(&(collector(spec) + &elsewhere), SIDECAR, &app("")).status(),
            [format!("sidecar={expected}")],
            "{spec}"
        );
    }
}

#[test]
fn a_volume_is_shared_if_it_is_the_same_and_renamed_if_not() {
    let volumes = "volumes: [{name: same, emptyDir: {}}, {name: clash, secret: {secretName: s}}],
        volumeMounts: [{name: same, mountPath: /a}, {name: clash, mountPath: /b}]";
    let after = injected(
        &collector(volumes),
        SIDECAR,
        &format!("volumes: [{{name: same, emptyDir: {{}}}}, {{name: clash, emptyDir: {{}}}}], {}", app("")),
    );
    assert_eq!(after.names("volumes"), ["same", "clash", "clash-2"]);
    assert_eq!(after.container("otc-container")["volumeMounts"][1]["name"], "clash-2");
}

#[test]
fn only_ports_that_the_collector_opens_are_declared_or_clash() {
    let config = "config: {receivers: {zipkin: {endpoint: '[::1]:9412'}, statsd: {endpoint: '${env:IP}:${env:PORT}'},
        apache: {endpoint: 'http://localhost:8080/status'}}, exporters: {debug: {}},
        service: {pipelines: {metrics: {receivers: [zipkin, statsd, apache], exporters: [debug]}}}}";
    let resources = object(
        "OpenTelemetryCollector",
        "name: main",
        &format!("spec: {{mode: sidecar, env: [{{name: PORT, value: '9125'}}], {config}}}"),
    );
    let after = injected(&resources, SIDECAR, &app("ports: [{containerPort: 8080}, {containerPort: 9125}]"));
    let numbers: Vec<_> =
        after.container("otc-container")["ports"].items().iter().map(|port| &port["containerPort"]).collect();
    assert_eq!(numbers, [8888, 9125, 9412]);
    assert_eq!(
        injected(&resources, SIDECAR, &app("ports: [{containerPort: 9412}]")).status(),
        ["sidecar=PortConflict"]
    );
}

#[test]
fn an_old_server_gets_a_regular_container() {
    let input = manifests(&collector(""), SIDECAR, &format!("restartPolicy: Never, {}", app("")));
    let after = Pod::injected(&input, "--kube-version v1.28.9-eks-1");
    assert_eq!(
        (after.names("containers"), after.status()),
        (vec!["app", "otc-container"], vec!["sidecar=Injected+JobWillNotComplete".into()])
    );
}

#[test]
fn false_removes_a_sidecar_but_never_a_collectors_own_container() {
    let off = "sidecar.opentelemetry.io/inject: 'false'";
    let after = injected("", off, "containers: [{name: otc-container, image: c}, {name: app, image: a}]");
    assert_eq!(after.names("containers"), ["app"]);
    assert_eq!(
        injected("", off, "containers: [{name: otc-container, image: c}]").names("containers"),
        ["otc-container"]
    );
}

#[test]
fn true_counts_only_sidecar_collectors() {
    let gateway = object("OpenTelemetryCollector", "name: gateway", &format!("spec: {{{CONFIG}}}"));
    assert_eq!(injected(&(collector("") + &gateway), SIDECAR, &app("")).status(), ["sidecar=Injected"]);
    assert_eq!(
        injected(&gateway, "sidecar.opentelemetry.io/inject: gateway", &app("")).status(),
        ["sidecar=CollectorNotSidecar"]
    );
}

#[test]
fn a_sidecar_that_could_not_start_or_be_admitted_is_refused() {
    let health = |settings: &str| {
        CONFIG.replace(
            "service: {",
            &format!("extensions: {{health_check: {settings}}}, service: {{extensions: [health_check], "),
        )
    };
    let sidecar = |spec: &str| {
        injected(
            &object("OpenTelemetryCollector", "name: main", &format!("spec: {{mode: sidecar, {spec}}}")),
            SIDECAR,
            &app(""),
        )
    };
    let misspelt = CONFIG.replace("exporters: [debug]", "exporters: [debgu]");
    assert_eq!(sidecar(&misspelt).status(), ["sidecar=InvalidResource"]);
    let probe = |settings| sidecar(&health(settings)).container("otc-container")["startupProbe"].clone();
    assert_eq!(probe("{endpoint: 'localhost:13133'}"), json!(null));
    assert_eq!(probe("{tls: {cert_file: c}}"), json!({"httpGet": {"path": "/", "port": 13133, "scheme": "HTTPS"}}));
}

#[test]
fn the_applications_port_names_stay_its_own() {
    let after = injected(&collector(""), SIDECAR, &app("ports: [{name: metrics, containerPort: 9090}]"));
    assert_eq!(
        after.container("otc-container")["ports"][0],
        json!({"name": "tcp-8888", "containerPort": 8888, "protocol": "TCP"})
    );
}

#[test]
fn the_collector_never_borrows_a_proxys_user() {
    for (others, expected) in [
        ("{name: istio-proxy, image: p, securityContext: {runAsUser: 1337}}", 65532),
        ("{name: linkerd-proxy, image: p, securityContext: {runAsUser: 77}}", 65532),
        (
            "{name: mesh, image: p, securityContext: {runAsUser: 1337}}, {name: b, image: b, securityContext: {runAsUser: 9}}",
            9,
        ),
    ] {
        let spec = format!("securityContext: {{runAsNonRoot: true}}, containers: [{{name: app, image: a}}, {others}]");
        let after = injected(&collector(""), SIDECAR, &spec);
        assert_eq!(after.container("otc-container")["securityContext"]["runAsUser"], expected, "{others}");
    }
}

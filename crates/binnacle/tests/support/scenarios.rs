//! Seeded namespaces, each with resources and one pod, that mix everything injection has a rule for.

pub mod handwriting;
pub mod slips;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{Lenient, yaml};

/// One of the YAML texts. Repeat one to make it likelier.
fn one_of(texts: &[&str]) -> impl Strategy<Value = Value> + use<> {
    select(texts.iter().map(|text| yaml(text)).collect::<Vec<_>>())
}

/// Some items of a YAML list, in any order.
fn some_of(list: &str, most: usize) -> impl Strategy<Value = Vec<Value>> + use<> {
    subsequence(yaml(list).items().to_vec(), 0..=most).prop_shuffle()
}

const RESTRICTED: &str = "{runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}";

fn container(name: &'static str) -> impl Strategy<Value = Value> {
    let env = some_of(
        r#"[{name: A, value: "1"}, {name: B, value: "$(A) $(LATER) $$(A)"}, {name: LATER, value: x},
            {name: JAVA_TOOL_OPTIONS, value: -Xmx1g}, {name: OTEL_SERVICE_NAME, value: own},
            {name: NODE_OPTIONS, valueFrom: {configMapKeyRef: {name: settings, key: flags}}},
            {name: PYTHONPATH, valueFrom: {secretKeyRef: {name: absent, key: path, optional: true}}},
            {name: OTEL_RESOURCE_ATTRIBUTES, value: "team=$(A)"}, {name: COPY, value: "$(OTEL_RESOURCE_ATTRIBUTES)"},
            {name: LD_LIBRARY_PATH, valueFrom: {fieldRef: {fieldPath: metadata.name}}},
            {name: OTEL_DOTNET_AUTO_HOME, value: /own}]"#,
        5,
    );
    let from = some_of(
        "[{configMapRef: {name: settings}}, {configMapRef: {name: settings}, prefix: OTEL_}, {secretRef: {name: absent}}]",
        2,
    );
    let ports = one_of(&["[]", "[]", "[{containerPort: 8080}]", "[]", "[]", "[{containerPort: 8888}]"]);
    let mounts =
        some_of("[{name: data, mountPath: /etc/nginx}, {name: data, mountPath: /otel-auto-instrumentation-python}]", 1);
    (env, from, ports, mounts).prop_map(move |(env, from, ports, mounts)| {
        json!({"name": name, "image": "registry.example:5000/app:1", "env": env, "envFrom": from, "ports": ports, "volumeMounts": mounts})
    })
}

fn pod() -> impl Strategy<Value = Value> {
    let languages =
        subsequence(vec!["java", "nodejs", "python", "dotnet", "go", "apache-httpd", "nginx", "sdk"], 0..=2);
    let annotations = (
        languages,
        select(vec!["true", "true", "main", "main", "main", "missing", "false"]),
        select(vec!["", "app", "app", "other, app", "setup,app", "absent"]),
        select(vec!["", "true", "true", "false", "missing"]),
    );
    let shared = (
        one_of(&["{}", "{}", RESTRICTED, RESTRICTED, "{runAsUser: 1000}"]),
        one_of(&[
            "{}",
            "{requests: {cpu: 100m}}",
            "{limits: {cpu: 200m, memory: 100Mi}}",
            "{requests: {cpu: 100m, memory: 100Mi}, limits: {cpu: 200m, memory: 200Mi}}",
        ]),
    );
    let spec = one_of(&[
        "{}",
        "{}",
        "{restartPolicy: Never}",
        "{nodeName: node}",
        "{hostPID: true}",
        "{securityContext: {runAsNonRoot: true}}",
        "{nodeSelector: {kubernetes.io/os: windows}}",
        "{resources: {limits: {cpu: 400m, memory: 400Mi}}}",
    ]);
    (annotations, shared, spec, container("setup"), container("app"), container("other"), any::<bool>()).prop_map(
        |((languages, value, names, sidecar), (security, resources), mut spec, mut setup, mut app, mut other, with_init)| {
            let mut annotations = json!({
                "instrumentation.opentelemetry.io/container-names": names,
                "instrumentation.opentelemetry.io/otel-go-auto-target-exe": "/app",
                "sidecar.opentelemetry.io/inject": sidecar,
                "resource.opentelemetry.io/tags": "a,b=c 5%",
            });
            for language in languages {
                annotations[format!("instrumentation.opentelemetry.io/inject-{language}")] = value.into();
            }
            for container in [&mut setup, &mut app, &mut other] {
                (container["securityContext"], container["resources"]) = (security.clone(), resources.clone());
            }
            spec["automountServiceAccountToken"] = false.into();
            spec["volumes"] = yaml("[{name: data, emptyDir: {}}, {name: kernel-debug, emptyDir: {}}]");
            spec["containers"] = json!([app, other]);
            if with_init {
                spec["initContainers"] = json!([setup]);
            }
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod", "annotations": annotations}, "spec": spec})
        },
    )
}

fn scenario() -> impl Strategy<Value = Vec<Value>> {
    let instrumentation = one_of(&[
        "{}",
        "{exporter: {endpoint: 'https://$(HOST):4318', tls: {secretName: my.tls, configMapName: settings, ca_file: flags}}, env: [{name: HOST, value: h}]}",
        "{resource: {addK8sUIDAttributes: true}, java: {extensions: [{image: ext, dir: /ext}], resources: {limits: {memory: 32Mi}}}}",
        "{initContainerSecurityContext: {runAsUser: 2000}, sampler: {type: always_on}, propagators: [b3]}",
        "{env: [{name: X, valueFrom: {configMapKeyRef: {name: absent, key: x}}}]}",
    ]);
    let collector = one_of(&[
        "{}",
        "{resources: {limits: {cpu: 100m, memory: 100Mi}}, configmaps: [{name: settings, mountpath: /x}]}",
        "{volumes: [{name: data, hostPath: {path: /var/log}}], volumeMounts: [{name: data, mountPath: /logs}]}",
        "{initContainers: [{name: prepare, image: busybox}], ports: [{name: extra, port: 9000}]}",
    ]);
    let level = select(vec!["privileged", "privileged", "privileged", "baseline", "restricted"]);
    let limits = one_of(&[
        "[]",
        "[]",
        "[{type: Container, max: {cpu: 300m, memory: 200Mi}, min: {memory: 100Mi}}]",
        "[{type: Container, default: {cpu: 200m}, maxLimitRequestRatio: {cpu: 2}}]",
        "[{type: Pod, max: {cpu: 450m}}]",
    ]);
    (instrumentation, collector, level, limits, pod()).prop_map(|(instrumentation, mut collector, level, limits, pod)| {
        collector["mode"] = "sidecar".into();
        collector["config"] = yaml(
            "{receivers: {otlp: {protocols: {grpc: {}}}}, exporters: {debug: {note: '$$1 $(A) ${env:B}'}},
              service: {pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}}",
        );
        let data = json!({"flags": "--own", "JAVA_TOOL_OPTIONS": "-Xss1m", "RESOURCE_ATTRIBUTES": "service.version=own"});
        vec![
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}}),
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": data}),
            json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "limits"}, "spec": {"limits": limits}}),
            json!({"apiVersion": "opentelemetry.io/v1alpha1", "kind": "Instrumentation", "metadata": {"name": "main"}, "spec": instrumentation}),
            json!({"apiVersion": "opentelemetry.io/v1beta1", "kind": "OpenTelemetryCollector", "metadata": {"name": "main"}, "spec": collector}),
            pod,
        ]
    })
}

/// The pod is each scenario's last object.
pub fn scenarios(count: usize) -> Vec<Vec<Value>> {
    let (strategy, mut runner) = (scenario(), TestRunner::deterministic());
    let one = |index| {
        let mut objects = strategy.new_tree(&mut runner).unwrap().current();
        for object in &mut objects {
            let key = if object["kind"] == "Namespace" { "name" } else { "namespace" };
            object["metadata"][key] = format!("scenario-{index}").into();
        }
        objects
    };
    (0..count).map(one).collect()
}

/// The flag that gives pods the preload library.
pub const PRELOAD: &str = "--preload-image=registry.example/binnacle:1";

/// Each scenario as `binnacle inject` prints it, with these further flags, from text as people write it.
///
/// It checks that the edited text keeps every comment.
pub fn injected(scenarios: &[Vec<Value>], flags: &str) -> Vec<Vec<Value>> {
    let input = handwriting::write(&scenarios.concat(), 1);
    let out = super::output(&format!("inject -f - {} {flags}", super::ALL_LANGUAGES), &input);
    assert!(handwriting::comments(&out) == handwriting::comments(&input), "a comment was lost");
    super::objects(&out).chunks(scenarios[0].len()).map(<[Value]>::to_vec).collect()
}

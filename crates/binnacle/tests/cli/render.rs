//! `binnacle render`, and through it the objects that the controllers apply.

mod listeners;
mod rights;

use serde_json::{Value, json};

use crate::support::{Lenient, objects, output, read, run, yaml};
use crate::{CONFIG, object};

struct Rendered(Vec<Value>);

impl Rendered {
    fn of(input: &str, flags: &str) -> Self {
        Self(objects(&output(&format!("render -f - {flags}"), input)))
    }

    fn find(&self, kind: &str, name: &str) -> Option<&Value> {
        self.0.iter().find(|each| each["kind"] == kind && each["metadata"]["name"].text().starts_with(name))
    }

    fn get(&self, kind: &str, name: &str) -> &Value {
        self.find(kind, name).unwrap_or_else(|| panic!("no {kind} {name}"))
    }

    fn file(&self, map: &str, key: &str) -> Value {
        yaml(self.get("ConfigMap", map)["data"][key].text())
    }
}

fn collector(spec: &str) -> String {
    object("OpenTelemetryCollector", "name: main", &format!("spec: {{{CONFIG}, {spec}}}"))
}

fn receiving(id: &str, settings: &str, spec: &str) -> String {
    collector(spec)
        .replace("otlp: {protocols: {grpc: {}}}", &format!("{id}: {{{settings}}}"))
        .replace("[otlp]", &format!("[{id}]"))
}

#[test]
fn each_mode_has_its_workload_after_what_the_pods_need() {
    for (mode, kind) in [("deployment", "Deployment"), ("statefulset", "StatefulSet"), ("daemonset", "DaemonSet")] {
        let rendered = Rendered::of(&collector(&format!("mode: {mode}")), "");
        let at = |kind| rendered.0.iter().position(|each| each["kind"] == kind).unwrap();
        assert!(at("ConfigMap") < at(kind) && at("ServiceAccount") < at(kind));
        assert_eq!(rendered.find("PodDisruptionBudget", "main").is_some(), mode != "daemonset");
        let selector = &rendered.get(kind, "main-collector")["spec"]["selector"]["matchLabels"];
        assert_eq!(selector["app.kubernetes.io/instance"], "default.main");
        assert_eq!(rendered.get("Service", "main-collector")["spec"]["selector"], *selector);
    }
    assert!(Rendered::of(&collector("mode: sidecar"), "").0.iter().all(|each| each["spec"]["template"].is_null()));
}

#[test]
fn scrape_configs_move_to_the_allocator() {
    let rendered = Rendered::of(&read("examples/collectors.yaml"), "");
    let receiver = &rendered.file("scraper-collector", "collector.yaml")["receivers"]["prometheus"];
    assert_eq!(receiver["target_allocator"]["endpoint"], "http://scraper-targetallocator:80");
    assert!(receiver["config"]["scrape_configs"].is_null());
    let job = &rendered.file("scraper-targetallocator", "targetallocator.yaml")["config"]["scrape_configs"][0];
    assert_eq!(job["relabel_configs"][0]["replacement"], "$1");
    let allocator = &rendered.get("TargetAllocator", "scraper")["spec"];
    assert_eq!((&allocator["prometheusCR"]["scrapeInterval"], &allocator["resources"]), (&json!("30s"), &json!({})));
}

#[test]
fn scrape_jobs_take_the_collectors_variables_along() {
    let job = r#"config: {scrape_configs: [{job_name: j, sample_limit: '${env:LIMIT}', metrics_path: '/${ABSENT:-metrics}',
        static_configs: [{targets: ['${env:HOST}:9404', '${env:SECRET}']}],
        relabel_configs: [{replacement: '$${HOST} $${1}'}]}]}"#;
    let spec = "mode: statefulset, targetAllocator: {enabled: true}, env: [{name: HOST, value: broker},
        {name: LIMIT, value: '100'}, {name: SECRET, valueFrom: {secretKeyRef: {name: s, key: k}}}]";
    let input = receiving("prometheus", job, spec);
    let file = Rendered::of(&input, "").file("main-targetallocator", "targetallocator.yaml");
    let expected = json!({
        "job_name": "j", "sample_limit": 100, "metrics_path": "/metrics",
        "static_configs": [{"targets": ["broker:9404", "${env:SECRET}"]}], "relabel_configs": [{"replacement": "${HOST} ${1}"}],
    });
    assert_eq!(file["config"]["scrape_configs"][0], expected);
    let warnings = run("render -f -", &input).errors;
    assert!(warnings.contains("refers to SECRET, which the target allocator leaves unexpanded"), "{warnings}");
}

#[test]
fn a_new_workload_has_every_correction_and_none_can_be_asked_for() {
    let spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]";
    let rendered = Rendered::of(&collector(&format!("mode: daemonset, {spread}")), "--collector-image=host:5000/c:7");
    let template = &rendered.get("DaemonSet", "main")["spec"]["template"];
    assert_eq!(template["spec"]["topologySpreadConstraints"][0]["topologyKey"], "zone");
    assert_eq!(template["metadata"]["labels"]["app.kubernetes.io/version"], "7");

    let rendered = Rendered::of(&collector("mode: sidecar, observability: {metrics: {enableMetrics: true}}"), "");
    let selector = &rendered.get("PodMonitor", "main")["spec"]["selector"]["matchLabels"];
    assert_eq!(*selector, json!({"sidecar.opentelemetry.io/injected": "default.main"}));
    assert_eq!(run("render -f - --mends=all", collector("")).code, 2);
}

#[test]
fn an_autoscaler_is_made_only_where_it_can_scale() {
    let cpu = "resources: {limits: {cpu: 1}}";
    for (spec, remedy) in [
        ("autoscaler: {maxReplicas: 3}".into(), "set spec.resources.requests.cpu"),
        (
            format!("autoscaler: {{maxReplicas: 3, targetMemoryUtilization: 80}}, {cpu}"),
            "set spec.resources.requests.memory",
        ),
        (
            format!("autoscaler: {{maxReplicas: 3}}, {cpu}, additionalContainers: [{{name: a, image: a}}]"),
            "set spec.additionalContainers[0].resources.requests.cpu",
        ),
    ] {
        let ran = run("render -f -", collector(&spec));
        assert!(ran.code == 2 && ran.errors.contains(remedy), "{spec}: {}", ran.errors);
    }
    for mode in ["deployment", "statefulset", "daemonset"] {
        let rendered = Rendered::of(&collector(&format!("mode: {mode}, autoscaler: {{maxReplicas: 3}}, {cpu}")), "");
        assert_eq!(rendered.find("HorizontalPodAutoscaler", "main").is_some(), mode != "daemonset");
    }
}

#[test]
fn a_field_without_effect_is_named() {
    for (spec, field) in [
        ("mode: daemonset, podDisruptionBudget: {minAvailable: 1}", "spec.podDisruptionBudget"),
        ("serviceName: own", "spec.serviceName"),
        ("livenessProbe: {periodSeconds: 5}", "spec.livenessProbe"),
        ("ports: [{name: web, port: 80, nodePort: 30080}]", "nodePort"),
    ] {
        let ran = run("render -f -", collector(spec));
        assert!(ran.code == 0 && ran.errors.contains(field) && ran.errors.contains("has no effect"), "{ran:?}");
    }
    assert_eq!(run("render -f examples/collectors.yaml", "").errors, "");
}

#[test]
fn both_versions_render_alike_and_what_conversion_stashes_stays_behind() {
    let old =
        collector("replicas: 2").replace("v1beta1", "v1alpha1").replace(CONFIG, &format!("config: '{}'", &CONFIG[8..]));
    assert_eq!(output("render -f -", &old), output("render -f -", &collector("replicas: 2")));
    let stash = format!("name: main, annotations: {{{}v1beta1-fields: '{{}}'}}", binnacle_api::convert::STASH_PREFIX);
    assert!(!output("render -f -", &collector("").replace("name: main", &stash)).contains("binnacle.dev"));
}

#[test]
fn roles_follow_the_config_and_the_setting() {
    let input = receiving("kubeletstats", "", "mode: daemonset");
    let rules = Rendered::of(&input, "").get("ClusterRole", "main-default-cluster-role")["rules"].clone();
    assert_eq!(rules, json!([{"apiGroups": [""], "resources": ["nodes/stats"], "verbs": ["get"]}]));
    assert!(Rendered::of(&input, "--create-rbac-permissions=false").find("ClusterRole", "").is_none());
}

#[test]
fn a_collectors_labels_cannot_aggregate_its_role() {
    let labelled = "name: main, labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}";
    let rendered = Rendered::of(&receiving("kubeletstats", "", "").replace("name: main", labelled), "");
    let has_label = |kind| rendered.get(kind, "main")["metadata"]["labels"].to_string().contains("aggregate");
    assert_eq!((has_label("Deployment"), has_label("ClusterRole")), (true, false));
}

#[test]
fn no_two_objects_share_a_name_however_long_the_resources_is() {
    let input = collector("observability: {metrics: {enableMetrics: true}}").replace("debug", "prometheus");
    for length in [40, 52, 53, 63] {
        let rendered = Rendered::of(&input.replace("main", &"n".repeat(length)), "");
        let monitors: Vec<_> = rendered.0.iter().filter(|each| each["kind"] == "ServiceMonitor").collect();
        assert!(monitors.len() == 2 && monitors[0]["metadata"]["name"] != monitors[1]["metadata"]["name"], "{length}");
    }
}

#[test]
fn what_the_api_server_would_refuse_later_is_said_at_once() {
    for (spec, code, field) in [
        ("resources: {limits: {memory: 512MB}}", 2, "spec.resources.limits"),
        ("replicas: -1", 2, "spec.replicas"),
        ("resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}", 0, "spec.resources.requests"),
        ("volumeMounts: [{name: absent, mountPath: /x}]", 0, "spec.volumeMounts"),
        ("podDisruptionBudget: {minAvailable: 1, maxUnavailable: 1}", 0, "spec.podDisruptionBudget"),
    ] {
        let ran = run("render -f -", collector(spec));
        assert!(ran.code == code && ran.errors.contains(field), "{spec}: {}", ran.errors);
    }
}

#[test]
fn bad_input_prints_nothing() {
    let ran = run("render -f -", collector("") + &collector("mode: deployment, volumeClaimTemplates: [{}]"));
    assert_eq!((ran.code, ran.out.as_str()), (2, ""));
    assert!(ran.errors.contains("volumeClaimTemplates"), "{}", ran.errors);
}

//! `binnacle render`, and through it the objects that the controllers apply.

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
    let policy = rendered.get("NetworkPolicy", "scraper-targetallocator");
    assert_eq!(policy["metadata"]["labels"]["app.kubernetes.io/version"], "latest");
    let allocator = &rendered.get("TargetAllocator", "scraper")["spec"];
    assert_eq!((&allocator["prometheusCR"]["scrapeInterval"], &allocator["resources"]), (&json!("30s"), &json!({})));
}

#[test]
fn a_udp_receiver_passes_the_network_policy() {
    let rendered = Rendered::of(&receiving("statsd", "", ""), "");
    let ports = &rendered.get("NetworkPolicy", "main")["spec"]["ingress"][0]["ports"];
    assert!(ports.items().contains(&json!({"protocol": "UDP", "port": 8125})), "{ports}");
}

#[test]
fn a_mend_that_changes_the_pods_is_announced_and_waits_to_be_asked_for() {
    let input = receiving("zipkin", "endpoint: '[fd00::12]:9411'", "");
    let port =
        |input: &str, flags| Rendered::of(input, flags).get("Service", "main")["spec"]["ports"][0]["port"].clone();
    assert!(run("render -f -", &input).errors.contains("the mend ports"));
    assert_eq!((port(&input, ""), port(&input, "--mends=ports")), (json!(12), json!(9411)));
    let annotated =
        |mend| input.replace("name: main", &format!("name: main, annotations: {{binnacle.dev/mends: {mend}}}"));
    assert_eq!(port(&annotated("all"), ""), 9411);
    assert_eq!(run("render -f -", annotated("prots")).code, 2);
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

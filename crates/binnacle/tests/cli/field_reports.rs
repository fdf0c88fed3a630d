//! One test for each file in `field-reports/`, which asserts its `# Expect:`.

use serde_json::{Value, json};

use crate::support::{Lenient, Pod, objects, read, run};

const FOLDER: &str = "crates/binnacle/tests/field-reports";

/// The pod before and after.
fn report(name: &str) -> (Pod, Pod) {
    let text = read(&format!("{FOLDER}/{name}.yaml"));
    (Pod::last_of(objects(&text)), Pod::injected(&text, ""))
}

fn options(pod: &Pod, container: &str, variable: &str) -> Vec<String> {
    pod.env(container)[variable].split_whitespace().map(Into::into).collect()
}

fn java_agent(container: &str) -> String {
    format!("-javaagent:/otel-auto-instrumentation-java-{container}/javaagent.jar")
}

fn mount_paths<'p>(pod: &'p Pod, container: &str) -> Vec<&'p str> {
    pod.container(container)["volumeMounts"].items().iter().map(|mount| mount["mountPath"].text()).collect()
}

fn has_python(pod: &Pod, container: &str) -> bool {
    let folder = "/otel-auto-instrumentation-python";
    pod.env(container)["PYTHONPATH"].ends_with(folder)
        && mount_paths(pod, container) == [folder]
        && pod.names("initContainers").contains(&"opentelemetry-auto-instrumentation-python")
}

fn ports(pod: &Pod) -> Vec<(&str, i64)> {
    pod.container("otc-container")["ports"]
        .items()
        .iter()
        .map(|port| (port["name"].text(), port["containerPort"].as_i64().unwrap()))
        .collect()
}

fn only_added(pod: &Pod) -> &Value {
    let [added] = pod.spec()["initContainers"].items() else { panic!("{}", pod.json) };
    added
}

#[test]
fn every_report_has_a_test() {
    for file in std::fs::read_dir(format!("{}/{FOLDER}", crate::support::ROOT)).unwrap() {
        let name = file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        assert!(include_str!("field_reports.rs").contains(&format!("report({name:?})")), "{name}");
    }
}

#[test]
fn auto_annotation_opt_out() {
    let (before, after) = report("auto-annotation-opt-out");
    assert_eq!(after.objects, before.objects);
}

#[test]
fn container_names_absent() {
    let (before, after) = report("container-names-absent");
    assert_eq!(options(&after, "invoices", "JAVA_TOOL_OPTIONS"), [java_agent("invoices")]);
    assert_eq!(mount_paths(&after, "invoices").len(), 1);
    assert_eq!(after.container("cache"), before.container("cache"));
}

#[test]
fn container_names_spaces() {
    let (before, after) = report("container-names-spaces");
    assert!(has_python(&after, "web") && has_python(&after, "thumbs"));
    assert_eq!(after.container("cache"), before.container("cache"));
}

#[test]
fn env_order() {
    let (_, after) = report("env-order");
    assert_eq!(after.env("cart")["OTEL_EXPORTER_OTLP_ENDPOINT"], "http://<spec.nodeName>:4318");
}

#[test]
fn envfrom_java_options() {
    let (_, after) = report("envfrom-java-options");
    assert_eq!(
        options(&after, "ledger", "JAVA_TOOL_OPTIONS"),
        ["-Xmx384m", "-Duser.timezone=UTC", &java_agent("ledger")]
    );
    assert_eq!(mount_paths(&after, "ledger"), ["/otel-auto-instrumentation-java-ledger"]);
    assert!(!after.json.to_string().contains("Xmx384m"));
}

#[test]
fn envfrom_without_the_variable() {
    let (_, after) = report("envfrom-without-the-variable");
    assert_eq!(options(&after, "mailer", "JAVA_TOOL_OPTIONS"), [java_agent("mailer")]);
    assert_eq!(after.env("mailer")["SMTP_PORT"], "2525");
}

#[test]
fn gitops_defaults() {
    let (before, after) = report("gitops-defaults");
    assert!(has_python(&after, "forecast"));
    assert!(only_added(&after)["image"].text().ends_with("/autoinstrumentation-python:0.64b0"));
    assert_eq!(after.objects[1], before.objects[1]);
}

#[test]
fn init_container_target() {
    let (before, after) = report("init-container-target");
    assert!(has_python(&after, "migrate") && has_python(&after, "catalog"));
    assert_eq!(after.container("wait"), before.container("wait"));
    assert_eq!(after.names("initContainers"), ["wait", "opentelemetry-auto-instrumentation-python", "migrate"]);
}

#[test]
fn job_with_sidecar() {
    let (_, after) = report("job-with-sidecar");
    assert_eq!((after.names("initContainers"), after.names("containers")), (vec!["otc-container"], vec!["export"]));
    assert_eq!(after.container("otc-container")["restartPolicy"], "Always");
    assert_eq!(after.spec()["restartPolicy"], "Never");
}

#[test]
fn long_names() {
    let (_, after) = report("long-names");
    assert_eq!(after.names("initContainers"), ["otc-container"]);
    let label = &after.json["metadata"]["labels"]["sidecar.opentelemetry.io/injected"];
    assert_eq!(label, "northern-region-warehouse-a.conveyor-and-lift-telemetry-sidecar");
}

#[test]
fn mesh_proxy_first() {
    let (before, after) = report("mesh-proxy-first");
    assert_eq!(options(&after, "booking", "JAVA_TOOL_OPTIONS"), [java_agent("booking")]);
    assert_eq!(after.container("istio-proxy"), before.container("istio-proxy"));
}

#[test]
fn reinvocation() {
    let (before, after) = report("reinvocation");
    assert_eq!(after.spec(), before.spec());
}

#[test]
fn resource_attribute_separators() {
    let (_, after) = report("resource-attribute-separators");
    let attributes = after.attributes("router");
    assert_eq!((&*attributes["regions"], &*attributes["routing.rule"]), ("north%2Csouth", "tier%3Dgold"));
    assert!(attributes.values().all(|value| !value.contains('=')));
}

#[test]
fn resource_quota() {
    let (before, after) = report("resource-quota");
    assert!(has_python(&after, "scorer"));
    assert_eq!(after.container("scorer")["resources"], before.container("scorer")["resources"]);
    let expected = json!({"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"cpu": "500m", "memory": "256Mi"}});
    assert_eq!(only_added(&after)["resources"], expected);
}

#[test]
fn restricted_pod_security() {
    let (before, after) = report("restricted-pod-security");
    assert_eq!(options(&after, "vault", "JAVA_TOOL_OPTIONS"), [java_agent("vault")]);
    assert_eq!(only_added(&after)["securityContext"], before.container("vault")["securityContext"]);
}

#[test]
fn run_as_non_root_without_uid() {
    let (before, after) = report("run-as-non-root-without-uid");
    assert_eq!(options(&after, "tickets", "NODE_OPTIONS")[0], "--require");
    assert!(only_added(&after)["securityContext"]["runAsUser"].as_i64().unwrap() > 0);
    assert_eq!(after.spec()["securityContext"], before.spec()["securityContext"]);
    assert!(after.container("tickets")["securityContext"].is_null());
}

#[test]
fn sidecar_config_dollar() {
    let config = report("sidecar-config-dollar").1.sidecar_config();
    assert_eq!(config["processors"]["metricstransform"]["transforms"][0]["new_name"], "shop.$${1}");
    assert_eq!(config["exporters"]["otlp"]["endpoint"], "${env:UPSTREAM}:4317");
}

#[test]
fn sidecar_config_null() {
    let (_, after) = report("sidecar-config-null");
    assert_eq!(ports(&after), [("metrics", 8888), ("otlp-http", 4318), ("zipkin", 9411)]);
    let config = after.sidecar_config();
    for pointer in ["/receivers/otlp/protocols/http", "/receivers/zipkin", "/processors/batch", "/exporters/debug"] {
        assert!(config.pointer(pointer).is_some_and(|value| value.is_null() || value.is_object()), "{pointer}");
    }
    assert_eq!(config.pointer("/receivers/otlp/protocols/grpc"), None);
}

#[test]
fn sidecar_config_string_types() {
    let text = &report("sidecar-config-string-types").1.env("otc-container")["OTEL_CONFIG"];
    for line in ["value: \"4e21\"\n", "value: \"true\"\n", "send_batch_size: 2000000\n"] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn sidecar_port_clash() {
    let (_, after) = report("sidecar-port-clash");
    assert_eq!(ports(&after), [("ingest", 4317), ("metrics", 8888), ("otlp-http", 9090), ("port-4318", 4318)]);
}

#[test]
fn unknown_pod_fields() {
    let (before, after) = report("unknown-pod-fields");
    assert!(has_python(&after, "sonar"));
    for pointer in
        ["/spec/futurePodSetting", "/spec/containers/0/futureContainerSetting", "/spec/containers/0/securityContext"]
    {
        assert_eq!(after.json.pointer(pointer).unwrap(), before.json.pointer(pointer).unwrap());
    }
}

#[test]
fn valuefrom_java_options() {
    let (_, after) = report("valuefrom-java-options");
    assert_eq!(options(&after, "quotes", "JAVA_TOOL_OPTIONS"), ["-Xss768k", &java_agent("quotes")]);
    assert!(!after.json.to_string().contains("Xss768k"));
}

#[test]
fn windows_pod() {
    let (before, after) = report("windows-pod");
    assert_eq!(after.spec(), before.spec());
    assert_eq!(after.status(), ["dotnet=WindowsPod"]);
    assert!(run(&format!("inject -f {FOLDER}/windows-pod.yaml"), "").errors.contains("dotnet refused (WindowsPod)"));
}

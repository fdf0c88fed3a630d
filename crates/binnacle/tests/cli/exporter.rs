//! What an agent needs in order to load and to send: its variables, its protocol and its certificates.

use serde_json::json;

use crate::support::{Lenient, Pod};
use crate::*;

const PYTHON: &str = "I/inject-python: 'true'";
const NODEJS: &str = "I/inject-nodejs: 'true'";
const DOTNET: &str = "I/inject-dotnet: 'true'";
const SDK: &str = "I/inject-sdk: 'true'";
const PYTHON_FOLDER: &str = "/otel-auto-instrumentation-python";
const PYTHON_LOADER: &str = "/otel-auto-instrumentation-python/opentelemetry/instrumentation/auto_instrumentation";

fn variable(pod: &Pod, name: &str) -> Option<String> {
    pod.env("app").remove(name)
}

fn with_env(entries: &str) -> String {
    app(&format!("env: [{entries}]"))
}

#[test]
fn an_empty_value_is_unset_wherever_it_comes_from() {
    let names =
        ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_SERVICE_NAME", "OTEL_RESOURCE_ATTRIBUTES", "OTEL_X", "PYTHONPATH"];
    let each = |entry: &dyn Fn(&str) -> String| names.map(entry).join(", ");
    let documents = instrumentation("exporter: {endpoint: 'http://gateway:4318'}, env: [{name: OTEL_X, value: x}]")
        + &object("ConfigMap", "name: c", &format!("data: {{{}}}", each(&|name| format!("{name}: ''"))));
    let expected = injected(&documents, PYTHON, &app("")).env("app");
    for spec in [
        app("envFrom: [{configMapRef: {name: c}}]"),
        with_env(&each(&|name| format!("{{name: {name}, value: ''}}"))),
        with_env(&each(&|name| format!("{{name: {name}}}"))),
        with_env(&each(&|name| format!("{{name: {name}, valueFrom: {{configMapKeyRef: {{name: c, key: {name}}}}}}}"))),
    ] {
        let after = injected(&documents, PYTHON, &spec);
        assert_eq!(after.env("app"), expected, "{spec}");
        assert_eq!(after.container("app")["env"].items().len(), expected.len(), "{spec}");
    }
}

#[test]
fn an_empty_value_that_is_not_for_the_sdk_stays() {
    let documents = instrumentation("env: [{name: HTTP_PROXY, value: 'http://proxy'}]");
    assert_eq!(injected(&documents, SDK, &with_env("{name: HTTP_PROXY, value: ''}")).env("app")["HTTP_PROXY"], "");
}

#[test]
fn each_missing_item_of_a_list_is_added() {
    let whole = format!("{PYTHON_LOADER}:/app:{PYTHON_FOLDER}");
    for own in [format!("/app:{PYTHON_FOLDER}"), format!("{PYTHON_LOADER}:/app"), whole.clone()] {
        let after = injected(&instrumentation(""), PYTHON, &with_env(&format!("{{name: PYTHONPATH, value: '{own}'}}")));
        assert_eq!(after.env("app")["PYTHONPATH"], whole);
    }
    let after = injected(
        &instrumentation("java: {extensions: [{image: e, dir: /e}]}"),
        JAVA,
        &with_env(&format!("{{name: JAVA_TOOL_OPTIONS, value: '{JAVA_AGENT}'}}")),
    );
    assert_eq!(
        after.env("app")["JAVA_TOOL_OPTIONS"],
        format!("{JAVA_AGENT} -Dotel.javaagent.extensions=/otel-auto-instrumentation-java-app/extensions")
    );
}

#[test]
fn the_containers_own_endpoint_can_refer_to_the_nodes_address() {
    let spec = with_env("{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: 'http://$(OTEL_NODE_IP):4318'}");
    let after = injected(&instrumentation("exporter: {endpoint: 'http://gateway:4318'}"), PYTHON, &spec);
    assert_eq!(after.env("app")["OTEL_EXPORTER_OTLP_ENDPOINT"], "http://<status.hostIP>:4318");
}

#[test]
fn the_dotnet_profiler_is_where_the_image_has_it() {
    let file = |folder: &str| {
        format!("/otel-auto-instrumentation-dotnet/{folder}/OpenTelemetry.AutoInstrumentation.Native.so")
    };
    let musl = format!("{DOTNET}, I/otel-dotnet-auto-runtime: linux-musl-x64");
    for (image, annotations, folder, folder_on_arm) in [
        ("agent:1.16.0", DOTNET, "linux", None),
        ("autoinstrumentation-dotnet:1.15.0", DOTNET, "linux-x64", None),
        ("autoinstrumentation-dotnet:1.2.0", &musl, "linux-musl-x64", None),
        ("own-agent:1.0", DOTNET, "linux-x64", Some("linux")),
        ("agent:latest", DOTNET, "linux-x64", Some("linux")),
    ] {
        let after = injected(&instrumentation(&format!("dotnet: {{image: '{image}'}}")), annotations, &app(""));
        assert_eq!(variable(&after, "CORECLR_PROFILER_PATH"), Some(file(folder)), "{image}");
        assert_eq!(variable(&after, "CORECLR_PROFILER_PATH_ARM64"), folder_on_arm.map(file), "{image}");
    }
    let kept = "ghcr.io/open-telemetry/opentelemetry-operator/autoinstrumentation-dotnet:1.2.0";
    let documents = object(
        "Instrumentation",
        &format!(
            "name: main, annotations: {{instrumentation.opentelemetry.io/default-auto-instrumentation-dotnet-image: '{kept}'}}"
        ),
        &format!("spec: {{dotnet: {{image: '{kept}'}}}}"),
    );
    assert_eq!(injected(&documents, DOTNET, &app("")).env("app")["CORECLR_PROFILER_PATH"], file("linux-x64"));
    let on_arm = format!("nodeSelector: {{kubernetes.io/arch: arm64}}, {}", app(""));
    assert_eq!(injected(&documents, DOTNET, &on_arm).status(), ["dotnet/app=UnsupportedPlatform"]);
}

#[test]
fn no_attribute_makes_nodejs_drop_the_others() {
    let (longest, too_long) = ("x".repeat(255), "x".repeat(256));
    let documents = instrumentation(&format!(
        "resource: {{resourceAttributes: {{a: '10%batch', b: 'caf%C3%A9', c: {longest}, d: {too_long}, '': nameless}}}}"
    ));
    for annotations in [NODEJS, SDK, &format!("{JAVA}, {NODEJS}, I/container-names: app")] {
        let after = injected(&documents, annotations, &app(""));
        let attributes = after.attributes("app");
        let values = ["a", "b", "c", "d", ""].map(|key| attributes.get(key).map(String::as_str));
        assert_eq!(values, [Some("10%25batch"), Some("caf%C3%A9"), Some(&longest), None, None]);
        assert!(after.status()[0].ends_with("=Injected+AttributeLeftOut"), "{:?}", after.status());
    }
    assert_eq!(injected(&documents, JAVA, &app("")).attributes("app")["d"], too_long);

    let long_name =
        manifests(&instrumentation(""), NODEJS, &app("")).replace("name: pod", &format!("name: {}", &longest[..250]));
    assert!(!Pod::injected(&long_name, "").attributes("app").contains_key("service.instance.id"));
    let own = with_env("{name: OTEL_RESOURCE_ATTRIBUTES, value: 'a=10%'}");
    assert_eq!(injected(&instrumentation(""), NODEJS, &own).status(), ["nodejs/app=Injected+AttributeLeftOut"]);
}

#[test]
fn the_protocol_follows_the_endpoint() {
    let grpc = "exporter: {endpoint: 'http://gateway:4317'}";
    let http = "exporter: {endpoint: 'http://gateway:4318'}";
    for (annotations, spec, env, expected) in [
        (JAVA, grpc, "", Some("grpc")),
        (NODEJS, grpc, "", Some("grpc")),
        (DOTNET, "exporter: {endpoint: 'https://[::1]:4317/'}", "", Some("grpc")),
        (JAVA, http, "{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: 'http://$(OTEL_NODE_IP):4317'}", Some("grpc")),
        (JAVA, grpc, "{name: OTEL_EXPORTER_OTLP_PROTOCOL, value: http/protobuf}", Some("http/protobuf")),
        (JAVA, &format!("{http}, java: {{image: 'autoinstrumentation-java:1.33.6'}}"), "", Some("http/protobuf")),
        (JAVA, &format!("{grpc}, java: {{image: 'own-agent:1.4'}}"), "", Some("grpc")),
        (JAVA, http, "", None),
        (JAVA, "exporter: {endpoint: 'http://gateway:14317'}", "", None),
        (SDK, grpc, "", None),
    ] {
        let after = injected(&instrumentation(spec), annotations, &with_env(env));
        assert_eq!(variable(&after, "OTEL_EXPORTER_OTLP_PROTOCOL").as_deref(), expected, "{annotations} {spec} {env}");
    }
    let own_logs = with_env("{name: OTEL_EXPORTER_OTLP_LOGS_ENDPOINT, value: 'https://logs/v1/logs'}");
    let after = injected(&instrumentation(grpc), JAVA, &own_logs);
    assert_eq!(after.env("app")["OTEL_EXPORTER_OTLP_LOGS_PROTOCOL"], "http/protobuf");
}

#[test]
fn an_agent_without_grpc_is_refused_an_endpoint_for_it() {
    let grpc = "exporter: {endpoint: 'http://gateway:4317'}";
    let for_python = |name: &str, value: &str| format!("python: {{env: [{{name: {name}, value: '{value}'}}]}}");
    for (annotations, more, expected) in [
        (PYTHON, "", "python/app=ProtocolMismatch"),
        (&format!("{JAVA}, {PYTHON}, I/container-names: app"), "", "python/app=ProtocolMismatch"),
        (DOTNET, "dotnet: {image: 'autoinstrumentation-dotnet:1.10.0'}", "dotnet/app=ProtocolMismatch"),
        (PYTHON, &for_python("OTEL_EXPORTER_OTLP_ENDPOINT", "http://gateway:4318"), "python/app=Injected"),
        (PYTHON, &for_python("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"), "python/app=Injected"),
    ] {
        let after = injected(&instrumentation(&format!("{grpc}, {more}")), annotations, &app(""));
        assert_eq!(after.status().last().unwrap(), expected, "{more}");
    }
}

#[test]
fn an_sdk_is_never_pointed_at_a_file_that_may_be_missing() {
    let with_tls = |tls: &str, annotations: &str| {
        let documents = instrumentation(&format!("exporter: {{endpoint: 'https://h', tls: {{{tls}}}}}"))
            + &object("ConfigMap", "name: ca", "data: {ca.crt: x}");
        injected(&documents, annotations, &app(""))
    };
    assert_eq!(
        with_tls("secretName: s, ca_file: ca.pem", SDK).spec()["volumes"][0]["projected"]["sources"],
        json!([
            {"configMap": {"name": "kube-root-ca.crt", "optional": true, "items": [{"key": "ca.crt", "path": "ca.pem"}]}},
            {"secret": {"name": "s", "optional": true}},
        ])
    );
    let client = "secretName: s, cert_file: c, key_file: k";
    for (tls, annotations, expected) in [
        (client, SDK, "sdk/app=SecretNotConfirmed"),
        (client, &format!("{SDK}, binnacle.dev/tls-secret: other"), "sdk/app=SecretNotConfirmed"),
        (client, &format!("{SDK}, binnacle.dev/tls-secret: s"), "sdk/app=Injected+SecretNotChecked"),
        (client, JAVA, "java/app=Injected+SecretNotChecked"),
        ("configMapName: ca, ca_file: typo.crt", SDK, "sdk/app=ConfigMapMissing"),
        ("ca_file: ca.crt", SDK, "sdk/app=InvalidResource"),
        ("cert_file: /own.crt", SDK, "sdk/app=InvalidResource"),
    ] {
        assert_eq!(with_tls(tls, annotations).status(), [expected], "{tls}");
    }
}

//! Which agent goes where, and how it meets the user's own settings.

use serde_json::json;

use crate::support::{Lenient, Pod, yaml};
use crate::*;

const TWO: &str = "containers: [{name: app, image: a}, {name: other, image: b}]";

#[test]
fn pod_and_namespace_values_combine() {
    let resources = instrumentation("exporter: {endpoint: local}")
        + &object("Instrumentation", "name: far, namespace: hub", "spec: {exporter: {endpoint: far}}");
    for (pod, namespace, expected) in [
        ("", "true", Some("local")),
        ("TRUE", "false", Some("local")),
        ("true", "hub/far", Some("far")),
        ("main", "hub/far", Some("local")),
        ("False", "true", None),
        ("", "", None),
    ] {
        let namespace = object(
            "Namespace",
            &format!("name: default, annotations: {{instrumentation.opentelemetry.io/inject-sdk: '{namespace}'}}"),
            "",
        );
        let after = injected(&(namespace + &resources), &format!("I/inject-sdk: '{pod}'"), &app(""));
        assert_eq!(after.env("app").get("OTEL_EXPORTER_OTLP_ENDPOINT").map(String::as_str), expected, "{pod}");
    }
}

#[test]
fn requests_that_cannot_be_met_say_why_and_change_nothing() {
    let one = instrumentation("");
    let two = one.clone() + &object("Instrumentation", "name: second", "");
    let go = "I/inject-go: 'true', I/otel-go-auto-target-exe: /app";
    for (resources, annotations, spec, expected) in [
        ("", JAVA, TWO, "java=InstrumentationNotFound"),
        (&two, JAVA, TWO, "java=InstrumentationAmbiguous"),
        (&one, "I/inject-java: 'a/b/c'", TWO, "java=InvalidAnnotation"),
        (&one, "I/inject-java: 'true', I/container-names: typo", TWO, "java=ContainerNotFound"),
        (&one, "I/inject-python: 'true', I/otel-python-platform: alpine", TWO, "python/app=InvalidAnnotation"),
        (&one, "I/inject-go: 'true'", TWO, "go/app=GoTargetMissing"),
        (&one, &format!("{go}, I/go-container-names: 'app,other'"), TWO, "go=UnsupportedTarget"),
        (&one, go, &format!("shareProcessNamespace: false, {TWO}"), "go/app=ProcessNamespace"),
        (&one, JAVA, "containers: [{name: istio-proxy, image: a}]", "java=NotApplicable"),
        (&one, "I/inject-java: 'true', kubernetes.io/config.mirror: x", TWO, "java=NotApplicable"),
        (&instrumentation("exporter: {tls: {configMapName: ca}}"), JAVA, TWO, "java/app=ConfigMapMissing"),
    ] {
        let after = injected(resources, annotations, spec);
        assert_eq!(after.status(), [expected]);
        assert_eq!(after.spec(), &yaml(&format!("{{{spec}}}")));
    }
    assert_eq!(Pod::injected(&manifests(&one, go, TWO), "").status(), ["go=LanguageDisabled"]);
}

#[test]
fn one_failure_does_not_take_another_with_it() {
    let annotations = format!(
        "{SIDECAR}, {JAVA}, I/java-container-names: app, I/inject-python: absent, I/python-container-names: other"
    );
    assert_eq!(
        injected(&instrumentation(""), &annotations, TWO).status(),
        ["sidecar=CollectorNotFound", "java/app=Injected", "python=InstrumentationNotFound"]
    );
    assert_eq!(
        injected(&collector(""), &format!("{SIDECAR}, {JAVA}"), TWO).status(),
        ["sidecar=Injected", "java=InstrumentationNotFound"]
    );
}

#[test]
fn several_languages_need_their_containers_named() {
    let both = format!("{JAVA}, I/inject-nodejs: 'true'");
    assert_eq!(
        injected(&instrumentation(""), &both, TWO).status(),
        ["java=ContainerNamesRequired", "nodejs=ContainerNamesRequired"]
    );
    let after = injected(&instrumentation(""), &format!("{both}, I/container-names: 'app,app'"), TWO);
    assert_eq!(after.status(), ["java/app=Injected", "nodejs/app=Injected"]);
    assert_eq!(after.container("app")["env"].items().len(), after.env("app").len());
    assert_eq!(after.env("app")["OTEL_RESOURCE_ATTRIBUTES"].split(',').count(), after.attributes("app").len());
}

#[test]
fn the_owner_of_a_resource_limits_who_uses_it() {
    for (allowed, expected) in
        [("shop, def*", "java/app=Injected"), ("shop", "java=ReferenceNotAllowed"), ("", "java=ReferenceNotAllowed")]
    {
        let metadata = format!(
            "name: main, namespace: binnacle-system, annotations: {{binnacle.dev/allowed-namespaces: '{allowed}'}}"
        );
        let input =
            manifests(&object("Instrumentation", &metadata, ""), "I/inject-java: binnacle-system/main", &app(""));
        assert_eq!(Pod::injected(&input, "--watch-namespace default").status(), [expected]);
    }
    let input =
        manifests(&object("Instrumentation", "name: main, namespace: hub", ""), "I/inject-java: hub/main", &app(""));
    assert_eq!(Pod::injected(&input, "--watch-namespace default").status(), ["java=ReferenceOutOfScope"]);
}

#[test]
fn a_secret_is_merged_only_when_it_is_declared() {
    let resources = instrumentation("") + &object("Secret", "name: s", "stringData: {JAVA_TOOL_OPTIONS: -Dkey=1}");
    let spec = app("envFrom: [{secretRef: {name: s}}]");
    assert_eq!(injected(&resources, JAVA, &spec).status(), ["java/app=Injected+SecretMayShadow"]);
    let declared = format!("{JAVA}, binnacle.dev/env-from-secret: app/JAVA_TOOL_OPTIONS");
    assert_eq!(injected(&resources, &declared, &spec).env("app")["JAVA_TOOL_OPTIONS"], format!("-Dkey=1 {JAVA_AGENT}"));
    assert_eq!(injected(&resources, &declared, &app("")).env("app")["JAVA_TOOL_OPTIONS"].trim(), JAVA_AGENT);
}

#[test]
fn an_optional_value_is_merged_whether_or_not_it_exists() {
    let spec = app("env: [{name: JAVA_TOOL_OPTIONS, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}]");
    for (data, expected) in [("{k: -Xss1m}", format!("-Xss1m {JAVA_AGENT}")), ("{}", format!(" {JAVA_AGENT}"))] {
        let resources = instrumentation("") + &object("Secret", "name: s", &format!("stringData: {data}"));
        assert_eq!(injected(&resources, JAVA, &spec).env("app")["JAVA_TOOL_OPTIONS"], expected);
    }
}

#[test]
fn values_from_a_config_map_win() {
    let data = "data: {EXPORTER_OTLP_ENDPOINT: own, TRACES_SAMPLER_ARG: '1', RESOURCE_ATTRIBUTES: 'service.name=till,service.version=9'}";
    let resources = instrumentation("exporter: {endpoint: theirs}, sampler: {type: always_off}")
        + &object("ConfigMap", "name: c", data);
    let after = injected(&resources, JAVA, &app("envFrom: [{prefix: OTEL_, configMapRef: {name: c}}]"));
    let (env, attributes) = (after.env("app"), after.attributes("app"));
    assert_eq!(env["OTEL_EXPORTER_OTLP_ENDPOINT"], "own");
    assert_eq!((env.get("OTEL_TRACES_SAMPLER"), env.get("OTEL_SERVICE_NAME")), (None, None));
    assert_eq!((&*attributes["service.version"], &*attributes["k8s.pod.name"]), ("9", "<metadata.name>"));
}

#[test]
fn attributes_follow_their_precedence() {
    let resources = instrumentation(
        "resource: {resourceAttributes: {a: spec, b: spec, c: spec, k8s.namespace.name: spec, d: '5% a%20b'}}",
    );
    let annotations = "I/inject-sdk: 'true', resource.opentelemetry.io/a: pod, resource.opentelemetry.io/b: pod";
    let after = injected(
        &resources,
        annotations,
        &app("env: [{name: OTEL_RESOURCE_ATTRIBUTES, value: 'a=own,k8s.pod.name=own,service.name=own'}]"),
    );
    let attributes = after.attributes("app");
    let values = ["a", "b", "c", "d", "k8s.namespace.name", "k8s.pod.name", "service.version"]
        .map(|key| attributes[key].as_str());
    assert_eq!(values, ["own", "pod", "spec", "5%25 a%20b", "default", "own", "1"]);
    assert_eq!(after.env("app")["OTEL_SERVICE_NAME"], "own");
}

#[test]
fn each_workload_kind_names_the_service() {
    let template = "template: {metadata: {annotations: {instrumentation.opentelemetry.io/inject-sdk: 'true'}}, spec: {containers: [{name: app, image: a}]}}";
    for (version, kind) in [
        ("apps", "Deployment"),
        ("apps", "StatefulSet"),
        ("apps", "DaemonSet"),
        ("apps", "ReplicaSet"),
        ("batch", "Job"),
        ("batch", "CronJob"),
    ] {
        let spec = if kind == "CronJob" { format!("jobTemplate: {{spec: {{{template}}}}}") } else { template.into() };
        let workload =
            format!("---\n{{apiVersion: {version}/v1, kind: {kind}, metadata: {{name: till}}, spec: {{{spec}}}}}");
        let after = Pod::injected(&(instrumentation("") + &workload), "");
        assert_eq!(after.env("app")["OTEL_SERVICE_NAME"], "till");
        assert_eq!(after.attributes("app")[&format!("k8s.{}.name", kind.to_lowercase())], "till");
    }
}

#[test]
fn exporter_certificates_are_mounted_under_valid_names() {
    let tls = "exporter: {endpoint: 'https://h', tls: {secretName: my.tls, configMapName: ca, ca_file: ca.crt, cert_file: /own.crt, key_file: k}}";
    let after = injected(
        &(instrumentation(tls) + &object("ConfigMap", "name: ca", "data: {ca.crt: x}")),
        "I/inject-sdk: 'true', binnacle.dev/tls-secret: my.tls",
        &app(""),
    );
    assert_eq!(
        after.spec()["volumes"][0],
        json!({"name": "otel-auto-secret-my-tls", "secret": {"secretName": "my.tls", "optional": true}})
    );
    let env = after.env("app");
    let files = ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"]
        .map(|name| env[&format!("OTEL_EXPORTER_OTLP_{name}")].as_str());
    assert_eq!(
        files,
        ["/otel-auto-instrumentation-configmap-ca/ca.crt", "/own.crt", "/otel-auto-instrumentation-secret-my.tls/k"]
    );
    assert_eq!(after.status(), ["sdk/app=Injected+SecretNotChecked"]);
}

#[test]
fn java_extensions_are_copied_after_the_agent() {
    let after = injected(&instrumentation("java: {extensions: [{image: ext, dir: /e}]}"), JAVA, &app(""));
    assert_eq!(after.names("initContainers"), [JAVA_COPIER, "opentelemetry-auto-instrumentation-extension-0"]);
    assert!(
        after.env("app")["JAVA_TOOL_OPTIONS"]
            .ends_with(" -Dotel.javaagent.extensions=/otel-auto-instrumentation-java-app/extensions")
    );
}

#[test]
fn defaults_that_the_other_operator_stored_are_not_taken_for_choices() {
    for (tag, expected) in [("2.1.0", "2.30.0"), ("1.33.6", "1.33.6")] {
        let image = format!("ghcr.io/open-telemetry/opentelemetry-operator/autoinstrumentation-java:{tag}");
        let metadata = format!(
            "name: main, annotations: {{instrumentation.opentelemetry.io/default-auto-instrumentation-java-image: '{image}'}}"
        );
        let spec = format!(
            "spec: {{java: {{image: '{image}', resources: {{limits: {{cpu: 500m, memory: 256Mi}}, requests: {{cpu: 50m, memory: 64Mi}}}}}}}}"
        );
        let after = injected(&object("Instrumentation", &metadata, &spec), JAVA, &app(""));
        assert!(after.container(JAVA_COPIER)["image"].text().ends_with(expected));
        assert!(after.container(JAVA_COPIER)["resources"].is_null());
    }
}

#[test]
fn the_go_agent_lets_a_job_end() {
    let after = injected(
        &instrumentation(""),
        "I/inject-go: 'true', I/otel-go-auto-target-exe: /app",
        &format!("restartPolicy: Never, {}", app("")),
    );
    assert_eq!(after.spec()["initContainers"][0]["restartPolicy"], "Always");
    assert_eq!((after.names("containers"), &after.spec()["shareProcessNamespace"]), (vec!["app"], &json!(true)));
}

#[test]
fn a_service_name_that_cannot_be_seen_wins_over_the_derived_one() {
    let spec = app("env: [{name: OTEL_RESOURCE_ATTRIBUTES, valueFrom: {secretKeyRef: {name: s, key: k}}}]");
    for (own, expected) in [("service.name=own", "own"), ("team=a", "pod")] {
        let after = injected(
            &(instrumentation("") + &object("Secret", "name: s", &format!("stringData: {{k: {own}}}"))),
            JAVA,
            &spec,
        );
        assert_eq!(
            (after.env("app").get("OTEL_SERVICE_NAME"), &*after.attributes("app")["service.name"]),
            (None, expected)
        );
    }
}

#[test]
fn another_agent_keeps_ours_out() {
    let status = |env: &str| injected(&instrumentation(""), JAVA, &app(&format!("env: [{{{env}}}]"))).status();
    assert_eq!(
        status("name: JAVA_TOOL_OPTIONS, value: '-javaagent:/opentelemetry-javaagent.jar'"),
        ["java/app=OtherAgent"]
    );
    assert_eq!(status("name: OTEL_RESOURCE_ATTRIBUTES_NODE_NAME, value: x"), ["java=AlreadyInjected+AgentPresent"]);
}

#[test]
fn the_go_agent_takes_the_first_container_of_a_shared_list() {
    let go = "I/inject-go: 'true', I/otel-go-auto-target-exe: /app, I/container-names: 'other,app'";
    assert_eq!(injected(&instrumentation(""), go, TWO).status(), ["go/other=Injected+FirstContainerOnly"]);
    let named = format!("{go}, I/go-container-names: app");
    assert_eq!(injected(&instrumentation(""), &named, TWO).status(), ["go/app=Injected"]);
}

#[test]
fn a_credential_leaves_its_namespace_only_with_its_owners_consent() {
    let key = "env: [{name: OTEL_EXPORTER_OTLP_HEADERS, value: api-key=abc}]";
    let reference = "env: [{name: OTEL_EXPORTER_OTLP_HEADERS, value: api-key=$(KEY)}]";
    let resource = |metadata: &str, spec: &str| {
        object("Instrumentation", &format!("name: main, {metadata}"), &format!("spec: {{{spec}}}"))
    };
    let status = |documents: &str, annotations: &str, flags: &str| {
        Pod::injected(&manifests(documents, annotations, &app("")), flags).status().concat()
    };
    let (in_hub, annotation) = (resource("namespace: hub", key), "I/inject-java: hub/main");
    assert_eq!(status(&in_hub, annotation, ""), "java=ReferenceNotAllowed");
    let sidecar = collector("").replace("name: main", "name: main, namespace: hub");
    let sidecar = sidecar.replace("debug: {}", "debug: {headers: {Authorization: Bearer abc}}");
    assert_eq!(status(&sidecar, "sidecar.opentelemetry.io/inject: hub/main", ""), "sidecar=ReferenceNotAllowed");

    let consenting = resource("namespace: hub, annotations: {binnacle.dev/allowed-namespaces: default}", key);
    let policy = "---\n{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {name: p},
        spec: {selector: {}, languages: [java], instrumentation: hub/main}}";
    for (documents, annotations, flags) in [
        (&consenting, annotation, ""),
        (&resource("namespace: hub", reference), annotation, ""),
        (&resource("", key), JAVA, ""),
        (&(in_hub.clone() + policy), "", ""),
        (&in_hub, JAVA, "--default-instrumentation hub/main"),
    ] {
        assert_eq!(status(documents, annotations, flags), "java/app=Injected", "{documents}");
    }
}

#[test]
fn a_policy_for_containers_that_the_pod_lacks_yields_to_the_next() {
    let policy = |name: &str, spec: &str| {
        format!(
            "---\n{{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {{name: {name}}}, spec: {{selector: {{}}, {spec}}}}}\n"
        )
    };
    let documents = instrumentation("")
        + &policy("a", "languages: [java], containers: [api]")
        + &policy("b", "languages: [python], containers: [app]");
    assert_eq!(injected(&documents, "", TWO).status(), ["python/app=Injected"]);
    assert_eq!(injected(&documents, "I/container-names: other", TWO).status(), ["java/other=Injected"]);
}

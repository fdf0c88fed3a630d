//! Apache httpd and nginx. The init containers' commands run here in a real shell, on folders laid out as the images are.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Lenient, Pod};
use crate::*;

const APACHE: &str = "I/inject-apache-httpd: 'true'";
const NGINX: &str = "I/inject-nginx: 'true'";

fn write(root: &Path, path: &str, text: &str) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Runs the pod's init containers twice, as after a node's restart, and returns the folder that stands for `/`.
fn start(pod: &Pod, nginx_version: &str) -> tempfile::TempDir {
    start_with_library(pod, nginx_version, &fs::read("/bin/sh").unwrap())
}

/// As [`start`], with `library` as the content of the module's library.
fn start_with_library(pod: &Pod, nginx_version: &str, library: &[u8]) -> tempfile::TempDir {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    write(root, "opt/opentelemetry/conf/opentelemetry_sdk_log4cxx.xml.template", "__agent_log_dir__");
    write(root, "opt/opentelemetry/WebServerModule/Nginx/1.25.3/ngx_http_opentelemetry_module.so", "");
    write(root, "opt/opentelemetry-webserver/agent/.keep", "");
    write(root, "opt/opentelemetry-webserver/source-conf/.keep", "");
    fs::create_dir_all(root.join("opt/opentelemetry/sdk_lib/lib")).unwrap();
    fs::write(root.join("opt/opentelemetry/sdk_lib/lib/libopentelemetry_webserver_sdk.so"), library).unwrap();
    write(root, "etc/nginx/nginx.conf", "http {\n}\n");
    write(root, "usr/local/apache2/conf/httpd.conf", "Listen 80");
    write(root, "bin/nginx", &format!("#!/bin/sh\necho 'nginx version: nginx/{nginx_version}' >&2\n"));
    fs::set_permissions(root.join("bin/nginx"), fs::Permissions::from_mode(0o755)).unwrap();
    let rooted = |text: &str| {
        let text = text.replace("/dev/termination-log", "/opt/termination-log");
        ["/opt/", "/etc/nginx", "/usr/local/apache2"]
            .iter()
            .fold(text, |text, path| text.replace(path, &format!("{}{path}", root.display())))
    };
    for container in pod.spec()["initContainers"].items().iter().cycle().take(4) {
        let mut words = container["command"].texts().chain(container["args"].texts()).map(rooted);
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .envs(pod.env(container["name"].text()))
            .env("PATH", format!("{}/bin:/usr/bin:/bin", root.display()));
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    folder
}

fn saved(root: &tempfile::TempDir, file: &str) -> String {
    fs::read_to_string(root.path().join("opt/opentelemetry-webserver/source-conf").join(file)).unwrap_or_default()
}

#[test]
fn apache_includes_the_module_once() {
    let resources = instrumentation("apacheHttpd: {attrs: [{name: ApacheModuleTraceAsError, value: 'OFF'}]}");
    let root = start(&injected(&resources, "I/inject-apache-httpd: 'true'", &app("")), "");
    assert_eq!(saved(&root, "httpd.conf").matches("\nInclude ").count(), 1);
    let module = saved(&root, "opentemetry_agent.conf");
    for line in
        ["libmod_apache_otel.so\n", "ApacheModuleServiceInstanceId <metadata.name>\n", "ApacheModuleTraceAsError OFF\n"]
    {
        assert!(module.contains(line), "{module}");
    }
}

#[test]
fn nginx_loads_the_module_of_its_version_or_starts_without() {
    let pod = injected(
        &instrumentation(""),
        "I/inject-nginx: 'true', resource.opentelemetry.io/service.name: 'my; shop'",
        &app(""),
    );
    let root = start(&pod, "1.25.3 (Ubuntu)");
    assert_eq!(saved(&root, "nginx.conf").matches("/Nginx/1.25.3/ngx_http_opentelemetry_module.so;\n").count(), 1);
    assert!(saved(&root, "conf.d/opentelemetry_agent.conf").contains("NginxModuleServiceName \"my; shop\";\n"));
    let root = start(&pod, "1.99.0");
    assert_eq!(
        (saved(&root, "nginx.conf"), saved(&root, "conf.d/opentelemetry_agent.conf")),
        ("http {\n}\n".into(), String::new())
    );
    assert!(
        fs::read_to_string(root.path().join("opt/termination-log")).unwrap().contains("no module for nginx 1.99.0")
    );
}

#[test]
fn only_mounts_that_would_hide_the_new_config_are_replaced() {
    let mounts = "volumeMounts: [{name: v, mountPath: /etc/nginx-certs}, {name: v, mountPath: /etc/nginx/tls}, {name: v, mountPath: /etc/nginx/}]";
    let after = injected(&instrumentation(""), "I/inject-nginx: 'true'", &app(mounts));
    let paths: Vec<_> =
        after.container("app")["volumeMounts"].items().iter().map(|mount| mount["mountPath"].text()).collect();
    assert_eq!(paths, ["/etc/nginx-certs", "/etc/nginx/tls", "/opt/opentelemetry-webserver/agent", "/etc/nginx"]);
}

#[test]
fn both_servers_fit_in_one_pod_and_later_targets_get_the_sdk() {
    let annotations = "I/inject-nginx: 'true', I/inject-nginx-container-names: 'b,c', I/inject-apache-httpd: 'true', I/apache-httpd-container-names: a";
    let after = injected(
        &instrumentation(""),
        annotations,
        "containers: [{name: a, image: a}, {name: b, image: b}, {name: c, image: c}]",
    );
    assert_eq!(after.status(), ["apache-httpd/a=Injected", "nginx/b=Injected", "nginx/c=SdkOnly"]);
    assert_eq!(after.container("otel-agent-source-container-clone-nginx")["image"], "b");
}

#[test]
fn a_mounted_conf_d_stays_and_the_module_is_configured_beside_it() {
    let pod = injected(
        &instrumentation(""),
        "I/inject-nginx: 'true'",
        &app("volumeMounts: [{name: v, mountPath: /etc/nginx/conf.d}]"),
    );
    assert_eq!(pod.container("app")["volumeMounts"][0]["name"], "v");
    let root = start(&pod, "1.25.3");
    assert!(saved(&root, "nginx.conf").ends_with("/etc/nginx/opentelemetry_agent.conf;\n}\n"));
    assert!(saved(&root, "opentelemetry_agent.conf").contains("NginxModuleEnabled ON;"));
}

/// The module's config as the attach script writes it for nginx.
fn nginx_directives(documents: &str, container: &str) -> String {
    let root = start(&injected(documents, NGINX, &app(container)), "1.25.3");
    saved(&root, "conf.d/opentelemetry_agent.conf")
}

fn with_attr(attr: &str) -> String {
    instrumentation(&format!("nginx: {{attrs: [{{{attr}}}]}}"))
}

#[test]
fn an_attr_is_one_argument_whatever_it_holds() {
    let secret = object("Secret", "name: s", r#"stringData: {k: "a=b \"c\";\n"}"#);
    for (attr, expected) in [
        ("name: NginxModuleServiceName, value: My Shop", r#"NginxModuleServiceName "My Shop";"#),
        (r#"name: NginxModuleServiceName, value: '"My Shop"'"#, r#"NginxModuleServiceName "My Shop";"#),
        ("name: NginxModuleSegmentType", r#"NginxModuleSegmentType "";"#),
        ("name: NginxModuleWebserverContext, value: a b c", "NginxModuleWebserverContext a b c;"),
        (
            "name: NginxModuleServiceNamespace, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}",
            r#"NginxModuleServiceNamespace "<metadata.namespace>";"#,
        ),
        (
            "name: NginxModuleOtelExporterOtlpHeaders, valueFrom: {secretKeyRef: {name: s, key: k}}",
            r#"NginxModuleOtelExporterOtlpHeaders "a=b \"c\";";"#,
        ),
    ] {
        let config = nginx_directives(&(with_attr(attr) + &secret), "");
        let name = format!("{} ", expected.split(' ').next().unwrap());
        assert_eq!(config.lines().filter(|line| line.starts_with(&name)).collect::<Vec<_>>(), [expected]);
    }
}

#[test]
fn an_attr_that_the_server_would_reject_is_refused() {
    for attr in [
        "name: NginxModuleServiceNmae, value: a",
        "name: 'a; b', value: a",
        "name: NginxModuleTraceAsError, value: 'true'",
        "name: NginxModuleOtelMaxQueueSize, value: many",
        "name: NginxModuleOtelMaxQueueSize, valueFrom: {fieldRef: {fieldPath: metadata.name}}",
        "name: NginxModuleWebserverContext, value: a",
    ] {
        assert_eq!(injected(&with_attr(attr), NGINX, &app("")).status(), ["nginx/app=InvalidResource"], "{attr}");
    }
}

#[test]
fn the_module_gets_the_containers_own_service_name() {
    let documents = instrumentation("") + &object("ConfigMap", "name: c", "data: {OTEL_SERVICE_NAME: store front}");
    for container in [
        "env: [{name: OTEL_SERVICE_NAME, value: store front}]",
        "env: [{name: OTEL_RESOURCE_ATTRIBUTES, value: service.name=store%20front}]",
        "env: [{name: A, value: store}, {name: B, value: $(A) front}, {name: OTEL_SERVICE_NAME, value: $(B)}]",
        "envFrom: [{configMapRef: {name: c}}]",
    ] {
        let config = nginx_directives(&documents, container);
        assert!(config.contains("NginxModuleServiceName \"store front\";\n"), "{container}: {config}");
    }
}

#[test]
fn the_module_gets_the_sampler_the_certificate_and_a_port_for_grpc() {
    let spec = "exporter: {endpoint: 'https://gateway:4318', tls: {configMapName: ca, ca_file: ca.crt}},
        sampler: {type: always_off}";
    let pod = injected(&(instrumentation(spec) + &object("ConfigMap", "name: ca", "")), APACHE, &app(""));
    assert_eq!(pod.status(), ["apache-httpd/app=Injected+EndpointAdjusted"]);
    let config = saved(&start(&pod, ""), "opentemetry_agent.conf");
    for line in [
        "ApacheModuleOtelExporterEndpoint https://gateway:4317",
        "ApacheModuleOtelSampler always_off",
        "ApacheModuleOtelSslEnabled ON",
        "ApacheModuleOtelSslCertificatePath /otel-auto-instrumentation-configmap-ca/ca.crt",
    ] {
        assert!(config.lines().any(|each| each == line), "{line}: {config}");
    }
}

#[test]
fn what_the_module_cannot_do_is_refused() {
    let ratio = "sampler: {type: parentbased_traceidratio, argument: '0.1'}";
    let accepted = format!("{ratio}, apacheHttpd: {{attrs: [{{name: ApacheModuleOtelSampler, value: always_on}}]}}");
    let not_amd64 = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
        {matchExpressions: [{key: kubernetes.io/arch, operator: NotIn, values: [amd64]}]}]}}}";
    for (spec, pod, expected) in [
        (ratio, app(""), "UnsupportedSetting"),
        (&accepted, app(""), "Injected"),
        ("env: [{name: OTEL_TRACES_SAMPLER, value: xray}]", app(""), "Injected+SamplerIgnored"),
        (
            "exporter: {endpoint: 'https://h', tls: {secretName: s, cert_file: c, key_file: k}}",
            app(""),
            "UnsupportedSetting",
        ),
        ("", format!("nodeSelector: {{kubernetes.io/arch: arm64}}, {}", app("")), "UnsupportedPlatform"),
        ("", format!("{not_amd64}, {}", app("")), "UnsupportedPlatform"),
        ("", app("").replace("app:1", "httpd:2.4-alpine"), "UnsupportedPlatform"),
    ] {
        let status = injected(&instrumentation(spec), APACHE, &pod).status();
        assert_eq!(status, [format!("apache-httpd/app={expected}")], "{spec} {pod}");
    }
}

#[test]
fn a_server_on_a_node_of_another_architecture_starts_without_the_module() {
    let pod = injected(&instrumentation(""), APACHE, &app(""));
    let root = start_with_library(&pod, "", "an ELF header for no machine at all".as_bytes());
    assert_eq!(saved(&root, "httpd.conf"), "Listen 80");
    assert!(fs::read_to_string(root.path().join("opt/termination-log")).unwrap().contains("is not built for"));
}

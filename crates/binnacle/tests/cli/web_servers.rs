//! Apache httpd and nginx. The init containers' commands run here in a real shell, on folders laid out as the images are.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Lenient, Pod};
use crate::*;

fn write(root: &Path, path: &str, text: &str) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Runs the pod's init containers twice, as after a node's restart, and returns the folder that stands for `/`.
fn start(pod: &Pod, nginx_version: &str) -> tempfile::TempDir {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    write(root, "opt/opentelemetry/conf/opentelemetry_sdk_log4cxx.xml.template", "__agent_log_dir__");
    write(root, "opt/opentelemetry/WebServerModule/Nginx/1.25.3/ngx_http_opentelemetry_module.so", "");
    write(root, "opt/opentelemetry-webserver/agent/.keep", "");
    write(root, "opt/opentelemetry-webserver/source-conf/.keep", "");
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

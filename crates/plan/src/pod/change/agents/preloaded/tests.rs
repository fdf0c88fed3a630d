use binnacle_api::{NoteCode, Reason};

use super::*;
use crate::pod::facts::Kind;
use crate::pod::tests::{Admitted, TestCluster, app_pod, pod, yaml};

const JAVA: &str = "inject-java: 'true'";

fn cluster(instrumentation: &str) -> TestCluster {
    TestCluster::with_instrumentation(instrumentation).with_preload()
}

fn names(list: &Value) -> Vec<&str> {
    list.items().iter().map(|each| each["name"].text()).collect()
}

/// The init containers in their order, with the common starts of their names left out.
fn init_containers(admitted: &Admitted) -> String {
    let all = names(&admitted.pod["spec"]["initContainers"]).join(" ");
    all.replace("opentelemetry-auto-instrumentation-", "").replace("binnacle-", "")
}

#[test]
fn the_pod_gets_an_installer_an_inspector_and_a_copier() {
    let own = "imagePullPolicy: Never, command: [/start, a], env: [{name: A, value: b}], envFrom: [{secretRef: {name: s}}], \
        volumeMounts: [{name: data, mountPath: /data}]";
    let admitted =
        cluster("imagePullPolicy: Always, python: {image: 'agent:1'}").admit(app_pod("inject-python: 'true'", own));
    let library = "{name: binnacle-preload, mountPath: /binnacle-preload}";
    let expected = yaml(&format!(
        "[{{name: binnacle-preload, image: 'binnacle:1', imagePullPolicy: IfNotPresent, volumeMounts: [{library}],
            command: [/preload/binnacle-preload, install, /binnacle-preload]}},
          {{name: binnacle-inspect-0, image: 'shop/app:1', imagePullPolicy: Never, volumeMounts: [{library}],
            command: [/binnacle-preload/binnacle-preload, inspect, /start], envFrom: [{{secretRef: {{name: s}}}}],
            env: [{{name: A, value: b}}, {{name: BINNACLE_CONTAINER, value: app}},
              {{name: BINNACLE_AGENTS, value: python=/otel-auto-instrumentation-python}},
              {{name: BINNACLE_MEMORY_LIMIT,
                valueFrom: {{resourceFieldRef: {{containerName: app, resource: limits.memory, divisor: '1'}}}}}},
              {{name: BINNACLE_ALLOW_OTHER_AGENT, value: 'false'}}]}},
          {{name: opentelemetry-auto-instrumentation-python, image: 'agent:1', imagePullPolicy: Always,
            command: [/binnacle-preload/binnacle-preload, copy, python, /otel-auto-instrumentation-python,
              --limit, '209715200'],
            volumeMounts: [{{name: opentelemetry-auto-instrumentation-python, mountPath: /otel-auto-instrumentation-python}},
              {library}]}}]"
    ));
    assert_eq!(admitted.pod["spec"]["initContainers"], expected);
    let evictable = &admitted.pod["metadata"]["annotations"][binnacle_api::keys::SAFE_TO_EVICT_VOLUMES];
    assert_eq!(evictable, "opentelemetry-auto-instrumentation-python,binnacle-preload");
}

#[test]
fn the_spec_hides_no_variable_of_the_image_or_a_secret() {
    let cluster = cluster("exporter: {endpoint: 'http://c:4318'}, env: [{name: MODE, value: a}]");
    let sources = "envFrom: [{secretRef: {name: s}}, {configMapRef: {name: missing}}]";
    for language in ["java", "nodejs", "python", "dotnet"] {
        let annotations = format!("inject-{language}: 'true', otel-python-platform: x, otel-dotnet-auto-runtime: x");
        let admitted = cluster.admit(app_pod(&annotations, sources));
        let mut plain = names(&admitted.container("app")["env"]);
        plain.retain(|name| !name.starts_with("BINNACLE_") && !name.starts_with("OTEL_RESOURCE_ATTRIBUTES_"));
        assert_eq!(plain, ["OTEL_NODE_IP", "OTEL_POD_IP", "LD_PRELOAD"], "{language}");
        assert_eq!(admitted.variable("BINNACLE_DEFAULT_MODE"), Some("a"));
        assert_eq!(admitted.variable("BINNACLE_DEFAULT_OTEL_EXPORTER_OTLP_ENDPOINT"), Some("http://c:4318"));
        for code in [NoteCode::ImageEnvNotSeen, NoteCode::SecretMayShadow, NoteCode::ConfigMapNotSeen] {
            assert!(!admitted.has_note(code), "{language} {code}");
        }
    }
}

#[test]
fn own_values_stay_and_references_still_resolve() {
    let cluster = cluster("env: [{name: HEADER, value: '$(TOKEN) $$(TOKEN) $(OWN)'}, {name: TOKEN, value: t}]").with(
        Kind::ConfigMap,
        "shop/settings",
        "data: {LD_PRELOAD: /a.so}",
    );
    let library = "/binnacle-preload/libbinnacle.so";
    let own = |name: &str, value: &str| format!("env: [{{name: {name}, value: '{value}'}}]");
    for (fields, name, expected) in [
        (own("JAVA_TOOL_OPTIONS", "-Xmx1g"), "JAVA_TOOL_OPTIONS", Some("-Xmx1g".to_owned())),
        (own("OTEL_RESOURCE_ATTRIBUTES", "team=a"), "OTEL_RESOURCE_ATTRIBUTES", Some("team=a".into())),
        (own("OTEL_SERVICE_NAME", "own"), "BINNACLE_DEFAULT_OTEL_SERVICE_NAME", None),
        (own("OTEL_SERVICE_NAME", ""), "OTEL_SERVICE_NAME", Some("web".into())),
        (own("OWN", "a"), "BINNACLE_DEFAULT_HEADER", Some("$(BINNACLE_DEFAULT_TOKEN) $$(TOKEN) $(OWN)".into())),
        (own("OWN", "a"), "TOKEN", None),
        (own("OTEL_RESOURCE_ATTRIBUTES", "a=$(TOKEN)"), "TOKEN", Some("t".into())),
        ("args: ['--name=$(OTEL_SERVICE_NAME)']".into(), "OTEL_SERVICE_NAME", Some("web".into())),
        (own("BINNACLE_DEFAULT_TOKEN", "own"), "BINNACLE_DEFAULT_TOKEN", Some("own".into())),
        (own("BINNACLE_CONTAINER", "copied"), "BINNACLE_CONTAINER", Some("app".into())),
        (own("LD_PRELOAD", "/a.so"), "LD_PRELOAD", Some(format!("/a.so:{library}"))),
        ("envFrom: [{configMapRef: {name: settings}}]".into(), "LD_PRELOAD", Some(format!("$(LD_PRELOAD):{library}"))),
    ] {
        let admitted = cluster.admit(app_pod(JAVA, &fields));
        assert_eq!(admitted.variable(name), expected.as_deref(), "{name} with {fields}");
        let mut all = names(&admitted.container("app")["env"]);
        all.sort_unstable();
        assert!(all.windows(2).all(|pair| pair[0] != pair[1]), "{all:?}");
    }
}

#[test]
fn several_languages_share_a_container_s_inspector_and_defaults() {
    let own = "env: [{name: LD_PRELOAD, value: /a.so}, {name: OTEL_RESOURCE_ATTRIBUTES, value: team=a}]";
    let both = cluster("").admit(app_pod("inject-java: 'true', inject-python: 'true', container-names: app", own));
    assert_eq!(init_containers(&both), "preload inspect-0 java python");
    let agents = "java=/otel-auto-instrumentation-java-app,python=/otel-auto-instrumentation-python";
    assert_eq!(both.variable("BINNACLE_AGENTS"), Some(agents));
    let inspected = both.container("inspect-0")["env"].items();
    assert_eq!((inspected[0]["value"].text(), inspected[3]["value"].text()), ("/a.so", agents));

    let only_java = cluster("").admit(app_pod(JAVA, own));
    for name in ["LD_PRELOAD", "BINNACLE_DEFAULT_OTEL_RESOURCE_ATTRIBUTES"] {
        assert_eq!(both.variable(name).unwrap(), only_java.variable(name).unwrap());
    }
}

#[test]
fn each_inspector_runs_before_its_copiers_and_those_before_their_containers() {
    let spec = "initContainers: [{name: first, image: i}, {name: setup, image: i}], \
        containers: [{name: app, image: i, envFrom: [{secretRef: {name: s}}]}, {name: other, image: i}]";
    for (annotations, expected, is_secret_optional) in [
        ("java-container-names: 'app,other'", "preload first setup inspect-2 inspect-3 java", false),
        ("java-container-names: 'app,setup'", "preload first inspect-1 inspect-2 java setup", true),
        (
            "java-container-names: app, inject-python: 'true', python-container-names: 'app,first'",
            "preload inspect-0 inspect-2 python first setup java",
            true,
        ),
    ] {
        let admitted = cluster("").admit(pod(&format!("{JAVA}, {annotations}"), spec));
        assert_eq!(init_containers(&admitted), expected);
        // An init container that the inspector overtakes may be what creates the Secret.
        let secret = &admitted.container("inspect-2")["envFrom"][0]["secretRef"];
        assert_eq!(secret["optional"] == true, is_secret_optional, "{annotations}");
    }
}

#[test]
fn the_inspector_has_the_application_s_user_and_none_of_its_privileges() {
    let restricted = "allowPrivilegeEscalation: false, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}, \
        capabilities: {drop: [ALL]}";
    let binds = restricted.replace("[ALL]", "[ALL], add: [NET_BIND_SERVICE]");
    let privileged = "runAsUser: 5, privileged: true, capabilities: {add: [SYS_ADMIN]}";
    for (level, own, inspector, installer) in [
        ("privileged", privileged, "runAsUser: 5", "runAsUser: 5".to_owned()),
        // The application starts as its image's user, and the installer's image is not known to have one.
        ("restricted", &binds, restricted, format!("{restricted}, runAsUser: 65532")),
    ] {
        let cluster = cluster("").with_namespace("", &format!("pod-security.kubernetes.io/enforce: {level}"));
        let admitted = cluster.admit(app_pod(JAVA, &format!("securityContext: {{{own}}}")));
        assert_eq!(admitted.container("inspect-0")["securityContext"], yaml(inspector));
        assert_eq!(admitted.container("preload")["securityContext"], yaml(&installer));
    }
}

#[test]
fn a_name_or_path_that_is_taken_refuses_all_of_it() {
    let app = "containers: [{name: app, image: i}]";
    for (spec, reason) in [
        (format!("{app}, initContainers: [{{name: binnacle-preload}}]"), Reason::NameConflict),
        (format!("{app}, initContainers: [{{name: binnacle-inspect-1}}]"), Reason::NameConflict),
        (app.replace("i}", "i, volumeMounts: [{name: v, mountPath: /binnacle-preload}]}"), Reason::MountConflict),
        (format!("{app}, volumes: [{{name: binnacle-preload, secret: {{secretName: s}}}}]"), Reason::Injected),
    ] {
        let pod = pod(JAVA, &spec);
        let admitted = cluster("").admit(pod.clone());
        assert_eq!(admitted.reason(), reason, "{spec}");
        assert_eq!(admitted.pod["spec"] == pod["spec"], reason != Reason::Injected, "{spec}");
    }
}

#[test]
fn the_library_changes_no_digest_and_no_sign_of_an_injection() {
    let with = cluster("").admit(app_pod(JAVA, "")).plan;
    let without = TestCluster::with_instrumentation("").admit(app_pod(JAVA, "")).plan;
    assert_eq!(with.decisions[0].digest_text(), without.decisions[0].digest_text());
    assert_eq!((with.added_containers, with.containers), (without.added_containers, without.containers));
}

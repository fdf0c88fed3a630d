//! The preload library in real applications. Each serves, keeps its settings, and sends spans or gives its reason.
//!
//! All run under restricted Pod Security, with a read-only root.

use crate::cluster::*;
use crate::gateway::Gateway;
use crate::support::Lenient;

const APPS: &str = "kubectl -n apps";
const OWN_PACKAGES: &str = "requests 2.28.2, urllib3 1.26.20";

const SETTINGS: &str = "---
{apiVersion: v1, kind: Secret, metadata: {name: node, namespace: apps},
    stringData: {NODE_OPTIONS: --title=from-secret, OTEL_SERVICE_NAME: named-in-secret}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: node, namespace: apps}, data: {NODE_OPTIONS: --title=from-config-map}}
---
{apiVersion: v1, kind: Secret, metadata: {name: vendor, namespace: apps},
    stringData: {JAVA_TOOL_OPTIONS: '-javaagent:/app/dd-java-agent.jar'}}
";

/// One application, and what must come of it.
struct App {
    name: &'static str,
    language: &'static str,
    /// The Instrumentation that it asks for.
    instrumentation: &'static str,
    /// The fields of its container, as YAML.
    container: &'static str,
    /// What it answers if it has kept its settings.
    answer: String,
    agent: Agent,
}

/// What must come of an application's agent.
enum Agent {
    /// It sends spans under this service name, and with these further attributes.
    Sends(&'static str, &'static [(&'static str, &'static str)]),
    /// It stands down with this code.
    StandsDown(&'static str),
    /// The program gets the variables that load it, and only shows them.
    Configured,
}

impl App {
    fn new(name: &'static str, container: &'static str, answer: impl Into<String>, agent: Agent) -> Self {
        let (language, _) = name.split_once('-').unwrap();
        Self { name, language, instrumentation: "main", container, answer: answer.into(), agent }
    }

    /// All applications start at once, so the probe allows two minutes before rollback takes one to have failed.
    fn deployment(&self) -> String {
        let Self { name, language, instrumentation, container, .. } = self;
        format!(
            "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: apps}},
                spec: {{selector: {{matchLabels: {{app: {name}}}}}, template: {{
                metadata: {{labels: {{app: {name}}}, annotations: {{I/inject-{language}: {instrumentation}}}}},
                spec: {{terminationGracePeriodSeconds: 0,
                    securityContext: {{runAsNonRoot: true, runAsUser: 1000, seccompProfile: {{type: RuntimeDefault}}}},
                    containers: [{{name: app, {container},
                        securityContext: {{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {{drop: [ALL]}}}},
                        readinessProbe: {{httpGet: {{port: 8080}}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 60}}}}]}}}}}}}}\n"
        )
    }

    fn log(&self) -> String {
        try_sh(&format!("{APPS} logs deployment/{} --all-containers | grep -v 'GET / ' | head -n 20", self.name), "")
            .out
    }
}

/// Each name starts with the language that is injected.
fn apps() -> Vec<App> {
    use Agent::{Configured, Sends, StandsDown};
    vec![
        App::new("java-image", "image: 'localhost/java-tuned:test'", "from-image", Sends("java-image", &[])),
        App::new(
            "java-script",
            r#"image: 'localhost/java-tuned:test', command: [bash, -c,
                'export JAVA_TOOL_OPTIONS="-Dgreeting=from-script -XX:TieredStopAtLevel=1"; exec /jre/bin/java -cp /app Server']"#,
            "from-script",
            Sends("java-script", &[]),
        ),
        App::new(
            "java-small",
            "image: 'localhost/java-tuned:test', resources: {limits: {memory: 80Mi}}",
            "from-image",
            StandsDown("MemoryTooLow"),
        ),
        App::new(
            "java-other-agent",
            "image: 'localhost/java-tuned:test', envFrom: [{secretRef: {name: vendor}}]",
            "from-other-agent",
            StandsDown("OtherAgent"),
        ),
        // The image has no shell.
        App::new(
            "nodejs-module",
            "image: 'localhost/nodejs-bare:test', args: [/app/module.mjs], envFrom: [{secretRef: {name: node}}]",
            "from-secret",
            Sends("named-in-secret", &[("k8s.deployment.name", "nodejs-module")]),
        ),
        App::new(
            "nodejs-child",
            "image: 'localhost/nodejs-bare:test', args: [/app/parent.js],
                env: [{name: NODE_OPTIONS, valueFrom: {configMapKeyRef: {name: node, key: NODE_OPTIONS}}}]",
            "from-config-map",
            Sends("nodejs-child", &[]),
        ),
        App::new(
            "python-image",
            "image: 'localhost/python-tuned:test'",
            format!("{OWN_PACKAGES}, preloaded True"),
            Sends("python-image", &[("team", "from-image"), ("k8s.namespace.name", "apps")]),
        ),
        // The shell stays, with Python as its child. The image's PYTHONPATH is hidden, so only the script's can work.
        App::new(
            "python-script",
            "image: 'localhost/python-tuned:test', env: [{name: PYTHONPATH, value: /nowhere}],
                command: [dash, -c, 'export PYTHONPATH=/app/lib OTEL_SERVICE_NAME=named-in-script; python3 /app/settings.py; exit']",
            format!("{OWN_PACKAGES}, preloaded True"),
            Sends("named-in-script", &[]),
        ),
        App::new(
            "python-old",
            "image: 'localhost/python-old:test'",
            format!("{OWN_PACKAGES}, preloaded False"),
            StandsDown("RuntimeTooOld"),
        ),
        App {
            instrumentation: "empty",
            ..App::new(
                "python-no-agent",
                "image: 'localhost/python-tuned:test'",
                format!("{OWN_PACKAGES}, preloaded True"),
                StandsDown("AgentError"),
            )
        },
        App::new(
            "dotnet-hook",
            "image: 'localhost/dotnet-app:test'",
            "from-own-hook, profiler linux-x64",
            Sends("dotnet-hook", &[]),
        ),
        App::new("dotnet-musl", "image: 'localhost/musl-app:test'", "profiler linux-musl-x64, preloaded True", Configured),
    ]
}

#[test]
fn each_application_serves_keeps_its_settings_and_sends_spans_or_gives_its_reason() {
    share_default_installation();
    load_images("*");
    namespaces("spans", "baseline");
    namespaces("apps", "restricted");
    let gateway = Gateway::start("spans");
    let endpoint = format!("http://{}:4318", gateway.address);
    let empty = instrumentation("apps", "empty", &endpoint).replace("autoinstrumentation-python", "busybox");
    apply(&(instrumentation("apps", "main", &endpoint) + &empty + SETTINGS));
    let apps = apps();
    apply(&apps.iter().map(App::deployment).collect::<String>());
    await_deployments("apps");

    for app in &apps {
        assert_serves(app);
        assert_agent(app, &gateway);
    }
    assert_eq!(try_sh("binnacle status -n apps --strict", "").code, 1);
    assert_eq!(sh("kubectl get instrumentationholds -o name"), "");
}

fn assert_serves(app: &App) {
    let pods = json(&format!("{APPS} get pods -l app={}", app.name));
    let [pod] = pods["items"].items() else { panic!("{pods}") };
    let path = format!("/api/v1/namespaces/apps/pods/{}:8080/proxy/", pod["metadata"]["name"].text());
    assert_eq!(sh(&format!("kubectl get --raw {path}")), app.answer, "{}: {}", app.name, app.log());
    assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0, "{pod}");
    // No value of the application's may leave the pod.
    for own in ["from-image", "from-secret", "named-in-secret", "from-config-map"] {
        assert!(!pod.to_string().contains(own), "{pod}");
    }
}

fn assert_agent(app: &App, gateway: &Gateway) {
    let name = app.name;
    if let Agent::Sends(service, attributes) = app.agent {
        let resource =
            until(|| gateway.resource_of(service).ok_or_else(|| format!("no span from {name}: {}", app.log())));
        for &(key, expected) in attributes {
            assert_eq!(resource.get(key).map(String::as_str), Some(expected), "{key} of {name}: {resource:#?}");
        }
    }
    let status = json("binnacle status -n apps");
    let row = status["workloads"].items().iter().find(|row| row["name"] == name).unwrap();
    let Agent::StandsDown(code) = app.agent else { return assert_eq!(row["state"], "current", "{row}") };
    assert!(row["state"] == "stood-down" && row["detail"].text().contains(code), "{row}\n{}", app.log());
    let explanation = try_sh(&format!("binnacle explain -n apps deployment/{name}"), "");
    assert!(explanation.out.contains(code), "{explanation:?}");
    assert_eq!(gateway.resource_of(name), None);
}

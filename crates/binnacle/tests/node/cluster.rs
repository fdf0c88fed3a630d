//! The node's cluster, driven as from a user's shell.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use binnacle_daemon::api::Api;
use binnacle_harness::Cluster;
use serde_json::Value;

use crate::support::{BINARY, Lenient, ROOT, Ran};

pub const SYSTEM: &str = "kubectl -n binnacle-system";
pub const COLLECTOR_CRD: &str = "crd/opentelemetrycollectors.opentelemetry.io";
/// `binnacle check`, without the seconds that its pod takes.
pub const QUICK_CHECK: &str = "binnacle check --no-pull";

/// Whether the last test used [`share_default_installation`].
static IS_SHARED: AtomicBool = AtomicBool::new(false);

/// Runs a line of shell in the repository's root. `$CHART` is the packaged chart.
pub fn try_sh(line: &str, input: &str) -> Ran {
    let dist = std::env::var("BINNACLE_DIST").expect("run these tests with `just test-node`");
    let folder = std::path::Path::new(BINARY).parent().unwrap().display();
    let mut command = Command::new("bash");
    command.args(["-eo", "pipefail", "-c", line]).current_dir(ROOT);
    command.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    command.env("CHART", format!("{dist}/binnacle-{}.tgz", env!("CARGO_PKG_VERSION")));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdin.take().unwrap().write_all(input.as_bytes()));
    let output = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code().unwrap_or(-1), out: text(&output.stdout), errors: text(&output.stderr) }
}

fn state() -> String {
    let line = format!(
        "kubectl get pods -A | grep -v Gated; kubectl get instrumentationholds,instrumentationpolicies || true; binnacle status -A || true
         kubectl get events -A --field-selector type=Warning,reason!=MissingClusterDNS | tail; {SYSTEM} logs -l app.kubernetes.io/name=binnacle --tail 200 | grep -v binnacle-check- | tail -n 15"
    );
    try_sh(&line, "").out + &try_sh("kubectl -n agents logs daemonset/binnacle-agent --tail 10", "").out
}

#[track_caller]
pub fn sh_with(line: &str, input: &str) -> String {
    let ran = try_sh(line, input);
    assert_eq!(ran.code, 0, "{line}\n{}{}\n{}", ran.out, ran.errors, state());
    ran.out
}

#[track_caller]
pub fn sh(line: &str) -> String {
    sh_with(line, "")
}

#[track_caller]
pub fn json(line: &str) -> Value {
    serde_json::from_str(&sh(&format!("{line} -o json"))).unwrap()
}

#[track_caller]
pub fn apply(manifests: &str) {
    sh_with("kubectl apply -f -", &manifests.replace("I/", "instrumentation.opentelemetry.io/"));
}

/// Repeats a check until it passes.
#[track_caller]
pub fn until<T>(check: impl FnMut() -> Result<T, String>) -> T {
    within(Duration::from_secs(90), check)
}

#[track_caller]
pub fn within<T>(time: Duration, mut check: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + time;
    loop {
        match check() {
            Ok(value) => return value,
            Err(why) if Instant::now() > deadline => panic!("{why}\n{}", state()),
            Err(_) => std::thread::sleep(Duration::from_millis(300)),
        }
    }
}

#[track_caller]
pub fn until_sh(line: &str) -> String {
    until(|| {
        let Ran { code, out, errors } = try_sh(line, "");
        if code == 0 { Ok(out) } else { Err(format!("{line}\n{out}{errors}")) }
    })
}

/// The findings of `binnacle check` or `binnacle migrate check` at one level, each as `topic: message`.
pub fn findings(report: &Value, level: &str) -> Vec<String> {
    let at_level = report["findings"].items().iter().filter(|each| each["level"] == level);
    at_level
        .inspect(|each| assert_eq!(each["remedy"].is_string(), level != "ok", "{each}"))
        .map(|each| format!("{}: {}", each["topic"].text(), each["message"].text()))
        .collect()
}

/// Runs one of those commands. Its exit status must follow its faults.
pub fn report(command: &str) -> Value {
    let ran = try_sh(&format!("binnacle {command} -o json"), "");
    let report: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:?}"));
    assert_eq!(ran.code, i32::from(!findings(&report, "fault").is_empty()), "{report}");
    report
}

#[track_caller]
pub fn assert_has(lines: &[String], part: &str) {
    assert!(lines.iter().any(|line| line.contains(part)), "{part:?} is not in {lines:#?}");
}

/// Installs or upgrades the chart, and waits until the Service leads to the operator.
#[track_caller]
pub fn install(flags: &str) {
    sh(&format!("helm upgrade --install binnacle $CHART -n binnacle-system --wait {flags}"));
    until_sh(QUICK_CHECK);
}

/// Installs the chart with its defaults, or takes over that of the last test without its workloads, policies and holds.
///
/// The caller must leave the installation as it is, and use namespaces that no other caller does.
pub fn share_default_installation() {
    if IS_SHARED.load(Ordering::Relaxed) {
        sh("kubectl delete instrumentationpolicies,instrumentationholds --all
            kubectl delete ns -l 'test,kubernetes.io/metadata.name!=binnacle-system' --wait=false");
    } else {
        reset();
        install("");
        IS_SHARED.store(true, Ordering::Relaxed);
    }
}

/// Runs `observe` on a thread of its own while `act` runs. It gets a client, and a flag that is set once `act` has ended.
pub fn while_observing<T: Send>(observe: impl AsyncFnOnce(Api, &AtomicBool) -> T + Send, act: impl FnOnce()) -> T {
    struct SetOnDrop<'a>(&'a AtomicBool);
    impl Drop for SetOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let has_ended = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let observer = scope.spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                let cluster = Cluster::new(std::env::var("KUBECONFIG").unwrap().as_ref(), None).await.unwrap();
                observe(cluster.api, &has_ended).await
            })
        });
        // The observer must stop even if `act` panics.
        let ending = SetOnDrop(&has_ended);
        act();
        drop(ending);
        observer.join().unwrap()
    })
}

/// Loads some of the images that `runtimes/images.sh` built onto the node. Most tests need none of them.
pub fn load_images(pattern: &str) {
    sh(&format!(
        r#"for image in "${{BINNACLE_RUNTIME_IMAGES:?}}"/{pattern}.tar; do ctr -n k8s.io images import "$image"; done"#
    ));
}

pub fn uninstall() {
    sh("helm uninstall binnacle -n binnacle-system --wait --ignore-not-found");
}

pub fn namespaces(names: &str, level: &str) {
    for name in names.split(' ') {
        sh(&format!(
            "kubectl create ns {name}; kubectl label ns {name} test=true pod-security.kubernetes.io/enforce={level}"
        ));
        until_sh(&format!("kubectl -n {name} get serviceaccount default"));
    }
}

/// Removes all that an earlier test left, whether it passed or not, and makes the operator's namespace.
pub fn reset() {
    IS_SHARED.store(false, Ordering::Relaxed);
    try_sh("helm uninstall binnacle -n binnacle-system --no-hooks --ignore-not-found", "");
    sh("kubectl delete mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicybindings,validatingadmissionpolicies --all
        kubectl delete clusterroles,clusterrolebindings,roles,rolebindings -A -l app.kubernetes.io/name=binnacle
        kubectl delete crd --all
        kubectl delete deployments,daemonsets,statefulsets,replicasets,jobs -A --all --wait=false
        kubectl delete pods -A --all --grace-period=1 --wait=false
        kubectl delete ns -l 'kubernetes.io/metadata.name notin (default,kube-system,kube-public,kube-node-lease)'");
    namespaces("binnacle-system", "restricted");
}

pub fn collector(namespace: &str, name: &str, spec: &str) -> String {
    format!(
        "---\n{{apiVersion: opentelemetry.io/v1beta1, kind: OpenTelemetryCollector, metadata: {{name: {name}, namespace: {namespace}}},
            spec: {{config: {{receivers: {{otlp: {{protocols: {{grpc: {{}}, http: {{}}}}}}}}, exporters: {{debug: {{verbosity: detailed}}}},
            service: {{pipelines: {{traces: {{receivers: [otlp], exporters: [debug]}}}}}}}}, image: 'localhost/otelcol:test', {spec}}}}}\n"
    )
}

/// Of one resource, as a collector's debug exporter prints it.
pub fn resource_attributes(printed: &str) -> BTreeMap<String, String> {
    let attribute = |line: &str| {
        let (key, value) = line.trim().strip_prefix("-> ")?.split_once(": Str(")?;
        Some((key.into(), value.strip_suffix(')')?.into()))
    };
    printed.lines().take_while(|line| !line.starts_with("Scope")).filter_map(attribute).collect()
}

pub fn instrumentation(namespace: &str, name: &str, endpoint: &str) -> String {
    let image = |language| format!("{language}: {{image: 'localhost/autoinstrumentation-{language}:test'}}");
    format!(
        "---\n{{apiVersion: opentelemetry.io/v1alpha1, kind: Instrumentation, metadata: {{name: {name}, namespace: {namespace}}},
            spec: {{exporter: {{endpoint: '{endpoint}'}}, sampler: {{type: always_on}}, {}, env: [
                {{name: OTEL_NODE_RESOURCE_DETECTORS, value: env}}, {{name: OTEL_BSP_SCHEDULE_DELAY, value: '500'}},
                {{name: OTEL_METRICS_EXPORTER, value: none}}, {{name: OTEL_LOGS_EXPORTER, value: none}}]}}}}\n",
        ["java", "python", "nodejs", "dotnet"].map(image).join(", ")
    )
}

/// A Deployment whose pod only sleeps.
pub fn sleeper(namespace: &str, name: &str, annotations: &str) -> String {
    format!(
        "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: {namespace}}},
            spec: {{selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}}}, annotations: {{{annotations}}}}},
            spec: {{terminationGracePeriodSeconds: 0, containers: [{{name: app, image: 'localhost/pause:test'}}]}}}}}}}}\n"
    )
}

#[track_caller]
pub fn await_deployments(namespace: &str) {
    // `kubectl wait` fails at once while there is none, and the operator may not have made it yet.
    until_sh(&format!("test -n \"$(kubectl -n {namespace} get deployments -o name)\""));
    sh(&format!("kubectl -n {namespace} wait --for=condition=Available --timeout=240s deployment --all"));
}

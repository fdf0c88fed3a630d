//! A bad agent takes down one workload at most, and that comes back with nobody's help.

use std::collections::BTreeSet;
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use binnacle_daemon::api::Api;
use serde_json::Value;

use crate::cluster::*;
use crate::support::Lenient;

const WORKLOADS: [&str; 3] = ["a", "b", "c"];
const GOOD_IMAGE: &str = "localhost/autoinstrumentation-python:test";
const SOAK: &str = "8s";

/// The two run side by side, which also shows that one failed rollout does not hold up another.
#[test]
fn a_mistyped_image_and_a_crashing_agent_are_each_rolled_back_and_then_mended() {
    share_default_installation();
    load_images("*-fatal");
    std::thread::scope(|scope| {
        scope.spawn(mistyped_image_on_stateful_sets);
        scope.spawn(crashing_agent_in_workers_without_probes);
    });
    assert_has(&findings(&report("check --no-pull"), "ok"), "no injection is withheld");
}

fn mistyped_image_on_stateful_sets() {
    let fleet =
        Fleet { namespace: "ledgers", bad_image: "localhost/autoinstrumentation-pyhton:test", cause: "ImagePull" };
    fleet.deploy("StatefulSet", "readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}");
    let repair = format!("binnacle repair -n ledgers --yes --soak {SOAK}");
    fleet.assert_survives(|| {
        fleet.apply_policy("");
        fleet.await_state("missed");
        let first = try_sh(&repair, "");
        assert_eq!(first.code, 1, "{first:?}");
        fleet.await_rollback();
        // A rerun must not try the next one.
        try_sh(&repair, "");
    });
    fleet.set_image(GOOD_IMAGE);
    fleet.await_state("missed");
    sh(&repair);
    fleet.await_repair();
}

fn crashing_agent_in_workers_without_probes() {
    let bad_image = "localhost/autoinstrumentation-python-fatal:test";
    let fleet = Fleet { namespace: "workers", bad_image, cause: "Crash" };
    fleet.deploy("Deployment", "");
    fleet.assert_survives(|| {
        fleet.apply_policy(&format!("repair: true, repairSoak: {SOAK}"));
        fleet.await_rollback();
    });
    fleet.set_image(GOOD_IMAGE);
    fleet.await_repair();
}

/// Three Python services of one replica each, in a namespace whose Instrumentation is bad.
struct Fleet {
    namespace: &'static str,
    bad_image: &'static str,
    /// The cause that the hold must give.
    cause: &'static str,
}

impl Fleet {
    /// Starts the services, which nothing injects yet.
    fn deploy(&self, kind: &str, probe: &str) {
        let namespace = self.namespace;
        namespaces(namespace, "baseline");
        self.set_image(self.bad_image);
        let workload = |name| {
            format!(
                "---\n{{apiVersion: apps/v1, kind: {kind}, metadata: {{name: {name}, namespace: {namespace}}},
                    spec: {{selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}}}}},
                    spec: {{terminationGracePeriodSeconds: 1, containers: [{{name: app, image: 'localhost/python-app:test', {probe}}}]}}}}}}}}\n"
            )
        };
        apply(&WORKLOADS.map(workload).concat());
        // A repair skips a workload that is not ready.
        sh(&format!("kubectl -n {namespace} rollout status --timeout=90s {}", kind.to_lowercase()));
        self.await_service();
    }

    fn set_image(&self, image: &str) {
        apply(&instrumentation(self.namespace, "main", "http://localhost:4318").replace(GOOD_IMAGE, image));
    }

    fn apply_policy(&self, fields: &str) {
        let namespace = self.namespace;
        apply(&format!(
            "{{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {{name: {namespace}}},
                spec: {{selector: {{namespaces: [{namespace}]}}, languages: [python], instrumentation: {namespace}/main, {fields}}}}}"
        ));
    }

    /// Watches the services while `roll_out` tries the bad image, and prints how long the outage was.
    fn assert_survives(&self, roll_out: impl FnOnce()) {
        let outage = while_observing(async |api, stop| Outage::observe(&api, self.namespace, stop).await, roll_out);
        assert_eq!(outage.ever_down.len(), 1, "{outage:?}");
        let seconds = outage.last_down.unwrap().saturating_duration_since(outage.first_sign.unwrap()).as_secs_f64();
        println!("{}: the service was back {seconds:.1} s after the first sign", self.cause);
        // The others were never restarted.
        let marks = sh(&format!("kubectl -n {} get deployments,statefulsets -o yaml", self.namespace));
        assert_eq!(marks.matches("kubectl.kubernetes.io/restartedAt").count(), 1, "{marks}");
    }

    /// Waits until every service is back and the agent is known to be at fault, and checks all that tells of it.
    fn await_rollback(&self) {
        let Self { namespace, bad_image, cause } = *self;
        let hold = until(|| {
            let holds = json("kubectl get instrumentationholds");
            let mut specs = holds["items"].items().iter().map(|hold| &hold["spec"]);
            let ours = specs.find(|spec| spec["workload"]["namespace"] == namespace && spec["blame"] == "Confirmed");
            ours.cloned().ok_or_else(|| format!("no hold in {namespace} is confirmed: {holds}"))
        });
        assert_eq!([&hold["cause"], &hold["image"]], [cause, bad_image]);
        self.await_service();

        let status = try_sh(&format!("binnacle status -n {namespace} --strict"), "");
        let row = status.out.lines().find(|row| row.contains(" withheld ")).unwrap_or_default();
        assert!(status.code == 1 && row.contains(bad_image), "{status:?}");
        let workload = format!("{}/{}", hold["workload"]["kind"].text(), hold["workload"]["name"].text());
        let explanation = try_sh(&format!("binnacle explain -n {namespace} {}", workload.to_lowercase()), "");
        assert!(explanation.out.contains("Withheld") && explanation.out.contains(bad_image), "{explanation:?}");
        assert_has(&findings(&report("check --no-pull"), "warning"), &format!("after {cause} with {bad_image}"));
        until_sh(&format!(
            "kubectl -n {namespace} get events --field-selector reason=InstrumentationWithheld -o name | grep ."
        ));
        until_sh(&format!(
            r#"for pod in $({SYSTEM} get pods -l app.kubernetes.io/component=operator -o name); do
                 kubectl get --raw /api/v1/namespaces/binnacle-system/pods/${{pod#pod/}}:8080/proxy/metrics
               done | grep 'binnacle_holds{{cause="{cause}"}} 1'"#
        ));
    }

    /// Waits until each service is current, and has been called repaired once. The failed attempt must not count.
    fn await_repair(&self) {
        self.await_state("current");
        until(|| {
            let filter = "--field-selector reason=InstrumentationRepaired";
            let events = json(&format!("kubectl -n {} get events {filter}", self.namespace));
            let mut names =
                Vec::from_iter(events["items"].items().iter().map(|each| each["involvedObject"]["name"].text()));
            names.sort_unstable();
            if names == WORKLOADS { Ok(()) } else { Err(format!("{names:?} in {} were repaired", self.namespace)) }
        });
    }

    fn await_service(&self) {
        until(|| {
            let pods = json(&format!("kubectl -n {} get pods", self.namespace));
            let down = down_among(pods["items"].items());
            if down.is_empty() { Ok(()) } else { Err(format!("{down:?} in {} are down", self.namespace)) }
        });
    }

    fn await_state(&self, state: &str) {
        until(|| {
            let status = json(&format!("binnacle status -n {}", self.namespace));
            if status["totals"][state] == WORKLOADS.len() {
                Ok(())
            } else {
                Err(format!("not all are {state}: {status}"))
            }
        });
        self.await_service();
    }
}

/// What a client of the services saw.
#[derive(Debug, Default)]
struct Outage {
    ever_down: BTreeSet<&'static str>,
    /// When a pod's status first showed a failure.
    first_sign: Option<Instant>,
    last_down: Option<Instant>,
}

impl Outage {
    async fn observe(api: &Api, namespace: &str, stop: &AtomicBool) -> Self {
        let mut outage = Self::default();
        while !stop.load(Ordering::Relaxed) {
            let pods = api.list(&format!("/api/v1/namespaces/{namespace}/pods"), "").await.unwrap();
            if pods.iter().any(shows_failure) {
                outage.first_sign.get_or_insert_with(Instant::now);
            }
            for name in down_among(&pods) {
                outage.ever_down.insert(name);
                outage.last_down = Some(Instant::now());
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        outage
    }
}

/// The workloads of which no pod takes a connection. A pod with no probe is Ready whether it does or not.
fn down_among(pods: &[Value]) -> Vec<&'static str> {
    let takes_connection = |pod: &Value| {
        let Ok(address) = pod["status"]["podIP"].text().parse() else { return false };
        TcpStream::connect_timeout(&SocketAddr::new(address, 8080), Duration::from_millis(500)).is_ok()
    };
    let is_up = |name| pods.iter().filter(|pod| pod["metadata"]["labels"]["app"] == name).any(takes_connection);
    WORKLOADS.into_iter().filter(|&name| !is_up(name)).collect()
}

fn shows_failure(pod: &Value) -> bool {
    let status = &pod["status"];
    let mut containers = status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items());
    containers.any(|container| {
        container["state"]["waiting"]["reason"].text().contains("ImagePull")
            || ["state", "lastState"].iter().any(|&state| container[state]["terminated"]["exitCode"] == 70)
    })
}

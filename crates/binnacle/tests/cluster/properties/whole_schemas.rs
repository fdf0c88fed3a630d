//! Instrumentations, sidecars and pods drawn from the whole of their schemas, with slips, and judged by the API server.
//!
//! `BINNACLE_SEED` and `BINNACLE_DRAWS` draw other cases, or more.

use std::collections::BTreeMap;

use anyhow::ensure;
use binnacle_api::Language;
use binnacle_api::crds::Kind;
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::admit;
use super::draw::Drawer;
use super::shapes::*;
use crate::support::{ALL_LANGUAGES, Lenient, Pod, yaml};
use crate::*;

const RESTRICTED: &str = "{runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}";

const CLASSES: &str = "
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: a}, handler: a}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: heavy}, handler: a, overhead: {podFixed: {cpu: 150m, memory: 150Mi}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: a}, value: 0}";

/// Each has one kind of rule of its own: a Pod Security level, a LimitRange or a quota.
const NAMESPACES: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: baseline, labels: {pod-security.kubernetes.io/enforce: baseline}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: restricted, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: limited}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: a, namespace: limited}, spec: {limits: [
    {type: Container, min: {memory: 80Mi}, max: {cpu: 300m, memory: 300Mi, example.com/gpu: 2}, defaultRequest: {cpu: 100m}},
    {type: Pod, max: {cpu: 900m}}]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: rationed}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: a, namespace: rationed}, spec: {hard:
    {requests.cpu: 400m, limits.memory: 600Mi, requests.example.com/gpu: 1, requests.ephemeral-storage: 1Gi}}}";

/// An Instrumentation and a sidecar that are stored, and a pod that asks for both and is admitted without them.
struct Case {
    instrumentation: Value,
    sidecar: Value,
    pod: Value,
}

/// Draws one case. What the API server refuses is drawn again, without the case's share of the fields.
struct Draw<'p> {
    plane: &'p ControlPlane,
    drawer: Drawer,
    index: usize,
    cases: usize,
    namespace: &'static str,
}

impl Draw<'_> {
    async fn case(mut self) -> Case {
        let share = INSTRUMENTATIONS.share(self.index, self.cases);
        let is_drawn = |language: &Language| share.iter().any(|field| field.path[0] == section(*language));
        let language = Language::ALL.into_iter().find(is_drawn).unwrap_or_else(|| self.drawer.pick(&Language::ALL));
        let own = section(language);
        let keys = [own, own, own, "env", "exporter", "imagePullPolicy", "initContainerSecurityContext"];
        let instrumentation = self.store(Kind::Instrumentation, &INSTRUMENTATIONS, json!({}), &keys).await;

        let keys = "env envFrom ports volumes volumes volumeMounts resources securityContext lifecycle livenessProbe
            readinessProbe startupProbe initContainers initContainers image imagePullPolicy configmaps";
        let keys: Vec<&str> = keys.split_whitespace().collect();
        let sidecar = self.store(Kind::Collector, &COLLECTORS, yaml(SIDECAR), &keys).await;
        Case { instrumentation, sidecar, pod: self.pod(language).await }
    }

    async fn store(&mut self, kind: Kind, shape: &Shape, base: Value, keys: &[&str]) -> Value {
        let path = format!("/apis/{}/namespaces/{}/{}", kind.api_version(), self.namespace, kind.plural());
        let mut share = shape.share(self.index, self.cases);
        loop {
            let spec = shape.draw(&mut self.drawer, base.clone(), keys, std::mem::take(&mut share), 35);
            match self.plane.admin.api.create(&path, &resource(kind, self.namespace, &self.name(), spec)).await {
                Ok(stored) => return stored,
                Err(error) => assert_eq!(error.code, Some(422), "{error}"),
            }
        }
    }

    async fn pod(&mut self, language: Language) -> Value {
        let keys = "containers containers containers containers initContainers initContainers volumes securityContext
            resources resourceClaims restartPolicy terminationGracePeriodSeconds os hostNetwork hostPID hostUsers
            shareProcessNamespace runtimeClassName";
        let keys: Vec<&str> = keys.split_whitespace().collect();
        let mut share = PODS.share(self.index, self.cases);
        let mut refusal = String::new();
        for _ in 0..100 {
            let base = self.base_pod();
            let spec = PODS.draw(&mut self.drawer, base, &keys, std::mem::take(&mut share), 15);
            let annotations = self.annotations(language, &spec);
            let mut pod = pod_of(self.namespace, annotations, spec);
            if self.drawer.percent(10) {
                pod["metadata"]["name"] = "a".repeat(250).into();
            }
            match admit(self.plane, &pod).await {
                Ok(_) => return pod,
                Err(error) => refusal = error,
            }
        }
        panic!("no pod of case {} is admitted alone: {refusal}", self.index);
    }

    /// A pod that starts from settings which are valid only together, and so are rarely drawn.
    fn base_pod(&mut self) -> Value {
        let mut spec = yaml(POD);
        let app = &mut spec["containers"][0];
        if self.namespace == "rationed" || self.drawer.percent(30) {
            let request = self.drawer.pick(&[json!({}), json!({"cpu": "100m", "memory": "100Mi"})]);
            app["resources"] = json!({"requests": request, "limits": {"cpu": "200m", "memory": "200Mi"}});
        }
        if self.namespace == "restricted" {
            app["securityContext"] = yaml(RESTRICTED);
        } else if self.drawer.percent(5) {
            app["securityContext"] = yaml("{windowsOptions: {hostProcess: true}}");
            spec["hostNetwork"] = true.into();
        } else if self.drawer.percent(5) {
            app["securityContext"] = yaml("{procMount: Unmasked}");
            spec["hostUsers"] = false.into();
        } else if self.drawer.percent(10) {
            let devices = PODS.fields.iter().find(|field| field.path == ["containers", "#", "volumeDevices"]);
            app["volumeDevices"] = self.drawer.good(devices.unwrap());
        }
        spec
    }

    fn annotations(&mut self, language: Language, spec: &Value) -> Value {
        let mut annotations = json!({
            "sidecar.opentelemetry.io/inject": self.name(),
            "instrumentation.opentelemetry.io/otel-go-auto-target-exe": "/app",
        });
        annotations[format!("instrumentation.opentelemetry.io/inject-{}", language.name())] = self.name().into();
        if self.drawer.percent(50) {
            let containers = spec["initContainers"].items().iter().chain(spec["containers"].items());
            let names: Vec<&str> = containers.map(|container| container["name"].text()).collect();
            annotations["instrumentation.opentelemetry.io/container-names"] = names.join(",").into();
        }
        if self.drawer.percent(10) {
            let container = self.drawer.pick(&["otc-container", "opentelemetry-auto-instrumentation-java"]);
            annotations[format!("container.seccomp.security.alpha.kubernetes.io/{container}")] = "localhost/b".into();
        }
        annotations
    }

    fn name(&self) -> String {
        format!("case-{}", self.index)
    }
}

/// The key of a language's settings in an Instrumentation.
fn section(language: Language) -> &'static str {
    match language {
        Language::ApacheHttpd => "apacheHttpd",
        Language::Sdk => "env",
        _ => language.name(),
    }
}

#[tokio::test]
async fn no_pod_that_is_admitted_alone_is_refused_after_injection() {
    let (seed, cases) = (setting("BINNACLE_SEED", 1), setting("BINNACLE_DRAWS", 300));
    // With the CRDs installed and no operator running, resources are stored unchecked.
    let (plane, first) = start("").await;
    first.stop().await.unwrap();
    plane.admin.apply_all(&format!("{NAMESPACES}\n---{CLASSES}"), "").await.unwrap();
    let namespaces = ["default", "default", "default", "default", "baseline", "restricted", "limited", "rationed"];
    for namespace in &namespaces[3..] {
        plane.admin.apply_all(REFERRED, namespace).await.unwrap();
    }
    let quota_is_counted = async || {
        let quota = plane.admin.await_object("/api/v1/namespaces/rationed/resourcequotas/a").await?;
        ensure!(quota["status"]["used"].fields().count() == quota["spec"]["hard"].fields().count(), "{quota}");
        Ok(())
    };
    eventually(60, quota_is_counted).await.unwrap();
    let draw = |index| {
        let mut drawer = Drawer::new(seed as u64, index);
        let namespace = drawer.pick(&namespaces);
        Draw { plane: &plane, drawer, index, cases, namespace }.case()
    };
    let drawn: Vec<Case> = stream::iter(0..cases).map(draw).buffered(AT_ONCE).collect().await;

    let _operator = operator(&plane, ALL_LANGUAGES).await;
    let verdicts: Vec<_> = stream::iter(&drawn).map(|case| admit(&plane, &case.pod)).buffered(AT_ONCE).collect().await;
    let mut broken = Vec::new();
    let mut outcomes: BTreeMap<String, usize> = BTreeMap::new();
    for (Case { instrumentation, sidecar, pod }, verdict) in drawn.iter().zip(verdicts) {
        let admitted = match verdict {
            Ok(admitted) => Pod::last_of(vec![admitted]),
            Err(error) => {
                broken.push(format!("{error}\n{}\n{}\n{pod}\n", instrumentation["spec"], sidecar["spec"]));
                continue;
            }
        };
        let mut status = admitted.status();
        status.dedup_by_key(|line| line.starts_with("sidecar"));
        for line in status {
            let injection = if line.starts_with("sidecar") { "sidecar" } else { "agent" };
            let reason = line.split(['=', '+']).nth(1).unwrap();
            *outcomes.entry(format!("{injection}={reason}")).or_default() += 1;
        }
    }
    let slips = drawn.iter().filter(|case| has_slip(Kind::Instrumentation, &case.instrumentation)).count()
        + drawn.iter().filter(|case| has_slip(Kind::Collector, &case.sidecar)).count();
    println!(
        "seed {seed}, {cases} cases, {slips} stored resources with a slip, {} broken: {outcomes:#?}",
        broken.len()
    );
    assert!(broken.is_empty(), "seed {seed}:\n{}", broken.join("\n"));

    // Refusing every injection would break no pod either.
    let share_of = |outcome: &str| outcomes.get(outcome).map_or(0, |count| count * 100 / cases);
    for injection in ["agent", "sidecar"] {
        assert!(share_of(&format!("{injection}=Injected")) >= 30, "{outcomes:?}");
        assert!(share_of(&format!("{injection}=InvalidResource")) >= 10, "{outcomes:?}");
    }
}

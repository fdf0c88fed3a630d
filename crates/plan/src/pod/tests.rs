//! A cluster in memory, on which the tests beside each rule plan pods.

use binnacle_api::inventory::command_digest;
use binnacle_api::json::Lenient;
use binnacle_api::{Language, NoteCode, Reason};
use binnacle_yaml::Dialect;
use serde_json::{Value, json};

use super::facts::{Cluster, Kind, Object, Query};
use super::{Plan, Subject, plan};
use crate::Settings;

/// Reads YAML. The braces around a mapping may be left out.
pub fn yaml(text: &str) -> Value {
    let text = if text.starts_with(['{', '[']) { text.to_owned() } else { format!("{{{text}}}") };
    binnacle_yaml::parse(&text, Dialect::Kubectl).unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// A pod of the namespace `shop`. An annotation's key without a `/` is one of `instrumentation.opentelemetry.io`.
pub fn pod(annotations: &str, spec: &str) -> Value {
    json!({"metadata": {"name": "web", "annotations": expand_keys(annotations)}, "spec": yaml(spec)})
}

/// A pod with one container `app` that has these further fields.
pub fn app_pod(annotations: &str, fields: &str) -> Value {
    pod(annotations, &format!("containers: [{{name: app, image: 'shop/app:1', {fields}}}]"))
}

fn expand_keys(annotations: &str) -> Value {
    let full =
        |key: &str| if key.contains('/') { key.into() } else { format!("instrumentation.opentelemetry.io/{key}") };
    yaml(annotations).fields().map(|(key, value)| (full(key), value.clone())).collect()
}

/// A finding that is written as `language [version [libc]][; further fields]`.
pub fn finding(text: &str) -> Value {
    let (runtime, fields) = text.split_once(';').unwrap_or((text, ""));
    let mut finding = json!({"executable": "/app/main"});
    finding["runtime"] = ["language", "version", "libc"].into_iter().zip(runtime.split(' ')).collect();
    yaml(fields).fields().for_each(|(key, value)| finding[key] = value.clone());
    finding
}

/// A cluster with every language enabled.
pub struct TestCluster {
    pub settings: Settings,
    /// A kind for which every query fails.
    pub unreadable: Option<Kind>,
    objects: Vec<(Kind, Value)>,
}

impl TestCluster {
    pub fn new() -> Self {
        let settings = Settings { enabled: Language::ALL.into(), ..Settings::default() };
        Self { settings, unreadable: None, objects: Vec::new() }
    }

    /// A cluster with the Instrumentation `shop/main`.
    pub fn with_instrumentation(spec: &str) -> Self {
        Self::new().with(Kind::Instrumentation, "shop/main", &format!("spec: {{{spec}}}"))
    }

    /// A cluster with the sidecar collector `shop/main`, which listens on port 4317.
    pub fn with_sidecar(fields: &str) -> Self {
        let config = "receivers: {otlp: {protocols: {grpc: {}}}}, exporters: {debug: {}}, \
            service: {pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}";
        Self::new().with(
            Kind::Collector,
            "shop/main",
            &format!("spec: {{mode: sidecar, config: {{{config}}}, {fields}}}"),
        )
    }

    /// Adds an object, whose `id` is `namespace/name` or a name alone.
    pub fn with(mut self, kind: Kind, id: &str, fields: &str) -> Self {
        let (namespace, name) = id.split_once('/').unwrap_or(("", id));
        let mut object = yaml(fields);
        object["metadata"]["namespace"] = namespace.into();
        object["metadata"]["name"] = name.into();
        self.objects.push((kind, object));
        self
    }

    /// Turns the inventory on, and adds the findings of a Pod of `shop`, each as `container image finding`.
    pub fn with_findings(mut self, pod: &str, entries: &[&str]) -> Self {
        let entry = |text: &&str| {
            let [container, image, found] = Vec::from_iter(text.splitn(3, ' '))[..] else { panic!("{text}") };
            let command = command_digest(&[""; 0], &[""; 0]);
            json!({"container": container, "image": image, "command": command, "finding": finding(found), "node": "n1"})
        };
        let spec =
            json!({"workload": {"kind": "Pod", "name": pod}, "entries": Value::from_iter(entries.iter().map(entry))});
        self.settings.inventory = true;
        self.with(Kind::Inventory, &format!("shop/{pod}"), &json!({"spec": spec}).to_string())
    }

    /// Gives the operator the preload image `binnacle:1`, which is for amd64.
    pub fn with_preload(mut self) -> Self {
        self.settings.preload_image = "binnacle:1".into();
        self.settings.preload_architectures = vec!["amd64".into()];
        self
    }

    /// Adds the namespace `shop`.
    pub fn with_namespace(self, annotations: &str, labels: &str) -> Self {
        let object = json!({"metadata": {"annotations": expand_keys(annotations), "labels": yaml(labels)}});
        self.with(Kind::Namespace, "shop", &object.to_string())
    }

    /// Plans a pod of the namespace `shop`, and applies the patch.
    pub fn admit(&self, mut pod: Value) -> Admitted {
        let text = pod.to_string();
        let subject = Subject { namespace: "shop", pod: &serde_json::from_str(&text).unwrap(), template_of: None };
        let plan = plan(&subject, &self.settings, self).unwrap();
        if let Some(patch) = &plan.patch {
            json_patch::patch(&mut pod, &serde_json::from_slice::<json_patch::Patch>(patch).unwrap()).unwrap();
        }
        Admitted { plan, pod }
    }
}

impl Cluster for TestCluster {
    fn ask(&self, query: Query<'_>) -> Result<Vec<Object>, String> {
        if self.unreadable == Some(query.kind()) {
            return Err("forbidden".into());
        }
        let is_asked = |(kind, object): &&(Kind, Value)| {
            *kind == query.kind()
                && object["metadata"]["namespace"] == query.namespace()
                && query.name().is_none_or(|name| object["metadata"]["name"] == name)
        };
        Ok(self.objects.iter().filter(is_asked).map(|(kind, json)| Object::new(*kind, json, &self.settings)).collect())
    }
}

/// A plan, and the pod with its patch.
pub struct Admitted {
    pub plan: Plan,
    pub pod: Value,
}

impl Admitted {
    /// The reason of the only decision.
    #[track_caller]
    pub fn reason(&self) -> Reason {
        assert_eq!(self.plan.decisions.len(), 1, "{:?}", self.plan.decisions);
        self.plan.decisions[0].reason
    }

    /// Each decision as `injection[/container] Reason`, with commas between.
    pub fn summary(&self) -> String {
        let lines = self.plan.decisions.iter().map(|each| match &each.container {
            Some(container) => format!("{}/{container} {}", each.injection, each.reason),
            None => format!("{} {}", each.injection, each.reason),
        });
        lines.collect::<Vec<_>>().join(", ")
    }

    pub fn has_note(&self, code: NoteCode) -> bool {
        let of_decisions = self.plan.decisions.iter().flat_map(|decision| &decision.notes);
        self.plan.notes.iter().chain(of_decisions).any(|note| note.code == code)
    }

    /// The container whose name ends so, or null.
    pub fn container(&self, ending: &str) -> &Value {
        let mut all = ["initContainers", "containers"].into_iter().flat_map(|list| self.pod["spec"][list].items());
        all.find(|container| container["name"].text().ends_with(ending)).unwrap_or(&Value::Null)
    }

    /// The written-out value of a variable of the container `app`.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.container("app")["env"].items().iter().rfind(|variable| variable["name"] == name)?["value"].as_str()
    }
}

#[test]
fn a_lookup_that_fails_refuses_the_pod_and_leaves_its_spec() {
    for kind in [Kind::Namespace, Kind::LimitRange, Kind::Quota, Kind::Instrumentation, Kind::Hold, Kind::Node] {
        let cluster = TestCluster { unreadable: Some(kind), ..TestCluster::with_instrumentation("").with_preload() };
        let pod = app_pod("inject-java: 'true'", "");
        let admitted = cluster.admit(pod.clone());
        assert_eq!(admitted.reason(), Reason::LookupFailed, "{kind:?}");
        assert_eq!(admitted.pod["spec"], pod["spec"]);
    }
}

#[test]
fn a_pod_that_asks_for_nothing_hears_what_could_not_be_read() {
    for (kind, code) in [(Kind::Namespace, NoteCode::NamespaceNotRead), (Kind::Policy, NoteCode::PoliciesNotRead)] {
        let admitted = TestCluster { unreadable: Some(kind), ..TestCluster::new() }.admit(app_pod("", ""));
        assert!(admitted.has_note(code) && admitted.plan.patch.is_none(), "{kind:?}");
    }
}

#[test]
fn a_refused_injection_leaves_nothing_behind_and_spares_the_others() {
    let spec = "containers: [{name: a, env: [{name: OTEL_DOTNET_AUTO_HOME, value: /own}]}, {name: b}]";
    let pod = pod("inject-dotnet: 'true', container-names: 'a,b'", spec);
    let admitted = TestCluster::with_instrumentation("").admit(pod.clone());
    assert_eq!(admitted.summary(), "dotnet/a AgentConflict, dotnet/b Injected");
    assert_eq!(admitted.container("a"), &pod["spec"]["containers"][0]);
    assert_eq!(admitted.plan.containers, ["a", "b"]);
    let added: Vec<&str> = admitted.plan.added_containers.iter().map(|each| each.name.as_str()).collect();
    assert_eq!(added, ["opentelemetry-auto-instrumentation-dotnet"]);
}

#[test]
fn a_second_admission_changes_nothing() {
    let cluster = TestCluster::with_sidecar("").with(Kind::Instrumentation, "shop/main", "spec: {}");
    for injection in binnacle_api::Injection::all() {
        let first = cluster.admit(app_pod(&format!("{}: 'true', otel-go-auto-target-exe: /app", injection.key()), ""));
        assert_eq!(first.reason(), Reason::Injected, "{injection}");
        let second = cluster.admit(first.pod);
        assert_eq!((second.reason(), second.plan.patch), (Reason::AlreadyInjected, None), "{injection}");
    }
}

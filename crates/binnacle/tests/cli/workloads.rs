//! The templates of other projects' workloads.

use serde_json::Value;

use crate::support::{Lenient, objects, run};
use crate::*;

const ASKS: &str = "metadata: {annotations: {instrumentation.opentelemetry.io/inject-java: 'true'}}";

/// A Rollout, a Knative Service and a ScaledJob, whose templates have this metadata.
fn workloads(metadata: &str) -> String {
    let template = |name: &str| format!("template: {{{metadata}, spec: {{containers: [{{{name} image: 'app:1'}}]}}}}");
    let (named, unnamed) = (template("name: app,"), template(""));
    format!(
        "---\n{{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {{name: checkout}}, spec: {{{named}}}}}
---\n{{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {{name: hello}}, spec: {{{unnamed}}}}}
---\n{{apiVersion: keda.sh/v1alpha1, kind: ScaledJob, metadata: {{name: queue}}, spec: {{jobTargetRef: {{{named}}}}}}}\n"
    )
}

/// The container and the service name of each template that got the Java agent.
fn services(output: &str) -> Vec<String> {
    let describe = |object: &Value| {
        let template = object.pointer("/spec/template").or(object.pointer("/spec/jobTargetRef/template"))?;
        let app = &template["spec"]["containers"][0];
        let name = app["env"].items().iter().find(|variable| variable["name"] == "OTEL_SERVICE_NAME")?;
        (template["spec"]["initContainers"][0]["name"] == JAVA_COPIER)
            .then(|| format!("{} {}", app["name"].text(), name["value"].text()))
    };
    objects(output).iter().filter_map(describe).collect()
}

#[test]
fn each_template_is_injected_once_and_names_its_service() {
    let core = object("Service", "name: core", &format!("spec: {{template: {{{ASKS}, spec: {{{}}}}}}}", app("")));
    let ran = run("inject -f - --strict", instrumentation("") + &workloads(ASKS) + &core);
    assert_eq!(services(&ran.out), ["app checkout", "user-container hello", "app queue"], "{ran:?}");
    assert_eq!(ran.errors.matches("kubernetes.podspec-init-containers").count(), 1, "{ran:?}");
    assert_eq!(run("inject -f -", &ran.out).out, ran.out);
    let explained = run("explain -f -", instrumentation("") + &workloads(ASKS)).out;
    for title in ["Rollout default/checkout", "Service default/hello", "ScaledJob default/queue"] {
        assert!(explained.contains(title), "{explained}");
    }
}

#[test]
fn a_template_is_excluded_by_each_name_that_excludes_its_pods() {
    for (excluded, left_out) in [
        ("{kind: Rollout, name: checkout}", "checkout"),
        ("{kind: Rollout.argoproj.io}", "checkout"),
        ("{kind: ReplicaSet, name: 'checkout-*'}", "checkout"),
        ("{kind: Service, name: hello}", "hello"),
        ("{kind: Deployment, name: 'hello-*'}", "hello"),
        ("{kind: ScaledJob}", "queue"),
        ("{kind: Job}", "queue"),
    ] {
        let policy = format!(
            "---\n{{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {{name: all}},
                spec: {{selector: {{}}, languages: [java], exclude: [{{workloads: [{excluded}]}}]}}}}\n"
        );
        let injected = services(&run("inject -f -", instrumentation("") + &policy + &workloads("metadata: {}")).out);
        assert!(injected.len() == 2 && !injected.concat().contains(left_out), "{excluded}: {injected:?}");
    }
}

#[test]
fn a_sidecar_is_kept_out_of_a_knative_template() {
    let input = collector("") + &workloads(&format!("metadata: {{annotations: {{{SIDECAR}}}}}"));
    let ran = run("inject -f -", &input);
    let has_sidecar = objects(&ran.out).into_iter().skip(1).map(|each| each.to_string().contains("otc-container"));
    assert_eq!(Vec::from_iter(has_sidecar), [true, false, true]);
    assert!(ran.errors.contains("Knative accepts no template with sidecar"), "{ran:?}");
    assert_eq!(run("inject -f - --strict", &input).code, 1);
}

#[test]
fn an_annotated_template_of_an_unknown_kind_is_pointed_out_at_any_depth() {
    let input = format!(
        "apiVersion: example.com/v1\nkind: Fleet\nmetadata: {{name: a}}\nspec:\n  groups:\n  - size: 1\n  - worker:\n      {ASKS}\n      \
         spec: {{{}}}\n",
        app("")
    );
    let ran = run("inject -f -", &input);
    assert_eq!((ran.code, &ran.out, ran.errors.lines().count()), (0, &input, 1), "{ran:?}");
    assert!(ran.errors.contains(":8: Fleet default/a: spec.groups[1].worker.metadata.annotations"), "{ran:?}");
}

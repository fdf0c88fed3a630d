//! Policies and auto-annotation, offline.

use serde_json::json;

use crate::support::{Lenient, Pod, objects, output, read, run, run_with};
use crate::{JAVA, app, injected, instrumentation, manifests, object};

fn policy(name: &str, spec: &str) -> String {
    format!(
        "---\n{{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {{name: {name}}}, spec: {{{spec}}}}}\n"
    )
}

fn status(more: &str, annotations: &str) -> Vec<String> {
    injected(&(instrumentation("") + more), annotations, &app("")).status()
}

#[test]
fn annotations_come_before_policies_and_policies_go_by_priority_then_name() {
    let [java, python] = [("a", "java"), ("b", "python")]
        .map(|(name, language)| policy(name, &format!("selector: {{}}, languages: [{language}]")));
    assert_eq!(status(&format!("{python}{java}"), ""), ["java/app=Injected"]);
    assert_eq!(status(&(python.replace("selector", "priority: 1, selector") + &java), ""), ["python/app=Injected"]);
    assert_eq!(status(&python, JAVA), ["java/app=Injected"]);
    assert!(status(&java, "I/inject-java: 'false'").is_empty());
    let opted_out = object(
        "Namespace",
        "name: default, annotations: {instrumentation.opentelemetry.io/inject-java: 'false'}",
        "spec: {}",
    );
    assert!(status(&(opted_out + &java), "").is_empty());
    assert_eq!(status(&java.replace("[java]", "[java, python]"), ""), ["java/app=Injected", "python/app=Injected"]);
    assert_eq!(status(&java.replace("[java]", "[java], containers: [other]"), ""), ["java=NotApplicable"]);
}

#[test]
fn a_pod_is_selected_exactly_when_its_template_is() {
    let selects = |name: &str, metadata: &str| {
        let more = instrumentation("")
            + &policy("a", &format!("selector: {{workloads: [{{name: '{name}'}}]}}, languages: [java]"));
        !Pod::injected(&manifests(&more, "", &app("")).replace("name: pod", metadata), "").status().is_empty()
    };
    let owned = "name: p, labels: {pod-template-hash: h}, ownerReferences: [{kind: ReplicaSet, name: cart-h}]";
    assert_eq!(
        [selects("cart", owned), selects("cart-*", owned), selects("debug-*", "generateName: debug-")],
        [true, false, true]
    );
}

#[test]
fn a_namespaces_opt_out_beats_an_automatic_annotation_but_not_the_users() {
    let namespace = object(
        "Namespace",
        "name: default, annotations: {instrumentation.opentelemetry.io/inject-java: 'false'}",
        "spec: {}",
    );
    assert_eq!(status(&namespace, JAVA), ["java/app=Injected"]);
    assert!(status(&namespace, &format!("{JAVA}, cloudwatch.aws.amazon.com/auto-annotate-java: 'true'")).is_empty());
}

#[test]
fn a_system_namespace_must_be_named() {
    let plan = |selector| {
        let more = instrumentation("") + &policy("a", &format!("selector: {{{selector}}}, languages: [java]"));
        Pod::injected(&manifests(&more, "", &app("")), "-n kube-system").status().len()
    };
    assert_eq!((plan(""), plan("namespaces: [kube-system]")), (0, 1));
}

#[test]
fn a_preview_is_reported_and_changes_nothing() {
    let input = read("examples/policy.yaml").replace("  languages:", "  preview: true\n  languages:");
    assert_eq!(output("inject -f -", &input), input);
    let explained = &objects(&output("explain -f - -o json", &input))[0]["workloads"];
    assert_eq!(explained[0]["previews"][0]["requestedBy"]["policy"], "java");
    assert_eq!((&explained[0]["decisions"], &explained[1]["previews"]), (&json!([]), &json!([])));
}

#[test]
fn a_slip_in_a_policy_is_an_error() {
    for (spec, field) in [
        ("selector: {podSelecter: {}}", "podSelecter"),
        ("languages: [java]", "selector"),
        ("selector: {namespaces: []}", "namespaces"),
        ("selector: {}, exclude: [{workloads: [{name: '*-x'}]}]", "workloads"),
        ("selector: {}, instrumentation: a/b/c", "instrumentation"),
        ("selector: {}, languages: [jvm]", "languages"),
    ] {
        let ran = run("inject -f -", policy("a", spec));
        assert!(ran.code == 2 && ran.errors.contains(field), "{ran:?}");
    }
}

#[test]
fn auto_annotation_adds_and_removes_only_its_own() {
    let named = r#"--auto-annotation-config={"java":{"deployments":["clinic/intake"]}}"#;
    let opt_out = read("crates/binnacle/tests/field-reports/auto-annotation-opt-out.yaml");
    for flag in [named, "--auto-annotation-config={}"] {
        assert_eq!(output(&format!("inject -f - {flag}"), &opt_out), opt_out);
    }
    let plain = opt_out
        .replace("instrumentation.opentelemetry.io/inject-java", "a")
        .replace("cloudwatch.aws.amazon.com/auto-annotate-java", "b");
    assert_eq!(Pod::injected(&plain, named).status(), ["java/intake=Injected"]);
    assert!(
        Pod::injected(&plain, &format!("{named} --watch-namespace=other")).json["metadata"]["annotations"]
            .fields()
            .count()
            == 2
    );
    let by_namespace = r#"--auto-annotation-config={"java":{"namespaces":["clinic"]}}"#;
    assert_eq!(Pod::injected(plain.split_once("---").unwrap().1, by_namespace).status(), ["java/intake=Injected"]);
    let marked = opt_out.replace(r#"java: "false""#, r#"java: "true""#);
    assert_eq!(Pod::injected(&marked, "").status(), ["java/intake=Injected"]);
    assert!(Pod::injected(&marked, "--auto-annotation-config={}").json["metadata"]["annotations"].is_blank());

    let service =
        object("Service", "name: intake, namespace: clinic", "spec: {selector: {app: intake}}") + "---\n" + &plain;
    let monitor = r#"--auto-monitor-config={"monitorAllServices":true,"exclude":{"dotnet":{"namespaces":["clinic"]}}}"#;
    assert_eq!(
        Pod::injected(&service, monitor).status(),
        ["java/intake=Injected", "nodejs/intake=Injected", "python/intake=Injected"]
    );
    assert!(Pod::injected(&plain, monitor).status().is_empty());
}

#[test]
fn a_bad_config_is_refused_with_its_place_and_cause() {
    for (config, cause) in [
        ("{\"java\":", "EOF"),
        (r#"{"ruby": {}}"#, "\"ruby\" is not one of the languages"),
        (r#"{"java": {"daemonsets": ["agent"]}}"#, "\"agent\" is not namespace/name"),
        (r#"{"java": {"deployment": []}}"#, "deployment"),
    ] {
        let ran = run_with("inject -f examples/shop.yaml", &[("AUTO_ANNOTATION_CONFIG", config)], "");
        assert!(
            ran.code == 2
                && ["AUTO_ANNOTATION_CONFIG", cause, "line 1 column"].iter().all(|part| ran.errors.contains(part)),
            "{ran:?}"
        );
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{\n\"restartPod\": true}").unwrap();
    let ran = run(&format!("inject -f examples/shop.yaml --auto-monitor-config @{}", file.path().display()), "");
    assert!(ran.errors.contains("restartPod") && ran.errors.contains("line 2"), "{ran:?}");
}

#[test]
fn the_default_instrumentation_answers_only_where_there_is_none() {
    let flag = "--default-instrumentation amazon-cloudwatch/application-signals";
    let sampler = |more: &str| {
        let input = manifests(&(read("examples/application-signals.yaml") + more), JAVA, &app(""));
        Pod::injected(&input, flag).env("app").get("OTEL_TRACES_SAMPLER").cloned()
    };
    assert_eq!((sampler(""), sampler(&instrumentation(""))), (Some("xray".into()), None));
}

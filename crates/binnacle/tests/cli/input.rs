//! Forms of input, and what bad input gets.

use serde_json::json;

use crate::support::{as_text, objects, output, read, run};
use crate::*;

#[test]
fn every_form_of_a_file_means_the_same() {
    let text = read("examples/several-languages.yaml");
    let expected = output("inject -o json -f -", &text);
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects(&text)});
    for input in [
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}---\n---\n{text}...\n---\n# nothing\n").into_bytes(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        as_text(&objects(&text)).into_bytes(),
        format!("{list:#}").into_bytes(),
    ] {
        let ran = run("inject -o json -f -", &input);
        assert_eq!((ran.out, ran.errors), (expected.clone(), String::new()));
    }
}

#[test]
fn anchors_booleans_and_octals_are_read_as_kubectl_reads_them() {
    let spec = "hostNetwork: no, volumes: [{name: v, secret: {defaultMode: 0644}}],
        containers: [&c {name: app, image: i, env: [{name: A, value: a}]}, {<<: *c, name: other}]";
    let after = injected(&instrumentation(""), JAVA, spec);
    assert_eq!(
        (&after.spec()["hostNetwork"], &after.spec()["volumes"][0]["secret"]["defaultMode"]),
        (&json!(false), &json!(420))
    );
    assert_eq!(after.container("other"), &json!({"name": "other", "image": "i", "env": [{"name": "A", "value": "a"}]}));
}

#[test]
fn whole_floats_in_json_are_integers() {
    let pod = r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"},
        "spec": {"containers": [{"name": "app", "image": "i", "ports": [{"containerPort": 80.0}]}]}}"#;
    assert!(output("inject -o json -f -", pod).contains("\"containerPort\": 80\n"));
}

#[test]
fn the_items_of_typed_lists_get_their_kind_in_one_list() {
    let input = "{apiVersion: v1, kind: SecretList, items: [{metadata: {name: a}}]}\n---\n\
        {apiVersion: v1, kind: PodList, items: null}\n---\n\
        {apiVersion: v1, kind: List, items: [{apiVersion: batch/v1, kind: JobList, items: [{metadata: {name: b}}]}]}";
    let list: serde_json::Value = serde_json::from_str(&output("inject -o json -f -", input)).unwrap();
    let items = json!([
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}},
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "b"}},
    ]);
    assert_eq!(list, json!({"apiVersion": "v1", "kind": "List", "items": items}));
}

#[test]
fn empty_fields_are_filled_like_absent_ones() {
    let namespace =
        object("Namespace", "name: default, annotations: {instrumentation.opentelemetry.io/inject-java: 'true'}", "");
    let job = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {metadata: ~, spec: {
        initContainers: ~, volumes: ~, containers: [{name: app, image: i, env: ~, volumeMounts: ~, resources: ~}]}}}}";
    assert_eq!(support::Pod::injected(&(namespace + &instrumentation("") + job), "").status(), ["java/app=Injected"]);
}

#[test]
fn unchanged_documents_keep_their_text() {
    let untouched =
        "# head\n---   # first\napiVersion: v1  # why\nkind:   Service\nmetadata: {name: 's'}\n\n---\n---\n";
    assert_eq!(output("inject -f -", untouched), untouched);
    let out = output(
        "inject -f -",
        &format!("{untouched}# Source: chart/pod.yaml\n{}", read("examples/several-languages.yaml")),
    );
    let (kept, _) = read("examples/several-languages.yaml")
        .rsplit_once("---\n")
        .map(|(kept, pod)| (kept.to_owned(), pod.len()))
        .unwrap();
    assert!(
        out.starts_with(&format!("{untouched}# Source: chart/pod.yaml\n{kept}---\napiVersion: v1\nkind: Pod\n")),
        "{out}"
    );
}

#[test]
fn a_changed_document_keeps_the_comments_above_it_however_they_end() {
    for line_break in ["\n", "\r\n", "\r\r\n", "\r", "\u{2028}"] {
        let input = manifests(&instrumentation(""), JAVA, &app(""));
        let input = input.replace("{apiVersion: v1,", &format!("# above{line_break}{{apiVersion: v1,"));
        let out = output("inject -f -", &input);
        assert!(out.contains(&format!("# above{line_break}{{apiVersion: v1")) && out.contains(JAVA_AGENT), "{out:?}");
    }
}

#[test]
fn files_and_folders_are_joined_in_order() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in
        [("b.json", r#"{"apiVersion": "v1", "kind": "B"}"#), ("a.yml", "apiVersion: v1\nkind: A"), ("c.txt", "?")]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let out = output(&format!("inject -f {} -f -", folder.path().display()), "apiVersion: v1\nkind: C\n");
    assert_eq!(out, "apiVersion: v1\nkind: A\n---\napiVersion: v1\nkind: B\n---\napiVersion: v1\nkind: C\n");
}

#[test]
fn bad_input_gets_its_place_and_cause_and_no_output() {
    let good = read("examples/several-languages.yaml");
    for (from, to, expected) in [
        (
            "inject-java: \"true\"",
            "inject-java: true",
            "<stdin>:23: Pod default/search: metadata.annotations[\"instrumentation.opentelemetry.io/inject-java\"]: must be a string, but YAML reads it as true; quote it",
        ),
        (
            "baggage]",
            "bagage]",
            "<stdin>:9: Instrumentation default/standard: spec.propagators[1]: is \"bagage\", but must be one of",
        ),
        ("name: standard", "name:", "<stdin>:5: Instrumentation default/: metadata.name: \"\" is not a name"),
        ("kind: ConfigMap", "knid: ConfigMap", "<stdin>:11: the object has no kind"),
        ("  name: jvm\n", "  name: jvm\n   oops: 1\n", "<stdin>:15: "),
        (
            "opentelemetry.io/v1alpha1",
            "opentelemetry.io/v2",
            "<stdin>:2: Instrumentation default/standard: apiVersion: is not served",
        ),
        ("      envFrom:\n        - ", "      envFrom:\n        ", "spec.containers[0].envFrom: must be a list"),
        (
            "  propagators",
            "  sampler: {type: traceidratio, argument: '2'}\n  propagators",
            "<stdin>:9: Instrumentation default/standard: spec.sampler.argument: \"2\" is not a number from 0 to 1",
        ),
    ] {
        let ran = run("inject -f -", good.replace(from, to));
        assert_eq!((ran.code, ran.out.as_str()), (2, ""), "{to}");
        assert!(ran.errors.contains(expected), "{}", ran.errors);
    }
    assert!(run("inject -f absent.yaml", "").errors.starts_with("error: absent.yaml: "));
}

#[test]
fn slips_get_a_warning_with_the_remedy() {
    let deployment = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: d, annotations: {sidecar.opentelemetry.io/inject: 'true'}},
        spec: {template: {spec: {containers: [{name: app}]}}}}";
    let input = manifests(&(instrumentation("exportr: {}") + deployment), "I/inject-jav: 'true'", &app(""));
    let ran = run("inject -f -", &input);
    assert_eq!((ran.code, &ran.out), (0, &input));
    for hint in [
        "did you mean exporter?",
        "did you mean instrumentation.opentelemetry.io/inject-java?",
        "move it to spec.template.metadata.annotations",
    ] {
        assert!(ran.errors.contains(hint), "{}", ran.errors);
    }
}

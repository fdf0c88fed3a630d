//! Flags, settings and output formats.

use serde_json::{Value, json};

use crate::support::{Lenient, Pod, objects, output, read, run, run_with};
use crate::*;

#[test]
fn a_pod_outside_the_scope_is_untouched() {
    let before = objects(&read("examples/shop.yaml"));
    for ran in [
        run("inject -f examples/shop.yaml --watch-namespace shop,telemetry", ""),
        run_with("inject -f examples/shop.yaml", &[("WATCH_NAMESPACE", "shop,telemetry")], ""),
    ] {
        let mut after = objects(&ran.out);
        assert_eq!(after.pop().as_ref(), before.last());
        assert_eq!(Pod::last_of(after).status(), ["sidecar=Injected", "java/cart=Injected"]);
    }
    assert!(
        run("inject -f examples/shop.yaml --watch-namespace shop", "")
            .errors
            .contains("nothing will act on this Instrumentation")
    );
}

#[test]
fn explain_gives_programs_the_codes() {
    let explained: Value = serde_json::from_str(&output("explain -o json -f examples/refusals.yaml", "")).unwrap();
    let workload = &explained["workloads"][0];
    assert_eq!(
        (&workload["kind"], &workload["name"], &workload["containers"]),
        (&json!("Pod"), &json!("notebook"), &json!(["notebook"]))
    );
    let decision = &workload["decisions"][0];
    assert_eq!(
        (&decision["outcome"], &decision["reason"], &decision["resource"]),
        (&json!("refused"), &json!("PortConflict"), &json!("default/sidecar"))
    );
    assert_eq!(
        decision["requestedBy"],
        json!({"on": "pod", "annotation": "sidecar.opentelemetry.io/inject", "value": "true"})
    );
    assert!(!decision["remedy"].is_blank());
    assert_eq!(workload["notes"][0]["code"], "MisspeltAnnotation");
}

#[test]
fn strict_fails_only_on_a_refusal() {
    for command in ["inject", "explain"] {
        let codes = ["refusals.yaml", "refusals.yaml --strict", "shop.yaml --strict --watch-namespace shop,telemetry"];
        assert_eq!(codes.map(|rest| run(&format!("{command} -f examples/{rest}"), "").code), [0, 1, 0]);
    }
    assert_eq!(run("inject --strict -f examples/refusals.yaml", "").out, "");
}

#[test]
fn the_diff_has_only_what_is_added() {
    let diff = output("inject --diff -f examples/shop.yaml", "");
    assert!(diff.starts_with("--- a/examples/shop.yaml\n+++ b/examples/shop.yaml\n"), "{diff}");
    assert!(diff.contains("+            - name: JAVA_TOOL_OPTIONS\n"), "{diff}");
    // Only a mapping in braces has to change its line to take another label.
    let removed = Vec::from_iter(diff.lines().skip(1).filter(|line| line.starts_with('-')));
    assert_eq!(removed, ["-      labels: {app: cart}"; 2]);
    assert_eq!(output("inject --diff -f examples/shop.yaml --watch-namespace other", ""), "");
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let config = "auto-instrumentation-java-image: file\nenable-instrumentation-crds: false\ninstrumentations: {spec: {}}\nnonsense: 1\n";
    std::fs::write(&file, config).unwrap();
    let from_env = [("RELATED_IMAGE_AUTO_INSTRUMENTATION_JAVA", "env")];
    for (flag, env, expected) in
        [("", &[][..], "file"), ("", &from_env, "env"), ("--auto-instrumentation-java-image=flag", &from_env, "flag")]
    {
        let ran = run_with(
            &format!("inject -f - --config-file {} {flag}", file.path().display()),
            env,
            manifests("", JAVA, &app("")),
        );
        assert_eq!(Pod::last_of(objects(&ran.out)).container(JAVA_COPIER)["image"], expected);
        assert!(ran.errors.contains(":4: nonsense is not a supported setting"), "{}", ran.errors);
    }
}

#[test]
fn a_bad_setting_is_named() {
    assert!(
        run_with("inject -f -", &[("ENABLE_GO_AUTO_INSTRUMENTATION", "yes")], "")
            .errors
            .contains("ENABLE_GO_AUTO_INSTRUMENTATION: \"yes\"")
    );
    assert!(run("inject -f - --watch-namespace Shop", "").errors.contains("--watch-namespace: \"Shop\""));
    assert!(run("operator --metrics-addr nowhere", "").errors.contains("--metrics-addr: \"nowhere\""));
}

#[test]
fn local_refuses_a_remote_server_after_naming_unsupported_settings() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let config =
        "{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], users: [{name: u, user: {}}],
        clusters: [{name: c, cluster: {server: 'https://cluster.invalid'}}]}";
    std::fs::write(&file, config).unwrap();
    let ran = run_with(
        &format!("operator --local --pprof-addr=:1 --kubeconfig {}", file.path().display()),
        &[("ZAP_TIME_KEY", "t")],
        "",
    );
    assert_eq!(ran.code, 2);
    for expected in
        ["needs an API server on loopback", "--pprof-addr is not supported", "ZAP_TIME_KEY is not supported"]
    {
        assert!(ran.errors.contains(expected), "{}", ran.errors);
    }
}

#[test]
fn crds_prints_all_kinds() {
    let kinds: Vec<Value> =
        objects(&output("crds", "")).iter().map(|crd| crd["spec"]["names"]["kind"].clone()).collect();
    assert_eq!(
        kinds,
        [
            "Instrumentation",
            "OpenTelemetryCollector",
            "TargetAllocator",
            "OpAMPBridge",
            "InstrumentationPolicy",
            "InstrumentationHold",
            "InstrumentationReview",
            "NodePolicy",
            "NodeReport",
            "WorkloadInventory"
        ]
    );
}

#[test]
fn text_from_the_input_cannot_reach_the_terminal_or_forge_a_line() {
    let forged = r"x\e[2J\x9b\u202e\nforged";
    let annotations = format!(r#"{JAVA}, I/container-names: "{forged}", "I/{forged}": a"#);
    let refused = manifests(&instrumentation(""), &annotations, &app(""));
    let injected = manifests(&instrumentation(""), JAVA, &app(&format!(r#"env: [{{name: A, value: "{forged}"}}]"#)));
    let invalid = object("Pod", &format!(r#"name: "{forged}", labels: {{a: 1, b: 2}}"#), "");
    let collector = collector(&format!(r#"args: {{a: "{forged}"}}"#)).replace("sidecar", "deployment");
    for (command, input) in [
        ("explain", &refused),
        ("explain -o json", &refused),
        ("inject --strict", &refused),
        ("inject", &injected),
        ("inject --diff", &injected),
        ("inject -o json", &injected),
        ("inject", &invalid),
        ("render", &collector),
        ("render -o json", &collector),
    ] {
        let ran = run(&format!("{command} -f -"), input);
        let shown = ran.out + &ran.errors;
        // Text that is edited in place keeps the input's own escapes.
        let is_edited = matches!(command, "inject" | "inject --diff") && ran.code == 0;
        let expected = if is_edited { forged } else { r"x\u001b[2J\u009b\u202e\nforged" };
        assert!(shown.contains(expected), "{command}: {shown:?}");
        assert!(
            !shown.contains(['\u{1b}', '\u{9b}', '\u{202e}']) && !shown.contains("\nforged"),
            "{command}: {shown:?}"
        );
    }
    for command in ["inject -f -", "inject -o json -f -"] {
        let written = output(command, &injected);
        let pod = Pod::last_of(objects(&written));
        assert_eq!(pod.env("app")["A"], "x\u{1b}[2J\u{9b}\u{202e}\nforged", "{command}");
    }
}

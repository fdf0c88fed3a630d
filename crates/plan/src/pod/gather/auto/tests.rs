use std::sync::Arc;

use binnacle_api::json::Lenient;
use binnacle_api::{Language, NoteCode, Outcome, Reason};
use serde_json::{Value, json};

use crate::pod::Basis;
use crate::pod::facts::{Inventory, Kind, Sought, WorkloadFindings};
use crate::pod::tests::{Admitted, TestCluster, app_pod, finding, pod};

const TWO: &str = "containers: [{name: a, image: 'a:1'}, {name: b, image: 'b:1'}]";

fn with_policy(fields: &str) -> TestCluster {
    TestCluster::with_instrumentation("").with(Kind::Policy, "all", &format!("spec: {{{fields}}}"))
}

/// A cluster with an auto policy, and these findings for the pod `web`.
fn auto(findings: &[&str]) -> TestCluster {
    with_policy("languages: [auto]").with_findings("web", findings)
}

fn outcomes(admitted: &Admitted) -> String {
    Vec::from_iter(admitted.plan.decisions.iter().map(|each| each.outcome.name())).join(" ")
}

#[test]
fn each_container_gets_the_agent_that_fits_it_or_is_skipped() {
    for (a, b, annotations, expected) in [
        ("java", "python", "", "java/a Injected, python/b Injected"),
        ("java", "java", "", "java/a Injected, java/b Injected"),
        ("native", "nodejs", "", "auto/a NativeProgram, nodejs/b Injected"),
        ("go", "go", "", "auto/b UnsupportedTarget, go/a Injected"),
        ("java", "python", "inject-java: 'false'", "auto/a OptedOut, java OptedOut, python/b Injected"),
        ("java", "python", "inject-sdk: 'true'", "sdk/a Injected"),
        ("java", "python", "container-names: b", "auto/a NotApplicable, python/b Injected"),
        ("java", "python", "java-container-names: 'a,b'", "java/a Injected, python/b Injected"),
        ("java", "java", "java-container-names: b", "auto/a NotApplicable, java/b Injected"),
        ("java; otherAgent: Datadog", "ruby", "", "auto/a OtherAgent, auto/b UnsupportedLanguage"),
        (
            "java; otherAgent: Datadog",
            "java 7; otherAgent: Datadog",
            "binnacle.dev/allow-other-agent: 'true'",
            "auto/b RuntimeTooOld, java/a Injected",
        ),
    ] {
        let admitted = auto(&[&format!("a a:1 {a}"), &format!("b b:1 {b}")]).admit(pod(annotations, TWO));
        assert_eq!(admitted.summary(), expected, "{a} | {b} | {annotations}");
        assert_eq!(admitted.plan.refusals().count(), 0, "{expected}");
        assert_eq!(admitted.has_note(NoteCode::AgentPresent), annotations.contains("allow-other-agent"));
    }
}

#[test]
fn a_policy_s_containers_limit_it_and_a_mesh_s_proxy_is_never_a_target() {
    let findings = ["a a:1 java", "b b:1 python", "istio-proxy b:1 go"];
    let listed = with_policy("languages: [auto], containers: [b]").with_findings("web", &findings);
    assert_eq!(listed.admit(pod("", TWO)).summary(), "auto/a NotApplicable, python/b Injected");
    let meshed = "initContainers: [{name: i, image: 'a:1'}], \
        containers: [{name: istio-proxy, image: 'b:1'}, {name: a, image: 'a:1'}, {name: otc-container, image: 'a:1'}]";
    assert_eq!(auto(&findings).admit(pod("", meshed)).summary(), "auto/istio-proxy Proxy, java/a Injected");
}

#[test]
fn a_pod_that_gets_no_agent_keeps_its_spec() {
    let datadog = "env: [{name: JAVA_TOOL_OPTIONS, value: '-javaagent:/dd-java-agent.jar'}]";
    let mut without_go = auto(&["app shop/app:1 go"]);
    without_go.settings.enabled.remove(&Language::Go);
    for (cluster, fields, expected, outcome) in [
        (auto(&[]), "", "auto/app NotSeen", "skipped"),
        (auto(&["app shop/app:1 native; knownAs: {kind: database, name: Redis}"]), "", "auto/app Database", "skipped"),
        (auto(&["app shop/app:1 java"]), datadog, "auto/app OtherAgent", "skipped"),
        (without_go, "", "auto/app LanguageDisabled", "skipped"),
        (with_policy("languages: [auto]"), "", "auto InventoryDisabled", "refused"),
        (unreadable(auto(&["app shop/app:1 java"])), "", "auto LookupFailed", "refused"),
    ] {
        let pod = app_pod("", fields);
        let admitted = cluster.admit(pod.clone());
        assert_eq!((admitted.summary().as_str(), outcomes(&admitted).as_str()), (expected, outcome));
        assert_eq!(admitted.pod["spec"], pod["spec"]);
    }
}

fn unreadable(mut cluster: TestCluster) -> TestCluster {
    cluster.unreadable = Some(Kind::Inventory);
    cluster
}

#[test]
fn the_best_finding_is_the_workload_s_own_then_another_s_then_a_presumed_one() {
    let launcher = "app shop/app:1 native; knownAs: {kind: launcher, name: sh}";
    let cases: [(&[&str], &[&str], &str, _); 8] = [
        (&["app shop/app:1 java"], &["x shop/app:1 python"], "java/app Injected", Some(Basis::Exact)),
        (&["x shop/app:1 python", "app shop/app:1 java"], &[], "java/app Injected", Some(Basis::Exact)),
        (&["app shop/app:0 java"], &["x shop/app:1 python"], "python/app Injected", Some(Basis::OtherWorkload)),
        (&["app shop/app:2 java", "app shop/app:0 python"], &[], "java/app Injected", Some(Basis::Presumed)),
        (&[launcher, "app shop/app:0 java"], &[], "java/app Injected", Some(Basis::Presumed)),
        (&[launcher], &[], "auto/app OnlyLauncher", Some(Basis::Exact)),
        (&["x shop/app:0 java"], &["app shop/app:0 java", launcher], "auto/app NotSeen", None),
        (&["app shop/app:1 go; executable: \"/app\\e[2J\""], &[], "auto/app NotSeen", None),
    ];
    for (own, of_another, expected, basis) in cases {
        let admitted = auto(own).with_findings("other", of_another).admit(app_pod("", ""));
        assert_eq!(admitted.summary(), expected, "{own:?} | {of_another:?}");
        assert_eq!(admitted.plan.decisions[0].sighting.as_ref().map(|each| each.basis), basis, "{own:?}");
    }
    let other_command = auto(&[]).with_findings("other", &["app shop/app:1 java"]).admit(app_pod("", "args: [x]"));
    assert_eq!(other_command.reason(), Reason::NotSeen);
}

#[test]
fn the_index_forgets_a_workload_that_is_removed_and_keeps_the_others() {
    let read = |name: &str| {
        let entry = json!({"container": "app", "image": "i", "command": "c", "finding": finding("java"), "node": "n1"});
        let spec = json!({"workload": {"kind": "Pod", "name": name}, "entries": [entry]});
        Arc::new(WorkloadFindings::read(&json!({"metadata": {"namespace": "shop", "name": name}, "spec": spec})))
    };
    let sought = Sought { workload_kind: "Pod", workload_name: "a", container: "app", image: "i", command: "c" };
    let mut inventory = Inventory::default();
    inventory.insert(&read("a"));
    inventory.insert(&read("b"));
    inventory.remove(&read("a"));
    assert_eq!(inventory.find(&sought).unwrap().workload, "Pod/b");
    inventory.remove(&read("b"));
    assert_eq!(inventory.size(), 0);
}

#[test]
fn auto_gives_the_pod_that_naming_the_language_gives() {
    for language in ["java", "nodejs", "python", "dotnet", "go"] {
        let finding = format!("app shop/app:1 {language}");
        let named = with_policy(&format!("languages: [{language}]")).with_findings("web", &[&finding]);
        let found = auto(&[&finding]).admit(app_pod("", ""));
        assert_eq!(found.reason(), Reason::Injected);
        assert_eq!(found.pod, named.admit(app_pod("", "")).pod, "{language}");
    }
}

#[test]
fn a_second_admission_changes_nothing() {
    for findings in
        [&["a a:1 java", "b b:1 go"][..], &["a a:1 java", "b b:1 java"], &["b b:1 python"], &["a a:1 native"]]
    {
        for annotations in ["", "inject-python: 'false'"] {
            let cluster = auto(findings).with_preload();
            let second = cluster.admit(cluster.admit(pod(annotations, TWO)).pod);
            assert_eq!(second.plan.patch, None, "{findings:?} | {annotations}");
        }
    }
}

#[test]
fn a_pod_that_has_its_agents_still_shows_each_container_s_finding() {
    let cluster = auto(&["a a:1 java", "b b:1 native"]);
    let running = cluster.admit(cluster.admit(pod("", TWO)).pod);
    assert_eq!(running.summary(), "auto/b AlreadyInjected, java/a AlreadyInjected");
    assert!(running.plan.decisions.iter().all(|each| each.sighting.is_some()));
}

#[test]
fn a_preview_reports_each_container_and_changes_nothing() {
    let cluster = with_policy("languages: [auto], preview: true").with_findings("web", &["a a:1 java"]);
    let plan = cluster.admit(pod("", TWO)).plan;
    assert_eq!(Vec::from_iter(plan.previews.iter().map(|each| each.reason)), [Reason::NotSeen, Reason::Injected]);
    assert_eq!(plan.patch, None);
}

#[test]
fn a_named_language_is_refused_only_on_a_conclusive_finding() {
    for (annotations, finding, reason) in [
        ("inject-java: 'true'", "shop/app:1 python", Reason::LanguageMismatch),
        ("inject-java: 'true'", "shop/app:1 native", Reason::LanguageMismatch),
        ("inject-java: 'true'", "shop/app:1 java 7", Reason::Injected),
        ("inject-java: 'true'", "shop/app:0 python", Reason::Injected),
        ("inject-java: 'true'", "shop/app:1 native; knownAs: {kind: launcher, name: sh}", Reason::Injected),
        ("inject-java: 'true'", "shop/app:1 python; otherLanguages: [java]", Reason::Injected),
        ("inject-sdk: 'true'", "shop/app:1 native", Reason::Injected),
        ("inject-java: 'true', binnacle.dev/allow-language-mismatch: 'true'", "shop/app:1 python", Reason::Injected),
        ("inject-java: 'true', binnacle.dev/allow-language-mismatch: x", "shop/app:1 go", Reason::InvalidAnnotation),
    ] {
        let cluster = TestCluster::with_instrumentation("").with_findings("web", &[&format!("app {finding}")]);
        assert_eq!(cluster.admit(app_pod(annotations, "")).reason(), reason, "{annotations} | {finding}");
    }
    let blind = unreadable(with_policy("languages: [java]").with_findings("web", &["app shop/app:1 python"]));
    assert_eq!(blind.admit(app_pod("", "")).reason(), Reason::Injected);
}

#[test]
fn of_several_named_languages_the_wrong_ones_are_skipped_if_one_is_right() {
    for (found, expected) in [("python", "skipped injected"), ("native", "refused refused")] {
        let cluster =
            with_policy("languages: [java, python]").with_findings("web", &[&format!("app shop/app:1 {found}")]);
        assert_eq!(outcomes(&cluster.admit(app_pod("", ""))), expected);
    }
}

#[test]
fn the_go_agent_traces_the_program_that_was_found_unless_another_is_named() {
    let variable = "go: {env: [{name: OTEL_GO_AUTO_TARGET_EXE, value: /of-resource}]}";
    for (annotations, spec, expected) in
        [("", "", "/srv/$$$$main"), ("otel-go-auto-target-exe: /of-pod", "", "/of-pod"), ("", variable, "/of-resource")]
    {
        let cluster = TestCluster::with_instrumentation(spec);
        let cluster = cluster.with_findings("web", &["app shop/app:1 go; executable: /srv/$$main"]);
        let admitted = cluster.admit(app_pod(&format!("inject-go: 'true', {annotations}"), ""));
        let env = admitted.container("auto-instrumentation")["env"].items().iter();
        let targets = env.filter(|variable| variable["name"] == "OTEL_GO_AUTO_TARGET_EXE");
        assert_eq!(Value::from_iter(targets.map(|variable| variable["value"].clone())), json!([expected]));
    }
}

#[test]
fn a_musl_finding_picks_the_musl_build_unless_an_annotation_picks() {
    for (libc, annotations, source) in [
        ("musl", "", "/autoinstrumentation-musl/."),
        ("glibc", "", "/autoinstrumentation/."),
        ("musl", "otel-python-platform: glibc", "/autoinstrumentation/."),
    ] {
        let admitted = auto(&[&format!("app shop/app:1 python 3.12 {libc}")]).admit(app_pod(annotations, ""));
        assert_eq!(admitted.container("-python")["command"][2], source, "{libc} | {annotations}");
    }
    let dotnet = auto(&["app shop/app:1 dotnet 8.0 musl"]).admit(app_pod("", ""));
    assert!(dotnet.variable("CORECLR_PROFILER_PATH").unwrap().contains("/linux-musl/"));

    let mixed = auto(&["a a:1 python 3.12 glibc", "b b:1 python 3.12 musl"]);
    assert_eq!(mixed.admit(pod("", TWO)).summary(), "python/a Injected, python/b UnsupportedPlatform");
    let preloaded = mixed.with_preload().admit(pod("", TWO));
    assert!(preloaded.plan.decisions.iter().all(|each| each.outcome == Outcome::Injected));
}

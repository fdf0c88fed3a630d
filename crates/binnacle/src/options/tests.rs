//! The layers, and what they make of the planners' settings.

use anyhow::Result;
use binnacle_api::{Language, Scope};
use binnacle_plan::Settings;
use clap::{Args, Command, FromArgMatches};
use serde_json::json;

use super::flags::Flags;
use super::{Values, proxy_env, setting};
use crate::manifests::File;

const OPERATOR: bool = true;
const OFFLINE: bool = false;

/// Resolves a config file, variables as `A=b C=d`, and a command line.
fn resolve<const FOR_OPERATOR: bool>(file: &str, env: &str, line: &str) -> Result<Values> {
    let command = Flags::<FOR_OPERATOR>::augment_args(Command::new("test").no_binary_name(true));
    let flags = Flags::<FOR_OPERATOR>::from_arg_matches(&command.try_get_matches_from(line.split_whitespace())?)?;
    let variable = |name: &str| {
        let mut variables = env.split_whitespace().filter_map(|variable| variable.split_once('='));
        variables.find(|(each, _)| *each == name).map(|(_, value)| value.to_owned())
    };
    flags.resolve_with(Some(File { name: "config.yaml".into(), text: file.into(), marked_as: None }), variable)
}

/// The values of an operator's command line.
pub fn values(line: &str) -> Values {
    resolve::<OPERATOR>("", "", line).unwrap()
}

fn settings(file: &str, env: &str, line: &str) -> Result<Settings> {
    resolve::<OPERATOR>(file, env, line)?.settings(Settings::default())
}

#[test]
fn a_flag_wins_over_a_variable_and_a_variable_over_the_file() {
    let (file, env) = ("collector-image: file", "RELATED_IMAGE_COLLECTOR=env");
    for (file, env, line, expected) in [
        ("", "", "", None),
        (file, "", "", Some("file")),
        (file, env, "", Some("env")),
        (file, "RELATED_IMAGE_COLLECTOR=", "", Some("file")),
        (file, env, "--collector-image=flag", Some("flag")),
        ("", "", "--collector-image=first --collector-image=last", Some("last")),
        ("collector-image: null", "", "", None),
        ("collector-image: first\n---\ncollector-image: last", "", "", Some("last")),
    ] {
        let values = resolve::<OPERATOR>(file, env, line).unwrap();
        assert_eq!(values.get(setting::COLLECTOR_IMAGE), expected, "{file} {env} {line}");
    }
}

#[test]
fn a_stronger_layer_replaces_a_list_whole() {
    let file = "labels-filter: [a, 'b{1,2}']";
    for (env, line, expected) in [
        ("", "", ["a", "b{1,2}"]),
        ("LABELS_FILTER=c,d", "", ["c", "d"]),
        ("LABELS_FILTER=c,d", "--labels-filter=e --labels-filter=f{1,2}", ["e", "f{1,2}"]),
    ] {
        assert_eq!(settings(file, env, line).unwrap().labels_filter, expected);
    }
}

#[test]
fn an_empty_variable_widens_the_scope_to_every_namespace() {
    let file = "watch-namespace: b,a";
    assert_eq!(settings(file, "", "").unwrap().scope.watched(), Some(vec!["a", "b"]));
    assert_eq!(settings(file, "WATCH_NAMESPACE=", "").unwrap().scope.watched(), None);
}

#[test]
fn offline_commands_skip_what_only_the_operator_reads() {
    let (file, env) = ("tls: {minversion: VersionTLS13}\npprof-addr: ':6060'", "NAMESPACE=ci");
    let operator = resolve::<OPERATOR>(file, env, "").unwrap();
    assert_eq!(operator.get(setting::OPERATOR_NAMESPACE), Some("ci"));
    assert_eq!(operator.get(setting::TLS_MIN_VERSION), Some("VersionTLS13"));
    assert_eq!(operator.warnings.len(), 1);

    let offline = resolve::<OFFLINE>(file, env, "").unwrap();
    assert_eq!(offline.get(setting::OPERATOR_NAMESPACE), None);
    assert_eq!(offline.get(setting::TLS_MIN_VERSION), None);
    assert!(offline.warnings.is_empty());
    assert!(resolve::<OFFLINE>("", "", "--webhook-port=1").is_err());
}

#[test]
fn an_error_says_where_the_value_came_from() {
    for (file, env, line, expected) in [
        ("", "", "--enable-webhooks=yes", r#"--enable-webhooks: "yes" is neither true nor false"#),
        ("", "ENABLE_WEBHOOKS=2", "", r#"ENABLE_WEBHOOKS: "2" is neither true nor false"#),
        ("\ncollector-image: [a]", "", "", "config.yaml:2: collector-image must be a single value"),
        ("- a", "", "", "config.yaml:1: the config file must be a mapping of settings"),
        ("instrumentations: {}", "", "", "config.yaml:1: instrumentations needs a spec"),
        ("", "NAMESPACE=A", "", r#"NAMESPACE: "A" is not a namespace name"#),
        ("watch-namespace: a,B", "", "", r#"config.yaml:1: watch-namespace: "B" is not a namespace name"#),
        ("preload-image: a b", "", "", r#"config.yaml:1: preload-image: "a b" is not the name of an image"#),
        (
            "",
            "",
            "--preload-architectures=x86_64",
            r#"--preload-architectures: "x86_64" is not a list of architectures such as amd64,arm64"#,
        ),
        ("", "", "--default-instrumentation=a", r#"--default-instrumentation: "a" is not namespace/name"#),
        (
            "watch-namespace: a",
            "",
            "--default-instrumentation=b/c",
            "--default-instrumentation: namespace b is outside the scope (a)",
        ),
    ] {
        assert_eq!(format!("{:#}", settings(file, env, line).unwrap_err()), expected);
    }
    assert_eq!(settings("", "", "--annotations-filter=(").unwrap_err().to_string(), "--annotations-filter");
}

#[test]
fn what_has_no_effect_gives_a_warning() {
    let line = "--pprof-addr=:1 --feature-gates -operator.golang.flags,-operator.networkpolicy,+other";
    let expected = [
        "config.yaml:1: colector-image is not a supported setting and has no effect",
        "--pprof-addr is not supported and has no effect: binnacle is not a Go program",
        "feature gate operator.golang.flags is not supported and has no effect",
        "feature gate other is not supported and has no effect",
    ];
    assert_eq!(resolve::<OPERATOR>("colector-image: a", "", line).unwrap().warnings, expected);
}

#[test]
fn only_what_was_given_changes_the_base() {
    let base = Settings {
        scope: Scope::new("shop", "system").unwrap(),
        collector_image: "published".into(),
        default_instrumentation: Some("shop/a".into()),
        ..Settings::default()
    };
    assert_eq!(values("").settings(base.clone()).unwrap(), base);

    let line = "--operator-namespace=other --enable-go-instrumentation --enable-java-instrumentation=F \
                --auto-instrumentation-nginx-image=n --target-allocator-image=a --operator-opamp-bridge-image=b \
                --create-rbac-permissions=0 --enable-multi-instrumentation=false \
                --preload-image=p:1 --preload-architectures=arm64,s390x --rollback=false \
                --feature-gates=-operand.networkpolicy,operator.targetallocator.fallbackstrategy";
    let mut expected = Settings {
        scope: Scope::new("shop", "other").unwrap(),
        allocator_image: "a".into(),
        bridge_image: "b".into(),
        preload_image: "p:1".into(),
        preload_architectures: vec!["arm64".into(), "s390x".into()],
        rollback: false,
        create_rbac: false,
        multi_instrumentation: false,
        operand_network_policy: false,
        allocator_fallback: true,
        ..base.clone()
    };
    expected.enabled.insert(Language::Go);
    expected.enabled.remove(&Language::Java);
    expected.agent_images.insert(Language::Nginx, "n".into());
    assert_eq!(values(line).settings(base).unwrap(), expected);
}

#[test]
fn the_files_instrumentation_counts_only_while_the_crd_is_off() {
    let file = "instrumentations: {spec: {propagators: [b3]}}";
    let inline = |file, line| settings(file, "", line).unwrap().inline_instrumentation;
    assert_eq!(inline(file, ""), None);
    assert_eq!(inline(file, "--enable-instrumentation-crds"), None);
    assert_eq!(inline(file, "--enable-instrumentation-crds=false").unwrap()["propagators"], json!(["b3"]));
    assert_eq!(inline("", "--enable-instrumentation-crds=false"), Some(json!({})));
}

#[test]
fn auto_annotation_is_off_if_its_config_is_empty_or_it_is_disabled() {
    for (line, expected) in [
        ("", (false, false)),
        ("--auto-annotation-config={} --auto-monitor-config={}", (true, true)),
        ("--auto-annotation-config= --auto-monitor-config={}", (false, true)),
        ("--auto-annotation-config={} --auto-monitor-config={} --disable-auto-annotation", (false, true)),
        ("--auto-annotation-config={} --auto-monitor-config={} --disable-auto-monitor", (true, false)),
    ] {
        let settings = settings("", "", line).unwrap();
        assert_eq!((settings.auto_annotation.is_some(), settings.auto_monitor.is_some()), expected, "{line}");
    }
}

#[test]
fn a_default_is_weaker_and_an_overlay_stronger_than_what_was_given() {
    let mut merged = values("--collector-image=given --target-allocator-image=given --cert-dir=given");
    merged.set_default(setting::COLLECTOR_IMAGE, "default", "test");
    merged.set_default(setting::CREATE_RBAC_PERMISSIONS, "false", "test");
    merged.overlay(values("--target-allocator-image=overlay"));
    merged.remove(setting::CERT_DIR);
    assert_eq!(merged.get(setting::COLLECTOR_IMAGE), Some("given"));
    assert_eq!(merged.get(setting::CREATE_RBAC_PERMISSIONS), Some(false));
    assert_eq!(merged.get(setting::TARGET_ALLOCATOR_IMAGE), Some("overlay"));
    assert_eq!(merged.get(setting::CERT_DIR), None);
}

#[test]
fn a_proxy_variable_is_passed_on_in_both_cases() {
    let variables = proxy_env(|name| (name == "NO_PROXY").then(|| "a".into()));
    assert_eq!(variables, [("NO_PROXY".into(), "a".into()), ("no_proxy".into(), "a".into())]);
}

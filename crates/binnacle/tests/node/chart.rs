//! What the packaged chart renders.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::cluster::*;
use crate::support::{Lenient, objects, read};

fn rendered(flags: &str) -> Vec<Value> {
    objects(&sh(&format!("helm template binnacle $CHART -n binnacle-system --set crds.install=false {flags}")))
}

/// Each as `verb group/resource`, of the roles whose kind is in `kinds` and that one of the objects binds.
///
/// The chart's roles for people are bound to nobody.
fn rights(objects: &[Value], kinds: &[&str]) -> BTreeSet<String> {
    let is_bound = |role: &Value| objects.iter().any(|binding| binding["roleRef"]["name"] == role["metadata"]["name"]);
    let roles = objects.iter().filter(|each| kinds.contains(&each["kind"].text()) && is_bound(each));
    let mut rights = BTreeSet::new();
    for rule in roles.flat_map(|role| role["rules"].items()) {
        for (group, resource) in
            rule["apiGroups"].texts().flat_map(|group| rule["resources"].texts().map(move |each| (group, each)))
        {
            rights.extend(rule["verbs"].texts().map(|verb| format!("{verb} {group}/{resource}")));
        }
    }
    rights
}

#[test]
fn its_rights_are_those_that_the_other_tests_run_under() {
    let roles = ["Role", "ClusterRole"];
    let chart = rights(&rendered("--set rbac.collectorRoles=true --set-json 'autoMonitor={}'"), &roles);
    let by_hand =
        rights(&objects(&(read("deploy/rbac.yaml") + "---\n" + &read("deploy/rbac-collector-roles.yaml"))), &roles);
    let differing: BTreeSet<&str> =
        chart.symmetric_difference(&by_hand).filter_map(|right| right.rsplit('/').next()).collect();
    let expected = [
        "customresourcedefinitions",
        "mutatingwebhookconfigurations",
        "secrets",
        "tokenreviews",
        "validatingwebhookconfigurations",
    ];
    assert_eq!(differing, expected.into());
}

#[test]
fn a_scope_leaves_no_cluster_wide_right_on_a_namespaced_kind() {
    let namespaced = sh("kubectl api-resources --namespaced -o name");
    for right in rights(&rendered("--set 'watchNamespaces={a,b}'"), &["ClusterRole"]) {
        let resource = right.split('/').nth(1).unwrap();
        assert!(!namespaced.lines().any(|name| name.split('.').next() == Some(resource)), "{right}");
    }
}

#[test]
fn options_render_and_slips_are_refused() {
    let all = rendered(
        "--set certificate.source=cert-manager,metrics.serviceMonitor.enabled=true,metrics.alerts.enabled=true --set-json 'inlineInstrumentation={}'",
    );
    for kind in ["Certificate", "Issuer", "ServiceMonitor", "PrometheusRule", "ConfigMap", "PodDisruptionBudget"] {
        assert!(all.iter().any(|object| object["kind"] == kind), "{kind}");
    }
    for (flag, named) in [
        ("watchNamespace=a", "watchNamespace"),
        ("watchNamespaces={Shop}", "watchNamespaces"),
        ("settings.enable-go=true", "enable-go"),
        ("certificate.source=secret", "certificate.source is secret"),
        ("imagePullSecrets[0].name=own", "which pods of other namespaces lack"),
        ("image.pullPolicy=Always", "no registry serves localhost/"),
        ("preload.image=https://registry.example/binnacle", "not the name of an image"),
    ] {
        let ran = try_sh(&format!("helm template binnacle $CHART --set '{flag}'"), "");
        assert!(ran.code != 0 && ran.errors.contains(named), "{flag}: {}", ran.errors);
    }
}

#[test]
fn the_library_and_rollback_are_on_unless_turned_off() {
    let ours = concat!("localhost/binnacle:", env!("CARGO_PKG_VERSION"));
    let secret = "--set 'imagePullSecrets[0].name=own'";
    for (flags, image, rolls_back) in [
        (String::new(), ours, true),
        // This is what `helm upgrade --reuse-values` gives after a chart that had neither.
        ("--set preload=null,rollback=null".into(), ours, true),
        (
            "--set image.repository=localhost:5000/b,image.tag=v1,image.pullPolicy=Always".into(),
            "localhost:5000/b:v1",
            true,
        ),
        (format!("{secret} --set preload.image=public.example/binnacle:1"), "public.example/binnacle:1", true),
        (format!("{secret} --set preload.enabled=false,rollback.enabled=false"), "", false),
    ] {
        let all = rendered(&flags);
        let operator = all.iter().find(|object| object["kind"] == "Deployment").unwrap();
        let args: Vec<&str> = operator["spec"]["template"]["spec"]["containers"][0]["args"].texts().collect();
        for expected in [format!("--preload-image={image}"), format!("--rollback={rolls_back}")] {
            assert!(args.contains(&expected.as_str()), "{flags}: {args:?}");
        }
        assert_eq!(rights(&all, &["ClusterRole"]).contains("delete /pods"), rolls_back, "{flags}");
    }
}

#[test]
fn the_agent_mounts_nothing_of_the_node_that_holds_other_pods_files() {
    let all = rendered("--set agent.qos.enabled=true,agent.profile.enabled=true");
    let agent = all.iter().find(|object| object["kind"] == "DaemonSet").unwrap();
    let volumes = agent["spec"]["template"]["spec"]["volumes"].items().iter();
    let paths: Vec<&str> = volumes.filter_map(|volume| volume["hostPath"]["path"].as_str()).collect();
    assert_eq!(paths, ["/sys/fs/cgroup", "/var/lib/binnacle-agent", "/run/dbus"]);
}

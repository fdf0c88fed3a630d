//! The profiler as a DaemonSet, in the node's nested PID namespace and with only the chart's privileges.

use std::collections::BTreeMap;

use serde_json::json;

use crate::cluster::*;
use crate::support::objects;

const ATTRIBUTES: &str =
    "k8s.pod.name, k8s.pod.uid, k8s.namespace.name, k8s.node.name, k8s.pod.start_time, k8s.deployment.name,
    k8s.container.name, service.namespace, service.name, service.version, service.instance.id";

fn busy(namespace: &str, name: &str, labels: &str) -> String {
    format!(
        "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: {namespace}}},
            spec: {{selector: {{matchLabels: {{app: {name}}}}}, template: {{
            metadata: {{labels: {{app: {name}, app.kubernetes.io/component: api, {labels}}}, annotations: {{resource.opentelemetry.io/team: blue}}}},
            spec: {{terminationGracePeriodSeconds: 0, securityContext: {{runAsUser: 1000}}, containers: [{{name: app, image: 'localhost/python-app:test',
                resources: {{limits: {{cpu: 300m}}, requests: {{cpu: 10m}}}}, args: [python3, -c, \"def in_{name}():\\n  while True: pass\\nin_{name}()\"]}}]}}}}}}}}\n"
    )
}

/// `checked` drops what the agent said of the pod, and lets `k8sattributes` find it by the container's ID.
fn gateway() -> String {
    let dropped = ["^(k8s|service|app)[.]", "^team$"]
        .map(|pattern| format!("{{pattern: '{pattern}', action: delete}}"))
        .join(", ");
    format!(
        "---\n{{apiVersion: opentelemetry.io/v1beta1, kind: OpenTelemetryCollector, metadata: {{name: gateway, namespace: telemetry}}, spec: {{
            image: 'localhost/otelcol:test', args: {{feature-gates: service.profilesSupport}}, config: {{
            receivers: {{otlp: {{protocols: {{grpc: {{}}}}}}}},
            processors: {{resource: {{attributes: [{dropped}]}}, k8sattributes: {{
                pod_association: [{{sources: [{{from: resource_attribute, name: container.id}}]}}],
                extract: {{otel_annotations: true, metadata: [container.id, {ATTRIBUTES}],
                    labels: [{{tag_name: app.label.component, key: app.kubernetes.io/component, from: pod}}]}}}}}},
            exporters: {{debug/own: {{verbosity: detailed}}, debug/checked: {{verbosity: detailed}}}},
            service: {{pipelines: {{
                profiles/own: {{receivers: [otlp], exporters: [debug/own]}},
                profiles/checked: {{receivers: [otlp], processors: [resource, k8sattributes], exporters: [debug/checked]}},
                traces: {{receivers: [otlp], exporters: [debug/own]}}}}}}}}}}}}\n"
    )
}

/// The resources that one of the collector's exporters has printed.
fn resources(exporter: &str) -> Vec<BTreeMap<String, String>> {
    let log = sh("kubectl -n telemetry logs deployment/gateway-collector --since 15s");
    // An entry of the log ends with the exporter's name.
    let entries = log
        .split_inclusive(r#""otelcol.signal": "profiles"}"#)
        .filter(|entry| entry.contains(&format!(r#""debug/{exporter}""#)));
    entries.flat_map(|entry| entry.split("ResourceProfiles #").skip(1)).map(resource_attributes).collect()
}

fn await_agent() {
    sh("kubectl -n agents rollout status daemonset/binnacle-agent --timeout=120s");
}

#[test]
fn the_chart_lets_the_profiler_past_seccomp_selinux_and_openshifts_constraints() {
    let rendered = |flags: &str| {
        objects(&sh(&format!(
            "helm template binnacle $CHART --set crds.install=false,agent.profile.enabled=true {flags}"
        )))
    };
    let confinement = |flags| {
        let set = rendered(flags).into_iter().find(|each| each["kind"] == "DaemonSet").unwrap();
        let context = &set["spec"]["template"]["spec"]["containers"][0]["securityContext"];
        json!([context["seccompProfile"]["type"], context["seLinuxOptions"]["type"]])
    };
    assert_eq!(confinement(""), json!(["Unconfined", "spc_t"]));
    let own = "--set agent.profile.seccompProfile.type=RuntimeDefault,agent.profile.seLinuxOptions.type=own_t";
    assert_eq!(confinement(own), json!(["RuntimeDefault", "own_t"]));

    let constraints = |flags| {
        let role = rendered(flags).into_iter().find(|each| each["rules"][0]["verbs"] == json!(["use"]))?;
        Some(role["rules"][0]["resourceNames"].clone())
    };
    assert_eq!(constraints(""), None);
    assert_eq!(constraints("--api-versions security.openshift.io/v1"), Some(json!(["privileged"])));
    assert_eq!(constraints("--api-versions security.openshift.io/v1 --set agent.securityContextConstraints="), None);
}

#[test]
fn an_unmodified_java_pod_and_nodejs_pod_have_their_hot_methods_named() {
    reset();
    namespaces("agents", "privileged");
    namespaces("shop", "baseline");
    install("--set agent.namespace=agents,agent.profile.enabled=true");
    let deployment = |name: &str, command: &str| {
        format!(
            "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: shop}},
            spec: {{selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}}}}},
            spec: {{terminationGracePeriodSeconds: 0, securityContext: {{runAsUser: 1000}}, containers: [{{name: app,
                image: 'localhost/{name}-app:test', command: [{command}, '600000'], resources: {{limits: {{cpu: 600m}}, requests: {{cpu: 10m}}}}}}]}}}}}}}}\n"
        )
    };
    apply(&(deployment("java", "/jre/bin/java, -cp, /app, Work") + &deployment("nodejs", "node, /app/work.js")));
    await_deployments("shop");
    await_agent();
    for (name, hottest) in [("java", ";Work.main;Work.threeQuarters;Work.burn"), ("nodejs", ";threeQuarters;burn")] {
        let folded = sh(&format!("binnacle profile deployment/{name} -n shop --duration 3s --format folded -o -"));
        let stacks = folded.lines().filter_map(|line| line.rsplit_once(' '));
        let (stack, _) = stacks.max_by_key(|(_, count)| count.parse::<u64>().unwrap()).unwrap();
        assert!(stack.ends_with(hottest) && !stack.contains("[cut off]"), "{folded}");
    }
}

#[test]
fn samples_reach_a_collector_with_the_right_pod_and_only_from_the_pods_that_pass_the_filters() {
    reset();
    namespaces("agents", "privileged");
    namespaces("telemetry shop other", "baseline");
    let agent =
        "--set rbac.collectorRoles=true,agent.namespace=agents,agent.profile.enabled=true,agent.profile.frequency=49";
    install(agent);
    apply(
        &(gateway()
            + &busy("shop", "cart", "tier: web")
            + &busy("shop", "batch", "")
            + &busy("other", "away", "tier: web")),
    );
    let gateway = until_sh("kubectl -n telemetry get service gateway-collector -o jsonpath={.spec.clusterIP}");
    ["telemetry", "shop", "other"].into_iter().for_each(await_deployments);
    await_agent();

    // With no backend.
    let folded = sh("binnacle profile deployment/cart -n shop --duration 4s --format folded -o -");
    let pod = sh("kubectl -n shop get pods -l app=cart -o jsonpath={.items[0].metadata.name}");
    assert!(folded.lines().all(|line| line.starts_with(&format!("shop/{pod};python3"))), "{folded}");
    assert!(folded.contains(";__libc_start_main;") && folded.contains(";<module>;in_cart"), "{folded}");
    assert!(sh("kubectl binnacle profile -n shop deploy cart -d 1s -o -").starts_with("<svg"));
    let profile = "binnacle profile deployment/cart -n shop";
    assert!(try_sh(&format!("{profile} -d 1s -o cart.json"), "").errors.contains("--format"));
    let interrupted = sh(&format!(
        "cd $(mktemp -d); {profile} -d 5m -o cart.collapsed 2> said &
        for try in $(seq 600); do grep -q sampling said && break; sleep 0.1; done
        sleep 2; kill -INT $!; wait $! || echo status $?; cat cart.collapsed"
    ));
    assert!(interrupted.starts_with("status 130\n") && interrupted.contains(";in_cart"), "{interrupted}");
    let waits = sh(&format!("{profile} -d 2s --event off-cpu --format folded"));
    assert!(waits.lines().any(|line| line.contains(";in_cart") && line.contains(";[waiting for a CPU] ")), "{waits}");
    let of_node = sh("binnacle profile node/node -d 2s --format folded");
    assert!([";in_cart", ";in_away"].iter().all(|function| of_node.contains(function)), "{of_node}");

    let exporting = format!("{agent},agent.profile.otlp.endpoint=http://{gateway}:4317");
    install(&exporting);
    await_agent();
    let is_cart = |each: &BTreeMap<String, String>| {
        each.get("k8s.pod.name") == Some(&pod) && each["process.executable.name"].starts_with("python")
    };
    let [own, checked] = ["own", "checked"].map(|exporter| {
        until(|| resources(exporter).into_iter().find(is_cart).ok_or(format!("nothing of cart from {exporter}")))
    });
    assert_eq!([&checked["k8s.namespace.name"], &checked["k8s.deployment.name"]], ["shop", "cart"]);
    for key in ATTRIBUTES.split(',').map(str::trim).chain(["container.id", "app.label.component", "team"]) {
        assert!(own.contains_key(key) && own.get(key) == checked.get(key), "{key}\n{own:#?}\n{checked:#?}");
    }
    let log = sh("kubectl -n agents logs daemonset/binnacle-agent");
    assert!(!["without CAP", "were lost", "not delivered", "ERROR"].iter().any(|sign| log.contains(sign)), "{log}");

    for (filter, expected) in [
        ("--set 'watchNamespaces={shop,telemetry}'", ["batch", "cart"]),
        ("--set agent.profile.podSelector=tier=web", ["away", "cart"]),
    ] {
        install(&format!("{exporting} {filter}"));
        await_agent();
        until(|| {
            let names = resources("own")
                .into_iter()
                .map(|each| each.get("k8s.deployment.name").cloned().unwrap_or("the node".into()));
            let names: std::collections::BTreeSet<String> = names.filter(|name| name != "gateway-collector").collect();
            if names.iter().eq(expected) { Ok(()) } else { Err(format!("{filter}: {names:?}")) }
        });
    }
    assert!(
        try_sh("binnacle profile deployment/batch -n shop -d 1s -o -", "")
            .errors
            .contains("outside the agent's namespaces and selector")
    );
}

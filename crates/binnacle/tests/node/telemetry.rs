//! Unmodified applications send spans to a real collector, because binnacle gave them real agents.

use binnacle_api::quantity::millis;

use crate::cluster::*;
use crate::gateway::Gateway;
use crate::support::{Lenient, read};

#[test]
fn java_python_and_nodejs_send_spans_with_their_kubernetes_names() {
    share_default_installation();
    namespaces("telemetry shop", "baseline");
    namespaces("locked", "restricted");
    let gateway = Gateway::start("telemetry");
    let address = &gateway.address;
    apply(&instrumentation("telemetry", "direct", &format!("http://{address}:4318")));
    apply(&instrumentation("telemetry", "local", "http://localhost:4318"));
    apply(&instrumentation("telemetry", "grpc", &format!("http://{address}:4317")));
    let workloads = read("crates/binnacle/tests/node/workloads.yaml").replace("GATEWAY", address);
    let workloads = workloads.replace("TOO_LONG", &"x".repeat(256));
    let (services, job) = workloads.rsplit_once("---\n").unwrap();
    apply(services);
    ["shop", "locked"].into_iter().for_each(await_deployments);
    let cart = sh("kubectl -n shop get pods -l app=cart -o jsonpath={.items[0].status.podIP}");
    apply(&job.replace("CART", &cart));
    sh("kubectl -n shop wait --for=condition=Complete --timeout=180s job/report");

    // The second line is the JVM's answer, which shows that it kept its own option.
    let printed = "binnacle: python in container app: loaded\nb'from-env-from'\n";
    assert_eq!(sh("kubectl -n shop logs job/report -c app"), printed);
    for (namespace, kind, name, language, via) in [
        ("shop", "deployment", "cart", "java", None),
        ("shop", "deployment", "front", "nodejs", Some("sidecar")),
        ("shop", "deployment", "stock", "java", None),
        ("shop", "deployment", "till", "nodejs", Some("10%batch")),
        ("locked", "deployment", "ledger", "python", None),
        ("shop", "job", "report", "python", Some("sidecar")),
    ] {
        let pod = &json(&format!("kubectl -n {namespace} get pods -l app={name}"))["items"][0];
        assert!(pod["status"]["containerStatuses"].items().iter().all(|each| each["restartCount"] == 0), "{pod}");
        let resource = until(|| {
            gateway.resource_of(name).ok_or_else(|| {
                format!(
                    "no span from {name}: {}",
                    sh(&format!("kubectl -n {namespace} logs {kind}/{name} --all-containers --tail 20"))
                )
            })
        });
        for (key, expected) in [
            ("k8s.namespace.name", Some(namespace)),
            (&format!("k8s.{kind}.name"), Some(name)),
            ("k8s.pod.name", Some(pod["metadata"]["name"].text())),
            ("telemetry.sdk.language", Some(language)),
            ("via", via),
        ] {
            assert_eq!(resource.get(key).map(String::as_str), expected, "{key} of {name}: {resource:#?}");
        }
    }
    sh("binnacle status -A --strict");
    assert_a_sidecar_without_limits_may_use_the_node("front");
    assert_an_sdk_finds_its_certificate_with_or_without_the_secret();
}

/// With a limit of 0, Go would collect garbage without pause.
fn assert_a_sidecar_without_limits_may_use_the_node(deployment: &str) {
    assert_eq!(
        json(&format!("kubectl -n shop get pods -l app={deployment}"))["items"][0]["status"]["qosClass"],
        "BestEffort"
    );
    let limit =
        sh(&format!("kubectl -n shop exec deployment/{deployment} -c otc-container -- sh -c 'echo $GOMEMLIMIT'"));
    let allocatable = &json("kubectl get nodes")["items"][0]["status"]["allocatable"]["memory"];
    assert_eq!(millis(&limit.into()), Some(millis(allocatable).unwrap()));
}

fn assert_an_sdk_finds_its_certificate_with_or_without_the_secret() {
    sh("kubectl -n shop create secret generic present --from-literal ca.pem=from-the-secret");
    for (secret, expected) in [("absent", "-----BEGIN CERTIFICATE-----"), ("present", "from-the-secret")] {
        let tls = format!("exporter: {{tls: {{secretName: {secret}, ca_file: ca.pem}}, ");
        apply(&instrumentation("shop", secret, "https://localhost:4318").replace("exporter: {", &tls));
        apply(&sleeper("shop", secret, &format!("I/inject-sdk: {secret}")));
        let file = until_sh(&format!(
            "kubectl -n shop exec deployment/{secret} -- sh -c 'cat $OTEL_EXPORTER_OTLP_CERTIFICATE'"
        ));
        assert!(file.starts_with(expected), "{file}");
    }
}

//! Holds among the manifests count as they do in a cluster.

use serde_json::{Value, json};

use crate::support::{Lenient, Pod, output, run, yaml};
use crate::*;

/// A hold of the pod's Java agent, with this blame.
fn hold(blame: &str) -> String {
    let pod = injected(&instrumentation(""), JAVA, &app(""));
    let recorded = &yaml(pod.json["metadata"]["annotations"]["binnacle.dev/status"].text())["decisions"][0];
    let workload =
        json!({"namespace": "default", "kind": "Pod", "name": "pod", "application": recorded["application"]});
    let spec = json!({
        "injection": "java", "digest": recorded["digest"], "workload": workload, "image": "agent:typo",
        "cause": "ImagePull", "message": "not found\u{1b}[2J", "blame": blame,
    });
    let hold = json!({"apiVersion": "binnacle.dev/v1alpha1", "kind": "InstrumentationHold", "metadata": {"name": "h"}, "spec": spec});
    format!("---\n{hold}\n")
}

#[test]
fn a_hold_withholds_until_the_config_or_the_application_changes() {
    let hold = hold("Confirmed");
    for (config, image, expected) in [
        ("", "app:1", "java/app=Withheld"),
        ("propagators: [b3]", "app:1", "java/app=Injected"),
        ("", "app:2", "java/app=Injected"),
    ] {
        let input = manifests(&(instrumentation(config) + &hold), JAVA, &app("").replace("app:1", image));
        assert_eq!(Pod::injected(&input, "").status(), [expected]);
    }
}

#[test]
fn explain_gives_the_cause_and_the_image_also_for_a_preview() {
    let policy = "---\n{apiVersion: binnacle.dev/v1alpha1, kind: InstrumentationPolicy, metadata: {name: p},
        spec: {selector: {}, languages: [java], preview: true}}\n";
    for (more, annotations, list) in [("", JAVA, "decisions"), (policy, "", "previews")] {
        let input = manifests(&(instrumentation("") + &hold("Suspected") + more), annotations, &app(""));
        let explained: Value = serde_json::from_str(&output("explain -f - -o json", &input)).unwrap();
        assert_eq!(
            explained["workloads"][0][list][0]["message"],
            r"this workload's pods failed (ImagePull) with image agent:typo: not found\u001b[2J; see InstrumentationHold h"
        );
    }
}

#[test]
fn a_malformed_hold_is_an_error() {
    let ran = run("inject -f -", hold("Maybe"));
    assert!(ran.code == 2 && ran.errors.contains("InstrumentationHold h: spec.blame"), "{ran:?}");
}

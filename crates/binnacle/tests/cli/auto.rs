//! `languages: [auto]`, with WorkloadInventories among the manifests.

use binnacle_api::inventory::command_digest;
use serde_json::{Value, json};

use crate::support::{Pod, output, read, run};
use crate::*;

const SPEC: &str = "containers: [{name: app, image: 'app:2'}, {name: cache, image: redis, args: [--save, '']}]";

/// The findings for the pod, of which that for `app` is of an earlier tag.
fn inventory() -> String {
    let java = json!({"runtime": {"language": "java", "version": "21.0.4", "libc": "musl"}, "executable": "/bin/java"});
    let redis = json!({
        "runtime": {"language": "native"}, "executable": "/redis-server", "knownAs": {"kind": "database", "name": "Redis"},
    });
    let entry = |container: &str, image: &str, args: &[&str], finding: Value| {
        let command = command_digest(&[""; 0], args);
        json!({"container": container, "image": image, "command": command, "finding": finding, "node": "n1"})
    };
    let entries = [entry("app", "app:1", &[], java), entry("cache", "redis", &["--save", ""], redis)];
    let spec = json!({"workload": {"kind": "Pod", "name": "pod"}, "entries": entries});
    let object = json!({"apiVersion": "binnacle.dev/v1alpha1", "kind": "WorkloadInventory", "metadata": {"name": "i"}, "spec": spec});
    format!("---\n{object}\n")
}

#[test]
fn explain_names_the_evidence_for_each_container() {
    let input = manifests(&(read("examples/auto.yaml") + &inventory()), "", SPEC);
    assert_eq!(Pod::injected(&input, "--strict").status(), ["auto/cache=Database", "java/app=Injected"]);

    let text = output("explain --strict -f -", &input);
    for line in [
        "evidence: java 21.0.4 with musl (/bin/java), presumed from an earlier run, of image app:1 on node n1",
        "auto skipped (Database): it runs Redis",
        "evidence: native (/redis-server), seen in image redis on node n1",
    ] {
        assert!(text.contains(line), "{text}");
    }
    let explained: Value = serde_json::from_str(&output("explain -f - -o json", &input)).unwrap();
    assert_eq!(
        explained["workloads"][0]["decisions"][1]["evidence"],
        json!({
            "basis": "presumed", "runtime": {"language": "java", "version": "21.0.4", "libc": "musl"},
            "executable": "/bin/java", "image": "app:1", "workload": "Pod/pod", "node": "n1",
        })
    );
}

#[test]
fn a_named_language_that_the_inventory_contradicts_is_refused() {
    let input = manifests(&(instrumentation("") + &inventory()), &format!("{JAVA}, I/container-names: cache"), SPEC);
    let ran = run("explain --strict -f -", input);
    assert!(ran.code == 1 && ran.out.contains("java refused (LanguageMismatch): the container runs native"), "{ran:?}");
}

#[test]
fn without_the_inventory_auto_says_what_to_enable() {
    let ran = run("explain --strict -f -", manifests(&read("examples/auto.yaml"), "", SPEC));
    assert!(ran.code == 1 && ran.out.contains("agent.inventory.enabled=true"), "{ran:?}");
}

#[test]
fn auto_beside_a_language_is_an_error() {
    let ran = run("inject -f -", read("examples/auto.yaml").replace("[auto]", "[auto, java]"));
    assert!(ran.code == 2 && ran.errors.contains("spec.languages") && ran.errors.contains("the only entry"), "{ran:?}");
}

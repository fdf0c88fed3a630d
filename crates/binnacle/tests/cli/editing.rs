//! `inject` as a tool for files in git: edits in place, patches, and input of any size.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::scenarios::{PRELOAD, handwriting, scenarios};
use crate::support::{ALL_LANGUAGES, as_text, objects, output, read, run, run_with};
use crate::*;

/// The text of a file after git has applied the patch that `inject --diff` gives for it.
fn patched(name: &str, text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, text).unwrap();
    let in_folder = |program: &str, args: &[&str]| {
        let ran = Command::new(program).args(args).current_dir(&folder).output().unwrap();
        assert!(ran.status.success(), "{program}: {}", String::from_utf8_lossy(&ran.stderr));
        ran.stdout
    };
    // The file is named twice, and once through a link.
    std::os::unix::fs::symlink(".", folder.path().join("link")).unwrap();
    let indirect = format!("{}/link/{name}", folder.path().display());
    let patch = in_folder(env!("CARGO_BIN_EXE_binnacle"), &["inject", "--diff", "-f", &indirect, "-f", name]);
    std::fs::write(folder.path().join("patch"), patch).unwrap();
    in_folder("git", &["apply", "--whitespace=nowarn", "patch"]);
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn edited_text_means_the_injected_objects_and_keeps_its_comments_and_anchors() {
    let given = scenarios(60).concat();
    for (seed, flags) in [(2, ""), (3, PRELOAD), (4, "")] {
        let command = format!("inject -f - {ALL_LANGUAGES} {flags}");
        let input = handwriting::write(&given, seed);
        assert!(objects(&input) == given && handwriting::comments(&input).len() > 1000);

        let edited = output(&command, &input);
        let expected = objects(&output(&format!("{command} -o json"), &as_text(&given)));
        assert_eq!(objects(&edited).len(), expected.len());
        for ((before, after), expected) in input.split("---").skip(1).zip(edited.split("---").skip(1)).zip(expected) {
            assert_eq!(objects(after)[0], expected, "{before}\n{after}");
            assert_eq!(handwriting::comments(after), handwriting::comments(before), "{before}\n{after}");
            // A variable that is merged with ours loses its `valueFrom`, and the anchors in that.
            if !before.contains("valueFrom") {
                assert_eq!(after.matches("&a").count(), before.matches("&a").count(), "{before}\n{after}");
            }
        }
        assert!(output(&command, &edited) == edited, "a second pass changed the text");
    }
}

#[test]
fn an_image_policy_marker_stays_on_its_line_and_no_line_changes() {
    let deployment = r#"---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart # owned by team-a
spec:
  selector: {matchLabels: &labels {app: cart}}
  template:
    metadata:
      labels: *labels
      annotations:
        instrumentation.opentelemetry.io/inject-java: 'true'
    spec:
      containers:
        # It ran out of memory with less.
        - name: app
          image: registry.example/cart:1.0.0 # {"$imagepolicy": "flux-system:cart"}
          args:
            - >-
              exec java
              -jar app.jar
          env:
            - {name: MODE, value: "prod"}
"#;
    let input = instrumentation("") + deployment;
    let edited = output("inject -f -", &input);
    let mut edited_lines = edited.lines();
    assert!(input.lines().all(|line| edited_lines.any(|kept| kept == line)), "{edited}");
    assert!(edited.contains("\n            - name: JAVA_TOOL_OPTIONS\n"), "{edited}");
}

#[test]
fn the_diff_is_a_patch_that_gives_the_edited_text() {
    let shop = read("examples/shop.yaml");
    let pod_first =
        format!("{}\n{}", manifests("", JAVA, &app("")).trim_start_matches(['\n', '-']), instrumentation(""));
    for (name, text) in [
        ("shop.yaml", shop.clone()),
        ("a folder/with space.yaml", shop.replace('\n', "\r\n")),
        ("é\t\".yaml", shop.trim_end().into()),
        ("marked.yaml", format!("\u{feff}{pod_first}")),
        ("many.yaml", handwriting::write(&scenarios(25).concat(), 5)),
    ] {
        let mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        assert!(patched(name, &text) == mark.to_owned() + &output("inject -f -", &text), "{name}");
    }
}

#[test]
fn a_large_list_gives_what_its_items_would_give_alone() {
    let given = scenarios(45).concat();
    let expected = objects(&output("inject -o json -f -", &as_text(&given)));
    let list = json!({"apiVersion": "v1", "items": given, "kind": "List"});
    let as_yaml = binnacle_yaml::write(&list, binnacle_yaml::Style::MANIFEST);
    for (text, is_json) in
        [(as_yaml, false), (format!("# flow\n{list:#}"), false), (format!("{list:#}"), true), (list.to_string(), true)]
    {
        assert!(text.len() > 64 << 10, "it would be read whole");
        let patched = patched("list", &text);
        assert_eq!(serde_json::from_str::<Value>(&patched).is_ok(), is_json);
        let twice = output("inject -o json -f -", &format!("{text}\n---\n{{apiVersion: v1, kind: List, items: []}}"));
        for result in [output("inject -f -", &text), output("inject -o json -f -", &text), patched, twice] {
            assert!(objects(&result) == expected, "{}", &text[..40]);
        }
    }
}

#[test]
fn what_a_pod_refers_to_may_come_after_it() {
    let owner = "ownerReferences: [{apiVersion: apps/v1, kind: KIND, name: NAME, uid: u}]";
    let owned_by = |kind: &str, name: &str| owner.replace("KIND", kind).replace("NAME", name);
    let pod =
        manifests("", JAVA, &app("")).replace("name: pod", &format!("name: pod, {}", owned_by("ReplicaSet", "set")));
    let set = object("ReplicaSet", &format!("name: set, {}", owned_by("Deployment", "cart")), "")
        .replace("{apiVersion: v1", "{apiVersion: apps/v1");
    let escaped = instrumentation("").replace("Instrumentation", r#""\x49nstrumentation""#);
    let pod = objects(&output("inject -f -", &format!("{pod}\n{set}{escaped}"))).remove(0);
    assert_eq!(Pod::last_of(vec![pod]).attributes("app")["k8s.deployment.name"], "cart");
}

#[test]
fn output_that_has_left_memory_is_still_held_back_by_an_error() {
    let large = object("Secret", "name: s", &format!("data: {{a: {}}}", "A".repeat(1 << 20))).repeat(17);
    assert!(output("inject -f -", &large) == large);
    let failed = run("inject -f -", format!("{large}---\nkind: Pod"));
    assert_eq!((failed.code, failed.out.len()), (2, 0), "{}", failed.errors);
    let no_folder = run_with("inject -f -", &[("TMPDIR", "/nonexistent")], &large);
    assert!(no_folder.out.is_empty() && no_folder.errors.contains("TMPDIR"), "{}", no_folder.errors);
}

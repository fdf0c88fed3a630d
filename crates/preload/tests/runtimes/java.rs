use std::process::Command;
use std::sync::LazyLock;

use crate::fixtures::{on_path, pod_with, real_agent, stands_down};
use crate::support::{Pod, run};

static AGENT: LazyLock<String> = LazyLock::new(|| real_agent("java"));

const APPLICATION: &str = r#"
public class Main {
  public static void main(String[] arguments) {
    System.out.println("greeting=" + System.getProperty("greeting") + "\nservice=" + System.getenv("OTEL_SERVICE_NAME"));
    try {
      new java.net.URL("http://127.0.0.1:1/").openStream();
    } catch (java.io.IOException refused) {
    }
  }
}"#;

fn pod() -> Pod {
    let mut pod = pod_with("java", &AGENT);
    run(Command::new("javac").args(["-nowarn", &pod.write("Main.java", APPLICATION)]));
    pod.set(&["JAVA_TOOL_OPTIONS=-Dgreeting=hello"]);
    pod
}

#[test]
fn an_application_keeps_its_options_and_sends_spans() {
    let ran = pod().start(&on_path("java"), &["Main"]);
    assert_eq!((ran.get("greeting"), ran.get("service"), &*ran.outcome()), (Some("hello"), Some("cart"), "loaded"));
    assert!(ran.errors.contains("CLIENT"), "{}", ran.errors);
}

#[test]
fn the_jdk_s_tools_get_no_agent() {
    let pod = pod();
    for (tool, argument) in [("java", "-version"), ("keytool", "-help"), ("javac", "Main.java")] {
        let errors = pod.start(&on_path(tool), &[argument]).errors;
        assert!(!errors.contains("binnacle: ") && !errors.contains("javaagent"), "{errors}");
    }
}

#[test]
fn a_runtime_without_the_module_for_agents_runs_alone() {
    let pod = pod();
    let jre = format!("{}/jre", pod.root);
    run(Command::new("jlink").args(["--add-modules", "java.base", "--output", &jre]));
    assert_eq!(stands_down(&pod, &format!("{jre}/bin/java"), &["Main"]).outcome(), "UnsupportedRuntime");
}

#[test]
fn a_real_agent_is_known_under_any_name() {
    let pod = pod();
    let option = format!("-javaagent:{}", pod.link(&format!("{}/javaagent.jar", *AGENT), "a.jar"));
    let ran = pod.start(&on_path("java"), &[&option, "-Dotel.javaagent.enabled=false", "Main"]);
    assert_eq!(ran.outcome(), "OtherAgent");
}

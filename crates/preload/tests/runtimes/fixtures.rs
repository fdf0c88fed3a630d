//! Pods with real agents, which print their spans.

use std::fs;
use std::process::Command;

use crate::support::{Pod, Ran, SCRATCH, run};

/// The value of a variable that the tests need.
pub fn prerequisite(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; see tests/runtimes/main.rs"))
}

/// The real file of a program on PATH.
pub fn on_path(name: &str) -> String {
    run(Command::new("sh").args(["-c", &format!("realpath \"$(command -v {name})\"")])).output.trim().to_owned()
}

/// Unpacks a language's real agent, copies it as a pod does, and returns the folder of the copy.
pub fn real_agent(language: &'static str) -> String {
    let archive = format!("{}/autoinstrumentation-{language}.tar", prerequisite("BINNACLE_AGENT_IMAGES"));
    let manifest = run(Command::new("tar").args(["-xOf", &archive, "manifest.json"])).output;
    let layer = manifest.rsplit('"').nth(1).unwrap();
    let pod = Pod::new(language);
    run(Command::new("sh").args(["-c", r#"tar -xOf "$0" "$1" | tar -x -C "$2""#, &archive, layer, &pod.image]));
    pod.copy(&[]);
    fs::remove_dir_all(&pod.image).unwrap();
    let folder = format!("{}/{language}-agent", *SCRATCH);
    fs::rename(&pod.agent, &folder).unwrap();
    folder
}

/// A pod that uses the agent in `folder`.
pub fn pod_with(language: &'static str, folder: &str) -> Pod {
    let mut pod = Pod::new(language);
    pod.set(&[format!("BINNACLE_AGENTS={language}={folder}")]).set(&[
        "BINNACLE_DEFAULT_OTEL_SERVICE_NAME=cart",
        "BINNACLE_DEFAULT_OTEL_TRACES_EXPORTER=console",
        "BINNACLE_DEFAULT_OTEL_METRICS_EXPORTER=none",
        "BINNACLE_DEFAULT_OTEL_LOGS_EXPORTER=none",
        "BINNACLE_DEFAULT_OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
        "BINNACLE_DEFAULT_OTEL_NODE_RESOURCE_DETECTORS=env",
        "BINNACLE_DEFAULT_OTEL_RESOURCE_ATTRIBUTES=team=shop",
        "OTEL_RESOURCE_ATTRIBUTES=own=1",
    ]);
    pod
}

/// Runs a program that prints its state. It must stand down, and print what it would alone.
pub fn stands_down(pod: &Pod, program: &str, arguments: &[&str]) -> Ran {
    let ran = pod.start(program, arguments);
    assert_eq!(ran.output, run(pod.alone(program).args(arguments)).output, "{}", ran.errors);
    assert!(!ran.verdicts().concat().contains("secret"));
    ran
}

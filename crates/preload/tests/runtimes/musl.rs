//! Real musl programs, which stand in for runtimes.

use std::sync::LazyLock;

use crate::support::{Pod, compile};

static PROBE: LazyLock<String> = LazyLock::new(|| compile("musl-gcc", "probe.c", "musl-probe", &[]));

const ENTRY: &str = "opentelemetry/instrumentation/auto_instrumentation/sitecustomize.py";

#[test]
fn a_musl_program_gets_the_build_for_musl_or_a_reason() {
    let pod = Pod::new("python");
    let python = pod.link(&PROBE, "bin/python3");
    pod.write(&format!("image/autoinstrumentation/{ENTRY}"), "");
    pod.inspect(&[]);
    let forecast = pod.copy(&[]);
    assert!(forecast.contains("(AgentError): the agent's image has no build for musl"), "{forecast}");
    assert_eq!(pod.start(&python, &["app.py"]).errors, forecast);

    pod.write(&format!("image/autoinstrumentation-musl/{ENTRY}"), "");
    assert_eq!(pod.copy(&[]), "");
    assert_eq!(pod.start(&python, &["app.py"]).get("BINNACLE_PYTHON_AGENT"), Some(&*format!("{}/musl", pod.agent)));
}

#[test]
fn a_musl_program_gets_its_own_library_and_keeps_its_arguments() {
    let own = compile("musl-gcc", "own_library.c", "musl-own.so", &["-shared", "-fPIC"]);
    let mut pod = Pod::new("dotnet");
    let dotnet = pod.link(&PROBE, "bin/dotnet");
    pod.write("image/autoinstrumentation/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll", "MZ");
    for folder in ["linux", "linux-musl"] {
        pod.write(&format!("image/autoinstrumentation/{folder}/OpenTelemetry.AutoInstrumentation.Native.so"), "");
    }
    pod.set(&[format!("LD_PRELOAD={own}")]).inspect(&[]);
    pod.copy(&[]);

    let ran = pod.start(&dotnet, &["app.dll", ""]);
    assert_eq!((ran.get("probe.interposed"), ran.get("probe.name")), (Some("1"), Some("dotnet")));
    assert_eq!(ran.get("probe.arguments"), Some(&*format!("[{dotnet}][app.dll][]")));
    assert!(ran.get("CORECLR_PROFILER_PATH").unwrap().contains("/linux-musl/"));

    let as_shell = pod.start(&pod.link(&PROBE, "bin/sh"), &[]);
    assert_eq!(as_shell.get("LD_PRELOAD"), Some(&*own));
}

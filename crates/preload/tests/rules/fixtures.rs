//! Pods with stand-ins for runtimes and agents.

use std::sync::LazyLock;

use crate::support::{Pod, Ran, compile};

/// The program that prints its variables.
pub static PROBE: LazyLock<String> = LazyLock::new(|| compile("cc", "probe.c", "probe", &[]));

pub const JAR: &str = "META-INF/MANIFEST.MF PK\x05\x06";
pub const HOOK: &str = "net/OpenTelemetry.AutoInstrumentation.StartupHook.dll";
pub const PYTHON_ENTRY: &str = "opentelemetry/instrumentation/auto_instrumentation/sitecustomize.py";

/// A pod whose agent's image has what a real one would need, and the path of the runtime in the application's image.
pub fn uncopied(language: &'static str) -> (Pod, String) {
    let pod = Pod::new(language);
    let write = |path: &str, content: &str| pod.write(&format!("image/autoinstrumentation/{path}"), content);
    let name = match language {
        "java" => {
            pod.write("image/javaagent.jar", JAR);
            "java"
        }
        "nodejs" => {
            write("autoinstrumentation.js", "");
            let package = "node_modules/@opentelemetry/auto-instrumentations-node/package.json";
            write(package, r#"{"engines": {"node": "^18.19.0 || >=20.6.0"}}"#);
            "node"
        }
        "python" => {
            write(PYTHON_ENTRY, "");
            write("a-1.dist-info/METADATA", "Name: a\nRequires-Python: >=3.9\n");
            write("b-1.dist-info/METADATA", "Name: b\nRequires-Python: <4, >=3.10\n");
            "python3"
        }
        _ => {
            write(HOOK, "MZ");
            "dotnet"
        }
    };
    let runtime = pod.link(&PROBE, &format!("bin/{name}"));
    (pod, runtime)
}

/// The same, after the copier has run.
pub fn pod(language: &'static str) -> (Pod, String) {
    let (pod, runtime) = uncopied(language);
    pod.copy(&[]);
    (pod, runtime)
}

/// The variables that a probe printed, other than LD_PRELOAD.
pub fn variables(ran: &Ran) -> Vec<&str> {
    let lines = ran.output.lines();
    let mut variables: Vec<_> =
        lines.filter(|line| !line.starts_with("probe.") && !line.starts_with("LD_PRELOAD=")).collect();
    variables.sort_unstable();
    variables
}

/// Splits a table's cell at spaces.
pub fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

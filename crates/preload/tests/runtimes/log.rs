//! Verdicts in a container that has processes of its own, and also others that join it.

use crate::fixtures::on_path;
use crate::support::{Pod, run};

/// Starts a container, runs the program in it as an exec probe would, and only then as the application.
///
/// The shell's first child is PID 1 of the new namespace. Its second has no parent there.
const PROBE_THEN_APPLICATION: &str = r#"
(mount -t proc proc /proc; echo >started; read _ <probed; LD_PRELOAD=$0 exec "$@") &
read _ <started
LD_PRELOAD=$0 "$@" 2>probe-output
echo >probed
wait"#;

#[test]
fn an_exec_probe_that_runs_first_does_not_keep_the_verdict_from_the_log() {
    let python_entry = "opentelemetry/instrumentation/auto_instrumentation/sitecustomize.py";
    for (language, program, arguments, expected) in [
        ("java", "java", ["Missing", ""], "AgentError"),
        ("nodejs", "node", ["-e", ""], "loaded"),
        ("python", "python3", ["-c", ""], "loaded"),
    ] {
        let mut pod = Pod::new(language);
        pod.write("image/autoinstrumentation/autoinstrumentation.js", "");
        pod.write(&format!("image/autoinstrumentation/{python_entry}"), "");
        pod.set(&["PATH=/usr/bin:/bin"]).copy(&[]);
        run(pod.alone("mkfifo").args(["started", "probed"]));

        let library = format!("{}/libbinnacle.so", pod.volume);
        let shell = ["--pid", "--mount", "sh", "-c", PROBE_THEN_APPLICATION, &library, &on_path(program)];
        assert_eq!(run(pod.alone("unshare").args(shell).args(arguments)).outcome(), expected, "{language}");
    }
}

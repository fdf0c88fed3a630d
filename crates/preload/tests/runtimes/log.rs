//! Verdicts in a container that has processes of its own, and also others that join it.

use crate::fixtures::on_path;
use crate::support::{Pod, run};

/// Starts a container, runs the program in it as an exec probe would, and only then as the application.
///
/// The shell's first child is PID 1 of the new namespace. Its second has no parent there.
const PROBE_THEN_APPLICATION: &str = r#"
(mount -t proc proc /proc; echo >started; read _ <probed; LD_PRELOAD=$0 exec "$@") &
read _ <started
LD_PRELOAD=$0 "$@" 2>&1
echo >probed
wait"#;

#[test]
fn the_application_gets_the_agent_and_an_exec_probe_does_not() {
    let python_entry = "opentelemetry/instrumentation/auto_instrumentation/sitecustomize.py";
    for (language, program, arguments, expected) in [
        ("java", "java", ["Missing", ""], "AgentError"),
        ("nodejs", "node", ["-e", ""], "loaded"),
        ("python", "python3", ["-c", ""], "loaded"),
    ] {
        let mut pod = Pod::new(language);
        pod.write("image/autoinstrumentation/autoinstrumentation.js", "console.log('binnacle: agent')");
        pod.write(&format!("image/autoinstrumentation/{python_entry}"), "print('binnacle: agent')");
        pod.set(&["PATH=/usr/bin:/bin"]).copy(&[]);
        run(pod.alone("mkfifo").args(["started", "probed"]));

        let library = format!("{}/libbinnacle.so", pod.volume);
        let shell = ["--pid", "--mount", "sh", "-c", PROBE_THEN_APPLICATION, &library, &on_path(program)];
        let ran = run(pod.alone("unshare").args(shell).args(arguments));
        assert_eq!(ran.outcome(), expected, "{language}");
        assert_eq!(ran.output.matches("binnacle: ").count(), usize::from(expected == "loaded"), "{ran:?}");
    }
}

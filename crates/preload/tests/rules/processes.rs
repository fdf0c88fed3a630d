//! What holds for every process: LD_PRELOAD, shells, children, the log and odd input.

use std::process::Command;
use std::sync::LazyLock;

use crate::fixtures::{PROBE, pod, variables};
use crate::support::{BUILT, Pod, compile, run};

static OWN_LIBRARY: LazyLock<String> =
    LazyLock::new(|| compile("cc", "own_library.c", "own.so", &["-shared", "-fPIC"]));

fn pod_with_own_library() -> (Pod, String) {
    let (mut pod, java) = pod("java");
    pod.set(&[format!("LD_PRELOAD={}", *OWN_LIBRARY)]).inspect(&[]);
    (pod, java)
}

#[test]
fn the_library_needs_nothing_and_exports_only_two_functions() {
    let library = format!("{}/libbinnacle.so", *BUILT);
    let listing = run(Command::new("readelf").args(["--wide", "--dynamic", "--dyn-syms", &library])).output;
    assert!(!listing.contains("NEEDED") && !listing.contains("VERNEED"), "{listing}");
    let strong = listing.lines().filter(|line| line.contains(" GLOBAL "));
    let mut names: Vec<_> = strong.filter_map(|line| line.split_whitespace().last()).collect();
    names.sort_unstable();
    assert_eq!(names, ["execve", "execvp"]);
}

#[test]
fn other_programs_are_left_alone() {
    for language in ["java", "nodejs", "python", "dotnet"] {
        let (mut pod, _) = pod(language);
        pod.set(&["BINNACLE_DEFAULT_OTEL_SERVICE_NAME=cart"]);
        let ran = pod.start(&PROBE, &[]);
        assert_eq!(variables(&ran), variables(&run(&mut pod.alone(&*PROBE))));
        assert_eq!(ran.errors, "");
    }
}

#[test]
fn the_image_s_own_library_is_preloaded_in_the_same_process() {
    let (pod, java) = pod_with_own_library();
    let alias = format!("{}/alias", pod.root);
    std::os::unix::fs::symlink(&java, &alias).unwrap();
    let script = pod.script("serve", &format!("#!{java} -Xmx1g\n"));
    let long = "x".repeat(100_000);

    for program in [&java, &alias, &script, &*PROBE] {
        let arguments = ["Main", "", "two words", program, &long];
        let (ran, alone) = (pod.start(program, &arguments), run(pod.alone(program).args(arguments)));
        assert_eq!(ran.get("probe.interposed"), Some("1"), "{program}");
        assert_eq!(ran.get("probe.pid"), Some(&*ran.pid.to_string()));
        assert_eq!(ran.get("probe.name"), alone.get("probe.name"));
        assert!(ran.get("probe.arguments") == alone.get("probe.arguments"), "{program}");
        assert_eq!(ran.outcome(), if program == &*PROBE { "" } else { "loaded" });
    }
}

#[test]
fn the_own_library_is_named_once() {
    let (pod, java) = pod_with_own_library();
    let in_child = pod.start(&PROBE, &["--then", &java, "Main"]);
    let in_spec = run(pod.alone(&java).env("LD_PRELOAD", format!("{}:{}/libbinnacle.so", *OWN_LIBRARY, pod.volume)));
    for ran in [in_child, in_spec] {
        assert_eq!(ran.get("LD_PRELOAD").unwrap().matches(&*OWN_LIBRARY).count(), 1);
    }
}

#[test]
fn an_own_library_that_is_missing_causes_no_loop() {
    let (mut pod, java) = pod("java");
    pod.set(&["LD_PRELOAD=/missing.so"]).inspect(&[]);
    assert_eq!(pod.start(&java, &["Main"]).outcome(), "loaded");
}

#[test]
fn a_start_script_keeps_its_values_and_gets_the_agent() {
    let (pod, java) = pod("java");
    let own = &*OWN_LIBRARY;
    for shell in ["/bin/sh", "/bin/bash"] {
        for preload in [
            format!("export LD_PRELOAD={own}; exec"),
            format!("export LD_PRELOAD=${{LD_PRELOAD:-{own}}};"),
            format!("[ -n \"${{LD_PRELOAD+x}}\" ] || export LD_PRELOAD={own};"),
            format!("/usr/bin/env LD_PRELOAD={own}"),
        ] {
            let script = format!("export JAVA_TOOL_OPTIONS=${{JAVA_TOOL_OPTIONS:--Xmx1g}}; {preload} {java} Main");
            let ran = pod.start(shell, &["-c", &script]);
            let options = format!("-Xmx1g -javaagent:{}/javaagent.jar", pod.agent);
            assert_eq!(ran.get("JAVA_TOOL_OPTIONS"), Some(&*options), "{shell} {script}");
            assert_eq!(ran.get("probe.interposed"), Some("1"), "{shell} {script}");
        }
    }
}

#[test]
fn a_shell_sees_only_the_application_s_own_values() {
    let (mut pod, java) = pod_with_own_library();
    pod.set(&["BINNACLE_DEFAULT_OTEL_SERVICE_NAME=cart"]);
    let script = "echo \"$LD_PRELOAD,${JAVA_TOOL_OPTIONS-unset},${OTEL_SERVICE_NAME-unset}\"";
    for shell in ["/bin/sh", "/bin/bash"] {
        let ran = pod.start(&java, &["Main", "--then", shell, "-c", script]);
        assert_eq!(ran.output.trim(), format!("{},unset,unset", *OWN_LIBRARY));
    }
}

#[test]
fn a_program_can_be_run_without_the_library() {
    let (pod, java) = pod("java");
    for option in ["-i", "-uLD_PRELOAD"] {
        let ran = pod.start("/bin/sh", &["-c", &format!("/usr/bin/env {option} {java} Main")]);
        assert_eq!((ran.get("LD_PRELOAD"), ran.get("JAVA_TOOL_OPTIONS")), (None, None));
    }
}

#[test]
fn a_runtime_that_starts_another_adds_nothing_twice() {
    for language in ["java", "nodejs", "python", "dotnet"] {
        let (mut pod, runtime) = pod(language);
        pod.set(&[
            "BINNACLE_DEFAULT_OTEL_RESOURCE_ATTRIBUTES=a=1,b=2",
            "OTEL_RESOURCE_ATTRIBUTES=c=3",
            "PYTHONPATH=/own",
        ]);
        let child = pod.start(&runtime, &["app.dll", "--then", &runtime, "app.dll"]);
        assert_eq!(variables(&child), variables(&pod.start(&runtime, &["app.dll"])));
        assert_eq!(child.get("OTEL_RESOURCE_ATTRIBUTES"), Some("c=3,a=1,b=2"));
    }
}

#[test]
fn a_child_that_is_too_old_loses_what_its_parent_got() {
    for own in [
        &[][..],
        &["JAVA_TOOL_OPTIONS=", "OTEL_SERVICE_NAME="],
        &["JAVA_TOOL_OPTIONS=-Xmx1g", "OTEL_RESOURCE_ATTRIBUTES=c=3"],
    ] {
        let (mut pod, java) = pod("java");
        pod.set(own)
            .set(&["BINNACLE_DEFAULT_OTEL_SERVICE_NAME=cart", "BINNACLE_DEFAULT_OTEL_RESOURCE_ATTRIBUTES=a=1,b=2"]);
        pod.write("old/release", "JAVA_VERSION=\"1.7.0_80\"\n");
        let old = pod.link(&PROBE, "old/jre/bin/java");

        let ran = pod.start(&java, &["Main", "--then", &old, "Main"]);
        assert_eq!(
            ran.verdicts(),
            ["loaded", "stood down (RuntimeTooOld): Java 7 is older than 8, which the agent needs"]
        );
        assert_eq!(variables(&ran), variables(&run(&mut pod.alone(&old))));

        let changed = format!("JAVA_TOOL_OPTIONS={} -javaagent:{}/javaagent.jar -Db", "-Xmx1g", pod.agent);
        let ran = pod
            .start(&java, &["Main", "--set", &changed, "--set", "OTEL_SERVICE_NAME=cart-job", "--then", &old, "Main"]);
        assert_eq!(
            (ran.get("JAVA_TOOL_OPTIONS"), ran.get("OTEL_SERVICE_NAME")),
            (Some("-Xmx1g -Db"), Some("cart-job"))
        );
    }
}

#[test]
fn a_verdict_is_written_once_for_each_start_of_the_container() {
    let (pod, java) = pod("java");
    for _start in 0..2 {
        assert_eq!(pod.start(&java, &["Main"]).errors, "binnacle: java in container web: loaded\n");
        assert_eq!(run(pod.command(&java).arg("Main")).errors, "");
    }
}

#[test]
fn a_verdict_reaches_the_log_and_not_what_a_script_captures() {
    let (pod, java) = pod("java");
    let ran = pod.start("/bin/sh", &["-c", &format!("captured=$({java} Main 2>&1 >/dev/null); echo \"[$captured]\"")]);
    assert_eq!((ran.output.trim(), &*ran.outcome()), ("[]", "loaded"));
}

#[test]
fn a_log_that_nobody_reads_does_not_end_the_process() {
    let (pod, java) = pod("java");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ended = pod.command(&java).arg("Main").stderr(writer).output().unwrap();
    assert!(ended.status.success(), "{}", ended.status);
}

#[test]
fn odd_variables_and_arguments_harm_no_process() {
    let names = [
        "BINNACLE_AGENTS",
        "BINNACLE_CONTAINER",
        "BINNACLE_MEMORY_LIMIT",
        "BINNACLE_DEFAULT_",
        "BINNACLE_ADDED_",
        "BINNACLE_ADDED_PYTHONPATH",
        "BINNACLE_ADDED_JAVA_TOOL_OPTIONS",
        "BINNACLE_DEFAULT_OTEL_RESOURCE_ATTRIBUTES",
        "OTEL_RESOURCE_ATTRIBUTES",
        "OTEL_EXPORTER_OTLP_ENDPOINT",
        "BINNACLE_DEFAULT_OTEL_EXPORTER_OTLP_TRACES",
        "JAVA_TOOL_OPTIONS",
        "NODE_OPTIONS",
        "PYTHONPATH",
        "DOTNET_STARTUP_HOOKS",
    ];
    let long = ["a=b,".repeat(20_000), "-r ".repeat(20_000), "9".repeat(100_000)];
    let short = [
        "",
        "=",
        ",",
        ":",
        " ",
        "u",
        "s:",
        "-",
        "--",
        "-m",
        "-X",
        "-r",
        "@",
        "@/",
        "@/dev/stdin",
        ".dll",
        "java=",
        "%s%n",
    ];
    let texts: Vec<&str> = short.into_iter().chain(long.iter().map(String::as_str)).collect();
    let mut seed = 1_usize;
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) % bound
    };
    for language in ["java", "nodejs", "python", "dotnet"] {
        let (pod, runtime) = pod(language);
        for _ in 0..100 {
            let mut command = pod.command(&runtime);
            for _ in 0..3 {
                command.env(names[below(names.len())], texts[below(texts.len())]).arg(texts[below(texts.len())]);
            }
            assert!(run(&mut command).get("probe.pid").is_some());
        }
    }
}

#[test]
fn running_out_of_memory_is_a_stand_down() {
    let (mut pod, java) = pod("java");
    let attributes: Vec<_> = (0..8000).map(|key| format!("key{key}=1")).collect();
    pod.set(&[
        &format!("BINNACLE_DEFAULT_OTEL_RESOURCE_ATTRIBUTES={}", attributes.join(",")),
        "OTEL_RESOURCE_ATTRIBUTES=a=1",
    ]);
    let ran = pod.start(&java, &["Main"]);
    assert_eq!(ran.outcome(), "AgentError");
    assert!(variables(&ran) == variables(&run(&mut pod.alone(&java))));
}

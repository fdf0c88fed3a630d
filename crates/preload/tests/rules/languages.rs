//! What each runtime gets, and when its agent stands down.

use crate::fixtures::{HOOK, JAR, PROBE, pod, uncopied, variables, words};
use crate::support::{compile, run};

/// Returns the verdict's code, `loaded` if the runtime got our settings, or `tool` if it got nothing and no verdict.
fn outcome(language: &'static str, own: &str, arguments: &str) -> String {
    let (mut pod, runtime) = pod(language);
    pod.set(&["BINNACLE_DEFAULT_OTEL_SERVICE_NAME=cart"]).set(&own.split_terminator(';').collect::<Vec<_>>());
    pod.write("renamed.jar", "io/opentelemetry/javaagent/OpenTelemetryAgent.class");
    pod.write("jmx.jar", JAR);
    pod.write("options", "-Xmx1g\n\"-javaagent:/newrelic/newrelic.jar\"\n");
    pod.write("commented", "# -javaagent:/newrelic/newrelic.jar\n");
    pod.write("options.env", "A=1\nexport NODE_OPTIONS = --secret\n");
    pod.write("named.env", "OTEL_SERVICE_NAME=secret");
    pod.write("plain.env", "# NODE_OPTIONS=-a\n\nA=NODE_OPTIONS\nOTEL_LOG_LEVEL=info\n");
    pod.write("traced.deps.json", r#"{"OpenTelemetry/1.9.0": {}}"#);
    pod.write("api.deps.json", r#"{"OpenTelemetry.Api/1.9.0": {}}"#);
    for (name, version, hooks) in [("six", "6.0.0", true), ("ten", "10.0.0", true), ("trimmed", "8.0.0", false)] {
        let framework = format!(r#""framework": {{"name": "Microsoft.NETCore.App", "version": "{version}"}}"#);
        let properties = format!(r#""configProperties": {{"System.StartupHookProvider.IsSupported": {hooks}}}"#);
        pod.write(
            &format!("{name}.runtimeconfig.json"),
            format!(r#"{{"runtimeOptions": {{{framework}, {properties}}}}}"#),
        );
    }

    let ran = pod.start(&runtime, &words(arguments));
    if ran.get("OTEL_SERVICE_NAME").is_some() {
        assert!(["", "loaded"].contains(&&*ran.outcome()));
        return "loaded".into();
    }
    assert_eq!(variables(&ran), variables(&run(&mut pod.alone(&runtime))), "{own} {arguments}");
    assert!(!ran.errors.contains("secret"), "{}", ran.errors);
    if ran.errors.is_empty() { "tool".into() } else { ran.outcome() }
}

fn check(language: &'static str, table: &[(&str, &str, &str)]) {
    for (own, arguments, expected) in table {
        assert_eq!(outcome(language, own, arguments), *expected, "{language}: {own} | {arguments}");
    }
}

#[test]
fn java_stands_down_only_where_it_must() {
    check(
        "java",
        &[
            ("", "-version", "tool"),
            ("", "-cp a -XX:+PrintFlagsFinal --version", "tool"),
            ("", "-jar app.jar -version", "loaded"),
            ("", "@commented", "loaded"),
            ("", "-cp dd-trace-api.jar -jar instana-shop.jar", "loaded"),
            ("", "-javaagent:jmx.jar=newrelic Main", "loaded"),
            ("", "-javaagent:/secret/dd-java-agent.jar Main", "OtherAgent"),
            ("", "-javaagent:renamed.jar=x Main", "OtherAgent"),
            ("", "-agentpath:/opt/liboneagentloader.so Main", "OtherAgent"),
            ("", "@options Main", "OtherAgent"),
            ("JAVA_TOOL_OPTIONS=-Dsecret -javaagent:/elastic-apm-agent.jar", "Main", "OtherAgent"),
            ("JDK_JAVA_OPTIONS=@options", "Main", "OtherAgent"),
            ("DD_INJECTION_ENABLED=tracer", "Main", "OtherAgent"),
            ("DD_INJECTION_ENABLED=tracer;BINNACLE_ALLOW_OTHER_AGENT=true", "@options Main", "loaded"),
            ("DD_TRACE_AGENT_URL=unix:///apm.socket;NEW_RELIC_CONFIG_FILE=/a.yml", "Main", "loaded"),
            ("", "-Xmx16m Main", "MemoryTooLow"),
            ("", "-Xmx25165823 Main", "MemoryTooLow"),
            ("", "-Xmx24576K Main", "loaded"),
            ("JAVA_TOOL_OPTIONS=-Xmx16m", "-Xmx1g Main", "loaded"),
            ("JAVA_TOOL_OPTIONS=-XX:MaxMetaspaceSize=16M", "Main", "MemoryTooLow"),
            ("BINNACLE_MEMORY_LIMIT=0", "Main", "loaded"),
            ("BINNACLE_MEMORY_LIMIT=167772159", "Main", "MemoryTooLow"),
            ("BINNACLE_MEMORY_LIMIT=167772160", "Main", "loaded"),
        ],
    );
}

#[test]
fn nodejs_stands_down_only_where_it_must() {
    check(
        "nodejs",
        &[
            ("", "--version", "tool"),
            ("", "/usr/bin/npm start", "tool"),
            ("", "--no-warnings /app/.yarn/releases/yarn-4.5.0.cjs start", "tool"),
            ("", "/newrelic-demo/yarn-shop.js -r dd-trace", "loaded"),
            ("", "-r dotenv/config app.js npm", "loaded"),
            ("", "-r newrelic app.js", "OtherAgent"),
            ("", "--import=dd-trace/initialize.mjs app.js", "OtherAgent"),
            ("NODE_OPTIONS=--require @opentelemetry/auto-instrumentations-node/register", "app.js", "OtherAgent"),
            ("", "--permission app.js", "UnsupportedRuntime"),
            ("", "--env-file=options.env app.js", "UnsupportedRuntime"),
            ("", "--env-file-if-exists named.env app.js", "UnsupportedRuntime"),
            ("NODE_OPTIONS=--no-warnings", "--env-file=options.env app.js", "loaded"),
            ("", "--env-file=plain.env --env-file-if-exists=missing app.js", "loaded"),
            ("NODE_OPTIONS=--max-old-space-size=16", "app.js", "MemoryTooLow"),
            ("NODE_OPTIONS=--max-old-space-size=16", "--max_old_space_size=24 app.js", "loaded"),
            ("BINNACLE_MEMORY_LIMIT=50000000", "app.js", "MemoryTooLow"),
        ],
    );
}

#[test]
fn python_stands_down_only_where_it_must() {
    check(
        "python",
        &[
            ("", "-V", "tool"),
            ("", "-um pip install a", "tool"),
            ("", "/bin/pip3.12 install a", "tool"),
            ("", "pipeline.py -I", "loaded"),
            ("", "-W Error -XImporttime -c x -E", "loaded"),
            ("PYTHONPATH=/newrelic-demo", "app.py", "loaded"),
            ("", "-I -c x", "tool"),
            ("", "-S -", "tool"),
            ("", "-Im app", "UnsupportedRuntime"),
            ("", "-uI app.py", "UnsupportedRuntime"),
            ("", "-X dev -E app.py", "UnsupportedRuntime"),
            ("", "/bin/ddtrace-run python app.py", "OtherAgent"),
            ("", "/bin/opentelemetry-instrument flask run", "OtherAgent"),
            ("PYTHONPATH=/secret/ddtrace/bootstrap:/app", "app.py", "OtherAgent"),
            ("BINNACLE_MEMORY_LIMIT=50000000", "app.py", "MemoryTooLow"),
        ],
    );
}

#[test]
fn dotnet_stands_down_only_where_it_must() {
    check(
        "dotnet",
        &[
            ("", "--info", "tool"),
            ("", "test six.dll", "tool"),
            ("", "ten.dll", "loaded"),
            ("", "api.dll", "loaded"),
            ("", "exec --roll-forward Minor six.dll", "RuntimeTooOld"),
            ("", "trimmed.dll", "UnsupportedRuntime"),
            ("", "traced.dll", "OtherAgent"),
            ("CORECLR_ENABLE_PROFILING=1;CORECLR_PROFILER={secret}", "ten.dll", "OtherAgent"),
            ("CORECLR_ENABLE_PROFILING=0;CORECLR_PROFILER={secret}", "ten.dll", "loaded"),
            ("OTEL_DOTNET_AUTO_HOME=/secret", "ten.dll", "OtherAgent"),
        ],
    );
}

#[test]
fn each_runtime_keeps_its_own_list() {
    for (language, name, own, expected) in [
        ("java", "JAVA_TOOL_OPTIONS", "-Xmx1g", "-Xmx1g -javaagent:{agent}/javaagent.jar".to_owned()),
        ("nodejs", "NODE_OPTIONS", "--no-warnings", "--no-warnings --require {volume}/nodejs/start.cjs".to_owned()),
        ("python", "PYTHONPATH", "/a:/b", "{volume}/python:/a:/b".to_owned()),
        ("python", "PYTHONPATH", "", "{volume}/python".to_owned()),
        ("dotnet", "DOTNET_STARTUP_HOOKS", "/own.dll", format!("/own.dll:{{agent}}/{HOOK}")),
    ] {
        let (mut pod, runtime) = pod(language);
        let ran = pod.set(&[format!("{name}={own}")]).start(&runtime, &["app.dll"]);
        assert_eq!(ran.get(name), Some(&*expected.replace("{agent}", &pod.agent).replace("{volume}", &pod.volume)));
    }
}

#[test]
fn a_java_runtime_is_judged_by_its_release_file() {
    for (release, expected) in [
        ("JAVA_VERSION=\"1.8.0_472\"", "loaded"),
        ("JAVA_VERSION=\"21\"\nMODULES=\"java.base java.instrument\"", "loaded"),
        ("JAVA_VERSION=\"21.0.1\"\nMODULES=\"java.base java.logging\"", "UnsupportedRuntime"),
        ("JAVA_VERSION=\"1.6.0\"", "RuntimeTooOld"),
    ] {
        let (pod, java) = pod("java");
        pod.write("release", release);
        assert_eq!(pod.start(&java, &["Main"]).outcome(), expected, "{release}");
    }
}

#[test]
fn another_injector_s_library_is_another_agent() {
    let (mut pod, java) = pod("java");
    pod.set(&["LD_PRELOAD=/missing/datadog-apm-inject/launcher.preload.so"]).inspect(&[]);
    let forecast = pod.copy(&[]);
    assert!(forecast.ends_with("(OtherAgent): the application already has Datadog's agent\n"), "{forecast}");
    assert!(pod.start(&java, &["Main"]).errors.contains(&forecast));
}

#[test]
fn java_8_has_room_for_only_so_many_options() {
    let (mut pod, java) = pod("java");
    let room = 1023 - format!(" -javaagent:{}/javaagent.jar", pod.agent).len();
    for (length, expected) in [(room, "loaded"), (room + 1, "UnsupportedRuntime")] {
        pod.set(&[format!("JAVA_TOOL_OPTIONS={}", "x".repeat(length))]);
        assert_eq!(pod.start(&java, &["Main"]).outcome(), expected);
    }
    pod.write("lib/modules", "");
    assert_eq!(pod.start(&java, &["Main"]).outcome(), "loaded");
}

#[test]
fn java_gets_its_extensions_and_the_agent_only_once() {
    let (mut pod, java) = pod("java");
    pod.write("agent/extensions/a.jar", "");
    let option = format!("-javaagent:{}/javaagent.jar", pod.agent);
    let ran = pod.set(&["OTEL_JAVAAGENT_EXTENSIONS=/own.jar"]).start(&java, &[&option, "Main"]);
    assert_eq!(ran.get("OTEL_JAVAAGENT_EXTENSIONS"), Some(&*format!("/own.jar,{}/extensions", pod.agent)));
    assert_eq!((ran.get("JAVA_TOOL_OPTIONS"), &*ran.outcome()), (None, "loaded"));
}

#[test]
fn an_isolated_helper_of_a_python_with_the_agent_gives_no_verdict() {
    let (pod, python) = pod("python");
    pod.write("volume/web.python.loaded", "");
    assert_eq!(run(pod.command(&python).args(["-I", "helper.py"])).errors, "");
}

#[test]
fn a_launcher_that_opens_its_runtime_later_gets_the_agent() {
    for (language, symbol, name) in [
        ("java", "JNI_CreateJavaVM", "JAVA_TOOL_OPTIONS"),
        ("python", "Py_InitializeEx", "PYTHONPATH"),
        ("dotnet", "hostfxr_main_startupinfo", "DOTNET_STARTUP_HOOKS"),
    ] {
        let launcher = compile("cc", "probe.c", &format!("{language}-host"), &[&format!("-DLOOKS_UP=\"{symbol}\"")]);
        assert!(pod(language).0.start(&launcher, &[]).get(name).is_some(), "{language}");
    }
    let (pod, _) = pod("python");
    assert!(pod.start(&pod.link(&PROBE, "bin/uwsgi"), &[]).get("PYTHONPATH").is_some());
}

#[test]
fn dotnet_s_profiler_is_found_in_either_layout() {
    let native = if cfg!(target_arch = "aarch64") { "linux-arm64" } else { "linux-x64" };
    for (folders, own, expected) in [
        (&[native, "linux", "linux-musl"][..], &[][..], Some("linux")),
        (&[native, "linux-musl-x64"], &[], Some(native)),
        (&["linux-musl"], &[], None),
        (&["linux"], &["CORECLR_PROFILER={own}"], None),
    ] {
        let (mut pod, dotnet) = uncopied("dotnet");
        for folder in folders {
            pod.write(&format!("image/autoinstrumentation/{folder}/OpenTelemetry.AutoInstrumentation.Native.so"), "");
        }
        pod.set(own).copy(&[]);
        let ran = pod.start(&dotnet, &["app.dll"]);
        assert_eq!(ran.get("CORECLR_PROFILER_PATH").and_then(|path| path.rsplit('/').nth(1)), expected);
        assert_eq!(ran.get("CORECLR_ENABLE_PROFILING"), expected.and(Some("1")));
        assert_eq!((ran.get("DOTNET_SHARED_STORE"), &*ran.outcome()), (None, "loaded"));
    }
}

use std::sync::LazyLock;

use crate::fixtures::{on_path, pod_with, prerequisite, real_agent, stands_down};
use crate::support::{Pod, Ran};

static AGENT: LazyLock<String> = LazyLock::new(|| real_agent("nodejs"));

/// Serves one request to itself, given `createServer` and `get`.
const SERVE: &str = r#"
const server = createServer((_, response) => response.end()).listen(0, "127.0.0.1", () =>
  get({ host: "127.0.0.1", port: server.address().port, agent: false }, (response) => { response.resume(); server.close(); }));
console.log(`options=${process.env.NODE_OPTIONS}`);"#;
const REQUIRE: &str = "const { createServer, get } = require('http');";
const IMPORT: &str = "import { createServer, get } from 'node:http';";
const PRINT_STATE: &str = "console.log(Object.entries(process.env).filter(([name]) => name != 'LD_PRELOAD').sort())";

fn pod() -> Pod {
    let mut pod = pod_with("nodejs", &AGENT);
    pod.set(&["NODE_OPTIONS=--max-old-space-size=300"]);
    pod
}

fn count_spans(ran: &Ran) -> usize {
    ran.output.matches("name: '@opentelemetry/instrumentation-http'").count()
}

#[test]
fn each_kind_of_module_keeps_its_options_and_sends_spans() {
    let pod = pod();
    pod.write("common.js", format!("{REQUIRE}{SERVE}"));
    pod.write("module.mjs", format!("{IMPORT}{SERVE}"));
    pod.write("typed/package.json", r#"{"type": "module"}"#);
    pod.write("typed/src/main.js", format!("{IMPORT}{SERVE}"));
    pod.write("late.js", "import('./module.mjs')");
    for script in ["common.js", "module.mjs", "typed/src/main.js", "late.js"] {
        let ran = pod.start(&on_path("node"), &[script]);
        assert_eq!((count_spans(&ran), ran.get("options")), (2, Some("--max-old-space-size=300")), "{script}");
        assert_eq!(ran.errors, "binnacle: nodejs in container web: loaded\n");
    }
}

#[test]
fn the_import_hook_covers_the_agent_s_libraries_and_no_others() {
    let pod = pod();
    pod.write("counter.mjs", "export let count = 0; export const add = () => count++;");
    let main = "import { count, add } from './counter.mjs'; import dns from 'node:dns'; add();
        console.log(`count=${count}\\nresolved=${import.meta.resolve('./counter.mjs')}\\nhooked=${import.meta.resolve('node:http')}`);";
    let ran = pod.start(&on_path("node"), &[&pod.write("main.mjs", main)]);
    assert_eq!(ran.get("count"), Some("1"));
    assert_eq!(["resolved", "hooked"].map(|name| ran.get(name).unwrap().contains("iitm")), [false, true], "{ran:?}");
}

#[test]
fn workers_and_children_send_spans_under_one_verdict() {
    let pod = pod();
    pod.write("common.js", format!("{REQUIRE}{SERVE}"));
    for (start, spans) in [
        ("new (require('worker_threads').Worker)('./common.js')", 2),
        ("new (require('worker_threads').Worker)('./common.js', {env: {}})", 0),
        ("require('child_process').fork('./common.js')", 2),
    ] {
        let ran = pod.start(&on_path("node"), &[&pod.write("main.js", start)]);
        assert_eq!((count_spans(&ran), &*ran.outcome()), (spans, "loaded"), "{start}");
    }
}

#[test]
fn sigterm_does_what_it_would_alone() {
    let pod = pod();
    let parent = "const child = require('child_process').fork('./child.js').on('message', () => child.kill());
        child.on('exit', (code, signal) => console.log(`end=${signal ?? code}`));";
    pod.write("main.js", parent);
    for (listener, expected) in [
        ("", "SIGTERM"),
        ("process.once('SIGTERM', () => setTimeout(process.exit, 300, 3))", "3"),
        ("process.prependOnceListener('SIGTERM', () => setTimeout(process.exit, 2500, 5))", "5"),
        // This is how the package signal-exit decides whether to end the process.
        ("process.on('SIGTERM', () => process.listenerCount('SIGTERM') == 1 && process.exit(4))", "4"),
    ] {
        pod.write("child.js", format!("{listener}; setTimeout(process.exit, 20000, 1); process.send('ready')"));
        let ran = pod.start(&on_path("node"), &["main.js"]);
        assert_eq!((ran.get("end"), &*ran.outcome()), (Some(expected), "loaded"), "{listener}");
    }
}

#[test]
fn an_old_node_runs_as_it_would_alone() {
    let (pod, old) = (pod(), prerequisite("BINNACLE_OLD_NODE"));
    assert_eq!(stands_down(&pod, &old, &["-e", PRINT_STATE]).outcome(), "RuntimeTooOld");
}

#[test]
fn the_forecast_knows_the_version_of_a_real_node() {
    for node in [on_path("node"), prerequisite("BINNACLE_OLD_NODE")] {
        let pod = Pod::new("nodejs");
        pod.write("image/autoinstrumentation/autoinstrumentation.js", "");
        let package = "image/autoinstrumentation/node_modules/@opentelemetry/auto-instrumentations-node/package.json";
        pod.write(package, r#"{"engines": {"node": "^1.2.3 || >=99.1"}}"#);
        pod.inspect(&[&node]);
        let forecast = pod.copy(&[]);
        assert!(forecast.contains("older than 99.1"), "{forecast}");
        assert_eq!(pod.start(&node, &["-e", ""]).errors, forecast);
    }
}

#[test]
fn an_application_that_traces_itself_is_left_alone() {
    let mut pod = pod();
    pod.write("sdk/package.json", r#"{"dependencies": {"@opentelemetry/sdk-node": "1"}}"#);
    assert_eq!(stands_down(&pod, &on_path("node"), &[&pod.write("sdk/main.js", PRINT_STATE)]).outcome(), "OtherAgent");

    pod.write("node_modules/dd-trace/index.js", "");
    pod.write("tracing.js", "require('dd-trace')");
    pod.set(&["NODE_OPTIONS=--require ./tracing.js"]);
    assert_eq!(stands_down(&pod, &on_path("node"), &["-e", PRINT_STATE]).outcome(), "OtherAgent");
}

#[test]
fn an_agent_that_the_application_may_start_is_known_by_its_dependencies() {
    for (section, script, expected) in [
        ("dependencies", "app/dist/main.js", "OtherAgent"),
        ("dependencies", "app/node_modules/next/bin/next.js", "OtherAgent"),
        ("devDependencies", "app/dist/main.js", "loaded"),
    ] {
        let mut pod = pod();
        pod.write("app/package.json", format!(r#"{{"{section}": {{"dd-trace": "5"}}}}"#));
        pod.write("app/node_modules/next/package.json", "{}");
        let script = pod.write(script, "");
        assert_eq!(pod.start(&on_path("node"), &[&script]).outcome(), expected, "{section} {script}");
        assert_eq!(
            pod.set(&["BINNACLE_ALLOW_OTHER_AGENT=true"]).start(&on_path("node"), &[&script]).outcome(),
            "loaded"
        );
    }
}

#[test]
fn a_heap_that_cannot_hold_the_agent_is_a_stand_down() {
    for (size, expected) in [(16, "MemoryTooLow"), (24, "loaded")] {
        let ran = pod().start(&on_path("node"), &[&format!("--max-old-space-size={size}"), "-e", ""]);
        assert_eq!(ran.outcome(), expected);
    }
}

#[test]
fn an_agent_that_throws_is_caught() {
    for agent in ["throw new Error('secret')", "throw null", "require('missing')", "not JavaScript"] {
        let mut pod = Pod::new("nodejs");
        pod.write("image/autoinstrumentation/autoinstrumentation.js", agent);
        pod.set(&["BINNACLE_DEFAULT_OTEL_SERVICE_NAME=cart"]).copy(&[]);
        assert_eq!(stands_down(&pod, &on_path("node"), &["-e", PRINT_STATE]).outcome(), "AgentError", "{agent}");
    }
}

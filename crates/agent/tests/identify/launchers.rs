//! The main program behind launchers, and above its own helpers.

use binnacle_linux::runtime::{FileCache, Kind, identify};

use crate::support::{Bench, GLIBC, conda};

const SERVERS: &str = "tini supervisor uwsgi python=3.10";

#[test]
fn shells_and_inits_are_looked_through() {
    let tools = conda(SERVERS) + "/bin";
    let bench = Bench::new("javac Wait.java; touch log");
    bench.check(&format!("{tools}/tini -- sh -c 'python3 wait.py; exit' 2>/dev/null"), "python", GLIBC);
    bench.check("busybox sh -c '/usr/bin/timeout 120 node wait.js; exit'", "nodejs", GLIBC);
    bench.check("bash -c 'tail -f log & java -cp . Wait | tee log'", "java", GLIBC);
    bench.check("sh -c 'python3 wait.py >/dev/null & java -cp . Wait; exit'", "java", GLIBC);
    bench.check("sh -c 'node wait.js & exec sleep 120'", "nodejs", GLIBC);
}

#[test]
fn a_launcher_with_nothing_below_it_is_native_and_not_settled() {
    let (bench, line) = (Bench::new(""), "bash -c 'sleep 120 & echo; wait'");
    bench.check(line, "native", GLIBC);
    let running = bench.start(line);
    let program = identify(running.pid(), &mut FileCache::default()).unwrap();
    assert_eq!((program.known_as.map(|known| known.kind), program.is_settled), (Some(Kind::Launcher), false));
}

#[test]
fn the_runtime_of_npm_is_not_the_applications() {
    let old = conda("nodejs=16") + "/bin/node";
    let scripts = format!(r#"{{"scripts": {{"start": "{old} wait.js", "other": "python3 wait.py"}}}}"#);
    let bench = Bench::new(&format!("echo '{scripts}' >package.json"));
    let npm = "npm --silent --offline --no-update-notifier";
    assert!(bench.check(&format!("{npm} start"), "nodejs", GLIBC).starts_with("16."));
    bench.check(&format!("{npm} run other"), "python", GLIBC);
}

#[test]
fn the_runtime_of_supervisord_is_not_the_applications() {
    let bench = Bench::new(
        r"printf '%s\n' [supervisord] nodaemon=true silent=true logfile=/dev/null logfile_maxbytes=0 childlogdir=. \
            [program:app] 'command=node wait.js' stdout_logfile=/dev/stdout stdout_logfile_maxbytes=0 >config",
    );
    bench.check(&format!("{}/bin/supervisord -c config", conda(SERVERS)), "nodejs", GLIBC);
}

#[test]
fn a_server_that_forks_its_workers_is_their_parent() {
    let tools = conda(SERVERS);
    let bench = Bench::new("");
    let line = format!(
        "{tools}/bin/uwsgi --master --processes 2 --lazy-apps --socket socket \
         --home {tools} --wsgi-file wait.py 2>/dev/null"
    );
    bench.check(&line, "python", GLIBC);
    let running = bench.start(&line);
    assert_eq!(identify(running.pid(), &mut FileCache::default()).unwrap().pid, running.pid());
}

#[test]
fn an_unknown_program_is_a_launcher_only_if_it_serves_no_one() {
    let bench = Bench::new(
        "javac Wait.java; go build launch.go; musl-gcc wait.c -o launcher; musl-gcc -DSERVER wait.c -o server",
    );
    bench.check("./launcher python3 wait.py", "python", GLIBC);
    bench.check("./launch python3 wait.py", "python", GLIBC);
    bench.check("./server python3 wait.py", "native", Some("musl"));
    bench.check("java -cp . Wait python3 wait.py", "java", GLIBC);
}

#[test]
fn another_agent_is_seen_in_the_main_program() {
    let bench = Bench::new("mkdir -p node_modules/dd-trace; touch node_modules/dd-trace/init.js");
    let agent_of = |line| identify(bench.start(line).pid(), &mut FileCache::default()).unwrap().other_agent;
    assert_eq!(agent_of("sh -c 'NODE_OPTIONS=\"--require dd-trace/init\" node wait.js; exit'"), Some("Datadog"));
    assert_eq!(agent_of("sh -c 'python3 wait.py 3>newrelic.jar; exit'"), Some("New Relic"));
    assert_eq!(agent_of("sh -c 'node wait.js; exit'"), None);
}

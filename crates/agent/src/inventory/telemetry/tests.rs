//! A watcher on real processes and sockets, in a network namespace of their own. Time is passed in, so nothing waits.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use binnacle_api::inventory::TelemetryCause::{
    BehindProxy, EndpointUnclear, Idle, NoConnection, NoSdkSeen, Refused, ShortConnections, TooEarly,
};

use super::*;

/// Plays both an exporter and its endpoint, one line of input at a time.
const PROGRAM: &str = r#"
import socket, sys
listener = socket.create_server(("127.0.0.1", 4318))
def connect():
    global client, server
    client = socket.create_connection(("127.0.0.1", 4318))
    server = listener.accept()[0]
def send(request=1000, answer=100):
    client.sendall(bytes(request))
    server.recv(request, socket.MSG_WAITALL)
    server.sendall(bytes(answer))
    client.recv(answer, socket.MSG_WAITALL)
def send_unread():
    # The kernel would wait for an answer to carry its acknowledgement.
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    client.sendall(bytes(1000))
    server.recv(1, socket.MSG_PEEK)
def close():
    client.close()
    server.close()
def fail(address):
    assert socket.socket().connect_ex((address, 4318)) != 0
for line in sys.stdin:
    exec(line)
    print(flush=True)
"#;
/// The variable that makes any program count as an agent.
const AGENT: &str = "OTEL_GO_AUTO_TARGET_EXE=/app";
const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT=http://collector.test:4318";

struct Container {
    shell: Child,
    output: BufReader<ChildStdout>,
    watcher: Watcher,
    files: FileCache,
    now: Instant,
}

impl Container {
    /// Starts the program behind a shell, which lacks the variables.
    fn start(variables: &[&str], surroundings: Surroundings) -> Self {
        Self::behind(r#"env "$@"; exit"#, variables, surroundings)
    }

    /// Runs a script whose arguments are the variables and the program's command.
    fn behind(script: &str, variables: &[&str], surroundings: Surroundings) -> Self {
        let python =
            Command::new("python3").args(["-c", "import sys; print(sys.executable, end='')"]).output().unwrap();
        let mut shell = Command::new("unshare")
            .args(["--map-root-user", "--net", "sh", "-ec", &format!("ip link set lo up; {script}"), "sh"])
            .args(variables)
            .args([str::from_utf8(&python.stdout).unwrap(), "-c", PROGRAM])
            .env_clear()
            .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(shell.stdout.take().unwrap());
        let now = Instant::now();
        Self { watcher: Watcher::new(shell.id(), surroundings, now), files: FileCache::default(), shell, output, now }
    }

    /// Runs a line of Python, and gives what it printed.
    fn run(&mut self, line: &str) -> String {
        writeln!(self.shell.stdin.as_ref().unwrap(), "{line}").unwrap();
        let mut printed = String::new();
        assert_ne!(self.output.read_line(&mut printed).unwrap(), 0, "{line} failed");
        printed.trim().into()
    }

    /// Runs a line of Python, then looks, and lets an interval pass.
    fn look_after(&mut self, line: &str) -> Telemetry {
        assert_eq!(self.run(line), "");
        let telemetry = self.watcher.look(self.now, &mut self.files);
        self.now += INTERVAL;
        telemetry
    }

    /// The state after the same line has run before each look for two minutes.
    fn settle(&mut self, line: &str) -> Telemetry {
        (0..4).map(|_| self.look_after(line)).last().unwrap()
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        drop(self.shell.stdin.take());
        self.shell.wait().unwrap();
    }
}

#[test]
fn an_exporter_is_followed_through_all_that_befalls_it() {
    let mut container = Container::start(&[AGENT, ENDPOINT], Surroundings::default());
    assert_eq!(container.look_after(""), TooEarly.into());
    assert_eq!(container.look_after("connect(); send()"), Telemetry::SENDING);
    assert_eq!(container.settle("send()"), Telemetry::SENDING);
    // These are pings, and the failure is the application's own.
    assert_eq!(container.settle("send(39, 39); fail('127.0.0.2')"), Idle.into());
    assert_eq!(container.look_after("send(); server.close()"), Telemetry::SENDING);
    assert_eq!(container.settle(""), Idle.into());
    assert_eq!(container.settle("fail('127.0.0.2')"), Refused.into());
    assert_eq!(container.settle("fail('192.0.2.1')"), NoConnection.into());
    assert_eq!(container.look_after("close(); connect(); send()"), Telemetry::SENDING);
    assert_eq!(container.settle("close(); connect(); send()"), Telemetry::SENDING);
    // The peer's kernel acknowledges these, and its program reads none.
    assert_eq!(container.settle("send_unread()"), NoConnection.into());
}

#[test]
fn what_is_not_proven_is_unknown() {
    let plain = Surroundings::default;
    let export = "connect(); send()";
    let local = "OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318";
    let on_host = Surroundings { has_host_network: true, ..plain() };
    let cases: [(&[&str], Surroundings, &str, Telemetry); 9] = [
        (&[], plain(), export, Telemetry::NOT_LOADED),
        (&[AGENT, ENDPOINT, "OTEL_SDK_DISABLED=true"], plain(), "", Telemetry::NOT_LOADED),
        (&[ENDPOINT], plain(), "", NoSdkSeen.into()),
        (&[ENDPOINT], plain(), export, Telemetry::SENDING),
        (&[AGENT], plain(), "", EndpointUnclear.into()),
        (&[AGENT, ENDPOINT, "HTTP_PROXY=http://proxy.test"], plain(), "", BehindProxy.into()),
        (&[AGENT, local], plain(), "connect(); send(); close()", ShortConnections.into()),
        (&[AGENT, local], Surroundings { has_mesh_proxy: true, ..plain() }, export, Telemetry::SENDING),
        (&[AGENT, ENDPOINT], on_host, "fail('127.0.0.2')", NoConnection.into()),
    ];
    for (variables, surroundings, line, expected) in cases {
        assert_eq!(Container::start(variables, surroundings).settle(line), expected, "{variables:?} {line}");
    }
}

#[test]
fn an_answer_from_a_proxy_or_from_a_shared_port_proves_nothing() {
    let elsewhere = |port: u16| {
        let address = format!("('192.0.2.1', {port})");
        format!(
            "import os; os.system('ip address add 192.0.2.1 dev lo'); listener = socket.create_server({address}); \
             client = socket.create_connection({address}); server = listener.accept()[0]"
        )
    };
    let cases = [
        (ENDPOINT, 4318, false, Telemetry::SENDING),
        (ENDPOINT, 4318, true, BehindProxy.into()),
        ("OTEL_EXPORTER_OTLP_ENDPOINT=http://gateway.test", 80, false, EndpointUnclear.into()),
        ("OTEL_EXPORTER_OTLP_ENDPOINT=http://192.0.2.1", 80, false, Telemetry::SENDING),
        ("OTEL_EXPORTER_OTLP_ENDPOINT=http://192.0.2.2:4318", 4318, false, Idle.into()),
    ];
    for (endpoint, port, has_mesh_proxy, expected) in cases {
        let mut container = Container::start(&[AGENT, endpoint], Surroundings { has_mesh_proxy, ..Default::default() });
        container.look_after(&elsewhere(port));
        assert_eq!(container.settle("send()"), expected, "{endpoint} {has_mesh_proxy}");
    }
}

#[test]
fn the_main_program_is_found_among_any_number_of_zombies() {
    // This is `npm start` as a container's first process: it runs a shell, and reaps none of the orphans of probes.
    let launcher = "import os, sys; [os.fork() or os._exit(0) for _ in range(300)]; \
                    os.spawnvp(os.P_WAIT, 'sh', ['sh', '-c', 'env \"$@\"; exit', 'sh'] + sys.argv[1:])";
    let script = r#"launcher=$1; shift; exec "$3" -c "$launcher" "$@""#;
    let mut container = Container::behind(script, &[launcher, AGENT, ENDPOINT], Surroundings::default());
    let main = container.run("import os; print(os.getpid(), end='')").parse().unwrap();
    container.watcher.notice_new_program(main, container.now);
    assert_eq!(container.settle("connect(); send()"), Telemetry::SENDING);
}

#[test]
fn an_agent_is_noticed_that_comes_just_after_the_first_look() {
    let mut container = Container::start(&[], Surroundings::default());
    assert_eq!(container.look_after(""), Telemetry::NOT_LOADED);
    let start_worker = "import subprocess; worker = subprocess.Popen(['cat'], stdin=-1, stdout=-1, bufsize=0, \
                        env={'PATH': '/bin:/usr/bin', 'OTEL_GO_AUTO_TARGET_EXE': '/app'}); \
                        worker.stdin.write(b'x'); worker.stdout.read(1)";
    assert_eq!(container.look_after(start_worker), TooEarly.into());
}

/// Compiles a C program or library.
fn compile(source: &str, flag: &str, output: &Path) {
    let file = output.with_extension("c");
    fs::write(&file, source).unwrap();
    assert!(Command::new("cc").arg(flag).arg(file).arg("-o").arg(output).status().unwrap().success());
}

/// Puts a library that does nothing into a volume, and gives the variable that preloads it.
fn preload_from(volume: &Path) -> String {
    let library = volume.join("libbinnacle.so");
    compile("", "-shared", &library);
    format!("LD_PRELOAD={}", library.display())
}

fn named_web() -> Surroundings {
    Surroundings { container: "web".into(), ..Surroundings::default() }
}

#[test]
fn a_runtime_that_has_the_applications_name_takes_an_agent_too() {
    let volume = tempfile::tempdir().unwrap();
    let application = volume.path().join("Shop");
    // This is how a .NET application shows that is published as a single file. It answers each line, as `PROGRAM` does.
    let source = "#include <unistd.h>\nconst char DotNetRuntimeInfo[1];\n\
                  int main(void) { char c; while (read(0, &c, 1) > 0 && write(1, &c, 1) > 0); }";
    compile(source, "-rdynamic", &application);
    fs::write(volume.path().join("web.dotnet.loaded"), "").unwrap();
    let command =
        [&preload_from(volume.path()), "BINNACLE_AGENTS=dotnet=/agent", ENDPOINT, application.to_str().unwrap()];
    assert_eq!(Container::start(&command, named_web()).settle(""), Idle.into());
}

#[test]
fn the_applications_own_sdk_is_watched_when_the_library_makes_way_for_it() {
    let volume = tempfile::tempdir().unwrap();
    fs::write(volume.path().join("web.python.OtherAgent"), "").unwrap();
    let variables = [&preload_from(volume.path()), "BINNACLE_AGENTS=python=/agent", ENDPOINT];
    assert_eq!(Container::start(&variables, named_web()).settle("connect(); send()"), Telemetry::SENDING);
}

#[test]
fn the_preload_library_says_whether_it_loaded_an_agent_in_this_start() {
    let volume = tempfile::tempdir().unwrap();
    let variables = [&preload_from(volume.path()), "BINNACLE_AGENTS=python=/agent", ENDPOINT];
    let mut container = Container::start(&variables, named_web());
    fs::write(volume.path().join("sibling.python.loaded"), "").unwrap();
    let marker = File::create(volume.path().join("web.python.loaded")).unwrap();
    marker.set_modified(std::time::UNIX_EPOCH - Duration::from_secs(1)).unwrap();

    assert_eq!(container.look_after(""), TooEarly.into());
    assert_eq!(container.look_after(""), Telemetry::NOT_LOADED);
    marker.set_modified(std::time::SystemTime::now()).unwrap();
    assert_eq!(container.look_after("connect(); send()"), Telemetry::SENDING);
}

//! A watcher on real processes and sockets, in a network namespace of their own. Time is passed in, so nothing waits.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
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
    now: Instant,
}

impl Container {
    /// Starts the program behind a shell, which lacks the variables.
    fn start(variables: &[&str], surroundings: Surroundings) -> Self {
        let python =
            Command::new("python3").args(["-c", "import sys; print(sys.executable, end='')"]).output().unwrap();
        let mut shell = Command::new("unshare")
            .args(["--map-root-user", "--net", "sh", "-c", r#"ip link set lo up && env "$@"; exit"#, "sh"])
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
        Self { watcher: Watcher::new(shell.id(), surroundings, now), shell, output, now }
    }

    /// Runs a line of Python, then looks, and lets an interval pass.
    fn look_after(&mut self, line: &str) -> Telemetry {
        writeln!(self.shell.stdin.as_ref().unwrap(), "{line}").unwrap();
        assert_eq!(self.output.read_line(&mut String::new()).unwrap(), 1, "{line} failed");
        let telemetry = self.watcher.look(self.now);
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
fn the_preload_library_says_whether_it_loaded_an_agent_in_this_start() {
    let volume = tempfile::tempdir().unwrap();
    let library = volume.path().join("libbinnacle.so");
    let compiled = Command::new("cc").args(["-shared", "-x", "c", "/dev/null", "-o"]).arg(&library).status();
    assert!(compiled.unwrap().success());
    let variables = [&format!("LD_PRELOAD={}", library.display()), "BINNACLE_AGENTS=python=/agent", ENDPOINT];
    let mut container = Container::start(&variables, Surroundings { container: "web".into(), ..Default::default() });
    fs::write(volume.path().join("sibling.python.loaded"), "").unwrap();
    let marker = File::create(volume.path().join("web.python.loaded")).unwrap();
    marker.set_modified(std::time::UNIX_EPOCH - Duration::from_secs(1)).unwrap();

    assert_eq!(container.look_after(""), TooEarly.into());
    assert_eq!(container.look_after(""), Telemetry::NOT_LOADED);
    marker.set_modified(std::time::SystemTime::now()).unwrap();
    assert_eq!(container.look_after("connect(); send()"), Telemetry::SENDING);
}

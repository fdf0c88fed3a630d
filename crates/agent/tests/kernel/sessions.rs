//! Several subscriptions of one agent: profiles on request, beside each other and beside the continuous one.
//!
//! The tests run in a network namespace of their own, so the ports are free.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use binnacle_daemon::server::{self, Handler, Request, Response, respond};
use binnacle_daemon::shutdown::Shutdown;
use binnacle_profile::{Profile, key, session};
use serde_json::json;

use crate::support::*;

const API: &str = "127.0.0.1:7071";
const METRICS: &str = "127.0.0.1:8080";
const NATIVE_UID: &str = "5e5510a1-0000-4000-8000-b1aac1e00001";
const PYTHON_UID: &str = "5e5510a1-0000-4000-8000-b1aac1e00002";

/// An API server with two pods that never change, and an OTLP endpoint that takes everything.
struct Backend;

impl Handler for Backend {
    async fn handle(&self, request: Request) -> Response {
        if request.method() == http::Method::POST {
            return respond(http::StatusCode::OK, "application/x-protobuf", "");
        }
        if request.uri().query().is_some_and(|query| query.contains("watch=")) {
            return std::future::pending().await;
        }
        let pod =
            |name, uid| json!({"metadata": {"namespace": "test", "name": name, "uid": uid, "resourceVersion": "1"}});
        let items = [pod("native", NATIVE_UID), pod("python", PYTHON_UID)];
        let list = json!({"kind": "PodList", "apiVersion": "v1", "metadata": {"resourceVersion": "1"}, "items": items});
        respond(http::StatusCode::OK, "application/json", list.to_string())
    }
}

/// An agent, and a busy process in each of the pods' cgroups. The fields are dropped in this order.
struct Node {
    agent: Background,
    pods: [Background; 2],
    _cgroups: Cgroups,
    _backend: (tokio::runtime::Runtime, Shutdown),
    bench: Bench,
}

impl Node {
    fn start(is_continuous: bool) -> Self {
        let (runtime, shutdown) = (tokio::runtime::Runtime::new().unwrap(), Shutdown::default());
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(server::serve(listener, None, Arc::new(Backend), shutdown.handle()));

        let bench = Bench::new(CC);
        let kubeconfig = json!({
            "clusters": [{"name": "test", "cluster": {"server": url}}],
            "contexts": [{"name": "test", "context": {"cluster": "test"}}],
            "current-context": "test",
        });
        std::fs::write(bench.path("kubeconfig"), kubeconfig.to_string()).unwrap();
        std::fs::write(bench.path("spin.py"), "def spin():\n    while True: pass\nspin()\n").unwrap();

        let cgroups = Cgroups::new(&Cgroups::hierarchies()[0]);
        let in_pod =
            |uid, command| bench.spawn(&format!("{}; {command}", cgroups.enter(&format!("kubepods/pod{uid}"))));
        let pods = [
            in_pod(NATIVE_UID, "exec ./work split 120000"),
            in_pod(PYTHON_UID, "exec $RUNTIMES/python-3.11/bin/python spin.py"),
        ];
        let endpoint = if is_continuous { format!("OTEL_EXPORTER_OTLP_ENDPOINT={url}") } else { String::new() };
        let agent = bench.spawn(&format!(
            "exec env -i KUBECONFIG=kubeconfig {endpoint} $AGENT profile --node-name test --listen {API} \
             --metrics-addr {METRICS} --export-interval 200ms --cgroup {} 2> agent.log",
            cgroups.0.display()
        ));
        until("the agent", || bench.read("agent.log").contains("serving metrics"));
        Self { agent, pods, _cgroups: cgroups, _backend: (runtime, shutdown), bench }
    }

    /// The targets of the agent's descriptors, and the names of its threads.
    fn held(&self) -> String {
        let pid = self.agent.0.id();
        self.bench.sh(&format!("readlink /proc/{pid}/fd/* || true; cat /proc/{pid}/task/*/comm || true"))
    }

    fn clocks(&self) -> usize {
        self.held().lines().filter(|line| line.contains("bpf_link") || line.contains("perf_event")).count()
    }
}

/// The body of the answer.
fn call(address: &str, method_and_path: &str, body: &str) -> Vec<u8> {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "{method_and_path} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).unwrap();
    answer.split_off(answer.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4)
}

/// The session's ID, or the reason for a refusal.
fn start(pods: &[&str], seconds: u64, frequency: u32) -> String {
    let request = json!({"namespace": "test", "pods": pods, "seconds": seconds, "frequency": frequency});
    str::from_utf8(&call(API, &format!("POST {}", session::PATH), &request.to_string())).unwrap().trim().into()
}

fn fetch(id: &str) -> Profile {
    let answer = call(API, &format!("POST {}/{id}", session::PATH), "");
    session::decode(&answer).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&answer)))
}

fn metric(name: &str) -> u64 {
    let metrics = String::from_utf8(call(METRICS, "GET /metrics", "")).unwrap();
    metrics.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap()
}

/// The samples of a pod that have a function in their stack.
fn count(profile: &Profile, pod: &str, function: &str) -> u64 {
    let is_function = |index: &usize| profile.locations[*index].lines.iter().any(|line| line.function == function);
    let of_pod = profile.samples.iter().filter(|sample| profile.processes[sample.process][key::POD_NAME] == pod);
    of_pod.filter(|sample| sample.stack.iter().any(is_function)).map(|sample| sample.count).sum()
}

#[test]
fn each_subscription_has_its_own_pods_frequency_and_counts() {
    let node = Node::start(true);
    until("continuous samples", || metric("binnacle_agent_samples_exported_total") > 0);
    let continuous_clocks = node.clocks();

    let (fast, slow) = (start(&["native"], 4, 397), start(&["native", "python"], 4, 97));
    assert!(start(&["native"], 4, 97).contains("2 profiles are being taken"));
    assert_eq!(node.held().lines().filter(|line| *line == "reader").count(), 1);
    until("the sessions to stop by themselves", || node.clocks() == continuous_clocks);
    let (fast, slow) = (fetch(&fast), fetch(&slow));

    assert_eq!((fast.period_nanos, slow.period_nanos), (1_000_000_000 / 397, 1_000_000_000 / 97));
    assert!(fast.processes.iter().all(|process| process[key::POD_NAME] == "native"), "{:?}", fast.processes);
    let (in_fast, in_slow) = (count(&fast, "native", "main"), count(&slow, "native", "main"));
    assert!(in_fast * 100 >= fast.total() * 98, "{in_fast} of {}", fast.total());
    assert!((2.5..6.5).contains(&(in_fast as f64 / in_slow as f64)), "{in_fast} against {in_slow}");
    let in_python = count(&slow, "python", "spin");
    assert!(in_python * 10 >= (slow.total() - in_slow) * 8 && in_python > 0, "{in_python} of {}", slow.total());

    // The continuous profile has counted none of those samples, and goes on.
    let taken = metric("binnacle_agent_samples_taken_total");
    until("more continuous samples", || metric("binnacle_agent_samples_exported_total") > taken);
    node.bench.sh(&format!("kill -STOP {} {}", node.pods[0].0.id(), node.pods[1].0.id()));
    until("all of them to be exported", || {
        metric("binnacle_agent_samples_exported_total") == metric("binnacle_agent_samples_taken_total")
    });
    assert!(!node.bench.read("agent.log").contains("samples were lost"));
}

#[test]
fn without_a_subscription_the_agent_holds_no_clock_thread_or_file() {
    let node = Node::start(false);
    let program = node.bench.path("work").display().to_string();
    let is_idle = || {
        let held = node.held();
        !["bpf", "perf_event", "reader\n", "unwinder\n", "closer\n", &program].iter().any(|sign| held.contains(sign))
    };
    assert!(is_idle(), "{}", node.held());
    for _ in 0..2 {
        let id = start(&["native"], 60, 397);
        until("a first sample", || node.held().contains(&program));
        assert!(count(&fetch(&id), "native", "main") > 0);
        until("the agent to let go", is_idle);
    }
}

#[test]
fn a_request_does_not_join_threads_that_hang() {
    for thread in ["reader", "unwinder"] {
        let node = Node::start(true);
        until("continuous samples", || metric("binnacle_agent_samples_exported_total") > 0);
        node.bench.sh("cc $PROGRAMS/hold_thread.c -o hold_thread");
        let find = format!("grep -lx {thread} /proc/{}/task/*/comm | cut -d/ -f5", node.agent.0.id());
        let _holding = node.bench.spawn(&format!("exec ./hold_thread $({find}) > held"));
        until("the thread to stop", || node.bench.read("held").contains("held"));

        let continuous_clocks = node.clocks();
        let id = start(&["native"], 1, 397);
        until("the session to stop by itself", || node.clocks() == continuous_clocks);
        assert!(count(&fetch(&id), "native", "main") > 0, "{thread}");
    }
}

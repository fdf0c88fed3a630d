//! A real collector takes the profiles. The tests run in a network namespace of their own, so the ports are free.

use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use binnacle_daemon::server::{self, Handler, Request, Response, respond};
use binnacle_daemon::shutdown::Shutdown;
use binnacle_daemon::tls::Identity;
use opentelemetry_proto::tonic::collector::profiles::v1development::ExportProfilesServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value::StringValue;
use prost::Message;

use crate::support::*;

const CONFIG: &str = "
receivers:
  otlp: {protocols: {grpc: {endpoint: '127.0.0.1:4317'}, http: {endpoint: '127.0.0.1:4318'}}}
  otlp/tls:
    protocols:
      grpc: {endpoint: '127.0.0.1:5317', tls: &tls {cert_file: server.crt, key_file: server.key, client_ca_file: client.crt}}
      http: {endpoint: '127.0.0.1:5318', tls: *tls}
exporters: {debug: {verbosity: detailed, sampling_initial: 1000}}
service:
  telemetry: {metrics: {level: none}}
  pipelines: {profiles: {receivers: [otlp, otlp/tls], exporters: [debug]}}
";

fn bench() -> Bench {
    let bench = Bench::new(CC);
    for name in ["server", "client", "stranger"] {
        let Identity { certificate, key } = Identity::self_signed(&["127.0.0.1"]).unwrap();
        std::fs::write(bench.path(&format!("{name}.crt")), certificate).unwrap();
        std::fs::write(bench.path(&format!("{name}.key")), key).unwrap();
    }
    std::fs::write(bench.path("config.yaml"), CONFIG).unwrap();
    bench
}

fn collector(bench: &Bench) -> Background {
    let collector = bench.spawn(
        "exec ${BINNACLE_OTELCOL:?} --config config.yaml --feature-gates service.profilesSupport 2> collector.log",
    );
    until("the collector", || bench.read("collector.log").contains("Everything is ready"));
    collector
}

fn with(settings: &str) -> String {
    settings.split(' ').map(|setting| format!("OTEL_EXPORTER_OTLP_{setting} ")).collect()
}

#[test]
fn grpc_and_http_deliver_with_and_without_tls() {
    let bench = bench();
    let _collector = collector(&bench);
    let tls = "CERTIFICATE=server.crt CLIENT_CERTIFICATE=client.crt CLIENT_KEY=client.key COMPRESSION=gzip HEADERS=a=b";
    for (name, settings) in [
        ("http", "ENDPOINT=http://127.0.0.1:4318".into()),
        ("grpc", "ENDPOINT=http://127.0.0.1:4317 PROTOCOL=grpc".into()),
        ("https", format!("ENDPOINT=https://127.0.0.1:5318 {tls}")),
        ("grpcs", format!("ENDPOINT=https://127.0.0.1:5317 PROTOCOL=grpc {tls}")),
    ] {
        let said = bench.sh(&format!(
            "{} OTEL_RESOURCE_ATTRIBUTES=way={name} $AGENT profile -F 99 -- ./work split 400",
            with(&settings)
        ));
        assert!(!said.contains("WARN"), "{said}");
        until(name, || bench.read("collector.log").contains(&format!("way: Str({name})")));
    }
    let log = bench.read("collector.log");
    for part in [
        "process.executable.name: Str(work)",
        "process.pid: Int(",
        "three_quarters",
        "work.c",
        "host.id: Str(",
        "thread.name",
    ] {
        assert!(log.contains(part), "{part}\n{}", &log[..log.floor_char_boundary(9000)]);
    }
    let distrusted =
        bench.sh(&format!("{} $AGENT profile -F 99 -- ./work split 200", with("ENDPOINT=https://127.0.0.1:5318")));
    assert!(distrusted.contains("UnknownIssuer") && distrusted.contains("samples were lost"), "{distrusted}");
    let refused = bench.sh(&format!(
        "{} $AGENT profile -F 99 -- ./work split 200",
        with("PROFILES_ENDPOINT=http://127.0.0.1:4318/absent")
    ));
    assert!(refused.contains("export_refused") && !refused.contains("retry_in"), "{refused}");
}

#[test]
fn rotated_certificates_are_used_without_a_restart() {
    let bench = bench();
    let _collector = collector(&bench);
    bench.sh("cp stranger.crt trusted.crt; cp stranger.crt own.crt; cp stranger.key own.key");
    let settings = with(
        "ENDPOINT=https://127.0.0.1:5317 PROTOCOL=grpc CERTIFICATE=trusted.crt CLIENT_CERTIFICATE=own.crt CLIENT_KEY=own.key",
    );
    let work = bench.spawn("exec ./work split 60000");
    let agent = format!("$AGENT profile -F 99 --export-interval 200ms --pid {} 2> agent.log", work.0.id());
    let _agent = bench.spawn(&format!("{settings} exec {agent}"));
    until("a refusal", || bench.read("agent.log").contains("retry_in"));
    bench.sh("cp server.crt trusted.crt; cp client.crt own.crt");
    until("half of a rotation to be noticed", || bench.read("agent.log").contains("keeping the last good"));
    bench.sh("cp client.key own.key");
    until("a delivery", || bench.read("collector.log").contains("three_quarters"));
}

/// Keeps the requests, since a collector does not print all of their fields.
#[derive(Default)]
struct Recorder(Mutex<Vec<ExportProfilesServiceRequest>>);

impl Handler for Recorder {
    async fn handle(&self, request: Request) -> Response {
        self.0.lock().unwrap().push(Message::decode(&request.body()[..]).unwrap());
        respond(http::StatusCode::OK, "application/x-protobuf", "")
    }
}

#[test]
fn every_sample_has_its_time_and_every_resource_the_nodes_id() {
    const NODE: &str = "0123456789abcdef0123456789abcdef";
    let (runtime, recorder) = (tokio::runtime::Runtime::new().unwrap(), Arc::new(Recorder::default()));
    let (listener, shutdown) =
        (runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap(), Shutdown::default());
    let settings = with(&format!("ENDPOINT=http://{}", listener.local_addr().unwrap()));
    runtime.spawn(server::serve(listener, None, recorder.clone(), shutdown.handle()));

    // Process 1 stands for the node. The agent has a mount namespace of its own, without the ID.
    let bench = Bench::new(&format!("{CC}; mkdir node; echo {NODE} > node/machine-id"));
    let agent = "umount /etc; $AGENT profile --export-interval 400ms -- ./work split 2000";
    std::fs::write(bench.path("script"), format!("mount -n --bind node /etc; unshare --mount sh -ec '{agent}'; true"))
        .unwrap();
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_nanos() as u64;
    let began = now();
    bench.sh(&format!("{settings} unshare --pid --fork --mount-proc sh -e script"));
    let run = began..now();

    let mut times = Vec::new();
    for resource in recorder.0.lock().unwrap().iter().flat_map(|request| &request.resource_profiles) {
        let host = resource.resource.iter().flat_map(|each| &each.attributes).find(|each| each.key == "host.id");
        assert_eq!(host.and_then(|host| host.value.clone()?.value), Some(StringValue(NODE.into())));
        let profile = &resource.scope_profiles[0].profiles[0];
        assert_eq!(profile.period, 1_000_000_000 / 19);
        let range = profile.time_unix_nano..profile.time_unix_nano + profile.duration_nano;
        for sample in &profile.samples {
            assert_eq!(sample.values, vec![1; sample.timestamps_unix_nano.len()]);
            assert!(sample.timestamps_unix_nano.iter().all(|time| range.contains(time) && run.contains(time)));
            times.extend(&sample.timestamps_unix_nano);
        }
    }
    let distinct: std::collections::BTreeSet<u64> = times.iter().copied().collect();
    assert!(times.len() >= 10 && distinct.len() == times.len(), "{times:?}");
}

#[test]
fn a_collector_that_comes_late_still_gets_every_sample() {
    let bench = bench();
    let agent = "$AGENT profile -F 99 --export-interval 1s --metrics-addr 127.0.0.1:8080 -- sh -c './work split 500; exec sleep 100' 2> agent.log";
    let mut agent = bench.spawn(&format!("{} exec {agent}", with("ENDPOINT=http://127.0.0.1:4317 PROTOCOL=grpc")));
    until("a retry", || bench.read("agent.log").contains("retry_in"));
    let _collector = collector(&bench);
    until("all samples to be exported", || {
        let metrics =
            bench.sh("exec 3<>/dev/tcp/127.0.0.1/8080; printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3");
        let value =
            |name: &str| metrics.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u64>().ok()).unwrap();
        let taken = value("binnacle_agent_samples_taken_total");
        taken > 30 && value("binnacle_agent_samples_exported_total") == taken
    });
    bench.sh(&format!("kill {}", agent.0.id()));
    assert!(agent.0.wait().unwrap().success());
    assert!(!bench.read("agent.log").contains("samples were lost"));
}

#[test]
fn with_a_collector_that_never_answers_every_sample_is_counted_as_lost() {
    let (bench, silent) = (bench(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let settings = with(&format!("ENDPOINT=http://{} TIMEOUT=300", silent.local_addr().unwrap()));
    let said =
        bench.sh(&format!("{settings} timeout 60 $AGENT profile -F 99 --export-interval 1s -- ./work split 1500"));
    let records = said.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let lost: u64 = records.filter_map(|record| record["samples"].as_u64()).sum();
    assert!(said.contains("retry_in") && (120..180).contains(&lost), "{said}");
}

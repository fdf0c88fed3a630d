//! A real collector takes the profiles. The tests run in a network namespace of their own, so the ports are free.

use binnacle_runtime::tls::Identity;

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
    for name in ["server", "client"] {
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
    for part in ["process.executable.name: Str(work)", "process.pid: Int(", "three_quarters", "work.c", "thread.name"] {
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

//! Who delays whom, and `latencyProtection`, with real loads.

use serde_json::{Value, json};

use super::*;

const BUILD_LOAD: &str = "cc -O2 -pthread $PROGRAMS/../../../harness/src/bench/qos/load.c -lm -o load";
const PROTECTION: &str = "latencyProtection: {batchPods: {matchLabels: {tier: batch}}}";
const GUARANTEED: &str = "pod00000000-0000-0000-0000-000000000003";
const TRAIN: &str = "burstable/pod00000000-0000-0000-0000-000000000004";
const REPORT: &str = "burstable/pod00000000-0000-0000-0000-000000000005";
/// Each pod's cgroup, name and weight. Those of the namespace `batch` have the label that the policy selects.
const LISTED: [(&str, &str, u64); 5] = [
    (JOB, "other/job", 2),
    (SERVICE, "shop/cart", 400),
    (GUARANTEED, "shop/db", 400),
    (TRAIN, "batch/train", 900),
    (REPORT, "batch/report", 100),
];

impl Pods {
    /// The pods of [`LISTED`], and so many more batch pods, with a file that lists them.
    fn listed(more: usize) -> Self {
        let pods = Self::new();
        pods.bench.sh(BUILD_LOAD);
        let named = LISTED.map(|(cgroup, name, weight)| (cgroup.to_owned(), name.to_owned(), weight));
        let more = (0..more).map(|number| (format!("burstable/pod{number:032x}"), format!("batch/{number}"), 50));
        let (mut items, mut class_weight) = (Vec::new(), 0);
        for (cgroup, name, weight) in named.into_iter().chain(more) {
            if ![JOB, SERVICE].contains(&cgroup.as_str()) {
                pods.add(&cgroup);
                pods.add(&format!("{cgroup}/app"));
            }
            pods.set_weight(&cgroup, weight);
            class_weight += if cgroup.starts_with("burstable") { weight } else { 0 };
            let ((namespace, name), uid) = (name.split_once('/').unwrap(), cgroup.rsplit("pod").next().unwrap());
            let metadata = json!({"namespace": namespace, "name": name, "uid": uid, "labels": {"tier": namespace}});
            items.push(json!({"kind": "Pod", "metadata": metadata, "status": {"phase": "Running"}}));
        }
        pods.set_weight("burstable", class_weight);
        pods.set_weight("besteffort", 2);
        fs::write(pods.bench.path("pods.json"), json!({"kind": "List", "items": items}).to_string()).unwrap();
        pods
    }

    fn weight(&self, path: &str) -> u64 {
        fs::read_to_string(self.node.layout.weight_file(&self.cgroup(path))).unwrap().trim().parse().unwrap()
    }

    fn set_weight(&self, path: &str, weight: u64) {
        fs::write(self.node.layout.weight_file(&self.cgroup(path)), weight.to_string()).unwrap();
    }

    fn is_idle(&self, path: &str) -> bool {
        fs::read_to_string(self.file(path, "cpu.idle")).unwrap().trim() == "1"
    }

    fn load(&self, pod: &str, arguments: &str) -> Background {
        let enter: String = self.roots.iter().map(|root| root.enter(&format!("kubepods/{pod}/app")) + "; ").collect();
        self.bench.spawn(&format!("{enter} exec ./load {arguments}"))
    }

    /// A thread that never sleeps for each CPU.
    fn spin(&self, pod: &str) -> Background {
        self.load(pod, &format!("spin {}", self.cpus))
    }

    /// The node's report after two seconds of `binnacle-agent neighbours`, which runs under `wrapper`.
    fn neighbours(&self, wrapper: &str) -> Value {
        let flags = format!("--kubepods-cgroup {} --pods pods.json --duration 2s -o json", self.node.layout.kubepods);
        self.bench.sh(&format!("{wrapper} $AGENT neighbours {flags} > answer"));
        serde_json::from_str::<Value>(&self.bench.read("answer")).unwrap()["nodes"][0].take()
    }
}

#[track_caller]
fn victim<'a>(report: &'a Value, pod: &str) -> &'a Value {
    let found = report["victims"].as_array().unwrap().iter().find(|victim| victim["pod"] == pod);
    found.unwrap_or_else(|| panic!("{pod} is not in {report}"))
}

#[test]
fn each_wait_is_charged_to_its_cause() {
    let pods = Pods::listed(0);
    pods.set_quota(&format!("{GUARANTEED}/app"), 10_000);
    let batch = [pods.spin(TRAIN), pods.spin(REPORT)];
    let (service, _limited) = (pods.load(SERVICE, "serve 600"), pods.load(GUARANTEED, "spin 1"));

    let report = pods.neighbours("");
    let (cart, db) = (victim(&report, "shop/cart"), victim(&report, "shop/db"));
    assert_eq!((&cart["cause"], &cart["culprits"][0]["pod"]), (&json!("neighbours"), &json!("batch/train")), "{cart}");
    assert!(cart["p99Seconds"].as_f64().unwrap() > 0.0005 && report["missing"].is_null(), "{report}");
    assert_eq!((&db["cause"], &db["culprits"]), (&json!("limit"), &json!([])), "{db}");
    // A thread that has a tenth of a core waits for the rest of the time.
    assert!(
        (0.8..1.0).contains(&(db["waitSeconds"].as_f64().unwrap() / report["seconds"].as_f64().unwrap())),
        "{report}"
    );

    let report = pods.neighbours("setpriv --bounding-set=-all --inh-caps=-all");
    let (cart, db) = (victim(&report, "shop/cart"), victim(&report, "shop/db"));
    assert!(report["missing"].as_str().unwrap().contains("CAP_BPF"), "{report}");
    assert_eq!(
        (&cart["cause"], &cart["culprits"], &db["cause"]),
        (&json!("unknown"), &json!([]), &json!("limit")),
        "{report}"
    );

    drop((batch, service));
    let _crowd = pods.load(SERVICE, &format!("spin {}", 8.0 * pods.cpus));
    assert_eq!(victim(&pods.neighbours(""), "shop/cart")["cause"], "own");
}

#[test]
fn batch_pods_yield_for_a_service_keep_a_floor_and_outlast_the_kubelets_writes() {
    let pods = Pods::listed(0);
    let first = pods.files();
    let (_train, service) = (pods.spin(TRAIN), pods.load(SERVICE, "serve 600"));
    pods.policy(PROTECTION);
    let agent = pods.agent("--pods pods.json --tick 500ms --metrics-addr 127.0.0.1:8081");
    until("priority", || [JOB, TRAIN, REPORT].iter().all(|pod| pods.is_idle(pod)) && pods.weight("burstable") == 400);
    assert!([SERVICE, GUARANTEED, "burstable", "besteffort"].iter().all(|cgroup| !pods.is_idle(cgroup)));
    until("a record for each change", || pods.records().len() >= 4);
    let records = pods.records();
    let of_train = records.iter().find(|record| record.target.pod.as_deref() == Some("batch/train")).unwrap();
    assert!(of_train.protects[0].pod == "shop/cart" && of_train.protects[0].wait_seconds > 0.005, "{of_train:?}");
    assert!(of_train.reason.contains("it protects shop/cart (waited "), "{of_train:?}");

    let metrics = pods.bench.sh(
        r#"python3 -c 'import urllib.request as r; print(r.urlopen("http://127.0.0.1:8081/metrics").read().decode())'"#,
    );
    for series in [
        r#"binnacle_agent_cpu_wait_seconds_total{workload_namespace="shop",workload_pod="cart",cause="neighbours"}"#,
        r#"binnacle_agent_cpu_wait_caused_seconds_total{workload_namespace="batch",workload_pod="train"}"#,
        r#"binnacle_agent_cpu_wait_duration_seconds_bucket{le="+Inf",workload_namespace="shop",workload_pod="cart"}"#,
    ] {
        let value = metrics.lines().find_map(|line| line.strip_prefix(series)?.trim().parse::<f64>().ok());
        assert!(value > Some(0.0), "{series} in {metrics}");
    }

    // More often than a rival may, the kubelet repeats its weight. Then it has a new one, and later the first again.
    let of_class = || Vec::from_iter(pods.records().into_iter().filter(|record| record.target.pod.is_none()));
    for weight in [1400, 1400, 1400, 1400, 1400, 1500, 1400] {
        pods.set_weight("burstable", weight);
        until("the class's weight again", || pods.weight("burstable") == 400);
    }
    until("the record of the last", || of_class().len() >= 3);
    let story = Vec::from_iter(of_class().iter().map(|record| format!("{} {}", record.action, record.before)));
    assert_eq!(story, ["set 1400", "mend 1500", "mend 1400"]);

    drop(service);
    let service = pods.spin(SERVICE);
    until("the floor", || {
        let used = pods.node.cpu_seconds(&pods.cgroup(TRAIN)).unwrap();
        sleep(Duration::from_secs(1));
        let share = (pods.node.cpu_seconds(&pods.cgroup(TRAIN)).unwrap() - used) / pods.cpus;
        !pods.is_idle(TRAIN) && (0.04..0.2).contains(&share)
    });
    drop(service);
    until("priority again", || pods.is_idle(TRAIN));
    pods.stop(agent);
    assert_eq!(pods.files(), first);
    assert!(pods.records().iter().all(|record| record.outcome == Outcome::Done));
}

#[test]
fn a_kill_at_any_point_strands_no_priority_and_no_floor() {
    let pods = Pods::listed(30);
    let first = pods.files();
    // This service leaves nothing, so the batch pods become idle, and a tick later get a weight.
    pods.set_weight(SERVICE, 10_000);
    let (_train, _service) = (pods.spin(TRAIN), pods.spin(SERVICE));
    pods.policy(PROTECTION);
    let watched = format!("burstable/pod{:032x}", 0);
    for round in 0..12 {
        let agent = pods.launch("--pods pods.json --tick 100ms --no-bpf");
        // The kill comes in the midst of a batch of writes: that which sets priority, or that which replaces it.
        for is_idle in [true, false].into_iter().take(1 + round % 2) {
            let started = Instant::now();
            while pods.is_idle(&watched) != is_idle {
                assert!(started.elapsed().as_secs() < 60, "cpu.idle never became {is_idle}");
                sleep(Duration::from_micros(200));
            }
        }
        sleep(Duration::from_millis(4 * (round as u64 / 2).pow(2)));
        drop(agent);
        pods.bench.sh("$AGENT qos restore --state-dir state");
        let differing = Vec::from_iter(pods.files().into_iter().filter(|(file, text)| first[file] != *text));
        assert_eq!(Vec::from_iter(differing.iter().map(|(_, text)| text)), ["10000"], "round {round}: {differing:?}");
    }
}

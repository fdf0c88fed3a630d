use binnacle_api::moment::Window;
use binnacle_profile::history::{Culprit, History, Span, Waits};
use binnacle_profile::{Attributes, Event, Kind, Line, Location, Profile, Sample, State, key};
use serde_json::{Value, json};

use super::report::{Evidence, Report};
use super::waiting::neighbours;

/// The report is about the second of two such times.
const SECONDS: u64 = 600;

fn pod(revision: &str) -> Attributes {
    let attributes = json!({
        key::NAMESPACE: "shop", key::POD_NAME: format!("cart-{revision}"), key::POD_UID: revision, key::REVISION: revision,
        key::POD_START: format!("1970-01-01T00:1{revision}:00Z"), key::HAS_CPU_LIMIT: "true", key::INJECTED: "python",
        key::WORKLOADS: "Deployment/cart",
    });
    serde_json::from_value(attributes).unwrap()
}

/// One of the two times. Each stack has so many threads in it throughout, and is blocked if it has a call such as `@read`.
fn history(number: u64, revision: &str, stacks: &[(&str, f64)]) -> History {
    let processes = vec![pod(revision)];
    let mut profile = Profile {
        event: Event::Wall,
        period_nanos: 50_000_000,
        time_step_nanos: 1_000_000_000,
        processes,
        ..Profile::default()
    };
    for (frames, threads) in stacks {
        let first = profile.locations.len();
        for frame in frames.rsplit(';') {
            let (function, file) = frame.split_once(':').unwrap_or((frame, "cart.py"));
            let (kind, file) = if frame.starts_with('@') { (Kind::Kernel, "") } else { (Kind::Cpython, file) };
            let lines = vec![Line { function: function.into(), file: file.into(), line: 7 }];
            profile.locations.push(Location { kind, file: None, address: 0, lines });
        }
        let micros = (threads * 1e6) as u64;
        profile.samples.push(Sample {
            state: if frames.contains('@') { State::Blocked } else { State::Running },
            stack: (first..profile.locations.len()).collect(),
            count: micros * SECONDS,
            times: (0..SECONDS).map(|second| (number * SECONDS + second) * 1_000_000_000).collect(),
            values: vec![micros; SECONDS as usize],
            ..Sample::default()
        });
    }
    History {
        profile,
        spans: vec![Span {
            start_millis: number * SECONDS * 1000,
            end_millis: (number + 1) * SECONDS * 1000,
            has_blocked_time: true,
            has_waits: true,
        }],
        pods: vec![pod(revision), Attributes::new()],
        ..History::default()
    }
}

/// Half a minute of the second time has this reading every five seconds.
fn with_waits(mut history: History, waits: &Waits) -> History {
    history.waits =
        (0..6).map(|index| Waits { start_millis: 700_000 + 5000 * index, millis: 5000, ..waits.clone() }).collect();
    history
}

fn report(history: &History, earlier: &History, records: Value, events: Value) -> Value {
    json!(Report::of(Evidence {
        title: "Deployment shop/cart".into(),
        window: Window { since_millis: 1000 * SECONDS, until_millis: 2000 * SECONDS },
        history,
        earlier,
        neighbours: neighbours(history),
        records: serde_json::from_value(records).unwrap(),
        events: serde_json::from_value(events).unwrap(),
        unknown: Vec::new(),
    }))
}

fn causes(history: &History, earlier: &History) -> String {
    let report = report(history, earlier, json!([]), json!([]));
    let words = |cause: &Value| {
        ["kind", "function", "pod"].map(|field| cause[field].as_str().unwrap_or("-").to_owned()).join(" ")
    };
    Vec::from_iter(report["causes"].as_array().unwrap().iter().map(words)).join("; ")
}

#[test]
fn a_change_in_the_stacks_is_a_cause_only_if_it_is_large_and_not_idleness() {
    let usual = [("sell", 0.2), ("pay;@read", 0.5), ("serve;@epoll_wait", 3.0)];
    let (lock, queue) = ("pay;@PyThread_acquire_lock", "serve;get:/usr/lib/python3.13/queue.py;@PyThread_acquire_lock");
    for (revision, more, expected) in [
        ("0", ("sell", 0.02), ""),
        ("1", ("sell", 0.02), ""),
        ("1", ("sell;tax", 0.3), "SlowerRelease tax -"),
        ("0", ("sell", 0.3), "MoreCpu sell -"),
        ("0", (lock, 5.0), "LockContention pay -"),
        ("0", ("pay;@read", 2.0), "SlowerInputOutput pay -"),
        ("0", ("ask;@sock_recv;@poll", 2.0), "SlowerInputOutput ask -"),
        ("0", (queue, 5.0), ""),
        ("0", ("serve;@epoll_wait", 9.0), ""),
    ] {
        let now = history(1, revision, &[&usual[..], &[more]].concat());
        assert_eq!(causes(&now, &history(0, "0", &usual)), expected, "{more:?}");
    }
    assert_eq!(causes(&history(1, "0", &usual), &History::default()), "");
}

#[test]
fn a_gap_in_the_recording_is_not_taken_for_a_quiet_time() {
    let mut earlier = history(0, "0", &[("sell", 0.5)]);
    let (sample, span) = (&mut earlier.profile.samples[0], earlier.spans[0]);
    sample.times.drain(100..500);
    sample.values.drain(100..500);
    sample.count = sample.values.iter().sum();
    earlier.spans = vec![Span { end_millis: 100_000, ..span }, Span { start_millis: 500_000, ..span }];
    assert_eq!(causes(&history(1, "0", &[("sell", 0.5)]), &earlier), "");
}

#[test]
fn a_later_quota_of_the_guard_does_not_explain_an_earlier_limit() {
    let record = json!({"time": "1970-01-01T00:19:00Z", "action": "set", "outcome": "done", "file": "/c/cpu.max", "target": {"pod": "shop/cart-0"}});
    let now = with_waits(history(1, "0", &[("sell", 0.2)]), &Waits { limit: 3000, ..Waits::default() });
    assert_eq!(report(&now, &History::default(), json!([record]), json!([]))["causes"][0]["kind"], "CpuLimit");
}

#[test]
fn half_a_minute_of_waiting_stands_out_in_ten_and_a_limit_comes_before_a_neighbour() {
    let culprits = vec![Culprit { pod: 1, millis: 1900 }];
    for (neighbours, limit, expected) in
        [(2000, 0, "NoisyNeighbour - a pod in another namespace"), (2000, 2500, "CpuLimit - -"), (200, 200, "")]
    {
        let waits = Waits { neighbours, limit, culprits: culprits.clone(), ..Waits::default() };
        assert_eq!(
            causes(&with_waits(history(1, "0", &[("sell", 0.2)]), &waits), &history(0, "0", &[("sell", 0.2)])),
            expected
        );
    }
}

#[test]
fn the_guards_quota_is_not_the_pods_limit_and_only_the_workloads_own_actions_are_listed() {
    let record = |pod: &str, time: &str| json!({"time": format!("1970-01-01T00:{time}Z"), "control": "cpuSuppression", "action": "set", "outcome": "done", "file": "/c/cpu.max", "target": {"pod": pod}});
    let event = |name: &str| json!({"involvedObject": {"kind": "Deployment", "name": name}, "reason": "Withheld", "lastTimestamp": "1970-01-01T00:15:00Z"});
    let records = json!([
        record("shop/cart-1", "11:40"),
        record("shop/cart-1", "11:45"),
        record("shop/cart-1", "21:00"),
        record("shop/other", "12:00")
    ]);
    let now = with_waits(history(1, "1", &[("sell", 0.2)]), &Waits { limit: 3000, ..Waits::default() });
    let report = report(&now, &History::default(), records, json!([event("cart"), event("other")]));

    assert_eq!(
        json!([report["causes"][0]["kind"], report["causes"][0]["since"]]),
        json!(["Guard", "1970-01-01T00:11:40Z"])
    );
    assert_eq!(json!([report["time"]["throttledByGuard"], report["time"]["throttledByOwnLimit"]]), json!([18.0, 0.0]));
    let actions = Vec::from_iter(
        report["actions"].as_array().unwrap().iter().map(|action| json!([action["kind"], action["count"]])),
    );
    assert_eq!(json!(actions), json!([["Injected", 1], ["Guard", 2], ["Withheld", 1]]));
}

#[test]
fn a_neighbour_is_blamed_only_for_the_time_in_which_it_was_in_the_way() {
    let waits = Waits { neighbours: 2000, culprits: vec![Culprit { pod: 1, millis: 2000 }], ..Waits::default() };
    let mut now = with_waits(history(1, "0", &[("sell", 0.2)]), &waits);
    now.waits.push(Waits { start_millis: 900_000, millis: 5000, neighbours: 500, ..Waits::default() });
    let cause = &report(&now, &History::default(), json!([]), json!([]))["causes"][0];
    assert_eq!(json!([cause["seconds"], cause["until"]]), json!([12.0, "1970-01-01T00:12:10Z"]));
}

#[test]
fn the_report_has_its_times_and_a_cause_in_the_code_has_none() {
    let report = report(&history(1, "0", &[("sell", 0.5)]), &history(0, "0", &[("sell", 0.2)]), json!([]), json!([]));
    assert_eq!([&report["since"], &report["until"]], ["1970-01-01T00:10:00Z", "1970-01-01T00:20:00Z"]);
    let cause = &report["causes"][0];
    assert_eq!(cause["kind"], "MoreCpu");
    assert_eq!([cause.get("since"), cause.get("until")], [None, None]);
}

#[test]
fn waiting_for_its_own_threads_is_a_cause_only_if_it_has_grown() {
    let waiting =
        |number, other| with_waits(history(number, "0", &[("sell", 0.2)]), &Waits { other, ..Waits::default() });
    assert_eq!(causes(&waiting(1, 2000), &waiting(0, 500)), "BusyNode - -");
    assert_eq!(causes(&waiting(1, 2000), &waiting(0, 1500)), "");
}

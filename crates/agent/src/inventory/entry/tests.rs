use serde_json::json;

use super::*;

/// What was seen, as `PROGRAM STATE`. The program `sh` is a launcher, and `curl` never settles.
fn observation(text: &str) -> Observation {
    let (program, state) = text.split_once(' ').unwrap();
    let known_as = (program == "sh").then(|| json!({"kind": "launcher", "name": "sh"}));
    let finding = json!({"runtime": {"language": "native"}, "executable": program, "knownAs": known_as});
    let cause = (state == "unknown").then_some("TooEarly");
    Observation {
        finding: serde_json::from_value(finding).unwrap(),
        is_settled: !matches!(program, "sh" | "curl"),
        telemetry: serde_json::from_value(json!({"state": state, "cause": cause})).unwrap(),
    }
}

/// Each thing that an entry reports in turn, when it is updated every second.
///
/// A step lasts for some seconds. It is an observation, which starts a restart if it begins with `!`, or `down` or `hung`.
fn reported(stored: Option<&str>, steps: &[(u64, &str)]) -> Vec<String> {
    let stored = stored.map(observation).map(|stored| report::Container {
        pod: "pod".into(),
        pod_uid: "uid".into(),
        name: "app".into(),
        image: "image".into(),
        finding: stored.finding,
        telemetry: stored.telemetry,
    });
    let mut now = Instant::now();
    let mut started = now;
    let mut is_restart = false;
    let mut entry = Entry::new("image", stored.as_ref(), now);
    let mut reports = Vec::new();
    for &(seconds, step) in steps {
        if step.starts_with('!') {
            started = now;
            is_restart = true;
        }
        let seen = step.contains(' ').then(|| observation(step.trim_start_matches('!')));
        for _ in 0..seconds {
            let sight = match &seen {
                Some(observation) => Sight::Seen { observation, age: now - started, is_restart },
                None if step == "hung" => Sight::Unreadable,
                None => Sight::Absent,
            };
            entry.update(sight, now);
            let program = entry.finding.as_ref().map_or("-", |finding| &finding.executable);
            reports.extend(entry.telemetry.map(|telemetry| format!("{program} {}", telemetry.state.name())));
            now += Duration::from_secs(1);
        }
    }
    reports.dedup();
    reports
}

#[test]
fn a_start_script_gives_way_to_the_application() {
    let steps =
        [(2, "down"), (3, "sh not-loaded"), (9, "python not-loaded"), (9, "sh not-loaded"), (9, "java unknown")];
    assert_eq!(reported(None, &steps), ["- not-loaded", "python not-loaded", "java unknown"]);
    assert_eq!(reported(None, &[(9, "sh not-loaded")]), ["- not-loaded", "sh not-loaded"]);
}

#[test]
fn a_stored_verdict_stands_until_there_is_another_or_it_expires() {
    for (steps, expected) in [
        (&[(120, "java unknown"), (600, "java sending")][..], &["java sending"][..]),
        (&[(120, "java unknown"), (1, "java silent")], &["java sending", "java silent"]),
        (&[(151, "java unknown")], &["java sending", "java unknown"]),
        (&[(151, "down")], &["java sending", "java unknown"]),
        (&[(1, "hung")], &["java unknown"]),
    ] {
        assert_eq!(reported(Some("java sending"), steps), expected, "{steps:?}");
    }
    assert_eq!(reported(Some("java not-loaded"), &[(20, "java unknown"), (9, "java not-loaded")]), ["java not-loaded"]);
}

#[test]
fn a_brief_program_counts_only_in_a_young_container() {
    assert_eq!(reported(None, &[(1, "curl not-loaded")]), ["curl not-loaded"]);
    assert_eq!(reported(None, &[(60, "java sending"), (9, "curl sending")]), ["java sending"]);
}

#[test]
fn a_crash_loop_changes_the_report_once_and_a_lasting_run_is_believed() {
    let crash = [(10, "!python not-loaded"), (10, "java unknown"), (20, "java sending"), (300, "down")];
    let mut steps = crash.repeat(20);
    assert_eq!(reported(Some("java sending"), &steps), ["java sending", "java unknown"]);
    steps.push((61, "!node sending"));
    assert_eq!(reported(Some("java sending"), &steps), ["java sending", "java unknown", "node sending"]);
}

#[test]
fn a_program_that_keeps_changing_is_reported_ever_less_often() {
    let an_hour = [(10, "python not-loaded"), (10, "node not-loaded")].repeat(180);
    assert_eq!(reported(None, &an_hour).len(), 9);
}

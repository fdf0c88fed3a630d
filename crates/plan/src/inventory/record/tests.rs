use super::View::{AllPods, OneNode};
use super::*;
use crate::inventory::fixtures::{entry, finding, pod};
use crate::inventory::{Claims, Report};
use crate::names::is_object_name;

/// Reads pods that are written as `IMAGE FINDING CREATED NODE`, with `done` after a finished one and commas between.
fn observed(pods: &str) -> Observed {
    let mut observed = Observed::default();
    for text in pods.split_terminator(", ") {
        let words = Vec::from_iter(text.split(' '));
        let mut pod = pod(words[3], words[0]);
        pod.created = words[2].into();
        pod.is_active = words.get(4) != Some(&"done");
        let mut claims = Claims::default();
        if words[1] != "-" {
            claims.add(Report { node: pod.node.clone(), entries: vec![entry(&pod, words[1])], ..Report::default() });
        }
        observed.add(&pod, &claims.believe(&pod));
    }
    observed
}

/// Reads entries that are written as `IMAGE FINDING SINCE`, with commas between.
fn entries(text: &str) -> Vec<Entry> {
    let read = |text: &str| {
        let words = Vec::from_iter(text.split(' '));
        Entry {
            container: "app".into(),
            image: words[0].into(),
            command: String::new(),
            finding: finding(words[1]),
            node: String::new(),
            since: words[2].into(),
        }
    };
    text.split_terminator(", ").map(read).collect()
}

#[test]
fn entries_follow_the_pods() {
    let full = "d go 5, c go 4, b go 3, a go 2";
    for (why, stored, pods, view, expected, is_disputed) in [
        ("a first finding", "", "a java 1 n1", OneNode, "a java 1", false),
        ("nothing found yet", "", "a - 1 n1", AllPods, "", false),
        ("a finished pod", "", "a java 1 n1 done", OneNode, "a java 1", false),
        ("a new replica", "a java 1", "a java 5 n2", OneNode, "a java 1", false),
        ("no pods", "a java 1", "", AllPods, "a java 1", false),
        ("a new image", "a java 1", "b go 2 n1", OneNode, "b go 2, a java 1", false),
        ("a new image within a second", "a java 1", "b go 1 n1", OneNode, "b go 1, a java 1", false),
        ("a slow node", "b go 2", "a java 1 n2", OneNode, "b go 2, a java 1", false),
        ("a start during a rollout", "", "b go 2 n1, a java 1 n1", AllPods, "b go 2, a java 1", false),
        ("an old replica", "b go 2, a java 1", "a java 3 n1", OneNode, "b go 2, a java 1", true),
        ("it, in a rollout", "b go 2, a java 1", "a java 3 n1, b - 2 n1", AllPods, "b go 2, a java 1", true),
        ("a rollback", "b go 2, a java 1", "a java 3 n1, b go 2 n1 done", AllPods, "a java 3, b go 2", false),
        ("the new pod is between tries", "b go 2, a java 1", "a java 1 n1", AllPods, "b go 2, a java 1", false),
        ("one node disagrees", "a java 1", "a go 2 n2", OneNode, "a java 1", true),
        ("a tie", "a java 1", "a java 1 n1, a go 2 n2", AllPods, "a java 1", true),
        ("a node counts once", "a java 1", "a java 1 n1, a go 2 n2, a go 3 n2", AllPods, "a java 1", true),
        ("a majority", "a java 1", "a java 1 n1, a go 2 n2, a go 2 n3", AllPods, "a go 1", true),
        ("a tag has moved", "a java 1", "a go 2 n1", AllPods, "a go 1", false),
        ("only a launcher", "", "a launcher 1 n1", OneNode, "a launcher 1", false),
        ("its application", "a launcher 1", "a java 1 n1", OneNode, "a java 1", false),
        ("launchers again", "a java 1", "a launcher 2 n1, a launcher 2 n2", AllPods, "a java 1", false),
        ("more launchers", "", "a launcher 1 n1, a launcher 1 n2, a go 1 n3", AllPods, "a go 1", false),
        ("a new image's launcher", "a java 1", "b launcher 2 n1", AllPods, "a java 1", false),
        ("the oldest makes room", full, "e go 6 n1", OneNode, "e go 6, d go 5, c go 4, b go 3", false),
        ("but not for one as old", full, "e go 2 n1", OneNode, full, false),
    ] {
        let mut recording = record(&entries(stored), &observed(pods), view);
        assert_eq!(record(&recording.entries, &observed(pods), view).entries, recording.entries, "again: {why}");
        recording.entries.iter_mut().for_each(|entry| entry.node.clear());
        assert_eq!((recording.entries, recording.is_disputed), (entries(expected), is_disputed), "{why}");
    }
}

#[test]
fn any_pods_come_to_rest_within_the_bounds() {
    // Each number stands for six pods, through its digits in base 72.
    for seed in (1..3000u64).map(|seed| seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20) {
        let pods = |from: u32| {
            let pod = |place: u32| {
                let digit = (seed / 72u64.pow(place) % 72) as usize;
                let language = ["java", "go", "launcher"][digit / 6 % 3];
                format!("i{} {language} {} n{}", digit % 6, digit / 18, place % 2)
            };
            Vec::from_iter((from..6).map(pod)).join(", ")
        };
        let mut stored = record(&[], &observed(&pods(0)), OneNode).entries;
        let left = observed(&pods(1));
        let mut writes = 0;
        while let Recording { entries, .. } = record(&stored, &left, AllPods)
            && entries != stored
        {
            stored = entries;
            writes += 1;
            assert!(writes <= 2 && stored.len() <= MAX_ENTRIES_OF_CONTAINER, "{}", pods(0));
        }
    }
}

#[test]
fn pods_with_ever_new_containers_do_not_overfill_an_inventory() {
    let mut stored = Vec::new();
    for number in 100..200 {
        let mut pod = pod("n1", "a");
        pod.created = number.to_string();
        pod.containers[0].name = format!("step-{number}");
        let mut claims = Claims::default();
        claims.add(Report { node: pod.node.clone(), entries: vec![entry(&pod, "go")], ..Report::default() });
        let mut observed = Observed::default();
        observed.add(&pod, &claims.believe(&pod));
        stored = record(&stored, &observed, OneNode).entries;
    }
    assert_eq!((stored.len(), stored[0].container.as_str()), (MAX_ENTRIES, "step-136"));
}

#[test]
fn each_workload_has_a_valid_name_of_its_own() {
    let long = "a".repeat(253);
    let workloads = [("Pod", "a-"), ("Pod", "a."), ("Job", "a-"), ("", "É"), ("Job", &long), ("Job", &long[1..])];
    let names = workloads.map(|(kind, name)| inventory_name(&Workload { kind: kind.into(), name: name.into() }));
    assert!(names.iter().all(|name| is_object_name(name)), "{names:?}");
    assert_eq!(std::collections::BTreeSet::from_iter(&names).len(), workloads.len());
}

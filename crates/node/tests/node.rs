//! Cgroup paths of every runtime, and files that are broken.
#![allow(clippy::unwrap_used)]

use binnacle_node::binary::{Binary, Source, Step, demangle};
use binnacle_node::cgroup::Identity;
use binnacle_node::python::line_at;
use binnacle_node::sample::{Record, Stack};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

#[test]
fn every_runtimes_cgroup_file_is_read() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("cgroup-paths.json")).unwrap();
    assert_eq!(cases.len(), 32);
    for case in cases {
        let paths = Identity::paths_in(case["cgroup_file"].as_str().unwrap()).map(Result::unwrap);
        let expected = json!({"container_id": case["container_id"], "pod_uid": case["pod_uid"], "qos": case["qos"]});
        assert_eq!(json!(Identity::of_paths(paths).0), expected, "{}", case["name"]);
    }
}

#[test]
fn a_nodes_own_container_is_not_that_of_a_pod_inside_it() {
    let (node, uid) = ("a".repeat(64), "291fe646-1353-4a0c-a7ec-3e4944b2be5f");
    let identity = Identity::of_path(&format!("/docker/{node}/kubepods/pod{uid}/crio-conmon-{node}"));
    assert_eq!(json!(identity), json!({"container_id": null, "pod_uid": uid, "qos": "Guaranteed"}));
}

/// Everything that is done with a file. Gives how many addresses had an unwind rule, and how many a name.
fn use_fully(bytes: Vec<u8>) -> (usize, usize) {
    let binary = Binary::new("file", 0, Source::Memory(bytes));
    let file = binary.describe();
    let addresses: Vec<u64> =
        (1..40).map(|part| file.start.wrapping_add(file.limit.wrapping_sub(file.start) / 40 * part)).collect();
    let stack = Stack { memory: vec![8; 4096], ..Stack::default() };
    let rows = addresses.iter().filter(|address| matches!(binary.step(**address), Step::Table(row) if row.caller(&[Some(64); 17], &stack).is_some())).count();
    assert!(binary.python().is_none() && binary.go_lines(file.start).is_none());
    (rows, binary.lines(&addresses, |_, _| Vec::new()).iter().flatten().count())
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn libc() -> Vec<u8> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    std::fs::read(maps.split_whitespace().find(|word| word.contains("/libc.")).unwrap()).unwrap()
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn a_damaged_library_costs_only_its_names() {
    let whole = libc();
    let (rows, names) = use_fully(whole.clone());
    assert!(rows > 30 && names > 3, "{rows} {names}");
    // The headers and tables are at the two ends.
    let place = prop_oneof![0..1024usize, whole.len() - 4096..whole.len(), 0..whole.len()];
    proptest!(config(150), |(damage in prop::collection::vec((place, prop_oneof![Just(0xff), any::<u8>()], 1..9usize), 1..24))| {
        let mut bytes = whole.clone();
        damage.iter().for_each(|(at, byte, run)| bytes[*at..].iter_mut().take(*run).for_each(|each| *each = *byte));
        prop_assert!(use_fully(bytes).1 < 40);
    });
    assert_eq!(use_fully(whole[..40].into()), (0, 0));
}

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn no_bytes_panic_a_parser(bytes in prop::collection::vec(any::<u8>(), 0..200), text in "(_Z|_R|/|pod|-|:|[a-f0-9]{32}|.){0,12}") {
        prop_assert!(!matches!(Record::parse(&bytes), Some(Record::Sample(_))));
        prop_assert_eq!(line_at(&bytes, 1, u32::MAX), 0);
        prop_assert!(demangle(&text).len() <= 2048);
        prop_assert!(Identity::of_path(&text).container_id.is_none_or(|id| text.contains(&id)));
    }
}

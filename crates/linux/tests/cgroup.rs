//! The cgroup paths of real container runtimes.

use binnacle_linux::cgroup::{Identity, most_specific_path, paths_in};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

#[test]
fn every_runtimes_cgroup_file_is_read() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("cgroup-paths.json")).unwrap();
    assert_eq!(cases.len(), 32);
    for case in cases {
        let paths = paths_in(case["cgroup_file"].as_str().unwrap()).map(Result::unwrap);
        let expected = json!({"container_id": case["container_id"], "pod_uid": case["pod_uid"], "qos": case["qos"]});
        assert_eq!(json!(Identity::of_path(most_specific_path(paths))), expected, "{}", case["name"]);
    }
}

#[test]
fn a_nodes_own_container_is_not_that_of_a_pod_inside_it() {
    let (node, uid) = ("a".repeat(64), "291fe646-1353-4a0c-a7ec-3e4944b2be5f");
    let identity = Identity::of_path(&format!("/docker/{node}/kubepods/pod{uid}/crio-conmon-{node}"));
    assert_eq!(json!(identity), json!({"container_id": null, "pod_uid": uid, "qos": "Guaranteed"}));
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_innermost_container_is_found_whatever_lies_above_it(
        above in "(/|pod|-|:|[a-f0-9]{32}|.){0,12}",
        id in "[a-f0-9]{64}",
    ) {
        prop_assert_eq!(Identity::of_path(&format!("{above}/cri-containerd-{id}.scope")).container_id, Some(id));
        prop_assert!(Identity::of_path(&above).container_id.is_none_or(|id| above.contains(&id)));
    }
}

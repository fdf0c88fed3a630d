//! Real interpreters and virtual machines.

use crate::support::*;

#[test]
fn python_frames_are_those_of_the_moment_and_in_order_among_native_ones() {
    let pythons = std::env::var("BINNACLE_PYTHONS")
        .expect("set BINNACLE_PYTHONS to the interpreters to test, with spaces between");
    assert!(!pythons.trim().is_empty());
    for python in pythons.split_whitespace() {
        let bench = Bench::new("");
        let stacks = bench.profile(&format!("-- {python} $PROGRAMS/work.py"));
        let (worker, interpreter) = ("Worker.run;", "_PyEval_EvalFrameDefault;");
        stacks.assert_share(&[interpreter, worker], &[], 0.8..=1.0);
        stacks.assert_share(&["Worker.run;direct;burn"], &[worker], 0.4..=0.6);
        stacks.assert_share(
            &["Worker.run;through_c;", "list_sort", interpreter, "schlüssel;burn"],
            &[worker],
            0.4..=0.6,
        );
        // Frames read a moment too late would put one function's Python frames with the other's native ones.
        assert_eq!(stacks.count(&["list_sort", "direct"]) + stacks.count(&["direct", "list_sort"]), 0, "{python}");
        let lines = bench
            .sh(&format!("$AGENT profile -o out.pprof -- {python} $PROGRAMS/work.py; go tool pprof -raw out.pprof"));
        assert!(lines.contains(&format!("direct {PROGRAMS}/work.py:16")), "{python}\n{lines}");
    }
}

#[test]
fn nodejs_is_named_from_its_perf_map_in_its_own_namespaces() {
    let node = "mount -t tmpfs tmpfs /tmp; node --perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining work.js";
    let stacks = Bench::new("cp $PROGRAMS/work.js .").profile_at(
        997,
        &format!("-- unshare --mount --pid --fork sh -ec '{}'", node.replace("work.js", "- 2000 < work.js")),
    );
    stacks.assert_whole_beside_runtime("node::Start", [";threeQuarters;burn", ";oneQuarter;burn"]);
}

#[test]
fn the_jvm_is_named_from_the_perf_map_that_it_writes_at_exit() {
    let java = "java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-Inline Work";
    let bench = Bench::new("javac -d . $PROGRAMS/Work.java");
    let stacks = bench.profile(&format!("-- sh -c 'echo $$ > pid; exec {java}'"));
    bench.sh("rm /tmp/perf-$(cat pid).map");
    stacks.assert_share(&["JavaMain;", "Work.threeQuarters", "Work.burn"], &["Work.burn"], 0.5..=0.85);
    stacks.assert_share(&["JavaMain;", "Work.oneQuarter", "Work.burn"], &["Work.burn"], 0.1..=0.35);
}

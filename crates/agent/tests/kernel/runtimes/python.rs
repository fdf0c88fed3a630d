//! CPython.

use crate::support::*;

const LOOP: &str = "_PyEval_EvalFrameDefault";
const BRANCHES: [&[&str]; 2] = [&[";three_quarters ", ";burn "], &[";one_quarter ", ";burn "]];

#[test]
fn frames_are_those_of_the_moment_and_in_order_among_native_ones() {
    let bench = Bench::new("");
    let at = |function: &str, line: u32| format!("{function} {PROGRAMS}/work.py:{line};");
    for minor in [8, 10, 11, 12, 13, 14, 15] {
        let stacks = bench.attach_to(&format!("exec $RUNTIMES/python-3.{minor}/bin/python $PROGRAMS/work.py"));
        let run = if minor < 11 { ";run" } else { ";Worker.run" };
        let direct = ["start_thread", LOOP, &at(run, 31), &at("direct", 16), "burn"];
        let through_c =
            ["start_thread", LOOP, &at(run, 32), &at("through_c", 25), "list_sort", LOOP, &at("schlüssel", 20), "burn"];
        stacks.assert_share(&direct, &[], 0.4..=0.6);
        stacks.assert_share(&through_c, &[], 0.4..=0.6);
        assert!((stacks.count(&direct) + stacks.count(&through_c)) * 100 >= stacks.count(&[]) * 95, "{}", stacks.0);
        // Frames read a moment too late would put one function's Python frames with the other's native ones.
        assert_eq!(stacks.count(&["list_sort", ";direct "]) + stacks.count(&[";direct ", "list_sort"]), 0, "3.{minor}");
    }
}

#[test]
fn a_renamed_static_interpreter_with_a_thousand_threads_is_named() {
    let bench = Bench::new("cp -L $RUNTIMES/python-3.8/bin/python service; strip service");
    let stacks = bench.attach_to("PYTHONHOME=$RUNTIMES/python-3.8 exec ./service $PROGRAMS/threads.py");
    stacks.assert_known(&["__libc_start_main", "<module>"], BRANCHES);
}

#[test]
fn a_greenlet_has_its_own_stack() {
    let python = "PYTHONPATH=$RUNTIMES/gevent exec $RUNTIMES/python-3.13/bin/python";
    let stacks = Bench::new("").attach_to(&format!("{python} $PROGRAMS/threads.py gevent"));
    stacks.assert_known(&["take_turns"], BRANCHES);
    assert_eq!(stacks.count(&["<module>", "take_turns"]), 0, "{}", stacks.0);
}

#[test]
fn a_new_process_has_names_from_its_first_sample() {
    // Debian's is linked to a fixed address, and conda-forge's is not.
    for python in ["/usr/bin/python3", "$RUNTIMES/python-3.13/bin/python"] {
        let bench = Bench::new("printf 'def job():\\n  for _ in range(1500000): pass\\njob()' > job.py");
        let stacks = bench.profile_at(49, &format!("-- sh -c 'for each in $(seq 70); do {python} -S job.py; done'"));
        stacks.assert_share(&["<module>;job"], &["python"], 0.4..=1.0);
        // Only the very first process has no layout to go by, and a few end before their names are read.
        stacks.assert_share(&["[unread Python frame]"], &["python"], 0.0..=0.15);
    }
}

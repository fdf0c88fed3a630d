//! The agent holds nothing of a volume once the programs that used it have ended, and still names their frames.

use crate::support::*;

/// The script runs in a mount namespace of its own, where `umount` fails for as long as the agent has a file open.
fn profile_script(bench: &Bench, script: &str) -> Stacks {
    let functions = "eventually() { for try in $(seq 300); do \"$@\" 2> /dev/null && return; sleep 0.1; done; \"$@\"; }
        mkdir -p volume; mount -t tmpfs tmpfs volume";
    std::fs::write(bench.path("script"), format!("{functions}\n{script}")).unwrap();
    bench.profile("-- unshare --mount bash -e script")
}

#[test]
fn a_program_is_closed_at_its_exit_and_opened_again_for_its_next_run() {
    let script = "cp work volume; volume/work split 400
        closed() { ! ls -l /proc/$PPID/fd | grep -q volume/work; }; eventually closed
        volume/work libc 400; eventually umount volume";
    let stacks = profile_script(&Bench::new(CC), script);
    stacks.assert_share(&["work;_start;", ";run;", "_quarter", ";burn;spin"], &["work;", "_quarter"], 0.9..=1.0);
    stacks.assert_share(&["work;_start;", ";run;sort;", ";compare;burn;spin"], &["work;"], 0.3..=0.7);
}

#[test]
fn a_program_is_closed_though_nobody_reaps_its_process_or_that_runs_another() {
    let script = r#"cp work /bin/bash volume
        trap 'kill $(jobs -p)' EXIT
        (volume/work split 300 & echo $! > zombie; exec sleep 100) &
        is_zombie() { grep -q '^State:.Z' /proc/$(cat zombie)/status; }; eventually is_zombie
        volume/bash -c 'for ((n = 0; n < 100000; n++)); do :; done; exec sleep 100' &
        eventually grep -q sleep /proc/$!/comm
        eventually umount volume"#;
    let stacks = profile_script(&Bench::new(CC), script);
    stacks.assert_share(&["work;_start;", ";burn"], &["work;"], 0.9..=1.0);
}

#[test]
fn the_folder_of_a_perf_map_is_closed_too() {
    let script = "mount -t tmpfs tmpfs /tmp
        node --perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining - 600 < work.js
        eventually umount /tmp";
    let stacks = profile_script(&Bench::new("cp $PROGRAMS/work.js ."), script);
    assert!(stacks.count(&[";threeQuarters;burn"]) >= 50, "{}", stacks.0);
}

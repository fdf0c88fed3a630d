//! The history in a folder, as the agent keeps it and reads it.

use std::time::SystemTime;

use crate::support::*;

fn parts(bench: &Bench, folder: &str) -> usize {
    bench.sh(&format!("ls {folder} 2> /dev/null || true")).lines().count()
}

fn now() -> String {
    k8s_openapi::jiff::Timestamp::try_from(SystemTime::now()).unwrap().to_string()
}

#[test]
fn the_past_outlives_a_kill_and_a_damaged_part_and_two_times_are_compared() {
    let bench = Bench::new(&format!("{CC}; cc -O2 -g $PROGRAMS/block.c -o block"));
    let phases = "./work split 3000; ./block naps > /dev/null; touch first; until test -e go; do sleep 0.1; done; exec ./work deep 60000";
    let work = bench.spawn(&format!("until test -e kept; do sleep 0.1; done; {phases}"));
    let agent =
        format!("exec $AGENT profile -F 99 --history-dir kept --export-interval 1s --pid {} 2>> log", work.0.id());
    let killed = bench.spawn(&agent);
    until("the first phase", || bench.path("first").exists());
    let stored = parts(&bench, "kept");
    until("its parts", || parts(&bench, "kept") >= stored + 2);
    assert!(
        !bench.try_sh(&agent).status.success() && bench.read("log").contains("another agent keeps its history there")
    );
    drop(killed);

    let (between, stored) = (now(), parts(&bench, "kept"));
    let _restarted = bench.spawn(&format!("touch go; {agent}"));
    until("the second phase", || parts(&bench, "kept") >= stored + 4);
    let read = |flags: &str| {
        let said = bench.sh(&format!("$AGENT history --history-dir kept {flags} -o out.folded"));
        (Stacks(bench.read("out.folded")), said)
    };
    let (first, _) = read(&format!("--since 5m --until {between}"));
    first.assert_share(&[";main;run;three_quarters;burn"], &[], 0.55..=0.9);
    assert_eq!(first.count(&[";deep"]), 0);
    assert!(read("--since 5m --event off-cpu").0.count(&["_nap;", "[blocked]"]) > 500_000);

    let table = bench.sh(&format!("$AGENT history --history-dir kept --since {between} --base-since 5m"));
    let change = |name| {
        table.lines().find(|row| row.contains(name)).unwrap().split_whitespace().nth(3).unwrap().parse::<f64>().unwrap()
    };
    assert!(change(" deep ") > 90.0 && change(" three_quarters ") < -55.0, "{table}");

    bench.sh("truncate -s 100 kept/$(ls kept | sort -n | sed -n 2p)");
    let (rest, said) = read("--since 5m");
    assert!(said.contains("damaged parts of the history are left out: 1"), "{said}");
    assert!(
        rest.count(&["_quarter"]) >= first.count(&["_quarter"]) - 130 && rest.count(&[";deep"]) > 100,
        "{}",
        rest.most_frequent()
    );
}

#[test]
fn a_full_disk_costs_only_the_parts_that_found_no_room() {
    let script = r#"mkdir disk; mount -t tmpfs -o size=256k tmpfs disk
        parts() { ls disk/kept 2> /dev/null | wc -l; }
        await() { for try in $(seq 600); do eval "$1" && return; sleep 0.1; done; exit 1; }
        ./work split 60000 & work=$!
        $AGENT profile -F 99 --history-dir disk/kept --export-interval 300ms --pid $work 2> log & agent=$!
        trap "kill $work $agent" EXIT
        await "test \$(parts) -ge 2"; cat /dev/zero > disk/filler || true
        await "grep -q history_failed log"; before=$(parts); rm disk/filler
        await "test \$(parts) -gt $before"
        samples() { $AGENT history --history-dir disk/kept -o out.folded && awk '{ n += $NF } END { print n }' out.folded; }
        await "test \$(samples) -ge 50""#;
    let bench = Bench::new(CC);
    std::fs::write(bench.path("script"), script).unwrap();
    let said = bench.sh("unshare --mount bash -e script");
    assert!(!said.contains("damaged") && bench.read("log").contains("No space left"), "{said}");
    Stacks(bench.read("out.folded")).assert_share(&["_quarter"], &[], 0.9..=1.0);
}

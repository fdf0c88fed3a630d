//! Blocked time, beside the programs' own clocks.

use crate::support::*;

const BUILD: &str = "cc -O2 -g -fomit-frame-pointer $PROGRAMS/block.c -o block";
/// The two ways in which a thread is sampled after a wait: that of this kernel, and that of one before 6.16.
const KERNELS: [&str; 2] = ["", "--resume-at-system-calls"];

/// Profiles `block` in a mode, and gives the stacks with the two times that it has printed.
fn profile_block(bench: &Bench, flags: &str, mode: &str) -> (Stacks, [u64; 2]) {
    let stacks = bench.profile(&format!("{flags} -- sh -c 'exec taskset -c 0 ./block {mode} > clock'"));
    let times = Vec::from_iter(bench.read("clock").split_whitespace().map(|time| time.parse().unwrap()));
    (stacks, [times[0], times[1]])
}

impl Stacks {
    #[track_caller]
    fn assert_micros(&self, parts: &[&str], expected: u64, tolerance: f64) {
        let found = self.count(parts);
        let is_close = (found as f64 / expected as f64 - 1.0).abs() <= tolerance;
        assert!(is_close, "{parts:?}: {found} microseconds, and not {expected}\n{}", self.most_frequent());
    }
}

#[test]
fn short_and_long_waits_have_their_time_and_their_stacks() {
    let bench = Bench::new(BUILD);
    for kernel in KERNELS {
        let (stacks, [in_short, in_long]) = profile_block(&bench, &format!("--event off-cpu {kernel}"), "naps");
        stacks.assert_micros(&["_start;", ";main;short_nap;usleep;"], in_short, 0.05);
        stacks.assert_micros(&["_start;", ";main;long_nap;usleep;", ";[blocked] "], in_long, 0.05);
        assert_eq!(stacks.count(&["bpf_"]), 0, "{}", stacks.most_frequent());
        assert_eq!(stacks.count(&["long_nap", "do_nanosleep_[k]", "__schedule_[k];[blocked]"]) > 0, kernel.is_empty());
    }
}

#[test]
fn a_long_wait_is_kept_among_many_short_ones_and_among_many_threads() {
    let bench = Bench::new(BUILD);
    for kernel in KERNELS {
        let (stacks, [_, in_long]) = profile_block(&bench, &format!("--event off-cpu {kernel}"), "rare");
        stacks.assert_micros(&[";main;long_nap;"], in_long, 0.05);
    }
    let (stacks, [_, in_crowd]) = profile_block(&bench, "--event off-cpu", "crowd");
    stacks.assert_micros(&[";in_crowd;"], in_crowd, 0.05);
}

#[test]
fn waiting_for_a_cpu_is_not_blocked_and_wall_has_all_the_time() {
    let bench = Bench::new(BUILD);
    for kernel in KERNELS {
        let (stacks, [_, starved]) = profile_block(&bench, &format!("--event wall {kernel}"), "starve");
        stacks.assert_micros(&[";main;starve", "[waiting for a CPU]"], starved, 0.1);
        stacks.assert_micros(&[";main;starve"], starved + 400_000, 0.15);
        assert_eq!(stacks.count(&[";starve", "[blocked]"]), 0);
    }
}

#[test]
fn a_thread_that_is_blocked_from_before_the_start_or_until_after_the_end_counts() {
    let bench = Bench::new(BUILD);
    let stuck = bench.spawn("exec ./block stuck");
    for target in [
        format!("--pid {}", stuck.0.id()),
        "-- timeout --preserve-status -s URG -k 0.1 1.5 ./block stuck || true".into(),
    ] {
        let said = bench.sh(&format!("$AGENT profile --event off-cpu --duration 1s -o stacks.folded {target}"));
        assert!(said.contains("100% whole"), "{said}");
        Stacks(bench.read("stacks.folded")).assert_micros(
            &["_start;", ";main;stuck;", "pause_[k]", "[blocked]"],
            1_000_000,
            0.1,
        );
    }
}

/// Each command prints a line, and then sleeps in `doze` again and again, for `$NAP` milliseconds.
#[test]
fn each_runtime_has_its_own_frames_in_a_wait_that_has_ended_and_in_one_that_has_not() {
    let bench = Bench::new(
        "$RUNTIMES/openjdk-8/bin/javac -d . $PROGRAMS/Nap.java; $RUNTIMES/go-1.27/bin/go build -o nap $PROGRAMS/nap.go
         DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 $PROGRAMS/compile-csharp.sh $RUNTIMES/dotnet-sdk-8/lib/dotnet Nap $PROGRAMS/Nap.cs",
    );
    let python = |version| {
        let script = "import time\ndef doze(): time.sleep($NAP / 1000)\nprint(flush=True)\nwhile True: doze()";
        (format!("$RUNTIMES/python-{version}/bin/python -c \"{script}\""), "<module>;doze")
    };
    let node = "function doze() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, $NAP) } console.log(); for (;;) doze()";
    let commands = [
        python("3.8"),
        python("3.11"),
        python("3.15"),
        ("$RUNTIMES/openjdk-8/bin/java Nap $NAP".into(), "Nap.main;Nap.doze;java.lang.Thread.sleep"),
        ("$RUNTIMES/openjdk-25/bin/java Nap $NAP".into(), "Nap.main;Nap.doze;java.lang.Thread.sleep"),
        (format!("$RUNTIMES/nodejs-24/bin/node -e \"{node}\""), "(anonymous);doze"),
        ("$RUNTIMES/dotnet-runtime-10/lib/dotnet/dotnet Nap.dll $NAP".into(), "Nap.Main;Nap.doze"),
        (
            r#"ruby -e "def doze = sleep($NAP / 1000.0); puts; STDOUT.flush; doze while true""#.into(),
            "<main>;Object#doze",
        ),
        (r#"php -r "function doze() { usleep($NAP * 1000); } echo PHP_EOL; for (;;) doze();""#.into(), "{main};doze"),
        (
            r#"perl -e "sub doze { select undef, undef, undef, $NAP / 1000 } syswrite STDOUT, 1; doze() while 1""#
                .into(),
            "<main>;main::doze",
        ),
        ("./nap $NAP".into(), "main.main;main.doze"),
    ];
    // They only sleep, so they can all be started at once.
    for nap in [20, 600_000] {
        let start = |(index, (command, _)): (usize, &(String, &str))| {
            bench.spawn(&format!(
                "export NAP={nap} DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1; exec {command} > ready-{nap}-{index}"
            ))
        };
        let programs = Vec::from_iter(commands.iter().enumerate().map(start));
        for (index, ((command, frames), program)) in commands.iter().zip(&programs).enumerate() {
            until(command, || !bench.read(&format!("ready-{nap}-{index}")).is_empty());
            let stacks = bench.profile(&format!("--event off-cpu --duration 500ms --pid {}", program.0.id()));
            let frames = Vec::from_iter(frames.split(';'));
            let whole = stacks.count(&frames) - stacks.count(&[&["[cut off]"], &frames[..]].concat());
            assert!((350_000..700_000).contains(&whole), "{command} with {nap}: {whole}\n{}", stacks.most_frequent());
        }
    }
}

#[test]
fn a_programs_first_and_only_wait_has_its_function() {
    let script = "import time\ndef doze(): time.sleep(0.6)\ndoze()";
    let said = Bench::new("")
        .sh(&format!("$AGENT profile --event off-cpu --format top -- $RUNTIMES/python-3.13/bin/python -c '{script}'"));
    let first_row = Vec::from_iter(said.lines().nth(1).unwrap().split_whitespace());
    assert_eq!((&first_row[0][..3], first_row[6]), ("0.6", "doze"), "{said}");
}

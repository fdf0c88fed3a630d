//! Real interpreters and virtual machines, started with no flags and profiled while they run.
//!
//! `scripts/runtimes.sh` installs most of them in the folder `$BINNACLE_RUNTIMES`. The rest are Debian's stripped builds.

mod compiling;
mod go;
mod interpreters;
mod python;

use binnacle_linux::process::with_descendants;

use crate::support::*;

/// A program has started and compiled its hot code after so many hundredths of a second of CPU.
const WARM_TICKS: u64 = 70;

fn cpu_ticks(pid: u32) -> u64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields = stat.rsplit(')').next().unwrap().split_whitespace();
    fields.skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

impl Bench {
    /// Profiles all threads and descendants of a program that is already warm.
    ///
    /// The stacks are as `go tool pprof` reads them: each starts with its labels, and a frame has its file and line.
    #[track_caller]
    fn attach_to(&self, line: &str) -> Stacks {
        let program = self.spawn(line);
        let pid = program.0.id();
        until(line, || with_descendants(&[pid]).into_iter().map(cpu_ticks).sum::<u64>() >= WARM_TICKS);
        let said = self.sh(&format!("$AGENT profile --frequency 397 --pid {pid} --duration 1500ms -o out.pprof"));
        assert!(said.contains(" 0 lost"), "{said}");
        let traces = self.sh("go tool pprof -traces -lines -symbolize=none -sample_index=samples out.pprof");
        println!("profiled: {line}");
        Stacks(traces.split("-----------+").skip(1).filter_map(fold).collect())
    }
}

/// One of pprof's traces as a folded stack. It has a rule, its labels, and then its frames, the first with the count.
fn fold(trace: &str) -> Option<String> {
    let lines = Vec::from_iter(trace.lines().skip(1).map(|line| line.trim().trim_end_matches(" (inline)")));
    let (labels, frames) = lines.split_at(lines.iter().position(|line| !line.contains(":  "))?);
    let (count, leaf) = frames[0].split_once("   ")?;
    let from_root = labels.iter().chain(frames[1..].iter().rev()).copied().chain([leaf]);
    Some(format!("{}; {count}\n", Vec::from_iter(from_root).join(";")))
}

impl Stacks {
    /// Asserts that 95% of all samples have one of two whole stacks, and that those stand as three to one.
    #[track_caller]
    fn assert_known(&self, root: &[&str], [larger, smaller]: [&[&str]; 2]) {
        let [larger, smaller] = [larger, smaller].map(|branch| [root, branch].concat());
        let whole = |parts: &[&str]| self.count(parts) - self.count(&[&["[cut off]"], parts].concat());
        let (known, all) = (whole(&larger) + whole(&smaller), self.count(&[]));
        assert!(known * 100 >= all * 95, "{known} of {all}\n{}", self.most_frequent());
        self.assert_share(&larger, &[], 0.62..=0.85);
        self.assert_share(&smaller, &[], 0.15..=0.35);
    }
}

#[test]
fn an_unknown_version_has_no_names_and_the_summary_says_so() {
    let bench = Bench::new("");
    let said = bench.sh("$AGENT profile -o out.folded -- $RUNTIMES/nodejs-16/bin/node $PROGRAMS/work.js 700");
    assert!(said.contains("need a supported runtime, which this build of Node.js 16."), "{said}");
    let stacks = Stacks(bench.read("out.folded"));
    stacks.assert_share(&["node;[unsupported Node.js 16."], &[], 0.8..=1.0);
    assert_eq!(stacks.count(&["burn"]), 0);
}

#[test]
fn an_unknown_version_is_still_named_from_its_perf_map_in_its_own_namespaces() {
    let flags = "--perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining";
    let node = format!("mount -t tmpfs tmpfs /tmp; $RUNTIMES/nodejs-16/bin/node {flags} - 1500 < work.js");
    let stacks = Bench::new("cp $PROGRAMS/work.js .")
        .profile_at(997, &format!("-- unshare --mount --pid --fork sh -ec '{node}'"));
    stacks.assert_whole_beside_runtime("node::Start", [";threeQuarters;burn", ";oneQuarter;burn"]);
}

//! A folder to build and run things in, and folded stacks to look through.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use binnacle_linux::cgroup::{Hierarchy, Mounts};

/// The agent under test.
pub const AGENT: &str = env!("CARGO_BIN_EXE_binnacle-agent");
/// The folder with the sources of the test programs.
pub const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");
/// The line of shell that builds `work`, with no frame pointers.
pub const CC: &str = "cc -O2 -g -fomit-frame-pointer $PROGRAMS/work.c -o work";

/// A temporary folder in which lines of shell run, with `$AGENT`, `$PROGRAMS` and `$RUNTIMES` set.
pub struct Bench(tempfile::TempDir);

/// A running process, which is killed when this is dropped.
pub struct Background(pub Child);

impl Drop for Background {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

impl Bench {
    /// Runs a line that builds what the test needs.
    pub fn new(line: &str) -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        bench.sh(line);
        bench
    }

    /// The path of a file in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The text of a file in the folder, or nothing if it does not exist.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new("bash");
        command
            .args(["-ec", line])
            .current_dir(self.0.path())
            .env("AGENT", AGENT)
            .env("PROGRAMS", PROGRAMS)
            .env(
                "RUNTIMES",
                std::env::var("BINNACLE_RUNTIMES").expect("set BINNACLE_RUNTIMES as `just test-kernel` does"),
            )
            .stdin(Stdio::null());
        command
    }

    /// Runs a line that may fail.
    pub fn try_sh(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// Runs a line that must succeed, and gives its standard output and standard error.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        let output = self.try_sh(line);
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{line}\n{text}");
        text
    }

    /// Runs a line in the background. It must end in an `exec`, so that the process is the program's.
    pub fn spawn(&self, line: &str) -> Background {
        Background(self.command(line).spawn().unwrap())
    }

    /// Takes a profile with these arguments, and asserts that no sample was lost.
    #[track_caller]
    pub fn profile(&self, args: &str) -> Stacks {
        self.profile_at(397, args)
    }

    /// The same at a given frequency.
    #[track_caller]
    pub fn profile_at(&self, frequency: u32, args: &str) -> Stacks {
        let said = self.sh(&format!("$AGENT profile --frequency {frequency} --format folded -o stacks {args}"));
        assert!(said.contains(" 0 lost"), "{said}");
        Stacks(self.read("stacks"))
    }
}

/// A profile as folded stacks.
pub struct Stacks(pub String);

impl Stacks {
    /// The samples whose stack has all of these, in this order.
    pub fn count(&self, parts: &[&str]) -> u64 {
        let has_all =
            |stack: &&str| parts.iter().try_fold(*stack, |rest, part| Some(rest.split_once(part)?.1)).is_some();
        self.0.lines().filter(has_all).map(count_of).sum()
    }

    /// Asserts that the samples with `parts` are a certain share of those with `of`, of which there must be 50.
    #[track_caller]
    pub fn assert_share(&self, parts: &[&str], of: &[&str], range: std::ops::RangeInclusive<f64>) {
        let (count, total) = (self.count(parts), self.count(of));
        let is_within = total >= 50 && range.contains(&(count as f64 / total as f64));
        assert!(is_within, "{parts:?}: {count} of {total}\n{}", self.most_frequent());
    }

    /// The inner ends of the most frequent stacks, for the message of a failure.
    pub fn most_frequent(&self) -> String {
        let mut lines = Vec::from_iter(self.0.lines());
        lines.sort_by_key(|line| std::cmp::Reverse(count_of(line)));
        let inner_end = |line: &str| format!("{}\n", &line[line.floor_char_boundary(line.len().saturating_sub(900))..]);
        lines.into_iter().take(20).map(inner_end).collect()
    }

    /// Asserts that the first branch has about three quarters of the samples, and the second one quarter.
    #[track_caller]
    pub fn assert_split(&self, root: &str, branches: [&str; 2]) {
        self.assert_split_among(root, branches, &[]);
    }

    /// For a program with a runtime, whose start and whose own threads take a share that varies from run to run.
    ///
    /// Of all stacks, the runtime's included, 99% must be whole. Of those in `burn`, 99% must be exactly as expected.
    #[track_caller]
    pub fn assert_whole_beside_runtime(&self, root: &str, branches: [&str; 2]) {
        self.assert_share(&["[cut off]"], &[], 0.0..=0.01);
        let (all, burning) = (self.count(&[]), self.count(&["burn"]));
        let right: u64 = branches.iter().map(|branch| self.count(&[root, branch])).sum();
        assert!(burning >= 1000 && right * 100 >= burning * 99, "{right} right, of {burning} in burn and {all} in all");
        self.assert_share(&["burn"], &[], 0.75..=1.0);
        self.assert_split_among(root, branches, &["burn"]);
    }

    #[track_caller]
    fn assert_split_among(&self, root: &str, [larger, smaller]: [&str; 2], of: &[&str]) {
        self.assert_share(&[root, larger], of, 0.62..=0.85);
        self.assert_share(&[root, smaller], of, 0.15..=0.35);
    }
}

fn count_of(line: &str) -> u64 {
    line.rsplit(' ').next().unwrap().parse().unwrap()
}

/// Waits for a condition, and fails after a minute.
#[track_caller]
pub fn until(what: &str, is_done: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A tree of cgroups below the test's own. It is removed when dropped.
pub struct Cgroups(pub PathBuf);

impl Cgroups {
    /// The hierarchy of the `cpu` controller, and v2 if that is another.
    pub fn hierarchies() -> Vec<Hierarchy> {
        let mounts = Mounts::read().unwrap();
        mounts.v1("cpu").into_iter().chain(mounts.v2()).cloned().collect()
    }

    /// Makes the tree's root in a hierarchy.
    pub fn new(hierarchy: &Hierarchy) -> Self {
        let own = std::fs::read_to_string("/proc/self/cgroup").unwrap();
        let own =
            own.lines().find_map(|line| line.strip_prefix(&format!("{}:", hierarchy.id))?.split_once(':')).unwrap().1;
        let root = hierarchy.folder(own).unwrap().join(format!("binnacle-test-{}", std::process::id()));
        std::fs::create_dir(&root).unwrap();
        Self(root)
    }

    /// A line of shell that moves the shell there.
    pub fn enter(&self, path: &str) -> String {
        let folder = self.0.join(path);
        std::fs::create_dir_all(&folder).unwrap();
        format!("echo $BASHPID > '{}/cgroup.procs'", folder.display())
    }
}

impl Drop for Cgroups {
    fn drop(&mut self) {
        let remove = || {
            drop(
                Command::new("find")
                    .arg(&self.0)
                    .args(["-depth", "-type", "d", "-delete"])
                    .stderr(Stdio::null())
                    .status(),
            )
        };
        until("the cgroups to empty", || {
            remove();
            !Path::new(&self.0).exists()
        });
    }
}

//! A folder to build and run programs in, and the check of what `identify` says of them.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Output, Stdio};

use binnacle_linux::process::with_descendants;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

/// The agent under test.
pub const AGENT: &str = env!("CARGO_BIN_EXE_binnacle-agent");
/// The usual C library.
pub const GLIBC: Option<&str> = Some("glibc");
/// The SDK of .NET, which the tests of the preload library install too.
pub const DOTNET_SDK: &str = "dotnet-sdk=8 dotnet-runtime=8";

/// Every program runs with these variables, which official images set, and which here are all wrong.
const LIES: [&str; 7] = [
    "JAVA_VERSION",
    "NODE_VERSION",
    "PYTHON_VERSION",
    "DOTNET_VERSION",
    "GOLANG_VERSION",
    "RUBY_VERSION",
    "PHP_VERSION",
];

/// The folder in which some packages of conda-forge are installed.
pub fn conda(packages: &str) -> String {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _one_at_a_time = INSTALLING.lock();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/conda-prefix.sh");
    stdout_of(Command::new(script).args(packages.split(' ')))
}

#[track_caller]
fn stdout_of(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let stdout = String::from_utf8_lossy(&stdout);
    assert!(status.success(), "{command:?}\n{stdout}{}", String::from_utf8_lossy(&stderr));
    stdout.trim().into()
}

/// A temporary folder with the test programs' sources, in which lines of shell run.
pub struct Bench(tempfile::TempDir);

/// A process and those below it, which are killed when this is dropped.
pub struct Running {
    child: Child,
    /// The first line that it printed.
    pub version: String,
}

impl Drop for Running {
    fn drop(&mut self) {
        // Some launchers give their children a process group of their own.
        for pid in with_descendants(&[self.pid()]) {
            // It may have ended with its parent.
            let _ = kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), Signal::KILL);
        }
        self.child.wait().unwrap();
    }
}

impl Running {
    /// The PID of the first process.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }
}

impl Bench {
    /// Runs a line that builds what the test needs.
    #[track_caller]
    pub fn new(line: &str) -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        bench.sh(&format!("cp {}/tests/programs/identify/* .; {line}", env!("CARGO_MANIFEST_DIR")));
        bench
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new("bash");
        command.args(["-ec", line]).current_dir(self.0.path()).stdin(Stdio::null());
        command.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        command
    }

    /// Runs a line that must succeed, and gives its output.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        stdout_of(&mut self.command(line))
    }

    /// Starts a command in place of the shell, and waits until it prints a line that is empty or starts with a digit.
    #[track_caller]
    pub fn start(&self, line: &str) -> Running {
        // If the tests themselves were started with `&`, every process would seem to be in the background.
        let mut command = self.command(&format!("exec env --default-signal=INT {line}"));
        command.envs(LIES.map(|name| (name, "1.2.3"))).stdout(Stdio::piped());
        let mut running = Running { child: command.spawn().unwrap(), version: String::new() };
        let mut lines = BufReader::new(running.child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let version = lines.find(|line| line.chars().next().is_none_or(|first| first.is_ascii_digit()));
        assert!(version.is_some(), "{line} ended before it printed a version");
        running.version = version.unwrap();
        running
    }

    /// Asserts that a command is of a language, in the version that it prints. Gives that version.
    #[track_caller]
    pub fn check(&self, line: &str, language: &str, libc: Option<&str>) -> String {
        let running = self.start(line);
        let version = (language != "native").then_some(&running.version);
        assert_eq!(
            runtime_of(running.pid()),
            json!({"language": language, "version": version, "libc": libc}),
            "{line}"
        );
        running.version.clone()
    }
}

/// What `identify` says of a process's runtime.
pub fn runtime_of(pid: u32) -> Value {
    let line = stdout_of(Command::new(AGENT).args(["identify", "--pid", &pid.to_string()]));
    serde_json::from_str::<Value>(&line).unwrap()["runtime"].take()
}

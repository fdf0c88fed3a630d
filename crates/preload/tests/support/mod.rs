//! A pod in a folder: the real library and helper program, run as a pod's containers would run them.

#![allow(dead_code, reason = "each test target uses a part")]

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// This crate's folder.
pub const CRATE: &str = env!("CARGO_MANIFEST_DIR");

/// The folder of all that a run of the tests makes. The next run empties it.
pub static SCRATCH: LazyLock<String> = LazyLock::new(|| {
    let folder = format!("{}/preload-{}", env!("CARGO_TARGET_TMPDIR"), env!("CARGO_CRATE_NAME"));
    if Path::new(&folder).exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    fs::create_dir_all(&folder).unwrap();
    // The library sees a program's path with links resolved.
    fs::canonicalize(folder).unwrap().to_str().unwrap().to_owned()
});

/// What `build.sh` writes.
pub static BUILT: LazyLock<String> = LazyLock::new(|| {
    let folder = format!("{}/built", *SCRATCH);
    run(Command::new(format!("{CRATE}/build.sh")).arg(&folder));
    folder
});

/// Compiles a file of `tests/programs` to `name`, and returns the result's path.
pub fn compile(compiler: &str, source: &str, name: &str, flags: &[&str]) -> String {
    let path = format!("{}/{name}", *SCRATCH);
    run(Command::new(compiler)
        .args(["-D_GNU_SOURCE", "-o", &path, &format!("{CRATE}/tests/programs/{source}")])
        .args(flags));
    path
}

/// What a program that succeeded did.
#[derive(Debug)]
pub struct Ran {
    pub pid: u32,
    pub output: String,
    pub errors: String,
}

impl Ran {
    /// The value that the output gives as `name=value`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.output.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))
    }

    /// Each verdict, without the language and the container.
    pub fn verdicts(&self) -> Vec<&str> {
        self.errors.lines().filter_map(|line| Some(line.strip_prefix("binnacle: ")?.split_once(": ")?.1)).collect()
    }

    /// `loaded`, the code of a stand-down, or an empty text if there is no verdict.
    pub fn outcome(&self) -> String {
        self.verdicts().iter().map(|verdict| verdict.split(['(', ')']).nth(1).unwrap_or(verdict)).collect()
    }
}

/// Runs a command, which must succeed.
pub fn run(command: &mut Command) -> Ran {
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let child = child.unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()));
    let pid = child.id();
    let ended = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let ran = Ran { pid, output: text(&ended.stdout), errors: text(&ended.stderr) };
    assert!(ended.status.success(), "{:?}: {}\n{}\n{}", command.get_program(), ended.status, ran.output, ran.errors);
    ran
}

/// A pod with one container, `web`, that is to get one language's agent.
pub struct Pod {
    pub root: String,
    /// The volume with the library.
    pub volume: String,
    /// The volume with the agent.
    pub agent: String,
    /// The root of the agent's image.
    pub image: String,
    language: &'static str,
    variables: BTreeMap<String, String>,
}

impl Pod {
    /// A pod whose installer has run.
    pub fn new(language: &'static str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let root = format!("{}/pod-{}", *SCRATCH, COUNT.fetch_add(1, Ordering::Relaxed));
        let [volume, agent, image] = ["volume", "agent", "image"].map(|name| format!("{root}/{name}"));
        for folder in [&volume, &agent, &image] {
            fs::create_dir_all(folder).unwrap();
        }
        run(Command::new(format!("{}/binnacle-preload", *BUILT)).args(["install", &volume]));
        let variables = [
            ("PATH", format!("{root}/bin")),
            ("BINNACLE_CONTAINER", "web".to_owned()),
            ("BINNACLE_AGENTS", format!("{language}={agent}")),
        ];
        let variables = variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { root, volume, agent, image, language, variables }
    }

    /// Gives the container variables, written as `NAME=value`.
    pub fn set(&mut self, entries: &[impl AsRef<str>]) -> &mut Self {
        for entry in entries {
            let (name, value) = entry.as_ref().split_once('=').unwrap();
            self.variables.insert(name.to_owned(), value.to_owned());
        }
        self
    }

    /// Writes a file under the pod's root, and returns its path.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.prepare(path);
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes an executable script under the pod's root, and returns its path.
    pub fn script(&self, path: &str, content: &str) -> String {
        // A file that this process had open could still be open in another test's child, and so could not be run.
        let script = self.prepare(path);
        run(Command::new("cp").args([&self.write("script-text", content), &script]));
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
        script
    }

    /// Puts a program under the pod's root, and returns its path.
    pub fn link(&self, program: &str, path: &str) -> String {
        let path = self.prepare(path);
        fs::hard_link(program, &path).unwrap();
        path
    }

    fn prepare(&self, path: &str) -> String {
        let path = format!("{}/{path}", self.root);
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        path
    }

    /// A program with the container's own variables, and without the library.
    pub fn alone(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(&self.root);
        command
    }

    /// A program as the container runs it. As in a pod's spec, our LD_PRELOAD hides the container's own.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.alone(program);
        command.env("LD_PRELOAD", format!("{}/libbinnacle.so", self.volume));
        command
    }

    /// Runs a program as the first of a container that has just started.
    pub fn start(&self, program: &str, arguments: &[&str]) -> Ran {
        // The library tells earlier starts by the age of its markers, which are the only empty files.
        for entry in fs::read_dir(&self.volume).unwrap().map(Result::unwrap) {
            if entry.metadata().is_ok_and(|file| file.is_file() && file.len() == 0) {
                fs::File::open(entry.path()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
            }
        }
        run(self.command(program).args(arguments))
    }

    /// Runs the inspector. `command` is empty, or has the container's command.
    pub fn inspect(&self, command: &[&str]) {
        let ran = run(self.alone(format!("{}/binnacle-preload", self.volume)).arg("inspect").args(command));
        assert_eq!(ran.errors, "");
    }

    /// Runs the agent's copier, and returns its termination message.
    pub fn copy(&self, options: &[&str]) -> String {
        let message = self.write("termination-log", "");
        let arguments = ["copy", self.language, &self.agent, "--image", &self.image, "--message", &message];
        run(Command::new(format!("{}/binnacle-preload", self.volume)).args(arguments).args(options));
        fs::read_to_string(message).unwrap()
    }
}

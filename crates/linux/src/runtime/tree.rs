//! Lists a process and its descendants, with what tells a main program from the rest.
//!
//! A process of `kubectl exec` or of a probe is a child of the container runtime, and so is not among them.

use std::io::{self, ErrorKind};
use std::time::Duration;

use super::cache::FileCache;
use super::command::Command;
use super::known;
use super::language::Language;
use super::loaded::Loaded;
use super::program::{Kind, Known};
use crate::family::{self, Family};
use crate::{descriptors, process};

const MAX_PROCESSES: usize = 128;
const MAX_DEPTH: usize = 16;
const MAX_CHILDREN_OF_LAUNCHER: usize = 32;
/// A server's children are mostly workers, which are all alike.
const MAX_CHILDREN_OF_PROGRAM: usize = 4;

/// A process and those below it.
#[derive(Debug)]
pub struct Node {
    /// The process.
    pub pid: u32,
    /// What it runs.
    pub loaded: Loaded,
    /// Set if it is no application.
    pub known_as: Option<Known>,
    /// The time since it was forked.
    pub age: Duration,
    /// Whether it has a socket open, as nearly every service does.
    pub has_socket: bool,
    /// Whether a shell started it with `&`.
    pub is_in_background: bool,
    /// Whether it is a Go program that waits for a child to end. Of no other program does that matter.
    pub is_waiting: bool,
    /// Whether it has a child that may not be read.
    pub has_hidden_child: bool,
    /// Its first children.
    pub children: Vec<Node>,
}

/// Reads a process and its descendants. `None` if the process has ended or may not be read.
pub fn read(pid: u32, files: &mut FileCache) -> Option<Node> {
    Walk { files, family: Family::new(), visited: 0 }.visit(pid, 0).ok()
}

struct Walk<'a> {
    files: &'a mut FileCache,
    family: Family,
    visited: usize,
}

impl Walk<'_> {
    fn visit(&mut self, pid: u32, depth: usize) -> io::Result<Node> {
        self.visited += 1;
        let loaded = Loaded::read(pid, self.files)?;
        let stat = process::stat(pid).ok_or(ErrorKind::NotFound)?;
        let known_as = known::find(loaded.runtime.language, &loaded.executable, &Command::of(pid));

        let is_launcher = known_as.is_some_and(|known| known.kind == Kind::Launcher);
        let max_children = if is_launcher { MAX_CHILDREN_OF_LAUNCHER } else { MAX_CHILDREN_OF_PROGRAM };
        let mut children = Vec::new();
        let mut has_hidden_child = false;
        for child in self.family.children_of(pid) {
            if depth == MAX_DEPTH || self.visited == MAX_PROCESSES || children.len() == max_children {
                break;
            }
            match self.visit(child, depth + 1) {
                Ok(child) => children.push(child),
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    has_hidden_child |= process::is_running(child)
                }
                Err(_) => {}
            }
        }

        let is_go = loaded.runtime.language == Language::Go;
        Ok(Node {
            pid,
            loaded,
            known_as,
            age: age(stat.starttime),
            has_socket: descriptors::first_targets(pid).any(|target| target.starts_with("socket:")),
            // A shell makes such a job ignore Ctrl-C, and most programs leave it so.
            is_in_background: stat.sigignore & (1 << (rustix::process::Signal::INT.as_raw() - 1)) != 0,
            is_waiting: is_go && !children.is_empty() && family::is_waiting(pid),
            has_hidden_child,
            children,
        })
    }
}

fn age(ticks_from_boot: u64) -> Duration {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
    let started = Duration::from_millis(ticks_from_boot * 1000 / rustix::param::clock_ticks_per_second());
    Duration::try_from(now).unwrap_or_default().saturating_sub(started)
}

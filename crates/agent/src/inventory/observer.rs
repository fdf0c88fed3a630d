//! Reads the processes of one run of a container: its main program, and whether it sends.

use std::time::{Duration, Instant};

use binnacle_api::inventory::{Finding, Telemetry};
use binnacle_linux::containers::{self, Stamp};
use binnacle_linux::runtime::{self, FileCache, Program};

use super::finding;
use super::reader::Job;
use super::schedule::{self, Grid};
use super::telemetry::{self, Surroundings, Watcher};

/// What the last look at a container saw.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Observation {
    /// Missing if its program could not be read.
    pub finding: Option<Finding>,
    /// False while there are only launchers, or the main program has only just started.
    pub is_settled: bool,
    pub telemetry: Telemetry,
}

/// Follows one run of a container. Making one reads nothing, and each run of it as a job is one look.
pub struct Observer {
    /// The container's ID.
    pub id: String,
    /// When the next look is needed.
    pub due: Instant,
    /// What the last look saw. Missing before the first, and once the container's first process has ended.
    pub seen: Option<Observation>,
    /// The container's processes, until the first look has picked the first of them.
    pids: Vec<u32>,
    surroundings: Surroundings,
    grid: Grid,
    /// When the container started, or when its main process was last seen to be replaced.
    program_started: Instant,
    following: Option<Following>,
}

struct Following {
    first: Stamp,
    /// The main program's process at the time when it was identified.
    main: Option<Stamp>,
    identify_at: Instant,
    watcher: Watcher,
    watch_at: Instant,
}

impl Job for Observer {
    /// Reads what is due, and sets the time of the next look.
    fn run(&mut self, now: Instant, files: &mut FileCache) {
        self.seen = self.observe(now, files);
    }
}

impl Observer {
    /// An observer of the container that has these processes, which is due at once.
    pub fn new(id: String, pids: Vec<u32>, surroundings: Surroundings, started: Instant, grid: Grid) -> Self {
        Self { id, due: grid.origin, seen: None, pids, surroundings, grid, program_started: started, following: None }
    }

    fn observe(&mut self, now: Instant, files: &mut FileCache) -> Option<Observation> {
        if self.following.is_none() {
            let first = containers::first_process(&std::mem::take(&mut self.pids))?;
            let watcher = Watcher::new(first.pid, self.surroundings.clone(), now);
            self.following = Some(Following { first, main: None, identify_at: now, watcher, watch_at: now });
        }
        let following = self.following.as_mut()?;
        let mut seen = self.seen.take().unwrap_or_default();

        // A container ends with its first process. So while the main one stays the same, one read vouches for both.
        let is_replaced = following.main.is_some_and(|main| Stamp::of(main.pid) != Some(main));
        // A script that runs one program after another must not keep the agent at its fastest pace.
        if is_replaced && schedule::is_at_rest(now - self.program_started) {
            self.program_started = now;
        }
        let age = now - self.program_started;
        if is_replaced || following.main.is_none() || now >= following.identify_at {
            following.first = Stamp::of(following.first.pid).filter(|stamp| stamp.is_same_process(following.first))?;
            let program = following.identify(now, age, files);
            seen.finding = program.as_ref().map(finding::of);
            seen.is_settled = program.is_some_and(|program| program.is_settled);
            // An agent is loaded with its program, so what was known of it may be out of date.
            following.watch_at = now;
        }
        if now >= following.watch_at {
            seen.telemetry = following.watcher.look(now, files);
            following.watch_at = self.grid.next(now, telemetry::INTERVAL);
        }
        self.due = self.grid.next(now, schedule::check_period(age)).min(following.watch_at);
        Some(seen)
    }
}

impl Following {
    /// Identifies the main program, and notes when to do so again.
    fn identify(&mut self, now: Instant, age: Duration, files: &mut FileCache) -> Option<Program> {
        let program = runtime::identify(self.first.pid, files);
        let is_settled = program.as_ref().is_some_and(|program| program.is_settled);
        self.identify_at = now + schedule::identify_delay(age, is_settled);
        let earlier = self.main;
        self.main = match &program {
            Some(program) if program.pid != self.first.pid => Stamp::of(program.pid),
            // This stamp is from before the program was read, so an `exec` in between shows at the next look.
            _ => Some(self.first),
        };
        if self.main != earlier {
            self.watcher.notice_new_program(self.main.unwrap_or(self.first).pid, now);
        }
        program
    }
}

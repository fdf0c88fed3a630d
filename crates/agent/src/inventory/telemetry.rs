//! Tells whether one container's telemetry reaches its endpoint, from what its node can see. See `docs/telemetry.md`.
//!
//! [`presence`] finds the one of its [`processes`] that has an agent, and [`endpoint`] tells from its [`settings`] where
//! that sends. From then on, [`watch`] reads the container's [`connections`] to the endpoint. The rules are pure:
//! [`signs`] says what a reading shows, and [`history`] turns what was seen into a state.
//!
//! No value of a variable leaves this module, or is kept in it, except for the endpoint's port and addresses.

mod connections;
mod endpoint;
mod history;
mod presence;
mod processes;
mod settings;
mod signs;
#[cfg(test)]
mod tests;
mod watch;

use std::time::{Duration, Instant};

use binnacle_api::inventory::{Telemetry, TelemetryCause};
use binnacle_linux::runtime::FileCache;

use self::presence::Presence;
use self::processes::Processes;
pub use self::watch::Surroundings;
use self::watch::Watch;

/// How often a container is to be looked at. More looks do no harm.
pub const INTERVAL: Duration = Duration::from_secs(30);
/// How long a program may take to load an agent, or to start the process that has one.
const TIME_TO_LOAD: Duration = Duration::from_secs(20);
/// The longest time between two searches for an agent that was offered.
const SLOWEST_SEARCH: Duration = Duration::from_secs(600);

/// Follows one container. It holds no descriptor between looks.
pub struct Watcher {
    processes: Processes,
    surroundings: Surroundings,
    /// When the main program was first seen.
    program_seen: Instant,
    /// When to search the processes for an agent. `None` while there is no reason to.
    search_at: Option<Instant>,
    state: State,
}

enum State {
    /// There is no agent whose connections could be read, and this says why.
    Unwatched(Telemetry),
    Watching(Box<Watch>),
}

impl Watcher {
    /// A watcher of the container whose first process is `first_pid`. It reads nothing yet.
    pub fn new(first_pid: u32, surroundings: Surroundings, now: Instant) -> Self {
        let state = State::Unwatched(TelemetryCause::TooEarly.into());
        let processes = Processes { first: first_pid, main: first_pid };
        Self { processes, surroundings, program_seen: now, search_at: Some(now), state }
    }

    /// Makes the next look search for an agent again, since the container has a new main program.
    pub fn notice_new_program(&mut self, pid: u32, now: Instant) {
        self.processes.main = pid;
        self.program_seen = now;
        self.search_at = Some(now);
    }

    /// Reads what is needed, and gives the container's state.
    pub fn look(&mut self, now: Instant, files: &mut FileCache) -> Telemetry {
        if self.search_at.is_some_and(|at| at <= now) {
            self.search(now, files);
        }
        let watch = match &mut self.state {
            State::Unwatched(telemetry) => return *telemetry,
            State::Watching(watch) => watch,
        };
        let telemetry = watch.look(self.processes, &self.surroundings, now);
        if telemetry != Telemetry::SENDING && watch.has_lost_agent() {
            self.search_at = Some(now);
        }
        telemetry
    }

    fn search(&mut self, now: Instant, files: &mut FileCache) {
        let age = now.saturating_duration_since(self.program_seen);
        // Each wait is as long as all before it, so a slow start is noticed soon and a lasting absence costs little.
        let later = Some(now + age.min(SLOWEST_SEARCH));
        let (search_at, telemetry) = match presence::search(self.processes, &self.surroundings.container, files) {
            Presence::Found(agent) => {
                self.search_at = later.filter(|_| !agent.is_certain);
                match &mut self.state {
                    State::Watching(watch) if watch.endpoint() == &agent.endpoint => watch.follow(agent),
                    state => *state = State::Watching(Box::new(Watch::new(agent, now))),
                }
                return;
            }
            Presence::Offered if age < TIME_TO_LOAD => (later, TelemetryCause::TooEarly.into()),
            Presence::Offered => (later, Telemetry::NOT_LOADED),
            Presence::Absent if age < TIME_TO_LOAD => (later, Telemetry::NOT_LOADED),
            Presence::Absent => (None, Telemetry::NOT_LOADED),
            Presence::NoOtlp => (None, TelemetryCause::EndpointUnclear.into()),
            Presence::NotReadable => (later, TelemetryCause::NotReadable.into()),
        };
        self.search_at = search_at;
        self.state = State::Unwatched(telemetry);
    }
}

//! Follows one container through its runs: finds its processes, has them looked at, and keeps its entry.

use std::time::{Duration, Instant};

use binnacle_api::inventory::report;
use k8s_openapi::jiff::Timestamp;

use super::entry::{Entry, Sight};
use super::observer::Observer;
use super::pod;
use super::schedule::{self, Grid};
use super::telemetry::Surroundings;

/// A container counts as unreadable once its processes have been missing for this long. Until then it may just have
/// ended, and the kubelet has yet to say so.
const MISSING_FOR: Duration = Duration::from_secs(15);

/// One container of one pod.
pub struct Tracker {
    pub entry: Entry,
    run: Option<Run>,
}

struct Run {
    id: String,
    started: Instant,
    is_restart: bool,
    state: State,
}

enum State {
    /// Its processes are to be found in `/proc`.
    Missing {
        since: Instant,
        search_at: Instant,
    },
    Observed(Box<Observer>),
    /// The reader has its observer. Outside a round of looks, that means that a read hangs.
    Reading,
}

impl Tracker {
    /// Starts from the container's stored entry, if it has one.
    pub fn new(container: &pod::Container, stored: Option<&report::Container>, now: Instant) -> Self {
        Self { entry: Entry::new(&container.image, stored, now), run: None }
    }

    /// Takes in what the pod says of the container.
    pub fn follow(&mut self, container: &pod::Container, now: Instant) {
        if self.run.as_ref().map(|run| &run.id) == container.run.as_ref().map(|run| &run.id) {
            return;
        }
        // A new image in the spec runs only from the next start on.
        if container.run.is_some() && container.image != self.entry.image {
            self.entry = Entry::new(&container.image, None, now);
        }
        self.run = container.run.as_ref().map(|run| Run {
            id: run.id.clone(),
            started: run.started.and_then(|started| instant_of(started, now)).unwrap_or(now),
            is_restart: run.is_restart,
            state: State::Missing { since: now, search_at: now },
        });
    }

    /// When there is something to do for it.
    pub fn due(&self) -> Option<Instant> {
        match &self.run.as_ref()?.state {
            State::Missing { search_at, .. } => Some(*search_at),
            State::Observed(observer) => Some(observer.due),
            State::Reading => None,
        }
    }

    /// The container's ID, if its processes have yet to be found.
    pub fn missing_id(&self) -> Option<&str> {
        self.run.as_ref().filter(|run| matches!(run.state, State::Missing { .. })).map(|run| run.id.as_str())
    }

    /// Takes the result of a search for the processes of a missing container.
    pub fn searched(&mut self, pids: Option<Vec<u32>>, surroundings: Surroundings, grid: Grid, now: Instant) {
        let Some(run) = &mut self.run else { return };
        if let Some(pids) = pids {
            run.state = State::Observed(Observer::new(run.id.clone(), pids, surroundings, run.started, grid).into());
        } else if let State::Missing { since, search_at } = &mut run.state {
            *search_at = now + schedule::search_delay(now - *since);
        }
    }

    /// Hands out the observer, if a look is due.
    pub fn lend_observer(&mut self, now: Instant) -> Option<Observer> {
        let run = self.run.as_mut()?;
        match std::mem::replace(&mut run.state, State::Reading) {
            State::Observed(observer) if observer.due <= now => Some(*observer),
            other => {
                run.state = other;
                None
            }
        }
    }

    /// The container's ID, if the reader has its observer.
    pub fn reading_id(&self) -> Option<&str> {
        self.run.as_ref().filter(|run| matches!(run.state, State::Reading)).map(|run| run.id.as_str())
    }

    /// Takes the observer back after a look.
    pub fn return_observer(&mut self, observer: Observer, now: Instant) {
        let Some(run) = &mut self.run else { return };
        run.state = match observer.seen {
            Some(_) => State::Observed(observer.into()),
            None => State::Missing { since: now, search_at: now + MISSING_FOR },
        };
    }

    /// Brings the entry up to date with the last look.
    pub fn update_entry(&mut self, now: Instant) {
        let sight = self.run.as_ref().map_or(Sight::Absent, |run| run.sight(now));
        self.entry.update(sight, now);
    }
}

impl Run {
    fn sight(&self, now: Instant) -> Sight<'_> {
        match &self.state {
            State::Missing { since, .. } if now - *since < MISSING_FOR => Sight::Absent,
            State::Missing { .. } | State::Reading => Sight::Unreadable,
            State::Observed(observer) => match &observer.seen {
                Some(observation) => Sight::Seen { observation, age: now - self.started, is_restart: self.is_restart },
                None => Sight::Absent,
            },
        }
    }
}

/// A time of the past on the monotonic clock. The kubelet, which gave it, has this node's wall clock.
fn instant_of(time: Timestamp, now: Instant) -> Option<Instant> {
    now.checked_sub(Timestamp::now().duration_since(time).try_into().ok()?)
}

//! What the status of one container shows, whoever's it is.

use binnacle_api::hold::Cause;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::failure::PROVING_TIME;
use super::input::{Container, ContainerStatus, Pod, Probe, Terminated, Waiting, instant};
use crate::names::excerpt;

/// The kubelet tries a pull or a start again after 10 to 15 seconds, so by this time it has failed twice.
const RETRY_TIME: SignedDuration = SignedDuration::from_secs(20);
/// The least time that a container is given to get ready.
pub const MIN_START_TIME: SignedDuration = SignedDuration::from_secs(40);
/// The least time for which a container must run again before its exits are forgiven.
const MIN_RECOVERY_TIME: SignedDuration = SignedDuration::from_secs(60);
/// The time that an init container is given to end. Those that are added only copy files.
const INIT_TIME: SignedDuration = SignedDuration::from_mins(2);

/// How a container is meant to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// To its end, before the next container starts.
    Init,
    /// To its end, as the work of a Job.
    Task,
    /// For as long as the pod lives, so that even an exit with 0 is a crash.
    Service,
}

/// What is wrong with a container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    CannotPull,
    CannotStart,
    OutOfMemory,
    Exits,
    /// It runs, and does not get ready or does not end.
    Hangs,
}

impl Trouble {
    /// The cause, if the container is the application's.
    pub fn cause(self) -> Cause {
        match self {
            Self::CannotPull => Cause::ImagePull,
            Self::CannotStart | Self::Hangs => Cause::NeverReady,
            Self::OutOfMemory => Cause::OutOfMemory,
            Self::Exits => Cause::Crash,
        }
    }
}

/// A container's trouble, with its times as a `Sign` has them.
pub struct Symptom {
    pub trouble: Trouble,
    /// Words that follow the container's name.
    pub words: String,
    pub at: Timestamp,
    pub counts_after: SignedDuration,
    pub counts_until: SignedDuration,
}

impl Symptom {
    fn lasting(trouble: Trouble, words: String, at: Timestamp, counts_after: SignedDuration) -> Self {
        Self { trouble, words, at, counts_after, counts_until: SignedDuration::MAX }
    }
}

/// A container with its status.
pub struct Observed<'p> {
    pub pod: &'p Pod<'p>,
    pub spec: &'p Container<'p>,
    pub status: &'p ContainerStatus<'p>,
    pub lifetime: Lifetime,
    /// When the init containers before it were done.
    pub due: Timestamp,
}

impl Observed<'_> {
    /// All that is wrong with it.
    pub fn symptoms(&self) -> impl Iterator<Item = Symptom> {
        let waiting = self.status.state.waiting.as_ref().and_then(|waiting| self.waiting(waiting));
        [waiting, self.exits(), self.hanging()].into_iter().flatten()
    }

    /// How long it may take to get ready: as long as its own probes allow.
    pub fn start_time(&self) -> SignedDuration {
        let budget = |probe: Option<Probe>| {
            let probe = probe.unwrap_or_default();
            let tries = probe.failure_threshold.max(probe.success_threshold);
            i64::from(probe.initial_delay_seconds.saturating_add(probe.period_seconds.saturating_mul(tries)))
        };
        // Without a startup probe, the liveness probe's delay is how a pod says that it starts slowly.
        let liveness_delay = self.spec.liveness_probe.unwrap_or_default().initial_delay_seconds;
        let seconds = (budget(self.spec.startup_probe) + budget(self.spec.readiness_probe)).max(liveness_delay.into());
        SignedDuration::from_secs(seconds).max(MIN_START_TIME)
    }

    fn waiting(&self, Waiting { reason, message }: &Waiting) -> Option<Symptom> {
        let (trouble, patience) = match reason.as_str() {
            "InvalidImageName" | "ErrImageNeverPull" => (Trouble::CannotPull, SignedDuration::ZERO),
            "ErrImagePull"
            | "ImagePullBackOff"
            | "ImageInspectError"
            | "RegistryUnavailable"
            | "SignatureValidationFailed" => (Trouble::CannotPull, RETRY_TIME),
            "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
                (Trouble::CannotStart, RETRY_TIME)
            }
            _ => return None,
        };
        // A pull's reason and message alternate with those of its back-off, so they are left out.
        let words = match trouble {
            Trouble::CannotPull => format!("cannot pull {}", excerpt(&self.spec.image)),
            _ => format!("cannot start ({reason}): {}", excerpt(message)),
        };
        let last_exit = self.status.last_state.terminated.as_ref().and_then(|exit| instant(&exit.finished_at));
        Some(Symptom::lasting(trouble, words, last_exit.unwrap_or(self.due), patience))
    }

    fn exits(&self) -> Option<Symptom> {
        let exit = self.status.state.terminated.as_ref().or(self.status.last_state.terminated.as_ref())?;
        let at = instant(&exit.finished_at).unwrap_or(self.due);
        let ran = run_time(exit, at);
        let has_succeeded = exit.exit_code == 0 && self.lifetime != Lifetime::Service;
        if has_succeeded || ran >= PROVING_TIME {
            return None;
        }
        // The restart count leaves out the exit that is yet to be followed by a restart.
        let count = self.status.restart_count.saturating_add(u32::from(self.status.state.running.is_none()));
        let is_final = self.pod.status.phase == "Failed" && self.lifetime != Lifetime::Service;
        let (trouble, words) = match exit.reason.as_str() {
            "OOMKilled" => (Trouble::OutOfMemory, "was killed for memory".into()),
            _ if count >= 2 => (Trouble::Exits, format!("exited {count} times, last with code {}", exit.exit_code)),
            _ if is_final => (Trouble::Exits, format!("exited with code {}", exit.exit_code)),
            _ => return None,
        };
        // A container that runs again has recovered once it has clearly outlasted the run before.
        let counts_until = match self.status.running_since() {
            Some(restarted) => restarted.duration_since(at) + (ran * 2).max(MIN_RECOVERY_TIME),
            None => SignedDuration::MAX,
        };
        Some(Symptom { trouble, words, at, counts_after: SignedDuration::ZERO, counts_until })
    }

    fn hanging(&self) -> Option<Symptom> {
        let started = self.status.running_since()?;
        let (words, patience) = match self.lifetime {
            Lifetime::Init => ("does not end", INIT_TIME),
            Lifetime::Service if !self.status.ready && !self.was_ready_after(started) => {
                ("does not get ready", self.start_time())
            }
            Lifetime::Service | Lifetime::Task => return None,
        };
        Some(Symptom::lasting(Trouble::Hangs, words.into(), started, patience))
    }

    /// Whether the pod turned unready after a run began, and so had been ready in that run.
    fn was_ready_after(&self, started: Timestamp) -> bool {
        // The kubelet may report an exit only once the container runs again.
        const REPORT_DELAY: SignedDuration = SignedDuration::from_secs(2);
        self.pod.since("Ready", "False").is_some_and(|unready| unready.duration_since(started) > REPORT_DELAY)
    }
}

/// How long a container ran. One that could not be started has no start time, or that of 1970.
fn run_time(exit: &Terminated, ended: Timestamp) -> SignedDuration {
    let started = instant(&exit.started_at).filter(|started| *started > Timestamp::UNIX_EPOCH);
    ended.duration_since(started.unwrap_or(ended))
}

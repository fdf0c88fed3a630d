//! The signs of failure in a pod's status, and which injections each points to.

use binnacle_api::Injection;
use binnacle_api::hold::Cause;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::container::{Lifetime, MIN_START_TIME, Observed, Symptom, Trouble};
use super::failure::{Failure, PROVING_TIME, Sign};
use super::input::{Pod, instant};
use super::owner::Controller;
use super::record::{Decisions, Record, Role, Source, bounded, is_for_preload};
use crate::names::excerpt;

/// The most signs that are kept of a pod.
const MAX_SIGNS: usize = 6;
/// For how long the failure of a pod that has ended counts.
const ENDED_POD_TIME: SignedDuration = SignedDuration::from_secs(60);

/// How well a sign explains why a pod fails, with the best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    AddedContainer,
    /// While one of its containers cannot start, the others may fail for the want of it.
    OwnCannotStart,
    SuspectExits,
    OtherExits,
    SuspectHangs,
    OtherHangs,
}

/// A pod whose signs are being read.
pub struct SignReader<'p> {
    pub pod: &'p Pod<'p>,
    pub decisions: &'p Decisions,
    pub records: &'p [Record],
}

impl<'p> SignReader<'p> {
    /// The pod's signs, with the most telling first.
    pub fn signs(&self) -> Vec<Sign> {
        let status = &self.pod.status;
        // The containers of a pod that is stopped from outside end through no fault of their own.
        let was_stopped = !status.reason.is_empty() || self.pod.since("DisruptionTarget", "True").is_some();
        let mut signs = match &*status.phase {
            "Succeeded" => Vec::new(),
            "Failed" if was_stopped => Vec::from_iter(self.eviction()),
            _ if self.pod.metadata.deletion_timestamp.is_some() => Vec::new(),
            _ => self.unschedulable().into_iter().chain(self.of_containers()).take(MAX_SIGNS).collect(),
        };
        if status.phase == "Failed" {
            // Such a pod may be kept for days, and must not bring back a hold that a user has deleted.
            for sign in &mut signs {
                sign.counts_until = ENDED_POD_TIME;
            }
        }
        signs
    }

    fn of_containers(&self) -> impl Iterator<Item = Sign> {
        let mut ranked = Vec::new();
        for container in self.containers() {
            ranked.extend(container.symptoms().filter_map(|symptom| self.blame(&container, symptom)));
        }
        ranked.sort_by(|(a, _), (b, _)| a.cmp(b));
        ranked.into_iter().map(|(_, sign)| sign)
    }

    /// The containers that have a status, in the order in which they start.
    fn containers(&self) -> Vec<Observed<'p>> {
        let pod = self.pod;
        let mut due = pod.since("PodReadyToStartContainers", "True").unwrap_or_else(|| pod.started());
        let mut containers = Vec::new();
        for (index, spec) in pod.containers().enumerate() {
            let Some(status) = pod.statuses().find(|status| status.name == spec.name) else { continue };
            let lifetime = match index < pod.spec.init_containers.len() {
                _ if spec.restart_policy == "Always" => Lifetime::Service,
                true => Lifetime::Init,
                false if pod.runs_to_completion() => Lifetime::Task,
                false => Lifetime::Service,
            };
            containers.push(Observed { pod, spec, status, lifetime, due });
            if let (Lifetime::Init, Some(exit)) = (lifetime, &status.state.terminated) {
                due = instant(&exit.finished_at).unwrap_or(due);
            }
        }
        containers
    }

    /// Says whose fault a symptom may be. `None` if it is ordinary.
    fn blame(&self, container: &Observed<'_>, symptom: Symptom) -> Option<(Rank, Sign)> {
        let Symptom { trouble, words, at, counts_after, counts_until } = symptom;
        let name = &*container.spec.name;
        let cannot_run = matches!(trouble, Trouble::CannotPull | Trouble::CannotStart);
        let mut failure = Failure {
            cause: trouble.cause(),
            container: bounded(name),
            image: bounded(&container.spec.image),
            preload_image: None,
            message: format!("container {} {words}", excerpt(name)),
            suspects: Vec::new(),
            at,
            is_early: self.is_unproven(at, container.start_time()),
        };
        let rank = match self.decisions.role(name) {
            // It has the application's image, variables and user, so the application could not start either.
            Role::Borrowed(_) if cannot_run => Rank::OwnCannotStart,
            Role::Added(injections) | Role::Borrowed(injections) => {
                if container.lifetime != Lifetime::Init && self.has_done_its_work() {
                    return None;
                }
                if trouble != Trouble::CannotPull {
                    failure.cause = Cause::AddedContainerFailed;
                }
                failure.is_early |= cannot_run || container.lifetime == Lifetime::Init;
                failure.suspects = injections;
                self.name_preload_image(name, &mut failure);
                Rank::AddedContainer
            }
            Role::Own(_) if self.is_ordinary(container, trouble) => return None,
            Role::Own(injections) => {
                failure.suspects = self.suspects(container, trouble, injections);
                if let Some(source) = self.first_suspect(&failure).filter(|_| trouble != Trouble::CannotPull) {
                    failure.image.clone_from(&source.image);
                }
                match (trouble, failure.suspects.is_empty()) {
                    (Trouble::CannotPull | Trouble::CannotStart, _) => Rank::OwnCannotStart,
                    (Trouble::Exits | Trouble::OutOfMemory, false) => Rank::SuspectExits,
                    (Trouble::Exits | Trouble::OutOfMemory, true) => Rank::OtherExits,
                    (Trouble::Hangs, false) => Rank::SuspectHangs,
                    (Trouble::Hangs, true) => Rank::OtherHangs,
                }
            }
        };
        Some((rank, Sign { failure, counts_after, counts_until }))
    }

    /// Whether an application may do this in good health: take long to initialize, or fail one step of a workflow.
    fn is_ordinary(&self, container: &Observed<'_>, trouble: Trouble) -> bool {
        match trouble {
            Trouble::Hangs => container.lifetime == Lifetime::Init || self.pod.runs_to_completion(),
            // A Job tries again, so its next pod can show whether an injection was to blame.
            Trouble::Exits if container.lifetime == Lifetime::Task => Controller::of(self.pod) != Controller::Job,
            Trouble::Exits => self.pod.runs_to_completion(),
            Trouble::CannotPull | Trouble::CannotStart | Trouble::OutOfMemory => false,
        }
    }

    /// Narrows the injections that may affect one of the application's containers to those that can cause a trouble.
    fn suspects(&self, container: &Observed<'_>, trouble: Trouble, mut injections: Vec<Injection>) -> Vec<Injection> {
        let is_init = container.lifetime == Lifetime::Init;
        // A collector may bring init containers of any name.
        if is_init && injections == [Injection::Sidecar] && self.pod.creator_wrote(&container.spec.name) == Some(false)
        {
            return injections;
        }
        match trouble {
            Trouble::CannotPull => injections.clear(),
            // A sidecar can take a port that the application needs, and little else.
            Trouble::Exits | Trouble::Hangs if !is_init => {}
            _ => injections.retain(|injection| *injection != Injection::Sidecar),
        }
        injections
    }

    /// Whether the pod had not yet proved itself at some time.
    fn is_unproven(&self, at: Timestamp, start_time: SignedDuration) -> bool {
        let pod = self.pod;
        let initialized = pod.since("Initialized", "True").unwrap_or_else(|| pod.started());
        let was_never_ready = pod.since("Ready", "False").is_some_and(|unready| unready <= initialized);
        was_never_ready || at.duration_since(initialized) < start_time + PROVING_TIME
    }

    /// Whether a Job's work has ended, upon which the kubelet stops its sidecars.
    fn has_done_its_work(&self) -> bool {
        let statuses = &self.pod.status.container_statuses;
        self.pod.runs_to_completion() && statuses.iter().all(|status| status.state.terminated.is_some())
    }

    fn first_suspect(&self, failure: &Failure) -> Option<&Source> {
        let injection = failure.suspects.first()?;
        self.records.iter().map(|record| &*record.source).find(|source| source.injection == *injection)
    }

    /// Puts a failure down to the preload image, if the container or volume of this name is the library's.
    fn name_preload_image(&self, name: &str, failure: &mut Failure) {
        let image = self.first_suspect(failure).and_then(|source| source.preload_image.clone());
        if let Some(image) = image.filter(|_| is_for_preload(name)) {
            failure.image.clone_from(&image);
            failure.preload_image = Some(image);
        }
    }

    /// The eviction of a pod because a volume that was added outgrew its limit.
    fn eviction(&self) -> Option<Sign> {
        let (_, rest) = self.pod.status.message.split_once("Usage of EmptyDir volume \"")?;
        let (volume, _) = rest.split_once('"')?;
        let changes = self.pod.status.conditions.iter().filter_map(|each| instant(&each.last_transition_time));
        let mut failure = Failure {
            suspects: self.decisions.adding(volume),
            ..of_whole_pod(
                Cause::AddedContainerFailed,
                format!("the pod was evicted: {}", excerpt(self.pod.status.message.trim())),
                changes.max().unwrap_or_else(|| self.pod.started()),
            )
        };
        failure.image = self.first_suspect(&failure)?.image.clone();
        self.name_preload_image(volume, &mut failure);
        Some(Sign { failure, counts_after: SignedDuration::ZERO, counts_until: SignedDuration::MAX })
    }

    fn unschedulable(&self) -> Option<Sign> {
        let at = self.pod.since("PodScheduled", "False")?;
        let condition = self.pod.condition("PodScheduled").filter(|condition| condition.reason == "Unschedulable")?;
        let message = format!("the pod cannot be scheduled: {}", excerpt(&condition.message));
        let failure = of_whole_pod(Cause::NeverReady, message, at);
        Some(Sign { failure, counts_after: MIN_START_TIME, counts_until: SignedDuration::MAX })
    }
}

/// A failure that is no one container's, with no suspects.
fn of_whole_pod(cause: Cause, message: String, at: Timestamp) -> Failure {
    Failure {
        cause,
        container: String::new(),
        image: String::new(),
        preload_image: None,
        message,
        suspects: Vec::new(),
        at,
        is_early: true,
    }
}

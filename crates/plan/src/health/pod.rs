//! All that is kept of a pod's health.

use std::hash::{DefaultHasher, Hash, Hasher};

use binnacle_api::hold::Cause;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::container::MIN_START_TIME;
use super::failure::{Failure, PROVING_TIME, Sign};
use super::input::Pod;
use super::owner::{self, Controller};
use super::record::{Decisions, Record, Source};
use super::signs::SignReader;
use crate::Pool;
use crate::fleet::WorkloadId;

/// How many times as long as its siblings a pod may take to get ready. An agent slows a start down.
const SLOWDOWN: i32 = 3;

/// Where a pod is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// None of the application's regular containers runs.
    Waiting,
    /// One of them runs, and the pod is not Ready.
    Running,
    /// It is Ready.
    Serving,
    /// It is being deleted.
    Terminating,
    /// It has run to its end.
    Succeeded,
    /// It has ended with an error, or was evicted.
    Failed,
}

/// What a pod's status says of its health. It takes a few hundred bytes, and does not go stale as time passes.
#[derive(Clone, Debug)]
pub struct PodHealth {
    workload: WorkloadId,
    controller: Controller,
    phase: Phase,
    records: Box<[Record]>,
    /// A hash of the images of all its containers.
    images: u64,
    created: Timestamp,
    ready_since: Option<Timestamp>,
    /// How many seconds it took to get ready, or 0 if that is not known.
    start_seconds: u16,
    restarts: u32,
    /// Only a pod with signs has one. Most have none, and so save the room.
    concern: Option<Box<Concern>>,
}

/// What is kept only of a pod that fails or may come to.
#[derive(Clone, Debug)]
struct Concern {
    pod_name: String,
    signs: Vec<Sign>,
}

impl PodHealth {
    /// Reads a pod. One that is malformed neither serves nor fails.
    pub fn of(pod: &Value) -> Self {
        Self::read(&pod.to_string())
    }

    /// As [`PodHealth::of`], from the pod's JSON text, of which it parses little.
    pub fn read(text: &str) -> Self {
        let pod: Pod<'_> = serde_json::from_str(text).unwrap_or_default();
        let decisions = Decisions::of(&pod);
        let records = decisions.records(&pod);
        let signs = SignReader { pod: &pod, decisions: &decisions, records: &records }.signs();
        let phase = phase(&pod, &decisions);
        let restarts = pod.statuses().fold(0, |sum: u32, status| sum.saturating_add(status.restart_count));
        let last_start = pod.statuses().filter_map(|status| status.running_since()).max();
        let ready = pod.since("Ready", "True").filter(|_| phase == Phase::Serving);
        let start_time = ready.zip(last_start).map(|(ready, started)| ready.duration_since(started));
        // A longer time means that the pod was unready for a while later on.
        let start_time = start_time.filter(|time| *time < PROVING_TIME).unwrap_or_default();

        let mut images = DefaultHasher::new();
        pod.containers().for_each(|container| container.image.hash(&mut images));
        Self {
            workload: owner::workload(&pod),
            controller: Controller::of(&pod),
            phase,
            records: records.into_iter().filter(|record| !record.was_in_template(&pod)).collect(),
            images: images.finish(),
            created: pod.created(),
            // A container with no probe may restart so quickly that the pod is never seen to be unready.
            ready_since: ready.map(|ready| ready.max(last_start.unwrap_or(ready))),
            start_seconds: start_time.as_secs().try_into().unwrap_or(0),
            restarts,
            concern: (!signs.is_empty()).then(|| Box::new(Concern { pod_name: pod.metadata.name.clone(), signs })),
        }
    }

    /// The owner of its ReplicaSet or Job, or else its direct owner, or else the pod itself.
    pub fn workload(&self) -> &WorkloadId {
        &self.workload
    }

    /// What would replace it.
    pub fn controller(&self) -> Controller {
        self.controller
    }

    /// Where it is in its life.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// Whether it is Ready, and is not being deleted.
    pub fn serves(&self) -> bool {
        self.phase == Phase::Serving
    }

    /// Whether the application runs, or a container has run and restarted.
    pub fn has_started(&self) -> bool {
        matches!(self.phase, Phase::Running | Phase::Serving) || self.restarts > 0
    }

    /// Whether it has ended for good, with success or without.
    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    /// Whether it has ended because the application exited with an error, however long ago.
    pub fn has_ended_in_crash(&self) -> bool {
        let mut signs = self.concern.iter().flat_map(|concern| &concern.signs);
        self.phase == Phase::Failed && signs.any(|sign| sign.failure.cause == Cause::Crash)
    }

    /// Whether it has run to its end, or has served for so long that its injections are known to work.
    pub fn is_proven(&self, now: Timestamp) -> bool {
        self.phase == Phase::Succeeded || self.has_served_for(PROVING_TIME, now)
    }

    /// How often its containers have restarted, in all.
    pub fn restarts(&self) -> u32 {
        self.restarts
    }

    /// When the API server stored it.
    pub fn created(&self) -> Timestamp {
        self.created
    }

    /// Since when it has served with no restart, if it serves.
    pub fn ready_since(&self) -> Option<Timestamp> {
        self.ready_since
    }

    /// Whether it has served for this long with no restart.
    pub fn has_served_for(&self, time: SignedDuration, now: Timestamp) -> bool {
        self.ready_since.is_some_and(|since| now.duration_since(since) >= time)
    }

    /// What admission gave it or withheld from it. What was in its template already is left out.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// Whether it runs the same images as another pod, those that were added among them.
    pub fn has_images_of(&self, other: &Self) -> bool {
        self.images == other.images
    }

    /// Its name, which is kept only if it fails or may come to.
    pub fn name(&self) -> Option<&str> {
        Some(&self.concern.as_ref()?.pod_name)
    }

    /// How it fails at this time, if it does.
    pub fn failure(&self, now: Timestamp) -> Option<Failure> {
        self.failure_beside([], now)
    }

    /// As [`PodHealth::failure`], but a pod whose siblings were slow to get ready is given more time for that.
    pub fn failure_beside<'a>(&self, siblings: impl IntoIterator<Item = &'a Self>, now: Timestamp) -> Option<Failure> {
        self.failure_with_patience(siblings.into_iter().map(Self::patience).max().unwrap_or_default(), now)
    }

    /// As [`PodHealth::failure_beside`], given the greatest [`PodHealth::patience`] of the siblings.
    pub fn failure_with_patience(&self, patience: SignedDuration, now: Timestamp) -> Option<Failure> {
        let failure = &self.concern.as_ref()?.signs.iter().find(|sign| sign.counts(now))?.failure;
        let is_starting = failure.cause == Cause::NeverReady && self.phase == Phase::Running;
        (!is_starting || now.duration_since(failure.at) >= patience).then(|| failure.clone())
    }

    /// Whether rollback has any use for the pod, which it has for few that were not injected.
    pub fn is_worth_keeping(&self) -> bool {
        match self.phase {
            // A Job's success shows that it works with its injections.
            Phase::Succeeded if self.controller == Controller::Job => !self.records().is_empty(),
            Phase::Succeeded => self.records().iter().any(|record| record.is_withheld),
            Phase::Failed => !self.records().is_empty() && self.concern.is_some(),
            _ => !self.records().is_empty() || self.patience() > MIN_START_TIME,
        }
    }

    /// Lets it share what it has in common with the other pods of a cache.
    pub fn share(&mut self, sources: &mut Pool<Source>) {
        for record in &mut self.records {
            sources.share(&mut record.source);
        }
    }

    /// The time to get ready that this pod earns its siblings.
    pub fn patience(&self) -> SignedDuration {
        (SignedDuration::from_secs(self.start_seconds.into()) * SLOWDOWN).min(PROVING_TIME)
    }
}

fn phase(pod: &Pod<'_>, decisions: &Decisions) -> Phase {
    let mut running = pod.status.container_statuses.iter().filter(|status| status.state.running.is_some());
    match &*pod.status.phase {
        "Succeeded" => Phase::Succeeded,
        "Failed" => Phase::Failed,
        _ if pod.metadata.deletion_timestamp.is_some() => Phase::Terminating,
        _ if pod.since("Ready", "True").is_some() => Phase::Serving,
        _ if running.any(|status| decisions.adding(&status.name).is_empty()) => Phase::Running,
        _ => Phase::Waiting,
    }
}

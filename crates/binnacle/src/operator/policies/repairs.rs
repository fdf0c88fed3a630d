//! The leader's repairs. Each is a job of its own, so that one that is stuck delays no other and no survey.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use binnacle_api::policy::{self, Policy};
use binnacle_daemon::api::Resource;
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::repair::{Change, Limits, Outcome, Role, Selection, Target, Waves};
use binnacle_plan::survey::{Lane, Outcomes};
use futures::future::join_all;
use futures::{StreamExt, stream};
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::cluster::survey::repair::Repair;
use crate::operator::changes::Changes;

/// InstrumentationPolicies.
pub const POLICIES: Resource<'_> = Resource::new(policy::API_VERSION, policy::PLURAL);
/// The most marked workloads that are followed at a time. The others wait for a later survey.
const MAX_FOLLOWED: usize = 128;
/// The most outcomes that are kept for the policies' status.
const MAX_OUTCOMES: usize = 256;
/// How long it is until a workload that is still marked gets another look.
const FOLLOW_INTERVAL: Duration = Duration::from_secs(10);

/// The repairs of one term as leader.
pub struct Repairs {
    repair: Repair,
    /// Asks for a survey.
    changes: Changes,
    /// It holds at most two jobs for each policy, and [`MAX_FOLLOWED`] others.
    jobs: UnboundedSender<Job>,
    state: Mutex<State>,
}

/// Work that a survey has found.
pub enum Job {
    /// Restart a policy's workloads, in waves.
    Run { policy: Box<Policy>, lane: Lane, targets: Vec<Target> },
    /// See a marked workload's restart to its end, in case its author is gone.
    Follow(WorkloadId),
}

/// A lane of the policy with this name.
type LaneId = (String, Lane);

#[derive(Default)]
struct State {
    /// The lanes that have a run, and whether a survey has found more for each since it began.
    running: BTreeMap<LaneId, bool>,
    /// The lanes whose run ended after the last survey began, which may thus have missed how.
    just_ended: BTreeSet<LaneId>,
    /// The workloads that a run is restarting, so that they need no follower.
    in_runs: BTreeSet<WorkloadId>,
    followed: BTreeSet<WorkloadId>,
    outcomes: Outcomes,
}

impl Repairs {
    /// Repairs with nothing to do yet, and the queue to give to [`Repairs::work`].
    pub fn new(repair: Repair, changes: Changes) -> (Self, UnboundedReceiver<Job>) {
        let (jobs, queue) = unbounded_channel();
        (Self { repair, changes, jobs, state: Mutex::default() }, queue)
    }

    /// Takes note that a survey begins, and gives it the outcomes so far.
    pub fn begin_survey(&self) -> Outcomes {
        let mut state = self.state.lock();
        state.just_ended.clear();
        state.outcomes.clone()
    }

    /// Drops the outcomes of workloads that need nothing more.
    pub fn forget<'a>(&self, settled: impl Iterator<Item = &'a WorkloadId>) {
        let mut state = self.state.lock();
        for id in settled {
            state.outcomes.remove(id);
        }
    }

    /// Starts a run, unless its lane has one. The survey that follows that run starts it then.
    pub fn start(&self, policy: &Policy, lane: Lane, targets: Vec<Target>) {
        let id = (policy.name().to_owned(), lane);
        let mut state = self.state.lock();
        if let Some(has_more) = state.running.get_mut(&id) {
            *has_more = true;
        } else if state.just_ended.contains(&id) {
            self.changes.raise();
        } else {
            state.running.insert(id, false);
            drop(self.jobs.send(Job::Run { policy: policy.clone().into(), lane, targets }));
        }
    }

    /// Follows those of the marked workloads that are not followed yet.
    pub fn follow(&self, marked: Vec<WorkloadId>) {
        let mut state = self.state.lock();
        for id in marked {
            if state.followed.len() < MAX_FOLLOWED && state.followed.insert(id.clone()) {
                drop(self.jobs.send(Job::Follow(id)));
            }
        }
    }

    /// Does the jobs as they come, all at once. It never returns.
    pub async fn work(&self, mut queue: UnboundedReceiver<Job>) {
        let work = |job| async move {
            match job {
                Job::Run { policy, lane, targets } => self.run(&policy, lane, targets).await,
                Job::Follow(id) => self.follow_one(id).await,
            }
        };
        stream::poll_fn(|context| queue.poll_recv(context)).for_each_concurrent(None, work).await;
    }

    async fn run(&self, policy: &Policy, lane: Lane, targets: Vec<Target>) {
        let default = Limits::default();
        let limits = Limits { soak: policy.soak().unwrap_or(default.soak), ..default };
        let mut waves = Waves::for_policy(targets);
        loop {
            let wave = waves.next_wave();
            if wave.is_empty() || !self.may_go_on(policy).await {
                break;
            }
            for outcome in join_all(wave.iter().map(|target| self.restart(target, limits, waves.proven()))).await {
                waves.finish(&outcome);
            }
        }
        let id = (policy.name().to_owned(), lane);
        let mut state = self.state.lock();
        if state.running.remove(&id) == Some(true) {
            self.changes.raise();
        }
        state.just_ended.insert(id);
    }

    /// Whether a policy is as it was surveyed, and its window is open.
    async fn may_go_on(&self, policy: &Policy) -> bool {
        let live = self.repair.api().get(&POLICIES.path("", policy.name())).await.ok().flatten();
        let is_unchanged = live.is_some_and(|live| live["metadata"]["generation"] == policy.generation());
        let may_go_on = is_unchanged && policy.window_opens_in(Timestamp::now()) == Some(Duration::ZERO);
        if !may_go_on {
            self.changes.raise();
        }
        may_go_on
    }

    async fn restart(&self, target: &Target, limits: Limits, proven: &BTreeSet<Change>) -> Outcome {
        let role = Role::Run { target, selection: Selection::InBulk, limits, proven };
        self.state.lock().in_runs.insert(target.id.clone());
        // Once the workload is restarted, what came of an earlier try is no longer true.
        let outcome = self.repair.restart(role, |_| drop(self.state.lock().outcomes.remove(&target.id))).await;
        self.state.lock().in_runs.remove(&target.id);
        self.record(&target.id, &outcome);
        outcome
    }

    async fn follow_one(&self, id: WorkloadId) {
        loop {
            if !self.state.lock().in_runs.contains(&id) {
                let outcome = self.repair.restart(Role::Follower(&id), |_| ()).await;
                if matches!(outcome, Outcome::LeftAlone(_)) {
                    break;
                }
                self.record(&id, &outcome);
                // Its mark stays, and only another restart can change anything.
                if matches!(outcome, Outcome::NotCured(_)) {
                    break;
                }
            }
            tokio::time::sleep(FOLLOW_INTERVAL).await;
        }
        self.state.lock().followed.remove(&id);
    }

    /// Logs an outcome and asks for a survey, unless it is the same as the workload's last.
    fn record(&self, id: &WorkloadId, outcome: &Outcome) {
        let outcomes = &mut self.state.lock().outcomes;
        let has_room = outcomes.len() < MAX_OUTCOMES || outcomes.contains_key(id);
        if outcomes.get(id).is_some_and(|last| outcome.repeats(last)) {
            return;
        }
        if matches!(outcome, Outcome::Repaired(_)) {
            tracing::info!(workload = id.to_string(), "repaired");
        } else {
            tracing::warn!(workload = id.to_string(), why = outcome.to_string(), "not repaired");
        }
        if has_room {
            outcomes.insert(id.clone(), outcome.clone());
            self.changes.raise();
        }
    }
}

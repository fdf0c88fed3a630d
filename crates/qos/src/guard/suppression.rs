//! The first control of a tick: move the limit on the BestEffort class, and put it in force.

use std::sync::Arc;

use binnacle_api::node_audit::Control;
use binnacle_api::node_policy::{Mechanism, Spec, Suppression};

use super::apply::apply;
use crate::executor::Executor;
use crate::node::Node;
use crate::observe;
use crate::observe::suppression::Extent;
use crate::plan::suppression::SuppressionPlanner;
use crate::snapshot::{Pool, Snapshot};

/// What one tick has found, for the metrics. All are in cores.
#[derive(Default)]
pub struct Report {
    /// What the others left for BestEffort pods. `None` while nothing is suppressed.
    pub budget: Option<f64>,
    /// The limit that is in force on them.
    pub limit: Option<f64>,
    /// What they used.
    pub best_effort: f64,
}

/// Gives the suppression planner its readings, and acts on its answer.
#[derive(Default)]
pub(super) struct Suppressor {
    planner: SuppressionPlanner,
    pool: Arc<Pool>,
}

impl Suppressor {
    /// Forgets the limit and the earlier budgets. The pool stays, since the use of CPU is measured on it.
    pub fn reset(&mut self) {
        self.planner = SuppressionPlanner::default();
    }

    /// The shared pool, as it was last read.
    pub fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    /// Reads the shared pool again.
    pub fn read_pool(&mut self, node: &Node, executor: &Executor) {
        self.pool = Arc::new(observe::pool::read(node, executor));
    }

    /// Moves the limit on the BestEffort class, and puts it in force.
    pub fn tick(
        &mut self,
        spec: &Spec,
        node: &Node,
        executor: &mut Executor,
        is_survey: bool,
        snapshot: &mut Snapshot,
    ) -> Report {
        let restore_reason = format!("{} no longer needs it", snapshot.source);
        let Some(policy) = &spec.cpu_suppression else {
            executor.apply(&Control::CpuSuppression, Vec::new(), &restore_reason);
            return Report::default();
        };
        let Some(usage) = snapshot.usage else { return Report::default() };

        let has_moved = self.move_limit(policy, node, snapshot);
        // A new cpuset must not take a CPU that was pinned since the last survey.
        if has_moved && !is_survey && policy.policy == Mechanism::Cpuset {
            self.read_pool(node, executor);
        }
        let extent = if has_moved || is_survey { Extent::Subtree } else { Extent::ClassOnly };
        match policy.policy {
            Mechanism::IdleQuota | Mechanism::CfsQuota => {
                snapshot.suppression.quotas = observe::suppression::quotas(node, executor, extent);
            }
            Mechanism::Cpuset => {
                snapshot.suppression.cpusets =
                    observe::suppression::cpusets(node, self.pool.clone(), self.planner.cpus(), extent);
            }
        }

        let plan = self.planner.plan(policy.policy, snapshot);
        let is_supported = plan.is_ok();
        match plan {
            Ok(desired) if extent == Extent::ClassOnly => executor.apply_partly(&Control::CpuSuppression, desired),
            plan => apply(executor, &Control::CpuSuppression, plan, &restore_reason),
        }
        let limit = if is_supported {
            observe::suppression::limit_in_force(node, executor, policy.policy, self.planner.cpus())
        } else {
            None
        };
        Report { budget: Some(usage.budget(policy.threshold_percent)), limit, best_effort: usage.best_effort }
    }

    /// True if the limit has moved. Only then are the other pods read, to name them in the reason.
    fn move_limit(&mut self, policy: &Suppression, node: &Node, snapshot: &mut Snapshot) -> bool {
        let Some(adjustment) = self.planner.advance(policy, snapshot) else { return false };
        snapshot.suppression.consumers = observe::suppression::consumers(node, &snapshot.pool);
        if snapshot.pods.is_none() {
            snapshot.suppression.best_effort_pods = observe::suppression::best_effort_pods(node);
        }
        self.planner.explain(&adjustment, policy, snapshot);
        true
    }
}

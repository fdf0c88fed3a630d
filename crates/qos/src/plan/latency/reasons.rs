//! Says for whom each change is made, and how long they have waited.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use binnacle_api::node_audit::Protected;
use binnacle_linux::cgroup::Qos;

use super::steps::Grounds;
use crate::desired::Rationale;
use crate::snapshot::{Member, Role, Snapshot};
use crate::waits::Waits;

/// A record names at most this many of the pods that it protects.
const MAX_PROTECTED: usize = 5;
/// And at most this many of the batch pods of a class.
const MAX_AFFECTED: usize = 100;

/// Words the rationales of one tick.
pub struct Reasons<'a>(pub &'a Snapshot);

impl Reasons<'_> {
    /// For a batch pod's priority. `floor` says why the pod has a weight, if it has.
    pub fn for_pod(&self, pod: &Member, floor: Option<&str>) -> Arc<Rationale> {
        let what = match floor {
            None => "a batch pod runs only when no service wants the CPU".into(),
            Some(why) => format!("a batch pod gets a small weight, since {why}"),
        };
        self.rationale(&what, self.waiting_for(&[pod], |_| true), Vec::new())
    }

    /// For the Burstable class's weight, with the grounds of the step that lowers it further, and the tick's news.
    pub fn for_class(&self, step: Option<&Grounds>, news: Option<&str>) -> Arc<Rationale> {
        let members = self.0.latency.members.iter();
        let batch = Vec::from_iter(members.filter(|pod| pod.role == Role::Batch && pod.class == Qos::Burstable));
        let affected = batch.iter().take(MAX_AFFECTED).map(|pod| pod.name.to_string()).collect();
        match step {
            Some(step) => {
                let what = "priority was not enough, so the Burstable class weighs less than its services";
                self.rationale(what, step.victims.clone(), affected)
            }
            None => {
                let protected = self.waiting_for(&batch, |service| service.class == Qos::Guaranteed);
                let mut what = "the Burstable class does not count its batch pods' requests".to_owned();
                if let Some(news) = news {
                    what += &format!("; {news}");
                }
                self.rationale(&what, protected, affected)
            }
        }
    }

    /// For a cpuset of so many CPUs.
    pub fn for_cpus(&self, step: &Grounds, cpus: usize) -> Arc<Rationale> {
        let what = format!("priority was not enough, so a batch pod is kept to a cpuset of {cpus}");
        self.rationale(&what, step.victims.clone(), Vec::new())
    }

    /// The services that have lately waited for some batch pods. If none has, those that have waited most for anything.
    fn waiting_for(&self, batch: &[&Member], is_protected: impl Fn(&Member) -> bool) -> Vec<Protected> {
        let reading = &self.0.latency.last_waits;
        let for_batch = |waits: &Waits| -> Duration {
            // Without BPF no culprit is known, and the whole wait is the nearest measure.
            if waits.count() == 0 {
                return waits.time();
            }
            batch.iter().filter_map(|pod| waits.culprits.get(&pod.name)).map(|blame| blame.time).sum()
        };
        let services = self.0.latency.members.iter().filter(|pod| pod.role == Role::Service && is_protected(pod));
        let mut ranked = Vec::from_iter(services.map(|service| {
            let waits = reading.pods.get(&service.name);
            (waits.map(for_batch).unwrap_or_default(), waits.map(Waits::time), &service.name)
        }));
        ranked.sort_by_key(|(for_batch, in_all, name)| (Reverse((*for_batch, *in_all)), *name));
        if ranked.first().is_some_and(|(for_batch, ..)| !for_batch.is_zero()) {
            ranked.retain(|(for_batch, ..)| !for_batch.is_zero());
        }
        ranked.truncate(MAX_PROTECTED);
        ranked.into_iter().map(|(waited, _, name)| Protected::new(name, waited, reading.time)).collect()
    }

    fn rationale(&self, what: &str, mut protects: Vec<Protected>, affected: Vec<String>) -> Arc<Rationale> {
        protects.sort_by(|a, b| b.wait_seconds.total_cmp(&a.wait_seconds));
        protects.truncate(MAX_PROTECTED);
        let describe = |Protected { pod, wait_seconds, seconds }: &Protected| {
            format!("{pod} (waited {:.1} ms in {seconds:.1} s)", wait_seconds * 1000.0)
        };
        let whom = match Vec::from_iter(protects.iter().map(describe)).join(", ") {
            list if list.is_empty() => "no service runs here yet".into(),
            list => format!("it protects {list}"),
        };
        Arc::new(Rationale { reason: format!("{}: {what}; {whom}", self.0.source), affected, protects })
    }
}

//! What binnacle itself did to a workload, or for it, in some time.

use std::collections::BTreeMap;

use binnacle_api::json::Lenient;
use binnacle_api::moment::{Window, timestamp};
use binnacle_api::node_audit::{Action as Change, Control, Outcome, Record};
use binnacle_profile::history::{History, Waits};
use binnacle_profile::pod::belongs_to;
use binnacle_profile::{Attributes, key};
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::waiting::name_of;

/// The names of the files that hold a quota, in cgroup v2 and v1.
const QUOTA_FILES: [&str; 2] = ["/cpu.max", "/cpu.cfs_quota_us"];

/// One thing that binnacle did, once or several times.
#[derive(Serialize)]
pub struct Action {
    /// When it first did so.
    pub time: String,
    /// `Injected`, `Guard`, or the reason of an Event.
    pub kind: String,
    pub message: String,
    pub count: usize,
}

/// The pods of a workload.
pub struct Pods<'a>(pub BTreeMap<String, &'a Attributes>);

impl<'a> Pods<'a> {
    /// The pods that have samples or waits in a history.
    pub fn of(history: &'a History) -> Self {
        let victims = history.waits.iter().map(|waits| &history.pods[waits.pod]);
        Self(history.profile.processes.iter().chain(victims).map(|pod| (name_of(pod), pod)).collect())
    }

    /// Whether the guard's limit on the BestEffort class concerns one of them.
    pub fn include_best_effort(&self) -> bool {
        self.0.values().any(|pod| pod.get(key::QOS).is_some_and(|class| class == "BestEffort"))
    }

    /// Whether a record is about one of them, or about a change that was made for one.
    fn are_concerned_by(&self, record: &Record) -> bool {
        let protected = record.protects.iter().map(|service| &service.pod);
        let is_named =
            record.target.pod.iter().chain(&record.affected).chain(protected).any(|pod| self.0.contains_key(pod));
        let is_class_limit = record.control == Control::CpuSuppression && record.target.pod.is_none();
        is_named || is_class_limit && self.include_best_effort()
    }

    /// Whether an Event is about one of them, or about anything that they belong to.
    fn are_subject_of(&self, event: &Value) -> bool {
        let subject = format!("{}/{}", event["involvedObject"]["kind"].text(), event["involvedObject"]["name"].text());
        self.0.values().any(|pod| belongs_to(pod, &subject))
    }
}

/// A reading's wait for a quota, in milliseconds, by whose quota it was.
pub struct Throttling {
    pub own_limit: u32,
    pub guard: u32,
}

/// When the guard first set a quota for each pod, as far as the records go.
pub struct GuardsQuotas<'a>(BTreeMap<&'a str, Timestamp>);

impl<'a> GuardsQuotas<'a> {
    /// Looks through some records.
    pub fn of(records: &'a [Record]) -> Self {
        let mut first = BTreeMap::new();
        for record in records {
            let is_quota = QUOTA_FILES.iter().any(|file| record.file.ends_with(file));
            // A burst raises a container's quota.
            let is_lowered = record.control != Control::CpuBurst
                && record.action != Change::Restore
                && record.outcome == Outcome::Done;
            let Some(time) = record.time.parse::<Timestamp>().ok().filter(|_| is_quota && is_lowered) else { continue };
            for pod in record.target.pod.iter().chain(&record.affected) {
                first.entry(pod.as_str()).and_modify(|first| *first = time.min(*first)).or_insert(time);
            }
        }
        Self(first)
    }

    /// Whose quota throttled the pod in one of a history's readings. It must be the guard's if the pod has no limit.
    pub fn throttling(&self, history: &History, waits: &Waits) -> Throttling {
        let pod = &history.pods[waits.pod];
        let is_guards = !pod.contains_key(key::HAS_CPU_LIMIT)
            || self.0.get(name_of(pod).as_str()).is_some_and(|first| *first <= timestamp(waits.end_millis()));
        if is_guards {
            Throttling { own_limit: 0, guard: waits.limit }
        } else {
            Throttling { own_limit: waits.limit, guard: 0 }
        }
    }
}

/// The actions within a window, oldest first. Those that are alike are one, with the message of the first.
pub fn within(window: Window, pods: &Pods<'_>, records: &[Record], events: &[Value]) -> Vec<Action> {
    let injections = pods.0.values().filter_map(|pod| {
        let message = format!("injected {} into a new pod", pod.get(key::INJECTED)?.replace(',', ", "));
        Some((pod.get(key::POD_START)?.as_str(), "Injected", message.clone(), message))
    });
    let of_guard = records.iter().filter(|record| pods.are_concerned_by(record)).map(|record| {
        let Record { control, action, outcome, reason, .. } = record;
        let target = record.target.pod.as_deref().unwrap_or("a class of pods");
        let what = format!("the guard's {control}: {action} on {target} ({outcome})");
        (record.time.as_str(), "Guard", format!("{what}; {reason}"), what)
    });
    let of_operator = events.iter().filter(|event| pods.are_subject_of(event)).map(|event| {
        let message = event["message"].text().to_owned();
        (event["lastTimestamp"].text(), event["reason"].text(), message.clone(), message)
    });

    // Kubernetes keeps times to the second.
    let times = timestamp(window.since_millis - window.since_millis % 1000)..=timestamp(window.until_millis);
    let dated = injections.chain(of_guard).chain(of_operator).filter_map(|(time, kind, message, likeness)| {
        Some((time.parse::<Timestamp>().ok().filter(|time| times.contains(time))?, kind, message, likeness))
    });
    let mut dated = Vec::from_iter(dated);
    dated.sort();
    let (mut actions, mut indexes) = (Vec::new(), BTreeMap::new());
    for (time, kind, message, likeness) in dated {
        let index = *indexes.entry(likeness).or_insert_with(|| {
            actions.push(Action { time: format!("{time:.0}"), kind: kind.into(), message, count: 0 });
            actions.len() - 1
        });
        actions[index].count += 1;
    }
    actions
}

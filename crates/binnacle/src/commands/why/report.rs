//! The report of `binnacle why`. Users' scripts read it as JSON: add fields, never rename them.

use binnacle_api::audience::HIDDEN_POD;
use binnacle_api::moment::Window;
use binnacle_api::node_audit::Record;
use binnacle_profile::history::{History, Waits};
use binnacle_profile::{Merger, State};
use serde::Serialize;
use serde_json::Value;

use super::actions::{self, Action, GuardsQuotas, Pods};
use super::blocking::Blocking;
use super::causes::{self, Cause, Release};
use super::period::Period;
use super::usage::{Code, Usage};
use super::waiting::{Neighbour, name_of};
use crate::commands::past::{has_revision, only_revision, revisions};

const MAX_FUNCTIONS: usize = 5;
const MAX_BLOCKED_FUNCTIONS: usize = 3;
/// With fewer samples of the CPU, the shares of functions are rough.
const FEW_SAMPLES: f64 = 100.0;

/// All that a report is made from.
pub struct Evidence<'a> {
    /// As in `Deployment shop/cart`.
    pub title: String,
    pub window: Window,
    pub history: &'a History,
    /// The history of the same length just before.
    pub earlier: &'a History,
    pub neighbours: Vec<Neighbour>,
    pub records: Vec<Record>,
    pub events: Vec<Value>,
    /// What could not be gathered.
    pub unknown: Vec<String>,
}

/// The answer.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub workload: String,
    #[serde(flatten)]
    pub period: Period,
    pub pods: Vec<String>,
    /// The costliest first.
    pub causes: Vec<Cause>,
    pub time: Time,
    pub time_before: Option<Time>,
    /// What the functions' earlier figures are of: a revision, or the time before.
    pub compared_with: Option<String>,
    pub hottest: Vec<Hot>,
    pub blocked: Vec<Blocked>,
    pub culprits: Vec<Culprit>,
    pub actions: Vec<Action>,
    pub unknown: Vec<String>,
}

/// The seconds of all threads together.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Time {
    pub running: f64,
    pub blocked: f64,
    pub waiting_for_neighbours: f64,
    pub waiting_otherwise: f64,
    pub throttled_by_own_limit: f64,
    pub throttled_by_guard: f64,
}

/// A function with its share of the CPU time.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hot {
    #[serde(flatten)]
    pub code: Code,
    pub share: f64,
    pub share_before: Option<f64>,
}

/// A function in which threads were blocked.
#[derive(Serialize)]
pub struct Blocked {
    #[serde(flatten)]
    pub code: Code,
    pub on: Blocking,
    pub seconds: f64,
}

/// A pod that the workload has waited for, and the code that it ran.
#[derive(Serialize)]
pub struct Culprit {
    pub pod: String,
    pub seconds: f64,
    #[serde(flatten)]
    pub code: Option<Code>,
}

impl Report {
    /// Judges the evidence.
    pub fn of(evidence: Evidence<'_>) -> Self {
        let Evidence { title, window, history, earlier, neighbours, records, events, mut unknown } = evidence;
        let pods = Pods::of(history);
        let quotas = GuardsQuotas::of(&records);
        let (now, before, release) = compare(history, earlier);

        let mut causes = causes::of_quotas(history, &quotas);
        causes.extend(causes::of_busy_node(history, earlier));
        causes.extend(causes::of_neighbours(history, neighbours.first()));
        causes.extend(causes::of_cpu(&now, &before, release.as_ref()));
        let has_base = before.pod_seconds > 0.0;
        let knows_earlier_blocking = has_base && earlier.spans.iter().all(|span| span.has_blocked_time);
        causes.extend(causes::of_blocking(&now, &before, knows_earlier_blocking));
        causes.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));

        let culprits = Vec::from_iter(neighbours.into_iter().map(|Neighbour { attributes, stretch, code }| Culprit {
            pod: name_of(&attributes),
            seconds: stretch.seconds,
            code,
        }));
        unknown.extend(limits_of_knowledge(&now, has_base, &culprits, history));
        Self {
            workload: title,
            period: Period(window),
            causes,
            time: Time::of(history, &quotas),
            time_before: (!earlier.spans.is_empty()).then(|| Time::of(earlier, &quotas)),
            compared_with: has_base
                .then(|| release.map_or("the time before".into(), |release| format!("revision {}", release.old))),
            hottest: hottest(&now, &before),
            blocked: most_blocked(&now),
            culprits,
            actions: actions::within(window, &pods, &records, &events),
            pods: pods.0.into_keys().collect(),
            unknown,
        }
    }
}

/// The two usages to compare. After a release they are those of the two revisions, and otherwise those of the two times.
fn compare(history: &History, earlier: &History) -> (Usage, Usage, Option<Release>) {
    let spans = [&history.spans[..], &earlier.spans].concat();
    let release = match &revisions([&history.profile, &earlier.profile])[..] {
        [new, old, ..] if has_revision(&history.profile, new) => Release { new: new.clone(), old: old.clone() },
        _ => {
            let (now, before) = Usage::of(&history.profile, Some(&earlier.profile), &spans);
            return (now, before, None);
        }
    };
    let mut old = Merger::default();
    for each in [earlier, history].into_iter().filter(|each| !each.spans.is_empty()) {
        old.add(&only_revision(&each.profile, &release.old));
    }
    let (now, before) = Usage::of(&only_revision(&history.profile, &release.new), Some(&old.finish()), &spans);
    (now, before, Some(release))
}

fn hottest(now: &Usage, before: &Usage) -> Vec<Hot> {
    let all_before = Some(before.running_seconds()).filter(|seconds| *seconds > 0.0);
    let hot = |(code, share): (&Code, f64)| {
        let seconds_before = before.running.get(&code.function).map_or(0.0, |spent| spent.seconds);
        Hot { code: code.clone(), share, share_before: all_before.map(|all| seconds_before / all) }
    };
    now.hottest().take(MAX_FUNCTIONS).map(hot).collect()
}

fn most_blocked(now: &Usage) -> Vec<Blocked> {
    let blocked = now.blocked.iter().map(|((on, _), spent)| Blocked {
        code: spent.code.clone(),
        on: *on,
        seconds: spent.seconds,
    });
    let mut blocked = Vec::from_iter(blocked);
    blocked.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    blocked.truncate(MAX_BLOCKED_FUNCTIONS);
    blocked
}

fn limits_of_knowledge(now: &Usage, has_base: bool, culprits: &[Culprit], history: &History) -> Vec<String> {
    let mut unknown = Vec::new();
    if !has_base {
        unknown.push("the history has nothing of it from the time before, so no change can be seen".into());
    }
    let samples = now.running_seconds() / now.tick_seconds;
    if samples < FEW_SAMPLES {
        unknown.push(format!("there are only {samples:.0} samples of the CPU, so the functions' shares are rough"));
    }
    for culprit in culprits.iter().filter(|culprit| culprit.code.is_none()) {
        unknown.push(match culprit.pod.as_str() {
            HIDDEN_POD => {
                "only a user who may list all pods sees the name and the code of a pod in another namespace".into()
            }
            pod => format!("the history has no samples of {pod}"),
        });
    }
    let lost: u64 = history.profile.lost.values().sum();
    if lost > 0 {
        unknown.push(format!("its nodes lost {lost} samples"));
    }
    unknown.push("binnacle sees no requests, no wait of over 5 s, and no wait of a goroutine or another task that frees its thread".into());
    unknown
}

impl Time {
    fn of(history: &History, quotas: &GuardsQuotas<'_>) -> Self {
        let sum = |millis_of: &dyn Fn(&Waits) -> u32| {
            history.waits.iter().map(|waits| u64::from(millis_of(waits))).sum::<u64>() as f64 / 1000.0
        };
        Self {
            running: history.profile.seconds_in(State::Running),
            blocked: history.profile.seconds_in(State::Blocked),
            waiting_for_neighbours: sum(&|waits| waits.neighbours),
            waiting_otherwise: sum(&|waits| waits.other),
            throttled_by_own_limit: sum(&|waits| quotas.throttling(history, waits).own_limit),
            throttled_by_guard: sum(&|waits| quotas.throttling(history, waits).guard),
        }
    }
}

//! Whether running pods have what a new pod of their workload would get.

use std::collections::BTreeSet;

use binnacle_api::json::{Lenient, sha256};
use binnacle_api::{Injection, Language, NoteCode, Outcome, Reason, keys};
use serde::Serialize;
use serde_json::Value;

use crate::pod::{Plan, PodJson, Status, UnreadablePod, injected_containers};

const SDK: Injection = Injection::Agent(Language::Sdk);

/// In rising order of what a workload with several faults is shown as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Unselected,
    Current,
    Refused,
    Unwanted,
    Stale,
    Missed,
}

impl State {
    pub const ALL: [Self; 6] =
        [Self::Current, Self::Missed, Self::Stale, Self::Unwanted, Self::Refused, Self::Unselected];

    pub fn name(self) -> &'static str {
        match self {
            Self::Unselected => "unselected",
            Self::Current => "current",
            Self::Refused => "refused",
            Self::Unwanted => "unwanted",
            Self::Stale => "stale",
            Self::Missed => "missed",
        }
    }

    pub fn needs_restart(self) -> bool {
        self > Self::Refused
    }
}

/// What one pod was given.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Evidence {
    injections: BTreeSet<Injection>,
    /// Each injection's container and digest. Empty for a pod from the OpenTelemetry Operator.
    recorded: BTreeSet<(Injection, Option<String>, String)>,
    /// The names and images of its injected containers.
    images: BTreeSet<(String, String)>,
    /// Users and agents set these too, so they can only satisfy a wish for the SDK.
    has_sdk_variables: bool,
    pub policies: BTreeSet<String>,
}

impl Evidence {
    pub fn of(pod: &PodJson<'_>) -> Result<Self, UnreadablePod> {
        let mut evidence = Self::default();
        let status = Status::read(pod.metadata.annotations.get(keys::STATUS));
        for each in status.decisions.into_iter().filter(|each| each.outcome == Outcome::Injected) {
            evidence.injections.insert(each.injection);
            evidence.recorded.extend(each.digest.map(|digest| (each.injection, each.container, digest)));
            evidence.policies.extend(each.policy);
        }
        if evidence.recorded.is_empty() {
            for (injection, container) in injected_containers(pod)? {
                evidence.has_sdk_variables |= injection == SDK;
                evidence.injections.extend((injection != SDK).then_some(injection));
                evidence.images.extend(container);
            }
        }
        Ok(evidence)
    }
}

/// The state of a workload, and why. `plan` is for its template.
pub fn judge(plan: &Plan, pods: &BTreeSet<Evidence>) -> (State, String) {
    let with = |outcome| plan.decisions.iter().filter(move |each| each.outcome == outcome);
    let unread =
        plan.notes.iter().find(|note| matches!(note.code, NoteCode::NamespaceNotRead | NoteCode::PoliciesNotRead));
    if let Some(note) = unread {
        return (State::Refused, format!("{}: {}", Reason::LookupFailed, note.message));
    }
    let wanted: BTreeSet<Injection> = with(Outcome::Injected).map(|each| each.injection).collect();
    let is_own = |injection| {
        plan.decisions.iter().any(|each| each.injection == injection && each.reason == Reason::AlreadyInjected)
    };
    let refusal = |decision: &crate::pod::Decision| {
        (State::Refused, format!("{} {}: {}", decision.injection, decision.reason, decision.message))
    };
    let selected = !wanted.is_empty() || Injection::all().any(is_own);
    let settled = (if selected { State::Current } else { State::Unselected }, String::new());
    let mut worst = with(Outcome::Refused).next().map_or(settled, refusal);
    // A workload with no template is planned by one of its pods, which may have what its siblings lack.
    let of_siblings = pods.iter().flat_map(|pod| &pod.injections).filter(|each| is_own(**each));
    let due: BTreeSet<&Injection> = wanted.iter().chain(of_siblings).collect();
    for pod in pods {
        let has =
            |injection: &Injection| pod.injections.contains(injection) || *injection == SDK && pod.has_sdk_variables;
        // A restart would take away what can no longer be given.
        if let Some(lost) =
            with(Outcome::Refused).find(|each| has(&each.injection) && !wanted.contains(&each.injection))
        {
            return refusal(lost);
        }
        let is_stale = |injection: &&Injection| {
            if pod.recorded.is_empty() {
                let mut images = plan.added.iter().filter(|(of, ..)| of == *injection);
                return images.any(|(_, name, image)| !pod.images.contains(&(name.clone(), image.clone())));
            }
            let now: Vec<_> = with(Outcome::Injected).filter(|each| each.injection == **injection).collect();
            let recorded: Vec<_> = pod.recorded.iter().filter(|(of, ..)| of == *injection).collect();
            let is_recorded = |decision: &&crate::pod::Decision| {
                recorded.iter().any(|(_, container, text)| {
                    *container == decision.container && decision.digest.as_ref().is_some_and(|now| now.matches(text))
                })
            };
            now.len() != recorded.len() || !now.iter().all(is_recorded)
        };
        let faults = [
            (State::Missed, due.iter().copied().find(|each| !has(each)), "was never injected"),
            (State::Stale, wanted.iter().filter(|each| has(each)).find(is_stale), "is from an older config or image"),
            (
                State::Unwanted,
                pod.injections.iter().find(|each| !wanted.contains(each) && !is_own(**each)),
                "is no longer selected",
            ),
        ];
        for (state, injection, why) in faults {
            if let Some(injection) = injection.filter(|_| state > worst.0) {
                worst = (state, format!("{injection} {why}"));
            }
        }
    }
    worst
}

/// A digest of what a restart is meant to bring about.
pub fn intent(plan: &Plan) -> String {
    let injected = plan.decisions.iter().filter(|each| each.outcome == Outcome::Injected);
    let parts: Vec<_> = injected.map(|each| (each.injection, &each.container, each.digest_text())).collect();
    sha256(&serde_json::json!(parts).to_string())[..16].into()
}

/// Why a restart must not be forced on a Deployment, StatefulSet or DaemonSet. `named` is for one that was asked for.
pub fn obstacle(workload: &Value, intent: &str, named: bool) -> Option<&'static str> {
    let spec = &workload["spec"];
    let obstacles = [
        (spec["paused"] == true, "it is paused"),
        (spec["updateStrategy"]["type"] == "OnDelete", "its strategy is OnDelete"),
        (spec["updateStrategy"]["rollingUpdate"]["partition"].as_i64() > Some(0), "its rollout is partitioned"),
        (!workload["metadata"]["deletionTimestamp"].is_null(), "it is being deleted"),
        (
            !named && spec["strategy"]["type"] == "Recreate",
            "its strategy is Recreate, which means downtime; name it to restart it",
        ),
        (
            !named && was_restarted(workload, intent),
            "an earlier restart failed or did not cure it; name it to try again",
        ),
    ];
    obstacles.into_iter().find(|(holds, _)| *holds).map(|(_, why)| why)
}

/// Whether a restart with this intent began and was not seen to succeed.
pub fn was_restarted(workload: &Value, intent: &str) -> bool {
    workload["metadata"]["annotations"][keys::REPAIRING].text() == intent
}

pub fn is_rolled_out(workload: &Value) -> bool {
    let count = |key: &str| workload["status"][key].as_i64().unwrap_or(0);
    let (wanted, counts) = match workload["spec"]["replicas"].as_i64() {
        Some(wanted) => (wanted, ["replicas", "updatedReplicas", "availableReplicas"]),
        None => {
            (count("desiredNumberScheduled"), ["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"])
        }
    };
    Some(count("observedGeneration")) >= workload["metadata"]["generation"].as_i64()
        && counts.iter().all(|key| count(key) == wanted)
}

//! Whether a workload's telemetry reaches its endpoint, from what the nodes say of each of its containers.

mod cause;

use binnacle_api::inventory::{Telemetry, TelemetryCause, TelemetryState};
use serde::Serialize;

pub use self::cause::Cause;
use crate::inventory::{Believed, ListedPod};

/// What the nodes say of a workload's containers. It does not grow with the number of pods.
#[derive(Debug, Default)]
pub struct Readings {
    containers: Vec<Reading>,
    /// Why nothing can be known of any of them, if that is so.
    obstacle: Option<Cause>,
}

/// The replica that tells the most about one container.
#[derive(Debug)]
struct Reading {
    container: String,
    pod: String,
    /// Whether this replica has an injected agent in it.
    has_agent: bool,
    /// Whether any replica has.
    is_injected: bool,
    state: TelemetryState,
    cause: Option<Cause>,
}

/// Whether a workload sends. It is part of the output of `status -o json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Proof {
    #[serde(rename = "telemetry")]
    pub state: TelemetryState,
    /// The likely cause, if the state is silent or unknown.
    #[serde(rename = "telemetryCause")]
    pub cause: Option<Cause>,
    /// What was seen and what to check. It is empty if the workload sends.
    #[serde(rename = "telemetryDetail")]
    pub detail: String,
    /// Whether a pod has an injected agent.
    #[serde(skip)]
    pub is_injected: bool,
}

/// A reading in brief, from the least to the most alarming.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Severity {
    Sending,
    Unknown,
    Idle,
    NotLoaded,
    Failing,
}

/// How surely a container is meant to send, from the least to the most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Intent {
    NoAgent,
    /// Its node cannot tell, so it may have an agent of its own.
    Unknown,
    OwnAgent,
    Injected,
}

/// A key by which the greatest speaks for its workload: the most alarming of those that are most surely meant to send.
fn weight(is_injected: bool, state: TelemetryState, cause: Option<Cause>) -> (Intent, Severity) {
    let intent = match state {
        _ if is_injected => Intent::Injected,
        TelemetryState::Sending | TelemetryState::Silent => Intent::OwnAgent,
        TelemetryState::Unknown => Intent::Unknown,
        TelemetryState::NotLoaded => Intent::NoAgent,
    };
    (intent, Severity::of(state, cause))
}

impl Severity {
    fn of(state: TelemetryState, cause: Option<Cause>) -> Self {
        match state {
            TelemetryState::Sending => Self::Sending,
            TelemetryState::Unknown => Self::Unknown,
            TelemetryState::Silent if cause == Some(Cause::Seen(TelemetryCause::Idle)) => Self::Idle,
            TelemetryState::NotLoaded => Self::NotLoaded,
            TelemetryState::Silent => Self::Failing,
        }
    }
}

impl Readings {
    /// Adds a pod, with what is believed of it.
    pub fn add(&mut self, pod: &ListedPod, believed: &Believed) {
        for container in pod.containers.iter().filter(|each| each.is_lasting && (each.has_agent || !each.is_added)) {
            let (state, cause) = match believed.of(&container.name) {
                Some(entry) => {
                    let Telemetry { state, cause } = entry.telemetry;
                    // A node can write any cause beside any state.
                    (state, cause.filter(|cause| cause.state() == state).map(Cause::Seen))
                }
                None => (TelemetryState::Unknown, Some(Cause::NotReported)),
            };
            let new = Reading {
                container: container.name.clone(),
                pod: pod.name.clone(),
                has_agent: container.has_agent,
                is_injected: container.has_agent,
                state,
                cause,
            };
            match self.containers.iter_mut().find(|known| known.container == new.container) {
                Some(known) => known.merge(new),
                None => self.containers.push(new),
            }
        }
    }

    /// Adds a pod of which nothing can be known.
    pub fn add_unknown(&mut self, cause: Cause) {
        self.obstacle = Some(cause);
    }

    /// Sums up the containers that count, of which the worst decides.
    pub fn proof(&self) -> Proof {
        let is_injected = self.containers.iter().any(|reading| reading.is_injected);
        // Of equals, the first in the pod is named.
        let worst = self.containers.iter().rev().max_by_key(|each| weight(each.is_injected, each.state, each.cause));
        match (worst, self.obstacle) {
            (Some(worst), None) => {
                Proof { state: worst.state, cause: worst.cause, detail: worst.detail(), is_injected }
            }
            (_, obstacle) => {
                let cause = obstacle.unwrap_or(Cause::NoPods);
                Proof { state: TelemetryState::Unknown, cause: Some(cause), detail: cause.advice().into(), is_injected }
            }
        }
    }
}

impl Reading {
    /// Takes in another replica. One that sends shows that the idle ones could, but does not excuse one that fails.
    fn merge(&mut self, replica: Self) {
        let rank = |reading: &Self| match Severity::of(reading.state, reading.cause) {
            Severity::Unknown => 0,
            Severity::Idle => 1,
            Severity::Sending => 2,
            Severity::NotLoaded => 3,
            Severity::Failing => 4,
        };
        let is_injected = self.is_injected || replica.is_injected;
        if rank(&replica) > rank(self) {
            *self = replica;
        }
        self.is_injected = is_injected;
    }

    fn detail(&self) -> String {
        let advice = match (self.state, self.cause) {
            (_, Some(cause)) => cause.advice(),
            (TelemetryState::Sending, None) => return String::new(),
            (TelemetryState::NotLoaded, None) if self.has_agent => "no agent is loaded; check the start of its log",
            (TelemetryState::NotLoaded, None) if self.is_injected => "no agent was injected into this replica",
            (TelemetryState::NotLoaded, None) => "no agent is loaded",
            (TelemetryState::Silent, None) => "nothing has reached the endpoint lately",
            (TelemetryState::Unknown, None) => "its node cannot tell",
        };
        format!("container {} of pod {}: {advice}", self.container, self.pod)
    }
}

impl Proof {
    /// A key by which the greatest of a workload's parts speaks for it, by the rule for the containers of one part.
    pub fn weight(&self) -> impl Ord + use<> {
        let has_pods = self.cause != Some(Cause::NoPods);
        (has_pods, weight(self.is_injected, self.state, self.cause))
    }

    /// Whether someone should look into it: an agent is silent, or an injected one is not loaded.
    pub fn is_notable(&self) -> bool {
        self.state == TelemetryState::Silent || (self.state == TelemetryState::NotLoaded && self.is_injected)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::inventory::fixtures::{entry, pod};
    use crate::inventory::{Claims, Report};

    /// Reads replicas that are written as `CONTAINER STATE [CAUSE]`. A `+` before the name marks an injected agent.
    fn readings(replicas: &str) -> Readings {
        let mut readings = Readings::default();
        for text in replicas.split_terminator(", ") {
            let words = Vec::from_iter(text.split(' '));
            let mut pod = pod("n1", "a");
            pod.containers[0].name = words[0].trim_start_matches('+').into();
            pod.containers[0].has_agent = words[0].starts_with('+');
            let mut claims = Claims::default();
            if words[1] != "-" {
                let mut entry = entry(&pod, "java");
                entry.telemetry = serde_json::from_value(json!({"state": words[1], "cause": words.get(2)})).unwrap();
                claims.add(Report { node: "n1".into(), entries: vec![entry], ..Report::default() });
            }
            readings.add(&pod, &claims.believe(&pod));
        }
        readings
    }

    #[test]
    fn replicas_and_containers_add_up() {
        for (replicas, state, cause) in [
            ("", "unknown", Some("NoPods")),
            ("+a -", "unknown", Some("NotReported")),
            ("+a sending Refused", "sending", None),
            ("+a silent Idle, +a sending, +a -", "sending", None),
            ("+a sending, +a silent Refused", "silent", Some("Refused")),
            ("+a sending, a not-loaded", "not-loaded", None),
            ("+a unknown TooEarly, +a silent Idle", "silent", Some("Idle")),
            ("+a sending, b not-loaded, c silent Refused", "sending", None),
            ("+a sending, +b silent Idle", "silent", Some("Idle")),
            ("+a sending, +b unknown BehindProxy", "unknown", Some("BehindProxy")),
            ("+a not-loaded, +b silent NoConnection", "silent", Some("NoConnection")),
            ("a not-loaded, b sending", "sending", None),
            ("a not-loaded, b not-loaded", "not-loaded", None),
            ("a not-loaded, b -", "unknown", Some("NotReported")),
            ("a not-loaded, b unknown BehindProxy", "unknown", Some("BehindProxy")),
            ("a unknown TooEarly, b sending", "sending", None),
            ("+a silent TooEarly", "silent", None),
            ("+a unknown Refused", "unknown", None),
        ] {
            let proof = serde_json::to_value(readings(replicas).proof()).unwrap();
            assert_eq!((&proof["telemetry"], &proof["telemetryCause"]), (&json!(state), &json!(cause)), "{replicas}");
            assert_eq!(proof["telemetryDetail"] == "", state == "sending", "{replicas}");
        }
    }

    #[test]
    fn only_a_replica_with_an_injection_is_to_have_its_log_checked() {
        for (replicas, advice) in [
            ("+a sending, +a not-loaded", "no agent is loaded; check the start of its log"),
            ("+a sending, a not-loaded", "no agent was injected into this replica"),
        ] {
            let proof = readings(replicas).proof();
            assert!(proof.is_notable() && proof.detail.ends_with(advice), "{proof:?}");
        }
    }

    #[test]
    fn parts_add_up_as_containers_do() {
        let parts = ["a not-loaded", "a unknown BehindProxy", ""].map(|part| readings(part).proof());
        assert_eq!(parts.iter().max_by_key(|part| part.weight()), Some(&parts[1]));
    }

    #[test]
    fn reports_that_were_read_only_in_part_prove_nothing() {
        let mut readings = readings("+a sending");
        readings.add_unknown(Cause::ReportsNotRead);
        assert_eq!(readings.proof().state, TelemetryState::Unknown);
    }
}

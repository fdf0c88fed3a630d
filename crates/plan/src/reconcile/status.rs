//! A resource's status: whether it was reconciled, and whether its pods are available or why not.

use binnacle_api::crds::Kind;
use binnacle_api::json::{Lenient, compact};
use serde_json::{Value, json};

use crate::collector::upgrade::release;
use crate::names::split_image;
use crate::settings::OPERAND_VERSION;

const LONGEST_MESSAGE: usize = 2000;

/// Why a pod is not ready, as a reason and a message.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem(String, String);

impl Problem {
    pub fn of_pod(pod: &Value) -> Option<Self> {
        let status = &pod["status"];
        let condition =
            |name: &str| status["conditions"].items().iter().find(|each| each["type"] == name).unwrap_or(&Value::Null);
        if condition("Ready")["status"] == "True" || !pod["metadata"]["deletionTimestamp"].is_null() {
            return None;
        }
        let name = pod["metadata"]["name"].text();
        let containers = status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items());
        let stuck = containers.filter(|each| each["ready"] != true).find_map(|each| {
            let (waiting, last) = (&each["state"]["waiting"], &each["lastState"]["terminated"]);
            let about = format!("container {} of pod {name}", each["name"].text());
            // The same words between restarts as during a back-off, so that the status does not flap.
            if !last.is_null() {
                let message =
                    format!("{about} keeps ending: {}, exit code {}", last["reason"].text(), last["exitCode"]);
                return Some(Self("CrashLoopBackOff".into(), message));
            }
            match waiting["reason"].text() {
                "" | "ContainerCreating" | "PodInitializing" => None,
                "ErrImagePull" | "ImagePullBackOff" => {
                    Some(Self("ImagePullBackOff".into(), format!("{about} cannot pull {}", each["image"].text())))
                }
                reason => Some(Self(reason.into(), format!("{about}: {}", waiting["message"].text()))),
            }
        });
        let scheduled = condition("PodScheduled");
        stuck.or(Some(match status["phase"].text() {
            _ if scheduled["status"] == "False" => {
                Self("Unschedulable".into(), format!("pod {name}: {}", scheduled["message"].text()))
            }
            "Running" => Self("PodNotReady".into(), format!("pod {name} runs but is not ready")),
            phase => Self(format!("Pod{phase}"), format!("pod {name} is {phase}")),
        }))
    }

    fn is_specific(&self) -> bool {
        !self.0.starts_with("Pod")
    }
}

/// What a pass found.
pub struct Observed<'a> {
    pub kind: Kind,
    pub resource: &'a Value,
    /// The workload as it is now, if there is one.
    pub workload: Option<&'a Value>,
    pub pods: &'a [Problem],
    pub errors: &'a [String],
    pub warnings: &'a [String],
}

fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0)
}

/// Ready, present, wanted and up-to-date pods.
fn counts(workload: &Value) -> [i64; 4] {
    let status = &workload["status"];
    if workload["spec"].get("replicas").is_none() {
        ["numberReady", "desiredNumberScheduled", "desiredNumberScheduled", "updatedNumberScheduled"]
            .map(|key| count(&status[key]))
    } else {
        [&status["readyReplicas"], &status["replicas"], &workload["spec"]["replicas"], &status["updatedReplicas"]]
            .map(count)
    }
}

impl Observed<'_> {
    fn availability(&self, workload: &Value) -> Value {
        let [ready, present, wanted, updated] = counts(workload);
        let seen = count(&workload["status"]["observedGeneration"]) >= count(&workload["metadata"]["generation"]);
        let conditions = workload["status"]["conditions"].items();
        let refused = conditions.iter().find(|each| each["type"] == "ReplicaFailure" && each["status"] == "True");
        let worst = self.pods.iter().min_by_key(|problem| (!problem.is_specific(), *problem));
        let available = wanted > 0 && ready >= wanted;
        let (reason, why) = match (refused, worst) {
            (Some(condition), _) => ("PodsRefused", condition["message"].text()),
            (_, Some(Problem(reason, message))) => (reason.as_str(), message.as_str()),
            _ if !seen => ("Progressing", "the workload's controller has not seen the change yet"),
            _ if wanted == 0 => ("NoPodsWanted", "it is scaled to zero, or no node matches"),
            _ if !available && present < wanted || ready == 0 => {
                ("PodsMissing", "pods have not been created; the workload's events say why")
            }
            _ if !available || updated < wanted => ("Progressing", "a rollout is under way"),
            _ => ("Available", ""),
        };
        let message = format!("{ready} of {wanted} pods are ready{}{why}", if why.is_empty() { "" } else { ": " });
        json!({"available": available, "reason": reason, "message": shortened(&message)})
    }

    /// For a collector, the release that its spec has been migrated to, as the OpenTelemetry Operator reads it.
    fn version<'s>(&'s self, image: Option<&'s str>) -> &'s str {
        let stored = self.resource["status"]["version"].text();
        if self.kind != Kind::Collector {
            return image.and_then(|image| split_image(image).1).unwrap_or(stored);
        }
        let frozen =
            self.resource["spec"]["upgradeStrategy"] == "none" || crate::collector::upgrade::is_too_old(self.resource);
        if !stored.is_empty() && (frozen || release(stored) > release(OPERAND_VERSION)) {
            stored
        } else {
            OPERAND_VERSION
        }
    }

    /// `now` is an RFC 3339 time, used only if the condition has just turned.
    pub fn status(&self, now: &str) -> Value {
        let generation = &self.resource["metadata"]["generation"];
        let availability = self.workload.map(|workload| self.availability(workload));
        let never_applied = !self.errors.is_empty() && self.resource["spec"]["mode"] != "sidecar";
        let absent =
            || json!({"available": false, "reason": "ReconcileError", "message": shortened(&self.errors.join("; "))});
        let availability = availability.or_else(|| never_applied.then(absent));
        let (state, reason, message) = match (self.errors, &availability) {
            ([], Some(availability)) => {
                ("True", "Reconciled", format!("Reconciled; {}", availability["message"].text()))
            }
            ([], None) => ("True", "Reconciled", "Reconciled".into()),
            (errors, _) => ("False", "ReconcileError", errors.join("; ")),
        };
        let earlier = &self.resource["status"]["conditions"][0];
        let since = earlier["lastTransitionTime"].as_str().filter(|_| earlier["status"] == state).unwrap_or(now);
        let containers =
            self.workload.map_or(&[][..], |workload| workload["spec"]["template"]["spec"]["containers"].items());
        let is_main = |container: &&Value| {
            matches!(container["name"].text(), "otc-container" | "ta-container" | "opamp-bridge-container")
        };
        let image = containers.iter().find(is_main).map(|container| container["image"].text());
        let scale = self.workload.map(|workload| {
            let [ready, present, ..] = counts(workload);
            let mut labels: Vec<_> = workload["spec"]["template"]["metadata"]["labels"].fields().collect();
            labels.sort_by_key(|(key, _)| *key);
            let selector: Vec<String> = labels.iter().map(|(key, value)| format!("{key}={}", value.text())).collect();
            json!({"selector": selector.join(","), "replicas": present, "statusReplicas": format!("{ready}/{present}")})
        });
        compact(json!({
            "observedGeneration": generation,
            "version": self.version(image),
            "image": image,
            "scale": scale,
            "availability": availability,
            "warnings": self.warnings.iter().take(20).map(|warning| shortened(warning)).collect::<Value>(),
            "conditions": [{
                "type": "Ready",
                "status": state,
                "reason": reason,
                "message": shortened(&message),
                "observedGeneration": generation,
                "lastTransitionTime": since,
            }],
        }))
    }
}

fn shortened(message: &str) -> &str {
    &message[..message.floor_char_boundary(LONGEST_MESSAGE)]
}
